"""A region's features by number: what and where each is, and which roads meet."""

import re
from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from .feature import KINDS, Kind
from .file import Stored
from .geometry import Lines, Plane, Points
from .table import Table

_APART = re.compile(r" \((?:\d+\)|(?:[^()]*, )?near .*)$")
_LONG_DRIVE_M = 500_000


class Spot(Struct, gc=False):
    """A feature, or a part of the map that features mark out."""

    name: str
    kind: Kind
    centre: complex
    radius: float
    rank: int
    feature: int = -1
    road: int = -1  # The road that a post put it on.
    line: Sequence[complex] = ()  # Of a stretch.


class Atlas:
    def __init__(self, stored: Stored) -> None:
        features, crossings = stored.features, stored.crossings
        self.plane = Plane(*stored.origin)
        self.error_m = stored.error_m
        self.names, self.kinds, self.ranks = features.names, features.kinds, features.ranks
        self.lines = Lines(features.points, features.line_starts, features.first_lines)
        self.roads_by = Table(stored.roads_by)
        self._centres: Points = np.frombuffer(features.centres, "<c8")
        self._radii = np.frombuffer(features.radii, "<u4")
        self._crossing_roads = memoryview(crossings.roads).cast("Q")
        self._crossing_centres: Points = np.frombuffer(crossings.centres, "<c8")
        self._crossing_radii = memoryview(crossings.radii).cast("I")
        self._crossing_junctions = memoryview(crossings.junctions).cast("i")

    def spot(self, feature: int) -> Spot:
        centre, radius = self._centres.item(feature), self._radii.item(feature)
        return Spot(self.names[feature], KINDS[self.kinds[feature]], centre, radius, self.ranks[feature], feature)

    def reaches(self, point: complex) -> bool:
        """Whether a point is within a long drive of anything in the region."""
        return abs(point) <= _LONG_DRIVE_M or bool(np.abs(self._centres - point).min() <= _LONG_DRIVE_M)

    def closest(self, features: Sequence[int], anchors: Sequence[Spot], count: int) -> list[int]:
        """Those of many features that come closest to any of the anchors, the best known first."""
        numbers = np.asarray(features)
        centres, radii = self._centres[numbers], self._radii[numbers]
        gaps = np.min([np.abs(centres - anchor.centre) - anchor.radius for anchor in anchors], axis=0) - radii
        return sorted(numbers[np.maximum(gaps, 0).argsort(kind="stable")[:count]].tolist())

    def corner_name(self, road: int, street: int) -> str:
        """Without the number or neighbour that tells the street from its namesakes, since the road now does that."""
        return f"{self.names[road]} at {_APART.sub('', self.names[street])}"

    def crossing(self, one: int, other: int) -> Spot | None:
        main, side = (one, other) if one < other else (other, one)
        pair = main << 32 | side
        at = bisect_left(self._crossing_roads, pair)
        if at == len(self._crossing_roads) or self._crossing_roads[at] != pair:
            return None
        junction = self._crossing_junctions[at]
        name = self.names[junction] if junction >= 0 else self.corner_name(main, side)
        centre, radius = self._crossing_centres.item(at), self._crossing_radii[at]
        return Spot(name, "junction", centre, radius, self.ranks[side], road=main)
