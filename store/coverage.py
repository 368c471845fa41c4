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

    def covers(self, spots: Sequence[Spot]) -> list[bool]:
        """Tell of each spot whether it is on the way."""
        grounds = np.asarray(
            shapely.points(np.reshape([(spot.lon, spot.lat) for spot in spots], (-1, 2)) * self._scale)
        )
        if lines := [at for at, spot in enumerate(spots) if len(spot.shape) > 1]:
            points = np.array([point for at in lines for point in spots[at].shape]) * self._scale
            shapely.linestrings(points, indices=np.repeat(lines, [len(spots[at].shape) for at in lines]), out=grounds)
        found = np.array([self._has_name(spot) for spot in spots], bool)
        found[self._routes.query(grounds, "dwithin", self._distance_m)[0]] = True
        found[self._areas.query(grounds, "dwithin", 0)[0]] = True
        # "Borella" may mean any road through it, and "Marine Drive at Wellawatte" means only one.
        places = np.flatnonzero([not _names_road(spot) for spot in spots])
        reaches = np.minimum([spots[at].precision_m for at in places.tolist()], _WIDEST_PLACE_M)
        found[places[self._paths.query(grounds[places], "dwithin", reaches)[0]]] = True
        return found.tolist()

    def _has_name(self, spot: Spot) -> bool:
        name, road = spot.name.casefold(), (spot.road or "").casefold()
        return name in self._places or name in self._roads or road in self._roads or name.endswith(self._corners)

    def _in_metres(self, shapes: Sequence[BaseGeometry]) -> list[BaseGeometry]:
        return [shapely.transform(each, lambda points: points * self._scale) for each in shapes]


def _names_road(spot: Spot) -> bool:
    return len(spot.shape) > 1 or bool(spot.road and spot.name.startswith(spot.road))
