"""The events of the Report stream, put back together as posts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast, get_args

import msgspec

from ..store.posts import Post
from ..transport.line import Cause, Line, Spot, credit
from ..transport.report import LEVEL_NAMES, Report
from ..transport.times import from_ms
from .limits import DEEPEST, is_shallow, packs
from .repeats import fingerprint

_decode = msgspec.json.Decoder(Line).decode
_encode = msgspec.json.Encoder().encode
_as_report = partial(tuple[Any, ...].__new__, Report)  # Report._make, less its Python.


class Message(msgspec.Struct, gc=False):
    events: list[Report]
    time: int
    post: Post | None = None  # None for a tick.
    fields: dict[str, Any] | None = None


def by_post(rows: Sequence[Any]) -> list[list[Report]]:
    posts: list[list[Report]] = []
    for event in cast("list[Report]", map(_as_report, rows)):
        if not event.details and posts and event.post_id and event.post_id == posts[-1][0].post_id:
            posts[-1].append(event)
        else:
            posts.append([event])
    return posts


def message(events: list[Report], latest: int) -> Message:
    first = events[0]
    time = max(0, min(first.posted, first.meta_sent or latest, latest))
    if first.kind == "tick":
        return Message(events, time)
    try:
        line = _decode(first.details)
    except (msgspec.MsgspecError, RecursionError):
        line = _line_from(events)
    fields = None
    if line.fields or line.annotations:
        fields = _keepable(line, first.details)
    line.created_at = line.created_at or from_ms(time)
    line.author, words = credit(line.author, line.text)
    mark, author = fingerprint(line.author, words or line.id), first.author and first.author.lower()
    post = Post(line.id, line.original_id, first.posted, mark, time, first.kind, author, _encode(line).decode())
    return Message(events, time, post, fields)


def _keepable(line: Line, details: str) -> dict[str, Any]:
    """Drops what is nested too deeply to be read back. Returns the fields that the log can hold."""
    if details.count("[") + details.count("{") > DEEPEST:
        line.fields = {name: value for name, value in line.fields.items() if is_shallow(value)}
        line.annotations = {name: value for name, value in line.annotations.items() if is_shallow(value)}
    return {name: value for name, value in line.fields.items() if packs(value)}


def _line_from(events: list[Report]) -> Line:
    """Another program's events need bring no details."""
    first = events[0]
    line = Line(id=first.post_id, author=first.author, text="", original_id=first.original_id)
    line.report, line.planned = first.kind in ("report", "planned"), first.kind == "planned"
    line.level = LEVEL_NAMES[max(event.level for event in events)]
    line.incident = next((cause for cause in get_args(Cause) if cause == first.incident), None)
    line.locations = [
        Spot(e.place, e.lat, e.lon, round(e.precision_m), LEVEL_NAMES[e.level], e.road) for e in events if e.place
    ]
    return line
