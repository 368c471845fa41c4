"""The desk: receivers put events in its inbox, and its thread takes them through the rules, in order."""

import gc
import logging
import threading
import time
from collections.abc import Callable, Generator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import NamedTuple, Self

from msgspec.structs import replace

from ..cep.errors import SnapshotError
from ..model.errors import RulesFailedError, UnavailableError
from ..pipeline.report_stream import REPORT
from ..store import alerts, checkpoints, corrections, erasure, inbox, log, posts, state
from ..store.alerts import Alert
from ..store.database import Store
from ..store.inbox import Delivery
from ..store.turn import Turn
from ..transport.events import arrival, find_stream
from ..transport.health import Health
from ..transport.stream import Event, Stream
from . import recovery, upkeep
from .admission import Admission, Progress
from .conditions import Condition
from .deliveries import deliveries
from .order import Order
from .rules import Rules

RECENT = 100
"""How many posts and alerts a new watcher is given."""

_STEP = 2000  # Events in one transaction.
_IDLE_CHECKPOINT = 1000  # Events that are worth one when there is time: corrections start from them.
_IDLE = 1.0


class Changes(NamedTuple):
    clock: int
    posts: Sequence[str]  # Lines of `annotate` as JSON, oldest first.
    conditions: Mapping[str, Condition | None]  # None is one that has faded.
    alerts: Sequence[Alert]
    whole: bool = False  # Not news, but all that there is: it replaces what the watcher had.


Watcher = Callable[[Changes], None]


