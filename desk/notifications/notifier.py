"""Sends what waits in the store's outbox. Each target has a thread, so a slow one holds up nothing else."""

import logging
import re
import threading
import time
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from msgspec.structs import replace

from ...model.alerts import Alert
from ...model.errors import DeliveryRefusedError, UnavailableError
from ...model.incidents import ACTIVE
from ...model.times import now_ms, to_ms
from ...store import incidents, outbox
from ...store.outbox import Notification
from ...transport.health import Health, Outage, doubling, health_of
from ..desk import Desk
from ..language import Language
from ..processor import Changes
from .services import AMENDMENT, SECONDS, Send
from .subscriptions import BULLETIN, POLL_SECONDS, TargetSubscription
from .summary import summarise

log = logging.getLogger(__name__)

_FIRST_PAUSE, _LONGEST_PAUSE = 0.5, 60.0
_STALE = 15 * 60_000  # How old a notification must be, after an outage, to go into a summary.
_FEWEST_SUMMARISED = 3
_BATCH = 5000
_REFUSAL_SHOWN_SECONDS = 3600


class Target(NamedTuple):
    send: Send
    rules: Sequence[str] = ()  # None named means all.
    key: str = ""  # What the store knows it by, if not by its name.
    pause_seconds: float = 0  # Between two messages, for a service that limits their rate.
    subscription: TargetSubscription | None = None
    url_mark: int | None = None  # One-way. By this it is known again under another name.


class Notifier:
    """Sends each target, by name, the alerts that are raised while it is listed. Make it before the desk starts.

    A desk that sends nothing needs one too, with no targets, or a later run would send that desk's alerts.
    """

    def __init__(self, desk: Desk, targets: Mapping[str, Target]) -> None:
        self._closing = threading.Event()
        self._store = desk.store
        self._senders = [_Sender(desk, name, target, self._closing) for name, target in targets.items()]
        with desk.store.write() as db:
            # A replay into a live desk's store leaves that desk's targets alone.
            listed = [outbox.Listing(each.key, each.name, targets[each.name].url_mark) for each in self._senders]
            dropped = outbox.set_targets(db, listed, drop_others=desk.live)
        for name, count in dropped:
            log.warning("%s is no longer notified, so the %d alerts that waited for it will not be sent.", name, count)
        for name, target in targets.items():
            for rule in target.rules:
                is_named = re.search(rf"""(?i)\b{re.escape(rule)}(Alert\b|['"])""", desk.rules.expansion.text)
                if rule != BULLETIN and not is_named:
                    log.warning("%s is to be told of %r alerts, but the rules have none of that name.", name, rule)
        desk.watch(self._notice)
        for sender in self._senders:
            sender.thread.start()

    @property
    def health(self) -> Health:
        return health_of(*self._senders)

    def caught_up(self) -> bool:
        """Tell whether every target has taken or refused all that waited for it."""
        with self._store.read() as db:
            return not any(outbox.waiting(db, sender.key, 1) for sender in self._senders)

    def resolve_refused(self, ids: Iterable[int] | None, *, send: bool) -> int:
        """Send refused notifications again, or discard them: these, or with None all. Return how many."""
        with self._store.write() as db:
            count = outbox.resolve_refused(db, ids, send=send)
        for sender in self._senders:
            sender.refusal = None
            sender.news.set()
        return count

    def close(self) -> None:
        """Stop once the messages on their way have arrived. The next run sends the rest."""
        self._closing.set()
        for sender in self._senders:
            sender.news.set()
        for sender in self._senders:
            sender.thread.join(2 * SECONDS)

    def _notice(self, changes: Changes) -> None:
        for sender in self._senders if changes.alerts or changes.whole else ():
            sender.news.set()


