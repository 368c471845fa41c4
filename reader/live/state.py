"""The files that a live run keeps: each source's state as JSON, and the ids of what was published."""

import os
import sqlite3
import threading
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ...model.posts import Post
from ...pipeline.errors import SetupError
from ...transport.health import Outage

VERSION = 1


class Versioned(Struct, kw_only=True, frozen=True):
    version: int = VERSION


class SourceCursor(Versioned, frozen=True):
    through: int  # Every post up to this time, in milliseconds, is safe.
    backfilled: dict[str, int] = {}  # How far back each account's timeline was asked for.
    marks: dict[str, str] = {}  # A source's own places, such as the newest id in each timeline.
    versions: dict[str, str] = {}  # A hash of each recent post, by its id, where a service shows posts again.


State = TypeVar("State", bound=Versioned)


class StateFile(Outage, Generic[State]):
    """A value that is replaced whole on disk. A missing file starts as `first`, and is written at once."""

    def __init__(self, path: Path, first: State) -> None:
        super().__init__()
        self._path = path
        self._lock = threading.Lock()
        try:
            self.value = self._read(type(first)) if path.exists() else first
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write()
        except OSError as error:
            raise SetupError(self._cannot_write(error)) from error

    def save(self, value: State) -> None:
        """Store a value. A failure shows only in `health`, as the older value on disk just causes repeats."""
        with self._lock:
            self.value = value
            try:
                self._write()
                self.end()
            except OSError as error:
                self.note(self._cannot_write(error))

    def _read(self, kind: type[State]) -> State:
        content = self._path.read_bytes()
        try:
            if msgspec.json.decode(content, type=Versioned).version > VERSION:
                raise SetupError(f"{self._path} was written by a newer roadpulse. Upgrade this one.")
            return msgspec.json.decode(content, type=kind)
        except ValueError as error:
            raise SetupError(f"{self._path} is damaged ({error}). Delete it to start from now.") from error

    def _write(self) -> None:
        draft = self._path.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(self.value) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)

    def _cannot_write(self, error: OSError) -> str:
        return f"Cannot keep {self._path}: {error.strerror}. Its folder must be writable and have room."


class PublishedIds(Outage):
    """The ids of the posts whose deletions matter, for a publisher that cannot ask the store."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._new: set[tuple[str | None, str]] = set()  # Not yet on disk.
        self._deleted: set[tuple[str | None, str | None]] = set()

    def add(self, posts: Sequence[Post]) -> None:
        """Note posts that are about to be published. A deleted id goes at the next call, when its notice is safe."""
        for post in posts:
            self._new.update((post.source, key) for key in (post.id, post.original_id) if key and not post.deletes)
        try:
            if self._new or self._deleted:
                with closing(self._open()) as db, db:
                    db.executemany("REPLACE INTO posts VALUES (?, ?)", self._new)
                    db.executemany("DELETE FROM posts WHERE source = ? AND id = ?", self._deleted)
                self._new, self._deleted = set(), set()
                self.end()
        except sqlite3.Error as error:
            self.note(f"Cannot keep {self._path}: {error}. Its folder must be writable and have room.")
        self._deleted.update((post.source, post.original_id) for post in posts if post.deletes)

    def of(self, source: str) -> list[str]:
        with closing(self._open()) as db:
            return [key for (key,) in db.execute("SELECT id FROM posts WHERE source = ?", (source,))]

    def _open(self) -> sqlite3.Connection:
        db = sqlite3.connect(self._path)
        db.execute("CREATE TABLE IF NOT EXISTS posts (source TEXT, id TEXT, PRIMARY KEY (source, id)) WITHOUT ROWID")
        return db
