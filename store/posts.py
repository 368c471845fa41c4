"""Stored posts and their locations. They are written as columns, and read through the view `lines`."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from typing import Any, NamedTuple, cast

from msgspec import Raw, Struct, json

from ..model.annotated import AnnotatedPost, Level, Spot
from ..model.times import from_ms
from .sql import EACH, Db, as_json, insert, last_key, listed, select

NOT_MUTED = "NOT coalesce(account IN muted OR relay IN muted, false)"

SHOWN = f"NOT dismissed AND {NOT_MUTED}"
"""The test for a post that no operator has hidden."""

COUNTED = f"kind != 'other' AND NOT late AND {SHOWN}"
"""The test for a post that the desk acts on."""

DATED_HERE = "source IN ('staff', 'form')"
"""The test for a post that has its time from this machine's clock, and not from a platform's."""

_UNEDITED = ("key", "time", "entered", "late", "created_at")
_STEP = 24  # As in the index posts_by_fingerprint.
_COLUMNS = """key kind account relay fingerprint created time entered late id created_at author text original_id source
    poster author_name url language point report confidence unread status level incident direction lanes places
    unknown_places cues annotations fields"""


class StoredPost(AnnotatedPost, kw_only=True, frozen=True):
    """A line of `annotate`, with what operators have done to it. Each of the last three is there only when true."""

    moved: bool = False
    dismissed: bool = False
    muted: bool = False


class PostRecord(Struct, array_like=True, gc=False):
    """An annotated post, with what the desk decided as it came. The table `posts` explains the fields."""

    key: int
    account: str | None
    relay: str | None
    fingerprint: int
    created: int
    time: int
    entered: int
    late: int
    outdated: Sequence[str]  # The ids of its spots on which a newer report had come first.
    post: AnnotatedPost

    @property
    def person(self) -> str:
        """The account. Each post with no author is taken to be from someone else."""
        return self.account or f"#{self.key}"


class Identity(NamedTuple):
    """What tells a post from a duplicate of it."""

    key: int
    source: str | None
    id: str
    original_id: str | None
    account: str | None
    created: int
    fingerprint: int


class LastWord(NamedTuple):
    """The latest report on a spot. The table `spots` explains the fields."""

    time: int
    level: Level | None
    changed: int
    speaker: int | None
    cleared: int


_decode_records = json.Decoder(list[PostRecord]).decode


def fingerprint(author: str | None, words: str) -> int:
    """Return a number that stands for an author's words, whatever their case and spacing."""
    return _hash(" ".join([author or "@", *words.split()]).casefold())


def digest(*values: object) -> int:
    """Return a number that stands for these values, and from which they cannot be read."""
    return _hash(repr(values))


def _hash(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(), digest_size=8).digest(), signed=True)


def stored(line: str) -> StoredPost:
    """Wrap a line that is JSON already, so that it can be a field of an answer."""
    return cast(StoredPost, Raw(line))


def end(db: Db) -> int:
    """Return the last key that was given out."""
    return last_key(db, "posts")


def add(db: Db, records: Sequence[PostRecord]) -> None:
    insert(db, "FAIL INTO posts", _COLUMNS, list(map(_row, records)))
    add_locations(
        db, [(r.key, rank, s.id in r.outdated, s) for r in records for rank, s in enumerate(r.post.locations)]
    )
    if db.execute("SELECT 1 FROM failures").fetchone():
        db.execute(f"DELETE FROM failures WHERE id IN {EACH}", (listed(record.post.id for record in records),))


def replace_words(db: Db, record: PostRecord) -> None:
    """Put an edit in the place of the stored post with its key. Operators' corrections of that post stay."""
    changed = {name: value for name, value in zip(_COLUMNS.split(), _row(record), strict=True) if name not in _UNEDITED}
    db.execute(
        f"UPDATE posts SET {', '.join(f'{name} = ?' for name in changed)} WHERE key = {record.key}", [*changed.values()]
    )
    db.execute("DELETE FROM locations WHERE post = ? AND NOT moved", (record.key,))
    add_locations(db, [(record.key, rank, False, spot) for rank, spot in enumerate(record.post.locations)])


def add_locations(db: Db, locations: Iterable[tuple[int, int, bool, Spot]], *, moved: bool = False) -> None:
    """Store locations, each given as its post's key, its rank, whether it is outdated, and its spot."""
    rows = [
        (key, +moved, rank, +outdated, s.id, s.name, s.lat, s.lon, s.precision_m, s.level, s.road, as_json(s.shape))
        for key, rank, outdated, s in locations
    ]
    insert(
        db, "REPLACE INTO locations", "post moved rank outdated spot name lat lon precision_m level road shape", rows
    )


def set_aside(db: Db, records: Sequence[PostRecord]) -> int:
    """Store posts that an annotator failed on, and return how many of them are new."""
    rows = [(record.post.id, record.created, record.account, as_json(record.post)) for record in records]
    return insert(db, "IGNORE INTO failures", "id created account line", rows)


