"""Keeps a copy of a live desk's reports, in a search engine or MongoDB, the same as its store."""

import threading
from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from ..model.errors import RoadpulseError
from ..store import copies
from ..transport.health import Health, Outage, doubling, health_of
from .desk import Desk

_POLL_SECONDS = 1.0  # Not every change of the store is told to the desk's watchers.
_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_CLOSE_SECONDS = 3.0


class CopyTarget(Protocol):
    url: str

    def update(self, stale: Sequence[str], lines: Mapping[str, str]) -> bool:
        """Delete some reports and write others, by their keys. Return whether it has lost all that came before."""
        ...

    def close(self) -> None: ...


class CopyFollower:
    """Sends a copy all new reports, corrections and deletions, from a thread of its own.

    A copy that is away or refuses holds nothing else up. It shows in `health`, and catches up from its bookmark.
    `open_copy` is given the event that tells it to stop trying.
    """

    def __init__(self, desk: Desk, open_copy: Callable[[threading.Event], CopyTarget]) -> None:
        self._store = desk.store
        self._closing, self._news = threading.Event(), threading.Event()
        self._outage = Outage()
        self._copy = open_copy(self._closing)
        with self._store.write() as db:
            self._bookmark = copies.open_bookmark(db, self._copy.url)
        desk.watch(lambda _: self._news.set())
        self._thread = threading.Thread(target=self._follow, name="copy", daemon=True)
        self._thread.start()

    @property
    def health(self) -> Health:
        return health_of(self._copy, self._outage)

    def close(self) -> None:
        """Stop. The next run sends what is left."""
        self._closing.set()
        self._news.set()
        self._thread.join(_CLOSE_SECONDS)
        self._copy.close()

    def _follow(self) -> None:
        pauses, reached = doubling(_FIRST_PAUSE, _LONGEST_PAUSE), False
        while not self._closing.is_set():
            self._news.clear()
            try:
                moved = self._send_page(even_if_empty=not reached)
            except Exception as error:
                if not self._closing.is_set():
                    cause = error if isinstance(error, RoadpulseError) else f"{type(error).__name__}."
                    self._outage.note(f"The copy at {self._copy.url} is falling behind. {cause}")
                    self._closing.wait(next(pauses))
                continue
            pauses, reached = doubling(_FIRST_PAUSE, _LONGEST_PAUSE), True
            self._outage.end(f"The copy at {self._copy.url} follows the store again.")
            if not moved and not self._closing.is_set():
                self._news.wait(_POLL_SECONDS)

    def _send_page(self, *, even_if_empty: bool) -> bool:
        """Send the next page of the change feed, and return whether the bookmark has moved."""
        with self._store.read() as db:
            stale, lines, bookmark = copies.next_update(db, self._bookmark)
        if stale or lines or even_if_empty:
            prefix = bookmark.prefix
            if self._copy.update([f"{prefix}{key}" for key in stale], {f"{prefix}{k}": v for k, v in lines.items()}):
                bookmark = bookmark._replace(post=0)
        moved, self._bookmark = bookmark != self._bookmark, bookmark
        if moved:
            with self._store.write(durable=False) as db:
                copies.save_bookmark(db, bookmark)
        return moved
