"""Finds a numbered street that the map lacks, or has only a part of, from its neighbours in the street grid.

Numbered streets of one type and quadrant run side by side, so 61 Avenue lies between 50 Avenue and 90 Avenue.
"""

import cmath
import re
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..atlas import Atlas, MapSpot
from ..gazetteer import MOST_CANDIDATES, SMALLEST_GRID, Gazetteer
from ..streets import StreetName

_MOST_NEIGHBOURS = 6
_FURTHEST_NEIGHBOUR_M = 8_000
_NARROWEST_BLOCK_M = 25
_OUT_OF_LINE_M = 400
_STRAIGHT_ON_M = 2_500
_LEAST_ERROR_M = 200
_MOST_ERROR_M = 1_000
_ERROR_A_METRE = 0.05  # Of the way from the street to its nearest neighbour.
_QUADRANT = re.compile(r"\b(?:[NS][EW]|(?:North|South)(?:east|west))\b", re.I)
_NUMBER = re.compile(r"\d+[A-Za-z]*")


class GridLine(NamedTuple):
    """Where a street runs: through the points whose `across` is the offset."""

    name: str
    normal: complex  # One metre across the street.
    offset: float
    error_m: float

    def across(self, point: complex) -> float:
        return (point / self.normal).real - self.offset


class _Neighbour(NamedTuple):
    number: float
    road: int
    point: complex  # Its nearest to the road that the street is to cross.
    gap: float  # From there to that road.


@lru_cache(maxsize=1024)
def grid_crossing(gazetteer: Gazetteer, road: MapSpot, street: StreetName) -> tuple[MapSpot, float] | None:
    """Return where a numbered street would cross a road, with the metres by which the road's line falls short of it.

    It is None if the grid is not regular there, or if they would cross twice.
    """
    atlas = gazetteer.atlas
    if not (line := _grid_line(gazetteer, road, street)):
        return None
    points: list[complex] = []
    for course in atlas.lines(road.feature):
        across = (course / line.normal).real - line.offset
        cuts = np.flatnonzero(across[:-1] * across[1:] < 0)
        points += (course[cuts] + np.diff(course)[cuts] * across[cuts] / -np.diff(across)[cuts]).tolist()
    short = 0.0
    if not points:  # The road may end at the street, or the map may stop short of it.
        if (end := _end_facing(atlas, road, line)) is None:
            return None
        points, short = [end - line.across(end) * line.normal], abs(line.across(end))
    if (spread := max(abs(point - points[0]) for point in points)) > _OUT_OF_LINE_M:
        return None
    name, radius = f"{road.name} at {line.name}", line.error_m + spread / 2 + _ERROR_A_METRE * short
    return MapSpot(name, "junction", points[0], radius, road.rank, road=road.feature, is_crossing=True), short


def _end_facing(atlas: Atlas, road: MapSpot, line: GridLine) -> complex | None:
    """Return the end of a road that points at a street and is near it. A numbered road may go straight on further."""
    reach = _STRAIGHT_ON_M if atlas.street_names(road.feature)[0].number else _OUT_OF_LINE_M
    tips = [course[pair].tolist() for course in atlas.lines(road.feature) for pair in ([0, 1], [-1, -2])]
    ends = [end for end, last in tips if abs(line.across(end) - line.across(last)) > abs(end - last) / 2]
    near = [end for end in ends if abs(line.across(end)) <= reach]
    return min(near, key=lambda end: abs(line.across(end)), default=None)


def _grid_line(gazetteer: Gazetteer, road: MapSpot, street: StreetName) -> GridLine | None:
    atlas = gazetteer.atlas
    neighbours = _neighbours(gazetteer, road, street)
    if len(neighbours) < SMALLEST_GRID:
        return None
    # Doubling each step's angle makes the two ways along a street the same.
    steps = np.concatenate([np.diff(atlas.lines(each.road)[0]) for each in neighbours])
    normal = 1j * cmath.exp(0.5j * cmath.phase(complex((steps**2 / np.maximum(np.abs(steps), 1)).sum())))
    numbers = np.array([each.number for each in neighbours])
    offsets = np.array([(each.point / normal).real for each in neighbours])

    # The Theil-Sen line, which a namesake outside the grid does not tilt.
    ones, others = np.triu_indices(len(numbers), 1)
    block = float(np.median((offsets[ones] - offsets[others]) / (numbers[ones] - numbers[others])))
    rests = offsets - block * numbers
    fits = np.abs(rests - np.median(rests)) <= _OUT_OF_LINE_M
    if abs(block) < _NARROWEST_BLOCK_M or fits.sum() < max(SMALLEST_GRID, len(fits) * 2 / 3):
        return None
    numbers, rests = numbers[fits], rests[fits]
    beyond = float(np.abs(numbers - street.number).min()) * abs(block)
    is_outside = not numbers.min() <= street.number <= numbers.max()
    error = _LEAST_ERROR_M + float(rests.std()) + _ERROR_A_METRE * beyond * (1 + 3 * is_outside)
    offset = block * street.number + float(np.interp(street.number, numbers, rests))
    return GridLine(_name(atlas, street, neighbours), normal, offset, error) if error <= _MOST_ERROR_M else None


def _neighbours(gazetteer: Gazetteer, road: MapSpot, street: StreetName) -> list[_Neighbour]:
    """Return the streets of this type and quadrant whose numbers are nearest, in order, and one for each number."""
    atlas = gazetteer.atlas
    found: dict[float, _Neighbour] = {}
    by_number = gazetteer.numbered(street.types)
    for number in sorted(by_number, key=lambda number: abs(number - street.number)):
        if len(found) == _MOST_NEIGHBOURS:
            break
        if len(features := by_number[number]) > MOST_CANDIDATES:
            features = atlas.closest(features, [road], MOST_CANDIDATES)
        for feature in filter(atlas.has_shape, features):
            name = atlas.street_names(feature)[0]
            if (
                name.number == number
                and not name.is_part
                and _is_same_side(atlas, feature, name.compass, street.compass)
            ):
                point, gap = atlas.approach(feature, road.feature)
                if gap < (found[number].gap if number in found else _FURTHEST_NEIGHBOUR_M):
                    found[number] = _Neighbour(number, feature, point, gap)
    return sorted(found.values())


def _is_same_side(atlas: Atlas, road: int, compass: str, other: str) -> bool:
    """Tell whether a road is numbered as those of another quadrant are: 9 Street NE is in line with 9 Street SE."""
    if len(compass) < 2 or len(other) < 2:
        return compass == other
    first, *_, last = atlas.spine(road)
    runs_north = abs((last - first).imag) > abs((last - first).real)
    return compass[runs_north] == other[runs_north]


def _name(atlas: Atlas, street: StreetName, neighbours: list[_Neighbour]) -> str:
    """Write the street's name as the map writes its neighbours', with its own number and quadrant."""
    number = "".join(street.core).upper()
    patterns = (atlas.names[each.road].partition(" (")[0] for each in neighbours)
    name = next((_NUMBER.sub(number, each, 1) for each in patterns if _NUMBER.search(each)), number)
    return _QUADRANT.sub(street.compass.upper(), name)
