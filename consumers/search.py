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
from msgspec import Struct
from msgspec.structs import replace

from ..model.annotated import AnnotatedPost
from ..model.errors import RoadpulseError, TooLargeError, UnavailableError
from ..model.posts import split_credit
from ..model.times import to_ms
from ..pipeline.cas import Cas, to_annotated_post
from ..pipeline.errors import SetupError
from ..pipeline.report_stream import REPORT
from ..transport.access import Login
from ..transport.stream import Event
from ..transport.tls import client_context
from .http import HttpLink, may_pass
from .publisher import CepConsumer, within_limit

log = logging.getLogger(__name__)

ENGINES = ("opensearch", "elasticsearch")

_FACET = {"type": "keyword", "ignore_above": 512}
MAPPING = {
    "dynamic": False,  # The rest is kept but not searched, so users' annotators cannot clash over a field's type.
    "properties": {
        **dict.fromkeys(("id", "original_id", "author", "level", "incident", "direction", "unknown_places"), _FACET),
        "created_at": {"type": "date"},
        "text": {"type": "text"},
        "planned": {"type": "boolean"},
        "confidence": {"type": "float"},
        "locations": {
            "properties": {
                **dict.fromkeys(("name", "road", "level"), _FACET),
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
    """A consumer for `opensearch://HOST:PORT/INDEX`. It makes the index, if need be, when it has something to send."""
    found = _URL.fullmatch(url)
    if not found or int(found["port"] or 0) > 65535:
        raise SetupError(  # It does not quote the URL, which may hold a password.
            "Write a search engine's URL as opensearch://HOST:PORT/INDEX, or opensearch+https://… for TLS, with no "
            "login in it. An index's name has lower-case letters, digits, '.', '_' and '-'."
        )
    parts = urlsplit(url)._replace(netloc=f"{found['host']}:{found['port'] or 9200}")
    tls = client_context(ca_file) if found["tls"] else None
    return SearchConsumer("search", BulkLink(parts, login, tls), stop or threading.Event())


class SearchConsumer(CepConsumer):
    def consume(self, batch: Sequence[Cas]) -> None:
        if documents := [[_document(line)] for line in map(to_annotated_post, batch) if line.report or line.planned]:
            self.publish(documents)


class _Document(NamedTuple):
    key: str
    version: int
    source: bytes
    refused: bool = False


class _Failure(Struct):
    type: str = ""
    reason: str | None = None


class _Item(Struct):
    status: int
    error: _Failure | None = None


class _Reply(Struct):
    items: list[dict[str, _Item]]


class BulkLink(HttpLink):
    """When `send` is tried again with the same documents, it sends only those that were not taken."""

    _if_not_http = ", so it may want +https after the URL's scheme"

    def __init__(self, url: SplitResult, login: Login | None, tls: ssl.SSLContext | None) -> None:
        super().__init__(url, REPORT, "json", login, tls)
        self._prefix, _, self._index = (url.path.rstrip("/") or "/roadpulse").rpartition("/")
        self._asked: Sequence[Event] = ()
        self._left: list[_Document] = []
        self._refusals = 0

    def send(self, events: Sequence[Event]) -> None:
        if events is not self._asked:
            self._asked, self._left = events, list(map(_Document._make, events))
        if not self.socket:
            self._ensure(self._index, MAPPING)
        while self._left:
            if any(document.refused for document in self._left):
                self._ensure(f"{self._index}-refused", _REFUSED_MAPPING)
            self._bulk()

    def _bulk(self) -> None:
        body = within_limit(b"".join(map(self._action, self._left)))
        reply = self._expect(*self._request("POST", "_bulk?filter_path=items.*.status,items.*.error", body))
        try:
            items = [item["index"] for item in msgspec.json.decode(reply, type=_Reply).items]
            outcomes = list(zip(self._left, items, strict=True))
        except (ValueError, KeyError):
            raise RoadpulseError(f"{self.url} does not answer as a search engine does. Check the URL.") from None
        self._left, busy = [], ""
        for document, item in outcomes:
            if not item.error or item.status == 409:  # An earlier form of the same report is there.
                continue
            reason = f"{item.error.type}: {item.error.reason}"[:300]
            if may_pass(item.status) or item.error.type in ("cluster_block_exception", "index_closed_exception"):
                self._left.append(document)
                busy = reason
            elif item.status == 400 and not document.refused:
                self._left.append(self._set_aside(document, reason))
            else:
                raise RoadpulseError(f"{self.url} refused a report ({reason}). Check the user's rights to the index.")
        if busy:
            raise UnavailableError(busy)

    def _action(self, document: _Document) -> bytes:
        index = f"{self._index}-refused" if document.refused else self._index
        target = {"_index": index, "_id": document.key, "version": document.version, "version_type": "external_gte"}
        return b"%b\n%b\n" % (_encode({"index": target}), document.source)

    def _set_aside(self, document: _Document, reason: str) -> _Document:
        self._refusals += 1
        if self._refusals.bit_count() == 1:
            log.warning(
                "%s has refused %d reports. They are kept in %s-refused. The last: %r",
                *(self.url, self._refusals, self._index, reason),
            )
        return document._replace(source=_encode({"reason": reason, "report": document.source.decode()}), refused=True)

    def _ensure(self, index: str, mapping: dict[str, Any]) -> None:
        if self._request("HEAD", index)[0] != 200:
            status, reply = self._request("PUT", index, _encode({"mappings": mapping}))
            if b"resource_already_exists" not in reply:  # Another worker was quicker.
                self._expect(status, reply)

    def _expect(self, status: int, reply: bytes) -> bytes:
        if status // 100 == 2:
            return reply
        if status == 413:
            raise TooLargeError
        said = f"{status} {' '.join(reply[:300].decode(errors='replace').split())}".rstrip()
        if may_pass(status):
            raise UnavailableError(said)
        mend = "Give it a user who may write the index, in [[consumers]]." if status in (401, 403) else "Check the URL."
        raise RoadpulseError(f"{self.url} refused the reports ({said}). {mend}")

    def _request(self, method: str, path: str, body: bytes | None = None) -> tuple[int, bytes]:
        return self._exchange(method, f"{self._prefix}/{path}", body)


def _document(line: AnnotatedPost) -> _Document:
    """A post's retweets and edits share its key, and the earliest has the highest version, so order does not matter."""
    credited, words = split_credit(line.text)
    line = replace(line, author=credited or line.author)
    key = line.original_id or line.id
    if len(key) not in _UNIQUE_ID:
        key = f"{key[:100]}-{blake2b(' '.join([key, *words.split()]).encode(), digest_size=8).hexdigest()}"
    age = _LAST_TIME - to_ms(line.created_at) if line.created_at else 0
    source: dict[str, Any] = msgspec.to_builtins(line)
    for spot in source["locations"]:
        spot["point"] = spot["lon"], spot["lat"]
    return _Document(key, 2 * age + (not line.original_id), _encode(source))
