"""Deleting posts, and leaving no trace of them in the file. It goes in short transactions, so that writers go on."""

import logging
import sqlite3
import time
from collections.abc import Iterator, Sequence

from ..model.errors import UnavailableError
from . import blocks, log, state, words
from .database import Store
from .sql import EACH, Db, listed

_STEP = 500  # Rows in one transaction.
SCRAPS = "scraps"
"""The name in `state` of whether forgotten posts may have left scraps in the file."""

_SMALL = 50_000_000  # Bytes that can be written anew in a moment.
_READER_SECONDS = 40  # How long to wait for readers. The longest is a backtest.


def erase(db: Db, keys: Sequence[int]) -> None:
    """Delete posts by their keys."""
    words.remove(db, listed(keys))
    blocks.outdate(db, keys)
    for table, column in ("locations", "post"), ("sightings", "post"), ("posts", "key"):
        db.execute(f"DELETE FROM {table} WHERE {column} IN {EACH}", (listed(keys),))


def expire(store: Store, before: int) -> Iterator[tuple[str, int]]:
    """Delete all that is older than a time. After each transaction, yield a table and how many of its rows went."""
    with store.read() as db:
        position = log.before(db, before)
        keys = [key for (key,) in db.execute("SELECT key FROM posts WHERE time < ? ORDER BY key", (before,))]
    for table, old, values in [
        ("checkpoints", "post <= ? AND event <= ?", position),
        ("events", "key <= ?", [position.event]),
        # Without its alerts, an incident that is still open would be announced again.
        ("alerts", "time < ? AND coalesce(incident_id, '') NOT IN (SELECT id FROM tracks)", [before]),
        ("incidents", "started < ?1 AND ended < ?1", [before]),
        ("actions", "time < ? AND incident NOT IN (SELECT id FROM incidents)", [before]),
        ("outbox", "queued < ?", [before]),
        ("forgotten", "until < ?", [before]),
        ("failures", "created < ?", [before]),
    ]:
        deleted = _STEP
        while deleted == _STEP:
            with store.write(durable=False) as db:
                some = f"SELECT rowid FROM {table} WHERE {old} LIMIT {_STEP}"
                deleted = db.execute(f"DELETE FROM {table} WHERE rowid IN ({some})", values).rowcount
            yield table, deleted
    for start in range(0, len(keys), _STEP):
        with store.write(durable=False) as db:
            erase(db, some := keys[start : start + _STEP])
        yield "posts", len(some)


def scrub(store: Store) -> None:
    """Clear what deleting leaves behind: words in the index, scraps within pages, and copies in the journal.

    Only writing the file anew clears the scraps, and writers wait meanwhile.
    """
    words.compact(store)
    _write_anew(store)
    _empty_journal(store)


def finish(store: Store, *, may_pause: bool = True) -> None:
    """Scrub the store if forgotten posts may have left scraps. A large one is left as it is unless it `may_pause`."""
    with store.read() as db:
        has_scraps = state.load(db, SCRAPS, bool)
        (size,) = db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()
    if has_scraps and size < _SMALL:
        scrub(store)
    elif has_scraps and may_pause:
        logging.getLogger(__name__).info("Writing %s anew, to clear the scraps of forgotten posts.", store.path)
        scrub(store)
    elif has_scraps:
        words.compact(store)
        _empty_journal(store)


def _write_anew(store: Store) -> None:
    try:
        with store.borrow() as db:
            db.execute("VACUUM")
            state.save(db, SCRAPS, False)
    except sqlite3.OperationalError as error:
        raise UnavailableError(f"The posts are deleted, but the file was not written anew: {error}.") from error


def _empty_journal(store: Store) -> None:
    deadline = time.monotonic() + _READER_SECONDS
    while not store.empty_journal():
        if time.monotonic() > deadline:
            raise UnavailableError(
                f"The posts are deleted, but a program that is reading the store keeps copies in {store.path}-wal. "
                "Close it, and ask again."
            )
        time.sleep(0.1)
