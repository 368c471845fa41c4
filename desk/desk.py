"""The desk: receivers put events in its inbox, and its thread takes them through the rules, in order."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, Self

from msgspec.structs import replace

from ..store import alerts, inbox, posts, state
from ..store.alerts import Alert
from ..store.database import Db, Store
from ..store.inbox import Delivery
from ..transport.errors import UnavailableError
from ..transport.events import arrival
from ..transport.report import REPORT
from ..transport.stream import Event, Stream
from . import recovery
from .admission import Admission, Progress
from .conditions import Condition
from .deliveries import deliveries
from .order import Order
from .rules import Rules

RECENT = 100
"""How many posts and alerts a new watcher is given."""

_STEP = 1000  # Events in one transaction, which receivers have to wait for.
_CHECKPOINT_EVERY = 50_000
_IDLE = 1.0


class Changes(NamedTuple):
    clock: int
    posts: Sequence[str]  # Lines of `annotate` as JSON, oldest first.
    conditions: Mapping[str, Condition | None]  # None is one that has faded.
    alerts: Sequence[Alert]
    whole: bool = False  # Not news, but all that there is: it replaces what the watcher had.


Watcher = Callable[[Changes], None]


class Desk:
    """An `Inlet`. It works from when it is entered until it is left, and `stop` is set if it cannot go on."""

    def __init__(
        self,
        store: Store,
        rules: Rules,
        *,
        live: bool,
        lateness_seconds: float = 900,
        gap_seconds: float = 60,
        stop: threading.Event | None = None,
    ) -> None:
        self.store = store
        self.rules = rules
        self.live = live
        self.progress = Progress()
        self.seconds = 0.0
        """How long the desk has worked."""
        self._lateness = round(lateness_seconds * 1000)
        self._gap_seconds = gap_seconds
        self._stop = stop or threading.Event()
        self._watchers: list[Watcher] = []
        self._turn = threading.RLock()
        self._wake = threading.Event()
        self._thread = threading.Thread(target=self._work, name="desk", daemon=True)
        self._closing = False
        self._failure: BaseException | None = None
        self._ahead_of_store = False
        self._since_checkpoint = 0
        self._unattended_lag: int | None = None
        store.claim()
        self._load()

    def __enter__(self) -> Self:
        self._wake.set()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing = True
        self._wake.set()
        self._thread.join()
        if self._failure:
            raise self._failure
        if self._since_checkpoint and not self._ahead_of_store:
            with suppress(UnavailableError), self.store.write(durable=False) as db:
                recovery.checkpoint(db, self.rules)

    @property
    def streams(self) -> Mapping[str, Stream]:
        return {**self.rules.inputs, REPORT.name: REPORT}

    @property
    def waiting(self) -> int:
        """How many deliveries stand behind a gap in their publisher's numbers."""
        with self._turn:
            return self._order.waiting

    def accept(self, stream: str, events: Sequence[Event]) -> None:
        with self.store.write() as db:
            inbox.put(db, deliveries(self.streams[stream], events, arrival()))
        self._wake.set()

    def watch(self, watcher: Watcher) -> None:
        """It is called now with the whole state, then on the desk's thread after each commit. It must be quick."""
        with self._turn:
            watcher(self._whole())
            self._watchers.append(watcher)

    def has_had(self, run: str, messages: int) -> bool:
        """Whether the rules have had this many messages of a publisher's run, and the watchers their news."""
        with self._turn, self.store.read() as db:
            return inbox.expected(db).get(run, 0) >= messages

    def settle(self) -> None:
        """Returns once the rules have had every accepted event whose turn has come."""
        while not self._stop.is_set() and self._step():
            pass

    def _work(self) -> None:
        try:
            while not self._closing:
                self._wake.wait(_IDLE)
                self._wake.clear()
                while not self._closing and self._step():
                    pass
        except BaseException as error:
            self._failure = error
            self._stop.set()

    def _step(self) -> bool:
        """One transaction. Tells whether there may be more to do."""
        with self._turn:
            if self._ahead_of_store:
                self.rules = Rules(self.rules.text, self.rules.trusted)
                self._load()
            started = time.thread_time()
            try:
                with self.store.write(durable=False) as db:
                    changes = self._take_turn(db)
            except UnavailableError:
                pass  # The store has said why.
            else:
                self._ahead_of_store = False
                self.seconds += time.thread_time() - started
                if changes:
                    for watcher in self._watchers:
                        watcher(changes)
                return bool(self._order.ready)
        time.sleep(_IDLE)
        return True

    def _take_turn(self, db: Db) -> Changes | None:
        now = time.monotonic()
        for number, stretch in inbox.arrivals(db, after=self._arrival):
            self._order.add(number, stretch, now)
            self._arrival = number
        if self.live:
            self._order.skip_gaps(now, self._gap_seconds)
        if not self._order.ready and self._unattended_lag is None:
            return None

        self._ahead_of_store = True  # Until the commit. If that fails, everything is loaded again.
        progress = replace(self.progress)
        admission = Admission(db, progress, live=self.live, lateness=self._lateness)
        taken = self._take(db)
        admission.admit(taken)
        if taken:
            # With no publisher to send ticks, time runs on here from the last event.
            unattended = self.live and not taken[-1].stretch.run
            self._unattended_lag = max(0, arrival() - progress.clock) if unattended else None
        elif self._unattended_lag is not None:
            progress.clock = max(progress.clock, arrival() - self._unattended_lag)

        self.rules.feed(admission.entries)
        self.rules.advance(progress.clock)
        raised = alerts.add(db, self.rules.take_alerts())
        progress.alerts += len(raised)
        state.save(db, "progress", progress)
        self._since_checkpoint += len(admission.entries)
        if self._since_checkpoint >= _CHECKPOINT_EVERY:
            recovery.checkpoint(db, self.rules)
            self._since_checkpoint = 0
        self.progress = progress
        return Changes(progress.clock, admission.lines, self.rules.board.changes(progress.clock), raised)

    def _take(self, db: Db) -> list[Delivery]:
        taken: list[Delivery] = []
        room = _STEP
        while self._order.ready and room > 0:
            taken.append(inbox.take(db, self._order.ready.popleft()))
            room -= len(taken[-1].events)
        return taken

    def _load(self) -> None:
        with self.store.read() as db:
            self.progress = state.load(db, "progress", Progress) or Progress()
            self._order = Order(inbox.expected(db))
            self._arrival = 0
            recovery.catch_up(db, self.rules, self.progress.clock)
        self._ahead_of_store = False

    def _whole(self) -> Changes:
        with self.store.read() as db:
            recent = posts.latest(db, RECENT), dict(self.rules.board.conditions), alerts.latest(db, RECENT)
        return Changes(self.progress.clock, *recent, whole=True)
