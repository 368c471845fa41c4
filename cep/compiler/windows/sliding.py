"""Windows that pass each event on at once, and expire it later."""

from bisect import insort
from dataclasses import replace
from functools import partial
from operator import itemgetter

from ....transport.stream import Stream
from ...functions.signature import NUMBERS
from ...runtime.batches import rank
from ..code import tuple_of
from ..rows import MANY, Feed, Flow, Ledger, Row, Sink
from ..state import DelayLine, Home
from .arguments import Arguments
from .base import Window


class Instant(Window):
    """Holds nothing: an event expires as soon as it has passed. A side of a join that has no window has this."""

    def __init__(self, home: Home, stream: Stream, always_expires: bool = False) -> None:
        super().__init__(home, stream)
        self.always_expires = always_expires

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("in order" if shows_expired or self.always_expires else "never", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        with feed.rows() as row, sink.together(1, 1):
            sink.current(row)
            if sink.shows_expired or self.always_expires:
                sink.expired(row)
            sink.reset()


class Length(Window):
    def __init__(self, home: Home, stream: Stream, count: int) -> None:
        super().__init__(home, stream)
        self.count = count
        self.queue = home.slot("queue", "deque()")

    def write(self, feed: Feed, sink: Sink) -> None:
        with sink.together(feed.size, feed.size), feed.rows() as row:
            row = row.packed(self.code)
            self.code.write(f"{self.queue}.append({row.event})")
            with self.code.when(f"len({self.queue}) > {self.count}"):
                self.leave(f"{self.queue}.popleft()", sink)
            self.enter(row, sink)


def length(home: Home, arguments: Arguments) -> Window:
    count = arguments.count()
    return Length(home, arguments.stream, count) if count else Instant(home, arguments.stream, always_expires=True)


class Time(Window):
    """With a count, it is `timeLength`."""

    def __init__(self, home: Home, stream: Stream, span: int, count: int | None) -> None:
        super().__init__(home, stream)
        self.line = DelayLine(home, span)
        self.count = count
        self.ledger: Ledger | None = None

    def settle_with(self, ledger: Ledger) -> None:
        """The receipts of one millisecond then share a list, and a place in the line."""
        if self.count is None and self.line.span:
            self.ledger = ledger
            self.moment, self.receipts = self.home.slot("moment", "None"), self.home.slot("receipts", "None")

    def write(self, feed: Feed, sink: Sink) -> None:
        may_be_overdue = not feed.punctual or not self.line.span
        with sink.together(feed.size, MANY if may_be_overdue else self.count is not None), feed.rows() as row:
            if may_be_overdue:
                self.expire(sink)
            if self.ledger:
                self.ledger.admit(row, partial(self.keep, row.time))
            else:
                self.store(row.packed(self.code), sink)
        with self.line.handler(), sink.together(0, MANY):
            self.expire(sink)

    def keep(self, time: str, receipt: str) -> None:
        with self.code.when(f"{self.moment} is not {time}"):
            self.code.write(f"{self.moment}, {self.receipts} = {time}, []")
            self.line.push(f"({time}, {self.receipts})", time)
        self.code.write(f"{self.receipts}.append({receipt})")

    def store(self, row: Row, sink: Sink) -> None:
        self.line.push(row.event, row.time)
        if self.count is not None:
            with self.code.when(f"len({self.line.queue}) > {self.count}"):
                self.leave(f"{self.line.queue}.popleft()", sink)
        self.enter(row, sink)

    def expire(self, sink: Sink) -> None:
        with self.line.each_due() as entry:
            if self.ledger:
                self.ledger.redeem(f"{entry}[1]")
                self.code.write(f"{self.moment} = {self.receipts} = None")
            else:
                self.leave(entry, sink)


def time(home: Home, arguments: Arguments) -> Window:
    return Time(home, arguments.stream, arguments.span(), None)


def time_length(home: Home, arguments: Arguments) -> Window:
    return Time(home, arguments.stream, arguments.span(), arguments.whole("a number of events", 1, "int"))


class ExternalTime(Window):
    """An event whose time is null is left out."""

    def __init__(self, home: Home, arguments: Arguments) -> None:
        super().__init__(home, arguments.stream)
        self.position, self.span = arguments.attribute("long"), arguments.span()
        self.queue = home.slot("queue", "deque()")

    def write(self, feed: Feed, sink: Sink) -> None:
        code, queue = self.code, self.queue
        with sink.together(feed.size, MANY), feed.rows() as row, code.when(f"{row.values[self.position]} is not None"):
            oldest = code.let(f"{row.values[self.position]} - {self.span}", "oldest")
            with code.block(f"while {queue} and {queue}[0][{self.position + 1}] <= {oldest}"):
                self.leave(f"{queue}.popleft()", sink)
            row = row.packed(code)
            code.write(f"{queue}.append({row.event})")
            self.enter(row, sink)


class Session(Window):
    """A session is a list: the time of its last event, then its events."""

    def __init__(self, home: Home, arguments: Arguments) -> None:
        super().__init__(home, arguments.stream)
        self.gap = arguments.span(least=1)
        self.position = arguments.attribute("string") if arguments.sees_attribute() else None
        latency = arguments.span() if arguments.left and self.position is not None else 0
        if latency > self.gap:
            raise arguments.misfit("a latency no longer than the gap")
        self.line = DelayLine(home, self.gap + latency)
        self.sessions = home.slot("sessions", "{}")

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("in order" if self.position is None else "any order", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        code, sessions = self.code, self.sessions
        with sink.together(feed.size, 0), feed.rows() as row:
            row = row.packed(code)
            key = "None" if self.position is None else row.values[self.position]
            session = code.let(f"{sessions}.get({key})", "session")
            with code.when(f"{session} is None or {session}[0] + {self.gap} <= now"):
                code.write(f"{session} = {sessions}[{key}] = [None]")
            code.write(f"{session}.append({row.event})")
            with code.when(f"{session}[0] != now"):
                code.write(f"{session}[0] = now")
                self.line.push(f"(now, {key}, {session})")
            self.enter(row, sink)
        with self.line.handler(), sink.together(0, MANY), self.line.each_due() as entry:
            code.write(f"time, key, session = {entry}")
            with code.when("session[0] == time"):
                code.write(f"if {sessions}.get(key) is session:\n    del {sessions}[key]")
                with code.block("for event in session[1:]"):
                    self.leave("event", sink)


class Sort(Window):
    """Keeps the events that come first in an order."""

    def __init__(self, home: Home, arguments: Arguments) -> None:
        super().__init__(home, arguments.stream)
        self.count = arguments.count()
        self.order: list[tuple[int, bool]] = []
        while arguments.left or not self.order:
            position = arguments.attribute("string", "bool", *NUMBERS)
            direction = str(arguments.constant("string") or "asc").lower()
            if direction not in ("asc", "desc"):
                raise arguments.misfit(f"'asc' or 'desc' in place of '{direction}'")
            self.order.append((position, direction == "desc"))
        self.ranked = home.slot("ranked", "[]")

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("any order", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        code = self.code
        with sink.together(feed.size, feed.size), feed.rows() as row:
            row = row.packed(code)
            ranks = tuple_of(f"{code.use(rank)}({row.values[at]}, {descending})" for at, descending in self.order)
            code.write(f"{code.use(insort)}({self.ranked}, ({ranks}, {row.event}), key={code.constant(itemgetter(0))})")
            self.enter(row, sink)
            with code.when(f"len({self.ranked}) > {self.count}"):
                self.leave(f"{self.ranked}.pop()[1]", sink)


class Delay(Window):
    """Passes each event on late, and never expires it. A join finds those that are still held back."""

    def __init__(self, home: Home, arguments: Arguments) -> None:
        super().__init__(home, arguments.stream)
        self.line = DelayLine(home, arguments.span())

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("never", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        with feed.rows() as row:
            row = row.packed(self.code)
            self.line.push(row.event, row.time)
            self.contents.add(row)
        with self.line.handler(), sink.together(MANY, 0), self.line.each_due() as event:
            row = self.stored(event)
            self.contents.remove(row)
            sink.current(replace(row, time="now"))
