"""Lays out a review's map: a circle for each spot, on the region's own land, water and roads."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import shapely

from ...annotators.region import Region
from ...annotators.region.atlas import METRES_PER_DEGREE
from ...app.shapes import lines_of
from ...model.watches import Watch
from .figures import SpotTotal

_WIDTH, _HEIGHT = 420, 450
_MARGIN = 26
_LEAST_METRES = 6000  # From the top to the bottom.
_MOST_CIRCLES = 400
_MOST_NAMES = 14
_LARGEST_RADIUS, _NUMBER_RADIUS = 15, 7
_SCENERY = ("land", "water", "river", *(f"road rank{rank}" for rank in (5, 4, 3, 2, 1, 0)))

Feature = dict[str, Any]


class Circle(NamedTuple):
    place: SpotTotal
    x: float
    y: float
    radius: float
    number: int | None  # In the list of worst places.


class Map:
    """The layout of a map of where most incidents are. `places` is not empty, and has the worst first."""

    width, height = _WIDTH, _HEIGHT

    def __init__(self, places: Sequence[SpotTotal], numbered: int, region: Region | None, watch: Watch | None) -> None:
        points = np.array([(place.lon, place.lat) for place in places])
        self._frame(points, [place.incidents for place in places], numbered)
        unit = _LARGEST_RADIUS / math.sqrt(max(places[0].incidents, 5))  # A circle's area is its count.
        circles = [
            Circle(place, x, y, unit * math.sqrt(place.incidents), number if number <= numbered else None)
            for number, (place, (x, y)) in enumerate(zip(places, self._project(points).tolist(), strict=True), 1)
            if 0 < x < _WIDTH and 0 < y < _HEIGHT
        ]
        self.circles = circles[:_MOST_CIRCLES]
        self.numbers = _numbers(self.circles)
        features: list[Feature] = region.basemap()["features"] if region else []
        self.is_coastal = any(feature["properties"]["kind"] == "land" for feature in features)
        self.paths = self._paths(features)
        self.outline = self._outline(watch) if watch else []
        self.names = list(islice(self._names(features), _MOST_NAMES))
        steps = [step * 10**power for power in range(5) for step in (1, 2, 5)]
        self.scale_km = max(km for km in steps if km == 1 or km * 1000 / self._metres_per_pixel < _WIDTH / 4)
        self.scale_width = self.scale_km * 1000 / self._metres_per_pixel

    def _frame(self, points: np.ndarray, counts: Sequence[int], numbered: int) -> None:
        """Fit the frame to the bulk of the incidents, so that one in a far town does not shrink the city to a dot."""
        middle = np.median(np.repeat(points, counts, axis=0), axis=0)
        metres = np.array([math.cos(math.radians(middle[1])), -1]) * METRES_PER_DEGREE
        distances = np.hypot(*((points - middle) * metres).T)
        reach = max(_LEAST_METRES, 2 * float(np.median(np.repeat(distances, counts))))
        near = points[distances <= np.where(np.arange(len(points)) < numbered, 2 * reach, reach)]
        room = np.array([_WIDTH, _HEIGHT]) - 2 * _MARGIN
        self._metres_per_pixel = max(_LEAST_METRES / _HEIGHT, float((np.ptp(near * metres, axis=0) / room).max()))
        self._centre, self._scale = (near.min(axis=0) + near.max(axis=0)) / 2, metres / self._metres_per_pixel

    def _project(self, points: Any) -> np.ndarray:
        return ((np.asarray(points) - self._centre) * self._scale + (_WIDTH / 2, _HEIGHT / 2)).round(1)

    def _paths(self, features: Sequence[Feature]) -> dict[str, str]:
        """Return SVG path data by CSS class, the lowest layer first. What is out of the frame is left out."""
        layers = defaultdict[str, list[str]](list)
        for feature in features:
            kind, rank = feature["properties"]["kind"], feature["properties"]["rank"]
            if (layer := f"road rank{rank}" if kind == "road" else kind) not in _SCENERY:
                continue
            for line in feature["geometry"]["coordinates"]:
                points = self._project(line)
                if (points.max(axis=0) > 0).all() and (points.min(axis=0) < (_WIDTH, _HEIGHT)).all():
                    layers[layer].append(_path(points))
        return {layer: "".join(layers[layer]) for layer in _SCENERY if layer in layers}

    def _outline(self, watch: Watch) -> list[tuple[str, str]]:
        """Return a watch's roads, routes and areas, each as a CSS class and SVG path data."""
        lines, areas = [*watch.road_lines], list[list[Any]]()
        discs = [((circle.lon, circle.lat), circle.radius_m) for circle in watch.circles]
        for shape in watch.shapes:
            if shape.type == "Point":
                discs.append((lines_of(shape)[0][0], watch.distance_m))
            elif shape.type == "Polygon":
                areas.append([*map(self._project, lines_of(shape))])
            else:
                lines += lines_of(shape)
        for centre, metres in discs:
            disc = shapely.Point(self._project(centre)).buffer(metres / self._metres_per_pixel)
            areas.append([shapely.get_coordinates(disc).round(1)])
        outline = [("area", "".join(map(_path, rings))) for rings in areas]
        return outline + [("line", _path(self._project(line))) for line in lines]

    def _names(self, features: Sequence[Feature]) -> Iterator[tuple[str, float, float]]:
        """Yield towns and suburbs, those with most incidents first, each with a point where its name hides nothing."""
        numbered = [(circle, max(circle.radius, _NUMBER_RADIUS)) for circle in self.circles if circle.number]
        taken = [shapely.Point(circle.x, circle.y).buffer(radius) for circle, radius in numbered]
        radii = {circle.place.name: radius for circle, radius in numbered}
        frame = shapely.box(4, 4, _WIDTH - 4, _HEIGHT - 24)
        counts = {circle.place.name: circle.place.incidents for circle in reversed(self.circles)}
        towns = [feature for feature in features if feature["properties"]["kind"] in ("town", "suburb")]
        for town in sorted(towns, key=lambda town: -counts.get(town["properties"]["name"], 0)):
            name, (x, y) = town["properties"]["name"], self._project(town["geometry"]["coordinates"]).tolist()
            half, aside = 2.7 * len(name), 2.7 * len(name) + radii.get(name, 0) + 4
            for shift in (0, aside, -aside) if name in radii else (0,):  # Only its own circle may push it aside.
                box = shapely.LineString([(x + shift - half, y), (x + shift + half, y)]).buffer(5, cap_style="flat")
                if frame.contains(box) and not shapely.intersects(box, taken).any():
                    taken.append(box.buffer(9))
                    yield name, round(x + shift, 1), y
                    break


def _path(points: np.ndarray) -> str:
    kept = shapely.get_coordinates(shapely.LineString(points).simplify(0.3))
    return "M" + " ".join(f"{x:g},{y:g}" for x, y in kept.tolist())


def _numbers(circles: Sequence[Circle]) -> dict[int, tuple[float, float]]:
    """Return where each number is written: on its circle, or a little above or below if another number is there."""
    placed: dict[int, tuple[float, float]] = {}
    for circle in circles:
        if circle.number:
            points = ((circle.x, circle.y + shift * (-1) ** shift) for shift in range(_HEIGHT))
            free = (point for point in points if all(math.dist(point, other) > 11 for other in placed.values()))
            placed[circle.number] = next(free)
    return placed
