"""A query on one stream: filters, then a window, then more filters."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

from ..errors import Mistake
from ..language.tree import Input, Query
from .calls import is_stable
from .catalog import Catalog
from .channels import NamedWindow
from .conditions import conjuncts
from .expressions import condition
from .rows import Feed, Reader, Row, pass_on
from .scope import Scope
from .selector import Selector
from .windows import make_window
from .windows.batch import BatchWindow
from .windows.sliding import Time


class SingleQuery:
    def __init__(self, catalog: Catalog, query: Query, source: Input) -> None:
        self.context = catalog.context
        self.source = source
        channel = catalog.channel(source.name, source.at)
        self.stream = channel.stream
        scope = self.scope(None)
        condition(source.filters + source.late_filters, scope)
        if source.window and isinstance(channel, NamedWindow):
            raise Mistake(source.window.at, f"{source.name} is a window already, and cannot have another")
        self.window = source.window and make_window(catalog.home, source.window, scope)
        self.shows_expired = query.output.events != "current"
        flow = self.window.flow(self.shows_expired) if self.window else catalog.flow(channel)
        is_steady = all(is_stable(part, scope) for part in (source.late_filters if self.window else source.filters))
        if flow.leaving == "in order" and not is_steady:
            flow = replace(flow, leaving="any order")
        self.selector = Selector(catalog.home, query, scope, flow)
        if self.selector.groups.folds and is_steady and not self.shows_expired:
            if isinstance(self.window, Time) and (self.window.count is None or not source.late_filters):
                self.window.ledger = self
                self.key = self.selector.groups.layout.cell("None") if query.selection.group_by else ""
            elif isinstance(self.window, BatchWindow) and not self.selector.has_threshold:
                self.window.fold_into(self)
                self.sample, self.latest = (self.selector.groups.layout.cell("None") for _ in range(2))
        catalog.listen(source, Reader(self.write, self.interest))

    def scope(self, row: Row | None) -> Scope:
        return Scope.single(self.context, self.source.alias or self.source.name, self.stream, row)

    def interest(self, row: Row) -> str:
        scope = self.scope(row)
        return condition((part for part in conjuncts(self.source.filters) if is_stable(part, scope)), scope)

    def admits(self, row: Row) -> str:
        return condition(self.source.filters, self.scope(row))

    def write(self, feed: Feed) -> None:
        feed = replace(feed, condition=self.admits)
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

    @property
    def receipt_length(self) -> int:
        return 1 + len(self.selector.groups.changing)

    def admit(self, row: Row, keep: Callable[[list[str]], None]) -> None:
        groups, scope = self.selector.groups, self.scope(row)
        with self.passing(row):
            key = groups.code.once(groups.key(scope), "key")
            keep(groups.add(key, scope, on_new=self.key and f"{self.key} = {key}"))
            self.selector.select(scope, key, expired=False)

    def redeem(self, receipt: list[str]) -> None:
        self.selector.groups.redeem(receipt, self.key)

    def fold(self, row: Row) -> None:
        """Each group keeps one event, for the attributes that are not aggregated, and the time of its last."""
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
