"""Joins. Each event that enters or leaves one side's window looks for partners among what the other side holds."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from functools import partial

from ...errors import CompileError
from ...language.tree import Expression, Join, Query
from ...runtime.ledger import JoinLedger
from ..calls import is_stable
from ..catalog import StreamCatalog
from ..channels import Channel, NamedWindow
from ..code import all_of, tuple_of
from ..expressions import condition, conjuncts, evaluate, plan_lookup
from ..rows import MANY, EventFeed, FlowTraits, Row, StreamReader, key_of, pass_on, probe_of
from ..scope import NamedEvent, Scope
from ..select.groups import aggregate_calls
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
        if left.origin is right.origin and left.is_shared and left.triggers:
            right.triggers = False  # One named window on both sides is one event.
        scope = left.scope(Row.of("event", left.stream), Row.of("event", right.stream))
        condition(conjuncts([join.condition]), scope)
        calls, self.ledger = aggregate_calls(query.selection), None
        kept = tuple(call for call in calls if not is_stable(call, scope))
        is_steady = not kept and (join.condition is None or is_stable(join.condition, scope))
        if calls and any(side.needs_ledger(is_steady, query.output.events != "current") for side in self.sides):
            settings = f"{join.outer}, {left.expires, right.expires}"
            self.ledger = catalog.state.slot("ledger", f"{self.context.code.use(JoinLedger)}({settings})")
        flow = FlowTraits("any order", windowed=True, kept=kept if self.ledger else ())
        self.selector = Selector(catalog.state, query, scope, flow)
        for side, other in ((left, right), (right, left)):
            if side.triggers:
                side.window.is_aggregated |= bool(calls) and side.gives_rows
                side.plan_search(other, scope)
        if left.input.name == right.input.name:
            catalog.listen(left.input, StreamReader(self.write_both))
        else:
            for side in (side for side in self.sides if side.triggers or not side.is_shared):
                catalog.listen(side.input, StreamReader(side.write))

    def write_both(self, feed: EventFeed) -> None:
        with feed.rows() as row:
            for side in self.sides:
                side.write(replace(feed, arrival=row))

    @contextmanager
    def each_row(self, rows: str, time: str, are_new: bool) -> Generator[Scope]:
        """Loop over rows of the ledger. A new one keeps operands such as eventTimestamp(), for when it leaves."""
        code, kept, joined = self.context.code, self.selector.flow.kept, self.context.code.name("joined")
        with code.block(f"for {joined} in {rows}"):
            events = (code.let(f"{joined}[{side.position}]", "event") for side in self.sides)
            left, right = (
                Row.of(event, side.stream, f"{event} is not None")
                for event, side in zip(events, self.sides, strict=True)
            )
            left = replace(left, values=(*left.values, *(f"{joined}[{2 + at}]" for at in range(len(kept)))))
            scope = replace(self.sides[0].scope(left, right), time=time)
            if are_new and kept:
                code.write(f"{joined} += {tuple_of(evaluate(call.operands[0], scope).code for call in kept)}")
            yield scope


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
        self.expires = (origin.flow if isinstance(origin, NamedWindow) else self.window.flow(True)).expiry != "never"
        # Whether the events that a partner finds are just those that this side has passed on, and has not expired.
        self.is_exact = self.expires and self.window.can_index and self.handlers.is_stable
        if isinstance(origin, NamedWindow):
            self.is_exact &= origin.shows_current and catalog.state.instance == "None"

    @property
    def other(self) -> "JoinSide":
        return self.query.sides[1 - self.position]

    @property
    def gives_rows(self) -> bool:
        has_partners = self.other.is_shared or bool(self.other.input.window)
        return self.triggers and (has_partners or self.query.join.outer[self.position])

    def needs_ledger(self, is_steady: bool, shows_expired: bool) -> bool:
        """Return whether an event that expires here might find other partners than those it was aggregated with."""
        if not self.gives_rows or not (self.is_shared or self.input.window):
            return False
        if not self.other.triggers:  # A batch's end starts the aggregates again, so its events need not be taken out.
            return self.is_shared or shows_expired or not isinstance(self.window, BatchWindow)
        return any(self.query.join.outer) or not (is_steady and self.is_exact and self.other.is_exact)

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
        return self.query.selector.shows_expired or bool(self.query.ledger)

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
            self.query.selector.reset(keeps_groups=bool(self.query.ledger))

    @contextmanager
    def each_partner(self, row: Row) -> Generator[Row]:
        partner = Row.of(self.code.name("partner"), self.other.stream)
        candidates, fits, _ = self.search(self.scope(row, partner))
        filters = self.other.input.filters if self.other.is_shared else ()
        passes = condition(filters, self.other.handlers.scope(partner))
        with self.code.block(f"for {partner.event} in {candidates}"), self.code.when(passes, fits):
            yield partner

    def probe(self, row: Row, expired: bool) -> None:
        code, selector, is_outer = self.code, self.query.selector, self.query.join.outer[self.position]
        is_shown = selector.shows_expired if expired else selector.shows_current
        if not self.triggers or not (is_shown or selector.groups.accumulators):
            return
        pairs = 1 if self.finds_one else MANY
        with selector.together(pairs * (not expired), pairs * expired):
            if self.query.ledger:
                self.probe_with_ledger(row, expired)
                return
            alone = code.let("True", "alone") if is_outer else None
            with self.each_partner(row) as partner:
                code.write(f"{alone} = False" if alone else "")
                selector.take(self.scope(row, partner), expired)
            if alone:
                with code.when(alone):
                    selector.take(self.scope(row, Row.missing(self.other.stream)), expired)

    def probe_with_ledger(self, row: Row, expired: bool) -> None:
        code, query = self.code, self.query
        if expired:
            changes = code.let(f"{query.ledger}.leave({self.position}, {row.event})", "changes")
        else:
            partners = code.let("[]", "partners")
            with self.each_partner(row) as partner:
                code.write(f"{partners}.append({partner.event})")
            changes = code.let(f"{query.ledger}.arrive({self.position}, {row.event}, {partners})", "changes")
        if query.join.outer[self.other.position]:
            with query.each_row(f"{changes}[0]", row.time, are_new=expired) as scope:
                query.selector.take(scope, not expired, is_silent=True)
        with query.each_row(f"{changes}[1]", row.time, are_new=not expired) as scope:
            query.selector.take(scope, expired)
