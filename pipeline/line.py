"""A line of `annotate`: a CAS as plain JSON, which is also what the store keeps and the page shows."""

from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from ..transport.report import LEVEL_NUMBERS
from .annotations import (
    Cause,
    Congestion,
    Direction,
    Incident,
    Lanes,
    Level,
    Location,
    Place,
    Role,
    UnknownPlace,
    Verdict,
)
from .cas import Cas


class Mention(Struct, gc=False):
    text: str
    start: int
    end: int
    role: Role


class Cue(Struct, gc=False):
    """The words behind a level or an incident."""

    start: int
    end: int
    kind: Literal["level", "incident"]
    value: str


class Spot(Struct, omit_defaults=True, gc=False):
    name: str
    lat: float
    lon: float
    precision_m: int
    level: Level | None
    road: str | None = None
    shape: tuple[tuple[float, float], ...] = ()


class Line(Struct, kw_only=True):
    id: str
    created_at: datetime | None = None
    author: str | None = None
    text: str
    original_id: str | None = None
    report: bool = False
    confidence: float | None = None
    planned: bool = False
    level: Level | None = None
    incident: Cause | None = None
    direction: str | None = None
    lanes: str | None = None
    places: list[Mention] = []
    locations: list[Spot] = []
    unknown_places: list[str] = []
    cues: list[Cue] = []
    annotations: dict[str, Any] = {}
    fields: dict[str, Any] = {}
    error: str | None = None


def to_line(cas: Cas) -> Line:
    post = cas.post
    line = Line(
        id=post.id,
        created_at=post.created_at,
        author=post.author,
        text=post.text,
        original_id=post.original_id,
        annotations=cas.results,
        fields=cas.fields,
        error=cas.failure,
    )
    for found in () if cas.failure else cas.annotations:
        match found:
            case Verdict():
                line.report, line.confidence, line.planned = found.report, found.confidence, found.planned
            case Place():
                line.places.append(Mention(cas.covered_text(found), found.start, found.end, found.role))
            case Location():
                where = found.name, found.lat, found.lon, found.precision_m
                line.locations.append(Spot(*where, found.level, found.road, found.shape))
            case Congestion():
                if LEVEL_NUMBERS[found.level] > LEVEL_NUMBERS[line.level]:
                    line.level = found.level
                line.cues.append(Cue(found.start, found.end, "level", found.level))
            case Incident():
                line.incident = line.incident or found.kind
                line.cues.append(Cue(found.start, found.end, "incident", found.kind))
            case Direction():
                line.direction = line.direction or found.heading
            case Lanes():
                line.lanes = line.lanes or found.lanes
            case UnknownPlace():
                line.unknown_places.append(cas.covered_text(found))
            case _:
                pass
    return line
