"""What operators have put right: reports dismissed or moved, and authors muted."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from msgspec import json
from msgspec.structs import replace

from ..model.annotated import LEVEL_NUMBERS, AnnotatedPost, Spot
from . import log
from .database import Db
from .log import Entry


class Hidden(NamedTuple):
    """What the rules are not fed. It stays in the log, so that the correction can be undone."""

    keys: frozenset[int]
    authors: frozenset[str]

    def without(self, entries: list[Entry]) -> list[Entry]:
        keys, authors = self
        if not (keys or authors):
            return entries
        return [e for e in entries if e.post is None or not (e.post in keys or e.values["author"] in authors)]


class Stored(NamedTuple):
    key: int
    kind: str
    position: int
    line: str


def hidden(db: Db) -> Hidden:
    return Hidden(frozenset(_column(db, "SELECT key FROM dismissed")), frozenset(muted(db)))


def muted(db: Db) -> list[str]:
    return list(_column(db, "SELECT author FROM muted ORDER BY author"))


def mute(db: Db, author: str, muted: bool) -> None:
    db.execute("INSERT OR IGNORE INTO muted VALUES (?)" if muted else "DELETE FROM muted WHERE author = ?", (author,))


def find(db: Db, post_id: str) -> Stored | None:
    """Of several with one id, the last to come."""
    row = db.execute(
        "SELECT key, kind, position, line FROM posts WHERE id = ? ORDER BY key DESC", (post_id,)
    ).fetchone()
    return row and Stored(*row)


def dismiss(db: Db, key: int, dismissed: bool) -> None:
    db.execute(
        "INSERT OR IGNORE INTO dismissed VALUES (?)" if dismissed else "DELETE FROM dismissed WHERE key = ?", (key,)
    )


def move(db: Db, post: Stored, spot: Spot) -> None:
    """The spot takes the place of all the post's locations, with the level of the main one."""
    line = json.decode(post.line, type=AnnotatedPost)
    spot.level = (line.locations[0].level if line.locations else None) or line.level
    line = replace(line, locations=[spot], unknown_places=[])
    moved = json.encode(line).decode().removesuffix("}") + ',"moved":true}'
    db.execute("UPDATE posts SET line = ? WHERE key = ?", (moved, post.key))
    where = {"place": spot.name, "road": spot.road, "lat": spot.lat, "lon": spot.lon, "outdated": False}
    where |= {"precision_m": float(spot.precision_m), "level": LEVEL_NUMBERS[spot.level]}

    def change(entries: list[Entry]) -> list[Entry]:
        kept = (entry for entry in entries if entry.post != post.key or entry.values["main"])
        return [entry._replace(values=entry.values | where) if entry.post == post.key else entry for entry in kept]

    log.rewrite(db, [post.position], change)


def _column(db: Db, query: str) -> Iterable[Any]:
    return (value for (value,) in db.execute(query))
