"""The desk's work: from the inbox, through the tracker and the rules, into the store. For one thread at a time."""

import logging
import time
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple, TypeVar

from msgspec.structs import replace

from ..cep import LimitError
from ..model.alerts import Alert
from ..model.annotated import AnnotatedPost
from ..model.errors import RulesError, RulesFailedError
from ..model.incidents import TrackedIncident
from ..model.times import now_ms
from ..store import alerts, inbox, log, posts, state
from ..store.database import Store
from ..store.inbox import Delivery
from ..store.sql import Db
from ..transport.health import Health
from . import recovery
from .conditions import Condition, MapView
from .incidents import announcements, revision
from .intake.admission import Admission
from .intake.clock import Delays, IdleClock, Timing, has_run_ahead
from .intake.order import ReorderBuffer
from .recovery import Checkpoints, Moment
from .rules import DEFAULT_RULES, Rules, rulebook
from .rules.engine import LIVE_SECONDS

T = TypeVar("T")

RECENT = 100
"""How many posts and alerts a new watcher is given."""

_RULE_FAULTS = RulesFailedError, LimitError, MemoryError
_FORGET_SECONDS = 60  # For how long a busy desk's rules may remember a deleted post.
_STEP = 2000  # Messages in one transaction.
_TYPISTS = 1000  # How many accounts' typed credits are counted.


class Changes(NamedTuple):
    """What a step has changed or, if `whole`, all that there is to show."""

    clock: int
    posts: Sequence[AnnotatedPost]  # Oldest first.
    conditions: Mapping[str, Condition | None]  # None is one that has faded.
    alerts: Sequence[Alert]
    incidents: Sequence[TrackedIncident] = ()  # If `whole`, those that are open or planned.
    whole: bool = False


