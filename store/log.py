"""The log: the events for the rules, in the order first used."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from msgspec import msgpack

from .database import Db

_BATCH = 2000


class Entry(NamedTuple):
    time: int  # The rules' clock when it entered.
    stream: str
    values: dict[str, Any]  # By attribute, so that rules which define the stream another way can still read it.
    post: int | None = None
    late: bool = False


def append(db: Db, entries: Iterable[Entry]) -> None:
    rows = ((time, stream, post, late, msgpack.encode(values)) for time, stream, values, post, late in entries)
    db.executemany("INSERT INTO log (time, stream, post, late, event) VALUES (?, ?, ?, ?, ?)", rows)


def end(db: Db) -> int:
    return db.execute("SELECT coalesce(max(position), 0) FROM log").fetchone()[0]


def read(db: Db, after: int = 0) -> Iterator[list[Entry]]:
    """What the rules were fed after a position, in batches."""
    query = "SELECT time, stream, event, post FROM log WHERE position > ? AND NOT late ORDER BY position"
    cursor = db.execute(query, (after,))
    while rows := cursor.fetchmany(_BATCH):
        yield [Entry(time, stream, msgpack.decode(event), post) for time, stream, event, post in rows]
