"""The `Report` stream: what the pipeline tells the CEP about each post."""

from typing import NamedTuple, get_type_hints

from ..model.annotated import PostKind
from .stream import Attribute, Stream, Type


class Report(NamedTuple):
    """One event for each location of a post, or one with no place. The events of a post travel together.

    Only strings are ever null, since Thrift has no other null.
    """

    time: int
    meta_run: str  # The publisher's run, or "" for a message that came with no stamp.
    meta_seq: int
    meta_sent: int  # The publisher's wall clock, or 0 in a replay.
    kind: PostKind
    post_id: str
    original_id: str | None
    author: str | None  # Who is credited with the words.
    posted: int
    place: str | None
    road: str | None
    lat: float
    lon: float
    precision_m: float
    level: int  # 0 when none is stated, else 1 (clear) to 5 (standstill).
    incident: str | None
    details: str  # In the post's first event, its line of `annotate`; "" in the others.


def _attribute(name: str, hint: object) -> Attribute:
    numbers: dict[object, Type] = {int: "int" if name == "level" else "long", float: "double"}
    return Attribute(name, numbers.get(hint, "string"))


REPORT = Stream("Report", tuple(_attribute(*field) for field in get_type_hints(Report).items())[1:])
