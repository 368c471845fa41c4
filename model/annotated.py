"""An annotated post: a post, and what it says about the road."""

from typing import Any, Literal, get_args

from msgspec import Struct

from .posts import Post

Level = Literal["clear", "light", "moderate", "heavy", "standstill"]
LEVELS: tuple[Level, ...] = get_args(Level)
FREE: tuple[Level, ...] = ("clear", "light")
"""The levels that are no jam."""
LEVEL_NAMES: dict[int, Level | None] = dict(enumerate((None, *LEVELS)))
"""Levels as rules see them: 0 when none is stated, then 1 (clear) to 5 (standstill)."""
LEVEL_NUMBERS: dict[Level | None, int] = {level: number for number, level in LEVEL_NAMES.items()}

IncidentKind = Literal["accident", "breakdown", "roadworks", "flood", "hazard", "event", "signal", "closure", "other"]
INCIDENT_KINDS: tuple[IncidentKind, ...] = get_args(IncidentKind)

Role = Literal["at", "from", "to", "toward"]

ReportStatus = Literal["now", "planned", "over"]
"""Whether what a report tells of is happening, only announced, or has ended."""

PostKind = Literal["report", "planned", "other", "failed", "tick"]


class Mention(Struct, gc=False):
    """A place, as the post names it."""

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
    """A place on the map, with the level that a post gives it."""

    name: str
    lat: float
    lon: float
    precision_m: int  # How far from the point the condition may be.
    level: Level | None
    road: str | None = None  # The road that it lies on, when that is known.
    shape: tuple[tuple[float, float], ...] = ()  # The (lon, lat) points of a road or a stretch.
    id: str = ""  # The same under all of its names. The geocoder decides it.

    def __post_init__(self) -> None:
        self.id = self.id or spot_id(self.name, self.road)


def spot_id(name: str, road: str | None) -> str:
    """Return the id of a named place on a road: "Wellawatte" on Galle Road is "Galle Road at Wellawatte"."""
    return name if road is None or name.startswith(road) or " at " in name else f"{road} at {name}"


class AnnotatedPost(Post, kw_only=True, frozen=True, omit_defaults=False):
    """A post and all that was found in it. As JSON it is a line of `annotate`, where `poster` is always filled in."""

    report: bool = False  # It states the condition of a road.
    confidence: float | None = None  # That `report` is right.
    unread: bool = False  # No model could read its language, so `report` says nothing.
    planned: bool = False
    status: ReportStatus | None = None  # None when it is no report.
    level: Level | None = None
    incident: IncidentKind | None = None
    direction: str | None = None
    lanes: str | None = None
    places: list[Mention] = []
    locations: list[Spot] = []  # The main one first.
    unknown_places: list[str] = []
    cues: list[Cue] = []
    annotations: dict[str, Any] = {}  # What users' own annotators returned.
    fields: dict[str, Any] = {}  # The parts of those that rules can use.
    error: str | None = None  # Why the post was set aside.

    @property
    def kind(self) -> PostKind:
        if not self.id:
            return "tick"
        return "failed" if self.error else "planned" if self.planned else "report" if self.report else "other"
