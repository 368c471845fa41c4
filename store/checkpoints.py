"""The rules' memory at a few positions of the log. With none, the rules are fed only the recent past."""

from collections.abc import Iterator

from .database import Db

_KEPT = 8  # A correction starts from the last one before its post.
_BYTES = 50_000_000  # Fewer are kept if they would take more than this.


def add(db: Db, position: int, time: int, snapshot: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", (position, time, snapshot))
    newest = "SELECT position FROM checkpoints ORDER BY position DESC LIMIT ?"
    db.execute(f"DELETE FROM checkpoints WHERE position NOT IN ({newest})", (min(_KEPT, 1 + _BYTES // len(snapshot)),))


def newest_first(db: Db) -> Iterator[tuple[int, bytes]]:
    return db.execute("SELECT position, snapshot FROM checkpoints ORDER BY position DESC")


def drop(db: Db, after: int = -1) -> None:
    db.execute("DELETE FROM checkpoints WHERE position > ?", (after,))


def drop_later_than(db: Db, time: int) -> None:
    db.execute("DELETE FROM checkpoints WHERE time > ?", (time,))
