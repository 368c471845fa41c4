"""Windows that collect events and pass them on together. A batch expires when the next one ends."""

from dataclasses import replace

from ....transport.stream import Stream
from ...errors import CompileError
from ...functions.numbers import remainder
from ...runtime.cron import Cron
from ..rows import MANY, BatchAggregator, EventFeed, FlowTraits, Row, WindowSink
from ..scope import Context
from ..state import AppState
from .base import Window, WindowArguments
from .sliding import EmptyWindow


class BatchWindow(Window):
    def __init__(self, state: AppState, stream: Stream, streams: bool = False) -> None:
        super().__init__(state, stream)
        self.streams = streams  # Events are passed on as they come, and only expire together.
        self.repeats = False  # A batch may be passed on again, with more events.
        self.time = "now"  # What an expired event is stamped with.
        self.aggregator: BatchAggregator | None = None
        self.held, self.passed = state.slot("held", "[]"), state.slot("passed", "[]")
        self.events = self.passed

    def flow(self, shows_expired: bool) -> FlowTraits:
        return FlowTraits("in order" if shows_expired else "never", in_batches=not self.streams, windowed=True)

    def aggregate_with(self, aggregator: BatchAggregator) -> None:
        if not self.streams and not self.repeats:
            self.aggregator = aggregator

    def remembers(self, sink: WindowSink) -> bool:
        return sink.shows_expired or bool(self.contents.indexes) or self.repeats or self.is_named

    def hold(self, row: Row) -> None:
        if self.aggregator:
            self.aggregator.accumulate(row)
        else:
            self.code.write(f"{self.held}.append({row.event})")

    def stream_on(self, row: Row, sink: WindowSink) -> None:
        if self.remembers(sink):
            row = row.packed(self.code)
            self.code.write(f"{self.passed}.append({row.event})")
        self.enter(row, sink)

    def expire(self, sink: WindowSink) -> None:
        passed = self.code.let(self.passed, "passed")
        self.code.write(f"{self.passed} = []")
        self.contents.clear()
        if sink.shows_expired:
            with self.code.block(f"for {(event := self.code.name('event'))} in {passed}"):
                sink.expired(self.stored(event).at(self.time))

    def flush(self, sink: WindowSink) -> None:
        if self.aggregator:
            self.aggregator.release()
            return
        held = self.code.let(self.held, "held")
        self.code.write(f"{self.held} = []")
        with sink.together(MANY, MANY):
            self.expire(sink)
            with self.code.when(held):
                sink.reset()
                self.code.write(f"{self.passed} = {held}" if self.remembers(sink) else "")
                with self.code.block(f"for {(event := self.code.name('event'))} in {held}"):
                    self.enter(self.stored(event), sink)


class TimeBatch(BatchWindow):
    """`timeBatch`. All keys of a partition share the batches' edges, so that a key need not be kept for them."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        self.span, self.start = arguments.span(least=1), arguments.constant("int", "long")
        super().__init__(state, arguments.stream, arguments.flag())
        self.origin = self.code.variable("origin", "None")
        self.timer = state.timer()

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        edge = "now" if self.start is None else f"now - (now - {self.start}) % {self.span}"
        origin = f"({self.origin} := {edge} if {self.origin} is None else {self.origin})"
        with sink.together(feed.size * self.streams, 0), feed.rows() as row:
            self.timer.set_once(self.timer.next_tick(origin, self.span))
            if self.streams:
                self.stream_on(row, sink)
            else:
                self.hold(row)
        with self.timer.handler():
            self.code.write(f"{self.timer.is_set} = False")
            if self.streams:
                with sink.together(0, MANY):
                    self.expire(sink)
                    sink.reset()
            else:
                self.flush(sink)
                self.timer.set_once(self.timer.next_tick(self.origin, self.span), self.passed)


class CronBatch(BatchWindow):
    """`cron`. As in Siddhi, a batch expires only when another has events."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        if (text := arguments.constant("string")) is None:
            raise arguments.unexpected("a cron expression in quotes")
        self.due = next_cron_time(arguments.scope.context, str(text), arguments.call.operands[0].at)
        self.timer = state.timer()

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        with feed.rows() as row:
            self.timer.set_once(self.due)
            self.hold(row)
        with self.timer.handler():
            self.code.write(f"{self.timer.is_set} = False")
            self.flush(sink)


def next_cron_time(context: Context, text: str, at: int) -> str:
    """Return Python for the next time that fits a cron expression, in the app's zone."""
    try:
        return f"{context.code.constant(Cron(text, context.zone), 'cron')}.after(now)"
    except ValueError as error:
        raise CompileError(at, f"'{text}' is not a cron expression: {error}") from None


