"""A query on one stream: filters, then a window, then more filters."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace

from ...transport.stream import Attribute, Stream
from ..errors import CompileError
from ..language.tree import Input, Query
from .calls import is_stable
from .catalog import StreamCatalog
from .channels import NamedWindow
from .expressions import condition, conjuncts, evaluate
from .groups import aggregate_calls
from .rows import EventFeed, Row, StreamReader, pass_on
from .scope import Scope
from .selector import Selector
from .windows import make_window
from .windows.batch import BatchWindow
from .windows.sliding import TimeWindow


class SingleQuery:
    def __init__(self, catalog: StreamCatalog, query: Query, source: Input) -> None:
        self.context = catalog.context
        self.source = source
        channel = catalog.channel(source.name, source.at)
        self.stream = channel.stream
        scope = self.scope(None)
        condition(source.filters + source.late_filters, scope)
        if source.window and isinstance(channel, NamedWindow):
            raise CompileError(source.window.at, f"{source.name} is a window already, and cannot have another")
        self.window = source.window and make_window(catalog.state, source.window, scope)
        self.shows_expired = query.output.events != "current"
        flow = self.window.flow(self.shows_expired) if self.window else catalog.flow(channel)
        has_stable_filters = all(
            is_stable(part, scope) for part in (source.late_filters if self.window else source.filters)
        )
        if flow.expiry == "in order" and not has_stable_filters:
            flow = replace(flow, expiry="any order")
        # An operand such as eventTimestamp() is kept beside its event, so that what leaves is what came.
        is_sliding = self.window and not isinstance(self.window, BatchWindow) and flow.expiry != "never"
        kept = [call for call in aggregate_calls(query.selection) if is_sliding and not is_stable(call, scope)]
        self.selector = Selector(catalog.state, query, scope, replace(flow, kept=tuple(kept)))
        if self.window:
            self.window.stream = Stream("", (*self.stream.attributes, *[Attribute("", "object")] * len(kept)))
        if self.selector.groups.accumulators and has_stable_filters and not self.shows_expired:
            if isinstance(self.window, TimeWindow):
                self.window.is_lazy = True
            elif isinstance(self.window, BatchWindow) and not self.selector.has_threshold:
                self.window.aggregate_with(self)
                self.sample, self.latest = (self.selector.groups.layout.cell("None") for _ in range(2))
        catalog.listen(source, StreamReader(self.write, self.interest))

    def scope(self, row: Row | None) -> Scope:
        return Scope.single(self.context, self.source.alias or self.source.name, self.stream, row)

    def interest(self, row: Row) -> str:
        scope = self.scope(row)
        return condition((part for part in conjuncts(self.source.filters) if is_stable(part, scope)), scope)

    @contextmanager
    def prepare(self, row: Row) -> Generator[Row]:
        code, scope = self.context.code, self.scope(row)
        with code.when(condition(self.source.filters, scope)):
            kept = [code.once(evaluate(call.operands[0], scope).code) for call in self.selector.flow.kept]
            yield replace(row, values=(*row.values, *kept), whole=None) if kept else row

    def write(self, feed: EventFeed) -> None:
        feed = replace(feed, prepare=self.prepare)
        if self.window:
            self.window.write(feed, self)
        else:
            pass_on(feed, self)

    def passing(self, row: Row) -> AbstractContextManager[None]:
        return self.context.code.when(condition(self.source.late_filters, self.scope(row)))

    def together(self, current: int, expired: int) -> AbstractContextManager[None]:
        return self.selector.together(current, expired)

    def current(self, row: Row) -> None:
        with self.passing(row):
            self.selector.take(self.scope(row), expired=False)

    def expired(self, row: Row) -> None:
        with self.passing(row):
            self.selector.take(self.scope(row), expired=True)

    def reset(self) -> None:
        self.selector.reset()

    def accumulate(self, row: Row) -> None:
        """Add an event to its group, which keeps one event for the other attributes, and its last one's time."""
        groups, scope, keep = self.selector.groups, self.scope(row), f"{self.sample} = {row.event}"
        any_will_do = self.selector.reads_only_keys(scope)
        with self.passing(row):
            groups.add(groups.code.once(groups.key(scope), "key"), scope, on_new=keep if any_will_do else "")
            groups.code.write("" if any_will_do else keep)
            groups.code.write(f"{self.latest} = {row.time}")

    def release(self) -> None:
        with self.selector.each_group() as key:
            sample = Row.of(self.context.code.let(self.sample, "event"), self.stream)
            self.selector.select(self.scope(replace(sample, time=self.latest)), key, expired=False)
