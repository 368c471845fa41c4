"""Collects the events that subscribers have asked for, and hands them over when the app is at rest."""

from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Protocol

from ..transport.stream import Event


class Outbox(Protocol):
    """What compiled code puts a stream's new events in."""

    def append(self, event: Event, /) -> None: ...

    def extend(self, events: Iterable[Event], /) -> None: ...


NOWHERE: Outbox = deque[Event](maxlen=0)


@dataclass(frozen=True)
class Tap:
    """Also notes each event, with its stream's name, in a list that several streams share."""

    stream: str
    merged: list[tuple[str, Event]]
    onward: Outbox

    def append(self, event: Event) -> None:
        self.merged.append((self.stream, event))
        self.onward.append(event)

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.append(event)


class Subscriptions:
    def __init__(self) -> None:
        self.outboxes: dict[str, Outbox] = {}
        self.by_stream: dict[str, list[Callable[[list[Event]], object]]] = {}
        self.waiting: list[tuple[list[Any], list[Callable[[list[Any]], object]]]] = []

    def add(self, stream: str, subscriber: Callable[[list[Event]], object]) -> None:
        if stream not in self.by_stream:
            events: list[Event] = []
            self.by_stream[stream] = []
            self.waiting.append((events, self.by_stream[stream]))
            self.outboxes[stream] = under_taps(self.outboxes.get(stream), events)
        self.by_stream[stream].append(subscriber)

    def add_merged(self, streams: Iterable[str], subscriber: Callable[[list[tuple[str, Event]]], object]) -> None:
        merged: list[tuple[str, Event]] = []
        self.waiting.append((merged, [subscriber]))
        for stream in dict.fromkeys(streams):
            self.outboxes[stream] = Tap(stream, merged, self.outboxes.get(stream, NOWHERE))

    def deliver(self) -> None:
        for waiting, subscribers in self.waiting:
            if waiting:
                events = waiting.copy()
                waiting.clear()
                for subscriber in subscribers:
                    subscriber(events)


def under_taps(outbox: Outbox | None, events: list[Event]) -> Outbox:
    return Tap(outbox.stream, outbox.merged, under_taps(outbox.onward, events)) if isinstance(outbox, Tap) else events
