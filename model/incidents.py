"""An incident: one thing that is happening on the road, from its first report to its end."""

from datetime import datetime
from typing import Literal

from msgspec import Struct

from .annotated import IncidentKind, Level

IncidentType = Literal["jam"] | IncidentKind
IncidentStatus = Literal["planned", "unconfirmed", "confirmed", "cleared", "expired", "withdrawn", "merged"]

ACTIVE: tuple[IncidentStatus, ...] = ("unconfirmed", "confirmed")
"""The statuses of what is on the road now."""

ActionKind = Literal["enter", "confirm", "close", "reopen", "note", "merge", "split"]


class TrackedIncident(Struct, kw_only=True, gc=False):
    """An incident as it stands. As JSON it is a line of `export --incidents`."""

    id: str
    type: IncidentType
    status: IncidentStatus
    place: str
    road: str | None
    direction: str | None
    lat: float
    lon: float
    precision_m: int  # How far from the point it may reach.
    shape: tuple[tuple[float, float], ...] | None  # The (lon, lat) points of its road or stretch.
    level: Level | None  # A jam's latest.
    people: int  # Who have reported it.
    posts: list[str]  # Every post about it, oldest first. The desk's own watchers get only the latest.
    started: datetime
    updated: datetime  # When it was last reported.
    ended: datetime | None
    cause: str | None  # The id of the incident behind a jam.
    spot: str
    peak: Level | None
    expires: datetime  # When silence ends it, or would have.
    happened: bool = True  # Not if it was only ever announced, whatever its status.
    merged_into: str | None = None


class Action(Struct, kw_only=True):
    """Something that an operator did to an incident. Any can be undone."""

    id: int = 0
    incident: str
    kind: ActionKind
    time: datetime
    note: str | None = None
    other: str | None = None  # The incident that it was merged into, or that was split off it.
    undone: bool = False
