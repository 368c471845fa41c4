"""Keeps forgotten posts from being published again."""

import sqlite3
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path

from ..model.errors import RoadpulseError
from ..model.posts import Post
from ..store import forgetting
from ..store.database import Store
from ..store.posts import post_ids
from ..transport.health import Health, Outage
from .settings import Settings

_OLD_STORE_SECONDS = 600  # Between looks at a store of an older format.


class Screen:
    """Filters out the posts that the store has forgotten, before they are published or recorded.

    Where there is no store, it keeps the ids of what passes, so that the sources can still follow their deletions.
    """

    def __init__(self, settings: Settings) -> None:
        self._store, self._published = settings.store, PublishedIds(settings.cursors / "published.db")
        self._skip_until = 0.0

    @property
    def health(self) -> Health:
        return self._published.health

    def __call__(self, posts: list[Post]) -> list[Post]:
        if not self._store.exists():
            self._published.add(posts)
        elif any(post.id for post in posts) and time.monotonic() > self._skip_until:
            # A store that cannot be read now will still refuse them itself.
            with suppress(RoadpulseError), closing(Store(self._store, "read")) as store, store.read() as db:
                if store.path != self._store:  # An old format has no marks, and is copied whole to be read.
                    self._skip_until = time.monotonic() + _OLD_STORE_SECONDS
                return forgetting.without_forgotten(db, posts)
        return posts

    def stored_ids(self, source: str) -> list[str]:
        if not self._store.exists():
            return self._published.of(source)
        with closing(Store(self._store, "read")) as store, store.read() as db:
            return post_ids(db, source)

    def close(self) -> None:
        pass


class PublishedIds(Outage):
    """Keeps the ids of published posts, so that a publisher with no store can tell which deletions matter."""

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
