"""A SiddhiQL app at work: log entries in, conditions and alerts out. No I/O, so a test or a trial can run one."""

from collections.abc import Callable, Collection, Iterable
from hashlib import blake2b
from itertools import groupby
from operator import attrgetter, itemgetter
from pathlib import Path
from typing import Any

from msgspec import Struct

from ..cep import App
from ..model.annotated import LEVEL_NAMES
from ..model.errors import RulesFailedError
from ..model.times import from_ms
from ..pipeline.report_stream import REPORT
from ..store.alerts import Alert
from ..store.log import Entry
from ..transport.stream import Attribute, Event, Stream
from . import contract
from .conditions import Board, Condition, post_ids
from .contract import Values
from .limits import is_shallow, packs

DEFAULT_RULES = Path(__file__).with_name("traffic.siddhi").read_text(encoding="utf-8")

_PYTHON_TYPES = {"string": str, "int": int, "long": int, "float": float, "double": float, "bool": bool}


class Snapshot(Struct):
    engine: bytes
    conditions: list[Condition]


class Rules:
    """`careful` rules take one event at a time, which is slower. If they fail on one, they go on with the next."""

    def __init__(self, text: str = DEFAULT_RULES, trusted: Collection[str] = (), *, careful: bool = False) -> None:
        self.text = text
        self.careful = careful
        self.trusted = sorted(trusted)
        self.board = Board()
        self._app = App(text)
        self._alerts: list[Alert] = []
        contract.check(self._app.streams)
        made = {name: stream for name, stream in self._app.streams.items() if name not in self._app.inputs}
        self._columns = {name: [attribute.name for attribute in stream.attributes] for name, stream in made.items()}
        self._app.subscribe_merged([name for name in made if contract.role(name) == "Alert"], self._raise_alerts)
        if "Condition" in made:
            self._app.subscribe("Condition", self._note_conditions)
        self.inputs = {name: self._app.streams[name] for name in self._app.inputs}
        self._getters = {name: self._getters_for(stream) for name, stream in self.inputs.items()}

    def feed(self, entries: Iterable[Entry]) -> None:
        for stream, run in groupby((entry for entry in entries if not entry.late), attrgetter("stream")):
            if getters := self._getters.get(stream):
                times, _, rows, *_ = zip(*run, strict=True)
                events = list(zip(times, *(map(get, rows) for get in getters), strict=True))
                for some in ([event] for event in events) if self.careful else [events]:
                    self._attempt(self._app.send, stream, some)

    def advance(self, time: int) -> None:
        self._attempt(self._app.advance, time)

    def take_alerts(self) -> list[Alert]:
        alerts, self._alerts = self._alerts, []
        return alerts

    def snapshot(self) -> Snapshot:
        return Snapshot(self._app.snapshot(), list(self.board.conditions.values()))

    def restore(self, snapshot: Snapshot) -> None:
        self._app.restore(snapshot.engine)
        self.board = Board(snapshot.conditions)

    def _attempt(self, work: Callable[..., None], *values: object) -> None:
        try:
            work(*values)
        except MemoryError:
            raise
        except Exception as error:
            if not self.careful:
                raise RulesFailedError(f"The rules failed on an event: {str(error).rstrip('.')}.") from error

    def _getters_for(self, stream: Stream) -> list[Callable[[Values], Any]]:
        known: dict[str, Callable[[Values], Any]] = {}
        if stream.name == REPORT.name:
            known = {name: itemgetter(name) for name in contract.STORED} | contract.derived(self.trusted)
        return [known.get(attribute.name) or _checked_getter(attribute) for attribute in stream.attributes]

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
    return Alert(
        id=blake2b(repr((rule, key, time)).encode(), digest_size=8).hexdigest(),
        time=from_ms(time),
        rule=rule,
        key=key,
        message=message,
        place=place,
        lat=row.pop("lat", None),
        lon=row.pop("lon", None),
        level=LEVEL_NAMES.get(row.pop("level", 0)),
        incident=row.pop("incident", None),
        posts=post_ids(row.pop("posts", None)),
        fields={name: value if is_shallow(value) and packs(value) else None for name, value in row.items()},
    )


def _checked_getter(attribute: Attribute) -> Callable[[Values], Any]:
    """For a value that was stored with no regard to these rules. One that is missing or of another type is null."""
    name, kind = attribute.name, _PYTHON_TYPES.get(attribute.type)

    def get(values: Values) -> Any:
        value = values.get(name)
        if kind is float and type(value) is int:
            return float(value)
        return value if kind is None or type(value) is kind else None

    return get
