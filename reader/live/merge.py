"""Puts the sources' posts in one order, and says when time has passed.

Whatever is published moves the rules' clock, and posts far behind that clock are late. So while a source is catching
up, the other sources' newer posts wait for it, and so do the ticks.
"""

import math
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...model.posts import Post, tick
from ...model.times import from_ms, to_ms
from ..queue import BATCH
from .source import MINUTE, SECOND, SourceContext
from .state import SourceCursor

CAUGHT_UP = 2 * MINUTE
"""A source that has come this near to the present has caught up."""

LONGEST_WAIT = MINUTE
"""How long the others wait for a source that gives no news."""


@dataclass
class Checkpoint:
    """The cursors to save, and the threads to wake, once some posts are safe."""

    cursors: dict[SourceContext, SourceCursor] = field(default_factory=dict[SourceContext, SourceCursor])
    waiters: list[threading.Event] = field(default_factory=list[threading.Event])

    def commit(self) -> None:
        for waiter in self.waiters:
            waiter.set()
        for source, cursor in self.cursors.items():
            source.stored.save(cursor)


class SourceMerger:
    def __init__(self, sources: Sequence[SourceContext], now: int, *, ticks: bool = True) -> None:
        self._sources, self._ticks = sources, ticks
        self._given_up: set[SourceContext] = set()
        self._checkpoint = Checkpoint()
        self._looked = now
        self._ticked = 0

    def take(self, now: int) -> tuple[list[Post], Checkpoint | None]:
        """Return what to publish now, if anything, and what to do once that is safe."""
        limit = self._limit(now)
        posts: list[Post] = []
        while len(posts) < BATCH and (ready := [s for s in self._sources if s.waiting and _next_time(s) <= limit]):
            source = min(ready, key=_next_time)
            if isinstance(item := source.waiting.popleft(), SourceCursor):
                self._checkpoint.cursors[source] = item
            elif isinstance(item, Post):
                posts.append(item)
            else:
                self._checkpoint.waiters.append(item)
        if not posts and self._ticks and limit == math.inf and abs(now - self._ticked) >= SECOND:
            posts, self._ticked = [tick(from_ms(now))], now
        if not (self._checkpoint.waiters or (posts and self._checkpoint.cursors)):
            return posts, None
        checkpoint, self._checkpoint = self._checkpoint, Checkpoint()
        return posts, checkpoint

    def _limit(self, now: int) -> float:
        """Return the time that the slowest source has reached, if it is still worth waiting for."""
        # A long step was spent in a blocked queue or asleep, when no source had a chance.
        step, self._looked = min(max(now - self._looked, 0), SECOND), now
        limit = math.inf
        for source in self._sources:
            if not source.waiting:
                source.idle += step
            if not is_behind(source, now):
                self._given_up.discard(source)
            elif source.idle >= LONGEST_WAIT or source in self._given_up:
                self._given_up.add(source)  # The clock has gone on without it, so waiting again would gain nothing.
            else:
                limit = min(limit, source.watermark)
        return limit


def is_behind(source: SourceContext, now: int) -> bool:
    return now - max(source.watermark, source.paused_until) > CAUGHT_UP


def _next_time(source: SourceContext) -> int:
    """Return the time of a source's next post. It is never past the watermark, or a source could wait for itself."""
    item = source.waiting[0]
    return min(to_ms(item.created_at), source.watermark) if isinstance(item, Post) and item.created_at else 0
