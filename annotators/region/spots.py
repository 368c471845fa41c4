"""The spot that two places mark out together: a crossing, a part of a road, or a stretch."""

from .atlas import Atlas, MapSpot, middle

_ROADSIDE_M = 300
_ALONG_M = 100
_SIDE_STREET_M = 600
_LONGEST_STRAIGHT_M = 150_000


def meet(atlas: Atlas, one: MapSpot, other: MapSpot) -> tuple[MapSpot, float] | None:
    """Return the spot where both are, with the metres by which they miss each other, or None if they are apart."""
    if other.kind == "road" and one.kind != "road":
        one, other = other, one
    if abs(one.centre - other.centre) > one.radius + _reach(atlas, other):
        return None
    if one.name == other.name:
        return min(one, other, key=lambda spot: spot.radius), 0
    if other.kind == "road":
        crossing = atlas.crossing(one.feature, other.feature) if min(one.feature, other.feature) >= 0 else None
        return (crossing, 0) if crossing else _side_street(atlas, one, other)
    if one.kind == "road":
        return _beside(atlas, one, other)
    small, large = (one, other) if one.radius <= other.radius else (other, one)
    return (small, abs(small.centre - large.centre) / 4) if holds(large, small) else None


def holds(area: MapSpot, spot: MapSpot) -> bool:
    """Tell whether a spot is a part of a town or a suburb, and not its neighbour."""
    is_smaller = spot.radius * (3 if spot.is_area else 1) <= area.radius
    return area.is_area and is_smaller and abs(spot.centre - area.centre) <= 1.5 * area.radius


def _reach(atlas: Atlas, spot: MapSpot) -> float:
    return spot.radius * (1.5 if spot.is_area else 1) + _ROADSIDE_M + atlas.error_m


def _side_street(atlas: Atlas, one: MapSpot, other: MapSpot) -> tuple[MapSpot, float] | None:
    """Find where a street that is known only as a point comes out on a road."""
    for road, street in ((one, other), (other, one)):
        if min(road.feature, street.feature) >= 0 and not atlas.has_shape(street.feature):
            nearest = atlas.nearest(road.feature, street.centre)
            if nearest and (gap := abs(nearest[1] - street.centre)) <= _SIDE_STREET_M:
                name = atlas.corner_name(road.feature, street.feature)
                return MapSpot(name, "junction", nearest[1], _ROADSIDE_M + gap / 2, street.rank, road=road.feature), gap
    return None


def _beside(atlas: Atlas, road: MapSpot, place: MapSpot) -> tuple[MapSpot, float] | None:
    if road.feature < 0:
        return place, 0
    nearest = atlas.nearest(road.feature, place.centre)
    point = nearest[1] if nearest else place.centre
    gap = abs(point - place.centre)
    if gap > _reach(atlas, place):
        return None
    if road.radius <= place.radius:
        return road, gap
    if place.kind == "junction":
        return MapSpot(place.name, "junction", place.centre, place.radius, place.rank, road=road.feature), gap
    name = f"{atlas.names[road.feature]} at {place.name}"
    radius = max(place.radius, gap) if place.is_area else place.radius + _ALONG_M + gap / 2
    return MapSpot(name, "junction", point, radius, place.rank, road=road.feature), gap


def stretch(atlas: Atlas, start: MapSpot, end: MapSpot, road: int = -1) -> MapSpot | None:
    """Return the way between two spots: along the given road, or a main road that passes both, or else straight."""
    if start.name == end.name or abs(start.centre - end.centre) > _LONGEST_STRAIGHT_M:
        return None
    line: list[complex] = []
    shared = (each for each in roads_of(atlas, start) if each in roads_of(atlas, end))
    for candidate in [road] if road >= 0 else shared:
        along = atlas.between(candidate, start.centre, end.centre)
        ends = zip(along[:: max(len(along) - 1, 1)], (start, end), strict=False)
        if along and all(abs(point - spot.centre) <= _reach(atlas, spot) for point, spot in ends):
            line, road = along, candidate
            break
    if not line and road >= 0:
        return None
    first, second = sorted((start.name, end.name))
    name = f"{atlas.names[road]} between {first} and {second}" if line else f"{first} – {second}"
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
