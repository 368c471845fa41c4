"""Puts deliveries in the order in which the desk takes them. It does no I/O: the time is passed in."""

import heapq
from collections.abc import Mapping
from dataclasses import dataclass, field

from ...store.inbox import POSTS, Delivery

BACKLOG = 60_000
"""A message is part of a backlog when it was sent this many milliseconds before it came."""

_FIRST_SECONDS = 2.0  # For which a backlog's first delivery waits, since an earlier run's may be on its way.
_ACTIVE_SECONDS = 5.0  # For which a run in a backlog is expected to bring more.
_LIVE_GAP_SECONDS = 5.0  # For which fresh posts wait for a missing one. It still counts when it comes.


@dataclass
class _Run:
    expected: int  # The next sequence number.
    opens: float  # When its first delivery may go.
    heard: float  # When a delivery last came or went.
    moved: float  # When its numbers last moved on.
    waiting: list[tuple[int, int, Delivery]] = field(default_factory=list[tuple[int, int, Delivery]])
    watermark: int | None = None  # While it is in a backlog, the time that it has reached.

    @property
    def has_gap(self) -> bool:
        return bool(self.waiting) and self.waiting[0][0] > self.expected

    @property
    def is_ready(self) -> bool:
        return bool(self.waiting) and not self.has_gap


class ReorderBuffer:
    """Orders each publisher's run by its sequence numbers, and several runs by their times.

    With `gap_seconds`, as on a live desk, a run that is working through a backlog holds back whatever is later.
    Otherwise one newer message would make the rest of it late. A missing number is then awaited only for that long.
    """

    def __init__(self, expected: Mapping[str, int], gap_seconds: float | None = None) -> None:
        self._expected = dict(expected)
        self._gap_seconds = gap_seconds
        self._runs: dict[tuple[str, bool], _Run] = {}  # Unstamped posts count as one run, and other events as another.
        self._reached = 0  # The latest time of the posts that have gone.

    @property
    def waiting(self) -> int:
        return sum(len(run.waiting) for run in self._runs.values())

    def held_seconds(self, now: float) -> float:
        """Return the longest that any run with deliveries waiting has stood still."""
        return max((now - run.moved for run in self._runs.values() if run.waiting), default=0)

    def add(self, arrival: int, delivery: Delivery, now: float) -> None:
        name = delivery.numbers.run
        if (run := self._runs.get(key := (name, delivery.stream == POSTS))) is None:
            is_first = name and _is_backlog(delivery) and name not in self._expected
            run = self._runs[key] = _Run(
                self._expected.get(name, 0), now + (_FIRST_SECONDS if is_first else 0), now, now
            )
        run.heard, run.moved = now, run.moved if run.waiting else now
        heapq.heappush(run.waiting, (delivery.numbers.first, arrival, delivery))

    def pop(self, now: float, *, patient: bool = True) -> tuple[int, Delivery] | None:
        """Return the next delivery whose turn has come, with its arrival. `patient` lets runs be held for others."""
        self._give_up(now)
        ready = [run for run in self._runs.values() if run.is_ready]
        if not ready:
            return None
        run = min(ready, key=lambda run: (run.waiting[0][2].time, run.waiting[0][1]))
        _, arrival, delivery = run.waiting[0]
        if patient and self._gap_seconds is not None and (now < run.opens or self._is_held(delivery.time, now)):
            return None
        heapq.heappop(run.waiting)
        run.heard = now
        if not delivery.numbers.run or delivery.numbers.last >= run.expected:
            run.moved = now
        if delivery.numbers.run:
            run.expected = self._expected[delivery.numbers.run] = max(run.expected, delivery.numbers.last + 1)
        if delivery.stream == POSTS and delivery.time >= self._reached:
            self._reached, run.watermark = delivery.time, delivery.time if _is_backlog(delivery) else None
        return arrival, delivery

    def _is_held(self, time: int, now: float) -> bool:
        """Tell whether another run may yet bring something earlier than this time, and not too late to count."""
        for other in self._runs.values():
            if other.is_ready:  # Its next is no earlier, or it would have been chosen.
                continue
            if other.has_gap and _is_backlog(ahead := other.waiting[0][2]) and self._reached <= ahead.time < time:
                return True
            if other.watermark == self._reached < time and now - other.heard < _ACTIVE_SECONDS:
                return True
        return False

    def _give_up(self, now: float) -> None:
        """Skip the gaps that have lasted too long, and let idle runs go. What comes after all is taken at once."""
        for key, run in list(self._runs.items()):
            if run.has_gap and (seconds := self._gap_seconds) is not None:
                if now - run.moved >= (seconds if _is_backlog(run.waiting[0][2]) else min(seconds, _LIVE_GAP_SECONDS)):
                    run.expected = run.waiting[0][0]
            elif not run.waiting and now - run.heard > _ACTIVE_SECONDS:
                del self._runs[key]


def _is_backlog(delivery: Delivery) -> bool:
    return delivery.received - delivery.time > BACKLOG
