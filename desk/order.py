"""Puts what has arrived back into its publisher's order. No I/O: the time is passed in."""

import heapq
from collections import deque
from collections.abc import Mapping

from ..store.inbox import Stretch


class Order:
    def __init__(self, expected: Mapping[str, int]) -> None:
        self.ready: deque[int] = deque()
        """Arrivals whose turn has come."""
        self._expected = dict(expected)
        self._early: dict[str, list[tuple[int, int, int]]] = {}
        self._stuck_since: dict[str, float] = {}

    @property
    def waiting(self) -> int:
        """How many arrivals stand behind a gap."""
        return sum(map(len, self._early.values()))

    def add(self, arrival: int, stretch: Stretch, now: float) -> None:
        if not stretch.run:
            self.ready.append(arrival)
            return
        heapq.heappush(self._early.setdefault(stretch.run, []), (stretch.first, stretch.last, arrival))
        self._stuck_since.setdefault(stretch.run, now)
        self._release(stretch.run, now)

    def skip_gaps(self, now: float, patience: float) -> None:
        """Gives up on messages that have been awaited for too long. If they come after all, they are ready at once."""
        for run in [run for run, since in self._stuck_since.items() if now - since >= patience]:
            self._expected[run] = self._early[run][0][0]
            self._release(run, now)

    def _release(self, run: str, now: float) -> None:
        early = self._early[run]
        while early and early[0][0] <= (expected := self._expected.get(run, 0)):
            _, last, arrival = heapq.heappop(early)
            self.ready.append(arrival)
            if last >= expected:
                self._expected[run] = last + 1
                self._stuck_since[run] = now
        if not early:
            del self._early[run], self._stuck_since[run]
