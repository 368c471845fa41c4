"""GeoJSON, with OpenStreetMap's tags as properties, or with just a name."""

import ast
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import msgspec
from msgspec import Struct

from ....pipeline.errors import InputError
from .. import names, streets
from ..file import KINDS
from .features import Feature, Line, from_tags, kerbs, spellings

_DEPTHS = {"Point": 0, "MultiPoint": 1, "LineString": 1, "MultiLineString": 2, "Polygon": 2, "MultiPolygon": 3}
_NOT_FOR_TRAFFIC = {"highway", "railway", "waterway", "boundary", "route", "power", "natural", "place"}
_LONGEST_LIST = 2_000
_Value = str | int | float | bool | list[Any] | dict[str, Any] | None


class _Geometry(Struct):
    type: str
    coordinates: list[Any] = []
    geometries: list["_Geometry"] = []


class _GeoJson(Struct):
    """A FeatureCollection or a Feature."""

    type: str
    features: list["_GeoJson"] = []
    geometry: _Geometry | None = None
    properties: dict[str, _Value] | None = None


def read(text: str, where: str) -> list[Feature]:
    document = msgspec.json.decode(text, type=_GeoJson)
    features: list[Feature] = []
    for number, item in enumerate(document.features or [document], 1):
        try:
            lines = [line for line in _lines(item.geometry) if line] if item.geometry else []
        except (ValueError, KeyError) as error:
            raise InputError(f"{where}, feature {number}: its geometry cannot be read ({error}).") from None
        if any(not (abs(lon) <= 180 and abs(lat) <= 90) for line in lines for lon, lat in line):
            raise InputError(
                f"{where}, feature {number}: its coordinates are not longitude, then latitude. "
                "Export the layer in WGS 84 (EPSG:4326)."
            )
        labels, is_line = _tags(item), item.geometry is not None and item.geometry.type.endswith("String")
        # A line with a list of names is pieces of several roads, where one with semicolons is one road.
        several = is_line and isinstance(_listed((item.properties or {}).get("name")), list)
        for each in [labels | {"name": name} for name in labels.get("name", "").split(";")] if several else [labels]:
            for feature in _features(each, lines, is_line) if lines else ():
                feature.origin = f"{where}, feature {number}"
                features.append(feature)
    return features


def _lines(geometry: _Geometry) -> Iterator[Line]:
    if geometry.type == "GeometryCollection":
        for part in geometry.geometries:
            yield from _lines(part)
        return
    nested: list[Any] = [[geometry.coordinates]] if geometry.coordinates else []
    for _ in range(_DEPTHS[geometry.type]):
        nested = [inner for outer in msgspec.convert(nested, list[list[Any]]) for inner in outer]
    for line in msgspec.convert(nested, list[list[list[float]]], strict=False):
        points = [(lon, lat) for lon, lat, *_ in line]
        yield from ([point] for point in points) if geometry.type == "MultiPoint" else [points]


def _tags(item: _GeoJson) -> dict[str, str]:
    """Return the properties as tags. OSMnx gives lists where OpenStreetMap has values with semicolons between."""
    properties = dict(item.properties or {})
    if isinstance(nested := properties.get("tags"), dict):
        properties.update(nested)
    found: dict[str, str] = {}
    for key, value in properties.items():
        parts: Sequence[object] = listed if isinstance(listed := _listed(value), list) else [value]
        if text := ";".join(str(part) for part in parts if type(part) in (str, int)):
            found[key.strip().lower()] = text
    return found


def _listed(value: _Value) -> _Value:
    """Read a list that OSMnx wrote as a string, such as "['A Street', 'B Street']"."""
    if isinstance(value, str) and value.startswith(("['", '["')) and len(value) <= _LONGEST_LIST:
        with suppress(ValueError, SyntaxError, TypeError, MemoryError):
            return ast.literal_eval(value)
    return value


def _features(labels: dict[str, str], lines: list[Line], is_line: bool) -> list[Feature]:
    kind = given if (given := labels.get("kind", "").strip().lower()) in KINDS else None
    if not kind and (found := from_tags(labels, lines, is_line=is_line)):
        return found
    called = spellings(labels)
    if not called or (not kind and _NOT_FOR_TRAFFIC & labels.keys()):
        return []
    is_street = not is_line and all(map(_is_thin, lines)) and streets.parse(names.words(called[0]) or ["?"]).types
    kind = kind or ("road" if is_line or is_street else "landmark")
    return [Feature(called[0], kind, kerbs(lines) if kind == "road" and not is_line else lines, called[1:])]


def _is_thin(outline: Line) -> bool:
    """Tell whether an outline is at least five times as long as it is wide."""
    area = abs(sum(x1 * y2 - x2 * y1 for (x1, y1), (x2, y2) in pairwise(outline))) / 2
    return area * 28 < sum(math.dist(*step) for step in pairwise(outline)) ** 2
