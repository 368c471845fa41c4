"""Groups, and the parts of aggregates that are too long to write in line. Values may leave those in any order."""

import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from heapq import heapify, heappop, heappush
from typing import Any, cast


class Group:
    """How many events a group has, and its aggregates' cells. Slots are faster to use than the items of a list."""

    __slots__ = ("cell_0", "cell_1", "cell_2", "cell_3", "cell_4", "cell_5", "cell_6", "size")


class WideGroup(Group):
    """A group with more cells than there are slots."""


@dataclass(slots=True)
class Moments:
    """The exact sum of some numbers and of their squares, as whole multiples of 1 / `scale`."""

    count: int = 0
    total: int = 0
    squares: int = 0
    scale: int = field(default=1, compare=False)
    infinite: dict[str, int] = field(default_factory=dict[str, int])

    def change(self, value: float, sign: int) -> None:
        self.count += sign
        if not math.isfinite(value):
            tally(self.infinite, repr(value), sign)
            return
        numerator, denominator = value.as_integer_ratio()
        if denominator > self.scale:
            finer = denominator // self.scale
            self.total, self.squares, self.scale = self.total * finer, self.squares * finer * finer, denominator
        scaled = numerator * (self.scale // denominator)
        self.total += sign * scaled
        self.squares += sign * scaled * scaled

    def sum(self) -> float:
        return sum(map(float, self.infinite)) if self.infinite else ratio(self.total, self.scale)

    def deviation(self) -> float:
        if self.infinite:
            return math.nan
        return math.sqrt(ratio(max(0, self.count * self.squares - self.total**2), (self.count * self.scale) ** 2))


@dataclass(slots=True)
class MinHeap:
    """Keeps the least of some numbers. One that has left stays in the heap until it comes to the top."""

    counts: dict[float, int] = field(default_factory=dict[float, int])
    heap: list[float] = field(default_factory=list[float])

    def add(self, value: float) -> None:
        if value not in self.counts:
            heappush(self.heap, value)
        tally(self.counts, value, 1)

    def remove(self, value: float) -> None:
        if value in self.counts:
            tally(self.counts, value, -1)
        if len(self.heap) > 2 * len(self.counts) + 16:
            self.heap = list(self.counts)
            heapify(self.heap)
        while self.heap and self.heap[0] not in self.counts:
            heappop(self.heap)


def concatenate(texts: list[str], separator: str = ",", distinct: bool = False, order: str = "") -> str:
    """Join texts for `str:groupConcat`. As in Siddhi, equal texts stand together."""
    counts = Counter(sorted(texts, reverse=order.lower() == "desc") if order else texts)
    return separator.join(counts if distinct else counts.elements())


def remove_sorted(values: list[float], value: float) -> None:
    if (at := bisect_left(values, value)) < len(values) and values[at] == value:
        del values[at]


def nth_percentile(values: list[float], percent: float) -> float:
    """Return the sorted value of the nearest rank, or the mean of two if the rank falls just between them."""
    rank = percent * len(values) / 100
    if rank.is_integer() and rank < len(values):
        return (values[int(rank) - 1] + values[int(rank)]) / 2
    return float(values[max(0, math.floor(rank - 0.5))])


def tally(counts: dict[Any, int], key: Any, change: int) -> None:
    counts[key] = counts.get(key, 0) + change
    if not counts[key]:
        del counts[key]


def ratio(numerator: int, denominator: int) -> float:
    try:
        return numerator / denominator
    except OverflowError:
        return math.inf if numerator > 0 else -math.inf


def tally_members(counts: dict[Any, int], members: object, change: int) -> None:
    """Count a set's members in or out, for `unionSet`. Anything but a set of plain values is skipped."""
    for member in cast(Iterable[object], members) if isinstance(members, list | set | frozenset) else ():
        if isinstance(member, str | int | float | None) and member == member and (change > 0 or member in counts):
            tally(counts, member, change)
