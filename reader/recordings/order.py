"""Sorts posts by time, and drops repeats. SQLite does it on disk, so memory does not grow with their number."""

import sqlite3
from collections.abc import Iterator, Sequence
from datetime import datetime

import msgspec
from msgspec.structs import replace

from ...model.posts import Post
from ...model.times import from_ms, to_ms
from .drafts import DIGITS, ends_in_zeros, our_id

_AT_ONCE = 250  # Rows to a statement, which costs less than one for each.
_ENCODE = msgspec.msgpack.Encoder().encode
_DECODE = msgspec.msgpack.Decoder(Post).decode

# Few posts share an id, so those are found first, and only they are unpacked and ranked.
_RANK = """
    CREATE TABLE sharing AS
    SELECT rowid AS number, id, variant(post) AS variant, size(post) AS size
    FROM posts WHERE id IN (SELECT id FROM posts GROUP BY id HAVING count(*) > 1);

    CREATE TABLE shared AS
    SELECT number,
           row_number() OVER (PARTITION BY id, variant ORDER BY size DESC, number) AS copy,
           min(number) OVER (PARTITION BY id, variant) > min(number) OVER (PARTITION BY id) AS clashes
    FROM sharing;

    UPDATE posts SET post = renamed(post) WHERE rowid IN (SELECT number FROM shared WHERE clashes);
"""


class PostSorter:
    def __init__(self) -> None:
        # A database with no name is a temporary file, which is gone however the process ends.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA temp_store = FILE;
            CREATE TABLE posts (id TEXT, time INTEGER, post BLOB);
        """)
        self._db.create_function("variant", 1, _variant)
        self._db.create_function("size", 1, _size)
        self._db.create_function("renamed", 1, _renamed)

    def add(self, posts: Sequence[Post]) -> None:
        for start in range(0, len(posts), _AT_ONCE):
            values: list[object] = []
            for post in (some := posts[start : start + _AT_ONCE]):
                values += post.id, post.created_at and to_ms(post.created_at), _ENCODE(post)
            self._db.execute(f"INSERT INTO posts VALUES {', '.join(['(?, ?, ?)'] * len(some))}", values)

    def drop_repeats(self) -> int:
        """Drop and count all but the longest copy of each post. Another post with the same id gets a longer id."""
        self._db.executescript(_RANK)
        return self._db.execute("DELETE FROM posts WHERE rowid IN (SELECT number FROM shared WHERE copy > 1)").rowcount

    def extent(self) -> tuple[int, datetime, datetime]:
        count, first, last = self._db.execute("SELECT count(*), min(time), max(time) FROM posts").fetchone()
        return count, from_ms(first), from_ms(last)

    def batches(self, size: int) -> Iterator[list[Post]]:
        """Yield the posts by time and then by id, numbers by their value, so the order of the files does not count."""
        cursor = self._db.execute("SELECT post FROM posts ORDER BY time, length(id), id, post")
        while rows := cursor.fetchmany(size):
            yield [_DECODE(post) for (post,) in rows]

    def close(self) -> None:
        self._db.close()


def _size(packed: bytes) -> int:
    return len(_DECODE(packed).text)


def _variant(packed: bytes) -> int:
    """Return what else must agree in two posts with one id. That is nothing, unless the id may be a row number."""
    post = _DECODE(packed)
    if post.id.startswith("at://") or (len(post.id) >= DIGITS and post.id.isdigit() and not ends_in_zeros(post.id)):
        return 0
    return hash((post.created_at, post.text))


def _renamed(packed: bytes) -> bytes:
    post = _DECODE(packed)
    return _ENCODE(replace(post, id=f"{post.id}-{our_id(post.created_at, post.author, post.text)}"))