def records(db: Db, where: str, *parameters: object) -> list[PostRecord]:
    """Return the posts that meet a test in SQL, as corrected, in the order in which they came."""
    query = f"""SELECT json_group_array(json_array(key, account, relay, fingerprint, created, time, entered, late,
            (SELECT json_group_array(spot) FROM locations WHERE post = key AND moved = posts.moved AND outdated),
            json((SELECT line FROM lines WHERE lines.key = posts.key))))
        FROM posts WHERE {where}"""
    return sorted(_decode_records(db.execute(query, parameters).fetchone()[0]), key=lambda record: record.key)


def lookalikes(db: Db, new: Sequence[Identity], within: int) -> list[Identity]:
    """Return the stored posts that share an id with one of these, or its fingerprint at about its time."""
    prints: defaultdict[int, list[int]] = defaultdict(list)
    for post in new:
        prints[early := (post.created - within) >> _STEP].append(post.fingerprint)
        if (late := (post.created + within) >> _STEP) != early:
            prints[late].append(post.fingerprint)
    source = f"""FROM posts WHERE key IN (
        SELECT posts.key FROM json_each(?1) AS wanted CROSS JOIN posts ON posts.id = wanted.value
        UNION ALL SELECT posts.key FROM json_each(?1) AS wanted CROSS JOIN posts ON original_id = wanted.value
        UNION ALL SELECT posts.key FROM json_each(?2) AS step, json_each(step.value) AS wanted
            CROSS JOIN posts ON created >> {_STEP} = step.key + 0 AND fingerprint = wanted.value)"""
    ids = listed([post.id for post in new] + [post.original_id for post in new if post.original_id])
    return list(map(Identity._make, select(db, ",".join(Identity._fields), source, ids, json.encode(prints).decode())))


def latest(db: Db, limit: int) -> list[StoredPost]:
    """Return the last posts to come from authors who are not muted, oldest first."""
    query = f"SELECT key FROM posts WHERE {NOT_MUTED} ORDER BY key DESC LIMIT ?"
    keys = sorted(key for (key,) in select(db, "key", f"FROM ({query})", limit))
    return [json.decode(line, type=StoredPost) for line in by_key(db, keys)]


def by_id(db: Db, ids: Iterable[str]) -> dict[str, str]:
    """Return the lines of these posts. Of several with one id, it is the last to come."""
    rows = select(db, "key, id, line || ''", f"FROM lines WHERE id IN {EACH}", listed(ids))
    return {name: line for _, name, line in sorted(rows)}


def by_key(db: Db, keys: Sequence[int]) -> list[str]:
    """Return the lines of those posts that are still there, in this order."""
    query = """SELECT group_concat(line, char(10))
        FROM json_each(?) AS wanted CROSS JOIN lines ON lines.key = wanted.value"""
    (lines,) = db.execute(query, (listed(keys),)).fetchone()
    return lines.split("\n") if lines else []


def keys_of(db: Db, ids: Iterable[str]) -> list[int]:
    """Return the keys of the posts with these ids or, with none, of the edits and retweets that stand for them."""
    names = listed(ids)
    for column in "id", "original_id":
        if keys := db.execute(f"SELECT key FROM posts WHERE {column} IN {EACH} ORDER BY key", (names,)).fetchall():
            return [key for (key,) in keys]
    return []


def post_ids(db: Db, source: str) -> list[str]:
    """Return the ids of a source's posts, and of the originals that they retweet or edit."""
    query = """SELECT id FROM posts WHERE source = ?1
        UNION SELECT original_id FROM posts WHERE source = ?1 AND original_id IS NOT NULL"""
    return [name for (name,) in db.execute(query, (source,))]


def last_words(db: Db, spots: Iterable[str]) -> dict[str, LastWord]:
    rows = select(db, "id, time, level, changed, speaker, cleared", f"FROM spots WHERE id IN {EACH}", listed(spots))
    return {spot: LastWord(*word) for spot, *word in rows}


def save_last_words(db: Db, words: Mapping[str, LastWord]) -> None:
    insert(
        db,
        "REPLACE INTO spots",
        "id time level changed speaker cleared",
        [(spot, *word) for spot, word in words.items()],
    )


def _row(r: PostRecord) -> tuple[Any, ...]:
    p = r.post
    created_at = json.encode(p.created_at or from_ms(r.time))[1:-1].decode()
    return (
        *(r.key, p.kind, r.account, r.relay, r.fingerprint, r.created, r.time, r.entered, +r.late),
        *(p.id, created_at, p.author, p.text, p.original_id, p.source, p.poster),
        *(p.author_name, p.url, p.language, as_json(p.point)),
        *(+p.report, p.confidence, +p.unread, p.status, p.level, p.incident, p.direction, p.lanes),
        *map(as_json, (p.places, p.unknown_places, p.cues, p.annotations, p.fields)),
    )
