"""A SiddhiQL app at work: posts, incidents and events in, and alerts out. It does no I/O."""

from collections.abc import Callable, Iterable
from hashlib import blake2b
from math import isfinite
from time import thread_time
from typing import Any

from msgspec import DecodeError, Struct, msgpack

from ...cep import LimitError, Limits, QueryResult
from ...cep.errors import SnapshotError
from ...model.alerts import Alert
from ...model.annotated import LEVEL_NAMES
from ...model.envelopes import is_shallow
from ...model.errors import RulesFailedError
from ...model.times import LAST_TIME, from_ms
from ...store.log import Entry, EventRecord
from ...store.posts import PostRecord
from ...transport.stream import Event
from ..conditions import Board, Condition, post_ids
from ..incidents.track import Track
from ..incidents.tracker import Tracker
from ..language import Language, built_in
from ..trust import Trust
from . import contract
from .expansion import DEFAULT_RULES, Expansion

LIMITS = Limits(max_rows=10_000, max_work=1_000_000, max_state_bytes=100_000_000)
"""What users' rules may make and look through for one event, and may remember."""

LIVE_SECONDS = 10
"""How long users' rules may hold up a live desk over one batch, which is some thousands of events."""

_MOST_ALERTS = 2000, 20  # In one step: this many, and that many more for each event.
_LEAST_LOOKBACK = 3 * 3_600_000


class _Memory(Struct):
    trust: Trust
    engine: bytes
    conditions: list[Condition]
    tracks: list[Track]


