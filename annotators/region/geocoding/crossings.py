"""Where two roads cross. The region lists those that touch; the rest is worked out from their shapes."""

# Shapely's stubs leave the keyword arguments of its functions untyped.
# pyright: reportUnknownMemberType=false

import cmath
import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
import shapely
from msgspec.structs import replace

from ..atlas import Atlas, MapSpot, Points
from ..file import WELL_KNOWN

_CROSSING_M = 60
_ONE_CROSSING_M = 400
_HALF_WIDTH_M = 30

# A road's line stops short of the other road at a roundabout, and at an interchange, whose ramps have no names.
_ROUNDABOUT_M = 70
_INTERCHANGE_M = 300
_LONGEST_RAMP_M = 900

_TRUNK = 1
_SIDES = ("east", "north-east", "north", "north-west", "west", "south-west", "south", "south-east")


@lru_cache(maxsize=4096)
def crossings(atlas: Atlas, one: int, other: int) -> list[tuple[MapSpot, float]]:
    """Return each place where two roads meet, with the metres by which their lines miss each other."""
    main, side = sorted((one, other))
    listed = atlas.crossing(main, side)
    if listed and listed.radius <= _ONE_CROSSING_M:
        return [(listed, 0)]
    if not (atlas.has_shape(main) and atlas.has_shape(side)):
        return []
    is_large = atlas.ranks[main] < WELL_KNOWN - 1 and atlas.ranks[side] <= WELL_KNOWN
    beyond = 0 if listed else _INTERCHANGE_M if is_large else _ROUNDABOUT_M * (1 + (atlas.ranks[side] <= WELL_KNOWN))
    shapes = _shape(atlas, main, beyond), _shape(atlas, side, beyond)
    if not shapely.dwithin(*shapes, _HALF_WIDTH_M):
        return [(listed, 0)] if listed else []
    shared = shapes[0].intersection(shapes[1].buffer(_HALF_WIDTH_M + 1, quad_segs=2))
    margin = _ONE_CROSSING_M / 2
    areas: list[shapely.Geometry] = shapely.get_parts(shared.buffer(margin, quad_segs=2)).tolist()
    parts = [shared.intersection(area) for area in areas]
    circles = [_circle(part) for part in parts if not part.is_empty]
    if listed and len(circles) < 2:
        return [(listed, 0)]
    found: list[tuple[MapSpot, float]] = []
    middle = sum(centre for centre, _ in circles) / max(len(circles), 1)
    for centre, radius in circles:
        name = atlas.corner_name(main, side)
        if len(circles) > 1:
            name += f" ({_SIDES[round(cmath.phase(centre - middle) / math.tau * 8) % 8]})"
        gap = max(atlas.distance(atlas.spot(road), centre) for road in (main, side))
        spot = MapSpot(name, "junction", centre, radius + _CROSSING_M, atlas.ranks[side], road=main, is_crossing=True)
        found.append((spot, gap))
    return found


def with_ramps(atlas: Atlas, spot: MapSpot, roads: Sequence[MapSpot]) -> MapSpot:
    """Widen an interchange to the ends of its ramps, where the map names those after the two roads.

    Off a motorway, the roads' own crossing counts for more, and it gets half that reach.
    """
    if not spot.is_crossing or atlas.ranks[spot.road] > _TRUNK:
        return spot
    ramps = [
        road
        for road in roads
        if road.kind == "road" and road.feature >= 0 and atlas.street_names(road.feature)[0].is_part
    ]
    gaps = (np.abs(line - spot.centre) for ramp in ramps for line in atlas.lines(ramp.feature))
    reach = max((float(each.max()) for each in gaps if each.min() <= _ONE_CROSSING_M), default=0)
    reach = min(reach + _CROSSING_M, _LONGEST_RAMP_M)
    return replace(spot, radius=max(spot.radius, reach / 2 if atlas.ranks[spot.road] else reach))


@lru_cache(maxsize=1024)
def _shape(atlas: Atlas, road: int, beyond: int) -> shapely.MultiLineString:
    """Return a road's lines, each drawn straight on past its ends."""

    def longer(line: Points) -> Points:
        tips = line[[0, -1]]
        steps = tips - line[[1, -2]]
        first, last = tips + steps / np.maximum(np.abs(steps), 1) * beyond
        return np.array([first, *line, last])

    return shapely.MultiLineString([np.c_[line.real, line.imag] for line in map(longer, atlas.lines(road))])


def _circle(shape: shapely.Geometry) -> tuple[complex, float]:
    points = shapely.get_coordinates(shape).view(complex).ravel()
    centre = complex(points.mean())
    return centre, float(np.abs(points - centre).max())
