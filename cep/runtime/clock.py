"""An app's time, and its timers. A timer is a number, so that one that is set can be saved as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

NEVER = 2**80
"""Later than any time. It is an int since Python compares two ints faster than an int and infinity."""


@dataclass(slots=True)
class Clock:
    now: int = -NEVER
    due: int = NEVER
    ringing: int = NEVER
    serial: int = 0
    agenda: list[tuple[int, int, int, Any]] = field(default_factory=list[tuple[int, int, int, Any]])

    def set(self, due: int, timer: int, instance: Any) -> None:
        """Timers that are due together ring by number, and then in the order in which they were set."""
        self.serial += 1
        heappush(self.agenda, (due, timer, self.serial, instance))
        if due < self.due:
            self.due = due

    def run(self, until: int, handlers: Mapping[int, Callable[[int, Any], None]]) -> None:
        agenda = self.agenda
        try:
            while agenda and agenda[0][0] <= until:
                self.now, self.ringing, _, instance = heappop(agenda)
                handlers[self.ringing](self.now, instance)
        finally:
            self.ringing = NEVER
            self.due = agenda[0][0] if agenda else NEVER

    def next_tick(self, now: int, origin: int, period: int, timer: int) -> int:
        """When a timer that has slept would ring next, had it rung every period since the origin."""
        past = (now - origin) % period
        still_to_ring = past == 0 and now > origin and self.ringing < timer
        return now if still_to_ring else now - past + period
