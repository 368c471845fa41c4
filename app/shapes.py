"""Reads the routes and areas in GeoJSON and GPX files, which may come from anyone."""

from collections.abc import Iterable, Iterator
from typing import Annotated, Any

import msgspec
import numpy as np
import shapely
from msgspec import Meta, Struct

from ..model.errors import MalformedError
from ..model.watches import Line, Shape
from ..transport import xml_events

MAX_BYTES = 10_000_000
MOST_POINTS = 10_000  # After those that add nothing are dropped.
MOST_SHAPES = 1000

_DEEPEST = 8
_TOLERANCE = 0.0001  # In degrees: about 10 m.
_PIECE = 500  # Simplifying takes time as the square of a line's length at worst, so it goes by pieces.
_GPX_POINTS = {"trkseg": "trkpt", "rte": "rtept"}

_Position = Annotated[list[float], Meta(min_length=2)]
_COORDINATES: dict[str, Any] = {
    "Point": _Position,
    "MultiPoint": list[_Position],
    "LineString": list[_Position],
    "MultiLineString": list[list[_Position]],
    "Polygon": list[list[_Position]],
    "MultiPolygon": list[list[list[_Position]]],
}


class _GeoJson(Struct):
    """Any object of GeoJSON."""

    type: str
    features: list["_GeoJson"] = []
    geometry: "_GeoJson | None" = None
    geometries: list["_GeoJson"] = []
    coordinates: msgspec.Raw = msgspec.Raw(b"[]")


def read_shapes(content: bytes) -> list[Shape]:
    """Return the points, lines and areas of a GPX file, a GeoJSON file, or a JSON list of GeoJSON objects."""
    if len(content) > MAX_BYTES:
        raise MalformedError(f"A route or an area may take {MAX_BYTES // 10**6} MB at most.")
    if not content.strip():
        raise MalformedError("It is empty.")
    is_xml = content[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith(b"<")
    shapes: list[Shape] = []
    for shape in _from_gpx(content) if is_xml else _from_geojson(content):
        shapes.append(shape)
        if len(shapes) > MOST_SHAPES:
            raise MalformedError(f"A watch may have {MOST_SHAPES:,} points, lines and areas at most.")
    if not shapes:
        raise MalformedError("It has no point, line or area.")
    if sum(len(line) for shape in shapes for line in lines_of(shape)) > MOST_POINTS:
        raise MalformedError(f"It has over {MOST_POINTS:,} bends. Use a shorter route, or a simpler outline.")
    return shapes


def lines_of(shape: Shape) -> list[Line]:
    """Return a shape's points, as one line or, for an area, one for each of its rings."""
    points = shape.coordinates
    return [[(points[0], points[1])]] if shape.type == "Point" else [points] if shape.type == "LineString" else points


def simplified(line: Iterable[Iterable[float]]) -> Line:
    """Return a line with only the points that it needs, to within about 10 m."""
    points = np.array([(lon, lat) for lon, lat, *_ in line], float).reshape(-1, 2)
    if not (np.abs(points) <= (180, 90)).all():
        raise MalformedError("Its coordinates are not longitude, then latitude. Export it in WGS 84 (EPSG:4326).")
    kept = points[:1].tolist()
    for start in range(0, len(points) - 1, _PIECE):
        piece = shapely.simplify(
            shapely.LineString(points[start : start + _PIECE + 1]), _TOLERANCE, preserve_topology=False
        )
        kept += shapely.get_coordinates(piece)[1:].tolist()
        if len(kept) > MOST_POINTS:
            break
    return [(round(lon, 5), round(lat, 5)) for lon, lat in kept]


def _from_gpx(content: bytes) -> Iterator[Shape]:
    """Yield the tracks and the routes. Waypoints count only in a file that has neither."""
    try:
        root = xml_events.parse(content.lstrip(b" \t\r\n") if content[1:2] != b"\0" else content)
    except MalformedError as error:
        raise MalformedError(str(error).replace("The body", "It")) from None
    if str(root.tag).rpartition("}")[2] != "gpx":
        raise MalformedError("It is XML, but not GPX. Save the route as GPX or GeoJSON.")
    parts = [
        [*part.iterchildren(f"{{*}}{name}")] for tag, name in _GPX_POINTS.items() for part in root.iter(f"{{*}}{tag}")
    ]
    try:
        for part in [*filter(None, parts)] or ([point] for point in root.iterchildren("{*}wpt")):
            yield from _line([(float(point.get("lon", "")), float(point.get("lat", ""))) for point in part])
    except ValueError:
        raise MalformedError('Each of its points needs lat and lon, as in lat="6.9147" lon="79.8778".') from None


def _from_geojson(content: bytes) -> Iterator[Shape]:
    try:
        document = msgspec.json.decode(content.decode("utf-8-sig"), type=_GeoJson | list[_GeoJson])
        for item in document if isinstance(document, list) else [document]:
            yield from _shapes_in(item, 0)
    except UnicodeDecodeError:
        raise MalformedError("It is not UTF-8 text. Save it as GPX or GeoJSON, in UTF-8.") from None
    except RecursionError:
        raise MalformedError("It is nested too deeply.") from None
    except (msgspec.DecodeError, ValueError) as error:
        raise MalformedError(f"It cannot be read as GPX or GeoJSON: {str(error)[:200]}.") from None


def _shapes_in(item: _GeoJson, depth: int) -> Iterator[Shape]:
    if depth > _DEEPEST:
        raise RecursionError
    if item.type in ("FeatureCollection", "Feature", "GeometryCollection"):
        for part in [*item.features, *item.geometries, *filter(None, [item.geometry])]:
            yield from _shapes_in(part, depth + 1)
        return
    if item.type not in _COORDINATES:
        raise ValueError(f"there is no type {item.type[:30]!r}")
    kind = item.type.removeprefix("Multi")
    found = msgspec.json.decode(item.coordinates, type=_COORDINATES[item.type], strict=False)
    parts: list[Any] = [found] if kind == item.type else found
    for points in parts:
        if points:
            yield from _area(points) if kind == "Polygon" else _line([points] if kind == "Point" else points)


def _line(points: Iterable[Iterable[float]]) -> Iterator[Shape]:
    line = simplified(points)
    yield Shape("LineString", line) if len(set(line)) > 1 else Shape("Point", [*line[0]])


def _area(rings: list[list[list[float]]]) -> Iterator[Shape]:
    """Yield a polygon. One that is too thin to have an inside is a line."""
    closed = [simplified([*ring, ring[0]]) for ring in rings if ring]
    if closed and len(set(closed[0])) < 3:
        yield from _line(closed[0])
    elif closed:
        yield Shape("Polygon", [ring for ring in closed if len(set(ring)) >= 3])