class Processor:
    """Keeps the rules and the tracker in step with the store, and calls `tell` after each commit.

    From the start of a change until its commit, its memory is `_ahead_of_store`. If the write fails it stays so, and
    everything is loaded from the store again.
    """

    def __init__(self, store: Store, rules: Rules, timing: Timing, tell: Callable[[Changes], None]) -> None:
        self.rules = rules
        self.health = Health()
        self.seconds = 0.0
        self.revisions = 0
        """How often what was stored has been changed."""
        self.typed_credits = Counter[str]()
        self._store, self._timing, self._tell = store, timing, tell
        self.delays = Delays()
        self._idle = IdleClock()
        if revision.backfill(store, rules.trust):
            with store.write() as db:  # What was open when the old release stopped may be long over.
                rulebook.save_reviewed(db, rules)
        self._load()
        if timing.live and self.progress.post_clock > now_ms() + timing.lateness:
            self._set_back()

    def state(self) -> Changes:
        with self._store.read() as db:
            recent = posts.latest(db, RECENT), dict(self._map.conditions), alerts.latest(db, RECENT)
        return Changes(self.progress.clock, *recent, self._open_incidents(), whole=True)

    def step(self, *, patient: bool = True) -> bool:
        """Process what is ready in the inbox, in one transaction. Return whether there may be more."""
        started = time.thread_time()
        try:
            if self._ahead_of_store:
                self.reload()
            self._review()
            taken = self._take(patient)
            if has_run_ahead(self.progress, taken.values(), self._timing, now_ms()):
                self._set_back()
            elif taken or self._idle.is_running:
                self.process(taken)
            has_reworked = self._rework_stale()
        except _RULE_FAULTS as error:
            self._recover(error)
            return True
        if self._timing.live:
            self.delays.note(self.order, self.progress.late, time.monotonic())
        self.checkpoint("busy")
        self.seconds += time.thread_time() - started
        return bool(taken) or has_reworked

    def process(self, taken: Mapping[int, Delivery]) -> None:
        """Take deliveries through the rules and into the store. Each is keyed by its row in the inbox."""
        if self._ahead_of_store:
            self.reload()
        self._ahead_of_store = True  # Until the commit.
        progress, rules = replace(self.progress), self.rules
        admitted = Admission(self._store, taken, progress, rules.trust, self._timing)
        if self._timing.live:
            self._idle.run_on(progress, taken.values(), now_ms())
        first, *later = admitted.segments
        rules.feed(first.counted)  # Most often that is all, and receivers need not wait for it.
        raised: list[Alert] = []
        with self._store.write(durable=False) as db:
            admitted.save(db)
            for segment in admitted.segments:
                rules.feed(() if segment is first else segment.counted)
                log.append(db, segment.entries)
                if segment.amendment:
                    rules.advance(segment.amendment.entered, segment.amendment.entered)
                    raised += self._save_alerts(db)
                    revision.save(db, rules.tracker)
                    amended, deleted = revision.amend(db, rules.tracker, segment.amendment)
                    self.revisions += 1
                    self._deleted |= deleted
                    for track in amended:
                        rules.review(track, segment.amendment.entered)
            rules.advance(progress.clock, progress.post_clock)
            changed = revision.save(db, rules.tracker)
            raised += self._save_alerts(db)
            progress.alerts += len(raised)
            state.save(db, "progress", progress)
            self._checkpoints.position = log.end(db)
        self.progress, self._ahead_of_store = progress, False
        if len(self.typed_credits) > _TYPISTS:
            self.typed_credits = Counter(dict(self.typed_credits.most_common(_TYPISTS // 10)))
        self.typed_credits.update(admitted.typed_credits)
        conditions = self._map.update(changed, rules.board, rules.board.changes(progress.clock))
        self._tell(Changes(progress.clock, admitted.shown, conditions, raised, changed))
        if later:
            self._draw_map()
            self._tell(self.state())

    def revise(self, change: Callable[[Db], T], *, rebuild: Callable[[T], bool] = lambda _: False) -> T:
        """Change what is stored, and announce what has become true. `rebuild` says if the rules need the log again."""
        if self._ahead_of_store:
            self.reload()
        self._ahead_of_store = True
        with self._store.write() as db:
            result = change(db)
            rulebook.save_reviewed(db, None)
        self._ahead_of_store, self._is_reviewed = False, False
        self.revisions += 1
        if rebuild(result):
            self.reload()
        self._draw_map()
        with suppress(*_RULE_FAULTS):  # The next step meets the same fault, and recovers.
            self._review()
        self._tell(self.state())
        return result

    def reload(self, text: str | None = None) -> None:
        """Make the rules anew, from this text if any, and bring them up to the end of the log."""
        if text is not None:
            self.health = Health()
        text = self.rules.text if text is None else text
        self.rules = Rules(text, self.rules.trust, self.rules.language, safe_mode=not self.health.ok)
        self._load()

    def checkpoint(self, moment: Moment) -> None:
        """Save the rules' memory, if it is time to."""
        has_time = moment == "idle" or time.monotonic() - self._loaded > _FORGET_SECONDS
        if self._deleted and (moment == "closing" or (has_time and self._timing.live)):
            self.reload()
        if not (self._ahead_of_store or self._deleted):
            self._checkpoints.take(self._store, self.rules, moment)

    def _load(self) -> None:
        self._ahead_of_store, self._loaded = True, time.monotonic()
        if self._timing.live and self.rules.text != DEFAULT_RULES:  # A replay's alerts must not depend on its speed.
            self.rules.max_seconds = LIVE_SECONDS
        self._deleted: set[str] = set()  # The ids of deleted posts that the rules may still remember.
        with self._store.read() as db:
            self.progress, self._is_reviewed = state.progress(db), rulebook.is_reviewed(db, self.rules)
            self.stopped = rulebook.why_stopped(db)
            gap_seconds = self._timing.gap_seconds if self._timing.live else None
            self.order, self._arrival = ReorderBuffer(inbox.expected(db), gap_seconds), 0
            try:
                self._checkpoints = Checkpoints(recovery.catch_up(db, self.rules), log.end(db))
            except _RULE_FAULTS as error:
                self._recover(error)
        self._draw_map()
        self._ahead_of_store = False

    def _review(self) -> None:
        """After a correction or a change of rules, show them every open incident, and announce what was not."""
        if self._is_reviewed:
            return
        self._ahead_of_store = True
        progress, tracker = replace(self.progress), self.rules.tracker
        with self._store.write() as db:
            announcements.adopt(
                db, since=min((track.started for track in tracker.tracks.values()), default=progress.clock)
            )
            if not rulebook.has_same_trust(db, self.rules):
                revision.rework(db, tracker, list(tracker.tracks), progress.post_clock)
            announcements.recall(db, list(tracker.tracks.values()))
            for track in revision.current(tracker.tracks.values(), progress.post_clock):
                self.rules.review(track, progress.clock)
            raised = self._save_alerts(db)
            progress.alerts += len(raised)
            state.save(db, "progress", progress)
            rulebook.save_reviewed(db, self.rules)
        self.progress, self._ahead_of_store, self._is_reviewed = progress, False, True
        self._draw_map()
        if raised:
            self._tell(Changes(progress.clock, (), self._map.conditions, raised, self._open_incidents()))

    def _rework_stale(self) -> bool:
        with self._store.borrow() as db:
            if not revision.has_stale(db):
                return False
        self._ahead_of_store = True
        with self._store.write(durable=False) as db:
            revision.rework_stale(db, self.rules.tracker, self.progress.post_clock)
        self._ahead_of_store = False
        return True

    def _save_alerts(self, db: Db) -> list[Alert]:
        """Store the alerts that the rules have raised, and return the new ones."""
        raised = self.rules.take_alerts()
        for alert in raised if self._deleted else ():
            alert.posts = [post for post in alert.posts if post not in self._deleted]
        return alerts.add(db, raised)

    def _set_back(self) -> None:
        self._ahead_of_store, self._idle = True, IdleClock()
        with self._store.write() as db:
            recovery.set_back(db, self.rules, now_ms(), self._timing.lateness)
        self.reload()
        self._tell(self.state())

    def _recover(self, error: Exception) -> None:
        """Get past an event that the rules cannot bear. It is acknowledged, and would stop every restart too."""
        if isinstance(error, RulesFailedError):
            self._enter_safe_mode(error)
        elif self.rules.text == DEFAULT_RULES or not (self._timing.live or self.revisions):
            raise RulesError(f"The rules were stopped. {error}") from error  # A replay with other rules would mislead.
        else:
            self.reload(rulebook.go_back(self._store, self.rules.text, str(error) or "They ran out of memory."))

    def _enter_safe_mode(self, error: RulesFailedError) -> None:
        self.health = Health(f"{error} Such an event is stored, but may miss its alerts until the rules are mended.")
        logging.getLogger(__name__).error("%s", self.health)
        self.reload()

    def _take(self, patient: bool) -> dict[int, Delivery]:
        """Return the deliveries whose turn has come, in order, each keyed by its row in the inbox."""
        now, room, taken = time.monotonic(), _STEP, dict[int, Delivery]()
        with self._store.borrow() as db:
            for arrival, delivery in inbox.arrivals(db, after=self._arrival):
                self.order.add(arrival, delivery, now)
                self._arrival = arrival
            while room > 0 and (ready := self.order.pop(now, patient=patient)):
                arrival, delivery = ready
                taken[arrival] = delivery._replace(messages=inbox.messages(db, arrival))
                room -= len(taken[arrival].messages)
        return taken

    def _open_incidents(self) -> list[TrackedIncident]:
        tracks = sorted(self.rules.tracker.tracks.values(), key=lambda track: track.id)
        return [track.to_incident() for track in tracks if track.ended is None]

    def _draw_map(self) -> None:
        self._map, board = MapView(), self.rules.board
        self._map.update(self._open_incidents(), board, board.conditions)
