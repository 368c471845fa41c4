"""How operators hand events to each other while their code is written.

An operator does not call the next at run time. It has the next one write its code in place, for a `Row` of variables.
Events that are made together, such as a finished batch, travel together, and a query gives one result a group for them.
"""

from collections.abc import Callable, Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from ...transport.stream import Stream
from .code import Code, tuple_of

MANY = 2
"""As a number of events: more than one may come."""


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
    def fresh(code: Code, stream: Stream) -> "Row":
        """New variables to unpack an event into."""
        return Row("now", tuple(code.name("field") for _ in stream.attributes))

    @staticmethod
    def missing(stream: Stream) -> "Row":
        return Row("None", ("None",) * len(stream.attributes), "None", ("False",))

    @property
    def event(self) -> str:
        return self.whole or tuple_of((self.time, *self.values))

    @property
    def item(self) -> str:
        """What stands for it in a list that a `Feed` reads."""
        return tuple_of((self.expired, self.time, *self.values)) if self.expired else self.event

    def at(self, time: str) -> "Row":
        return replace(self, time=time, whole=None)

    def packed(self, code: Code) -> "Row":
        return replace(self, whole=code.once(self.event, "event"))


@dataclass(frozen=True)
class Feed:
    """What arrives at a query: one row, or a list of events that travel together."""

    code: Code
    stream: Stream
    arrival: Row | str
    punctual: bool = False  # Every timer that is due now has already rung.
    mixed: bool = False  # Before its time, each event has whether it is an expired one.
    condition: Callable[[Row], str] = lambda row: "True"

    @property
    def size(self) -> int:
        return 1 if isinstance(self.arrival, Row) else MANY

    @contextmanager
    def rows(self) -> Generator[Row]:
        if isinstance(self.arrival, Row):
            with self.code.when(self.condition(self.arrival)):
                yield self.arrival
            return
        expired = self.code.name("expired") if self.mixed else None
        row = replace(Row.fresh(self.code, self.stream), time=self.code.name("time"), expired=expired)
        loop = f"for {row.item} in {self.arrival}"
        with self.code.block(loop), self.code.when(self.condition(row)):
            yield row


@dataclass(frozen=True)
class Flow:
    """What a query's aggregates and output rate need to know of the events that will reach them."""

    leaving: Literal["never", "in order", "any order"] = "never"
    in_batches: bool = False  # What travels together is a finished batch.
    windowed: bool = False
    is_behind: bool = False  # What its timer lets out has an earlier time than the clock.
    balanced: bool = True  # What leaves is what came.


class Sink(Protocol):
    """What a window gives its events to."""

    @property
    def shows_expired(self) -> bool: ...

    def together(self, current: int, expired: int) -> AbstractContextManager[None]:
        """Surrounds the calls below for events that travel together: at most so many of each kind."""
        ...

    def current(self, row: Row) -> None: ...

    def expired(self, row: Row) -> None: ...

    def reset(self) -> None:
        """Aggregates start again."""


class Folder(Protocol):
    """Aggregates a batch as its events come, so that the window need not keep them."""

    def fold(self, row: Row) -> None: ...

    def release(self) -> None: ...


class Ledger(Protocol):
    """Aggregates whose expired events are not shown. The window keeps small receipts in place of the events."""

    @property
    def receipt_length(self) -> int: ...

    def admit(self, row: Row, keep: Callable[[list[str]], None]) -> None: ...

    def redeem(self, receipt: list[str]) -> None: ...


@dataclass(frozen=True)
class Reader:
    """A query's end of a stream. It has no use for an event that fails `interest`."""

    write: Callable[[Feed], None]
    interest: Callable[[Row], str] = lambda row: "True"


def pass_on(feed: Feed, sink: Sink) -> None:
    """Gives a sink what arrives, with no window between."""
    with sink.together(feed.size, feed.size * feed.mixed), feed.rows() as row:
        if row.expired is None:
            sink.current(row)
            return
        with feed.code.block(f"if {row.expired}"):
            sink.expired(row)
        with feed.code.block("else"):
            sink.current(row)
