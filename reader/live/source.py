"""Handles cursors, retries, repeats, edits, deletions and health for all live sources.

A source is a function that reads one connection, or makes one poll, and hands its posts to a `SourceContext`. It is
called again when it returns, and after a pause when it raises `SourceError`. Times and spans are in milliseconds.
"""

import logging
import threading
from collections import Counter, OrderedDict, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack
from hashlib import blake2b
from itertools import count, islice
from pathlib import Path
from typing import ClassVar, Literal, Protocol, TypeVar

from msgspec.structs import replace

from ...model.errors import RoadpulseError, StoppedError
from ...model.posts import MAX_TEXT, Post
from ...model.times import from_ms, now_ms, to_ms
from ...transport.health import Health, doubling, health_of
from ..formats.changes import as_edit, post_deletion
from .state import SourceCursor, State, StateFile

SECOND = 1000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR

CAPACITY = 1000
"""A source waits while this many of its posts do."""

STALL = 90 * SECOND
"""After being held up for this long, a source cannot tell how old the bytes in its socket are, and connects anew."""

RECENT = 15 * MINUTE
"""A first poll shows old posts too. Only those as recent as this are taken, so that no old crash is announced."""

_REMEMBERED_IDS = 10_000

StoredIds = Callable[[str], Iterable[str]]
"""Takes a source's name, and gives the ids of its posts in the store."""

T = TypeVar("T")

log = logging.getLogger(__name__)


class SourceError(RoadpulseError):
    """A service cannot be read for now. `status` is its HTTP status, if it answered, and `wait` the shortest pause.

    A failure that `needs` "waiting" for a person, such as one who pays, or other "settings", is tried again seldom.
    """

    def __init__(
        self, message: str, status: int = 0, *, wait: int = 0, needs: Literal["waiting", "settings"] | None = None
    ) -> None:
        super().__init__(message)
        self.status, self.wait, self.needs = status, wait, needs


class LiveSource(Protocol):
    """What `Live` follows. A subclass of `SourceSettings` is one."""

    name: ClassVar[str]
    title: ClassVar[str]

    @property
    def silence_minutes(self) -> int | None: ...

    def follows_something(self) -> bool: ...

    def open(self, context: "SourceContext") -> Callable[[], None]: ...


class Clock:
    """The wall clock, with waits that raise StoppedError when the run ends."""

    def __init__(self) -> None:
        self.stopped = threading.Event()

    def now(self) -> int:
        return now_ms()

    def sleep(self, span: int) -> None:
        self.wait_until(self.now() + span)

    def wait_until(self, time: int) -> None:
        while (left := time - self.now()) > 0:  # By the wall clock, so that a wait does not outlast a laptop's nap.
            self.stopped.wait(min(left, 100) / SECOND)
            self.check()

    def check(self) -> None:
        if self.stopped.is_set():
            raise StoppedError


