"""From the features of source files to a region."""

from collections.abc import Iterable, Sequence
from itertools import accumulate

import numpy as np
from msgspec import Struct

from ...pipeline.errors import InputError
from . import names, shapes
from .basemap import Scenery, draw
from .feature import KINDS, USUAL, WELL_KNOWN, Feature
from .file import Crossings, Features, Stored
from .geometry import Plane
from .merge import Entry, merged
from .namesakes import name_apart
from .shapes import Numbers, Shapes
from .table import Pairs, pairs

_CROSSING_M = 60
_JUNCTION_M = 120
_ROADSIDE_M = 150


class About(Struct, kw_only=True):
    """What a region says of itself. The time zone and the bounds come from its coordinates unless they are given."""

    name: str
    credit: str = ""
    timezone: str | None = None
    bounds: tuple[float, float, float, float] | None = None
    error_m: int = 0


def build(features: Iterable[Feature], about: About, scenery: Sequence[Scenery] = ()) -> Stored:
    named = [feature for feature in features if names.key(feature.name)]
    if not named:
        raise InputError("There is no named road or place to build a region from.")
    corners = np.array([line[at] for feature in named for line in feature.lines for at in (0, -1)])
    lon, lat = np.median(corners, axis=0).tolist()
    plane = Plane(lat, lon)
    entries = sorted(merged(named, plane), key=lambda entry: (entry.rank, -entry.radius, entry.name))
    centres = np.array([entry.centre for entry in entries], np.complex128)
    points = shapes.to_points(centres)
    junctions = np.array([at for at, entry in enumerate(entries) if entry.kind == "junction"], np.intp)
    name_apart(entries, points)

    road_numbers = np.array([at for at, entry in enumerate(entries) if entry.lines], np.intp)
    road_shapes = shapes.to_shapes([entry.pieces for entry in entries if entry.lines])
    lines = [line for entry in entries for line in entry.lines]
    west, south, east, north = np.percentile(corners, [1, 99], axis=0, method="nearest").ravel().tolist()
    bounds = about.bounds or (west - 0.005, south - 0.005, east + 0.005, north + 0.005)
    return Stored(
        name=about.name,
        timezone=about.timezone or _timezone(lat, lon),
        credit=about.credit,
        bounds=bounds,
        origin=(lat, lon),
        error_m=about.error_m,
        features=Features(
            names=[entry.name for entry in entries],
            other_names=["\t".join(entry.other_names) for entry in entries],
            kinds=bytes(KINDS.index(entry.kind) for entry in entries),
            ranks=bytes(entry.rank for entry in entries),
            centres=centres.astype("<c8").tobytes(),
            radii=np.array([entry.radius for entry in entries], "<u4").tobytes(),
            first_lines=np.array([0, *accumulate(len(entry.lines) for entry in entries)], "<u4").tobytes(),
            line_starts=np.array([0, *accumulate(map(len, lines))], "<u4").tobytes(),
            points=b"".join(line.astype("<c8").tobytes() for line in lines),
        ),
        crossings=_crossings(junctions, points, road_numbers, road_shapes),
        roads_by=_roads_by(entries, points, road_shapes),
        basemap=draw(entries, plane, scenery),
    )


def _timezone(lat: float, lon: float) -> str:
    from tzfpy import get_tz  # Its map of the world takes a second to load.

    return get_tz(lon, lat) or "UTC"


def _crossings(junctions: Numbers, points: Shapes, numbers: Numbers, courses: Shapes) -> Crossings:
    met, centres, spreads = shapes.crossings(courses)
    named = np.full(len(met), -1, "<i4")
    for crossing, junction in shapes.nearest(shapes.to_points(centres), points[junctions], _JUNCTION_M).items():
        named[crossing] = junctions[junction]
    return Crossings(
        roads=(numbers[met[:, 0]] << 32 | numbers[met[:, 1]]).astype("<u8").tobytes(),
        centres=centres.astype("<c8").tobytes(),
        radii=(spreads + _CROSSING_M).astype("<u4").tobytes(),
        junctions=named.tobytes(),
    )


def _roads_by(entries: Sequence[Entry], points: Shapes, courses: Shapes) -> Pairs:
    """The main roads that pass each place. Motorways come last, since they pass most places without serving them."""
    main = [at for at, entry in enumerate(entries) if entry.lines and entry.rank <= WELL_KNOWN]
    places = [at for at, entry in enumerate(entries) if entry.kind != "road"]
    reach = [_ROADSIDE_M + min(entries[at].radius, USUAL["suburb"][1]) / 5 for at in places]
    passing = [(places[place], main[road]) for place, road in shapes.near(points[places], courses[: len(main)], reach)]
    passing.sort(key=lambda pair: (entries[pair[1]].rank == 0, pair[1]))
    return pairs([place for place, _ in passing], [road for _, road in passing])
