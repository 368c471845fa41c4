"""The inbox: events that are acknowledged, and wait for their turn."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import msgpack

from .database import Db


class Stretch(NamedTuple):
    """Messages of one run with the numbers `first` to `last`, which came together."""

    run: str
    first: int
    last: int


class Delivery(NamedTuple):
    stretch: Stretch
    received: int
    stream: str
    events: Sequence[Any]


def put(db: Db, deliveries: Iterable[Delivery]) -> None:
    rows = ((*stretch, received, stream, msgpack.encode(events)) for stretch, received, stream, events in deliveries)
    db.executemany("INSERT INTO inbox (run, first, last, received, stream, events) VALUES (?, ?, ?, ?, ?, ?)", rows)


def arrivals(db: Db, after: int) -> list[tuple[int, Stretch]]:
    rows = db.execute("SELECT arrival, run, first, last FROM inbox WHERE arrival > ? ORDER BY arrival", (after,))
    return [(arrival, Stretch(*stretch)) for arrival, *stretch in rows]


def take(db: Db, arrival: int) -> Delivery:
    query = "SELECT run, first, last, received, stream, events FROM inbox WHERE arrival = ?"
    *stretch, received, stream, events = db.execute(query, (arrival,)).fetchone()
    db.execute("DELETE FROM inbox WHERE arrival = ?", (arrival,))
    return Delivery(Stretch(*stretch), received, stream, msgpack.decode(events))


def expected(db: Db) -> dict[str, int]:
    """The next number of each run."""
    return dict(db.execute("SELECT run, next FROM runs"))


def pass_over(db: Db, stretch: Stretch) -> int:
    """Expects what follows this stretch from now on. Returns how many messages are missing before it."""
    (before,) = db.execute("SELECT coalesce(max(next), 0) FROM runs WHERE run = ?", (stretch.run,)).fetchone()
    db.execute("INSERT OR REPLACE INTO runs VALUES (?, ?)", (stretch.run, max(before, stretch.last + 1)))
    return max(0, stretch.first - before)
