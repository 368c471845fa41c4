"""Reports into OpenSearch or Elasticsearch. The two share these calls, so neither's client library is needed."""

import re
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from msgspec import json

from ..model.errors import RoadpulseError, UnavailableError
from ..pipeline.errors import SetupError
from ..transport.access import Login
from ..transport.tls import client_context
from .clients import JSON, HttpConnection, is_transient, summary
from .copies import IDENTITY, CopyItem, Document, RefusalLog, Removal, leading_documents

_FACET = {"type": "keyword", "ignore_above": 512}
MAPPING = {
    "dynamic": False,  # The rest is kept but not searched, so users' annotators cannot clash over a field's type.
    "properties": {
        **dict.fromkeys((*IDENTITY, "language"), _FACET),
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
_REFUSED_MAPPING = {"dynamic": False, "properties": {**dict.fromkeys(IDENTITY, _FACET), "reason": {"type": "text"}}}

_URL = re.compile(
    r"(?:opensearch|elasticsearch)(?P<tls>\+https)?://(?P<host>(?:[\w-]{1,63}\.)*[\w-]{1,63}|\[[\da-fA-F:]+\])"
    r"(?::(?P<port>[1-9]\d{0,4}))?(?:(?:/[\w.-]+)*/[a-z\d][a-z\d._-]{0,199})?/?",
    re.ASCII,
)
_BLOCKED = ("cluster_block_exception", "index_closed_exception")  # A full disk, or an index that is being moved.


class SearchWriter:
    """The `CopyWriter` for `opensearch://HOST:PORT/INDEX`."""

    def __init__(self, url: str, login: Login | None, ca_file: Path | str | None) -> None:
        found = _URL.fullmatch(url)
        if not found or int(found["port"] or 0) > 65535:
            raise SetupError(  # It does not quote the URL, which may hold a password.
                "Write a search engine's URL as opensearch://HOST:PORT/INDEX, or opensearch+https://… for TLS, with no "
                "login in it. An index's name has lower-case letters, digits, '.', '_' and '-'."
            )
        parts = urlsplit(url)._replace(netloc=f"{found['host']}:{found['port'] or 9200}")
        self._prefix, _, self._index = (parts.path.rstrip("/") or "/roadpulse").rpartition("/")
        self.url = parts._replace(path=f"{self._prefix}/{self._index}").geturl()
        self.is_new = False
        self._connection = HttpConnection(parts, login, client_context(ca_file) if found["tls"] else None)
        self._aside = f"{self._index}-refused"
        self._refusals = RefusalLog(self.url, self._aside)
        self._ready = False

    def send(self, items: list[CopyItem], key: str) -> None:
        if not self._ready:
            self.is_new |= self._ensure(self._index, MAPPING)
            self._ready = True
        while items:
            if isinstance(items[0], Removal):
                self._remove(items[0])
                del items[0]
                continue
            documents = leading_documents(items)
            left, busy = self._write(documents)
            items[: len(documents)] = left
            if busy:
                raise UnavailableError(busy)

    def close(self) -> None:
        self._ready = False
        self._connection.close()

    def _write(self, documents: list[Document]) -> tuple[list[Document], str]:
        """Send one bulk request. Return what is left to send, and the reason if that must wait."""
        if any(document.refused for document in documents):
            self._ensure(self._aside, _REFUSED_MAPPING)
        body = b"".join(map(self._action, documents))
        reply = self._expect(*self._request("POST", "_bulk?filter_path=items.*.status,items.*.error", body))
        try:
            items = [item["index"] for item in json.decode(reply)["items"]]
            outcomes = [(each, item["status"], item.get("error")) for each, item in zip(documents, items, strict=True)]
        except (ValueError, KeyError, TypeError):
            raise RoadpulseError(f"{self.url} does not answer as a search engine does. Check the URL.") from None
        left: list[Document] = []
        busy = ""
        for document, status, error in outcomes:
            if not error or status == 409:  # An earlier form of the same report is there.
                continue
            reason = f"{error.get('type')}: {error.get('reason')}"[:300]
            if is_transient(status) or error.get("type") in _BLOCKED:
                left.append(document)
                busy = reason
            elif status == 400 and not document.refused:
                left.append(self._refusals.set_aside(document, reason))
            else:
                raise RoadpulseError(f"{self.url} refused a report ({reason}). Check the user's rights to the index.")
        return left, busy

    def _action(self, document: Document) -> bytes:
        target: dict[str, Any] = {"_index": self._aside if document.refused else self._index, "_id": document.key}
        if document.version is not None:
            target |= {"version": document.version, "version_type": "external_gte"}
        fields = document.fields
        if spots := fields.get("locations"):
            fields = fields | {"locations": [spot | {"point": (spot["lon"], spot["lat"])} for spot in spots]}
        return b"%b\n%b\n" % (json.encode({"index": target}), json.encode(fields))

    def _remove(self, removal: Removal) -> None:
        tests = [
            {"bool": {"must_not": {"exists": {"field": name}}}} if None in values else {"terms": {name: values}}
            for name, values in removal.where.items()
        ]
        both, options = f"{self._index},{self._aside}", "?ignore_unavailable=true"
        # A query sees only what was written before the last refresh.
        self._expect(*self._request("POST", f"{both}/_refresh{options}"))
        query = json.encode({"query": {"bool": {"filter": tests}}})
        self._expect(*self._request("POST", f"{both}/_delete_by_query{options}", query))

    def _ensure(self, index: str, mapping: dict[str, Any]) -> bool:
        """Make an index, and return True, or see that the one that is there can be searched by `IDENTITY`."""
        if self._request("HEAD", index)[0] == 200:
            # One field at a time, since one that a user has mapped otherwise is refused, and stays as it is.
            for name in IDENTITY:
                status, reply = self._request("PUT", f"{index}/_mapping", json.encode({"properties": {name: _FACET}}))
                if status != 400:
                    self._expect(status, reply)
            return False
        status, reply = self._request("PUT", index, json.encode({"mappings": mapping}))
        if b"resource_already_exists" not in reply:  # Another process was quicker.
            self._expect(status, reply)
        return True

    def _expect(self, status: int, reply: bytes) -> bytes:
        if status // 100 == 2:
            return reply
        said = summary(status, reply)
        if is_transient(status) or status == 409 or any(name.encode() in reply for name in _BLOCKED):
            raise UnavailableError(said)
        mend = "Give it a user who may write the index, in [[consumers]]." if status in (401, 403) else "Check the URL."
        raise RoadpulseError(f"{self.url} refused the reports ({said}). {mend}")

    def _request(self, method: str, path: str, body: bytes = b"") -> tuple[int, bytes]:
        return self._connection.request(method, f"{self._prefix}/{path}", body, JSON)
