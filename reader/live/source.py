"""What a live source is given to work with. Cursors, retries, repeats and health are written here, once.

A source is a function that reads one connection, or makes one poll, and hands its posts to a `SourceContext`. It is
called again when it returns, and after a pause when it raises `SourceError`. Times and spans are in milliseconds.
"""

import logging
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import TypeVar

from ...model.errors import RoadpulseError, StoppedError
from ...model.posts import MAX_TEXT, Post
from ...model.times import now_ms
from ...transport.health import Health, doubling, health_of
from .state import SourceCursor, State, StateFile

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

CAPACITY = 1000
"""A source waits while this many of its posts do."""

STALL = 90 * SECOND
"""After being held up for this long, a source cannot tell how old the bytes in its socket are, and connects anew."""

_REMEMBERED_IDS = 10_000

T = TypeVar("T")

log = logging.getLogger(__name__)


class SourceError(RoadpulseError):
    """A service cannot be read for now. `status` is its HTTP status, if it answered, and `wait` the shortest pause."""

    def __init__(self, message: str, status: int = 0, *, wait: int = 0) -> None:
        super().__init__(message)
        self.status = status
        self.wait = wait


class Clock:
    """The wall clock, with waits that raise StoppedError when the run ends."""

    def __init__(self) -> None:
        self.stopped = threading.Event()

    def now(self) -> int:
        return now_ms()

    def sleep(self, span: int) -> None:
        end = self.now() + span  # By the wall clock, so that a wait does not outlast a laptop's nap.
        while (left := end - self.now()) > 0:
            self.stopped.wait(min(left, 100) / SECOND)
            self.check()

    def check(self) -> None:
        if self.stopped.is_set():
            raise StoppedError


class SourceContext:
    """Holds what one source has read and not yet published, how far it has come, and how it is doing."""

    def __init__(self, name: str, title: str, folder: Path, clock: Clock, changed: threading.Condition) -> None:
        self.name, self.title, self.clock = name, title, clock
        self._folder, self._changed = folder, changed
        self._files: list[object] = []
        self.stored = self.state("cursor", SourceCursor(through=clock.now()))
        self.cursor = self.stored.value  # Runs ahead of the stored one, so that a reconnection repeats little.
        self.waiting: deque[Post | SourceCursor] = deque()  # A cursor is stored once the posts before it are safe.
        self.watermark = 0  # The source has handed over all that it knows of up to this time.
        self.paused_until = 0  # It will hand over nothing before this time.
        self.idle = 0  # For how long the other sources have waited with no news from it.
        self.last_post = clock.now()
        self.connected = False
        self.counts = Counter(posts=0, repeats=0, unreadable=0, failures=0)
        self.gauges: dict[str, Callable[[], int]] = {}  # Further numbers for its status.
        self.warnings: list[str] = []  # Problems that do not keep it from reading.
        self.on_stop = ExitStack()  # Closed from another thread, to end a read that could take long.
        self._failure: str | None = None
        self._pauses, self._retried = _pauses(), 0
        self._seen: OrderedDict[str, None] = OrderedDict()

    @property
    def health(self) -> Health:
        return Health(self._failure, *health_of(*self._files).problems, *self.warnings)

    def state(self, name: str, first: State) -> StateFile[State]:
        """Open a file for something that the source must remember between runs."""
        self._files.append(file := StateFile(self._folder / f"{self.name}-{name}.json", first))
        return file

    def deliver(self, posts: Iterable[Post] = (), *, watermark: int = 0, cursor: SourceCursor | None = None) -> None:
        """Take posts, oldest first, and the cursor that lies after them. Waits while too many are unpublished."""
        with self._changed:
            self.waiting.extend(filter(self._accept, posts))
            if cursor and cursor != self.cursor:
                if self.waiting and isinstance(self.waiting[-1], SourceCursor):
                    self.waiting.pop()
                self.waiting.append(cursor)
                self.cursor = cursor
            if watermark > self.watermark:
                self.watermark, self.idle = watermark, 0
            self._changed.notify_all()
            while len(self.waiting) >= CAPACITY:
                self.clock.check()
                self._changed.wait(0.1)
        self.clock.check()

    def resume_from(self, reach: int) -> int:
        """Return the cursor's time, or the oldest that is within the service's reach."""
        oldest = self.clock.now() - reach
        if (lost := (oldest - self.cursor.through) / HOUR) > 0:
            log.warning(
                "%s reaches back %d hours. The %.1f before those cannot be read.", self.title, reach / HOUR, lost
            )
        return min(max(self.cursor.through, oldest), oldest + reach)

    def mark_connected(self) -> None:
        if not self.connected:
            log.info("Following %s.", self.title)
        self.connected, self._failure = True, None

    def pause_until(self, time: int) -> None:
        """End a poll that went well, and wait for the next. The other sources need not wait meanwhile."""
        self.paused_until = time
        self.mark_connected()
        self.clock.sleep(time - self.clock.now())

    def retry(self, attempt: Callable[[], T]) -> T:
        """Call `attempt` until it raises no SourceError. Each failure shows in `health`, and lengthens the pause."""
        while True:
            self.clock.check()
            try:
                return attempt()
            except SourceError as error:
                self._back_off(error)

    def skip(self, cause: object) -> None:
        """Count a message that cannot be read."""
        self.counts["unreadable"] += 1
        if (count := self.counts["unreadable"]).bit_count() == 1:  # Ever more rarely.
            log.warning("Skipped a message from %s (%d so far): %s", self.title, count, cause)

    def _back_off(self, error: SourceError) -> None:
        self.clock.check()
        if self.clock.now() - self._retried > MINUTE:  # A connection that ends sooner was no success.
            self._pauses = _pauses()
        kind = "rate limit" if error.status in (420, 429) else "http" if error.status else "network"
        wait = max(error.wait, next(self._pauses[kind]))
        if str(error) != self._failure:
            span = f"{wait / SECOND:g} s" if wait < 2 * MINUTE else f"{wait // MINUTE} minutes"
            log.warning("%s Trying again in %s.", error, span)
        self.connected, self._failure = False, str(error)
        self.counts["failures"] += 1
        self.deliver(watermark=self.cursor.through)  # If that is recent, the others need not wait.
        self.clock.sleep(wait)
        self._retried = self.clock.now()

    def _accept(self, post: Post) -> bool:
        if len(post.text) > MAX_TEXT:
            self.skip(f"post {post.id} is longer than {MAX_TEXT:,} characters")
            return False
        if post.id in self._seen:
            self.counts["repeats"] += 1
            return False
        self._seen[post.id] = None
        if len(self._seen) > _REMEMBERED_IDS:
            self._seen.popitem(last=False)
        self.counts["posts"] += 1
        self.last_post = self.clock.now()
        return True


def _pauses() -> dict[str, Iterator[int]]:
    """Return the pauses after each kind of failure. They are those that X asks for, and suit other services too."""
    return {
        "network": (min(250 * step, 16 * SECOND) for step in count(1)),
        "http": doubling(5 * SECOND, 320 * SECOND),
        "rate limit": doubling(MINUTE, 16 * MINUTE),
    }
