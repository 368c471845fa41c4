"""The posts' facets as arrays, kept in blocks, so that a million are read in a moment."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import count
from typing import Any

import numpy as np
from msgspec import Struct, json, msgpack
from numpy.typing import NDArray

from ..model.annotated import INCIDENT_KINDS, LEVEL_NUMBERS
from .sql import EACH, Db, listed, select

Array = NDArray[Any]

SIZE = 2048
KINDS = ("report", "planned", "other", "dismissed")
INCIDENTS: tuple[str | None, ...] = (None, *INCIDENT_KINDS)

POST = np.dtype(
    [("key", "<i8"), ("time", "<i8"), ("kind", "u1"), ("level", "u1"), ("incident", "u1"), ("author", "<i4")]
)
MENTION = np.dtype([("row", "<i4"), ("name", "<i4"), ("level", "u1")])
POINT = """printf('%s|%s|%.6f|%.6f|%d',
    locations.name, locations.road, locations.lat, locations.lon, locations.precision_m)"""
"""SQL that names the ground that a location covers. One spot may have several such points, as a long road has."""


class Block(Struct):
    posts: bytes  # An array of POST. An author, like a mention's name, is an index into the list below.
    places: bytes  # An array of MENTION, whose names are spot ids, with a spot at most once for a post.
    unknown: bytes  # The same for unknown places, in lower case.
    points: bytes  # The same for each location's POINT.
    authors: list[str | None]
    names: list[str | None]
    spot_names: list[tuple[str, str]]  # Each spot's id, with each name that it has here.


def numbering() -> defaultdict[str | None, int]:
    """Return a dict that gives each new name the next number. None is 0."""
    return defaultdict(count(1).__next__, {None: 0})


def plain(unknown_place: str) -> str:
    return " ".join(unknown_place.casefold().split())


def editions(db: Db) -> dict[int, int]:
    return dict(db.execute("SELECT number, edition FROM blocks WHERE edition"))


def get(db: Db, number: int) -> Block:
    """Return a block. One that is not kept yet is made from its posts."""
    kept = db.execute("SELECT columns FROM blocks WHERE number = ? AND columns NOT NULL", (number,)).fetchone()
    return msgpack.decode(kept[0], type=Block) if kept else _make(db, number)


def unkept(db: Db, last_key: int) -> list[int]:
    """Return the numbers of the blocks that are full, and not kept."""
    (kept,) = db.execute("SELECT json_group_array(number) FROM blocks WHERE length(columns)").fetchone()
    return sorted(set(range((last_key + 1) // SIZE)) - set(json.decode(kept)))


def keep(db: Db, number: int, edition: int, block: Block) -> None:
    """Store a block, unless its posts have changed since that edition."""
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
    keys = number * SIZE, (number + 1) * SIZE - 1
    columns = "key, time, kind, level, incident, account, json(iif(moved, NULL, unknown_places))"
    found = sorted(select(db, columns, "FROM posts WHERE key BETWEEN ? AND ?", *keys))
    located = "FROM posts JOIN locations ON post = key AND locations.moved = posts.moved WHERE key BETWEEN ? AND ?"
    authors, names, rows = numbering(), numbering(), {post[0]: row for row, post in enumerate(found)}
    posts = [
        (key, time, KINDS.index(kind), LEVEL_NUMBERS[level], INCIDENTS.index(incident), authors[account or None])
        for key, time, kind, level, incident, account, _ in found
    ]
    places: dict[tuple[int, int], int] = {}
    locations = sorted(select(db, f"key, rank, spot, name, locations.level, {POINT}", located, *keys))
    for key, _, spot, _, level, _ in locations:
        places.setdefault((rows[key], names[spot]), LEVEL_NUMBERS[level])
    spot_names = sorted({(spot, name) for _, _, spot, name, _, _ in locations})
    unknown = {(row, names[plain(text)]): 0 for row, post in enumerate(found) for text in post[-1] or ()}
    points = {(rows[key], names[point]): 0 for key, *_, point in locations}
    mentions = _packed(places), _packed(unknown), _packed(points)
    return Block(np.array(posts, POST).tobytes(), *mentions, list(authors), list(names), spot_names)


def _packed(mentions: dict[tuple[int, int], int]) -> bytes:
    return np.array([(row, name, level) for (row, name), level in mentions.items()], MENTION).tobytes()
