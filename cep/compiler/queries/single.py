"""A query on one stream: filters, then a window, then more filters."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from ....transport.stream import Attribute, Stream
from ...errors import CompileError
from ...language.tree import Call, Input, Query
from ..calls import is_stable
from ..catalog import StreamCatalog
from ..channels import NamedWindow
from ..expressions import evaluate
from ..rows import EventFeed, Row, StreamReader, pass_on
from ..select.groups import aggregate_calls
from ..select.selector import Selector
from ..windows import make_window
from ..windows.batch import BatchWindow
from ..windows.sliding import TimeWindow
from .handlers import Handlers


class SingleQuery:
    """A query on one stream. It is the sink of its window, and may be its `BatchAggregator` too."""

    def __init__(self, catalog: StreamCatalog, query: Query, source: Input) -> None:
        self.code = catalog.context.code
        channel = catalog.channel(source.name, source.at)
        if source.window and isinstance(channel, NamedWindow):
            raise CompileError(source.window.at, f"{source.name} is a window already, and cannot have another")
        self.early = Handlers(catalog.context, source.alias or source.name, channel.stream, source.filters)
        self.late = Handlers(catalog.context, self.early.name, self.early.stream, source.late_filters)
        self.window = source.window and make_window(catalog.state, source.window, self.early.scope())
        self.shows_expired = query.output.events != "current"
        flow = self.window.flow(self.shows_expired) if self.window else catalog.flow(channel)
        has_stable_filters = (self.late if self.window else self.early).is_stable
        if flow.expiry == "in order" and not has_stable_filters:
            flow = replace(flow, expiry="any order")
        self.selector = Selector(catalog.state, query, self.late.scope(), replace(flow, kept=self.keep(query)))
        if window := channel.window if isinstance(channel, NamedWindow) else self.window:
            window.is_aggregated |= bool(self.selector.groups.accumulators)
        if self.selector.groups.accumulators and has_stable_filters and not self.shows_expired:
            if isinstance(self.window, TimeWindow):
                self.window.is_lazy = True
            elif isinstance(self.window, BatchWindow) and not self.selector.has_threshold:
                self.window.aggregate_with(self)
                self.sample, self.latest = (self.selector.groups.layout.cell("None") for _ in range(2))
        catalog.listen(source, StreamReader(self.write, self.early.interest))

    def keep(self, query: Query) -> tuple[Call, ...]:
        """Make a sliding window keep operands such as eventTimestamp(), so that what leaves is what came."""
        if not self.window or isinstance(self.window, BatchWindow) or self.late.stream != self.early.stream:
            return ()
        kept = tuple(call for call in aggregate_calls(query.selection) if not is_stable(call, self.late.scope()))
        self.window.stream = Stream("", (*self.early.stream.attributes, *[Attribute("", "object")] * len(kept)))
        return kept

    @contextmanager
    def prepare(self, row: Row) -> Generator[Row]:
        with self.early.apply(row) as row:
            operands = (evaluate(call.operands[0], self.early.scope(row)) for call in self.selector.flow.kept)
            kept = [self.code.once(operand.code) for operand in operands]
            yield replace(row, values=(*row.values, *kept), whole=None) if kept else row

    def write(self, feed: EventFeed) -> None:
        feed = replace(feed, prepare=self.prepare)
        if self.window:
            self.window.write(feed, self)
        else:
            pass_on(feed, self)

    def together(self, current: int, expired: int) -> AbstractContextManager[None]:
        return self.selector.together(current, expired)

    def current(self, row: Row) -> None:
        with self.late.apply(row) as row:
            self.selector.take(self.late.scope(row), expired=False)

    def expired(self, row: Row) -> None:
        with self.late.apply(row) as row:
            self.selector.take(self.late.scope(row), expired=True)

    def reset(self) -> None:
        self.selector.reset()

    def accumulate(self, row: Row) -> None:
        """Add an event to its group, which keeps one event for the other attributes, and its last one's time."""
        with self.late.apply(row) as row:
            groups, scope, keep = self.selector.groups, self.late.scope(row), f"{self.sample} = {row.event}"
            any_will_do = groups.any_event_will_do(self.selector.columns, scope)
            groups.add(self.code.once(groups.key(scope), "key"), scope, on_new=keep if any_will_do else "")
            self.code.write("" if any_will_do else keep)
            self.code.write(f"{self.latest} = {row.time}")

    def release(self) -> None:
        with self.selector.each_group() as key:
            sample = Row.of(self.code.let(self.sample, "event"), self.late.stream)
            self.selector.select(self.late.scope(replace(sample, time=self.latest)), key, expired=False)
