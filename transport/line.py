"""A line of `annotate`. It travels in a Report's `details`, and is what the store keeps and the page shows."""

import re
from datetime import datetime
from typing import Any, Literal

from msgspec import Struct

from .report import Level

Role = Literal["at", "from", "to", "toward"]
Cause = Literal["accident", "breakdown", "roadworks", "flood", "hazard", "event", "signal", "closure"]

_RETWEET = re.compile(r"""(?:["“]?[RM]T:? ?@([\w.-]*\w):?\s*)+""", re.IGNORECASE)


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


def credit(author: str | None, text: str) -> tuple[str | None, str]:
    """Who first wrote the words, and the words: "RT @a: MT @b: jam" gives ("b", "jam")."""
    prefix = _RETWEET.match(text)
    return (prefix[1], text[prefix.end() :]) if prefix else (author, text)
