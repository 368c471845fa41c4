"""An annotated post on its way to the desk: whole in an envelope, or spread over events of the `Report` stream."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, NamedTuple, cast

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from .annotated import INCIDENT_KINDS, LEVEL_NAMES, LEVEL_NUMBERS, LEVELS, AnnotatedPost, PostKind, Spot
from .posts import split_credit

MAX_DEPTH = 200
"""The deepest nesting that a user's value may have. A deeper one could not be read back."""

_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(AnnotatedPost).decode


class Envelope(Struct, array_like=True, gc=False):
    """An annotated post as JSON, with its place in its publisher's order."""

    run: str  # "" for a post that came with no stamp.
    seq: int
    sent: int  # The publisher's wall clock, or 0 in a replay.
    posted: int
    line: bytes


class ReportEvent(NamedTuple):
    """One location of a post, or a post with none, as HTTP, SOAP and Thrift carry it. A post's events travel together.

    Only strings are ever null, since Thrift has no other null.
    """

    time: int
    meta_run: str
    meta_seq: int
    meta_sent: int
    kind: PostKind
    post_id: str
    original_id: str | None
    author: str | None  # Who first wrote the words.
    posted: int
    place: str | None
    road: str | None
    lat: float
    lon: float
    precision_m: float
    level: Annotated[int, Meta(ge=0, le=len(LEVELS))]
    incident: str | None
    details: str  # In the post's first event, its line of `annotate`; "" in the others.


def to_line(post: AnnotatedPost) -> bytes:
    """Return a post as JSON that can be read back. Users' values that are nested too deeply are left out."""
    if post.fields or post.annotations:
        fields, annotations = ({k: v for k, v in d.items() if is_shallow(v)} for d in (post.fields, post.annotations))
        post = replace(post, fields=fields, annotations=annotations)
    try:
        return _encode(post)
    except UnicodeEncodeError:
        # Half of a surrogate pair is no character. One U+FFFD for each keeps the spans right.
        return _SURROGATE.sub("\ufffd", json.dumps(msgspec.to_builtins(post), ensure_ascii=False)).encode()


def is_shallow(value: Any, room: int = MAX_DEPTH) -> bool:
    """Tell whether a JSON value is nested at most this deep."""
    if not isinstance(value, dict | list):
        return True
    inner = cast("list[Any]", value.values() if isinstance(value, dict) else value)
    return room > 0 and all(is_shallow(each, room - 1) for each in inner)


def to_events(envelope: Envelope, post: AnnotatedPost) -> list[ReportEvent]:
    """Spread the post that an envelope holds over one event for each location, or one with no place."""
    names = map(_flat, (post.id, post.original_id, split_credit(post.text)[0] or post.author))
    head: Any = envelope.posted, _flat(envelope.run), envelope.seq, envelope.sent, post.kind, *names, envelope.posted
    # JSON escapes the control characters. These two are the rest of what XML forbids.
    details = envelope.line.decode().replace("\ufffe", r"\ufffe").replace("\uffff", r"\uffff") if post.id else ""
    incident, events = _flat(post.incident), list[ReportEvent]()
    for spot in post.locations:
        where = _flat(spot.name), _flat(spot.road), float(spot.lat), float(spot.lon), float(spot.precision_m)
        events.append(
            ReportEvent._make((*head, *where, LEVEL_NUMBERS[spot.level], incident, "" if events else details))
        )
    return events or [
        ReportEvent._make((*head, None, None, 0.0, 0.0, 0.0, LEVEL_NUMBERS[post.level], incident, details))
    ]


def from_events(rows: Sequence[Sequence[Any]]) -> Iterator[Envelope]:
    """Put events back together as posts."""
    posts: list[list[ReportEvent]] = []
    for event in map(ReportEvent._make, rows):
        if not event.details and posts and event.post_id and event.post_id == posts[-1][0].post_id:
            posts[-1].append(event)
        else:
            posts.append([event])
    for events in posts:
        first = events[0]
        yield Envelope(first.meta_run, first.meta_seq, first.meta_sent, first.posted, to_line(_post_of(events)))


def _post_of(events: list[ReportEvent]) -> AnnotatedPost:
    first = events[0]
    if first.kind == "tick":
        return AnnotatedPost(id="", text="")
    try:
        return _decode(first.details)
    except (msgspec.MsgspecError, RecursionError):  # Another program's events need bring no details.
        return AnnotatedPost(
            id=first.post_id or str(first.posted),
            author=first.author,
            text="",
            original_id=first.original_id,
            report=first.kind in ("report", "planned"),
            planned=first.kind == "planned",
            level=LEVEL_NAMES[max(event.level for event in events)],
            incident=first.incident if first.incident in INCIDENT_KINDS else None,
            locations=[
                Spot(e.place, e.lat, e.lon, round(e.precision_m), LEVEL_NAMES[e.level], e.road)
                for e in events
                if e.place
            ],
            error="Its sender set it aside." if first.kind == "failed" else None,
        )


def _flat(text: str | None) -> str | None:
    """Return the text with a look-alike for what XML or Thrift cannot carry."""
    if text == "_null":  # Thrift's null. The word joiner does not show.
        return "_null\u2060"
    return text if not text or text.isprintable() else _NOT_XML.sub(_picture, text)


def _picture(found: re.Match[str]) -> str:
    code = ord(found[0])
    return chr(0x2400 + code) if code < 0x20 else "\ufffd"
