"""The events of the ReportEvent stream, put back together as posts."""

from collections.abc import Sequence
from functools import partial
from typing import Any, cast, get_args

import msgspec
from msgspec.structs import replace

from ..model.annotated import LEVEL_NAMES, AnnotatedPost, IncidentKind, Spot
from ..model.envelopes import ReportEvent
from ..model.posts import split_credit
from ..model.times import from_ms
from ..store.posts import Post
from .limits import DEEPEST, is_shallow, packs
from .repeats import fingerprint

_decode = msgspec.json.Decoder(AnnotatedPost).decode
_encode = msgspec.json.Encoder().encode
_as_report = partial(tuple[Any, ...].__new__, ReportEvent)  # ReportEvent._make, less its Python.


class Message(msgspec.Struct, gc=False):
    events: list[ReportEvent]
    time: int
    post: Post | None = None  # None for a tick.
    fields: dict[str, Any] | None = None


def by_post(rows: Sequence[Any]) -> list[list[ReportEvent]]:
    posts: list[list[ReportEvent]] = []
    for event in cast("list[ReportEvent]", map(_as_report, rows)):
        if not event.details and posts and event.post_id and event.post_id == posts[-1][0].post_id:
            posts[-1].append(event)
        else:
            posts.append([event])
    return posts


def message(events: list[ReportEvent], latest: int) -> Message:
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
    credited, words = split_credit(line.text)
    line = replace(line, created_at=line.created_at or from_ms(time), author=credited or line.author)
    mark, author = fingerprint(line.author, words or line.id), first.author and first.author.lower()
    post = Post(line.id, line.original_id, first.posted, mark, time, first.kind, author, _encode(line).decode())
    return Message(events, time, post, fields)


def _keepable(line: AnnotatedPost, details: str) -> dict[str, Any]:
    """Drops what is nested too deeply to be read back. Returns the fields that the log can hold."""
    if details.count("[") + details.count("{") > DEEPEST:
        for values in line.fields, line.annotations:
            for name in [name for name, value in values.items() if not is_shallow(value)]:
                del values[name]
    return {name: value for name, value in line.fields.items() if packs(value)}


def _line_from(events: list[ReportEvent]) -> AnnotatedPost:
    """Another program's events need bring no details."""
    first = events[0]
    return AnnotatedPost(
        id=first.post_id,
        author=first.author,
        text="",
        original_id=first.original_id,
        report=first.kind in ("report", "planned"),
        planned=first.kind == "planned",
        level=LEVEL_NAMES[max(event.level for event in events)],
        incident=next((cause for cause in get_args(IncidentKind) if cause == first.incident), None),
        locations=[
            Spot(e.place, e.lat, e.lon, round(e.precision_m), LEVEL_NAMES[e.level], e.road) for e in events if e.place
        ],
    )
