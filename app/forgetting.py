"""Forgetting beyond the store: in recordings, in dead letters, and in the copies of `--to`, which follow no store."""

import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from ..consumers.copies import Removal, is_copy
from ..model.errors import RoadpulseError
from ..model.posts import Post, account_name
from ..reader.live import recorder
from ..reader.live.state import PublishedIds
from ..store import forgetting
from ..store.database import Store
from ..store.posts import digest, post_ids
from ..transport.broker.settings import Broker
from ..transport.health import Health
from .consumers import copy_for, table_for
from .settings import Settings

_COPY_SECONDS = 10  # For how long a copy that is away is tried.
_OLD_STORE_SECONDS = 600
_BEYOND = "Not reached: exports, backups, notifications, and copies or recordings made away from this store."


class Elsewhere(NamedTuple):
    """What became of forgotten posts outside the store, in sentences."""

    erased: list[str]
    unreached: list[str]


class Screen:
    """Stands before a publisher, and holds back what the store has forgotten.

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


def note_whereabouts(settings: Settings, place: str) -> None:
    """Note beside the store that its posts also go to a recording's path, or to a broker's or a copy's URL."""
    with suppress(OSError):  # A worker needs no folder that it can write to.
        (folder := settings.cursors / "whereabouts").mkdir(parents=True, exist_ok=True)
        (folder / f"{abs(digest(place)):x}").write_text(place, encoding="utf-8", errors="surrogateescape")


def forget_elsewhere(
    settings: Settings, store: Store, post_id: str | None, author: str | None, source: str | None = None
) -> Elsewhere:
    """Erase a post, or an author's posts, from every place that was noted. Call it while the store still has them."""
    account = account_name(author or "", source)
    with store.read() as db:
        stored = [record.post for record in forgetting.find(db, post_id, account)]
    firsts = {(post.source, post.original_id or post.id) for post in stored if post.source}

    def is_meant(post: Post) -> bool:
        return forgetting.is_meant(post, post_id, account) or (post.source, post.original_id or post.id) in firsts

    noted = (settings.cursors / "whereabouts").glob("*")
    places = {file.read_text(encoding="utf-8", errors="surrogateescape") for file in noted}
    outcome = Elsewhere([], [])
    for place in sorted(places | ({settings.broker.url} if settings.broker else set[str]())):
        name = place.partition("?")[0]  # A query may hold a key.
        try:
            if is_copy(place):
                _erase_from_copy(settings, place, _removals(stored, "" if post_id else account))
                outcome.erased.append(f"Erased the store's posts from {name}.")
            elif place.startswith("stomp"):
                outcome.unreached.append(f"Not reached: the journal of {name}, until the broker clears it.")
                outcome.erased.append(f"Dead letters deleted at {name}: {_erase_letters(settings, place, is_meant):,}.")
            elif place:
                outcome.erased.append(f"Lines erased in {name}: {recorder.erase(Path(place), is_meant):,}.")
        except (RoadpulseError, OSError) as error:
            outcome.unreached.append(f"Not reached: {name}. {str(getattr(error, 'strerror', error)).rstrip('.')}.")
    outcome.unreached.append(_BEYOND)
    return outcome


def _erase_letters(settings: Settings, url: str, is_meant: Callable[[Post], bool]) -> int:
    from ..reader.activemq import dead_letters  # As it is imported, stomp.py asks DNS for this machine's name.

    return dead_letters.erase(replace(settings.broker or Broker(), url=url), is_meant)


def _erase_from_copy(settings: Settings, url: str, removals: Sequence[Removal]) -> None:
    stop = threading.Event()
    with closing(copy_for(table_for(url, settings), stop)) as copy:
        (timer := threading.Timer(_COPY_SECONDS, stop.set)).start()
        try:
            copy.publish([removals])
        finally:
            timer.cancel()


def _removals(posts: Sequence[Post], account: str) -> list[Removal]:
    """Return what takes these posts out of a copy, and with them all that it has by the account, if one is given."""
    ids = defaultdict[tuple[str | None, str | None], list[str]](list)
    for post in posts:
        ids[post.source, post.author] += filter(None, [post.id, post.original_id])
    removals: list[Removal] = []
    for (source, author), keys in ids.items():
        if author and account_name(author, source) == account:
            removals += [Removal({"source": [source], field: [author]}) for field in ("author", "poster")]
        else:
            removals += [Removal({"source": [source], "author": [author], "id": keys})]
            removals += [Removal({"source": [source], "original_id": keys})] if source else []
    return removals
