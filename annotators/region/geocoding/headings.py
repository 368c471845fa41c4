"""Which way traffic is heading, and where that puts a condition that is before or past a crossing.

A heading is a vector of one metre on the region's plane.
"""

from functools import lru_cache

from msgspec.structs import replace

from ..atlas import Atlas, MapSpot
from ..spots import roads_of

HEADINGS = {"eastbound": 1 + 0j, "northbound": 1j, "westbound": -1 + 0j, "southbound": -1j}

# For a motorway and for any other road: how far from a crossing "approaching" it is, and how far that may be out.
_ON_A_MOTORWAY_M = 750, 700
_ON_A_STREET_M = 150, 300
_BEND_M = 1_500  # A road's course is taken over this much on either side of a spot.
_LEAST_COSINE = 0.6


def direction_towards(atlas: Atlas, spot: MapSpot, target: MapSpot) -> str | None:
    """Return the way along a spot's road that plainly leads to a place. The road gives the axis."""
    roads, way = roads_of(atlas, spot), target.centre - spot.centre
    if not roads or abs(way) <= spot.radius + (target.radius if target.kind == "road" else target.radius / 2):
        return None
    course = _course(atlas, roads[0], spot.centre)
    if not course or abs(cosine := (way / course).real / abs(way)) < _LEAST_COSINE:
        return None
    return max(HEADINGS, key=lambda name: (course * cosine / HEADINGS[name]).real)


@lru_cache(maxsize=4096)
def _course(atlas: Atlas, road: int, point: complex) -> complex:
    """Return one of the two headings of a road around a point, or 0 if it has no shape."""
    if not (nearest := atlas.nearest(road, point, on_spine=True)):
        return 0
    spine, (first, middle) = atlas.spine(road), nearest
    last = min(first + 1, len(spine) - 1)
    while first and abs(spine[first] - middle) < _BEND_M / 2:
        first -= 1
    while last + 1 < len(spine) and abs(spine[last] - middle) < _BEND_M / 2:
        last += 1
    return (spine[last] - spine[first]) / (abs(spine[last] - spine[first]) or 1)


def away_from(atlas: Atlas, crossing: MapSpot, road: MapSpot, side: complex) -> MapSpot:
    """Move a crossing along a road to the given side of it. With no side, 0, it is widened to take in both."""
    is_motorway = road.rank == 0
    metres, error = _ON_A_MOTORWAY_M if is_motorway else _ON_A_STREET_M
    nearest = atlas.nearest(road.feature, crossing.centre + side * metres) if side and road.feature >= 0 else None
    if nearest and ((nearest[1] - crossing.centre) / side).real > metres / 4:
        return replace(crossing, centre=nearest[1], radius=max(crossing.radius - metres / 4, error))
    return replace(crossing, radius=max(crossing.radius, error + metres / 2))
