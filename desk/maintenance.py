"""Work that nobody waits for: indexing what was stored, and deleting what is too old."""

import threading
import time
from contextlib import suppress
from datetime import timedelta
from zoneinfo import ZoneInfo

from ..model.errors import UnavailableError
from ..model.times import from_ms, now_ms
from ..store import blocks, erasure, posts, state, words
from ..store.database import Store
from . import retention

_LAG = 30_000  # Posts that may wait while the desk is busy. A search indexes them in about a quarter of a second.
_REST = 0.25
_EXPIRE_EVERY = 3600
_NIGHT = timedelta(hours=3)


def run(store: Store, closing: threading.Event, keep_days: float | None) -> None:
    """Index and delete until `closing` is set."""
    seen, expired = 0, None
    while expired is None or not closing.wait(_REST):
        with suppress(UnavailableError):  # The store has said why.
            if expired is None or time.monotonic() - expired > _EXPIRE_EVERY:
                elapsed = 0 if expired is None else time.monotonic() - expired
                expired = time.monotonic()
                with store.write(durable=False) as db:
                    believed = retention.believed_time(db, wall := now_ms(), round(1000 * elapsed))
                if keep_days:
                    retention.expire(store, keep_days, believed, wall, closing)
                if elapsed:
                    clear_scraps(store, wall - round(1000 * elapsed), wall)
            with store.borrow() as db:
                busy = (end := posts.end(db)) - seen > blocks.SIZE
            seen = end
            while not closing.is_set() and _index_some(store, _LAG if busy else 0):
                with store.borrow() as db:
                    busy = busy or posts.end(db) > end


def clear_scraps(store: Store, last: int, now: int) -> None:
    """Clear what sources' deletions have left. A large store is slow, and waits for the first call after 3 am."""
    with store.read() as db:
        zone = ZoneInfo(home.timezone if (home := state.home(db)) else "UTC")
    before, after = ((from_ms(time).astimezone(zone) - _NIGHT).date() for time in (last, now))
    erasure.finish(store, may_pause=before != after)


def _index_some(store: Store, lag: int) -> bool:
    """Index a little of what lags. Return whether there was anything to do."""
    with store.borrow() as db:
        behind, unkept = words.behind(db), blocks.unkept(db, posts.end(db) - lag)
    if behind > lag:
        words.index_some(store)
    for number in unkept[:2]:
        with store.read() as db:
            edition, block = blocks.editions(db).get(number, 0), blocks.get(db, number)
        with store.write(durable=False) as db:
            blocks.keep(db, number, edition, block)
    return behind > lag or bool(unkept)
