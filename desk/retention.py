"""Deletes what is older than `keep_days`, by a clock that one wrong reading cannot move."""

import logging
import threading
from collections import Counter

from ..model.times import from_ms
from ..store import erasure, posts, state
from ..store.database import Store
from ..store.sql import Db

log = logging.getLogger(__name__)

_DAY = 86_400_000
_BELIEVED_JUMP = 2 * _DAY
_WITNESSES = 3  # Posts that must bear out a longer jump.


def believed_time(db: Db, wall: int, elapsed: int) -> int:
    """Return the time that retention goes by, and keep it for the next call, which may be in another run.

    That is the wall clock, unless it has jumped far ahead since the last call and no posts bear it out. Then it is the
    last time believed, plus the milliseconds that this process has seen go by since.
    """
    last = state.load(db, state.BELIEVED_TIME, int) or wall
    latest = "SELECT created, source FROM posts ORDER BY key DESC LIMIT 1000"
    query = f"SELECT count(*) FROM ({latest}) WHERE NOT {posts.DATED_HERE} AND abs(created - ?) < {_DAY}"
    is_credible = wall - last <= _BELIEVED_JUMP or db.execute(query, (wall,)).fetchone()[0] >= _WITNESSES
    state.save(db, state.BELIEVED_TIME, believed := wall if is_credible else min(wall, last + elapsed))
    return believed


def expire(store: Store, keep_days: float, believed: int, wall: int, closing: threading.Event) -> None:
    """Delete what is too old, and say what that was."""
    if believed < wall:
        log.warning(
            "This machine's clock says %s, far ahead of when the store was last used. Until new posts bear that out, "
            "keep_days counts back from %s.",
            *(f"{from_ms(time):%Y-%m-%d}" for time in (wall, believed)),
        )
    before, deleted = believed - round(keep_days * _DAY), Counter[str]()
    for table, count in erasure.expire(store, before):
        deleted[table] += count
        if closing.is_set():
            break
    if listed := [
        f"{table} {deleted[table]:,}" for table in ("posts", "events", "incidents", "alerts") if deleted[table]
    ]:
        log.info("Deleted what is older than %s: %s.", f"{from_ms(before):%Y-%m-%d %H:%M} UTC", ", ".join(listed))
