"""The desk's thread, and what other threads may ask of it."""

import threading
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import Self

from ..model.alerts import Alert
from ..model.annotated import Spot
from ..model.envelopes import Envelope, from_events
from ..model.errors import UnavailableError
from ..model.incidents import Action, IncidentType
from ..model.times import now_ms
from ..pipeline.report_stream import REPORT
from ..store import alerts, erasure, inbox
from ..store.database import FairLock, Store
from ..store.inbox import Delivery, SeqRange
from ..store.sql import last_key
from ..store.state import Progress
from ..transport.events import find_stream
from ..transport.health import Health
from ..transport.stream import Event, Stream
from . import maintenance, operations
from .intake.clock import Timing
from .processor import Changes, Processor
from .rules import Rules, backtest, rulebook

_IDLE_SECONDS = 1.0

Watcher = Callable[[Changes], None]


class Desk:
    """Turns received posts and events into incidents and alerts, in order. Use it as a context manager.

    Any thread may call it. It sets `stop` if it cannot go on, and raises the cause when it is left.
    """

    def __init__(
        self,
        store: Store,
        rules: Rules,
        *,
        live: bool,
        lateness_seconds: float = 900,
        gap_seconds: float = 60,
        keep_days: float | None = None,
        stop: threading.Event | None = None,
    ) -> None:
        store.claim()
        self.store = store
        self.live = live
        self._lock = FairLock()  # Held by whoever uses the processor or the watchers.
        self._watchers: list[Watcher] = []
        with store.read() as db:
            self._alerts_before = last_key(db, "alerts")
        self._processor = Processor(store, rules, Timing(live, round(lateness_seconds * 1000), gap_seconds), self._tell)
        self._wake, self._closing, self._stop = threading.Event(), threading.Event(), stop or threading.Event()
        upkeep = partial(maintenance.run, store, self._closing, keep_days if live else None)
        self._threads = [
            threading.Thread(None, self._guard, "desk", [job], daemon=True) for job in (self._work, upkeep)
        ]
        self._failure: BaseException | None = None

    def __enter__(self) -> Self:
        self._wake.set()
        for thread in self._threads:
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._wake.set()
        for thread in self._threads:
            thread.join()
        if self._failure:
            raise self._failure
        self._processor.checkpoint("closing")
        erasure.finish(self.store)

    @property
    def rules(self) -> Rules:
        return self._processor.rules

    @property
    def progress(self) -> Progress:
        return self._processor.progress

    @property
    def health(self) -> Health:
        """What is wrong with the rules, and whether posts are being held or are late. It takes no lock."""
        return Health(
            *self._processor.health.problems, self._processor.stopped, *self._processor.delays.health.problems
        )

    @property
    def seconds(self) -> float:
        """How long the desk has worked."""
        return self._processor.seconds

    @property
    def waiting(self) -> int:
        """How many deliveries are held until earlier ones have come."""
        with self._lock:
            return self._processor.order.waiting

    @property
    def typed_credits(self) -> Counter[str]:
        """How many posts each account has credited to others with a typed "RT @name" that did not count."""
        return self._processor.typed_credits

    @property
    def streams(self) -> Mapping[str, Stream]:
        return {**self.rules.inputs, REPORT.name: REPORT}

    def submit(self, envelopes: Sequence[Envelope]) -> None:
        """Take annotated posts from this process. Return once they are on disk."""
        self._receive(list(inbox.deliveries(envelopes, now_ms())))

    def submit_and_settle(self, envelopes: Sequence[Envelope]) -> None:
        """Take annotated posts, and return once the rules have had them too.

        A replay that ran ahead of the desk would spend this process's time on annotating, which workers can do.
        """
        self.submit(envelopes)
        self.settle()

    def accept(self, stream: str, events: Sequence[Event], *, key: str | None = None) -> None:
        """Take events from a receiver, unless the same came with this key before. Return once they are on disk."""
        found = find_stream(self.streams, stream)
        if found is REPORT:
            self.submit(list(from_events(events)))
        elif events:
            names = [attribute.name for attribute in found.attributes]
            named = [(time, dict(zip(names, values, strict=True))) for time, *values in events]
            # Over HTTP a repeat has a later time. Other values under an old key are a new request, and are not lost.
            request = key and (key, found.name, [values for _, values in named])
            self._receive([Delivery(SeqRange(), named[0][0], now_ms(), found.name, named)], request)

    def watch(self, watcher: Watcher) -> None:
        """Call a watcher now with the whole state, and then with each change. It must be quick."""
        with self._lock:
            watcher(self.now())
            self._watchers.append(watcher)

    def now(self) -> Changes:
        """Return the whole state."""
        with self._lock:
            return self._processor.state()

    def own_alerts(self) -> list[Alert]:
        """Return the alerts that have been stored since this desk was made."""
        with self.store.read() as db:
            return [alert for _, alert in alerts.where(db, "key > ? ORDER BY key", self._alerts_before)]

    def has_processed(self, run: str, messages: int) -> bool:
        """Tell whether the rules have had this many messages of a publisher's run, and the watchers their news."""
        with self._lock, self.store.read() as db:
            return inbox.expected(db).get(run, 0) >= messages

    def settle(self) -> None:
        """Return once the rules have had every accepted message whose turn has come."""
        while not self._stop.is_set() and self._step(patient=False):
            pass

    def correct(self, correction: Callable[..., Sequence[int]], *arguments: object) -> Sequence[int]:
        """Make one of `store.corrections`, and return its posts' keys. Their incidents and alerts follow."""
        with self._lock:
            return operations.correct(self._processor, correction, *arguments)

    def act(self, action: Callable[..., Action], *arguments: object) -> Action:
        """Do one of `incidents.actions`, and return its record."""
        with self._lock:
            return operations.act(self._processor, action, *arguments)

    def enter(
        self, type: IncidentType, spot: Spot, text: str = "", *, direction: str | None = None, planned: bool = False
    ) -> Action:
        """Enter an incident by hand, as a trusted post. It joins a known one as any report would."""
        with self._lock:
            time = now_ms() if self.live else self.progress.post_clock
            return operations.enter(self._processor, time, type, spot, text, direction=direction, planned=planned)

    def acknowledge(self, alert_id: str, acknowledged: bool = True) -> Alert:
        with self._lock:
            with self.store.write() as db:
                alert = alerts.acknowledge(db, alert_id, acknowledged)
            self._tell(self.now())
        return alert

    def forget(self, *, post_id: str | None = None, author: str | None = None, source: str | None = None) -> int:
        """Delete a post or an author from the store and from the rules' memory. Return how many posts went."""
        with self._lock:
            change = partial(operations.forget, trust=self.rules.trust, post_id=post_id, author=author, source=source)
            count = self._processor.revise(change, rebuild=lambda _: True)
        erasure.scrub(self.store)
        return count

    def apply_rules(self, text: str, edited_version: int | None = None) -> int:
        """Replace the running rules, unless they are no longer the version that was edited. Return the new version.

        Another process fills their windows first, so costly ones never get here.
        """
        with self.store.read() as db:
            rulebook.check_version(db, edited_version)
        revisions = self._processor.revisions
        checkpoint = backtest.prepare(self.store, text, self.rules)
        with self._lock:
            with self.store.write() as db:
                rulebook.check_version(db, edited_version)
                # A correction that came meanwhile is not in the checkpoint.
                checkpoint = checkpoint if revisions == self._processor.revisions else None
                rulebook.save_applied(db, text, self.rules.text, checkpoint)
                version = rulebook.running_version(db)
            self._processor.reload(text)
            self._processor.revise(lambda _: None)
        return version

    def running_rules(self) -> tuple[str, int, rulebook.RulesOrigin]:
        """Return the rules' text, version and origin, all of one moment."""
        with self._lock, self.store.read() as db:
            return self.rules.text, rulebook.running_version(db), rulebook.origin(db, self.rules.text)

    def _receive(self, deliveries: Sequence[Delivery], request: object = None) -> None:
        with self.store.write() as db:
            if not (request and inbox.is_repeat(db, request)):
                inbox.put(db, deliveries)
        self._wake.set()

    def _guard(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self._failure = error
            self._stop.set()

    def _work(self) -> None:
        while not self._closing.is_set():
            if not self._wake.wait(_IDLE_SECONDS):
                with self._lock:
                    self._processor.checkpoint("idle")
            self._wake.clear()
            while not self._closing.is_set() and self._step():
                pass

    def _step(self, *, patient: bool = True) -> bool:
        """Process one transaction's worth. Return whether there may be more to do."""
        with self._lock, suppress(UnavailableError):  # The store has said why.
            return self._processor.step(patient=patient)
        time.sleep(_IDLE_SECONDS)
        return True

    def _tell(self, changes: Changes) -> None:
        for watcher in self._watchers:
            watcher(changes)
