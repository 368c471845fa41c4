"""Posts in order of time, each once. SQLite sorts them on disk, so memory does not grow with their number."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime

import msgspec
from msgspec.structs import replace

from ...pipeline.post import Post
from ...transport.times import from_ms, to_ms
from .ids import DIGITS, ends_in_zeros, our_id

_ENCODE = msgspec.msgpack.Encoder().encode
_DECODE = msgspec.msgpack.Decoder(Post).decode

# Few posts share an id, so those are found first, and only they are ranked.
_RANK = """
    CREATE TABLE shared AS
    SELECT rowid AS number,
           row_number() OVER (PARTITION BY id, variant ORDER BY size DESC, rowid) AS copy,
           min(rowid) OVER (PARTITION BY id, variant) > min(rowid) OVER (PARTITION BY id) AS clashes
    FROM posts WHERE id IN (SELECT id FROM posts GROUP BY id HAVING count(*) > 1)
"""


class TimeOrder:
    def __init__(self) -> None:
        # A database with no name is a temporary file, which is gone however the process ends.
        self._db = sqlite3.connect("", check_same_thread=False)
        self._db.executescript("""
            PRAGMA journal_mode = OFF;
            PRAGMA temp_store = FILE;
            CREATE TABLE posts (id TEXT, variant INTEGER, size INTEGER, time INTEGER, post BLOB);
        """)

    def add(self, posts: Iterable[Post]) -> None:
        rows = [(post.id, _variant(post), len(post.text), _microseconds(post), _ENCODE(post)) for post in posts]
        self._db.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?)", rows)

    def drop_repeats(self) -> int:
        """Keeps the copy with the most text. A different post with an id that is taken gets a longer id."""
        self._db.execute(_RANK)
        self._db.create_function("renamed", 1, _renamed)
        self._db.execute(
            "UPDATE posts SET post = renamed(post) WHERE rowid IN (SELECT number FROM shared WHERE clashes)"
        )
        return self._db.execute("DELETE FROM posts WHERE rowid IN (SELECT number FROM shared WHERE copy > 1)").rowcount

    def extent(self) -> tuple[int, datetime, datetime]:
        count, first, last = self._db.execute("SELECT count(*), min(time), max(time) FROM posts").fetchone()
        return count, from_ms(first // 1000), from_ms(last // 1000)

    def batches(self, size: int) -> Iterator[list[Post]]:
        cursor = self._db.execute("SELECT post FROM posts ORDER BY time, rowid")
        while rows := cursor.fetchmany(size):
            yield [_DECODE(post) for (post,) in rows]

    def close(self) -> None:
        self._db.close()


def _microseconds(post: Post) -> int | None:
    """Not a float, which would round the last instant of 9999, that .NET writes for "never", up to no date at all."""
    time = post.created_at
    return None if time is None else to_ms(time) * 1000 + time.microsecond % 1000


def _variant(post: Post) -> int:
    """An id from X or Bluesky names one post. Any other may be a row number, and then the post itself must agree."""
    if post.id.startswith("at://") or (len(post.id) >= DIGITS and post.id.isdigit() and not ends_in_zeros(post.id)):
        return 0
    return hash((post.created_at, post.text))


def _renamed(packed: bytes) -> bytes:
    post = _DECODE(packed)
    return _ENCODE(replace(post, id=f"{post.id}-{our_id(post.created_at, post.author, post.text)}"))
