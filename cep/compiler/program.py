"""Compiles an app. All of it is planned first, since a stream's code depends on who reads it and who feeds it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from ...transport.stream import Stream
from ..errors import CompileError
from ..functions import dates, lists, numbers, text
from ..functions.signature import Overload, registered
from ..language import tree
from ..language.expressions import UNITS
from ..language.parser import parse
from ..runtime.clock import EventClock
from .catalog import StreamCatalog
from .channels import NamedWindow, write_trigger
from .code import CodeWriter, tuple_of
from .partitions import PartitionCatalog
from .patterns.query import PatternQuery
from .queries.aggregations import AggregationPlan
from .queries.joins import JoinQuery
from .queries.single import SingleQuery
from .rows import StreamReader
from .scope import Context
from .state import AppState
from .tables import TablePlan

BUILT_IN: dict[str, list[Overload]] = {}
for _function in (*text.FUNCTIONS, *numbers.FUNCTIONS, *dates.FUNCTIONS, *lists.FUNCTIONS):
    BUILT_IN.setdefault(_function.name, []).append(_function)

FOR_EVER = 100 * UNITS["year"]

REPEATABLE = ({tree.Definition}, {tree.TableDefinition}, {tree.Definition, tree.TriggerDefinition})
"""The pairs of definitions that may share a name, if they have the same attributes."""


@dataclass(frozen=True)
class CompiledApp:
    """A module's source, with `start(now)`, `handlers` and `senders`. It needs `constants` and the outboxes."""

    source: str
    constants: dict[str, Any]
    state: list[str]  # The globals that change.
    streams: dict[str, Stream]
    outboxes: dict[str, str]  # For each stream that the app feeds, the global that its new events go to.
    lookback: int
    catalog: StreamCatalog  # What on-demand queries are compiled against.


def compile_app(app_text: str, functions: Mapping[str, Callable[..., Any]], is_limited: bool) -> CompiledApp:
    app = parse(app_text)
    state = AppState(code := CodeWriter(is_limited), {})
    context = Context(code, BUILT_IN | {name: [registered(name, run)] for name, run in functions.items()}, app.zone)
    catalog = StreamCatalog(state, context)
    with state.on_start(reads_clock=False):
        define_all(catalog, app.definitions)
    for aggregation in app.aggregations:
        define_aggregation(catalog, aggregation)
    partitions: list[PartitionCatalog] = []
    for rule in app.rules:
        if isinstance(rule, tree.Query):
            plan_query(catalog, rule)
            continue
        partitions.append(PartitionCatalog(catalog, rule))
        for query in rule.queries:
            plan_query(partitions[-1], query)

    streams = {name: channel for name, channel in catalog.channels.items() if not isinstance(channel, NamedWindow)}
    outboxes = {name: code.name("outbox") for name, channel in streams.items() if channel.is_fed}
    for name, outbox in outboxes.items():
        streams[name].outbox = outbox
    has_timers = bool(state.handlers or partitions)
    senders = [channel.write_send(outboxes.values(), has_timers) for channel in streams.values()]
    inner = (channel for partition in partitions for channel in partition.channels.values() if channel.is_inner)
    for channel in (*catalog.channels.values(), *inner):
        channel.write()
    code.write_deferred()
    for part in (*(partition.instances for partition in partitions), *context.tables.values()):
        part.write()
    handlers = ", ".join(f"{number}: {name}" for number, name in state.handlers.items())
    return CompiledApp(
        f"{code.source()}\n\nhandlers = {{{handlers}}}\nsenders = {tuple_of(senders)}\n",
        code.constants | {"clock": EventClock()},
        ["clock", *code.variables],
        {name: channel.stream for name, channel in streams.items()},
        outboxes,
        context.lookback.longest(),
        catalog,
    )


def plan_query(catalog: StreamCatalog, query: tree.Query) -> None:
    """Check a query, and make it listen to its streams. Its code is written when theirs is."""
    query = catalog.expand_stars(query, query.inputs)
    if isinstance(query.input, tree.Input):
        selector = SingleQuery(catalog, query, query.input).selector
    elif isinstance(query.input, tree.Join):
        selector = JoinQuery(catalog, query, query.input).selector
    else:
        selector = PatternQuery(catalog, query, query.input).selector
    selector.target = catalog.target(query.output, selector.attributes)
    lookback = catalog.context.lookback
    span = lookback.take_span() + (query.rate.every if query.rate and query.rate.by_time else 0)
    lookback.feeders.setdefault(query.output.target, []).append(([source.name for source in query.inputs], span))


def define_all(catalog: StreamCatalog, definitions: list[tree.Definition]) -> None:
    seen: dict[str, tree.Definition] = {}
    for definition in definitions:
        name, context = definition.stream.name, catalog.context
        if (earlier := seen.setdefault(name, definition)) is not definition:
            if earlier.stream != definition.stream or {type(earlier), type(definition)} not in REPEATABLE:
                raise CompileError(definition.at, f"{name} is already defined, in another way")
        elif isinstance(definition, tree.TableDefinition):
            context.tables[name] = TablePlan(context.code, definition)
        elif isinstance(definition, tree.WindowDefinition):
            catalog.channels[name] = NamedWindow(catalog.state, context, definition)
            context.lookback.windows[name] = context.lookback.take_span()
        else:
            catalog.new_channel(definition.stream, definition.at)
        if isinstance(definition, tree.TriggerDefinition):
            write_trigger(catalog.state, context, definition, catalog.channels[name])


def define_aggregation(catalog: StreamCatalog, definition: tree.AggregationDefinition) -> None:
    context, source = catalog.context, definition.input
    if definition.name in catalog.channels or context.store(definition.name):
        raise CompileError(definition.at, f"{definition.name} is already defined")
    if isinstance(channel := catalog.channel(source.name, source.at), NamedWindow):
        raise CompileError(source.at, f"{source.name} is a window, and an aggregation reads a stream")
    plan = AggregationPlan(catalog.state, context, catalog.expand_stars(definition, [source]), channel.stream)
    context.aggregations[definition.name] = plan
    catalog.listen(source, StreamReader(plan.write))
    spans = (FOR_EVER if kept is None else kept + definition.purge_interval for _, kept in definition.retention)
    context.lookback.note(max(spans))
    context.lookback.feeders[definition.name] = [([source.name], context.lookback.take_span())]
