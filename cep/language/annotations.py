"""Parses annotations, and reads those that mean something: `@info`, `@purge` and `@app:timezone`."""

import re
from datetime import tzinfo

from ..errors import CompileError
from ..functions.dates import zone
from ..runtime.buckets import granularity
from .expressions import UNITS, period
from .tokens import TokenCursor
from .tree import AppAnnotation

Annotations = tuple[AppAnnotation, ...]

REFUSED = {
    "source": "send events with App.send, 'roadpulse cep run', or a receiver (HTTP, SOAP or Thrift)",
    "sink": "use App.subscribe, or on a desk end the stream's name in Alert and send it on with [[notify]]",
    "store": "tables are kept in memory. Fill one through a stream, read it with an on-demand query",
    "indexby": "write @PrimaryKey or @Index",
}

RETENTION: dict[str, tuple[int | None, int]] = {
    "second": (2 * UNITS["min"], 2 * UNITS["min"]),
    "minute": (UNITS["day"], 2 * UNITS["hour"]),
    "hour": (30 * UNITS["day"], 25 * UNITS["hour"]),
    "day": (UNITS["year"], 32 * UNITS["day"]),
    "month": (None, 13 * UNITS["month"]),
    "year": (None, 0),
}
"""How long an aggregation keeps the buckets of each granularity: by default (None is for ever), and at least."""


def annotations(tokens: TokenCursor) -> Annotations:
    found: list[AppAnnotation] = []
    while tokens.sees("@"):
        found.append(annotation(tokens))
    return tuple(found)


def annotation(tokens: TokenCursor) -> AppAnnotation:
    at = tokens.at
    tokens.expect("@")
    name = ":".join(tokens.several(TokenCursor.name, ":")).lower()
    if name in REFUSED:
        raise CompileError(at, f"@{name} is not supported: {REFUSED[name]}")
    if not tokens.accept("("):
        return AppAnnotation(at, name)
    with tokens.nested():
        parts = tokens.several(lambda tokens: annotation(tokens) if tokens.sees("@") else element(tokens))
    tokens.expect(")")
    elements = tuple(part for part in parts if isinstance(part, tuple))
    return AppAnnotation(at, name, elements, tuple(part for part in parts if isinstance(part, AppAnnotation)))


def element(tokens: TokenCursor) -> tuple[str, str]:
    if tokens.peek().kind == "text" and tokens.peek(1).keyword != "=":
        return "", tokens.string()
    key = tokens.take("a key or a text in quotes", "word", "quoted", "text")
    while separator := tokens.accept(".", "-", ":"):
        key += separator + tokens.name()
    tokens.expect("=")
    return key.lower(), tokens.string()


def query_name(notes: Annotations, taken: set[str]) -> str:
    name = f"query_{len(taken) + 1}"
    for note in notes:
        if note.name == "info" and (name := dict(note.elements).get("name", name)) in taken:
            raise CompileError(note.at, f"another query or partition is already named '{name}'")
    taken.add(name)
    return name


def named(notes: Annotations, name: str) -> AppAnnotation | None:
    return next((note for note in notes if note.name == name), None)


def time_zone(notes: Annotations) -> tzinfo | None:
    """Return the zone of `@app:timezone('Asia/Colombo')`, if that is among the annotations."""
    if not (note := named(notes, "app:timezone")):
        return None
    try:
        return zone(note.elements[0][1])
    except (LookupError, ValueError, OSError):
        raise CompileError(note.at, "name a time zone, as in @app:timezone('Asia/Colombo')") from None


def is_enabled(note: AppAnnotation, default: str) -> bool:
    enabled = dict(note.elements).get("enable", default).lower()
    if enabled not in ("true", "false"):
        raise CompileError(note.at, f"@{note.name} needs enable='true' or enable='false'")
    return enabled == "true"


def span(note: AppAnnotation, key: str, default: str = "") -> int:
    try:
        return period(TokenCursor(re.sub(r"h$(?<!month)", "hour", dict(note.elements).get(key, default))))
    except CompileError:
        raise CompileError(note.at, f"this needs a length of time, as in {key}='1 hour'") from None


def partition_purge(notes: Annotations) -> tuple[int, int] | None:
    """Return how often a partition looks for idle keys, and how long one may be idle."""
    note = named(notes, "purge")
    return (span(note, "interval", "5 min"), span(note, "idle.period")) if note and is_enabled(note, "") else None


def aggregation_purge(notes: Annotations, granularities: list[str]) -> tuple[dict[str, int | None], int]:
    """Return how long an aggregation keeps each granularity, and how often it is purged."""
    note = named(notes, "purge") or AppAnnotation(0, "purge")
    if not is_enabled(note, "true"):
        return dict.fromkeys(granularities), UNITS["year"]
    kept = {one: RETENTION[one][0] for one in granularities}
    given = named(note.nested, "retentionperiod") or AppAnnotation(0, "")
    for key, value in given.elements:
        if (one := granularity(key)) not in kept:
            raise CompileError(given.at, f"the aggregation has no granularity '{key}', but only {', '.join(kept)}")
        kept[one] = retention = None if value.lower() == "all" else span(given, key)
        if retention is not None and retention < RETENTION[one][1]:
            raise CompileError(given.at, f"{one}s must be kept for at least {RETENTION[one][1] // 60_000} min")
    return kept, span(note, "interval", "15 min")
