"""Stored posts, each as its line of `annotate`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import cast

from msgspec import Raw, Struct, json

from ..model.annotated import AnnotatedPost
from .bulk import EACH, insert, last_key, listed, select
from .database import Db

_STEP = 24  # As in the index posts_by_fingerprint.


class StoredLine(AnnotatedPost, kw_only=True, frozen=True):
    """A line of `annotate`, with what operators have done to it. Each of the last three is there only when true."""

    moved: bool = False
    dismissed: bool = False
    muted: bool = False


def stored(line: str) -> StoredLine:
    """A line that is JSON already, for a field of an answer."""
    return cast(StoredLine, Raw(line))


class Identity(Struct, gc=False):
    """What tells a post from a repeat of it."""

    id: str
    original_id: str | None
    created: int
    fingerprint: int


class Post(Identity, gc=False):
    time: int
    kind: str
    author: str | None
    line: str


def end(db: Db) -> int:
    """The last key that was given out."""
    return last_key(db, "posts")


def add(db: Db, posts: Mapping[int, Post], position: int) -> None:
    rows = [
        (key, p.id, p.original_id, p.created, p.fingerprint, p.time, p.kind, p.author, position, p.line)
        for key, p in posts.items()
    ]
    insert(db, "FAIL INTO posts", rows)
    if db.execute("SELECT 1 FROM failures").fetchone():
        db.execute(f"DELETE FROM failures WHERE id IN {EACH}", (listed(post.id for post in posts.values()),))


def set_aside(db: Db, posts: Sequence[Post]) -> int:
    """Returns how many of these failures are new."""
    return insert(db, "IGNORE INTO failures", [(post.id, post.created, post.author, post.line) for post in posts])


def lookalikes(db: Db, posts: Sequence[Identity], within: int) -> list[Identity]:
    """The stored posts that share an id with one of these, or its fingerprint at about its time."""
    prints: defaultdict[int, list[int]] = defaultdict(list)
    for post in posts:
        prints[early := (post.created - within) >> _STEP].append(post.fingerprint)
        if (late := (post.created + within) >> _STEP) != early:
            prints[late].append(post.fingerprint)
    source = f"""FROM posts WHERE key IN (
        SELECT posts.key FROM json_each(?1) AS wanted CROSS JOIN posts ON posts.id = wanted.value
        UNION ALL SELECT posts.key FROM json_each(?1) AS wanted CROSS JOIN posts ON original_id = wanted.value
        UNION ALL SELECT posts.key FROM json_each(?2) AS step, json_each(step.value) AS wanted
            CROSS JOIN posts ON created >> {_STEP} = step.key + 0 AND fingerprint = wanted.value)"""
    ids = listed([post.original_id or post.id for post in posts])
    rows = select(db, "id, original_id, created, fingerprint", source, ids, json.encode(prints).decode())
    return [Identity(*row) for row in rows]


def latest(db: Db, limit: int) -> list[str]:
    """The last lines to come from authors who are not muted, oldest first."""
    source = "FROM (SELECT key, line FROM lines WHERE author IS NULL OR author NOT IN muted ORDER BY key DESC LIMIT ?)"
    return [line for _, line in sorted(select(db, "key, line", source, limit))]


def by_id(db: Db, ids: Iterable[str]) -> dict[str, str]:
    """The lines of these posts. Of several with one id, the last to come."""
    rows = select(db, "key, id, line", f"FROM lines WHERE id IN {EACH}", listed(ids))
    return {name: line for _, name, line in sorted(rows)}


def by_key(db: Db, keys: Sequence[int]) -> list[str]:
    """The lines of those that are still there, in this order."""
    found = dict(select(db, "key, line", f"FROM lines WHERE key IN {EACH}", listed(keys)))
    return [found[key] for key in keys if key in found]


def in_bulk(db: Db, keys: Sequence[int]) -> list[str]:
    """As `by_key`, and several times as quick, but only where no other thread wants the GIL."""
    query = "SELECT line FROM json_each(?) AS wanted CROSS JOIN lines ON lines.key = wanted.value"
    return [line for (line,) in db.execute(query, (listed(keys),))]


def keys_of(db: Db, ids: Iterable[str]) -> list[int]:
    return [key for (key,) in db.execute(f"SELECT key FROM posts WHERE id IN {EACH} ORDER BY key", (listed(ids),))]


def handle(author: str) -> str:
    """An author's name as it is stored."""
    return author.strip().removeprefix("@").lower()


def last_reported(db: Db, places: Iterable[str]) -> dict[str, int]:
    return dict(select(db, "name, time", f"FROM places WHERE name IN {EACH}", listed(places)))


def note_reported(db: Db, times: Mapping[str, int]) -> None:
    insert(db, "REPLACE INTO places", list(times.items()))


def unreport_later_than(db: Db, time: int) -> None:
    db.execute("DELETE FROM places WHERE time > ?", (time,))
