"""Incremental aggregations: `define aggregation`, and reading one with `within` and `per`."""

from dataclasses import replace

from ....transport.stream import Attribute, Stream
from ...errors import CompileError
from ...language.tree import AggregationDefinition, BucketRange, Constant, Expression, Join, Name, OnDemandQuery
from ...runtime.buckets import BucketRules, BucketStore
from ..code import tuple_of
from ..expressions import condition, conjuncts, evaluate, plan_lookup
from ..rows import EventFeed, FlowTraits, Row, Value, probe_of
from ..scope import Context, Lookback, Scope
from ..select.groups import Groups, aggregate_calls
from ..state import AppState
from ..tables import TableSearch, is_seekable
from .handlers import Handlers

INCREMENTAL = ("sum", "avg", "count", "distinctCount", "min", "max")


class AggregationPlan:
    """Keeps a query's groups once for each bucket of time. A row is made from a group only when it is read."""

    def __init__(self, state: AppState, context: Context, definition: AggregationDefinition, stream: Stream) -> None:
        self.code = code = state.code
        self.definition = definition
        self.handlers = Handlers(context, definition.input.alias or stream.name, stream, definition.input.filters)
        for call in aggregate_calls(definition.selection):
            if call.name not in INCREMENTAL or not all(isinstance(operand, Name) for operand in call.operands):
                raise CompileError(call.at, f"an aggregation takes only {', '.join(INCREMENTAL)}, each of an attribute")
        if definition.time and evaluate(definition.time, self.handlers.scope()).type not in ("long", "string"):
            raise CompileError(definition.time.at, "the time to aggregate by must be a long or a string")
        self.groups = Groups(state, definition.selection, self.handlers.scope(), FlowTraits(), store="groups")
        self.latest, self.sample = self.groups.layout.cell("-NEVER"), self.groups.layout.cell("None")
        self.rules = BucketRules(
            definition.name, dict(definition.retention), definition.purge_interval, context.zone, bool(definition.time)
        )
        self.rules_name = code.constant(self.rules, "rules")
        self.store = state.slot("buckets", f"{code.use(BucketStore)}(NEVER)")
        with state.on_start(reads_clock=True):
            code.write(f"{self.store}.next_purge = now + {definition.purge_interval}")
        self.make_row = code.name("make_row")
        self.stream = Stream(definition.name, self.write_make_row())

    def write_make_row(self) -> tuple[Attribute, ...]:
        """Write the function that makes a row. What is not aggregated comes from the group's latest event."""
        layout, scope = self.groups.layout, self.handlers.scope(Row.of("event", self.handlers.stream))
        values = {"AGG_TIMESTAMP": Value("start", "long")}
        for column in self.definition.selection.columns:
            if column.name in values:
                raise CompileError(column.at, f"there is already a '{column.name}': give this another name with 'as'")
            values[column.name] = evaluate(column.expression, replace(scope, aggregates=self.groups.result))
        with self.code.function(f"{self.make_row}(start, {layout.group})"):
            self.code.write(f"{layout.size}, event = {layout.group}.size, {self.sample}\nnow = event[0]")
            self.code.write(f"return {tuple_of(['start', *(value.code for value in values.values())])}")
        return tuple(Attribute(name, value.type) for name, value in values.items())

    def write(self, feed: EventFeed) -> None:
        code, groups = self.code, self.groups
        with replace(feed, prepare=self.handlers.apply).rows() as row:
            scope = self.handlers.scope(row)
            given = evaluate(self.definition.time, scope).code if self.definition.time else "now"
            current = code.let(f"{self.store}.at({self.rules_name}, now, {given})", "current")
            key, keep = code.once(groups.key(scope), "key"), f"{self.sample} = {row.event}"
            any_will_do = groups.any_event_will_do(self.definition.selection.columns, scope)
            with code.block(f"for groups in {current}"):
                groups.add(key, scope, on_new=keep if any_will_do else "")
                if not any_will_do:
                    with code.when(f"{self.store}.time >= {self.latest}"):
                        code.write(f"{self.latest} = {self.store}.time\n{keep}")

    def read(self, query: Join | OnDemandQuery, at: int, scope: Scope, side: int) -> TableSearch:
        """Plan a search for the rows that a query asks for. The scope's source `side` is the aggregation's row."""
        if not query.buckets:
            example = "within '2025-03-** **:**:**' per 'hours'"
            raise CompileError(at, f"say which rows of {self.stream.name} to read, as in: {example}")
        context = replace(scope.context, lookback=Lookback())  # `within` reaches no further than buckets are kept.
        others = replace(scope, context=context, sources=scope.sources[:side] + scope.sources[side + 1 :])
        asked = ", ".join(self.arguments(query.buckets, others))
        buckets = scope.code.searched(f"{self.store}.between({self.rules_name}, now, {asked})")
        found = scope.code.let(buckets, "buckets")
        groups = f"for group in {scope.code.searched('bucket.groups.values()')}"
        if key := self.sought_key(query.condition, scope, side):
            groups = f"if (group := bucket.groups.get({key})) is not None"
        rows = f"[{self.make_row}(bucket.start, group) for bucket in {found} {groups}]"
        return TableSearch(rows, condition(conjuncts([query.condition]), scope), False)

    def arguments(self, buckets: BucketRange, scope: Scope) -> list[str]:
        """Check `within` and `per`, and return Python for the granularity and the times."""
        per, *within = (evaluate(part, scope) for part in (buckets.per, *buckets.within))
        if per.type != "string":
            raise CompileError(buckets.per.at, "'per' takes a string, such as 'hours'")
        if not {time.type for time in within} <= ({"string", "long"} if len(within) == 2 else {"string"}):
            raise CompileError(buckets.at, "'within' takes two times, each a long or a string, or one string with **")
        constants = [part.value for part in buckets.within if isinstance(part, Constant)]
        try:
            if len(constants) == len(within):
                self.rules.read_within(*constants)
            if isinstance(buckets.per, Constant):
                self.rules.read_per(str(buckets.per.value))
        except (ValueError, OverflowError) as error:
            raise CompileError(buckets.at, str(error)) from None
        return [value.code for value in (per, *within)]

    def sought_key(self, test: Expression | None, scope: Scope, side: int) -> str | None:
        """Return a variable with the one group's key that can fit, if the condition has `==` for all of `group by`."""
        lookup = plan_lookup(
            [test],
            lambda part: isinstance(part, Name) and scope.sources_of(part) == {side},
            lambda part: is_seekable(part, scope, side),
        )
        columns = {column.name: column.expression for column in self.definition.selection.columns}
        stored = (columns.get(name.name) for name in lookup.stored if isinstance(name, Name))
        sought = {one.name: value for one, value in zip(stored, lookup.sought, strict=True) if isinstance(one, Name)}
        if not self.groups.by or any(name.name not in sought for name in self.groups.by):
            return None
        return scope.code.let(probe_of([evaluate(sought[name.name], scope) for name in self.groups.by]).code, "key")
