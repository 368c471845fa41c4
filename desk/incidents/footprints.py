"""How far apart two spots are, and which incidents are near a spot."""

import math
from collections import defaultdict
from collections.abc import Hashable
from itertools import pairwise, product, starmap
from typing import Generic, NamedTuple, TypeVar

from ...model.annotated import Spot

T = TypeVar("T")

VAGUE_M = 2500
"""A spot that is less precise than this, such as a whole road, is near nothing but what lies on its road."""

CELL_M = 2000
"""The grid's step. Spots that are nearer than this are in the same cell, or in neighbouring ones."""

_EARTH_M = 6_371_000
_CELL_DEGREES = math.degrees(CELL_M / _EARTH_M)
_STEP_DEGREES = math.degrees(300 / _EARTH_M)
_MOST_POINTS = 40
_MOST_REMEMBERED = 200_000  # Gaps. A footprint weighs as much as twenty.


class Reach(NamedTuple):
    """How many metres apart two spots may be, by how their roads are related. The first three are at most `CELL_M`."""

    same_road: float
    elsewhere: float
    another_road: float  # One of the two names its road, and the other lies on a different one.
    always: float = math.inf  # They are one spot, or one is a whole road that the other is on.
    never: float = -1


_WIDEST = Reach(CELL_M, CELL_M, CELL_M)
_SAME_ROAD, _ELSEWHERE, _ANOTHER_ROAD, _ALWAYS, _NEVER = range(5)


class Gap(NamedTuple):
    """How far apart two spots are."""

    metres: float
    relation: int  # Which of a `Reach`'s fields applies.

    def is_within(self, reach: Reach) -> bool:
        return self.metres <= reach[self.relation]


NO_GAP = Gap(0, _ALWAYS)


class Footprint:
    """The ground that a spot covers. Get one from `footprint`."""

    __slots__ = ("cells", "far", "gaps", "nearby", "points", "radius", "spot", "vague")

    def __init__(self, spot: Spot) -> None:
        self.spot, self.vague, self.gaps = spot, spot.precision_m > VAGUE_M, _Gaps(self)
        line = _along(spot.shape) if spot.shape and not self.vague else []
        line = [(lon, lat) for lon, lat in line if abs(lon) <= 180 and abs(lat) <= 90] or [(spot.lon, spot.lat)]
        self.points = [_in_space(lon, lat) for lon, lat in line]
        self.radius = max(math.dist(self.points[0], point) for point in self.points)
        self.far: set[Footprint] = set()
        """Footprints in its neighbouring cells that have turned out to be beyond any reach."""
        rows = [] if self.vague else [(math.floor(lat / _CELL_DEGREES), lon) for lon, lat in line]
        road, around = spot.road or spot.id, (-1, 0, 1)
        self.cells: set[Hashable] = {spot.id, (road, self.vague), *((row, _column(row, lon)) for row, lon in rows)}
        """Where it is filed in the grid. Its id counts as a cell too, and so does its road."""
        self.nearby: set[Hashable] = {spot.id, (road, True), (road, not self.vague)}
        self.nearby |= {
            (row + up, _column(row + up, lon) + east) for row, lon in rows for up in around for east in around
        }


class _Gaps(dict[Footprint, Gap]):
    """The gaps from one footprint to others, each measured when it is first asked for."""

    remembered = 0

    def __init__(self, one: Footprint) -> None:
        self._one = one

    def __missing__(self, other: Footprint) -> Gap:
        _Gaps.remembered += 1
        self[other] = gap = _measure(self._one, other)
        if not gap.is_within(_WIDEST):
            self._one.far.add(other)
        return gap


_NOWHERE = frozenset[Footprint]()
_known: dict[Hashable, Footprint] = {}


def footprint(spot: Spot) -> Footprint:
    """Return a spot's footprint. The same spot gives the same object, so that gaps are measured once."""
    if _Gaps.remembered > _MOST_REMEMBERED:
        for each in list(_known.values()):
            each.gaps.clear()
            each.far.clear()
        _known.clear()
        _Gaps.remembered = 0
    # A line's first point tells a stretch from its reverse, and is quicker to hash than the line.
    key = spot.id, spot.name, spot.road, spot.lat, spot.lon, spot.precision_m, spot.shape[:1]
    if (found := _known.get(key)) is None:
        _Gaps.remembered += 20
        found = _known[key] = Footprint(spot)
    return found


