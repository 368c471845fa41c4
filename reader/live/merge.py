"""Puts the sources' posts in one order, and says when time has passed.

Whatever is published moves the rules' clock, and posts far behind that clock miss the rules. So while a source is
catching up, the other sources' newer posts wait for it, and so do the ticks.
"""

import math
from collections.abc import Sequence

from ...model.posts import Post, tick
from ...model.times import from_ms
from ..queue import BATCH
from .clock import MINUTE, SECOND
from .feed import Feed
from .state import Cursor

SLACK = 2 * MINUTE
"""A source that has come this near to the present has caught up."""

PATIENCE = MINUTE
"""How long the others wait for a source that gives no news."""


class Merge:
    def __init__(self, feeds: Sequence[Feed], now: int) -> None:
        self._feeds = feeds
        self._given_up: set[Feed] = set()
        self._cursors: dict[Feed, Cursor] = {}
        self._looked = now
        self._ticked = 0

    def take(self, now: int) -> tuple[list[Post], dict[Feed, Cursor]]:
        """What to publish now, if anything, and the cursors to store once that is safe."""
        limit = self._limit(now)
        posts: list[Post] = []
        while len(posts) < BATCH and (ready := [f for f in self._feeds if f.entries and f.entries[0].time <= limit]):
            feed = min(ready, key=lambda feed: feed.entries[0].time)
            content = feed.entries.popleft().content
            if isinstance(content, Cursor):
                self._cursors[feed] = content
            else:
                posts.append(content)
        if not posts:
            if limit < math.inf or abs(now - self._ticked) < SECOND:
                return [], {}
            posts, self._ticked = [tick(from_ms(now))], now
        cursors, self._cursors = self._cursors, {}
        return posts, cursors

    def _limit(self, now: int) -> float:
        """The time that the slowest source has reached, if it is still worth waiting for."""
        # A long step was spent in a blocked queue or asleep, when no source had a chance.
        step, self._looked = min(max(now - self._looked, 0), SECOND), now
        limit = math.inf
        for feed in self._feeds:
            if not feed.entries:
                feed.idle += step
            if feed.horizon >= now - SLACK:
                self._given_up.discard(feed)
            elif feed.idle >= PATIENCE or feed in self._given_up:
                self._given_up.add(feed)  # The clock has gone on without it, so waiting again would gain nothing.
            else:
                limit = min(limit, feed.horizon)
        return limit
