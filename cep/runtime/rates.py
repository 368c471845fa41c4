"""Output rates. Each takes the records that a query selects, and gives the events to let out at once.

One that runs by time also has `tick`, which gives the events to let out at the end of a period.
"""

from collections import OrderedDict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

from ...transport.stream import Event
from .values import Record, discard


@dataclass
class FirstByCount:
    every: int
    seen: dict[Hashable, int] = field(default_factory=dict[Hashable, int])

    def take(self, records: list[Record], now: int) -> list[Event]:
        out: list[Event] = []
        for event, key, _, _ in records:
            seen = self.seen.pop(key, 0) + 1
            if seen == 1:
                out.append(event)
            if seen < self.every:
                self.seen[key] = seen
        return out


@dataclass
class FirstByTime:
    every: int
    quiet_until: OrderedDict[Hashable, int] = field(default_factory=lambda: OrderedDict())

    def take(self, records: list[Record], now: int) -> list[Event]:
        out: list[Event] = []
        self.forget(now)
        for event, key, _, _ in records:
            if key not in self.quiet_until:
                self.quiet_until[key] = now + self.every
                out.append(event)
        return out

    def forget(self, now: int) -> None:
        while self.quiet_until and next(iter(self.quiet_until.values())) <= now:
            self.quiet_until.popitem(last=False)


@dataclass
class HeldEvents:
    """Holds all events, or the last of each group, until a tick or until it has seen `every`."""

    last_only: bool
    every: int | None = None
    seen: int = 0
    events: dict[Hashable, Event] = field(default_factory=dict[Hashable, Event])

    def take(self, records: list[Record], now: int) -> list[Event]:
        out: list[Event] = []
        for event, key, _, _ in records:
            self.events[key if self.last_only else self.seen] = event
            self.seen += 1
            if self.seen == self.every:
                out += self.tick(now)
        return out

    def tick(self, now: int) -> list[Event]:
        events, self.events, self.seen = self.events, {}, 0
        return list(events.values())

    def __bool__(self) -> bool:
        return bool(self.events)


@dataclass
class LatestSnapshot:
    """The latest event of each group. With `counted`, a group lasts until all of its events have expired."""

    counted: bool
    latest: dict[Hashable, tuple[Event, int]] = field(default_factory=dict[Hashable, tuple[Event, int]])

    def take(self, records: list[Record], now: int) -> list[Event]:
        for event, key, expired, _ in records:
            count = self.latest[key][1] if self.counted and key in self.latest else 0
            self.latest[key] = event, count + (-1 if expired else 1)
        return []

    def tick(self, now: int) -> list[Event]:
        self.latest = {key: (event, count) for key, (event, count) in self.latest.items() if count > 0}
        return [(now, *event[1:]) for event, _ in self.latest.values()]

    def clear(self) -> None:
        self.latest.clear()

    def __bool__(self) -> bool:
        return bool(self.latest)


@dataclass
class WindowSnapshot:
    """The events in the window, or the first of each group, with their aggregates brought up to date."""

    aggregated: tuple[int, ...]
    grouped: bool
    events: deque[tuple[Hashable, list[Any]]] = field(default_factory=deque[tuple[Hashable, list[Any]]])
    latest: dict[Hashable, Event] = field(default_factory=dict[Hashable, Event])

    def take(self, records: list[Record], now: int) -> list[Event]:
        for event, key, expired, _ in records:
            entry = key, [None if at == 0 or at in self.aggregated else value for at, value in enumerate(event)]
            if not expired:
                self.events.append(entry)
            elif not discard(self.events, entry):
                continue
            self.latest[key] = event
        return []

    def tick(self, now: int) -> list[Event]:
        firsts: dict[Hashable, list[Any]] = {}
        for key, values in self.events:
            firsts.setdefault(key, values)
        self.latest = {key: self.latest[key] for key in firsts}
        return [
            (now, *(self.latest[key][at] if at in self.aggregated else values[at] for at in range(1, len(values))))
            for key, values in (firsts.items() if self.grouped and self.aggregated else self.events)
        ]

    def clear(self) -> None:
        self.events.clear()

    def __bool__(self) -> bool:
        return bool(self.events)
