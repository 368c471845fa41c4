"""The log: the events for the rules, in the order first used. A position is a count of events."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import msgpack

from .bulk import last_key
from .database import Db

_BATCH = 1000


class Entry(NamedTuple):
    time: int  # The rules' clock when it entered.
    stream: str
    values: dict[str, Any]  # By attribute, so that rules which define the stream another way can still read it.
    post: int | None = None  # Its key, for an event of the Report stream.
    late: bool = False  # Kept, but too old for the rules.


_decode = msgpack.Decoder(list[Entry]).decode


def append(db: Db, position: int, entries: Sequence[Entry]) -> None:
    """`position` is where the log ends."""
    if entries:
        row = position + len(entries), entries[-1].time, msgpack.encode(entries)
        db.execute("INSERT INTO log VALUES (?, ?, ?)", row)


def end(db: Db) -> int:
    return last_key(db, "log")


def before(db: Db, time: int) -> int:
    """The last position that has nothing from this time on before it."""
    query = "SELECT position FROM log WHERE time < ? ORDER BY time DESC, position DESC LIMIT 1"
    return next((position for (position,) in db.execute(query, (time,))), 0)


def row_end(db: Db, after: int) -> int:
    """The position of the row that follows this one, or 0."""
    return db.execute("SELECT coalesce(min(position), 0) FROM log WHERE position > ?", (after,)).fetchone()[0]


def rows(db: Db, after: int) -> Iterator[tuple[int, list[Entry]]]:
    """Each row that ends after a position, with its own."""
    for position, entries in db.execute("SELECT position, entries FROM log WHERE position > ? ORDER BY 1", (after,)):
        yield position, _decode(entries)


def read(db: Db, after: int = 0) -> Iterator[list[Entry]]:
    """The same entries, in batches of a good size."""
    batch: list[Entry] = []
    for _, entries in rows(db, after):
        batch += entries
        if len(batch) >= _BATCH:
            yield batch
            batch = []
    if batch:
        yield batch


def rewrite(db: Db, positions: Iterable[int], change: Callable[[list[Entry]], list[Entry]]) -> None:
    """Changes the row that follows each of these positions."""
    for after in set(positions):
        query = "SELECT position, entries FROM log WHERE position > ? ORDER BY 1 LIMIT 1"
        for position, entries in db.execute(query, (after,)).fetchall():
            changed = msgpack.encode(change(_decode(entries)))
            db.execute("UPDATE log SET entries = ? WHERE position = ?", (changed, position))
