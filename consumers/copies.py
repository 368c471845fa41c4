"""Keeps a copy of the reports in another database. What OpenSearch and MongoDB share is here."""

import logging
import threading
from collections.abc import Mapping, Sequence
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import msgspec

from ..model.annotated import AnnotatedPost
from ..model.envelopes import to_line
from ..model.posts import Post, split_credit
from ..model.times import to_ms
from ..pipeline.cas import Cas, to_annotated_post
from ..transport.access import Login
from .cep import Client, Sender

log = logging.getLogger(__name__)

SCHEMES = ("opensearch", "elasticsearch", "mongodb")

STORE_KEY = "store_key"
"""The field by which a desk finds the documents that it wrote."""

IDENTITY = (STORE_KEY, "source", "id", "original_id", "author", "poster")
"""The fields by which documents are removed. A document that was refused keeps them."""

UNIQUE_ID = range(15, 101)  # A shorter id may be a row's number, which another file uses too.
_BARE_SOURCES = (None, "x", "bluesky")  # Indexes have these sources' posts under their ids alone.
_LAST_TIME = 2**48


class Document(NamedTuple):
    """A report to write. It replaces the one with its key, unless that has a higher `version`."""

    key: str
    version: int | None  # With none, it always does.
    fields: dict[str, Any]
    refused: bool = False  # It says why the database would not take a report, and is kept apart.


class Removal(NamedTuple):
    """Deletes the documents in which each of these fields has one of its values. `[None]` means that it is null."""

    where: Mapping[str, Sequence[str | None]]


CopyItem = Document | Removal


class CopyWriter(Client[CopyItem], Protocol):
    """Writes to one database. `send` works in order, and removes what is done, so a retry sends only the rest."""

    is_new: bool  # It found no index or collection, and made one.


class Copy(Sender[CopyItem]):
    """Keeps a database's reports up to date: as a CAS consumer, or with `update` from a desk's store."""

    def __init__(self, name: str, client: CopyWriter, stop: threading.Event | None) -> None:
        super().__init__(name, client, stop)
        self._database = client

    def consume(self, batch: Sequence[Cas]) -> None:
        items: list[Sequence[CopyItem]] = []
        for post in map(to_annotated_post, batch):
            if post.deletes:
                items.append(_removals(post))
            elif post.report or post.planned:
                # A post's retweets share its key, and the earliest has the highest version, so order does not matter.
                age = _LAST_TIME - to_ms(post.created_at) if post.created_at else 0
                version = 2 * age + (not post.original_id)
                items.append([Document(_key(post), version, msgspec.json.decode(to_line(post)))])
        if items:
            self.publish(items)

    def update(self, stale: Sequence[str], lines: Mapping[str, str]) -> bool:
        """Delete the documents with the `stale` store keys, and then write these lines under theirs.

        Return whether the index or collection had to be made, so that it lacks all that was sent before.
        """
        items: list[Sequence[CopyItem]] = [[Removal({STORE_KEY: stale})] if stale else []]
        for store_key, line in lines.items():
            post = msgspec.json.decode(line, type=AnnotatedPost)
            items.append([Document(_key(post), None, msgspec.json.decode(line) | {STORE_KEY: store_key})])
        self.publish(items)
        is_new, self._database.is_new = self._database.is_new, False
        return is_new


class RefusalLog:
    """Warns of the first report that a database refuses, the second, the fourth and so on."""

    def __init__(self, url: str, place: str) -> None:
        self._url, self._place, self._count = url, place, 0

    def set_aside(self, document: Document, reason: str) -> Document:
        """Return the document that keeps a refused report, as text, with the reason."""
        self._count += 1
        if self._count.bit_count() == 1:
            said = "%s has refused %d reports. They are kept in %s. The last: %r"
            log.warning(said, self._url, self._count, self._place, reason)
        kept = {name: document.fields.get(name) for name in IDENTITY}
        report = msgspec.json.encode(document.fields).decode()
        return document._replace(fields=kept | {"reason": reason, "report": report}, refused=True)


def is_copy(url: str) -> bool:
    return url.startswith(SCHEMES)


def open_copy(
    url: str, *, login: Login | None = None, ca_file: Path | str | None = None, stop: threading.Event | None = None
) -> Copy:
    """Return the copy at an `opensearch://` or `mongodb://` URL. It connects when it has something to send."""
    if url.startswith("mongodb"):
        from .mongo import MongoWriter

        return Copy("mongodb", MongoWriter(url, login, ca_file), stop)
    from .search import SearchWriter  # httpx is slow to import.

    return Copy("search", SearchWriter(url, login, ca_file), stop)


def leading_documents(items: Sequence[CopyItem]) -> list[Document]:
    """Return the documents that come before the first removal."""
    documents: list[Document] = []
    for item in items:
        if isinstance(item, Removal):
            break
        documents.append(item)
    return documents


def _key(post: Post) -> str:
    key = post.original_id or post.id
    if len(key) not in UNIQUE_ID:
        words = split_credit(post.text)[1].split()
        key = f"{key[:100]}-{blake2b(' '.join([key, *words]).encode(), digest_size=8).hexdigest()}"
    return key if post.source in _BARE_SOURCES else f"{post.source:.50}:{key}"


def _removals(deletion: Post) -> list[Removal]:
    fields, value = (
        (("id", "original_id"), deletion.original_id)
        if deletion.deletes == "post"
        else (("author", "poster"), deletion.author)
    )
    return [Removal({"source": [deletion.source], name: [value]}) for name in fields if value]
