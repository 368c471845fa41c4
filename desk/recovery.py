"""Brings rules to where the store's log left off. A checkpoint spares feeding them all of it."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress

import msgspec
from msgspec.structs import replace

from ..cep.errors import SnapshotError
from ..model.errors import RoadpulseError
from ..model.times import from_ms
from ..store import checkpoints, corrections, log, posts, state
from ..store.database import Db, Store
from ..store.log import Entry
from .admission import Progress
from .limits import LAST_TIME
from .rules import Rules, Snapshot

EVERY = 12_000
"""The most events before the first checkpoint, so rules that have none are fed at least this many."""


_HOUR = 3_600_000
_DAYS = {"day": 1, "week": 7, "month": 31, "year": 366}
_UNITS = {"": 1, "sec": 1000, "min": 60_000, "hour": _HOUR} | {unit: days * 24 * _HOUR for unit, days in _DAYS.items()}
_SPAN = re.compile(rf"\b(\d{{1,12}})l?\s*({'|'.join(reversed(_UNITS))})", re.IGNORECASE | re.ASCII)


class _Checkpoint(msgspec.Struct):
    trusted: list[str]
    snapshot: Snapshot


def snapshot(rules: Rules) -> bytes:
    try:
        return msgspec.msgpack.encode(_Checkpoint(rules.trusted, rules.snapshot()))
    except RecursionError as error:
        raise SnapshotError("The rules hold a value that is nested too deeply to be saved.") from error


def gap_after(snapshot: bytes) -> int:
    """The fewest events before the next checkpoint: enough to pay for a large one, and few enough for a restart."""
    return min(len(snapshot) // 100, 200_000)


def memory(rules: Rules) -> int:
    """How far back their windows are taken to reach: twice the longest span in their text, as one may feed another."""
    spans = (int(number) * _UNITS[unit.lower()] for number, unit in _SPAN.findall(rules.text))
    return min(2 * max([_HOUR, *spans]), LAST_TIME)


def recent(db: Db, rules: Rules, clock: int) -> int:
    """The position from which events may still count for something."""
    return max(0, min(log.before(db, clock - memory(rules)), log.end(db) - EVERY))


def heeded(db: Db, after: int, clock: int) -> Iterator[list[Entry]]:
    """The log as operators have corrected it, in batches, less what a clock that was set back has left ahead of it."""
    batches = map(corrections.hidden(db).without, log.read(db, after))
    return filter(None, ([entry for entry in entries if entry.time <= clock] for entries in batches))


def set_back(store: Store, now: int, tolerance: int) -> None:
    """A replay of future posts leaves the clock ahead, where every live post would be late. No post is changed."""
    with store.read() as db:
        progress = state.load(db, "progress", Progress)
    if progress and progress.clock > now + tolerance:
        with store.write() as db:
            state.save(db, "progress", replace(progress, clock=now))
            checkpoints.drop_later_than(db, now)
            posts.unreport_later_than(db, now)
        logging.getLogger(__name__).warning(
            "This store has posts dated up to %s, which the rules now leave out. If that is not in the future, "
            "check this machine's clock.",
            f"{from_ms(progress.clock):%Y-%m-%d %H:%M} UTC",
        )


def catch_up(db: Db, rules: Rules, clock: int) -> int:
    """Returns the position that it started from. The alerts of the past are dropped: they have had their time."""
    start = _restore(db, rules)
    start = recent(db, rules, clock) if start is None else start
    for entries in heeded(db, start, clock):
        rules.feed(entries)
        rules.take_alerts()
        rules.board.changes(entries[-1].time)
    if clock:
        rules.advance(clock)
    rules.take_alerts()
    rules.board.changes(clock)
    return start


def _restore(db: Db, rules: Rules) -> int | None:
    for position, data in checkpoints.newest_first(db):
        with suppress(msgspec.DecodeError, RoadpulseError):  # It was made by other rules, or by another release.
            saved = msgspec.msgpack.decode(data, type=_Checkpoint)
            if saved.trusted == rules.trusted:
                rules.restore(saved.snapshot)
                return position
    return None
