"""Deleting posts, and leaving no trace of them in the file. It goes in short transactions, so that writers go on."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence

from ..model.errors import UnavailableError
from . import blocks, log, state, words
from .bulk import EACH, listed
from .database import Db, Store

_POSTS = 500
_LOG_ROWS = 10
_SCRAPS = "scraps"
_SMALL = 50_000_000  # Bytes that can be written anew while receivers wait.
_PATIENCE = 40  # Seconds to wait for readers. The longest is a trial of rules.


def erase(store: Store, doomed: Sequence[tuple[int, int]]) -> Iterator[None]:
    """Takes each post's key and position, in order. It yields after each transaction."""
    start = 0
    while start < len(doomed):
        positions: set[int] = set()
        keys: set[int] = set()
        for key, position in doomed[start : start + _POSTS]:
            if len(positions) == _LOG_ROWS and position not in positions:
                break
            keys.add(key)
            positions.add(position)
        with store.write(durable=False) as db:
            _erase(db, keys, positions)
        start += len(keys)
        yield


def expire(store: Store, before: int) -> Iterator[None]:
    """Deletes all that is older than a time. It yields after each transaction."""
    for table, column, step in [
        ("checkpoints", "time", 1),
        ("log", "time", _LOG_ROWS),
        ("alerts", "time", _POSTS),
        ("failures", "created", _POSTS),
    ]:
        old = f"SELECT rowid FROM {table} WHERE {column} < ? LIMIT {step}"
        deleted = step
        while deleted == step:
            with store.write(durable=False) as db:
                deleted = db.execute(f"DELETE FROM {table} WHERE rowid IN ({old})", (before,)).rowcount
            yield
    with store.read() as db:
        doomed = db.execute("SELECT key, position FROM posts WHERE time < ? ORDER BY key", (before,)).fetchall()
    yield from erase(store, doomed)


def scrub(store: Store, *, alone: bool) -> None:
    """Clears what deleting leaves behind: words in the index, copies in the journal, and scraps within pages.

    Only writing the file anew clears the scraps. Unless we are `alone`, a large file has to wait for `finish`.
    """
    with store.write() as db:
        state.save(db, _SCRAPS, True)
        (size,) = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    words.compact(store)
    if alone or size < _SMALL:
        _write_anew(store)
    _empty_journal(store)


def finish(store: Store) -> None:
    """For when nothing else waits for the store."""
    with store.read() as db:
        has_scraps = state.load(db, _SCRAPS, bool)
    if has_scraps:
        logging.getLogger(__name__).info("Writing %s anew, to clear the last scraps of forgotten posts.", store.path)
        scrub(store, alone=True)


def _write_anew(store: Store) -> None:
    try:
        with store.borrow() as db:
            db.execute("VACUUM")
            state.save(db, _SCRAPS, False)
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"The posts are deleted, but the file was not written anew: {error}.") from error


def _empty_journal(store: Store) -> None:
    deadline = time.monotonic() + _PATIENCE
    while not store.empty_journal():
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"The posts are deleted, but a program that is reading the store keeps copies in {store.path}-wal. "
                "Close it, and ask again."
            )
        time.sleep(0.1)


def _erase(db: Db, keys: set[int], positions: set[int]) -> None:
    each = listed(keys)
    words.remove(db, each)
    blocks.outdate(db, keys)
    log.rewrite(db, positions, lambda entries: [entry for entry in entries if entry.post not in keys])
    db.execute(f"DELETE FROM dismissed WHERE key IN {EACH}", (each,))
    db.execute(f"DELETE FROM posts WHERE key IN {EACH}", (each,))
