"""Decodes the lines of `--record` directly, which is quicker than reading them as rows."""

from datetime import UTC, datetime
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from ...model.posts import Point, Post
from ..formats.decoding import parse_language, parse_point, parse_url
from .columns import NOTHING, OUR_SOURCE

# Not what a spreadsheet makes of a number, nor a word for nothing, nor a link to the post that holds its id.
_Id = Annotated[str, Meta(pattern=r"\A(?:[1-9]\d*|rp\w+|(?!http)[^\s\[{]+[/#]\S\S+)\Z")]


class RecordedPost(Struct, forbid_unknown_fields=True, gc=False):
    id: _Id
    created_at: Annotated[datetime, Meta(tz=True)]
    text: str
    author: str = ""
    original_id: _Id | None = None
    source: Annotated[str, Meta(pattern=rf"\A{OUR_SOURCE.pattern}\Z")] | None = None
    poster: str = ""
    author_name: str = ""
    url: str = ""
    language: str = ""
    point: Point | None = None
    deletes: Literal["post", "account"] | None = None


_decode = msgspec.json.Decoder(RecordedPost).decode


def read_recorded(line: str) -> Post | None:
    """Return the post on a line as `--record` writes them. Any other line gives None, and is read as a row."""
    try:
        found = _decode(line)
        time = found.created_at.astimezone(UTC)
    except (ValueError, OverflowError, RecursionError):
        return None
    author, name, point = found.author.removeprefix("@"), found.author_name, found.point
    if '.000Z"' in line or (name and not (author or found.source)):  # X's bare post, or a row whose author is a name.
        return None
    return Post(
        id=found.id,
        created_at=time,
        author=author or None,
        text=found.text,
        original_id=found.original_id,
        source=found.source,
        poster=found.poster or None,
        author_name=name if name and name != author else None,
        url=parse_url(found.url) if found.url else None,
        language=None if found.language in NOTHING else parse_language(found.language),
        point=point and parse_point(point.lat, point.lon, point.precision_m),
        deletes=found.deletes,
    )
