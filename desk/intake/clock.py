"""The desk's two clocks: how they run on and are set back, and how far messages are behind them.

The *post clock* is the time of the latest post or tick. It expires incidents, and decides which posts are late.
The rules' clock is also moved by the events of other streams.
"""

from collections.abc import Collection
from typing import NamedTuple

from ...store.inbox import POSTS, Delivery
from ...store.state import Progress
from ...transport.health import Health
from .order import ReorderBuffer

_DAY = 86_400_000
_HELD_SECONDS = 4
_LATE_SECONDS = 60


class Timing(NamedTuple):
    """How the desk treats time."""

    live: bool  # A replay waits for every message, and its posts may have any date.
    lateness: int  # How far behind the clock any message still counts, in milliseconds.
    gap_seconds: float  # How long a missing message is awaited.


class IdleClock:
    """With no publisher to send ticks, it lets each clock run on from the last message that moved it."""

    def __init__(self) -> None:
        self._lag: int | None = None  # How far each clock is behind the wall's. None while a publisher moves it.
        self._post_lag: int | None = None

    @property
    def is_running(self) -> bool:
        return self._lag is not None

    def run_on(self, progress: Progress, taken: Collection[Delivery], now: int) -> None:
        for delivery in taken:
            self._lag = None if delivery.numbers.run else max(0, now - progress.clock)
            if delivery.stream == POSTS:
                self._post_lag = None if delivery.numbers.run else max(0, now - progress.post_clock)
        if self._post_lag is not None:
            progress.post_clock = max(progress.post_clock, now - self._post_lag)
        if self._lag is not None:
            progress.clock = max(progress.clock, progress.post_clock, now - self._lag)


class Delays:
    """Says in `health` when messages are being held, or have lately come too late to count."""

    def __init__(self) -> None:
        self.health = Health()
        self._late: int | None = None
        self._late_until = 0.0

    def note(self, order: ReorderBuffer, late: int, now: float) -> None:
        """Look at the buffer, and at the count of all that was ever late."""
        if self._late is not None and late > self._late:
            self._late_until = now + _LATE_SECONDS
        self._late, held = late, order.held_seconds(now)
        self.health = Health(
            f"Posts have been held for {held:.0f} seconds, while earlier ones are awaited. Check the workers."
            if held >= _HELD_SECONDS
            else None,
            "Posts are coming too late to count, and are only stored. Check the sources' and this machine's clocks."
            if now < self._late_until
            else None,
        )


def has_run_ahead(progress: Progress, taken: Collection[Delivery], timing: Timing, now: int) -> bool:
    """Tell whether an outlier has put a clock so far ahead of these posts that it should be set back.

    That is a post from the future, or an event of another stream that came before a backlog of posts.
    """
    time = next((delivery.time for delivery in taken if delivery.stream == POSTS), None)
    if time is None:
        return False
    future = now + (timing.lateness if timing.live else max(timing.lateness, _DAY))
    if progress.post_clock > future:
        return time <= future
    only_events_are_ahead = time >= progress.post_clock - timing.lateness
    return only_events_are_ahead and progress.clock - max(time, progress.post_clock) > timing.lateness
