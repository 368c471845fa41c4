"""The type system: what annotators can say about a span of a post. Offsets count code points."""

from typing import Any

from msgspec import Struct

from ..model.annotated import IncidentKind, Level, Role, Spot


class Annotation(Struct, tag=True, gc=False):
    start: int
    end: int


class Verdict(Annotation):
    """Whether the post states the condition of a road. It covers the whole text."""

    report: bool
    confidence: float  # That `report` is right, from 0.5 to 1.
    planned: bool = False  # Announced for later, so not a condition now.
    over: bool = False  # It says that the incident has ended.
    unread: bool = False  # No model could read its language, so it may be a report all the same.


class Place(Annotation):
    """A road, junction, town or landmark, as the post names it."""

    role: Role = "at"
    level: Level | None = None


class Congestion(Annotation):
    """The words that state a level. A post's level is the worst of these."""

    level: Level


class Incident(Annotation):
    """The words that name the main cause."""

    kind: IncidentKind


class Direction(Annotation):
    """The way that the affected traffic is heading, such as "northbound", "inbound" or "both"."""

    heading: str


class Lanes(Annotation):
    """The lanes that are affected, such as "1", "left" or "all"."""

    lanes: str


class Location(Annotation):
    """Where a condition is on the map. It spans the places that it was made from, and the main one is added first."""

    name: str  # The same however the post spells it.
    lat: float
    lon: float
    precision_m: int  # How far from the point the condition may be.
    level: Level | None = None
    road: str | None = None  # The road that it lies on, when that is known.
    shape: tuple[tuple[float, float], ...] = ()  # The (lon, lat) points of a road or a stretch.
    spot: str = ""  # The id that it shares with its other names. Left empty, it is made from the name and the road.

    def to_spot(self) -> Spot:
        return Spot(self.name, self.lat, self.lon, self.precision_m, self.level, self.road, self.shape, self.spot)


class UnknownPlace(Annotation):
    """A place that the region does not know."""


Known = Verdict | Place | Congestion | Incident | Direction | Lanes | Location | UnknownPlace
KNOWN = frozenset(Known.__args__)
"""The annotations that travel. A type of a user's own stays in the process that made it."""


def known(annotations: list[Annotation]) -> list[Any]:
    """Return those of the annotations that can travel."""
    return [each for each in annotations if type(each) in KNOWN] if annotations else annotations
