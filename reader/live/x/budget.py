"""The daily cap on reads from X, counted as X bills: each post and user once in a UTC day."""

import threading
from collections.abc import Iterable

from ..source import DAY, SourceContext, SourceError
from ..state import Versioned

_USER = 2  # A user record costs as much as two posts.
_DEAREST_POST = 3 * (1 + _USER)  # It comes with the post that it quotes, the one that it answers, and their authors.


class DailyReads(Versioned, frozen=True):
    day: int = 0  # Its first millisecond.
    reads: int = 0
    forgone: int = 0  # The end of the last day on which the cap was reached.


class ReadBudget:
    def __init__(self, cap: int, context: SourceContext) -> None:
        self._cap, self._context = cap, context
        self._stored = context.state("reads", DailyReads())
        self._lock = threading.Lock()
        self._paid: set[tuple[int, str]] = set()
        context.gauges.update(reads_today=lambda: self.today().reads, daily_reads=lambda: cap)

    def today(self) -> DailyReads:
        last, day = self._stored.value, self._context.clock.now() // DAY * DAY
        if day <= last.day:
            return last
        return DailyReads(day=day, forgone=last.day + DAY if last.reads >= self._cap else last.forgone)

    def left(self) -> int:
        return max(self._cap - self.today().reads, 0)

    def check(self) -> None:
        """Pause the source until midnight if no reads are left."""
        if not self.left():
            self._context.paused_until = midnight = self.today().day + DAY
            raise SourceError(
                f"X is paused until midnight UTC: the daily cap of {self._cap:,} reads is reached. "
                "To read more, raise daily_reads under [x] and restart.",
                wait=midnight - self._context.clock.now(),
            )

    def page_size(self) -> int:
        """Return how many posts are sure to fit under the cap. X has no page smaller than 10."""
        return min(max(self.left() // _DEAREST_POST, 10), 100)

    def charge(self, posts: Iterable[str], users: Iterable[str]) -> None:
        """Count the posts and users with these ids, unless they were counted today."""
        with self._lock:
            today = self.today()
            if today.day != self._stored.value.day:
                self._paid.clear()
            if unpaid := ({(1, key) for key in posts} | {(_USER, key) for key in users}) - self._paid:
                self._paid |= unpaid
                reads = today.reads + sum(price for price, _ in unpaid)
                self._stored.save(DailyReads(day=today.day, reads=reads, forgone=today.forgone))
