"""The inbox: events that are acknowledged, and wait for their turn."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from msgspec import msgpack

from .bulk import EACH, Row, insert, listed, select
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


def rows(deliveries: Iterable[Delivery]) -> list[Row]:
    return [(*stretch, received, stream, msgpack.encode(events)) for stretch, received, stream, events in deliveries]


def put(db: Db, rows: Sequence[Row]) -> None:
    insert(db, "FAIL INTO inbox (run, first, last, received, stream, events)", rows)


def arrivals(db: Db, after: int) -> list[tuple[int, Stretch]]:
    found = select(db, "arrival, run, first, last", "FROM inbox WHERE arrival > ?", after)
    return [(arrival, Stretch(*stretch)) for arrival, *stretch in sorted(found)]


def get(db: Db, arrival: int) -> Delivery:
    query = "SELECT run, first, last, received, stream, events FROM inbox WHERE arrival = ?"
    *stretch, received, stream, events = db.execute(query, (arrival,)).fetchone()
    return Delivery(Stretch(*stretch), received, stream, msgpack.decode(events))


def rewrite(db: Db, arrival: int, events: Sequence[Any]) -> None:
    db.execute("UPDATE inbox SET events = ? WHERE arrival = ?", (msgpack.encode(events), arrival))


def remove(db: Db, arrivals: Iterable[int]) -> None:
    db.execute(f"DELETE FROM inbox WHERE arrival IN {EACH}", (listed(arrivals),))


def expected(db: Db) -> dict[str, int]:
    """The next number of each run."""
    return dict(db.execute("SELECT run, next FROM runs"))


def pass_over(db: Db, stretches: Iterable[Stretch]) -> int:
    """Expects what follows these stretches from now on. Returns how many messages are missing before them."""
    stamped = [stretch for stretch in stretches if stretch.run]
    runs = dict.fromkeys((stretch.run for stretch in stamped), 0)
    for run in runs:
        (runs[run],) = db.execute("SELECT coalesce(max(next), 0) FROM runs WHERE run = ?", (run,)).fetchone()
    missing = 0
    for run, first, last in stamped:
        missing += max(0, first - runs[run])
        runs[run] = max(runs[run], last + 1)
    insert(db, "REPLACE INTO runs", list(runs.items()))
    return missing
