"""An app's time, and its timers. A timer is a number, so that one that is set can be saved as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

NEVER = 2**80
"""Later than any time. It is an int since Python compares two ints faster than an int and infinity."""

Alarm = tuple[int, int]
"""A time and a timer. The partition keys that wait for the same one share its place in the agenda."""


@dataclass(slots=True)
class Clock:
    now: int = -NEVER
    due: int = NEVER
    ringing: int = NEVER
    agenda: list[Alarm] = field(default_factory=list[Alarm])
    waiting: dict[Alarm, list[Any]] = field(default_factory=dict[Alarm, list[Any]])

    def set(self, due: int, timer: int, instance: Any) -> None:
        """Timers that are due together ring by number, and then in the order in which they were set."""
        alarm = due, timer
        if instance is not None:
            if alarm in self.waiting:
                self.waiting[alarm].append(instance)
                return
            self.waiting[alarm] = [instance]
        heappush(self.agenda, alarm)
        if due < self.due:
            self.due = due

    def run(self, until: int, handlers: Mapping[int, Callable[[int, Any], None]]) -> None:
        agenda = self.agenda
        try:
            while agenda and agenda[0][0] <= until:
                due, self.ringing = alarm = heappop(agenda)
                self.now = now = due if due > self.now else self.now
                if alarm in self.waiting:
                    self.ring_each(alarm, handlers[self.ringing])
                else:
                    handlers[self.ringing](now, None)
        finally:
            self.ringing = NEVER
            self.due = agenda[0][0] if agenda else NEVER

    def ring_each(self, alarm: Alarm, handler: Callable[[int, Any], None]) -> None:
        instances = iter(self.waiting.pop(alarm))
        try:
            for instance in instances:
                handler(self.now, instance)
        finally:
            for instance in instances:  # One key's failure must not stop the others' timers for good.
                self.set(*alarm, instance)

    def next_tick(self, now: int, origin: int, period: int, timer: int) -> int:
        """When a timer that has slept would ring next, had it rung every period since the origin."""
        past = (now - origin) % period
        still_to_ring = past == 0 and now > origin and self.ringing < timer
        return now if still_to_ring else now - past + period
