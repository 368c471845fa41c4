"""Feeds rules the store's log: to bring them up to date after a restart, or to see the map as it once was."""

import logging
import threading
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Literal

from ..cep.errors import SnapshotError
from ..model.alerts import Alert
from ..model.errors import RoadpulseError, UnavailableError
from ..model.incidents import TrackedIncident
from ..model.times import from_ms
from ..store import blocks, incidents, log, posts, state
from ..store.database import Store
from ..store.incidents import IncidentFilter
from ..store.log import Position
from ..store.sql import Db
from .conditions import Condition, MapView
from .incidents import revision
from .rules import Rules

MOST_REPLAYED = 12_000
"""Rules that have no checkpoint are fed at least this many entries, which is more than come between two."""

MOST_FOR_TOTALS = 200_000
"""The same, for rules with totals or tables, which look back without end. That many take some seconds."""

Moment = Literal["busy", "idle", "closing"]

_CHECKPOINT_AFTER: dict[Moment, int] = {"busy": 8000, "idle": 1000, "closing": 1}  # Log entries.
_BATCH = 1000
_MOST_CLOCK_ERROR = 86_400_000  # Posts from further ahead may be days old by now.
_MOST_FOR_THE_PAST = 5_000  # So that a slider can be dragged through a flood.


class Checkpoints:
    """Saves the rules' memory now and then, so that a restart or a correction need not feed them much of the log."""

    def __init__(self, last: Position, position: Position) -> None:
        self.position = position
        """Where the log ends."""
        self._last = last
        self._cost = 0  # In entries. A large checkpoint is taken seldom.

    def take(self, store: Store, rules: Rules, moment: Moment) -> None:
        """Take one if enough has entered since the last."""
        due = max(_CHECKPOINT_AFTER[moment], 0 if moment == "closing" else self._cost)
        if self.position.entries - self._last.entries >= due:
            self._last = self.position
            with suppress(UnavailableError, SnapshotError):  # The desk can go on without one.
                snapshot = rules.snapshot()
                with store.write(durable=False) as db:
                    state.add_checkpoint(db, self.position, snapshot)
                self._cost = min(len(snapshot) // 100, 200_000)


def recent(db: Db, rules: Rules, clock: int) -> Position:
    """Return the position from which entries may still count for something."""
    entries = MOST_FOR_TOTALS if rules.expansion.keeps_totals else MOST_REPLAYED
    return min(log.before(db, clock - rules.lookback), log.back(log.end(db), entries))


def replay(db: Db, rules: Rules, start: Position, until: int, post_clock: int) -> Iterator[tuple[int, list[Alert]]]:
    """Feed rules the log up to a time. After each batch, yield the time reached and the alerts raised."""
    entries = takewhile(lambda entry: entry.entered <= until, log.read(db, start))
    while batch := list(islice(entries, _BATCH)):
        rules.feed(batch)
        rules.board.changes(batch[-1].entered)
        rules.tracker.take_changes()
        yield batch[-1].entered, rules.take_alerts()
    if until:
        rules.advance(until, min(until, post_clock))
    rules.board.changes(until)
    yield until, rules.take_alerts()


def catch_up(db: Db, rules: Rules) -> Position:
    """Bring new rules to the end of the log, and return where they started. The alerts of that past are dropped."""
    progress = state.progress(db)
    start = _restore(db, rules) or recent(db, rules, progress.clock)
    for _ in replay(db, rules, start, progress.clock, progress.post_clock):
        pass
    # The tracker that was fed the past knows nothing of what operators did. The stored one does.
    rules.tracker = revision.load_tracker(db, rules.trust)
    return start


def set_back(db: Db, rules: Rules, now: int, lateness: int) -> None:
    """Turn the clock back to the last post that is not dated in the future. What had run ahead counts as late."""
    progress, future = state.progress(db), now + lateness
    if progress.post_clock > future:
        _redate_own_posts(db, now)
        query = "SELECT coalesce(max(time) FILTER (WHERE time <= ?), 0), coalesce(max(time), 0) FROM posts"
        progress.post_clock, latest = db.execute(query, (future,)).fetchone()
        if latest > future:
            logging.getLogger(__name__).warning(
                "This store has posts dated up to %s, which the rules now leave out. If that is not in the future, "
                "check this machine's clock.",
                f"{from_ms(latest):%Y-%m-%d %H:%M} UTC",
            )
    progress.clock = progress.post_clock
    state.save(db, "progress", progress)
    state.drop_checkpoints(db)
    log.set_back(db, progress.clock)
    revision.rework(db, rules.tracker, incidents.ids(db, IncidentFilter(since=progress.clock)), progress.clock)


class PastMap:
    """Works out the map at a past time, from the incidents as they were and a copy of the rules. For any thread."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._lock = threading.Lock()
        self._rules: Rules | None = None

    def at(self, time: int, running: Rules) -> tuple[list[TrackedIncident], dict[str, Condition]]:
        """Return the incidents that were open, and the conditions."""
        with self._lock, self._store.read() as db:
            if not self._rules or self._rules.text != running.text:  # Compiling takes longer than all the rest.
                self._rules = Rules(running.text, running.trust, running.language, safe_mode=True)
                self._blank = self._rules.snapshot()
            (rules := self._rules).restore(self._blank)
            start = max(log.before(db, time - rules.lookback), log.back(log.before(db, time), _MOST_FOR_THE_PAST))
            for _ in replay(db, rules, start, time, time):
                pass
            view, were_open = MapView(), revision.open_at(db, rules.trust, time)
            view.update(were_open, rules.board, rules.board.conditions)
            return were_open, view.conditions


def _redate_own_posts(db: Db, now: int) -> None:
    """Give the present time to the posts that this machine dated while its clock was fast, and to their alerts."""
    ahead = "time > ?1 AND time <= ?1 + ?2"
    query = f"UPDATE posts SET time = ?1 WHERE {ahead} AND {posts.DATED_HERE} RETURNING key"
    if keys := [key for (key,) in db.execute(query, (now, _MOST_CLOCK_ERROR))]:
        blocks.outdate(db, keys)
        db.execute(f"UPDATE alerts SET time = ?1 WHERE {ahead}", (now, _MOST_CLOCK_ERROR))


def _restore(db: Db, rules: Rules) -> Position | None:
    for position, snapshot in state.checkpoints(db):
        with suppress(RoadpulseError):  # It was made by other rules, or by another release.
            rules.restore(snapshot)
            return position
    return None
