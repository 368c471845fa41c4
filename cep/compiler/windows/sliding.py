"""Windows that pass each event on at once, and expire it later."""

from bisect import insort
from contextlib import nullcontext
from operator import itemgetter

from ....transport.stream import Stream
from ...functions.signature import NUMBERS
from ...runtime.values import rank
from ..code import tuple_of, words_in
from ..rows import MANY, EventFeed, FlowTraits, Row, WindowSink
from ..state import AppState, DelayQueue
from .base import Window, WindowArguments


class EmptyWindow(Window):
    """Holds nothing: an event expires as soon as it has passed. A side of a join that has no window has this."""

    def __init__(self, state: AppState, stream: Stream, is_sliding: bool = False) -> None:
        super().__init__(state, stream)
        self.is_sliding = is_sliding

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("in order" if shows_expired or self.is_sliding else "never", windowed=True)

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        """Pass events through. Only `length(0)` lets what came together go on together."""
        whole = sink.together(feed.size, feed.size) if self.is_sliding else nullcontext()
        with whole, feed.rows() as row, nullcontext() if self.is_sliding else sink.together(1, 1):
            sink.current(row)
            if sink.shows_expired or self.is_sliding:
                sink.expired(row if self.is_sliding else row.at("now"))
            sink.reset()


class LengthWindow(Window):
    def __init__(self, state: AppState, stream: Stream, count: int) -> None:
        super().__init__(state, stream)
        self.count = count
        self.events = self.queue = state.slot("queue", "deque()")

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        with sink.together(feed.size, feed.size), feed.rows() as row:
            row = row.packed(self.code)
            self.code.write(f"{self.queue}.append({row.event})")
            with self.code.when(f"len({self.queue}) > {self.count}"):
                self.leave(f"{self.queue}.popleft()", sink)
            self.enter(row, sink)


def length(state: AppState, arguments: WindowArguments) -> Window:
    count = arguments.count()
    return (
        LengthWindow(state, arguments.stream, count) if count else EmptyWindow(state, arguments.stream, is_sliding=True)
    )


class TimeWindow(Window):
    """`time(span)` and `timeLength(span, count)`.

    If nobody sees events leave, it is lazy, and its timer fires only once a span. Aggregates are then brought up to
    date when the next event comes, and a join skips the events that are too old.
    """

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.delayed = DelayQueue(state, arguments.span())
        self.events = self.delayed.queue
        self.count = arguments.whole("a number of events", 1, "int") if arguments.call.name == "timeLength" else None
        self.is_lazy = False

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        is_aggregated = self.is_lazy and not self.contents.indexes
        has_moments = feed.timers_fired and self.state.instance == "None"  # Events come in order, and not key by key.
        if is_aggregated and has_moments and self.delayed.span and not self.count:
            self.write_by_moment(feed, sink)
            return
        may_be_overdue = is_aggregated or not feed.timers_fired or not self.delayed.span
        with sink.together(feed.size, MANY if may_be_overdue else self.count is not None), feed.rows() as row:
            if may_be_overdue:
                self.expire(sink)
            row = row.packed(self.code)
            self.delayed.push(row.event, row.time)
            if self.count is not None:
                with self.code.when(f"len({self.delayed.queue}) > {self.count}"):
                    self.leave(f"{self.delayed.queue}.popleft()", sink)
            self.enter(row, sink)
        with self.delayed.handler(self.is_lazy), sink.together(0, MANY):
            self.expire(sink)

    def write_by_moment(self, feed: EventFeed, sink: WindowSink) -> None:
        """Keep the events of one moment in one entry, as a list for each attribute that is read when they expire."""
        code, gone = self.code, Row.fresh(self.code, self.stream)
        with code.discarded() as lines:
            sink.expired(gone)
        read = [at for at, name in enumerate(gone.values) if name in words_in(lines)] or [0]
        moment, columns = code.variable("moment", "None"), [code.variable("column", "None") for _ in read]

        def expire() -> None:
            with self.delayed.each_due() as entry:
                stored = f"{entry}[1]" if len(read) == 1 else f"zip(*{entry}[1:])"
                with code.block(f"for {', '.join(gone.values[at] for at in read)} in {stored}"):
                    sink.expired(gone)

        with sink.together(1, MANY), feed.rows() as row:
            with code.when(f"{moment} is not now"):
                expire()
                self.delayed.push(tuple_of([f"({moment} := now)", *(f"({column} := [])" for column in columns)]))
            for column, at in zip(columns, read, strict=True):
                code.write(f"{column}.append({row.values[at]})")
            sink.current(row)
        with self.delayed.handler(is_lazy=True):
            expire()

    def expire(self, sink: WindowSink) -> None:
        with self.delayed.each_due() as event:
            self.leave(event, sink)


