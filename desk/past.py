"""What the desk showed at a past time, worked out by feeding its rules the hours before."""

import threading

from ..store import alerts, log
from ..store.alerts import AlertFilter
from ..store.search import Filter, Search
from . import recovery
from .desk import RECENT, Changes, Desk
from .rules import Rules

_MOST_EVENTS = 10_000  # So that a slider can be dragged through a flood.


class Past:
    """For any thread."""

    def __init__(self, desk: Desk, search: Search) -> None:
        self._desk = desk
        self._search = search
        self._turn = threading.Lock()
        self._rules: Rules | None = None

    def at(self, time: int) -> Changes:
        time = min(time, clock := self._desk.progress.clock)
        with self._turn, self._desk.store.read() as db:
            rules = self._blank_rules()
            start = max(log.before(db, time - recovery.memory(rules)), log.before(db, time) - _MOST_EVENTS)
            for entries in recovery.heeded(db, start, clock):
                rules.feed(entry for entry in entries if entry.time <= time)
                if entries[-1].time > time:
                    break
            rules.advance(time)
            rules.take_alerts()
            rules.board.changes(time)
            conditions = dict(rules.board.conditions)
            raised, _ = alerts.page(db, AlertFilter(until=time + 1), RECENT)
        found = self._search.find(Filter(kinds=("report", "planned", "other"), until=time + 1), RECENT)
        return Changes(time, found.lines[::-1], conditions, raised[::-1], whole=True)

    def _blank_rules(self) -> Rules:
        """Compiling takes longer than all the rest."""
        live = self._desk.rules
        if not self._rules or self._rules.text != live.text:
            self._rules = Rules(live.text, live.trusted, careful=True)
            self._blank = self._rules.snapshot()
        self._rules.restore(self._blank)
        return self._rules