class LengthBatch(BatchWindow):
    def __init__(self, state: AppState, stream: Stream, count: int, streams: bool) -> None:
        super().__init__(state, stream, streams)
        self.count = count
        self.seen = state.slot("seen", "0")

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        code, seen = self.code, self.seen
        with feed.rows() as row:
            code.write(f"{seen} += 1")
            if self.streams:
                with sink.together(1, MANY):
                    with code.when(f"{seen} > {self.count}"):
                        code.write(f"{seen} = 1")
                        self.expire(sink)
                        sink.reset()
                    self.stream_on(row, sink)
            else:
                self.hold(row)
                with code.when(f"{seen} == {self.count}"):
                    code.write(f"{seen} = 0")
                    self.flush(sink)


def length_batch(state: AppState, arguments: WindowArguments) -> Window:
    count, streams = arguments.count(), arguments.flag()
    return LengthBatch(state, arguments.stream, count, streams) if count else EmptyWindow(state, arguments.stream)


class ChunkBatch(BatchWindow):
    """`batch`: what an earlier query made together, cut to a count if one is given. A sent event is alone."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.count = arguments.count() if arguments.left else 0

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        code = self.code
        arrived, start, event = code.let("[]", "arrived"), code.name("start"), code.name("event")
        with feed.rows() as row:
            code.write(f"{arrived}.append({row.event})")
        size = self.count or f"(len({arrived}) or 1)"
        with code.block(f"for {start} in range(0, len({arrived}), {size})"):
            with code.block(f"for {event} in {arrived}[{start}:{start} + {size}]"):
                self.hold(self.stored(event))
            self.flush(sink)


class ExternalTimeBatch(BatchWindow):
    """`externalTimeBatch`. After a timeout it passes on the batch so far, and again in full if more is added."""

    def __init__(self, state: AppState, arguments: WindowArguments) -> None:
        super().__init__(state, arguments.stream)
        self.position, self.span = arguments.attribute("long"), arguments.span(least=1)
        self.start_position = arguments.attribute("long") if arguments.sees_attribute() else None
        start = arguments.constant("int", "long") if self.start_position is None else None
        self.has_start = start is not None
        self.timeout = arguments.span() if arguments.left else 0
        self.stamps = arguments.flag()
        self.repeats = self.timeout > 0
        self.start, self.end = state.slot("start", repr(start)), state.slot("end", "None")
        self.time = state.slot("latest", "-NEVER")
        self.deadline, self.is_early = state.slot("deadline", "None"), state.slot("is_early", "False")
        self.timer = state.timer()

    def flow(self, shows_expired: bool) -> FlowTraits:
        return replace(super().flow(shows_expired), is_behind=True)

    def write(self, feed: EventFeed, sink: WindowSink) -> None:
        code = self.code
        with feed.rows() as row, code.when(f"{(time := row.values[self.position])} is not None"):
            edge = f"{time} - {code.use(remainder)}({time} - {self.start}, {self.span}) + {self.span}"
            code.write(f"if {time} > {self.time}:\n    {self.time} = {time}")
            with code.block(f"if {self.end} is None"):
                if not self.has_start:
                    given = time if self.start_position is None else row.values[self.start_position]
                    code.write(f"{self.start} = {time} if {given} is None else {given}")
                code.write(f"{self.end} = {edge if self.has_start else f'{self.start} + {self.span}'}")
                self.wait(f"now + {self.timeout}")
            with code.block(f"if {time} >= {self.end}"):
                code.write(f"{self.end} = {edge}")
                self.finish(sink, early=False)
                self.wait(f"now + {self.timeout}")
            if self.timeout:
                with code.block(f"elif {self.is_early} and not {self.held}"):
                    self.wait(self.timer.next_tick(self.deadline, self.timeout))
            values = (self.end if self.stamps and at == self.position else one for at, one in enumerate(row.values))
            self.hold(replace(row, values=tuple(values), whole=None))
        if self.timeout:
            with self.timer.handler(), code.when(f"now == {self.deadline}"):
                self.finish(sink, early=True)

    def wait(self, until: str) -> None:
        if self.timeout:
            self.code.write(f"{self.deadline} = {until}")
            self.timer.set(self.deadline)

    def finish(self, sink: WindowSink, early: bool) -> None:
        if not self.timeout:
            self.flush(sink)
            return
        was_early = self.code.let(self.is_early, "was_early")
        self.code.write(f"{self.is_early} = {early}")
        with self.code.when(f"{self.held} or not {was_early}"):
            self.code.write(f"if {was_early}:\n    {self.held} = {self.passed} + {self.held}")
            self.flush(sink)
