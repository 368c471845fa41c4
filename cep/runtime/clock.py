"""An app's time, and its timers. A timer is a number, so that one that is set can be saved as data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from heapq import heappop, heappush
from typing import Any

NEVER = 2**80
"""Later than any time. It is an int since Python compares two ints faster than an int and infinity."""

Alarm = tuple[int, int]
"""A time and a timer. The partition keys that wait for the same one share its place in the heap."""


@dataclass(slots=True)
class EventClock:
    now: int = -NEVER
    due: int = NEVER
    firing: int = NEVER
    heap: list[Alarm] = field(default_factory=list[Alarm])
    waiting: dict[Alarm, list[Any]] = field(default_factory=dict[Alarm, list[Any]])

    def set(self, due: int, timer: int, instance: Any) -> None:
        """Set a timer. Those that are due together fire by number, and then in the order in which they were set."""
        alarm = due, timer
        if instance is not None:
            if alarm in self.waiting:
                self.waiting[alarm].append(instance)
                return
            self.waiting[alarm] = [instance]
        heappush(self.heap, alarm)
        if due < self.due:
            self.due = due

    def run(self, until: int, handlers: Mapping[int, Callable[[int, Any], None]]) -> None:
        heap = self.heap
        try:
            while heap and heap[0][0] <= until:
                due, self.firing = alarm = heappop(heap)
                self.now = now = due if due > self.now else self.now
                if alarm in self.waiting:
                    self.fire_each(alarm, handlers[self.firing])
                else:
                    handlers[self.firing](now, None)
        finally:
            self.firing = NEVER
            self.due = heap[0][0] if heap else NEVER

    def fire_each(self, alarm: Alarm, handler: Callable[[int, Any], None]) -> None:
        instances = iter(self.waiting.pop(alarm))
        try:
            for instance in instances:
                handler(self.now, instance)
        finally:
            for instance in instances:  # One key's failure must not stop the others' timers for good.
                self.set(*alarm, instance)

    def next_tick(self, now: int, origin: int, period: int, timer: int) -> int:
        """Return when a timer would fire next, had it fired every period since the origin."""
        past = (now - origin) % period
        still_to_fire = past == 0 and now > origin and self.firing < timer
        return now if still_to_fire else now - past + period
