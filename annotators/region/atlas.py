"""A region's features by number: what and where each is, the shapes of roads, and which roads meet.

Points are complex numbers on the region's flat map: metres east, plus metres north times i.
"""

import math
import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from . import names, streets
from .file import KINDS, WELL_KNOWN, Kind, MultiMap, RegionFile

Points = NDArray[np.complex64]

MOST_SHAPE_POINTS = 24
PIN_RADIUS_M = 150  # Of a spot that is given as a point.
METRES_PER_DEGREE = 111_195
_APART = re.compile(r" \((?:\d+\)|(?:[^()]*, )?near .*)$")
_NUMBER_APART = re.compile(r" \(\d+\)")
_NEIGHBOUR = re.compile(r"([^(]+) \((?:([^()]*), )?near (.*)\)")
_MOST_MEASURED = 300


class Plane:
    """Converts degrees to metres and back. Distances are truest near the origin."""

    def __init__(self, lat: float, lon: float) -> None:
        self.lat, self.lon = lat, lon
        self.east = METRES_PER_DEGREE * math.cos(math.radians(lat))

    def point(self, lat: float, lon: float) -> complex:
        return complex((lon - self.lon) * self.east, (lat - self.lat) * METRES_PER_DEGREE)

    def lon_lat(self, point: complex) -> tuple[float, float]:
        # Rounding to a whole number is three times as quick as rounding to five decimals.
        lon, lat = self.lon + point.real / self.east, self.lat + point.imag / METRES_PER_DEGREE
        return round(lon * 1e5) / 1e5, round(lat * 1e5) / 1e5

    def shape(self, line: Sequence[complex]) -> tuple[tuple[float, float], ...]:
        if len(line) > MOST_SHAPE_POINTS:
            step = (len(line) - 1) / (MOST_SHAPE_POINTS - 1)
            line = [line[round(at * step)] for at in range(MOST_SHAPE_POINTS)]
        return tuple(map(self.lon_lat, line))


class MapSpot(Struct, frozen=True, gc=False):
    """A spot in the region's own coordinates: a feature, or a part of the map that features mark out."""

    name: str
    kind: Kind
    centre: complex
    radius: float
    rank: int
    feature: int = -1
    road: int = -1  # The road that a post put it on.
    line: tuple[complex, ...] = ()  # Of a stretch.
    is_crossing: bool = False
    is_pin: bool = False  # A point that was given, which only borrows a feature's name.

    @property
    def is_area(self) -> bool:
        return self.kind in ("town", "suburb")

    @property
    def is_well_known_area(self) -> bool:
        return self.rank <= WELL_KNOWN and self.kind in ("town", "suburb")


