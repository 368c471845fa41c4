"""The desk's work: from the inbox, through the rules, into the store. It is for one thread at a time."""

import logging
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from msgspec.structs import replace

from ..cep.errors import SnapshotError
from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.errors import RulesFailedError, UnavailableError
from ..model.times import now_ms
from ..store import alerts, inbox, log, posts, state
from ..store.database import Store
from ..store.inbox import Delivery
from ..store.sql import Db
from ..transport.health import Health
from . import recovery
from .admission import Admission
from .conditions import Condition
from .order import ReorderBuffer
from .rules import Rules

RECENT = 100
"""How many posts and alerts a new watcher is given."""

_STEP = 2000  # Messages in one transaction.
_CHECKPOINT_AFTER = {"busy": recovery.MOST_REPLAYED - 2 * _STEP, "idle": 1000, "closing": 1}  # Log entries.


class Timing(NamedTuple):
    """How the desk treats time."""

    live: bool  # A replay waits for every message, and never reads the wall clock.
    lateness: int  # How far behind the clock a message still counts, in milliseconds.
    gap_seconds: float  # How long a missing message is awaited.


class Changes(NamedTuple):
    """What a step has changed or, if `whole`, all that there is to show."""

    clock: int
    posts: Sequence[AnnotatedPost]  # Oldest first.
    conditions: Mapping[str, Condition | None]  # None is one that has faded.
    alerts: Sequence[Alert]
    whole: bool = False


class Processor:
    """Keeps the rules in step with the store. If a write fails, it loads everything from the store again."""

    def __init__(self, store: Store, rules: Rules, timing: Timing) -> None:
        self.rules = rules
        self.health = Health()
        self.seconds = 0.0
        self.reloads = 0
        self._store = store
        self._timing = timing
        self._idle_lag: int | None = None  # How far the clock is behind the wall's, while no publisher sends ticks.
        self._checkpoint_cost = 0
        if timing.live:
            recovery.set_back(store, now_ms(), timing.lateness)
        self._load()

    @property
    def has_more(self) -> bool:
        return self._ahead_of_store or bool(self.order.ready) or self._reloaded

    def state(self) -> Changes:
        with self._store.read() as db:
            recent = posts.latest(db, RECENT), dict(self.rules.board.conditions), alerts.latest(db, RECENT)
        return Changes(self.progress.clock, *recent, whole=True)

    def step(self) -> Changes | None:
        """Process what is ready in the inbox, in one transaction."""
        if self._ahead_of_store:
            self.reload()
        started = time.thread_time()
        try:
            changes = self._process(self._take())
        except RulesFailedError as error:
            return self._enter_safe_mode(error)
        self.checkpoint("busy")
        self.seconds += time.thread_time() - started
        return changes

    def correct(self, correction: Callable[[Db], Sequence[int]]) -> Sequence[int]:
        """Make a correction, and feed the rules again from before its posts. Return the keys that it returns."""
        with self._store.write() as db:
            keys, recent = correction(db), recovery.recent(db, self.rules, self.progress.clock)
            if first := min((key for key in keys if key > recent.post), default=None):
                state.drop_checkpoints(db, with_post=first)
        if first:
            self.reload()
        return keys

    def reload(self, text: str | None = None) -> None:
        """Make the rules anew, from this text if any, and bring them up to the end of the log."""
        if text is not None:
            self.health = Health()
        self.rules = Rules(self.rules.text if text is None else text, self.rules.trusted, safe_mode=not self.health.ok)
        self._load()

    def checkpoint(self, when: Literal["busy", "idle", "closing"]) -> None:
        """Save the rules' memory, if enough has entered since the last time."""
        due = max(_CHECKPOINT_AFTER[when], 0 if when == "closing" else self._checkpoint_cost)
        if self._position.entries - self._checkpointed >= due and not self._ahead_of_store:
            self._checkpointed = self._position.entries
            with suppress(UnavailableError, SnapshotError):  # The desk can go on without one.
                snapshot = self.rules.snapshot()
                with self._store.write(durable=False) as db:
                    state.add_checkpoint(db, self._position, snapshot)
                self._checkpoint_cost = min(len(snapshot) // 100, 200_000)  # In entries. A large one is taken seldom.

    def _load(self) -> None:
        self._ahead_of_store, self._reloaded = True, True
        self.reloads += 1
        with self._store.read() as db:
            self.progress, self._position = state.progress(db), log.end(db)
            self.order, self._arrival = ReorderBuffer(inbox.expected(db)), 0
            try:
                self._checkpointed = recovery.catch_up(db, self.rules, self.progress.clock).entries
            except RulesFailedError as error:
                self._enter_safe_mode(error)
        self._ahead_of_store = False

    def _enter_safe_mode(self, error: RulesFailedError) -> None:
        """Start the rules again so that they get past an event. It is acknowledged, and would stop every restart."""
        self.health = Health(f"{error} Such an event is stored, but may miss its alerts until the rules are mended.")
        logging.getLogger(__name__).error("%s", self.health)
        self.reload()

    def _take(self) -> dict[int, Delivery]:
        """Return the deliveries whose turn has come, by arrival."""
        now, room, taken = time.monotonic(), _STEP, dict[int, Delivery]()
        with self._store.borrow() as db:
            for arrival, delivery in inbox.arrivals(db, after=self._arrival):
                self.order.add(arrival, delivery, now)
                self._arrival = arrival
            if self._timing.live:
                self.order.skip_gaps(now, self._timing.gap_seconds)
            while self.order.ready and room > 0:
                arrival, delivery = self.order.ready.popleft()
                taken[arrival] = delivery._replace(messages=inbox.messages(db, arrival))
                room -= len(taken[arrival].messages)
        self._reloaded = False
        return taken

    def _process(self, taken: Mapping[int, Delivery]) -> Changes | None:
        if not taken and self._idle_lag is None:
            return None
        self._ahead_of_store = True  # Until the commit.
        progress = replace(self.progress)
        admitted = Admission(self._store, taken, progress, live=self._timing.live, lateness=self._timing.lateness)
        if taken:
            has_ticks = not self._timing.live or [*taken.values()][-1].numbers.run
            self._idle_lag = None if has_ticks else max(0, now_ms() - progress.clock)
        elif self._idle_lag is not None:
            progress.clock = max(progress.clock, now_ms() - self._idle_lag)

        self.rules.feed(admitted.counted)
        self.rules.advance(progress.clock)
        with self._store.write(durable=False) as db:
            admitted.save(db)
            raised = alerts.add(db, self.rules.take_alerts())
            progress.alerts += len(raised)
            state.save(db, "progress", progress)
            self._position = log.end(db)
        self.progress, self._ahead_of_store = progress, False
        return Changes(progress.clock, admitted.shown, self.rules.board.changes(progress.clock), raised)
