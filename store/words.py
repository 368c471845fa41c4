"""The index of words. It is built behind the posts, and a search first brings it up to them."""

import re

import numpy as np

from ..model.errors import RoadpulseError
from . import posts, state
from .blocks import Array
from .database import Store
from .sql import EACH, UNSPACED, Db, spaced

MOST_WORDS = 32

_STEP = 2000  # Posts in one transaction, which receivers have to wait for.
_PAGES = 100  # The same, for a merge.
_TERM = re.compile(r'["“]([^"“”]*)["”]|([^\s"“”]+)')
# Only a text in such a script is worth a call to Python.
_TEXTS = f"key, iif(text GLOB '*[{UNSPACED}]*', spaced(text), text) FROM texts"
_AS_INDEXED = str.maketrans({"\0": " ", "\u200c": "", "\u200d": "", "\ufe0f": " "})


def behind(db: Db) -> int:
    """Return how many posts are not indexed yet."""
    return posts.end(db) - _end(db)


def index_some(store: Store) -> None:
    with store.write(durable=False) as db:
        start = _end(db)
        end = min(start + _STEP, posts.end(db))
        db.execute(f"INSERT INTO words (rowid, text) SELECT {_TEXTS} WHERE key > ? AND key <= ?", (start, end))
        state.save(db, "indexed", end)


def catch_up(store: Store) -> None:
    """Index every stored post, unless the store is only being read."""
    if store.read_only:
        return
    with store.read() as db:
        start, end = _end(db), posts.end(db)
    for _ in range(start, end, _STEP):
        index_some(store)


def matching(db: Db, text: str, *, read_only: bool = False) -> Array:
    """Return the keys of the posts that have all the words. Quotation marks make a phrase; nothing else is syntax."""
    terms = dict.fromkeys(phrase or word for phrase, word in _TERM.findall(text.translate(_AS_INDEXED)))
    if sum(len(re.findall(r"(?:[^\W_]|[\u0300-\u1cff])+", term)) for term in terms) > MOST_WORDS:
        raise RoadpulseError(f"Search for at most {MOST_WORDS} words.")
    query = " ".join(f'"{spaced(term)}"' for term in terms).encode(errors="replace").decode() or '""'
    found = "SELECT rowid FROM words WHERE words MATCH ?1"
    if read_only and behind(db):  # The rest are indexed in memory.
        (definition,) = db.execute("SELECT sql FROM sqlite_master WHERE name = 'words'").fetchone()
        db.executescript(f"PRAGMA temp_store = MEMORY; {definition.replace('words', 'temp.rest', 1)}")
        db.execute(f"INSERT INTO rest (rowid, text) SELECT {_TEXTS} WHERE key > ?", (_end(db),))
        found += " UNION SELECT rowid FROM rest WHERE rest MATCH ?1"
    (keys,) = db.execute(f"SELECT group_concat(rowid) FROM ({found})", (query,)).fetchone()
    return np.fromstring(keys or "", np.int64, sep=",")


def maybe_by(db: Db, account: str) -> str:
    """Return the `listed` keys of the posts that an account wrote, passed on or is credited with, and some others."""
    names = {account, account.partition(":")[2] or account, account.rpartition(":")[2]}
    typed = spaced(account.rpartition(":")[2].translate(_AS_INDEXED).replace('"', " "))
    query = " OR ".join([*(f"zq{name.encode().hex()}" for name in names), f'"rt {typed}"*', f'"mt {typed}"*'])
    found = "SELECT rowid AS key FROM words WHERE words MATCH ? UNION ALL SELECT key FROM posts WHERE key > ?"
    return db.execute(f"SELECT json_group_array(key) FROM ({found})", (query, _end(db))).fetchone()[0]


def remove(db: Db, keys: str) -> None:
    """Take posts out of the index by their `listed` keys. Call it before they are deleted."""
    db.execute(
        f"INSERT INTO words (words, rowid, text) SELECT 'delete', {_TEXTS} WHERE key IN {EACH} AND key <= ?",
        (keys, _end(db)),
    )


def restore(db: Db, key: int) -> None:
    """Index a post again, after it was removed and its text has changed."""
    db.execute(f"INSERT INTO words (rowid, text) SELECT {_TEXTS} WHERE key = ? AND key <= ?", (key, _end(db)))


def compact(store: Store) -> None:
    """Merge the index into one segment. Until then a removed word stays in it, marked as deleted."""
    pages = -_PAGES  # A negative number starts such a merge, and a positive one goes on with it.
    while True:
        with store.write(durable=False) as db:
            before = db.total_changes
            db.execute("INSERT INTO words (words, rank) VALUES ('merge', ?)", (pages,))
            if db.total_changes - before < 2:
                return
        pages = _PAGES


def _end(db: Db) -> int:
    return state.load(db, "indexed", int) or 0
