"""The log: the stored posts and events, read back in the order in which they entered the rules."""

import heapq
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from msgspec import Struct, msgpack

from . import posts
from .posts import PostRecord
from .sql import Db, insert, last_key

_BATCH = 1000


class Position(NamedTuple):
    """A point in the log: the keys of the last post and the last event before it."""

    post: int = 0
    event: int = 0

    @property
    def entries(self) -> int:
        return self.post + self.event


class EventRecord(Struct, gc=False):
    """An event of a stream that the rules define, as it is stored."""

    after_post: int
    entered: int
    late: bool
    stream: str
    attributes: dict[str, Any]


Entry = PostRecord | EventRecord


def append(db: Db, entries: Sequence[Entry]) -> None:
    posts.add(db, [entry for entry in entries if isinstance(entry, PostRecord)])
    events = [entry for entry in entries if isinstance(entry, EventRecord)]
    rows = [(e.after_post, e.entered, int(e.late), e.stream, msgpack.encode(e.attributes)) for e in events]
    insert(db, "FAIL INTO events", "after_post entered late stream attributes", rows)


def end(db: Db) -> Position:
    return Position(last_key(db, "posts"), last_key(db, "events"))


def before(db: Db, time: int) -> Position:
    """Return the last position earlier than `time`."""

    def last_in(table: str) -> int:
        def has_reached(key: int) -> bool:
            row = db.execute(f"SELECT entered FROM {table} WHERE key > ? ORDER BY key LIMIT 1", (key,)).fetchone()
            return row is None or row[0] >= time

        return bisect_left(range(last_key(db, table)), True, key=has_reached)  # The clock only grows with the key.

    return Position(last_in("posts"), last_in("events"))


def back(position: Position, entries: int) -> Position:
    """Return the position that has this many posts and this many events after it."""
    return Position(max(0, position.post - entries), max(0, position.event - entries))


def first_time(db: Db) -> int | None:
    firsts = (db.execute(f"SELECT entered FROM {table} ORDER BY key").fetchone() for table in ("posts", "events"))
    return min((row[0] for row in firsts if row), default=None)


def read(db: Db, after: Position) -> Iterator[Entry]:
    """Yield what the rules are fed after a position. That leaves out what was late, dismissed or muted."""

    def reports() -> Iterator[Entry]:
        for start in range(after.post, last_key(db, "posts"), _BATCH):
            yield from posts.records(db, f"key > ? AND key <= ? AND {posts.COUNTED}", start, start + _BATCH)

    def order(entry: Entry) -> tuple[int, int]:
        return (entry.key, 0) if isinstance(entry, PostRecord) else (entry.after_post, 1)

    query = "SELECT after_post, entered, stream, attributes FROM events WHERE key > ? AND NOT late ORDER BY key"
    rows = db.execute(query, (after.event,))
    events = (EventRecord(post, time, False, stream, msgpack.decode(data)) for post, time, stream, data in rows)
    return heapq.merge(reports(), events, key=order)


def set_back(db: Db, time: int) -> None:
    """Turn the clock of the log back. What is dated after `time` counts as late from now on."""
    position = before(db, time + 1)
    db.execute("UPDATE posts SET entered = ?1, late = time > ?1 WHERE key > ?2", (time, position.post))
    db.execute("UPDATE events SET entered = ?, late = 1 WHERE key > ?", (time, position.event))
    db.execute("DELETE FROM spots WHERE time > ?", (time,))
