"""What one source has read and not yet published, how far it has come, and how it is doing."""

import logging
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Iterable
from typing import NamedTuple

from ...model.posts import MAX_TEXT, Post
from ...transport.health import Health
from .clock import HOUR, MINUTE, SECOND, Clock
from .state import Cursor, StateFile

CAPACITY = 1000
"""A source waits while this many of its posts do."""

STALL = 90 * SECOND
"""After being held up for this long, a source cannot tell how old the bytes in its socket are, and connects anew."""

_REMEMBERED = 10_000

log = logging.getLogger(__name__)


class Entry(NamedTuple):
    time: int
    content: Post | Cursor  # A cursor may be stored once the posts before it are safe.


class Feed:
    def __init__(self, name: str, stored: StateFile[Cursor], clock: Clock, changed: threading.Condition) -> None:
        self.name = name
        self.stored = stored
        self.cursor = stored.value  # Runs ahead of the stored one, so that a reconnection repeats little.
        self.entries: deque[Entry] = deque()
        self.horizon = 0  # The source has handed over all that it knows of up to this time.
        self.idle = 0  # For how long the merge has waited with no news from the source.
        self.last_post = clock.now()
        self.counts: Counter[str] = Counter()
        self.connected = False
        self.health = Health()
        self._clock = clock
        self._changed = changed
        self._seen: OrderedDict[str, None] = OrderedDict()

    def deliver(
        self, posts: Iterable[tuple[int, Post]] = (), *, horizon: int = 0, cursor: Cursor | None = None
    ) -> None:
        """Takes posts, each with its time at the service, and waits while too many are unpublished."""
        with self._changed:
            for time, post in posts:
                if len(post.text) > MAX_TEXT:
                    self.unreadable(f"post {post.id} is longer than {MAX_TEXT:,} characters")
                elif self._is_new(post):
                    self.entries.append(Entry(time, post))
                    self.last_post = self._clock.now()
            if cursor and cursor != self.cursor:
                self.cursor = cursor
                if self.entries and isinstance(self.entries[-1].content, Cursor):
                    self.entries.pop()
                self.entries.append(Entry(0, cursor))
            if horizon > self.horizon:
                self.horizon, self.idle = horizon, 0
            self._changed.notify_all()
            while len(self.entries) >= CAPACITY:
                self._clock.check()
                self._changed.wait(0.1)
        self._clock.check()

    def busy(self) -> None:
        """Says that the source is getting on, though it has nothing to deliver yet."""
        with self._changed:
            self.idle = 0

    def resume_from(self, reach: int) -> int:
        """The cursor's time, or the oldest that the service still has."""
        oldest = self._clock.now() - reach
        if self.cursor.through < oldest:
            lost = (oldest - self.cursor.through) / HOUR
            log.warning(
                "%s reaches back %d hours. The %.1f before those cannot be read.", self.name, reach / HOUR, lost
            )
        return min(max(self.cursor.through, oldest), oldest + reach)

    def up(self) -> None:
        if not self.connected:
            log.info("Following %s.", self.name)
        self.connected, self.health = True, Health()

    def down(self, problem: str, wait: int) -> None:
        """Says why the source is not reading, and waits before it tries again."""
        self._clock.check()
        if problem not in self.health.problems:
            span = f"{wait / SECOND:g} s" if wait < 2 * MINUTE else f"{wait // MINUTE} minutes"
            log.warning("%s Trying again in %s.", problem, span)
        self.connected, self.health = False, Health(problem)
        self.counts["failures"] += 1
        self.deliver(horizon=self.cursor.through)  # If that is recent, the others need not wait.
        self._clock.sleep(wait)

    def unreadable(self, cause: object) -> None:
        self.counts["unreadable"] += 1
        if (count := self.counts["unreadable"]).bit_count() == 1:  # Ever more rarely.
            log.warning("Skipped a message from %s (%d so far): %s", self.name, count, cause)

    def _is_new(self, post: Post) -> bool:
        if post.id in self._seen:
            self.counts["repeats"] += 1
            return False
        self._seen[post.id] = None
        if len(self._seen) > _REMEMBERED:
            self._seen.popitem(last=False)
        self.counts["posts"] += 1
        return True
