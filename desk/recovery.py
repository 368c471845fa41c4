"""Brings rules to where the store's log left off. A checkpoint spares feeding them all of it."""

from contextlib import suppress

import msgspec

from ..store import log, state
from ..store.database import Db
from ..transport.errors import RoadpulseError
from .rules import Rules, Snapshot

_NAME = "checkpoint"


class _Checkpoint(msgspec.Struct):
    position: int
    trusted: list[str]
    snapshot: Snapshot


def checkpoint(db: Db, rules: Rules) -> None:
    state.save(db, _NAME, _Checkpoint(log.end(db), rules.trusted, rules.snapshot()))


def catch_up(db: Db, rules: Rules, clock: int) -> None:
    """The alerts of the past are dropped: they were stored with the entries that raised them."""
    position = 0
    with suppress(msgspec.DecodeError, RoadpulseError):  # It was made by other rules, or by another release.
        saved = state.load(db, _NAME, _Checkpoint)
        if saved and saved.trusted == rules.trusted:
            rules.restore(saved.snapshot)
            position = saved.position
    for entries in log.read(db, position):
        rules.feed(entries)
        rules.take_alerts()
        rules.board.changes(entries[-1].time)
    if clock:
        rules.advance(clock)
    rules.take_alerts()
    rules.board.changes(clock)
