"""The store's change feed, which each copy in another database reads from a bookmark of its own."""

import secrets
from collections.abc import Iterable
from typing import NamedTuple

from .sql import EACH, Db, last_key, listed, select

_PAGE = 500


class Bookmark(NamedTuple):
    url: str
    prefix: str  # Before the keys of this store's posts, since several stores may share a copy.
    post: int
    change: int


class CopyUpdate(NamedTuple):
    """What a copy lacks: it is to delete the `stale` posts, and then to write the `lines`. Both are by key."""

    stale: list[int]
    lines: dict[int, str]
    bookmark: Bookmark  # Where that takes it.


def open_bookmark(db: Db, url: str) -> Bookmark:
    """Return a copy's bookmark. A new copy starts at the store's first post, and changes are kept for it from now."""
    start = url, f"{secrets.token_hex(4)}x", 0, last_key(db, "changes")
    db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?, ?, ?)", start)
    return Bookmark(*db.execute("SELECT * FROM copies WHERE url = ?", (url,)).fetchone())


def next_update(db: Db, at: Bookmark) -> CopyUpdate:
    """Return a page of what has happened since a bookmark. Only reports that are not dismissed have lines."""
    query = "SELECT number, post FROM changes WHERE number > ? ORDER BY number LIMIT ?"
    changes = db.execute(query, (at.change, _PAGE)).fetchall()
    stale = sorted({key for _, key in changes})
    page = "FROM (SELECT key FROM posts WHERE key > ? AND kind != 'other' ORDER BY key LIMIT ?)"
    new = [key for (key,) in select(db, "key", page, at.post, _PAGE)]
    source = f"FROM lines WHERE key IN (SELECT key FROM posts WHERE key IN {EACH} AND kind != 'other')"
    shown = f"{source} AND json_extract(line, '$.dismissed') IS NULL"
    lines = select(db, "key, line || ''", shown, listed(stale + new))  # As text, or SQLite would nest it as JSON.
    post = max(new) if len(new) == _PAGE else last_key(db, "posts")
    change = changes[-1][0] if changes else at.change
    return CopyUpdate(stale, dict(sorted(lines)), at._replace(post=post, change=change))


def note_changes(db: Db, keys: Iterable[int]) -> None:
    """Have the copies take these posts again, though their own rows are as they were."""
    reports = f"SELECT key FROM posts WHERE key IN {EACH} AND kind != 'other' AND EXISTS (SELECT 1 FROM copies)"
    db.execute(f"INSERT INTO changes (post) {reports}", (listed(keys),))


def save_bookmark(db: Db, bookmark: Bookmark) -> None:
    db.execute("REPLACE INTO copies VALUES (?, ?, ?, ?)", bookmark)
    db.execute("DELETE FROM changes WHERE number <= (SELECT min(change) FROM copies)")
