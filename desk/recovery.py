"""Feeds rules the store's log: to bring them up to date after a restart, or to see the map as it once was."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile

from msgspec.structs import replace

from ..model.alerts import Alert
from ..model.errors import RoadpulseError
from ..model.times import from_ms
from ..store import log, state
from ..store.database import Store
from ..store.log import Position
from ..store.sql import Db
from .conditions import Condition
from .rules import Rules

MOST_REPLAYED = 12_000
"""The most log entries between checkpoints. Rules that have no checkpoint are fed at least this many."""

_BATCH = 1000
_MOST_FOR_THE_PAST = 5_000  # So that a slider can be dragged through a flood.


def recent(db: Db, rules: Rules, clock: int) -> Position:
    """Return the position from which entries may still count for something."""
    return min(log.before(db, clock - rules.lookback), log.back(log.end(db), MOST_REPLAYED))


def replay(db: Db, rules: Rules, start: Position, until: int) -> Iterator[tuple[int, list[Alert]]]:
    """Feed rules the log up to a time. After each batch, yield the time reached and the alerts raised."""
    entries = takewhile(lambda entry: entry.entered <= until, log.read(db, start))
    while batch := list(islice(entries, _BATCH)):
        rules.feed(batch)
        rules.board.changes(batch[-1].entered)
        yield batch[-1].entered, rules.take_alerts()
    if until:
        rules.advance(until)
    rules.board.changes(until)
    yield until, rules.take_alerts()


def catch_up(db: Db, rules: Rules, clock: int) -> Position:
    """Bring new rules to the end of the log, and return where they started. The alerts of that past are dropped."""
    start = _restore(db, rules) or recent(db, rules, clock)
    for _ in replay(db, rules, start, clock):
        pass
    return start


def set_back(store: Store, now: int, tolerance: int) -> None:
    """Turn back a clock that a replay of future posts has left ahead, where every live post would be late."""
    with store.read() as db:
        progress = state.progress(db)
    if progress.clock > now + tolerance:
        with store.write() as db:
            state.save(db, "progress", replace(progress, clock=now))
            state.drop_checkpoints(db)
            log.set_back(db, now)
        logging.getLogger(__name__).warning(
            "This store has posts dated up to %s, which the rules now leave out. If that is not in the future, "
            "check this machine's clock.",
            f"{from_ms(progress.clock):%Y-%m-%d %H:%M} UTC",
        )


class PastConditions:
    """Works out the map at a past time, by feeding a copy of the rules the hours before it. For any thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._rules: Rules | None = None

    def at(self, time: int, running: Rules) -> dict[str, Condition]:
        with self._lock, self._store.read() as db:
            if not self._rules or self._rules.text != running.text:  # Compiling takes longer than all the rest.
                self._rules = Rules(running.text, running.trusted, safe_mode=True)
                self._blank = self._rules.snapshot()
            self._rules.restore(self._blank)
            start = max(log.before(db, time - running.lookback), log.back(log.before(db, time), _MOST_FOR_THE_PAST))
            for _ in replay(db, self._rules, start, time):
                pass
            return dict(self._rules.board.conditions)


def _restore(db: Db, rules: Rules) -> Position | None:
    for position, snapshot in state.checkpoints(db):
        with suppress(RoadpulseError):  # It was made by other rules, or by another release.
            rules.restore(snapshot)
            return position
    return None
