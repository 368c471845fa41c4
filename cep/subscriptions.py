"""Collects the events that subscribers have asked for, and hands them over when the app is at rest."""

from collections import deque
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from typing import Any

from ..transport.stream import Event


@dataclass(slots=True)
class StreamSubscription:
    """A subscriber, and the events that it has yet to get. Those of a merged one come with their stream's name."""

    streams: Collection[str]
    subscriber: Callable[[list[Any]], object]
    is_merged: bool = False
    events: list[Any] = field(default_factory=list[Any])


@dataclass(frozen=True)
class Fanout:
    """Gives each new event of a stream to all of its subscriptions."""

    stream: str
    subscriptions: list[StreamSubscription]

    def append(self, event: Event) -> None:
        for subscription in self.subscriptions:
            subscription.events.append((self.stream, event) if subscription.is_merged else event)

    def extend(self, events: Iterable[Event]) -> None:
        for event in events:
            self.append(event)


def outbox(stream: str, subscriptions: list[StreamSubscription]) -> list[Event] | deque[Event] | Fanout:
    """Return the fastest container that takes a stream's new events to its subscribers."""
    match [subscription for subscription in subscriptions if stream in subscription.streams]:
        case []:
            return deque(maxlen=0)
        case [only] if not only.is_merged:
            return only.events
        case several:
            return Fanout(stream, several)
