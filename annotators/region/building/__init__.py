"""Builds a region: `sources` reads features, `merge` joins their pieces, and `build` lays them out for the file."""

from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import Any, Literal

import msgspec
import numpy as np
from tzfpy import get_tz

from ....pipeline.errors import InputError
from .. import names
from ..atlas import Plane
from ..file import KINDS, WELL_KNOWN, CrossingColumns, FeatureColumns, MultiMap, RegionFile
from ..index import INDEX_VERSION, index_names
from . import shapes
from .checks import check_coordinates
from .features import USUAL, Feature, Line
from .merge import MergedFeature, merged, rename_namesakes
from .shapes import Numbers, Shapes

_CROSSING_M = 60
_JUNCTION_M = 120
_ROADSIDE_M = 150
MOST_ROAD_POINTS = 40_000
MOST_LABELS = 1_500

Scenery = tuple[Literal["land", "water", "river"], str, Line]
"""Something that is drawn and never looked up, with its name."""


def build(
    features: Iterable[Feature],
    name: str,
    credit: str = "",
    timezone: str | None = None,
    scenery: Sequence[Scenery] = (),
) -> RegionFile:
    """Build a region. Its time zone comes from the coordinates unless it is given."""
    named = [feature for feature in features if names.key(feature.name)]
    if not named:
        raise InputError("There is no named road or place to build a region from.")
    corners = np.array([line[at] for feature in named for line in feature.lines for at in (0, -1)])
    lon, lat = np.median(corners, axis=0).tolist()
    plane = Plane(lat, lon)
    check_coordinates(named, plane, has_timezone=timezone is not None)
    entries = sorted(merged(named, plane), key=lambda entry: (entry.rank, -entry.radius, entry.name))
    centres = np.array([entry.centre for entry in entries], np.complex128)
    points = shapes.to_points(centres)
    junctions = np.array(
        [at for at, entry in enumerate(entries) if entry.kind == "junction" and entry.rank < 5], np.intp
    )
    rename_namesakes(entries, points)

    road_numbers = np.array([at for at, entry in enumerate(entries) if entry.lines], np.intp)
    road_shapes = shapes.to_shapes([entry.pieces for entry in entries if entry.lines])
    lines = [line for entry in entries for line in entry.lines]
    west, south, east, north = np.percentile(corners, [1, 99], axis=0, method="nearest").ravel().tolist()
    columns = FeatureColumns(
        names=[entry.name for entry in entries],
        other_names=["\t".join(entry.other_names) for entry in entries],
        kinds=bytes(KINDS.index(entry.kind) for entry in entries),
        ranks=bytes(entry.rank for entry in entries),
        centres=centres.astype("<c8").tobytes(),
        radii=np.array([entry.radius for entry in entries], "<u4").tobytes(),
        first_lines=np.array([0, *accumulate(len(entry.lines) for entry in entries)], "<u4").tobytes(),
        line_starts=np.array([0, *accumulate(map(len, lines))], "<u4").tobytes(),
        points=b"".join(line.astype("<c8").tobytes() for line in lines),
    )
    return RegionFile(
        name=name,
        timezone=timezone or get_tz(lon, lat) or "UTC",
        credit=credit,
        bounds=(west - 0.005, south - 0.005, east + 0.005, north + 0.005),
        origin=(lat, lon),
        error_m=0,
        features=columns,
        crossings=_crossings(junctions, points, road_numbers, road_shapes),
        roads_by=_roads_by(entries, points, road_shapes),
        basemap=_basemap(entries, plane, scenery),
        index_version=INDEX_VERSION,
        index=msgspec.Raw(msgspec.msgpack.encode(index_names(columns))),
    )


def _crossings(junctions: Numbers, points: Shapes, numbers: Numbers, courses: Shapes) -> CrossingColumns:
    met, centres, spreads = shapes.crossings(courses)
    named = np.full(len(met), -1, "<i4")
    for crossing, junction in shapes.nearest(shapes.to_points(centres), points[junctions], _JUNCTION_M).items():
        named[crossing] = junctions[junction]
    return CrossingColumns(
        roads=(numbers[met[:, 0]] << 32 | numbers[met[:, 1]]).astype("<u8").tobytes(),
        centres=centres.astype("<c8").tobytes(),
        radii=(spreads + _CROSSING_M).astype("<u4").tobytes(),
        junctions=named.tobytes(),
    )


def _roads_by(entries: Sequence[MergedFeature], points: Shapes, courses: Shapes) -> MultiMap:
    """Find the main roads that pass each place. Motorways come last, since they pass most without serving them."""
    main = [at for at, entry in enumerate(entries) if entry.lines and entry.rank <= WELL_KNOWN]
    places = [at for at, entry in enumerate(entries) if entry.kind != "road"]
    reach = [_ROADSIDE_M + min(entries[at].radius, USUAL["suburb"][1]) / 5 for at in places]
    passing = [(places[place], main[road]) for place, road in shapes.near(points[places], courses[: len(main)], reach)]
    passing.sort(key=lambda pair: (entries[pair[1]].rank == 0, pair[1]))
    return MultiMap.of([place for place, _ in passing], [road for _, road in passing])


def _basemap(entries: Sequence[MergedFeature], plane: Plane, scenery: Sequence[Scenery]) -> bytes:
    """Draw the GeoJSON that the dashboard shows with no tiles. A large region keeps only what is best known."""
    backdrop = [
        _feature(kind, name, 0, "MultiLineString" if kind == "river" else "Polygon", [line])
        for kind, name, line in scenery
    ]
    roads: list[dict[str, Any]] = []
    labels: dict[str, dict[str, Any]] = {}
    room = MOST_ROAD_POINTS
    for entry in entries:
        if entry.lines:
            if (size := sum(map(len, entry.lines))) <= room:
                room -= size
                lines = [[plane.lon_lat(point) for point in line.tolist()] for line in entry.lines]
                roads.append(_feature("road", entry.name, entry.rank, "MultiLineString", lines))
        elif entry.kind != "road" and len(labels) < MOST_LABELS and entry.name not in labels:
            labels[entry.name] = _feature(entry.kind, entry.name, entry.rank, "Point", plane.lon_lat(entry.centre))
    return msgspec.json.encode({"type": "FeatureCollection", "features": [*backdrop, *roads[::-1], *labels.values()]})


def _feature(kind: str, name: str, rank: int, shape: str, coordinates: object) -> dict[str, Any]:
    properties = {"kind": kind, "name": name, "rank": rank}
    return {"type": "Feature", "properties": properties, "geometry": {"type": shape, "coordinates": coordinates}}
