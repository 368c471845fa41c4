"""What the pipeline tells the desk about each CAS: an envelope, or events of the `Report` stream."""

from math import isfinite
from typing import get_type_hints

from ..model.annotated import AnnotatedPost
from ..model.envelopes import Envelope, ReportEvent, to_events, to_line
from ..model.posts import MAX_TEXT, Post
from ..model.times import now_ms, to_ms
from ..transport.events import MAX_BYTES
from ..transport.stream import Attribute, Stream, Type
from .cas import Cas, Stamp, to_annotated_post

MAX_RESULT = MAX_BYTES // 6
"""The most bytes in one post's events. They must fit one request, even in XML, where "&" takes five."""

_NO_STAMP = Stamp("", 0)
_MARKUP = 150  # Weighed like text, this covers the names and numbers of one event in any format.


def _attribute(name: str, hint: object) -> Attribute:
    numbers: dict[object, Type] = {int: "int" if name == "level" else "long", float: "double"}
    return Attribute(name, numbers.get(hint, "string"))


REPORT = Stream(
    "Report", tuple(_attribute(*field) for field in get_type_hints(ReportEvent).items())[1:], row=ReportEvent
)


def to_envelope(cas: Cas) -> tuple[Envelope, AnnotatedPost]:
    """Return a CAS's envelope, and the post in it. A result that some transport would refuse becomes a failure."""
    stamp, post = cas.stamp or _NO_STAMP, to_annotated_post(cas)
    try:
        line = to_line(post)
        _check(post, len(line), stamp)
    except (TypeError, ValueError, RecursionError) as error:
        bare = Post(id=post.id[:1000], created_at=post.created_at, text=post.text[:MAX_TEXT])
        line = to_line(post := to_annotated_post(Cas(bare, failure=f"Its result cannot be sent: {error}")))
    posted = to_ms(post.created_at) if post.created_at else stamp.sent or now_ms()
    return Envelope(stamp.run, stamp.seq, stamp.sent, posted, line), post


def to_reports(cas: Cas) -> list[ReportEvent]:
    """Return a CAS as events of the `Report` stream."""
    return to_events(*to_envelope(cas))


def _check(post: AnnotatedPost, size: int, stamp: Stamp) -> None:
    # Each event repeats the post's names, and a place's name is in the details too. A character takes up to four bytes.
    shared = 4 * (len(stamp.run) + len(post.id) + len(post.original_id or "") + len(post.author or "")) + _MARKUP
    size += shared
    for spot in post.locations:
        size += shared + 4 * (len(spot.name) + len(spot.road or ""))
        if not isfinite(spot.lat + spot.lon + spot.precision_m):
            raise ValueError(f"{spot.name[:100]} has a coordinate that is not a number.")
    if size > MAX_RESULT:
        raise ValueError(f"it is larger than {MAX_RESULT:,} bytes.")