class Rules:
    """Compiled rules with their memory, and the tracker that gives each report its incident before they see it.

    An alert that names an incident is raised only if no alert of that rule stands for it. So a rule can simply say
    what is true now, and need not remember what it has announced.

    In `safe_mode` they take one event at a time. If they fail on one, they go on with the next.
    """

    def __init__(
        self,
        text: str = DEFAULT_RULES,
        trust: Trust | None = None,
        language: Language | None = None,
        *,
        safe_mode: bool = False,
    ) -> None:
        self.text = text
        """The rules as they were written."""
        self.expansion = Expansion(text)
        self.trust = trust or Trust()
        self.language = language or built_in()
        self.safe_mode = safe_mode
        self.max_seconds: float | None = None
        """How much of the processor's time one call of `feed` may take."""
        self.tracker = Tracker(self.trust)
        self.board = Board()
        self._app = app = self.expansion.compile(limits=None if text == DEFAULT_RULES else LIMITS)  # Ours are bounded.
        self._alerts: list[Alert] = []
        self._alert_room = _MOST_ALERTS[0]
        self._report_time: int | None = None  # While a report is being fed, its own time.
        contract.check(app.streams)
        self.inputs = {name: stream for name, stream in app.inputs.items() if name != contract.CHANGES}
        self.lookback = min(max(app.lookback, _LEAST_LOOKBACK), LAST_TIME)
        """How far back they may look, in milliseconds."""
        made = {name: stream for name, stream in app.streams.items() if name not in app.inputs}
        self._columns = {name: {each.name: at for at, each in enumerate(made[name].attributes, 1)} for name in made}
        self.alert_streams = [name for name in made if contract.role(name) == "Alert"]
        app.subscribe_merged(self.alert_streams, self._raise_alerts)
        if "Condition" in made:
            app.subscribe("Condition", self._note_conditions)
        reports, changes = app.inputs.get("Report"), app.inputs.get(contract.CHANGES)
        self._report_events = reports and contract.report_events(reports, self.language)
        self._change_event = changes and contract.change_event(changes, self.language)

    def feed(self, entries: Iterable[Entry]) -> None:
        """Send posts and events to the streams that these rules define."""
        started = thread_time()
        for entry in entries:
            if self.max_seconds is not None and thread_time() - started >= self.max_seconds:
                raise LimitError(
                    f"The rules held up all alerts for over {self.max_seconds:g} seconds. Give their joins' windows a "
                    "length."
                )
            if not isinstance(entry, EventRecord):
                self._feed_post(entry)
            elif stream := self.inputs.get(entry.stream):
                self._send(entry.stream, [(entry.entered, *contract.pick(entry.attributes, stream.attributes))])

    def review(self, track: Track, time: int) -> None:
        """Send the rules an `IncidentChange` event, with an incident as it stands."""
        if self._change_event:
            cause = self.tracker.tracks.get(track.cause) if track.cause else None
            self._send(
                contract.CHANGES, [self._change_event(time, track, cause if cause and cause.is_active else None)]
            )

    def advance(self, time: int, post_time: int) -> None:
        """Move the rules' clock, and the tracker's."""
        self._expire(post_time)
        self._attempt(self._app.advance, time)

    def take_alerts(self) -> list[Alert]:
        """Return the alerts that were raised since the last call."""
        alerts, self._alerts, self._alert_room = self._alerts, [], _MOST_ALERTS[0]
        return alerts

    def query(self, text: str, limits: Limits) -> QueryResult:
        return self._app.query(text, read_only=True, limits=limits)

    def snapshot(self) -> bytes:
        try:
            held = [*self.board.conditions.values()], [*self.tracker.tracks.values()]
            return msgpack.encode(_Memory(self.trust, self._app.snapshot(), *held))
        except RecursionError as error:
            raise SnapshotError("The rules hold a value that is nested too deeply to be saved.") from error

    def restore(self, snapshot: bytes) -> None:
        """Take up the memory of the same rules, or raise `SnapshotError` and change nothing."""
        try:
            memory = msgpack.decode(snapshot, type=_Memory)
        except DecodeError as error:
            raise SnapshotError("The snapshot is from another release.") from error
        if memory.trust != self.trust:
            raise SnapshotError("The snapshot was taken with other trusted accounts.")
        self._app.restore(memory.engine)
        self.board, self.tracker = Board(memory.conditions), Tracker(self.trust, memory.tracks)

    def _feed_post(self, record: PostRecord) -> None:
        self._expire(record.entered)
        explained = len(self.tracker.explained)
        placed = self.tracker.add(record)
        self._report_time = record.time
        changed = {track.id: track for _, track in placed}
        for jam in self.tracker.explained[explained:]:
            changed[jam.id] = jam
        for track in changed.values():
            self.review(track, record.entered)
        if self._report_events and not record.post.planned:
            self._send("Report", self._report_events(record, self.trust, placed))
        self._report_time = None

    def _expire(self, time: int) -> None:
        for track in self.tracker.advance(time):
            self.review(track, track.expires)

    def _send(self, stream: str, events: list[Event]) -> None:
        self._alert_room += _MOST_ALERTS[1] * len(events)
        for some in ([event] for event in events) if self.safe_mode else (events,):
            self._attempt(self._app.send, stream, some)

    def _attempt(self, work: Callable[..., None], *values: object) -> None:
        try:
            work(*values)
        except (LimitError, MemoryError):
            raise
        except Exception as error:
            if not self.safe_mode:
                raise RulesFailedError(f"The rules failed on an event: {str(error).rstrip('.')}.") from error

    def _note_conditions(self, events: list[Event]) -> None:
        names = self._columns["Condition"]
        for event in events:
            self.board.note(event[0], dict(zip(names, event[1:], strict=True)))

    def _raise_alerts(self, events: list[tuple[str, Event]]) -> None:
        if len(self._alerts) + len(events) > self._alert_room:
            raise LimitError(
                f"The rules raise over {_MOST_ALERTS[1]} alerts for each event. Make their joins narrower."
            )
        for stream, event in events:
            time, columns = event[0], self._columns[stream]
            rule = ("rule" in columns and event[columns["rule"]]) or stream.removesuffix("Alert").lower() or "alert"
            if track := self.tracker.tracks.get(event[columns["incident_id"]]) if "incident_id" in columns else None:
                if rule in track.announced:
                    continue
                track.announced[rule] = ("level" in columns and event[columns["level"]]) or 0
                time = self._report_time or time
            row = {name: event[at] for name, at in columns.items() if name != "rule"}
            if "message" not in row:
                cause = self.tracker.tracks.get(track.cause) if track and track.cause else None
                row["message"] = contract.sentence(self.language, row.pop("sentence") or "", row, track, cause)
            self._alerts.append(_alert(rule, time, row))


def _alert(rule: str, time: int, row: dict[str, Any]) -> Alert:
    incident_id = row.pop("incident_id", None)
    key, place, message = row.pop("key", None), row.pop("place", None), row.pop("message") or ""
    key = (place or message) if key is None else str(key)
    lat, lon = row.pop("lat", None), row.pop("lon", None)
    return Alert(
        id=blake2b(repr((rule, incident_id or key, time)).encode(), digest_size=8).hexdigest(),
        time=from_ms(time),
        rule=rule,
        key=key,
        message=message,
        place=place,
        lat=lat if lat is None or isfinite(lat) else None,
        lon=lon if lon is None or isfinite(lon) else None,
        level=LEVEL_NAMES.get(row.pop("level", 0)),
        incident=row.pop("incident", None),
        posts=post_ids(row.pop("posts", None)),
        incident_id=incident_id,
        fields={name: value if _is_storable(value) else None for name, value in row.items()},
    )


def _is_storable(value: Any) -> bool:
    try:
        return is_shallow(value) and bool(msgpack.encode(value))
    except OverflowError:  # An integer of over 64 bits.
        return False
