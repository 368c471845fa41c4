"""Finds, orders and groups values and events, whatever their type."""

from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from ...transport.stream import Event


def nth(events: list[Event] | None, index: int) -> Event | None:
    return events[index] if events and -len(events) <= index < len(events) else None


def hashable(value: object) -> Hashable:
    """Return a dictionary key for a value of type object, which may be a list."""
    return value if isinstance(value, str | int | None) else (repr(value),)


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({hashable(value): value for value in values}.values())


def discard(values: deque[Any], gone: Any) -> bool:
    """Remove the first equal value, and return whether there was one. NaN counts as equal to itself."""
    looks = repr(gone)
    for at, value in enumerate(values):
        if value == gone or ("nan" in looks and repr(value) == looks):
            del values[at]
            return True
    return False


Record = tuple[Event, Hashable, bool, tuple[Any, ...]]
"""A selected event, its group's key, whether it is an expired one, and its ranks under `order by`."""


@dataclass(frozen=True, slots=True)
class Descending:
    text: str

    def __lt__(self, other: "Descending") -> bool:
        return other.text < self.text


def rank(value: Any, descending: bool) -> tuple[Any, ...]:
    """Return a value's sort key. Null and NaN come last in both directions."""
    if value is None or value != value:
        return (1,)
    if descending:
        return 0, Descending(value) if isinstance(value, str) else -value
    return 0, value


def ordered(records: list[Record]) -> list[Record]:
    """Sort records by rank. Current and expired events are sorted apart, and do not pass each other."""
    return [record for _, run in groupby(records, itemgetter(2)) for record in sorted(run, key=itemgetter(3))]


def limited(records: list[Record], limit: int) -> list[Record]:
    """Apply `limit`. As in Siddhi, expired events count towards it, but are never dropped."""
    return [record for at, record in enumerate(records) if at < limit or record[2]]


def runs(keyed: list[tuple[Hashable, Event]]) -> Iterator[tuple[Hashable, list[Event]]]:
    for key, run in groupby(keyed, itemgetter(0)):
        yield key, [event for _, event in run]
