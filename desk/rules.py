"""A SiddhiQL app at work: log entries in, conditions and alerts out. It does no I/O, so a test can run one."""

from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from itertools import groupby
from math import isfinite
from pathlib import Path
from typing import Any

from msgspec import DecodeError, Struct, msgpack

from ..cep import App
from ..cep.errors import SnapshotError
from ..model.alerts import Alert
from ..model.annotated import LEVEL_NAMES
from ..model.envelopes import is_shallow
from ..model.errors import RulesFailedError
from ..model.posts import account_name
from ..model.times import LAST_TIME, from_ms
from ..store.log import Entry
from ..store.posts import PostRecord
from ..transport.stream import Event
from . import contract
from .conditions import Board, Condition, post_ids

DEFAULT_RULES = Path(__file__).with_name("traffic.siddhi").read_text(encoding="utf-8")

_LEAST_LOOKBACK = 3 * 3_600_000


class _Memory(Struct):
    trusted: list[str]
    engine: bytes
    conditions: list[Condition]


class Rules:
    """Compiled rules and their memory.

    In `safe_mode` they take one event at a time, which is slower. If they fail on one, they go on with the next.
    """

    def __init__(self, text: str = DEFAULT_RULES, trusted: Collection[str] = (), *, safe_mode: bool = False) -> None:
        self.text = text
        self.safe_mode = safe_mode
        self.trusted = sorted(map(account_name, trusted))
        self.board = Board()
        self._app = app = App(text)
        self._alerts: list[Alert] = []
        contract.check(app.streams)
        self.inputs = app.inputs
        self.lookback = min(max(app.lookback, _LEAST_LOOKBACK), LAST_TIME)
        """How far back they may look, in milliseconds."""
        made = {name: stream for name, stream in app.streams.items() if name not in app.inputs}
        self._columns = {name: [attribute.name for attribute in stream.attributes] for name, stream in made.items()}
        app.subscribe_merged([name for name in made if contract.role(name) == "Alert"], self._raise_alerts)
        if "Condition" in made:
            app.subscribe("Condition", self._note_conditions)
        self._reports = contract.report_events(app.inputs["Report"], self.trusted) if "Report" in app.inputs else None

    def feed(self, entries: Iterable[Entry]) -> None:
        """Send posts and events to the streams that these rules define."""
        for stream, run in groupby(entries, lambda entry: "Report" if isinstance(entry, PostRecord) else entry.stream):
            events = [event for entry in run for event in self._events(entry)]
            for some in ([event] for event in events) if self.safe_mode else filter(None, [events]):
                self._attempt(self._app.send, stream, some)

    def advance(self, time: int) -> None:
        self._attempt(self._app.advance, time)

    def take_alerts(self) -> list[Alert]:
        """Return the alerts that were raised since the last call."""
        alerts, self._alerts = self._alerts, []
        return alerts

    def snapshot(self) -> bytes:
        try:
            return msgpack.encode(_Memory(self.trusted, self._app.snapshot(), list(self.board.conditions.values())))
        except RecursionError as error:
            raise SnapshotError("The rules hold a value that is nested too deeply to be saved.") from error

    def restore(self, snapshot: bytes) -> None:
        """Take up the memory of the same rules, or raise `SnapshotError` and change nothing."""
        try:
            memory = msgpack.decode(snapshot, type=_Memory)
        except DecodeError as error:
            raise SnapshotError("The snapshot is from another release.") from error
        if memory.trusted != self.trusted:
            raise SnapshotError("The snapshot was taken with other trusted accounts.")
        self._app.restore(memory.engine)
        self.board = Board(memory.conditions)

    def _events(self, entry: Entry) -> list[Event]:
        if isinstance(entry, PostRecord):
            return self._reports(entry) if self._reports and entry.post.kind == "report" else []
        stream = self.inputs.get(entry.stream)
        return [(entry.entered, *contract.pick(entry.attributes, stream.attributes))] if stream else []

    def _attempt(self, work: Callable[..., None], *values: object) -> None:
        try:
            work(*values)
        except MemoryError:
            raise
        except Exception as error:
            if not self.safe_mode:
                raise RulesFailedError(f"The rules failed on an event: {str(error).rstrip('.')}.") from error

    def _note_conditions(self, events: list[Event]) -> None:
        names = self._columns["Condition"]
        for event in events:
            self.board.note(event[0], dict(zip(names, event[1:], strict=True)))

    def _raise_alerts(self, events: list[tuple[str, Event]]) -> None:
        for stream, event in events:
            self._alerts.append(_alert(stream, event[0], dict(zip(self._columns[stream], event[1:], strict=True))))


def _alert(stream: str, time: int, row: dict[str, Any]) -> Alert:
    rule = row.pop("rule", None) or stream.removesuffix("Alert").lower() or "alert"
    key, place, message = row.pop("key", None), row.pop("place", None), row.pop("message") or ""
    key = (place or message) if key is None else str(key)
    lat, lon = row.pop("lat", None), row.pop("lon", None)
    return Alert(
        id=blake2b(repr((rule, key, time)).encode(), digest_size=8).hexdigest(),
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
        fields={name: value if _is_storable(value) else None for name, value in row.items()},
    )


def _is_storable(value: Any) -> bool:
    try:
        return is_shallow(value) and bool(msgpack.encode(value))
    except OverflowError:  # An integer of over 64 bits.
        return False
