"""Alerts out to people. The store is the queue: each target has a bookmark there, and a thread that moves it on."""

import logging
import re
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ..model.alerts import Alert
from ..model.errors import UnavailableError
from ..store import alerts, state
from ..store.database import Store
from ..store.sql import Db, last_key
from ..transport.health import Health, Outage, doubling, health_of
from .desk import Desk
from .processor import Changes
from .services import SECONDS, Send

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0


class Target(NamedTuple):
    send: Send
    rules: Sequence[str] = ()  # None named means all.


class Notifier:
    """Sends each target the alerts that are raised while it is listed, in order. Make it before the desk starts.

    A desk that sends nothing needs one too, with no targets, or a later run would send that desk's alerts.
    """

    def __init__(self, desk: Desk, targets: Mapping[str, Target]) -> None:
        self._store = desk.store
        self._closing = threading.Event()
        self._outages = {name: Outage() for name in targets}
        self._bookmarks = _open_bookmarks(desk.store, targets)
        self._news = {name: threading.Event() for name in targets}
        self._threads = [
            threading.Thread(target=self._serve, args=each, name="notify", daemon=True) for each in targets.items()
        ]
        for name, target in targets.items():
            for rule in target.rules:
                if not re.search(rf"""(?i)\b{re.escape(rule)}(Alert\b|['"])""", desk.rules.text):
                    log.warning("%s is to be told of %r alerts, but the rules have none of that name.", name, rule)
        desk.watch(self._notice)
        for thread in self._threads:
            thread.start()

    @property
    def health(self) -> Health:
        return health_of(*self._outages.values())

    def caught_up(self) -> bool:
        """Tell whether every target has had every stored alert."""
        with self._store.read() as db:
            return not any(self._waiting(db, name) for name in self._outages)

    def close(self) -> None:
        """Stop once the messages on their way have arrived. The next run sends the rest."""
        self._closing.set()
        self._wake()
        for thread in self._threads:
            thread.join(2 * SECONDS)

    def _notice(self, changes: Changes) -> None:
        if changes.alerts or changes.whole:
            self._wake()

    def _wake(self) -> None:
        for news in self._news.values():
            news.set()

    def _serve(self, name: str, target: Target) -> None:
        outage, pauses = self._outages[name], doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
        while not self._closing.is_set():
            self._news[name].clear()
            try:
                more = self._send_some(name, target)
            except Exception as error:
                cause = error if isinstance(error, UnavailableError) else type(error).__name__  # It may quote the URL.
                if outage.health.ok:
                    pauses = doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
                outage.note(f"Notifications to {name} are failing: {cause}. They are kept, and tried again.")
                self._closing.wait(next(pauses))
            else:
                if not more and not self._closing.is_set():
                    self._news[name].wait()

    def _send_some(self, name: str, target: Target) -> bool:
        with self._store.read() as db:
            waiting = self._waiting(db, name)
        for bookmark, number, alert in waiting:
            if self._closing.is_set():
                break
            if alert and (not target.rules or alert.rule.lower() in map(str.lower, target.rules)):
                target.send(alert)
            elif number != waiting[-1][1]:
                self._bookmarks[bookmark] = number
                continue
            self._bookmarks[bookmark] = number
            with suppress(UnavailableError), self._store.write(durable=False) as db:  # The store says why.
                state.save(db, alerts.BOOKMARKS, self._bookmarks)
                told = min(self._bookmarks[_amendments(each)] for each in self._outages)
                db.execute("DELETE FROM amendments WHERE key <= ?", (told,))
            self._outages[name].end(f"Notifications to {name} work again.")
        if not waiting:
            self._outages[name].end()  # The alert that failed has been forgotten since.
        return bool(waiting)

    def _waiting(self, db: Db, name: str) -> list[tuple[str, int, Alert | None]]:
        """Return what a target has yet to get, each with its bookmark and its number there. None is to be passed over.

        Amendments go first, and only for the alerts that it has had. It gets any other alert as that now stands.
        """
        had, amendments = self._bookmarks[name], _amendments(name)
        amended = alerts.amendments(db, self._bookmarks[amendments])
        return [(amendments, number, _reworded(alert) if key <= had else None) for number, key, alert in amended] or [
            (name, key, None if alert.withdrawn else alert) for key, alert in alerts.after(db, had, 100)
        ]


def _amendments(name: str) -> str:
    """Return the name of a target's bookmark among the amendments."""
    return f"{name}\namendments"


def _reworded(alert: Alert) -> Alert:
    return replace(alert, message=f"{'Withdrawn' if alert.withdrawn else 'Correction'}: {alert.message}")


def _open_bookmarks(store: Store, names: Mapping[str, object]) -> dict[str, int]:
    with store.read() as db:
        before = state.load(db, alerts.BOOKMARKS, dict[str, int]) or {}
        last, amended = last_key(db, "alerts"), last_key(db, "amendments")
    for name, number in before.items():
        if name not in names and "\n" not in name and number < last:
            log.warning("This run does not notify %s, so the alerts that waited for it will not be sent.", name)
    bookmarks = {name: before.get(name, last) for name in names}
    bookmarks |= {_amendments(name): before.get(_amendments(name), amended) for name in names}
    if bookmarks != before:
        with store.write() as db:
            state.save(db, alerts.BOOKMARKS, bookmarks)
            db.execute("DELETE FROM amendments WHERE NOT ?", (len(names),))
    return bookmarks
