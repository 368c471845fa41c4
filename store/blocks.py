"""The posts' facets as arrays, kept in blocks, so that a million are read in a moment."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any, get_args

import numpy as np
from msgspec import Struct, json, msgpack
from numpy.typing import NDArray

from ..model.annotated import LEVEL_NUMBERS, IncidentKind, Level
from .bulk import EACH, listed
from .database import Db

Array = NDArray[Any]

SIZE = 2048
KINDS = ("report", "planned", "other", "dismissed")
INCIDENTS: tuple[str | None, ...] = (None, *get_args(IncidentKind))

POST = np.dtype(
    [("key", "<i8"), ("time", "<i8"), ("kind", "u1"), ("level", "u1"), ("incident", "u1"), ("author", "<i4")]
)
MENTION = np.dtype([("row", "<i4"), ("name", "<i4"), ("level", "u1")])


class Block(Struct):
    posts: bytes  # An array of POST. An author, like a mention's name, is an index into the list below.
    places: bytes  # An array of MENTION, with a place at most once for a post.
    unknown: bytes  # The same for unknown places, in lower case.
    authors: list[str | None]
    names: list[str | None]


class _Spot(Struct, gc=False):
    name: str
    level: Level | None


class _Line(Struct, gc=False):
    level: Level | None
    incident: str | None
    locations: list[_Spot]
    unknown_places: list[str]


_decode = json.Decoder(list[tuple[int, int, str, str | None, _Line]]).decode


def numbering() -> defaultdict[str | None, int]:
    """Gives each new name the next number. None is 0."""
    return defaultdict(count(1).__next__, {None: 0})


def plain(unknown_place: str) -> str:
    return " ".join(unknown_place.casefold().split())


def editions(db: Db) -> dict[int, int]:
    return dict(db.execute("SELECT number, edition FROM blocks WHERE edition"))


def get(db: Db, number: int) -> Block:
    """One that is not kept yet is made from its posts."""
    kept = db.execute("SELECT columns FROM blocks WHERE number = ? AND columns NOT NULL", (number,)).fetchone()
    return msgpack.decode(kept[0], type=Block) if kept else _make(db, number)


def unkept(db: Db, last_key: int) -> list[int]:
    """The blocks that are full, and not kept."""
    (kept,) = db.execute("SELECT json_group_array(number) FROM blocks WHERE length(columns)").fetchone()
    return sorted(set(range((last_key + 1) // SIZE)) - set(json.decode(kept)))


def keep(db: Db, number: int, edition: int, block: Block) -> None:
    """It does nothing if the block's posts have changed since that edition."""
    db.execute(
        "INSERT INTO blocks VALUES (?1, ?2, ?3) ON CONFLICT (number) DO UPDATE SET columns = ?3 WHERE edition = ?2",
        (number, edition, msgpack.encode(block)),
    )


def outdate(db: Db, keys: Iterable[int]) -> None:
    db.execute(
        f"""INSERT INTO blocks SELECT value, 1, NULL FROM {EACH} WHERE true
        ON CONFLICT (number) DO UPDATE SET edition = edition + 1, columns = NULL""",
        (listed({key // SIZE for key in keys}),),
    )


def _make(db: Db, number: int) -> Block:
    each = """printf('[%d,%d,"%s",%s,%s]', key, time, kind, json_quote(author), line)"""
    query = f"SELECT CAST(group_concat({each}) AS BLOB) FROM posts WHERE key BETWEEN ? AND ?"
    (found,) = db.execute(query, (number * SIZE, (number + 1) * SIZE - 1)).fetchone()
    authors, names = numbering(), numbering()
    posts: list[tuple[int, ...]] = []
    places: dict[tuple[int, int], int] = {}
    unknown: dict[tuple[int, int], int] = {}
    for row, (key, time, kind, author, line) in enumerate(sorted(_decode(b"[%b]" % (found or b"")))):
        level, incident = LEVEL_NUMBERS[line.level], INCIDENTS.index(line.incident)
        posts.append((key, time, KINDS.index(kind), level, incident, authors[author or None]))
        for spot in line.locations:
            places.setdefault((row, names[spot.name]), LEVEL_NUMBERS[spot.level])
        for text in line.unknown_places:
            unknown[row, names[plain(text)]] = 0
    return Block(np.array(posts, POST).tobytes(), _packed(places), _packed(unknown), list(authors), list(names))


def _packed(mentions: dict[tuple[int, int], int]) -> bytes:
    return np.array([(row, name, level) for (row, name), level in mentions.items()], MENTION).tobytes()
