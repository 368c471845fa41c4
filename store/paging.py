"""What searches of reports and of alerts share: where a page ends, and a facet's counts."""

import heapq
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from msgspec import Struct

SHOWN = 20
"""How many values of a facet are given, beside the chosen ones."""


class Cursor(NamedTuple):
    """The last row of a page. What arrives meanwhile does not shift the pages after it."""

    time: int
    key: int


class Count(Struct):
    value: str | int
    count: int


def commonest(counts: Mapping[str, int], chosen: Iterable[str]) -> list[Count]:
    def rank(value: str) -> tuple[int, str]:
        return -counts.get(value, 0), value

    values = {*heapq.nsmallest(SHOWN, counts, key=rank), *chosen}
    return [Count(value, counts.get(value, 0)) for value in sorted(values, key=rank)]