class _Sender:
    """Sends one target its notifications, in order."""

    def __init__(self, desk: Desk, name: str, target: Target, closing: threading.Event) -> None:
        self.name, self.key = name, target.key or name
        self.thread = threading.Thread(target=self._run, name="notify", daemon=True)
        self.news = threading.Event()
        self.refusal: tuple[str, float] | None = None  # The last one's message, and when it came.
        self._desk, self._target, self._closing = desk, target, closing
        self._outage = Outage()
        self._held_until = now_ms()  # What was queued before this has waited through an outage or a restart.

    @property
    def health(self) -> Health:
        message, when = self.refusal or (None, 0)
        missing = self._target.subscription and self._target.subscription.missing
        return Health(
            *self._outage.health.problems,
            message if time.monotonic() - when < _REFUSAL_SHOWN_SECONDS else None,
            missing and f"{self.name} follows the watch {missing!r}, but there is none. It is sent nothing meanwhile.",
        )

    def _run(self) -> None:
        pauses = doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
        while not self._closing.is_set():
            self.news.clear()
            try:
                if not self._send_some() and not self._closing.is_set():
                    self.news.wait(POLL_SECONDS if self._target.subscription else None)
            except Exception as error:
                known = isinstance(error, UnavailableError)
                if self._outage.health.ok:
                    pauses = doubling(_FIRST_PAUSE, _LONGEST_PAUSE)
                cause = error if known else type(error).__name__  # Another error may quote the URL.
                self._outage.note(f"Notifications to {self.name} are failing: {cause}. They are kept, and tried again.")
                self._closing.wait(max(next(pauses), error.retry_seconds if known else 0))
                self._held_until = now_ms()

    def _send_some(self) -> bool:
        """Send a summary or the next one. Return whether there was anything to do."""
        store, subscription, language = self._desk.store, self._target.subscription, self._desk.rules.language
        if subscription and self._desk.live:
            subscription.queue_due(store, self.key)
        with store.read() as db:
            waiting = outbox.waiting(db, self.key, _BATCH if self._held_until else 20)
            rules = {rule.lower() for rule in self._target.rules}
            wanted = [each for each in waiting if not rules or each.alert.rule.lower() in {*rules, BULLETIN}]
            wanted = subscription.choose(store, self.key, wanted) if subscription else wanted
            stale = [each for each in wanted if self._is_stale(each)]
            still_open = incidents.IncidentFilter(ids=[each.alert.incident_id or "" for each in stale], statuses=ACTIVE)
            summary = (
                summarise(stale, incidents.ids(db, still_open), language) if len(stale) >= _FEWEST_SUMMARISED else None
            )
        if len(wanted) < len(waiting):
            self._remove({each.id for each in waiting} - {each.id for each in wanted})
        if summary:
            self._send(summary, stale)
        elif wanted:
            self._send(_worded(wanted[0], language), wanted[:1])
        if not waiting:
            self._outage.end()  # The alert that failed has been forgotten since.
        self._held_until = self._held_until or now_ms() if stale else 0
        return bool(waiting)

    def _is_stale(self, each: Notification) -> bool:
        is_old_news = each.queued <= self._held_until and self._desk.progress.clock - to_ms(each.alert.time) > _STALE
        return (
            self._desk.live
            and each.alert_key != outbox.NO_ALERT
            and (now_ms() - each.queued > _STALE or (is_old_news and not each.amends))
        )

    def _send(self, alert: Alert, covered: Sequence[Notification]) -> None:
        ids = [each.id for each in covered]
        try:
            self._target.send(alert)
        except DeliveryRefusedError as error:
            with self._desk.store.write() as db:
                outbox.set_aside(db, ids, str(error))
            message = f"{self.name} refused a notification: {error}. It is set aside, and /api/notifications lists it."
            self.refusal = message, time.monotonic()
            log.warning("%s", message)
        else:
            self._remove(ids)
        self._outage.end(f"Notifications to {self.name} work again.")
        self._closing.wait(self._target.pause_seconds)

    def _remove(self, ids: Collection[int]) -> None:
        """Take notifications out of the outbox. It waits while the store cannot be written, or they would go again."""
        while True:
            with suppress(UnavailableError), self._desk.store.write(durable=False) as db:  # The store says why.
                outbox.remove(db, ids)
                return
            if self._closing.wait(1):
                return


def _worded(each: Notification, language: Language) -> Alert:
    if not each.amends:
        return each.alert
    prefix = language.say("notifications", "withdrawn" if each.alert.withdrawn else "correction")
    return replace(
        each.alert, message=f"{prefix} {each.alert.message}", fields=each.alert.fields | {AMENDMENT: each.id}
    )
