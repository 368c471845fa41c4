"""Reports into OpenSearch or Elasticsearch. The two share the bulk API, so neither's client library is needed."""

import logging
import re
import ssl
import threading
from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, urlsplit

import msgspec
from msgspec.structs import replace

from ..model.annotated import AnnotatedPost
from ..model.errors import RoadpulseError, UnavailableError
from ..model.posts import split_credit
from ..model.times import to_ms
from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.errors import SetupError
from ..transport.access import Login
from ..transport.tls import client_context
from . import ENGINES
from .cep import Sender
from .clients import JSON, HttpConnection, is_transient, summary

log = logging.getLogger(__name__)

_FACET = {"type": "keyword", "ignore_above": 512}
MAPPING = {
    "dynamic": False,  # The rest is kept but not searched, so users' annotators cannot clash over a field's type.
    "properties": {
        **dict.fromkeys(("id", "original_id", "source", "author", "poster", "language"), _FACET),
        **dict.fromkeys(("status", "level", "incident", "direction", "unknown_places"), _FACET),
        "created_at": {"type": "date"},
        "text": {"type": "text"},
        "planned": {"type": "boolean"},
        "confidence": {"type": "float"},
        "locations": {
            "properties": {
                **dict.fromkeys(("id", "name", "road", "level"), _FACET),
                "point": {"type": "geo_point"},
                "precision_m": {"type": "integer"},
            }
        },
    },
}
_REFUSED_MAPPING = {"dynamic": False, "properties": {"reason": {"type": "text"}}}

_URL = re.compile(
    rf"(?:{'|'.join(ENGINES)})(?P<tls>\+https)?://(?P<host>(?:[\w-]{{1,63}}\.)*[\w-]{{1,63}}|\[[\da-fA-F:]+\])"
    r"(?::(?P<port>[1-9]\d{0,4}))?(?:(?:/[\w.-]+)*/[a-z\d][a-z\d._-]{0,199})?/?",
    re.ASCII,
)
_UNIQUE_ID = range(15, 101)  # A shorter id may be a row's number, which another file uses too.
_LAST_TIME = 2**48
_encode = msgspec.json.Encoder().encode


def open_search(
    url: str, *, login: Login | None = None, ca_file: Path | str | None = None, stop: threading.Event | None = None
) -> "SearchConsumer":
    """Return a consumer for `opensearch://HOST:PORT/INDEX`. It makes a missing index when it first sends."""
    found = _URL.fullmatch(url)
    if not found or int(found["port"] or 0) > 65535:
        raise SetupError(  # It does not quote the URL, which may hold a password.
            "Write a search engine's URL as opensearch://HOST:PORT/INDEX, or opensearch+https://… for TLS, with no "
            "login in it. An index's name has lower-case letters, digits, '.', '_' and '-'."
        )
    parts = urlsplit(url)._replace(netloc=f"{found['host']}:{found['port'] or 9200}")
    client = _BulkClient(parts, login, client_context(ca_file) if found["tls"] else None)
    return SearchConsumer("search", client, stop)


class _IndexEntry(NamedTuple):
    key: str
    version: int
    source: bytes
    refused: bool = False


class SearchConsumer(Sender[_IndexEntry]):
    """Indexes each report."""

    def consume(self, batch: Sequence[Cas]) -> None:
        if entries := [[_entry(post)] for post in map(to_annotated_post, batch) if post.report or post.planned]:
            self.publish(entries)