class Desk:
    """An `EventSink`. It works from when it is entered until it is left, and `stop` is set if it cannot go on."""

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
        self.store = store
        self.rules = rules
        self.live = live
        self.progress = Progress()
        self.seconds = 0.0
        """How long the desk has worked."""
        self.health = Health()
        """Why the running rules are `careful`."""
        self.editing = threading.RLock()
        """Held by an operator's change, for as long as no other may come between."""
        self._lateness = round(lateness_seconds * 1000)
        self._gap_seconds = gap_seconds
        self._stop = stop or threading.Event()
        self._watchers: list[Watcher] = []
        self._turn = Turn()
        self._wake = threading.Event()
        self._closing = threading.Event()
        jobs = {"desk": self._work, "upkeep": lambda: upkeep.keep_up(store, self._closing, keep_days if live else None)}
        self._threads = [threading.Thread(None, self._run, name, [job], daemon=True) for name, job in jobs.items()]
        self._failure: BaseException | None = None
        self._ahead_of_store = False
        self._checkpoint_gap = 0
        self._unattended_lag: int | None = None
        store.claim()
        if live:
            recovery.set_back(store, arrival(), self._lateness)
        self._load()

    def __enter__(self) -> Self:
        # By default the collector takes a step's objects for long-lived, and costs a fifth of the desk's time.
        gc.set_threshold(max(gc.get_threshold()[0], 50 * _STEP))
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
        self._checkpoint_gap = 0
        self._checkpoint(after=1)
        erasure.finish(self.store)

    @property
    def streams(self) -> Mapping[str, Stream]:
        return {**self.rules.inputs, REPORT.name: REPORT}

    @property
    def waiting(self) -> int:
        """How many deliveries stand behind a gap in their publisher's numbers."""
        with self._turn:
            return self._order.waiting

    def accept(self, stream: str, events: Sequence[Event]) -> None:
        rows = inbox.rows(deliveries(find_stream(self.streams, stream), events, arrival()))
        with self.store.write() as db:
            inbox.put(db, rows)
        self._wake.set()

    def watch(self, watcher: Watcher) -> None:
        """It is called now with the whole state, then on the desk's thread after each commit. It must be quick."""
        with self._turn:
            watcher(self.now())
            self._watchers.append(watcher)

    def has_had(self, run: str, messages: int) -> bool:
        """Whether the rules have had this many messages of a publisher's run, and the watchers their news."""
        with self._turn, self.store.read() as db:
            return inbox.expected(db).get(run, 0) >= messages

    def settle(self) -> None:
        """Returns once the rules have had every accepted event whose turn has come."""
        while not self._stop.is_set() and self._step():
            pass

    def now(self) -> Changes:
        """The whole state."""
        with self._turn, self.store.read() as db:
            recent = posts.latest(db, RECENT), dict(self.rules.board.conditions), alerts.latest(db, RECENT)
            return Changes(self.progress.clock, *recent, whole=True)

    @contextmanager
    def paused(self) -> Generator[None]:
        """For changing the store under the desk, which goes on accepting. Watchers then get the whole state."""
        with self.editing, self._turn:
            yield
            with self.store.read() as db:
                self._hidden = corrections.hidden(db)
            self._tell(self.now())

    def rebuild(self, text: str | None = None) -> None:
        """While paused: makes the rules anew, from this text if any, and brings them up to the log."""
        if text is not None:
            self.health = Health()
        self.rules = Rules(self.rules.text if text is None else text, self.rules.trusted, careful=not self.health.ok)
        self._load()

    def _run(self, job: Callable[[], None]) -> None:
        try:
            job()
        except BaseException as error:
            self._failure = error
            self._stop.set()

    def _work(self) -> None:
        while not self._closing.is_set():
            if not self._wake.wait(_IDLE):
                self._checkpoint(after=_IDLE_CHECKPOINT)
            self._wake.clear()
            while not self._closing.is_set() and self._step():
                pass

    def _step(self) -> bool:
        """One transaction. Tells whether there may be more to do."""
        with self._turn:
            if self._ahead_of_store:
                self.rebuild()
            started = time.thread_time()
            with suppress(UnavailableError):  # The store has said why.
                try:
                    self._take_turn()
                except RulesFailedError as error:
                    self._take_care(error)
                    return True
                self._checkpoint(after=recovery.EVERY - 2 * _STEP)
                self.seconds += time.thread_time() - started
                return bool(self._order.ready)
        time.sleep(_IDLE)
        return True

    def _take_turn(self) -> None:
        taken = self._take()
        if not taken and self._unattended_lag is None:
            return
        self._ahead_of_store = True  # Until the commit. If that fails, everything is loaded again.
        progress = replace(self.progress)
        admission = Admission(self.store, taken, progress, live=self.live, lateness=self._lateness)
        if taken:
            # With no publisher to send ticks, time runs on here from the last event.
            unattended = self.live and not next(reversed(taken.values())).stretch.run
            self._unattended_lag = max(0, arrival() - progress.clock) if unattended else None
        elif self._unattended_lag is not None:
            progress.clock = max(progress.clock, arrival() - self._unattended_lag)

        self.rules.feed(self._hidden.without(admission.entries))
        self.rules.advance(progress.clock)
        raised = self.rules.take_alerts()
        with self.store.write(durable=False) as db:
            admission.save(db, self._position)
            raised = alerts.add(db, raised)
            progress.alerts += len(raised)
            state.save(db, "progress", progress)
        self._ahead_of_store = False
        self._position += len(admission.entries)
        self.progress = progress
        lines = [post.line for post in admission.posts.values() if post.author not in self._hidden.authors]
        self._tell(Changes(progress.clock, lines, self.rules.board.changes(progress.clock), raised))

    def _take_care(self, error: RulesFailedError) -> None:
        """The event is acknowledged, and would stop every restart too. So the rules start again, and get past it."""
        self.health = Health(f"{error} Such an event is stored, but may miss its alerts until the rules are mended.")
        logging.getLogger(__name__).error("%s", self.health)
        self.rebuild()

    def _take(self) -> dict[int, Delivery]:
        now, room = time.monotonic(), _STEP
        taken: dict[int, Delivery] = {}
        with self.store.borrow() as db:
            for number, stretch in inbox.arrivals(db, after=self._arrival):
                self._order.add(number, stretch, now)
                self._arrival = number
            if self.live:
                self._order.skip_gaps(now, self._gap_seconds)
            while self._order.ready and room > 0:
                number = self._order.ready.popleft()
                taken[number] = inbox.get(db, number)
                room -= len(taken[number].events)
        return taken

    def _checkpoint(self, after: int) -> None:
        """Takes one if this many events have entered since the last."""
        with self._turn, suppress(UnavailableError, SnapshotError):  # The desk can go on without one.
            if self._position - self._checkpointed >= max(after, self._checkpoint_gap) and not self._ahead_of_store:
                self._checkpointed = self._position
                snapshot = recovery.snapshot(self.rules)
                with self.store.write(durable=False) as db:
                    checkpoints.add(db, self._position, self.progress.clock, snapshot)
                self._checkpoint_gap = recovery.gap_after(snapshot)

    def _tell(self, changes: Changes) -> None:
        for watcher in self._watchers:
            watcher(changes)

    def _load(self) -> None:
        self._ahead_of_store = True
        with self.store.read() as db:
            self.progress = state.load(db, "progress", Progress) or Progress()
            self._order = Order(inbox.expected(db))
            self._arrival = 0
            self._position, self._hidden = log.end(db), corrections.hidden(db)
            try:
                self._checkpointed = recovery.catch_up(db, self.rules, self.progress.clock)
            except RulesFailedError as error:
                self._take_care(error)
        self._ahead_of_store = False
        self._wake.set()
