"""What the desk keeps between runs: small values by name, and checkpoints of the rules' memory."""

from collections.abc import Iterator
from typing import TypeVar

from msgspec import Struct, msgpack

from .log import Position
from .sql import Db

T = TypeVar("T")

BELIEVED_TIME = "believed time"

_CHECKPOINTS = 8  # A correction starts from the last one before its post.
_CHECKPOINT_BYTES = 50_000_000  # Fewer are kept if they would take more than this.


class Progress(Struct):
    """How far the desk has come, over all of a store's runs."""

    clock: int = 0  # The rules' clock.
    post_clock: int = 0  # The tracker's, which other streams' events do not move.
    posts: int = 0
    reports: int = 0
    failed: int = 0
    repeats: int = 0
    late: int = 0
    missed: int = 0  # Messages that were given up on.
    alerts: int = 0


class Home(Struct):
    """The region that a store's posts are from."""

    region: str  # Its name, or the path of its file.
    timezone: str


def save(db: Db, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (name, msgpack.encode(value)))


def load(db: Db, name: str, kind: type[T]) -> T | None:
    row = db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
    return msgpack.decode(row[0], type=kind) if row else None


def progress(db: Db) -> Progress:
    return load(db, "progress", Progress) or Progress()


def home(db: Db) -> Home | None:
    return load(db, "home", Home)


def add_checkpoint(db: Db, position: Position, snapshot: bytes) -> None:
    """Keep the rules' memory at a position of the log, and let the oldest checkpoints go."""
    db.execute("INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?)", (*position, snapshot))
    newest = "SELECT rowid FROM checkpoints ORDER BY post DESC, event DESC LIMIT ?"
    kept = min(_CHECKPOINTS, 1 + _CHECKPOINT_BYTES // len(snapshot))
    db.execute(f"DELETE FROM checkpoints WHERE rowid NOT IN ({newest})", (kept,))


def checkpoints(db: Db) -> Iterator[tuple[Position, bytes]]:
    """Yield the checkpoints, newest first."""
    for post, event, snapshot in db.execute("SELECT * FROM checkpoints ORDER BY post DESC, event DESC"):
        yield Position(post, event), snapshot


def drop_checkpoints(db: Db, with_post: int = 0) -> None:
    """Delete the checkpoints that have seen the post with this key. By default, delete all."""
    db.execute("DELETE FROM checkpoints WHERE post >= ?", (with_post,))
