"""Orders and groups the rows that travel together."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from typing import Any

from ...transport.stream import Event

Record = tuple[Event, Hashable, bool, tuple[Any, ...]]
"""A selected event, its group's key, whether it is an expired one, and its ranks under `order by`."""


@dataclass(frozen=True, slots=True)
class Descending:
    text: str

    def __lt__(self, other: "Descending") -> bool:
        return other.text < self.text


def rank(value: Any, descending: bool) -> tuple[Any, ...]:
    """What a value sorts by. Null and NaN come last in both directions."""
    if value is None or value != value:
        return (1,)
    if descending:
        return 0, Descending(value) if isinstance(value, str) else -value
    return 0, value


def ordered(records: list[Record]) -> list[Record]:
    """Current and expired events are sorted apart, and do not pass each other."""
    return [record for _, run in groupby(records, itemgetter(2)) for record in sorted(run, key=itemgetter(3))]


def limited(records: list[Record], limit: int) -> list[Record]:
    """As in Siddhi, expired events count towards the limit, but are never dropped."""
    return [record for at, record in enumerate(records) if at < limit or record[2]]


def runs(keyed: list[tuple[Hashable, Event]]) -> Iterator[tuple[Hashable, list[Event]]]:
    for key, run in groupby(keyed, itemgetter(0)):
        yield key, [event for _, event in run]
