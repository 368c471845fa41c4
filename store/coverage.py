"""Which spots are on a watch's way."""

import math
from collections.abc import Sequence

import numpy as np
import shapely
from shapely import LineString, Point, Polygon, STRtree
from shapely.geometry.base import BaseGeometry

from ..model.annotated import Spot
from ..model.watches import Watch

_METRES_PER_DEGREE = 111_195
_WIDEST_PLACE_M = 2500


class Coverage:
    """The ground that a watch covers. docs/watches.md has the rules."""

    def __init__(self, watch: Watch) -> None:
        self._roads = {name.casefold() for name in watch.roads}
        self._corners = tuple(f" at {name}" for name in self._roads)
        self._places = {name.casefold() for name in watch.places}
        drawn = [shapely.geometry.shape({"type": each.type, "coordinates": each.coordinates}) for each in watch.shapes]
        centres = [Point(circle.lon, circle.lat) for circle in watch.circles]
        roads = [LineString(line) for line in watch.road_lines]
        latitudes = shapely.get_coordinates([*drawn, *centres, *roads])[:, 1]
        middle = math.radians(latitudes.mean()) if len(latitudes) else 0
        self._scale = np.array([math.cos(middle), 1]) * _METRES_PER_DEGREE
        drawn, centres, roads = map(self._in_metres, (drawn, centres, roads))

        areas = [each for each in drawn if isinstance(each, Polygon)]
        routes = [each for each in drawn if not isinstance(each, Polygon)]
        discs = [centre.buffer(circle.radius_m) for centre, circle in zip(centres, watch.circles, strict=True)]
        self._distance_m = watch.distance_m
        self._routes, self._areas = STRtree(routes), STRtree([*areas, *discs])
        self._paths = STRtree([*routes, *roads, *centres, *(area.centroid for area in areas)])

    def covers(self, spot: Spot) -> bool:
        name = spot.name.casefold()
        if name in self._places or {name, (spot.road or "").casefold()} & self._roads or name.endswith(self._corners):
            return True
        is_line = len(spot.shape) > 1
        ground = LineString(spot.shape * self._scale) if is_line else Point((spot.lon, spot.lat) * self._scale)
        if _is_near(self._routes, ground, self._distance_m) or _is_near(self._areas, ground, 0):
            return True
        # "Borella" may mean any road through it, and "Marine Drive at Wellawatte" means only one.
        names_road = is_line or bool(spot.road and spot.name.startswith(spot.road))
        return not names_road and _is_near(self._paths, ground, min(spot.precision_m, _WIDEST_PLACE_M))

    def _in_metres(self, shapes: Sequence[BaseGeometry]) -> list[BaseGeometry]:
        return [shapely.transform(each, lambda points: points * self._scale) for each in shapes]


def _is_near(shapes: STRtree, ground: BaseGeometry, metres: float) -> bool:
    return len(shapes.query(ground, "dwithin", metres)) > 0
