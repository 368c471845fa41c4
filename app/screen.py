"""Keeps forgotten posts from being published again."""

import time
from contextlib import closing, suppress

from ..model.errors import RoadpulseError
from ..model.posts import Post
from ..reader.live.state import PublishedIds
from ..store import forgetting
from ..store.database import Store
from ..store.posts import post_ids
from ..transport.health import Health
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
