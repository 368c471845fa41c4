"""Parses an app: its definitions, queries and partitions."""

from datetime import UTC
from typing import get_args

from ...transport.stream import Attribute, Stream, Type
from ..errors import CompileError
from ..runtime.buckets import GRANULARITIES, granularity
from . import tree
from .annotations import (
    Annotations,
    aggregation_purge,
    annotations,
    is_enabled,
    named,
    partition_purge,
    query_name,
    time_zone,
)
from .expressions import call, expression, period, reference
from .inputs import windowed
from .queries import event_kind, query, selection
from .tokens import TokenCursor

TYPES: dict[str, Type] = {name: name for name in get_args(Type)}


def parse(text: str) -> tree.AppTree:
    tokens, app = TokenCursor(text), tree.AppTree([], [], [], UTC)
    names: set[str] = set()
    while True:
        notes = annotations(tokens)
        app.zone = time_zone(notes) or app.zone
        if tokens.sees("from"):
            app.rules.append(query(tokens, query_name(notes, names)))
        elif tokens.expect("define", "from", "partition") == "partition":
            app.rules.append(partition(tokens, notes, names))
        elif tokens.accept("aggregation"):
            app.aggregations.append(aggregation(tokens, notes))
        else:
            app.definitions.append(definition(tokens, notes))
        if tokens.peek().kind != "end":
            tokens.expect(";")
        if tokens.peek().kind == "end":
            return app


def definition(tokens: TokenCursor, notes: Annotations) -> tree.Definition:
    if tokens.sees("function"):
        raise CompileError(tokens.at, "script functions are not supported: register a Python function instead")
    kind = tokens.expect("stream", "table", "window", "trigger", "aggregation")
    at, name = tokens.at, tokens.name()
    if kind == "trigger":
        tokens.expect("at")
        when = period(tokens) if tokens.accept("every") else tokens.string()
        return tree.TriggerDefinition(at, Stream(name, (Attribute("triggered_time", "long"),)), when)
    stream = Stream(name, attributes(tokens))
    if kind == "stream":
        return tree.Definition(at, stream)
    if kind == "table":
        return tree.TableDefinition(at, stream, notes)
    window = call(tokens)
    events = event_kind(tokens) if tokens.accept("output") else "all"
    if events is None:
        raise tokens.unexpected("'current events', 'expired events' or 'all events'")
    return tree.WindowDefinition(at, stream, window, events)


def attributes(tokens: TokenCursor) -> tuple[Attribute, ...]:
    found: dict[str, Attribute] = {}
    tokens.expect("(")
    while True:
        at, name = tokens.at, tokens.name("an attribute")
        if name in found:
            raise CompileError(at, f"there is already an attribute named '{name}'")
        found[name] = Attribute(name, TYPES[tokens.expect(*TYPES)])
        if tokens.expect(",", ")") == ")":
            return tuple(found.values())


def aggregation(tokens: TokenCursor, notes: Annotations) -> tree.AggregationDefinition:
    if note := named(notes, "primarykey"):
        raise CompileError(note.at, "an aggregation's key is its bucket and its group: remove @PrimaryKey")
    if (note := named(notes, "partitionbyid")) and is_enabled(note, "true"):
        raise CompileError(note.at, "@partitionById is not supported: an aggregation is kept in one process")
    at, name = tokens.at, tokens.name()
    tokens.expect("from")
    source, selected = windowed(tokens), selection(tokens)
    if source.window:
        raise CompileError(source.window.at, "an aggregation's buckets take the place of a window")
    if not selected.columns or selected != tree.Selection(selected.at, selected.columns, selected.group_by):
        raise CompileError(selected.at, "an aggregation has 'select' with its values, maybe 'group by', and no more")
    tokens.expect("aggregate")
    time = reference(tokens) if tokens.accept("by") else None
    tokens.expect("every")
    retention, interval = aggregation_purge(notes, granularities(tokens))
    return tree.AggregationDefinition(at, name, source, selected, time, tuple(retention.items()), interval)


def granularities(tokens: TokenCursor) -> list[str]:
    """Parse a list such as `min, day`, or a range such as `sec ... year`. The finest comes first."""

    def one(tokens: TokenCursor) -> int:
        if not (found := granularity(tokens.peek().keyword)):
            raise tokens.unexpected("'sec', 'min', 'hour', 'day', 'month' or 'year'")
        tokens.name()
        return GRANULARITIES.index(found)

    at, chosen = tokens.at, tokens.several(one)
    if len(chosen) == 1 and tokens.accept("..."):
        chosen = range(chosen[0], one(tokens) + 1)
    if not chosen:
        raise CompileError(at, "write the finest granularity first, as in 'sec ... year'")
    return [name for position, name in enumerate(GRANULARITIES) if position in chosen]


def partition(tokens: TokenCursor, notes: Annotations, names: set[str]) -> tree.Partition:
    if named(notes, "info"):
        query_name(notes, names)
    tokens.expect("with")
    tokens.expect("(")
    keys = tokens.several(partition_key)
    for earlier, key in enumerate(keys):
        if any(other.stream == key.stream for other in keys[:earlier]):
            raise CompileError(key.at, f"{key.stream} has a key already: to use two values, join them with str:concat")
    tokens.expect(")")
    tokens.expect("begin")
    queries: list[tree.Query] = []
    while True:
        queries.append(query(tokens, query_name(annotations(tokens), names)))
        if tokens.expect(";", "end") == "end" or tokens.accept("end"):
            return tree.Partition(keys, tuple(queries), partition_purge(notes))


def partition_key(tokens: TokenCursor) -> tree.PartitionKey:
    value = expression(tokens)
    ranges: list[tuple[tree.Expression, str]] = []
    while tokens.accept("as"):
        ranges.append((value, tokens.string()))
        if tokens.accept("or"):
            value = expression(tokens)
            if not tokens.sees("as"):
                raise tokens.unexpected("'as' and a label")
    tokens.expect("of")
    return tree.PartitionKey(tokens.at, tokens.name("a stream"), tuple(ranges) or value)