class SourceContext:
    """Holds what one source has read and not yet published, how far it has come, and how it is doing."""

    def __init__(
        self,
        name: str,
        title: str,
        folder: Path,
        clock: Clock,
        changed: threading.Condition,
        stored_ids: StoredIds | None = None,
    ) -> None:
        self.name, self.title, self.clock = name, title, clock
        self._folder, self._changed, self._stored_ids = folder, changed, stored_ids
        self._files: list[object] = []
        self.stored = self.state("cursor", SourceCursor(through=clock.now()))
        self.cursor = self.stored.value  # Runs ahead of the stored one, so that a reconnection repeats little.
        self.waiting = deque[Post | SourceCursor | threading.Event]()  # Posts, and what waits until they are safe.
        self.watermark = 0  # The source has handed over all that it knows of up to this time.
        self.paused_until = 0  # It will hand over nothing before this time.
        self.idle = 0  # For how long the other sources have waited with no news from it.
        self.last_post = clock.now()
        self.connected = False
        self.counts = Counter(posts=0, repeats=0, unreadable=0, failures=0)
        self.gauges: dict[str, Callable[[], int]] = {}  # Further numbers for its status.
        self.warnings: dict[str, str] = {}  # Problems that do not keep it from reading, by subject.
        self.side_jobs: list[Callable[[], None]] = []  # Each is called again and again, on a thread of its own.
        self.refusal: str | None = None  # Why its settings cannot work, if it has not yet read anything.
        self.on_stop = ExitStack()  # Closed from another thread, to end a read that could take long.
        self._failure: str | None = None
        self._pauses, self._retried = _pauses(), 0
        self._has_worked = False
        self._known: set[str] = set()
        self._known_until = 0
        self._seen: OrderedDict[str, None] = OrderedDict()

    @property
    def health(self) -> Health:
        return Health(self._failure, *health_of(*self._files).problems, *list(self.warnings.values()))

    def state(self, name: str, first: State) -> StateFile[State]:
        """Open a file for something that the source must remember between runs."""
        self._files.append(file := StateFile(self._folder / f"{self.name}-{name}.json", first))
        return file

    def deliver(self, posts: Iterable[Post] = (), *, watermark: int = 0, cursor: SourceCursor | None = None) -> None:
        """Take posts, oldest first, and the cursor that lies after them. Waits while too many are unpublished."""
        with self._changed:
            self.waiting.extend(filter(None, map(self._accept, posts)))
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

    def deliver_changes(self, posts: Iterable[Post], *, since: int = 0, marks: Mapping[str, str] | None = None) -> None:
        """Take posts from a service that shows them again: new ones as they are, and changed ones as edits.

        A new one from before `since` is only remembered. The `marks` go into the cursor.
        """
        versions, changes, now = dict(self.cursor.versions), list[Post](), self.clock.now()
        for post in sorted(posts, key=lambda post: to_ms(post.created_at) if post.created_at else now):
            before = versions.pop(post.id, None)
            versions[post.id] = blake2b(f"{post.text}{post.point}".encode(), digest_size=6).hexdigest()
            if before is None and (not post.created_at or to_ms(post.created_at) >= since):
                changes.append(post)
            elif before not in (None, versions[post.id]):
                changes.append(as_edit(post, from_ms(now)))
        versions = dict(islice(versions.items(), max(len(versions) - _REMEMBERED_IDS, 0), None))
        self.deliver(
            changes, cursor=replace(self.cursor, versions=versions, marks={**self.cursor.marks, **(marks or {})})
        )

    def delete(self, key: str) -> None:
        """Say that a post is gone from the service. Nothing is published unless it is one that was read."""
        if (now := self.clock.now()) > self._known_until:
            self._known, self._known_until = set(self.stored_ids()), now + HOUR
        if key in self._known or key in self._seen or key in self.cursor.versions:
            versions = {other: version for other, version in self.cursor.versions.items() if other != key}
            self.deliver([post_deletion(self.name, key, from_ms(now))], cursor=replace(self.cursor, versions=versions))

    def stored_ids(self) -> Iterable[str]:
        """Return the ids of this source's posts in the store."""
        return self._stored_ids(self.name) if self._stored_ids else ()

    def wait_until_safe(self) -> None:
        """Wait until all that was delivered would outlive a crash, so that the service may be told to drop it."""
        with self._changed:
            self.waiting.append(safe := threading.Event())
            self._changed.notify_all()
        while not safe.wait(0.1):
            self.clock.check()

    def warn(self, subject: str, problem: str | None) -> None:
        """Show a problem in `health`, and log it when it is new. None says that it is over."""
        if problem is None:
            self.warnings.pop(subject, None)
        elif problem != self.warnings.get(subject):
            self.warnings[subject] = problem
            log.warning("%s", problem)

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
        self.connected, self._has_worked, self._failure, self.refusal = True, True, None, None

    def pause_until(self, time: int) -> None:
        """End a poll that went well, and wait for the next. The other sources need not wait meanwhile."""
        self.paused_until = time
        self.mark_connected()
        self.clock.sleep(time - self.clock.now())

    def retry(self, attempt: Callable[[], T]) -> T:
        """Make one request of many, until it gets through. A failure that needs a person is raised."""
        while True:
            self.clock.check()
            try:
                return attempt()
            except SourceError as error:
                if error.needs:
                    raise
                self._back_off(error)

    def run(self, read: Callable[[], None]) -> None:
        """Call a source's function once. Whatever goes wrong shows in `health`, and is followed by a pause."""
        try:
            read()
        except SourceError as error:
            self._back_off(error)
        except Exception as error:
            self.clock.check()
            log.exception("%s failed.", self.title)
            self._back_off(SourceError(f"{self.title} failed ({type(error).__name__}). See the log.", needs="waiting"))

    def skip(self, cause: object) -> None:
        """Count a message that cannot be read."""
        self.counts["unreadable"] += 1
        if (count := self.counts["unreadable"]).bit_count() == 1:  # Ever more rarely.
            log.warning("Skipped a message from %s (%d so far): %s", self.title, count, cause)

    def _back_off(self, error: SourceError) -> None:
        self.clock.check()
        if self.clock.now() - self._retried > MINUTE:  # A connection that ends sooner was no success.
            self._pauses = _pauses()
        kind = "long" if error.needs or error.status in (420, 429) else "http" if error.status else "network"
        wait = max(error.wait, next(self._pauses[kind]))
        if str(error) != self._failure:
            span = f"{wait / SECOND:g} s" if wait < 2 * MINUTE else f"{wait // MINUTE} minutes"
            log.warning("%s Trying again in %s.", error, span)
        self.connected, self._failure = False, str(error)
        self.counts["failures"] += 1
        self.refusal = str(error) if error.needs == "settings" and not self._has_worked else None
        if error.needs:
            self.paused_until = self.clock.now() + wait
        self.deliver(watermark=self.cursor.through)  # If that is recent, the others need not wait.
        self.clock.sleep(wait)
        self._retried = self.clock.now()

    def _accept(self, post: Post) -> Post | None:
        if len(post.text) > MAX_TEXT:
            return self.skip(f"post {post.id} is longer than {MAX_TEXT:,} characters")
        if post.id in self._seen:
            self.counts["repeats"] += 1
            return None
        self._seen[post.id] = None
        if len(self._seen) > _REMEMBERED_IDS:
            self._seen.popitem(last=False)
        self.counts["posts"] += 1
        self.last_post = now = self.clock.now()
        if not post.created_at or to_ms(post.created_at) > now + MINUTE:  # It would move the rules' clock ahead.
            post = replace(post, created_at=from_ms(now))
        return post if post.source else replace(post, source=self.name)


def _pauses() -> dict[str, Iterator[int]]:
    """Return the pauses after each kind of failure. They are those that X asks for, and suit other services too."""
    return {
        "network": (min(250 * step, 16 * SECOND) for step in count(1)),
        "http": doubling(5 * SECOND, 320 * SECOND),
        "long": doubling(MINUTE, 16 * MINUTE),
    }
