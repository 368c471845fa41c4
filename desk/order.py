"""Puts what has arrived back into its publisher's order. It does no I/O: the time is passed in."""

import heapq
from collections import deque
from collections.abc import Mapping

from ..store.inbox import Delivery


class ReorderBuffer:
    """Holds each delivery until those with lower sequence numbers of the same run have come."""

    def __init__(self, expected: Mapping[str, int]) -> None:
        self.ready: deque[tuple[int, Delivery]] = deque()
        """The deliveries whose turn has come, each with its arrival."""
        self._expected = dict(expected)
        self._early: dict[str, list[tuple[int, int, Delivery]]] = {}
        self._stuck_since: dict[str, float] = {}

    @property
    def waiting(self) -> int:
        """How many deliveries stand behind a gap."""
        return sum(map(len, self._early.values()))

    def add(self, arrival: int, delivery: Delivery, now: float) -> None:
        if run := delivery.numbers.run:
            heapq.heappush(self._early.setdefault(run, []), (delivery.numbers.first, arrival, delivery))
            self._stuck_since.setdefault(run, now)
            self._release(run, now)
        else:
            self.ready.append((arrival, delivery))

    def skip_gaps(self, now: float, seconds: float) -> None:
        """Give up on messages that have been awaited for too long. If they come after all, they are ready at once."""
        for run in [run for run, since in self._stuck_since.items() if now - since >= seconds]:
            self._expected[run] = self._early[run][0][0]
            self._release(run, now)

    def _release(self, run: str, now: float) -> None:
        early = self._early[run]
        while early and early[0][0] <= (expected := self._expected.get(run, 0)):
            _, arrival, delivery = heapq.heappop(early)
            self.ready.append((arrival, delivery))
            if delivery.numbers.last >= expected:
                self._expected[run] = delivery.numbers.last + 1
                self._stuck_since[run] = now
        if not early:
            del self._early[run], self._stuck_since[run]
