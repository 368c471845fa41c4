"""Windows that pass each event on at once, and expire it later."""

from bisect import insort
from contextlib import nullcontext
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

    def __init__(self, home: Home, stream: Stream, is_sliding: bool = False) -> None:
        super().__init__(home, stream)
        self.is_sliding = is_sliding

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("in order" if shows_expired or self.is_sliding else "never", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        """`length(0)` lets what came together go on together. The others part it."""
        whole = sink.together(feed.size, feed.size) if self.is_sliding else nullcontext()
        with whole, feed.rows() as row, nullcontext() if self.is_sliding else sink.together(1, 1):
            sink.current(row)
            if sink.shows_expired or self.is_sliding:
                sink.expired(row if self.is_sliding else row.at("now"))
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
    return Length(home, arguments.stream, count) if count else Instant(home, arguments.stream, is_sliding=True)


class Time(Window):
    """With a count, it is `timeLength`."""

    def __init__(self, home: Home, stream: Stream, span: int, count: int | None) -> None:
        super().__init__(home, stream)
        self.line = DelayLine(home, span)
        self.count = count
        self.ledger: Ledger | None = None

    def write(self, feed: Feed, sink: Sink) -> None:
        if self.ledger:
            self.write_unseen(feed, sink, self.ledger)
            return
        may_be_overdue = not feed.punctual or not self.line.span
        with sink.together(feed.size, MANY if may_be_overdue else self.count is not None), feed.rows() as row:
            if may_be_overdue:
                self.expire(sink)
            row = row.packed(self.code)
            self.line.push(row.event, row.time)
            if self.count is not None:
                with self.code.when(f"len({self.line.queue}) > {self.count}"):
                    self.leave(f"{self.line.queue}.popleft()", sink)
            self.enter(row, sink)
        with self.line.handler(), sink.together(0, MANY):
            self.expire(sink)

    def expire(self, sink: Sink) -> None:
        with self.line.each_due() as event:
            self.leave(event, sink)

    def write_unseen(self, feed: Feed, sink: Sink, ledger: Ledger) -> None:
        """If nobody sees events leave, they can wait for the next to come. The timer only frees an idle window.

        The queue is flat: a time, the parts of its receipt, the next time. The garbage collector would visit tuples.
        """
        code, line = self.code, self.line

        def redeem(queue: str) -> None:
            code.write(f"{queue}.popleft()")
            ledger.redeem([f"{queue}.popleft()"] * ledger.receipt_length)

        def redeem_due() -> None:
            queue, oldest = code.let(line.queue, "queue"), code.let(f"now - {line.span}", "oldest")
            with code.block(f"while {queue} and {queue}[0] <= {oldest}"):
                redeem(queue)

        def keep(time: str, receipt: list[str]) -> None:
            code.write("\n".join(f"{line.queue}.append({part})" for part in (time, *receipt)))

        once_a_moment = feed.punctual and line.span and self.home.instance == "None"
        moment = code.variable("moment", "None") if once_a_moment else None
        with sink.together(feed.size, 0), feed.rows() as row:
            with code.when(f"{moment} is not now" if moment else "True"):
                code.write(f"{moment} = now" if moment else "")
                redeem_due()
                line.wake(f"now + {line.span}")
            if self.count is not None:
                with code.when(f"len({line.queue}) == {self.count * (1 + ledger.receipt_length)}"):
                    redeem(line.queue)
            ledger.admit(row, partial(keep, row.time))
        with line.handler(next_due=f"now + {line.span}"):
            redeem_due()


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
                self.leave(f"{queue}.popleft()", sink, row.values[self.position])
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
        return Flow("in order" if self.position is None else "any order", windowed=True, is_behind=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        code, sessions = self.code, self.sessions
        with sink.together(feed.size, 0), feed.rows() as row:
            row = row.packed(code)
            key = "None" if self.position is None else row.values[self.position]
            session = code.let(f"{sessions}.get({key})", "session")
            with code.when(f"{session} is None or {session}[0] + {self.gap} <= {row.time}"):
                code.write(f"{session} = {sessions}[{key}] = [-NEVER]")
            code.write(f"{session}.append({row.event})")
            with code.when(f"{session}[0] < {row.time}"):
                code.write(f"{session}[0] = {row.time}")
                self.line.push(f"({row.time}, {key}, {session})", row.time)
            self.enter(row, sink)
        with self.line.handler(), sink.together(0, MANY), self.line.each_due() as entry:
            code.write(f"time, key, session = {entry}")
            with code.when("session[0] == time"):
                code.write(f"if {sessions}.get(key) is session:\n    del {sessions}[key]")
                with code.block("for event in session[1:]"):
                    self.leave("event", sink, time=None)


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
        self.ranked, self.is_full = home.slot("ranked", "[]"), home.slot("is_full", "False")

    def flow(self, shows_expired: bool) -> Flow:
        return Flow("any order", windowed=True)

    def write(self, feed: Feed, sink: Sink) -> None:
        code = self.code
        with sink.together(feed.size, feed.size), feed.rows() as row:
            row = row.packed(code)
            entry, by_ranks = f"({self.ranks(row)}, {row.event})", code.constant(itemgetter(0))
            code.write(f"{code.use(insort)}({self.ranked}, {entry}, key={by_ranks})")
            self.enter(row, sink)
            with code.when(f"len({self.ranked}) > {self.count}"):
                code.write(f"{self.is_full} = True")
                self.leave(f"{self.ranked}.pop()[1]", sink)

    def ranks(self, row: Row) -> str:
        return tuple_of(f"{self.code.use(rank)}({row.values[at]}, {descending})" for at, descending in self.order)

    def in_order(self, events: str) -> str:
        """As in Siddhi, events are sorted only once one has had to leave."""
        key = f"lambda event: {self.ranks(Row.of('event', self.stream))}"
        return f"(sorted({events}, key={key}) if {self.is_full} else {events})"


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
            sink.current(row.at("now"))
