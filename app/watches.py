"""Makes a watch from what a user gives, and finds its roads and places in the region."""

from collections.abc import Sequence
from contextlib import suppress

from ..annotators.region import Region
from ..annotators.region.atlas import MapSpot, readable
from ..annotators.region.suggestions import suggest
from ..model.errors import RoadpulseError
from ..model.watches import DAYS, Day, Line, PlaceCircle, Shape, Watch, parse_hours, watch_id
from .shapes import lines_of, simplified

_LONGEST_NAME = 80
_MOST_NAMES = 100
_MOST_SPANS = 12
_DISTANCES_M = range(10, 10_001)


def make_watch(
    name: str,
    region: Region | None,
    *,
    roads: Sequence[str] = (),
    places: Sequence[str] = (),
    shapes: Sequence[Shape] = (),
    distance_m: int = 300,
    hours: Sequence[str] = (),
    days: Sequence[Day] = (),
) -> Watch:
    """Return a watch, or raise an error that says what to mend. A road that is given as a place is a road."""
    name = " ".join(name.split())
    if not (0 < len(name) <= _LONGEST_NAME and watch_id(name) and _is_plain(name)):
        raise RoadpulseError(f"A watch needs a name of up to {_LONGEST_NAME} characters, with a letter or a digit.")
    if not (roads or places or shapes):
        raise RoadpulseError("A watch needs a road, a place, a route or an area.")
    if len(roads) + len(places) > _MOST_NAMES or len(hours) > _MOST_SPANS:
        raise RoadpulseError(f"A watch may have {_MOST_NAMES} roads and places, and {_MOST_SPANS} spans of hours.")
    if any(len(each) > 2 * _LONGEST_NAME or not _is_plain(each) for each in (*roads, *places)):
        raise RoadpulseError(f"A road's or a place's name is plain text of up to {2 * _LONGEST_NAME} characters.")
    if distance_m not in _DISTANCES_M:
        raise RoadpulseError(f"The distance must be from {_DISTANCES_M[0]} to {_DISTANCES_M[-1]:,} metres.")
    watch = Watch(
        id=watch_id(name),
        name=name,
        shapes=[*shapes],
        distance_m=distance_m,
        hours=[*dict.fromkeys(map(_tidy_hours, hours))],
        days=[day for day in DAYS if day in days],
    )
    if region is None:
        if places:
            raise RoadpulseError("There is no region to find places in. Name one in --region.")
        watch.roads = [*roads]
        return watch
    if shapes and not _touches(region, shapes):
        raise RoadpulseError(f"It lies outside the region {region.name}. Are longitude and latitude swapped?")
    found = [spot for text in roads for spot in _find(region, text, is_road=True)]
    found += [spot for text in places for spot in _find(region, text, is_road=False)]
    for spot in dict.fromkeys(found):
        names = watch.roads if spot.kind == "road" else watch.places
        names += {readable(spot.name)}.difference(names)
        if spot.kind == "road":
            watch.road_lines += _course(region, spot)
        else:
            lon, lat = region.atlas.plane.lon_lat(spot.centre)
            watch.circles.append(PlaceCircle(lat, lon, round(max(spot.radius, distance_m))))
    return watch


def with_map_names(region: Region | None, texts: Sequence[str], *, is_road: bool = False) -> list[str]:
    """Return these names, and the map's own for any that it has another way: "Galle Road" for "galle rd"."""
    if region is None:
        return [*texts]
    names = [*texts]
    for text in texts:
        with suppress(RoadpulseError):  # The store may have it all the same, as a corner or from an earlier region.
            names += (readable(spot.name) for spot in _find(region, text[: 2 * _LONGEST_NAME], is_road=is_road))
    return [*dict.fromkeys(names)]


def _is_plain(name: str) -> bool:
    return name.replace("\u200c", "").replace("\u200d", "").isprintable()  # Sinhala and Persian need the joiners.


def _tidy_hours(text: str) -> str:
    start, end = (int(each.total_seconds()) // 60 for each in parse_hours(text))
    end = end if end <= 1440 else end - 1440
    return f"{start // 60:02}:{start % 60:02}-{end // 60:02}:{end % 60:02}"


def _touches(region: Region, shapes: Sequence[Shape]) -> bool:
    """Tell whether some of the shapes may be in the region: their frame overlaps it, or a point of theirs is in it."""
    points = [point for shape in shapes for line in lines_of(shape) for point in line]
    lons, lats = zip(*points, strict=True)
    west, south, east, north = region.bounds
    overlaps = min(lons) <= east and west <= max(lons) and min(lats) <= north and south <= max(lats)
    return overlaps or any(region.contains(lat, lon) for lon, lat in points[:: 1 + len(points) // 50])


def _find(region: Region, text: str, *, is_road: bool) -> list[MapSpot]:
    """Return the features that go by exactly this name, or else the one that a post would mean by it."""
    like = [spot for spot in suggest(region.gazetteer, text, 20) if spot.kind == "road" or not is_road]
    if same := [spot for spot in like if readable(spot.name).casefold() == text.strip().casefold()]:
        return same
    matches, is_partial = region.gazetteer.look_up(text)
    meant = [spot for spot in matches[0].spots if spot.kind == "road" or not is_road] if len(matches) == 1 else []
    names = [*dict.fromkeys(readable(spot.name) for spot in meant)]
    if len(names) == 1 and not is_partial:
        return meant
    choices = ", ".join((names or [readable(spot.name) for spot in like])[:5])
    what = f"{'several' if len(names) > 1 else 'no'} {'road' if is_road else 'place'}{'s' * (len(names) > 1)}"
    hint = f" Choose from: {choices}." if choices else ""
    raise RoadpulseError(f"The region {region.name} has {what} called {text[:100]!r}.{hint}")


def _course(region: Region, road: MapSpot) -> list[Line]:
    lines = [road.line] if road.line else [line.tolist() for line in region.atlas.lines(road.feature)]
    return [simplified(map(region.atlas.plane.lon_lat, line)) for line in lines if len(line) > 1]
