"""Stored posts, each as its line of `annotate`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import json

from .database import Db

_EACH = "(SELECT value FROM json_each(?))"


class Identity(NamedTuple):
    """What tells a post from a repeat of it."""

    id: str
    original_id: str | None
    created: int
    fingerprint: int


class StoredPost(NamedTuple):
    key: int
    identity: Identity
    time: int
    kind: str
    author: str | None
    line: str


def next_key(db: Db) -> int:
    return db.execute("SELECT coalesce(max(seq), 0) + 1 FROM sqlite_sequence WHERE name = 'posts'").fetchone()[0]


def add(db: Db, posts: Sequence[StoredPost]) -> None:
    rows = ((key, *identity, *rest) for key, identity, *rest in posts)
    db.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.execute(f"DELETE FROM failures WHERE id IN {_EACH}", (_listed(post.identity.id for post in posts),))


def set_aside(db: Db, post: Identity, author: str | None, line: str) -> bool:
    """Tells whether this failure is new."""
    row = post.id, post.created, author, line
    return db.execute("INSERT OR IGNORE INTO failures VALUES (?, ?, ?, ?)", row).rowcount > 0


def lookalikes(db: Db, posts: Sequence[Identity], within: int) -> list[Identity]:
    """The stored posts that share an id with one of these, or its fingerprint at about its time."""
    if not posts:
        return []
    ids = _listed(post.original_id or post.id for post in posts)
    times = [post.created for post in posts]
    select = "SELECT id, original_id, created, fingerprint FROM posts WHERE"
    rows = db.execute(
        f"""{select} id IN {_EACH} UNION ALL {select} original_id IN {_EACH}
        UNION ALL {select} fingerprint IN {_EACH} AND created BETWEEN ? AND ?""",
        (ids, ids, _listed(post.fingerprint for post in posts), min(times) - within, max(times) + within),
    )
    return list(map(Identity._make, rows))


def latest(db: Db, limit: int) -> list[str]:
    """The last lines to come, oldest first."""
    return [line for (line,) in db.execute("SELECT line FROM posts ORDER BY key DESC LIMIT ?", (limit,))][::-1]


def by_id(db: Db, ids: Iterable[str]) -> dict[str, str]:
    """The lines of these posts. Of several with one id, the last to come."""
    return dict(db.execute(f"SELECT id, line FROM posts WHERE id IN {_EACH} ORDER BY key", (_listed(ids),)))


def last_reported(db: Db, places: Iterable[str]) -> dict[str, int]:
    return dict(db.execute(f"SELECT name, time FROM places WHERE name IN {_EACH}", (_listed(places),)))


def note_reported(db: Db, times: Mapping[str, int]) -> None:
    db.executemany("INSERT OR REPLACE INTO places VALUES (?, ?)", times.items())


def _listed(values: Iterable[str | int]) -> str:
    return json.encode(list(values)).decode()
