"""Spots that are made of others: the stretch between two, and the circle that covers several."""

from collections.abc import Sequence

from msgspec.structs import replace

from .atlas import Atlas, MapSpot, middle

ROADSIDE_M = 300
_LONGEST_STRAIGHT_M = 150_000


def holds(area: MapSpot, spot: MapSpot) -> bool:
    """Tell whether a spot is a part of a town or a suburb, and not its neighbour."""
    is_smaller = spot.radius * (3 if spot.is_area else 1) <= area.radius
    return area.is_area and is_smaller and abs(spot.centre - area.centre) <= 1.5 * area.radius


def reach(atlas: Atlas, spot: MapSpot) -> float:
    """Return how far from its centre a road may pass, and still be said to pass the spot."""
    return spot.radius * (1.5 if spot.is_area else 1) + ROADSIDE_M + atlas.error_m


def covering(spot: MapSpot, others: Sequence[MapSpot]) -> MapSpot:
    """Return the spot, made wide enough to take in the others. A road keeps its centre, which is on it."""
    spots = [spot, *others]
    centre = spot.centre if spot.kind == "road" else sum(each.centre for each in spots) / len(spots)
    return replace(spot, centre=centre, radius=max(abs(each.centre - centre) + each.radius for each in spots))


def stretch(atlas: Atlas, start: MapSpot, end: MapSpot, road: int = -1, *, straight: bool = False) -> MapSpot | None:
    """Return the way between two spots: along the given road, or a main road that passes both, or else straight.

    With `straight`, the given road only names it.
    """
    if start.name == end.name or abs(start.centre - end.centre) > _LONGEST_STRAIGHT_M:
        return None
    line: list[complex] = []
    shared = (each for each in roads_of(atlas, start) if each in roads_of(atlas, end))
    for candidate in () if straight else [road] if road >= 0 else shared:
        along = atlas.between(candidate, start.centre, end.centre)
        ends = zip(along[:: max(len(along) - 1, 1)], (start, end), strict=False)
        if along and all(abs(point - spot.centre) <= reach(atlas, spot) for point, spot in ends):
            line, road = along, candidate
            break
    if not line and road >= 0 and not straight:
        return None
    first, second = sorted((start.name, end.name))
    name = f"{atlas.names[road]} between {first} and {second}" if road >= 0 else f"{first} – {second}"
    line = line or [start.centre, end.centre]
    centre = middle(line)
    radius = max([abs(point - centre) for point in line]) + min(start.radius, end.radius) / 2
    return MapSpot(name, "road", centre, radius, min(start.rank, end.rank), road=road, line=tuple(line))


def roads_of(atlas: Atlas, spot: MapSpot) -> list[int]:
    """Return the roads that a spot lies on, the likeliest first."""
    if spot.road >= 0:
        return [spot.road]
    if spot.feature < 0:
        return []
    return [spot.feature] if spot.kind == "road" else list(atlas.roads_by[spot.feature])
