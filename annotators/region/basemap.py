"""The map that the dashboard draws when it has no tiles."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from .feature import Line
from .geometry import Plane
from .merge import Entry

MOST_ROAD_POINTS = 40_000
MOST_LABELS = 1_500

Scenery = tuple[Literal["land", "water", "river"], str, Line]
"""Something that is drawn and never looked up, with its name."""


def draw(entries: Sequence[Entry], plane: Plane, scenery: Sequence[Scenery]) -> bytes:
    """GeoJSON in the order of drawing. The entries come best known first, so a large region keeps what matters most."""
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
    return {
        "type": "Feature",
        "properties": {"kind": kind, "name": name, "rank": rank},
        "geometry": {"type": shape, "coordinates": coordinates},
    }
