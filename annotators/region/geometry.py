"""Points and lines on a region's flat map. A point is a complex number: metres east, plus metres north times i."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Points = NDArray[np.complex64]
Shape = tuple[tuple[float, float], ...]

MOST_SHAPE_POINTS = 24
_METRES_PER_DEGREE = 111_195


class Plane:
    """Degrees to metres and back. Positions come back as they went in; distances are truest near the origin."""

    def __init__(self, lat: float, lon: float) -> None:
        self.lat, self.lon = lat, lon
        self.north = _METRES_PER_DEGREE
        self.east = _METRES_PER_DEGREE * math.cos(math.radians(lat))

    def point(self, lat: float, lon: float) -> complex:
        return complex((lon - self.lon) * self.east, (lat - self.lat) * self.north)

    def lon_lat(self, point: complex) -> tuple[float, float]:
        # Rounding to a whole number is three times as quick as rounding to five decimals.
        lon, lat = self.lon + point.real / self.east, self.lat + point.imag / self.north
        return round(lon * 1e5) / 1e5, round(lat * 1e5) / 1e5

    def shape(self, line: Sequence[complex]) -> Shape:
        if len(line) > MOST_SHAPE_POINTS:
            step = (len(line) - 1) / (MOST_SHAPE_POINTS - 1)
            line = [line[round(at * step)] for at in range(MOST_SHAPE_POINTS)]
        return tuple(map(self.lon_lat, line))


class Lines:
    """Every road's lines, end to end in one array. A road's first line is its spine, which runs its whole length."""

    def __init__(self, points: bytes, line_starts: bytes, first_lines: bytes) -> None:
        self._points: Points = np.frombuffer(points, "<c8")
        self._line_starts = memoryview(line_starts).cast("I")
        self._first_lines = memoryview(first_lines).cast("I")
        self._steps: Points = np.diff(self._points, append=self._points[-1:])
        self._steps[np.frombuffer(line_starts, "<u4")[1:] - 1] = 0
        self._inverses: Points = np.divide(1, self._steps, out=np.zeros_like(self._steps), where=self._steps != 0)

    def has(self, road: int) -> bool:
        return self._first_lines[road] < self._first_lines[road + 1]

    def spine(self, road: int) -> list[complex]:
        line = self._first_lines[road]
        if line == self._first_lines[road + 1]:
            return []
        return self._points[self._line_starts[line] : self._line_starts[line + 1]].tolist()

    def nearest(self, road: int, point: complex, *, on_spine: bool = False) -> tuple[int, complex] | None:
        """The road's nearest step and the nearest point of it, or None for a road that has no shape."""
        first, last = self._first_lines[road], self._first_lines[road + 1]
        if first == last:
            return None
        start, end = self._line_starts[first], self._line_starts[first + 1 if on_spine else last]
        offsets = point - self._points[start:end]
        shares = np.minimum(np.maximum((offsets * self._inverses[start:end]).real, 0), 1)
        offsets -= shares * self._steps[start:end]
        step = int(np.abs(offsets).argmin())
        return step, point - offsets.item(step)

    def between(self, road: int, one: complex, other: complex) -> list[complex]:
        """The part of a road's spine from beside one point to beside the other."""
        start, end = self.nearest(road, one, on_spine=True), self.nearest(road, other, on_spine=True)
        if not (start and end):
            return []
        low, high = sorted((start[0], end[0]))
        inner = self.spine(road)[low + 1 : high + 1]
        return [start[1], *(inner if start[0] <= end[0] else reversed(inner)), end[1]]


def middle(line: Sequence[complex]) -> complex:
    """The point halfway along a line."""
    steps = [line[at + 1] - line[at] for at in range(len(line) - 1)]
    left = sum(map(abs, steps)) / 2
    for point, step in zip(line, steps, strict=False):
        if left < abs(step):
            return point + step * left / abs(step)
        left -= abs(step)
    return line[-1]
