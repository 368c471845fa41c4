"""Joins. Each event that enters or leaves one side's window looks for partners among what the other side holds."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial

from ...errors import CompileError
from ...language.tree import Expression, Join, Query
from ..calls import is_stable
from ..catalog import StreamCatalog
from ..channels import Channel, NamedWindow
from ..code import all_of
from ..expressions import condition, conjuncts, evaluate, plan_lookup
from ..rows import MANY, EventFeed, FlowTraits, Row, StreamReader, key_of, pass_on, probe_of
from ..scope import NamedEvent, Scope
from ..select.selector import Selector
from ..tables import TableSearch
from ..windows import make_window
from ..windows.batch import BatchWindow
from ..windows.sliding import DelayWindow, EmptyWindow, TimeWindow
from .handlers import Handlers


class JoinQuery:
    def __init__(self, catalog: StreamCatalog, query: Query, join: Join) -> None:
        self.context = catalog.context
        self.join = join
        self.sides = left, right = JoinSide(self, catalog, 0), JoinSide(self, catalog, 1)
        if left.store and right.store:
            raise CompileError(right.input.at, "tables and aggregations cannot be joined: one side must have events")
        if join.buckets and not any(side.input.name in self.context.aggregations for side in self.sides):
            raise CompileError(join.buckets.at, "'within' and 'per' are for a join with an aggregation")
        if left.name == right.name:
            raise CompileError(right.input.at, f"both sides are called {left.name}: name each with 'as'")
        scope = left.scope(Row.of("event", left.stream), Row.of("event", right.stream))
        condition(conjuncts([join.condition]), scope)
        self.selector = Selector(catalog.state, query, scope, FlowTraits("any order", windowed=True, balanced=False))
        for side, other in ((left, right), (right, left)):
            if side.triggers:
                side.plan_search(other, scope)
        if left.input.name == right.input.name:
            right.triggers &= not (left.is_shared and left.triggers)  # One named window on both sides is one event.
            catalog.listen(left.input, StreamReader(self.write_both))
        else:
            for side in (side for side in self.sides if side.triggers or not side.is_shared):
                catalog.listen(side.input, StreamReader(side.write))

    def write_both(self, feed: EventFeed) -> None:
        with feed.rows() as row:
            for side in self.sides:
                side.write(replace(feed, arrival=row))


class JoinSide:
    """One side of a join, and the sink of that side's window."""

    def __init__(self, query: JoinQuery, catalog: StreamCatalog, position: int) -> None:
        self.query = query
        self.code = catalog.context.code
        self.position = position
        self.input = source = query.join.sides[position]
        self.name = source.alias or source.name
        self.store = catalog.context.store(source.name)
        self.origin = origin = self.store or catalog.channel(source.name, source.at)
        self.triggers = query.join.triggers[position] and not self.store
        self.is_shared = bool(self.store) or isinstance(origin, NamedWindow)
        if self.is_shared and source.window:
            raise CompileError(source.window.at, f"{source.name} holds its own events, and cannot have a window")
        self.handlers = Handlers(query.context, source.name, origin.stream, source.filters)
        self.stream = self.handlers.stream
        if self.is_shared and self.stream != origin.stream:
            raise CompileError(source.at, f"{source.name} holds its own events, and #pol2Cart cannot add to them")
        self.finds_one = False  # Its events look a table's row up by the primary key.
        if isinstance(origin, NamedWindow):
            self.window = origin.window
        elif source.window:
            self.window = make_window(catalog.state, source.window, self.handlers.scope())
        else:
            self.window = EmptyWindow(catalog.state, self.stream)

    @property
    def other(self) -> "JoinSide":
        return self.query.sides[1 - self.position]

    @property
    def is_lazy(self) -> bool:
        """Return whether its window may expire events late, which saves timers. A search then skips the old ones."""
        selector = self.query.selector
        if selector.shows_expired or selector.groups.accumulators or not isinstance(self.window, TimeWindow):
            return False
        return self.window.delayed.span > 0 and not any(side.may_run_in_timer for side in self.query.sides)

    @property
    def may_run_in_timer(self) -> bool:
        is_fed = isinstance(self.origin, Channel) and self.origin.is_fed
        return is_fed or isinstance(self.window, BatchWindow | DelayWindow)

    @property
    def shows_expired(self) -> bool:
        return self.query.selector.shows_expired

    def scope(self, own: Row, partner: Row) -> Scope:
        sources = NamedEvent(self.name, self.stream, own), NamedEvent(self.other.name, self.other.stream, partner)
        return Scope(self.query.context, sources[::-1] if self.position else sources, own.time)

    def plan_search(self, other: "JoinSide", scope: Scope) -> None:
        """Make the other side's window index its events by what this side's events look for."""
        if other.store:
            with self.code.discarded():
                self.finds_one = self.search(scope).is_unique
            return

        def only(side: JoinSide, part: Expression) -> bool:
            return is_stable(part, scope) and scope.sources_of(part) == {side.position}

        def key(row: Row) -> str:
            scope = self.scope(Row.missing(self.stream), row)
            return key_of(self.code, [evaluate(part, scope) for part in self.lookup.stored])

        can_index, test = other.window.can_index, self.query.join.condition
        self.lookup = plan_lookup([test], lambda part: can_index and only(other, part), partial(only, self))
        self.own = [part for part in self.lookup.rest if only(self, part)]  # These are tested before the search.
        self.index = other.window.contents.index(key) if can_index else None

    def search(self, scope: Scope) -> TableSearch:
        """Plan the search for the other side's events that fit."""
        other = self.other
        if other.store:
            return other.store.read(self.query.join, other.input.at, scope, other.position)
        probe = probe_of([evaluate(part, scope) for part in self.lookup.sought])
        found = self.code.searched(f"{self.index}.get({probe.raw}, ())" if self.index else other.window.events)
        can_fit = all_of((*probe.guards, condition(self.own, scope)))
        rest = (part for part in self.lookup.rest if part not in self.own)
        fits = condition(rest, scope)
        if isinstance(other.window, TimeWindow) and other.is_lazy:
            fits = all_of((f"{scope.sources[other.position].row.time} > now - {other.window.delayed.span}", fits))
        return TableSearch(f"({other.window.in_order(found)} if {can_fit} else ())", fits, False)

    def write(self, feed: EventFeed) -> None:
        feed = replace(feed, prepare=self.handlers.apply)
        if self.is_shared:
            pass_on(feed, self)
            return
        if isinstance(self.window, TimeWindow):
            self.window.is_lazy = self.is_lazy
        self.window.write(feed, self)

    def together(self, current: int, expired: int) -> AbstractContextManager[None]:
        selector = self.query.selector
        return nullcontext() if self.finds_one and selector.shown(current, expired) == 1 else selector.gathering()

    def current(self, row: Row) -> None:
        self.probe(row, expired=False)

    def expired(self, row: Row) -> None:
        self.probe(row, expired=True)

    def reset(self) -> None:
        if self.triggers:
            self.query.selector.reset()

    def probe(self, row: Row, expired: bool) -> None:
        code, selector, is_outer = self.code, self.query.selector, self.query.join.outer[self.position]
        is_shown = selector.shows_expired if expired else selector.shows_current
        if not self.triggers or not (is_shown or selector.groups.accumulators):
            return
        partner = Row.of(code.name("partner"), self.other.stream)
        scope = self.scope(row, partner)
        candidates, fits, _ = self.search(scope)
        pairs = 1 if self.finds_one else MANY
        with selector.together(pairs * (not expired), pairs * expired):
            alone = code.let("True", "alone") if is_outer else None
            filters = self.other.input.filters if self.other.is_shared else ()
            passes = condition(filters, self.other.handlers.scope(partner))
            with code.block(f"for {partner.event} in {candidates}"), code.when(passes, fits):
                code.write(f"{alone} = False" if alone else "")
                selector.take(scope, expired)
            if alone:
                with code.when(alone):
                    selector.take(self.scope(row, Row.missing(self.other.stream)), expired)
