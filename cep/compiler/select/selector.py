"""`select`, `having`, `order by` and `limit`: from the events that reach them to a query's output."""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from ....transport.stream import Attribute
from ...errors import CompileError
from ...language.tree import Call, Column, Constant, Expression, Name, Operation, Query
from ...runtime.values import limited, ordered, rank
from ..channels import Channel
from ..code import tuple_of
from ..expressions import condition, conjuncts, evaluate
from ..rows import MANY, FlowTraits, Row, Value
from ..scope import Scope
from ..state import AppState
from ..tables import TableWriter
from .groups import Groups
from .rates import RateLimit

GROWING = ("count", "distinctCount", "sum", "max")


class Selector:
    target: Channel | TableWriter  # It is set once the attributes are known.

    def __init__(
        self, state: AppState, query: Query, scope: Scope, flow: FlowTraits, sees_inputs: bool = False
    ) -> None:
        self.code = state.code
        self.sees_inputs = sees_inputs or len(scope.sources) > 1
        self.flow = flow
        self.selection = selection = query.selection
        self.shows_current = query.output.events != "expired"
        self.shows_expired = query.output.events != "current"
        self.columns = selection.columns or everything(scope, selection.at)
        self.groups = Groups(state, selection, replace(scope, whole_lists=True), flow)
        self.attributes = self.check(scope)
        aggregated = [at + 1 for at, column in enumerate(self.columns) if column.expression in self.groups.accumulators]
        self.rate = query.rate and RateLimit(state, query, flow, tuple(aggregated), len(self.columns))
        self.is_snapshot = query.rate is not None and query.rate.kind == "snapshot"
        self.is_ranked = bool(selection.order_by or selection.offset) or selection.limit is not None
        self.uses_records = bool(self.rate or self.is_ranked)
        self.has_threshold = bool(self.groups.by) and is_threshold(selection.having, self.columns)
        self.batch: str | None = None  # The list or dictionary in which events that travel together are collected.
        self.last_only = False
        self.gathered: str | None = None

    def check(self, scope: Scope) -> tuple[Attribute, ...]:
        outputs: dict[str, Value] = {}
        for column, value in zip(self.columns, self.values(scope), strict=True):
            if column.name in outputs:
                raise CompileError(column.at, f"'{column.name}' is selected twice: give one another name with 'as'")
            outputs[column.name] = value
        condition(conjuncts([self.selection.having]), self.after(scope, outputs))
        for name, _ in self.selection.order_by:
            if evaluate(name, self.after(scope, outputs)).type == "object":
                raise CompileError(name.at, "objects have no order")
        return tuple(Attribute(name, value.type) for name, value in outputs.items())

    def values(self, scope: Scope) -> list[Value]:
        scope = replace(scope, aggregates=self.groups.result, whole_lists=True)
        return [evaluate(column.expression, scope) for column in self.columns]

    def after(self, scope: Scope, outputs: dict[str, Value]) -> Scope:
        """Return the scope of `having` and `order by`. Of a single stream, it has only what was selected."""
        sources = tuple(replace(one, default=0) for one in scope.sources) if self.sees_inputs else ()
        return replace(scope, sources=sources, outputs=outputs, aggregates=self.groups.result)

    def shown(self, current: int, expired: int) -> int:
        return current * self.shows_current + expired * self.shows_expired

    @contextmanager
    def together(self, current: int, expired: int, merge: bool = True) -> Generator[None]:
        """Collect the events that travel together. A query that aggregates or groups gives each group's last."""
        shown = self.shown(current, expired)
        self.last_only = (
            merge and shown > 1 and bool(self.groups.accumulators or self.groups.by) and not self.is_snapshot
        )
        one_by_one = shown == 1 or self.gathered or self.target.is_passive or self.is_snapshot
        if not shown or (one_by_one and not self.last_only and not self.is_ranked):
            yield
            return
        self.batch = batch = self.code.let("{}" if self.last_only else "[]", "batch")
        yield
        self.batch = None
        with self.code.when(batch):
            if self.last_only:
                self.code.write(f"{batch} = [*filter(None, {batch}.values())]")
            if self.selection.order_by:
                self.code.write(f"{batch} = {self.code.use(ordered)}({batch})")
            if self.selection.offset:
                self.code.write(f"del {batch}[:{self.selection.offset}]")
            if self.selection.limit is not None:
                self.code.write(f"{batch} = {self.code.use(limited)}({batch}, {self.selection.limit})")
            self.send(batch)

    @contextmanager
    def gathering(self) -> Generator[None]:
        """Send on together all that is selected inside."""
        if (self.target.is_passive and not self.rate) or self.is_snapshot:
            yield
            return
        self.gathered = gathered = self.code.let("[]", "gathered")
        yield
        self.gathered = None
        self.send(gathered)

    def send(self, batch: str) -> None:
        if self.gathered:
            self.code.write(f"{self.gathered} += {batch}")
            return
        with self.code.when(batch):
            if self.rate:
                self.rate.take(batch, self.target.many)
            else:
                self.target.many(self.code.let(f"[record[0] for record in {batch}]") if self.uses_records else batch)

    def take(self, scope: Scope, expired: bool, is_silent: bool = False) -> None:
        shown = not is_silent and (self.shows_expired if expired else self.shows_current)
        if not shown and not self.groups.accumulators:
            return
        key = self.code.once(self.groups.key(scope), "key")
        if self.groups.accumulators:
            (self.groups.remove if expired else self.groups.add)(key, replace(scope, whole_lists=True))
        if shown:
            self.select(scope, key, expired)

    def reset(self, keeps_groups: bool = False) -> None:
        if not keeps_groups:
            self.groups.clear()
        if self.rate:
            self.rate.reset()

    def select(self, scope: Scope, key: str, expired: bool) -> None:
        values = self.values(scope)
        if self.selection.having or self.selection.order_by:
            values = [Value.at(self.code.once(value.code), value.type) for value in values]
        after = self.after(scope, {column.name: value for column, value in zip(self.columns, values, strict=True)})
        row = Row(scope.time, tuple(value.code for value in values))
        ranks = (
            f"{self.code.use(rank)}({evaluate(name, after).code}, {down})" for name, down in self.selection.order_by
        )
        item = tuple_of((row.event, key, str(expired), tuple_of(ranks))) if self.uses_records else row.event
        having = condition(conjuncts([self.selection.having]), after)
        if self.batch and self.last_only and self.flow.in_batches and self.groups.accumulators:
            # `having` is for the finished batch, so a later event of the group may take the result back.
            with self.code.when(f"{having} or {key} in {self.batch}" if self.has_threshold else "True"):
                self.code.write(f"{self.batch}[{key}] = {item} if {having} else None")
            return
        with self.code.when(having):
            if self.batch and self.last_only:
                self.code.write(f"{self.batch}[{key}] = {item}")
            elif self.batch or self.gathered:
                self.code.write(f"{self.batch or self.gathered}.append({item})")
            elif self.rate:
                self.rate.take(f"[{item}]", self.target.many)
            else:
                self.target.one(row)

    @contextmanager
    def each_group(self) -> Generator[str]:
        with self.together(MANY, 0, merge=False), self.groups.drain() as key:
            yield key


def is_threshold(having: Expression | None, columns: tuple[Column, ...]) -> bool:
    """Return whether `having` waits for a total to grow, as `n >= 3` does. Groups then come out as they reach it."""
    named = {column.name: column.expression for column in columns}

    def grows(part: Expression) -> bool:
        if not isinstance(part, Operation) or part.operator not in (">", ">="):
            return False
        total, bound = part.operands
        total = named.get(total.name) if isinstance(total, Name) else total
        return isinstance(total, Call) and total.name in GROWING and isinstance(bound, Constant)

    return having is not None and all(map(grows, conjuncts([having])))


def everything(scope: Scope, at: int) -> tuple[Column, ...]:
    """Return the columns of `select *`."""
    names = [name for source in scope.sources for name, _ in source.stream.attributes]
    for twice in (name for name in names if len(scope.sources) > 1 and names.count(name) > 1):
        raise CompileError(at, f"more than one input has '{twice}', so list what to select, with names that differ")
    return tuple(Column(at, name, Name(at, name)) for name in names)