class _BulkClient:
    """Talks to the bulk API. `send` removes from its list what was taken, so that a retry sends only the rest."""

    def __init__(self, url: SplitResult, login: Login | None, tls: ssl.SSLContext | None) -> None:
        self.url = url.geturl()
        self._connection = HttpConnection(url, login, tls)
        self._prefix, _, self._index = (url.path.rstrip("/") or "/roadpulse").rpartition("/")
        self._has_index = False
        self._refusals = 0

    def send(self, items: list[_IndexEntry], key: str) -> None:
        if not self._has_index:
            self._ensure(self._index, MAPPING)
            self._has_index = True
        while items:
            if any(entry.refused for entry in items):
                self._ensure(f"{self._index}-refused", _REFUSED_MAPPING)
            self._bulk(items)

    def close(self) -> None:
        self._has_index = False
        self._connection.close()

    def _bulk(self, entries: list[_IndexEntry]) -> None:
        body = b"".join(map(self._action, entries))
        reply = self._expect(*self._request("POST", "_bulk?filter_path=items.*.status,items.*.error", body))
        try:
            items = [item["index"] for item in msgspec.json.decode(reply)["items"]]
            outcomes = [(entry, item["status"], item.get("error")) for entry, item in zip(entries, items, strict=True)]
        except (ValueError, KeyError, TypeError):
            raise RoadpulseError(f"{self.url} does not answer as a search engine does. Check the URL.") from None
        entries.clear()
        busy = ""
        for entry, status, error in outcomes:
            if not error or status == 409:  # An earlier form of the same report is there.
                continue
            reason = f"{error.get('type')}: {error.get('reason')}"[:300]
            if is_transient(status) or error.get("type") in ("cluster_block_exception", "index_closed_exception"):
                entries.append(entry)
                busy = reason
            elif status == 400 and not entry.refused:
                entries.append(self._set_aside(entry, reason))
            else:
                raise RoadpulseError(f"{self.url} refused a report ({reason}). Check the user's rights to the index.")
        if busy:
            raise UnavailableError(busy)

    def _action(self, entry: _IndexEntry) -> bytes:
        index = f"{self._index}-refused" if entry.refused else self._index
        target = {"_index": index, "_id": entry.key, "version": entry.version, "version_type": "external_gte"}
        return b"%b\n%b\n" % (_encode({"index": target}), entry.source)

    def _set_aside(self, entry: _IndexEntry, reason: str) -> _IndexEntry:
        self._refusals += 1
        if self._refusals.bit_count() == 1:
            log.warning(
                "%s has refused %d reports. They are kept in %s-refused. The last: %r",
                *(self.url, self._refusals, self._index, reason),
            )
        return entry._replace(source=_encode({"reason": reason, "report": entry.source.decode()}), refused=True)

    def _ensure(self, index: str, mapping: dict[str, Any]) -> None:
        if self._request("HEAD", index)[0] != 200:
            status, reply = self._request("PUT", index, _encode({"mappings": mapping}))
            if b"resource_already_exists" not in reply:  # Another worker was quicker.
                self._expect(status, reply)

    def _expect(self, status: int, reply: bytes) -> bytes:
        if status // 100 == 2:
            return reply
        said = summary(status, reply)
        if is_transient(status):
            raise UnavailableError(said)
        mend = "Give it a user who may write the index, in [[consumers]]." if status in (401, 403) else "Check the URL."
        raise RoadpulseError(f"{self.url} refused the reports ({said}). {mend}")

    def _request(self, method: str, path: str, body: bytes = b"") -> tuple[int, bytes]:
        return self._connection.request(method, f"{self._prefix}/{path}", body, JSON)


def _entry(post: AnnotatedPost) -> _IndexEntry:
    """Make a post's document. Its retweets share its key, and the earliest has the highest version."""
    credited, words = split_credit(post.text)
    post = replace(post, author=credited or post.author)
    key = post.original_id or post.id
    if len(key) not in _UNIQUE_ID:
        key = f"{key[:100]}-{blake2b(' '.join([key, *words.split()]).encode(), digest_size=8).hexdigest()}"
    age = _LAST_TIME - to_ms(post.created_at) if post.created_at else 0
    source: dict[str, Any] = msgspec.to_builtins(post)
    for spot in source["locations"]:
        spot["point"] = spot["lon"], spot["lat"]
    return _IndexEntry(key, 2 * age + (not post.original_id), _encode(source))