class Grid(Generic[T]):
    """Values by name, each filed under some footprints."""

    def __init__(self) -> None:
        self._places: dict[str, set[Footprint]] = {}
        self._at: dict[Footprint, dict[str, T]] = {}
        self._cells: defaultdict[Hashable, set[Footprint]] = defaultdict(set)

    def file(self, name: str, value: T, places: set[Footprint]) -> None:
        """Keep a value under these footprints alone. With none, it is let go."""
        before = self._places.pop(name, _NOWHERE)
        for place in () if places == before else before - places:
            del self._at[place][name]
            if not self._at[place]:
                del self._at[place]
                for cell in place.cells:
                    self._cells[cell].discard(place)
                    if not self._cells[cell]:
                        del self._cells[cell]
        for place in places - before:
            if place not in self._at:
                self._at[place] = {}
                for cell in place.cells:
                    self._cells[cell].add(place)
            self._at[place][name] = value
        if places:
            self._places[name] = places

    def on_spot(self, here: Footprint) -> list[T]:
        """Return the values that are filed under the same spot."""
        return [value for place in self._cells.get(here.spot.id, ()) for value in self._at[place].values()]

    def near(self, here: Footprint, reach: Reach) -> list[tuple[Gap, T]]:
        """Return the values within reach, once for each of their footprints that is."""
        gaps, at = here.gaps, self._at
        others = _NOWHERE.union(*map(self._cells.__getitem__, self._cells.keys() & here.nearby)) - here.far
        return [
            (gap, value) for other in others if (gap := gaps[other])[0] <= reach[gap[1]] for value in at[other].values()
        ]


def _measure(one: Footprint, other: Footprint) -> Gap:
    here, there = one.spot, other.spot
    if here.id == there.id:
        return NO_GAP
    metres = math.dist(one.points[0], other.points[0])
    if metres - one.radius - other.radius <= CELL_M:  # Or else they are too far apart for the exact gap to matter.
        # One metre more, so that a spot is nearer to itself than to a stretch that ends there.
        metres = 1 + min(starmap(math.dist, product(one.points, other.points)))
    same_road = here.road is not None and here.road == there.road
    if one.vague or other.vague:  # The distance keeps apart the namesakes of two towns. A nearer incident wins.
        is_on_it = same_road and metres <= max(here.precision_m, there.precision_m) + CELL_M
        return Gap(CELL_M, _ALWAYS if is_on_it else _NEVER)
    if same_road:
        return Gap(metres, _SAME_ROAD)
    # "Marine Drive at Wellawatte" names its road. "Wellawatte" only lies on one.
    names_road = here.road and there.road and (here.name.startswith(here.road) or there.name.startswith(there.road))
    return Gap(metres, _ANOTHER_ROAD if names_road else _ELSEWHERE)


def _along(shape: tuple[tuple[float, float], ...]) -> list[tuple[float, float]]:
    """Return a line's ends, and points between them that are about 300 m apart."""
    points, ahead = [shape[0]], _STEP_DEGREES
    for start, end in pairwise(shape):
        length = math.dist(start, end)
        while ahead < length and len(points) < _MOST_POINTS:
            share = ahead / length
            points.append((start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])))
            ahead += _STEP_DEGREES
        ahead -= length
    return [*points, shape[-1]]


def _in_space(lon: float, lat: float) -> tuple[float, float, float]:
    lon, lat = math.radians(lon), math.radians(lat)
    return _EARTH_M * math.cos(lat) * math.cos(lon), _EARTH_M * math.cos(lat) * math.sin(lon), _EARTH_M * math.sin(lat)


def _column(row: int, lon: float) -> int:
    poleward_edge = (abs(row) + 2) * _CELL_DEGREES
    return math.floor(lon * math.cos(math.radians(min(poleward_edge, 89))) / _CELL_DEGREES)