class ExternalTimeWindow(Window):
    """`externalTime`. An event whose time is null is left out."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.position, self.span = arguments.attribute("long"), arguments.span()
        self.events = self.queue = state.slot("queue", "deque()")

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        code, queue = self.code, self.queue
        with sink.together(feed.size, MANY), feed.rows() as row, code.when(f"{row.values[self.position]} is not None"):
            oldest = code.let(f"{row.values[self.position]} - {self.span}", "oldest")
            with code.block(f"while {queue} and {queue}[0][{self.position + 1}] <= {oldest}"):
                self.leave(f"{queue}.popleft()", sink, row.values[self.position])
            row = row.packed(code)
            code.write(f"{queue}.append({row.event})")
            self.enter(row, sink)


class SessionWindow(Window):
    """`session`. Each session is a list: the time of its last event, then its events."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.gap = arguments.span(least=1)
        self.position = arguments.attribute("string") if arguments.sees_attribute() else None
        latency = arguments.span() if arguments.left and self.position is not None else 0
        if latency > self.gap:
            raise arguments.unexpected("a latency no longer than the gap")
        self.delayed = DelayQueue(state, self.gap + latency)
        self.sessions = state.slot("sessions", "{}")
        self.events = f"[event for time, _, one in {self.delayed.queue} if one[0] == time for event in one[1:]]"

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("in order" if self.position is None else "any order", windowed=True, is_behind=True)

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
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
                self.delayed.push(f"({row.time}, {key}, {session})", row.time)
            self.enter(row, sink)
        with self.delayed.handler(), sink.together(0, MANY), self.delayed.each_due() as entry:
            code.write(f"time, key, session = {entry}")
            with code.when("session[0] == time"):
                code.write(f"if {sessions}.get(key) is session:\n    del {sessions}[key]")
                with code.block("for event in session[1:]"):
                    self.leave("event", sink, time=None)


class SortWindow(Window):
    """Keeps the events that come first in an order."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.count = arguments.count()
        self.order: list[tuple[int, bool]] = []
        while arguments.left or not self.order:
            position = arguments.attribute("string", "bool", *NUMBERS)
            direction = str(arguments.constant("string") or "asc").lower()
            if direction not in ("asc", "desc"):
                raise arguments.unexpected(f"'asc' or 'desc' in place of '{direction}'")
            self.order.append((position, direction == "desc"))
        self.ranked, self.is_full = state.slot("ranked", "[]"), state.slot("is_full", "False")
        self.events = f"[event for _, event in {self.ranked}]"

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("any order", windowed=True)

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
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
        """Sort what a join has found. As in Siddhi, that starts only once an event has had to leave."""
        key = f"lambda event: {self.ranks(Row.of('event', self.stream))}"
        return f"(sorted({events}, key={key}) if {self.is_full} else {events})"


class DelayWindow(Window):
    """Passes each event on late, and never expires it. A join finds those that are still held back."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.delayed = DelayQueue(state, arguments.span())
        self.events = self.delayed.queue

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("never", windowed=True)

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        with feed.rows() as row:
            row = row.packed(self.code)
            self.delayed.push(row.event, row.time)
            self.contents.add(row)
        with self.delayed.handler(), sink.together(MANY, 0), self.delayed.each_due() as event:
            row = self.stored(event)
            self.contents.remove(row)
            sink.current(row.at("now"))