class Atlas:
    """Answers questions about a region's geometry."""

    def __init__(self, stored: RegionFile) -> None:
        features, crossings = stored.features, stored.crossings
        self.plane = Plane(*stored.origin)
        self.error_m = stored.error_m
        self.names, self.kinds, self.ranks = features.names, features.kinds, features.ranks
        self.roads_by = stored.roads_by
        self._other_names = features.other_names
        self.street_names = lru_cache(maxsize=8192)(self._street_names)
        self._centres: Points = np.frombuffer(features.centres, "<c8")
        self._radii = np.frombuffer(features.radii, "<u4")
        self._crossing_roads = memoryview(crossings.roads).cast("Q")
        self._crossing_centres: Points = np.frombuffer(crossings.centres, "<c8")
        self._crossing_radii = memoryview(crossings.radii).cast("I")
        self._crossing_junctions = memoryview(crossings.junctions).cast("i")
        self._points: Points = np.frombuffer(features.points, "<c8")  # Every road's lines, end to end.
        self._line_starts = memoryview(features.line_starts).cast("I")
        self._first_lines = memoryview(features.first_lines).cast("I")
        self._steps: Points = np.diff(self._points, append=self._points[-1:])
        self._steps[np.frombuffer(features.line_starts, "<u4")[1:] - 1] = 0
        self._inverses: Points = np.divide(1, self._steps, out=np.zeros_like(self._steps), where=self._steps != 0)

    def spot(self, feature: int) -> MapSpot:
        centre, radius = self._centres.item(feature), self._radii.item(feature)
        return MapSpot(self.names[feature], KINDS[self.kinds[feature]], centre, radius, self.ranks[feature], feature)

    def gap(self, point: complex) -> float:
        """Return the metres from a point to the nearest centre of a feature."""
        return float(np.abs(self._centres - point).min())

    def closest(self, features: Sequence[int], anchors: Sequence[MapSpot], count: int) -> list[int]:
        """Return those of many features that come closest to any of the anchors, the best known first."""
        numbers = np.asarray(features)
        centres, radii = self._centres[numbers], self._radii[numbers]
        gaps = np.min([np.abs(centres - anchor.centre) - anchor.radius for anchor in anchors], axis=0) - radii
        order = np.maximum(gaps, 0).argsort(kind="stable")
        # A long road's circle takes in much that is far from the road itself.
        if count < (inside := min(int((gaps <= 0).sum()), _MOST_MEASURED)):
            order = order[:inside]
            exact = [min(self.distance(anchor, centre) for anchor in anchors) for centre in centres[order].tolist()]
            order = order[np.argsort(np.array(exact) - radii[order], kind="stable")]
        return sorted(numbers[order[:count]].tolist())

    def distance(self, spot: MapSpot, point: complex) -> float:
        """Return the metres from a point to a road's course, or to the edge of any other spot."""
        if spot.kind == "road" and spot.feature >= 0 and (nearest := self.nearest(spot.feature, point)):
            return abs(nearest[1] - point)
        return max(abs(spot.centre - point) - spot.radius, 0)

    def around(self, point: complex, metres: float) -> list[tuple[float, MapSpot]]:
        """Return the features near a point with their distances, the nearest first. A place's is to its centre."""
        gaps = np.abs(self._centres - point) - self._radii
        near = np.flatnonzero(gaps <= metres)
        spots = map(self.spot, near[gaps[near].argsort(kind="stable")[:_MOST_MEASURED]].tolist())
        found = [(self.distance(s, point) if self.has_shape(s.feature) else abs(s.centre - point), s) for s in spots]
        return sorted((each for each in found if each[0] <= metres), key=lambda each: each[0])

    def _street_names(self, road: int) -> list[streets.StreetName]:
        spellings = self.names[road].partition(" (")[0], *self._other_names[road].split("\t")
        return [streets.parse(words) for words in map(names.words, dict.fromkeys(filter(None, spellings))) if words]

    def street_name(self, road: int, like: streets.StreetName) -> streets.StreetName:
        """Return the road's name that has this one's core, or else its main name."""
        known = self.street_names(road)
        return next((name for name in known if name.core == like.core), known[0])

    def side_roads(self, road: int) -> list[int]:
        """Return the roads that meet this one."""
        return list(self._side_roads[road])

    @cached_property
    def _side_roads(self) -> MultiMap:
        pairs = np.frombuffer(self._crossing_roads, "<u4").reshape(-1, 2)
        return MultiMap.of(pairs.ravel(), pairs[:, ::-1].ravel())

    def corner_name(self, road: int, street: int) -> str:
        """Name a crossing "A at B". B loses a suffix such as "(near X)", since A now tells it from its namesakes."""
        return f"{self.names[road]} at {_APART.sub('', self.names[street])}"

    def crossing(self, one: int, other: int) -> MapSpot | None:
        main, side = (one, other) if one < other else (other, one)
        pair = main << 32 | side
        at = bisect_left(self._crossing_roads, pair)
        if at == len(self._crossing_roads) or self._crossing_roads[at] != pair:
            return None
        junction = self._crossing_junctions[at]
        name = self.names[junction] if junction >= 0 else self.corner_name(main, side)
        centre, radius = self._crossing_centres.item(at), self._crossing_radii[at]
        return MapSpot(name, "junction", centre, radius, self.ranks[side], road=main, is_crossing=True)

    def has_shape(self, road: int) -> bool:
        return self._first_lines[road] < self._first_lines[road + 1]

    def spine(self, road: int) -> list[complex]:
        """Return the line that runs a road's whole length, which is its first, or nothing if it has no shape."""
        line = self._first_lines[road]
        return self._points[self._line_starts[line] : self._line_starts[line + self.has_shape(road)]].tolist()

    def lines(self, road: int) -> list[Points]:
        starts = self._line_starts[self._first_lines[road] : self._first_lines[road + 1] + 1]
        return [self._points[start:end] for start, end in pairwise(starts)]

    def nearest(self, road: int, point: complex, *, on_spine: bool = False) -> tuple[int, complex] | None:
        """Return the road's nearest segment and the nearest point of that, or None if it has no shape."""
        first, last = self._first_lines[road], self._first_lines[road + 1]
        if first == last:
            return None
        start, end = self._line_starts[first], self._line_starts[first + 1 if on_spine else last]
        offsets = point - self._points[start:end]
        shares = np.minimum(np.maximum((offsets * self._inverses[start:end]).real, 0), 1)
        offsets -= shares * self._steps[start:end]
        step = int(np.abs(offsets).argmin())
        return step, point - offsets.item(step)

    def approach(self, road: int, other: int) -> tuple[complex, float]:
        """Return about where a road comes nearest to another, and the metres between them there. Both have shapes."""
        ones, others = (np.concatenate(self.lines(each)) for each in (road, other))
        ones, others = (points[:: len(points) // _MOST_MEASURED + 1] for points in (ones, others))
        point = ones.item(np.abs(ones[:, None] - others).min(axis=1).argmin())
        return point, self.distance(self.spot(other), point)

    def between(self, road: int, one: complex, other: complex) -> list[complex]:
        """Return the part of a road's spine from beside one point to beside the other."""
        start, end = self.nearest(road, one, on_spine=True), self.nearest(road, other, on_spine=True)
        if not (start and end):
            return []
        low, high = sorted((start[0], end[0]))
        inner = self.spine(road)[low + 1 : high + 1]
        return [start[1], *(inner if start[0] <= end[0] else reversed(inner)), end[1]]


def readable(name: str) -> str:
    """Return a name as it is read out: with no number to tell namesakes apart, and no neighbour that adds nothing."""
    if "(" not in name:
        return name
    name = _NUMBER_APART.sub("", name)
    if parts := _NEIGHBOUR.fullmatch(name):
        own, suburb, neighbour = parts.groups()
        if own.rpartition(" at ")[2] in neighbour or "/" in neighbour or "(" in neighbour:
            return f"{own} ({suburb})" if suburb else own
    return name


def middle(line: Sequence[complex]) -> complex:
    """Return the point halfway along a line."""
    steps = [line[at + 1] - line[at] for at in range(len(line) - 1)]
    left = sum(map(abs, steps)) / 2
    for point, step in zip(line, steps, strict=False):
        if left < abs(step):
            return point + step * left / abs(step)
        left -= abs(step)
    return line[-1]
