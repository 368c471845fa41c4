"""How operators hand events to each other while their code is written.

An operator does not call the next at run time. It has the next one write its code in place, for a `Row` of variables.
Events that are made together, such as a finished batch, travel together, and a query gives one result a group for them.
"""

from collections.abc import Callable, Generator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from ...transport.stream import Stream, Type
from ..functions.convert import to_text
from ..language.tree import Call
from ..runtime.values import hashable
from .code import CodeWriter, all_of, tuple_of

MANY = 2
"""As a number of events: more than one may come."""


@dataclass(frozen=True)
class Value:
    raw: str  # Gives the value, provided that the guards have just been checked.
    type: Type
    guards: tuple[str, ...] = ()  # They all hold unless the value is null.
    direct: str | None = None  # Gives the value or None, if that needs no guards.

    @staticmethod
    def at(place: str, type: Type) -> "Value":
        """Return the value in a variable or in a part of an event, which may be null."""
        return Value(place, type, ("False" if place == "None" else f"{place} is not None",), place)

    @staticmethod
    def computed(code: CodeWriter, expression: str, type: Type) -> "Value":
        """Return the result of an expression that may give None."""
        name = code.name("result")
        return Value(name, type, (f"({name} := {expression}) is not None",), expression)

    @property
    def code(self) -> str:
        return self.direct or (f"({self.raw} if {all_of(self.guards)} else None)" if self.guards else self.raw)

    @property
    def holds(self) -> str:
        """Return Python for whether a bool is true, which null is not."""
        return all_of((*self.guards, self.raw))


def as_text(code: CodeWriter, value: Value) -> Value:
    return value if value.type == "string" else Value(f"{code.use(to_text)}({value.raw})", "string", value.guards)


def key_of(code: CodeWriter, values: Sequence[Value]) -> str:
    """Return Python for a dictionary key that is equal for equal values, even if they are lists or NaN."""

    def part(value: Value) -> str:
        if value.type in ("float", "double"):
            name = code.name("number")
            return f"({name} if ({name} := {value.code}) == {name} else 'NaN')"
        return f"{code.use(hashable)}({value.code})" if value.type == "object" else value.code

    return part(values[0]) if len(values) == 1 else tuple_of(map(part, values))


def probe_of(values: Sequence[Value]) -> Value:
    """Return the key to look up for `==`, which finds nothing for null or NaN."""
    raw = values[0].raw if len(values) == 1 else tuple_of(value.raw for value in values)
    return Value(raw, "object", tuple(guard for value in values for guard in value.guards))


@dataclass(frozen=True)
class Row:
    """An event, as the Python expressions that give its parts."""

    time: str
    values: tuple[str, ...]
    whole: str | None = None
    exists: tuple[str, ...] = ()  # Conditions to check before any part is read.
    expired: str | None = None  # From a named window: whether it is an expired event.

    @staticmethod
    def of(event: str, stream: Stream, *exists: str) -> "Row":
        values = tuple(f"{event}[{at + 1}]" for at in range(len(stream.attributes)))
        return Row(f"{event}[0]", values, event, exists)

    @staticmethod
    def fresh(code: CodeWriter, stream: Stream) -> "Row":
        """Return a row of new variables, to unpack an event into."""
        return Row("now", tuple(code.name("field") for _ in stream.attributes))

    @staticmethod
    def missing(stream: Stream) -> "Row":
        return Row("None", ("None",) * len(stream.attributes), "None", ("False",))

    @property
    def event(self) -> str:
        return self.whole or tuple_of((self.time, *self.values))

    @property
    def item(self) -> str:
        """Return Python for the row as an item of a list that an `EventFeed` reads."""
        return tuple_of((self.expired, self.time, *self.values)) if self.expired else self.event

    def at(self, time: str) -> "Row":
        return replace(self, time=time, whole=None)

    def packed(self, code: CodeWriter) -> "Row":
        return replace(self, whole=code.once(self.event, "event"))


@dataclass(frozen=True)
class EventFeed:
    """What arrives at a query: one row, or a list of events that travel together."""

    code: CodeWriter
    stream: Stream
    arrival: Row | str
    timers_fired: bool = False  # Every timer that is due now has already fired.
    mixed: bool = False  # Before its time, each event has whether it is an expired one.
    prepare: Callable[[Row], AbstractContextManager[Row]] = nullcontext  # Filters each row, and may add to it.

    @property
    def size(self) -> int:
        return 1 if isinstance(self.arrival, Row) else MANY

    def give(self, readers: list["StreamReader"]) -> None:
        for reader in readers:
            reader.write(self)

    @contextmanager
    def rows(self) -> Generator[Row]:
        if isinstance(self.arrival, Row):
            with self.prepare(self.arrival) as row:
                yield row
            return
        expired = self.code.name("expired") if self.mixed else None
        row = replace(Row.fresh(self.code, self.stream), time=self.code.name("time"), expired=expired)
        with self.code.block(f"for {row.item} in {self.arrival}"), self.prepare(row) as row:
            yield row


@dataclass(frozen=True)
class FlowTraits:
    """What a query's aggregates and output rate need to know of the events that will reach them."""

    expiry: Literal["never", "in order", "any order"] = "never"
    in_batches: bool = False  # What travels together is a finished batch.
    windowed: bool = False
    is_behind: bool = False  # What its timer lets out has an earlier time than the clock.
    kept: tuple[Call, ...] = ()  # The aggregates whose operands are at the end of each row.


class WindowSink(Protocol):
    """What a window gives its events to."""

    @property
    def shows_expired(self) -> bool: ...

    def together(self, current: int, expired: int) -> AbstractContextManager[None]:
        """Surround the calls below for events that travel together: at most so many of each kind."""
        ...

    def current(self, row: Row) -> None: ...

    def expired(self, row: Row) -> None: ...

    def reset(self) -> None:
        """Start the aggregates again."""


class BatchAggregator(Protocol):
    """Aggregates a batch as its events come, so that the window need not keep them."""

    def accumulate(self, row: Row) -> None: ...

    def release(self) -> None: ...


@dataclass(frozen=True)
class StreamReader:
    """Writes a query's code for a stream's events. The query has no use for an event that fails `interest`."""

    write: Callable[[EventFeed], None]
    interest: Callable[[Row], str] = lambda row: "True"


def pass_on(feed: EventFeed, sink: WindowSink) -> None:
    """Give a sink what arrives, with no window between."""
    with sink.together(feed.size, feed.size * feed.mixed), feed.rows() as row:
        if row.expired is None:
            sink.current(row)
            return
        with feed.code.block(f"if {row.expired}"):
            sink.expired(row)
        with feed.code.block("else"):
            sink.current(row)
