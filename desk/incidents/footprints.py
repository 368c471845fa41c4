"""How far apart two spots are, and a grid in which to find a spot's neighbours."""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

from ...model.annotated import Spot

VAGUE_M = 2500
"""A spot that is less precise than this, such as a whole road, is near nothing but what lies on its road."""

CELL_M = 2000
"""The grid's step. Spots that are nearer than this are in the same cell, or in neighbouring ones."""

_EARTH_M = 6_371_000
_CELL_DEGREES = math.degrees(CELL_M / _EARTH_M)
_STEP_DEGREES = math.degrees(300 / _EARTH_M)
_MOST_POINTS = 40
_MOST_KNOWN = 10_000

Cell = tuple[int, int]


@dataclass(frozen=True, eq=False, slots=True)
class Footprint:
    """The ground that a spot covers."""

    spot: Spot
    vague: bool
    names_road: bool  # As "Marine Drive at Wellawatte" does. "Wellawatte" only lies on one.
    points: tuple[tuple[float, float, float], ...]  # In metres from the Earth's centre.
    cells: frozenset[Cell]
    nearby: frozenset[Cell]  # Its cells and their neighbours.


_known: dict[tuple[str, str, float, float, int], Footprint] = {}


def footprint(spot: Spot) -> Footprint:
    """Return a spot's footprint. The same spot gives the same object, so distances can be remembered."""
    if (found := _known.get(key := (spot.id, spot.name, spot.lat, spot.lon, spot.precision_m))) is None:
        if len(_known) >= _MOST_KNOWN:
            _known.clear()
        found = _known[key] = _measure(spot)
    return found


def _measure(spot: Spot) -> Footprint:
    vague = spot.precision_m > VAGUE_M
    line = _along(spot.shape) if spot.shape and not vague else [(spot.lon, spot.lat)]
    points = tuple(_in_space(lon, lat) for lon, lat in line)
    rows = [] if vague else [(math.floor(lat / _CELL_DEGREES), lon) for lon, lat in line]
    cells = frozenset((row, _column(row, lon)) for row, lon in rows)
    around = (-1, 0, 1)
    nearby = frozenset(
        (row + up, _column(row + up, lon) + east) for row, lon in rows for up in around for east in around
    )
    return Footprint(spot, vague, bool(spot.road and spot.name.startswith(spot.road)), points, cells, nearby)


@lru_cache(50_000)
def distance(one: Footprint, other: Footprint) -> float:
    """Return the metres between the nearest points of two footprints."""
    return min(math.dist(here, there) for here in one.points for there in other.points)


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
