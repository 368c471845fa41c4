"""Parses an app: its annotations, definitions and partitions."""

from typing import get_args

from ...transport.stream import Attribute, Stream, Type
from ..errors import CompileError
from . import tree
from .expressions import call, expression, period
from .queries import event_kind, query
from .tokens import TokenCursor

TYPES: dict[str, Type] = {name: name for name in get_args(Type)}

REFUSED_ANNOTATIONS = {
    "source": "send events to the app instead",
    "sink": "subscribe to the stream instead",
    "store": "tables are kept in memory",
    "indexby": "write @PrimaryKey or @Index",
}
REFUSED_DEFINITIONS = {
    "aggregation": "incremental aggregations are not supported",
    "function": "script functions are not supported: register a Python function instead",
}


def parse(text: str) -> tuple[list[tree.Definition], list[tree.Query | tree.Partition]]:
    tokens = TokenCursor(text)
    definitions: list[tree.Definition] = []
    rules: list[tree.Query | tree.Partition] = []
    names: set[str] = set()
    while True:
        notes = annotations(tokens)
        if tokens.accept("define"):
            definitions.append(definition(tokens, notes))
        elif tokens.accept("partition"):
            rules.append(partition(tokens, notes, names))
        elif tokens.sees("from"):
            rules.append(query(tokens, query_name(notes, names)))
        else:
            raise tokens.unexpected("'define', 'from' or 'partition'")
        if tokens.peek().kind != "end":
            tokens.expect(";")
        if tokens.peek().kind == "end":
            return definitions, rules


def annotations(tokens: TokenCursor) -> tuple[tree.AppAnnotation, ...]:
    found: list[tree.AppAnnotation] = []
    while tokens.sees("@"):
        found.append(annotation(tokens))
    return tuple(found)


def annotation(tokens: TokenCursor) -> tree.AppAnnotation:
    at = tokens.at
    tokens.expect("@")
    name = ":".join(tokens.several(TokenCursor.name, ":")).lower()
    if name in REFUSED_ANNOTATIONS:
        raise CompileError(at, f"@{name} is not supported: {REFUSED_ANNOTATIONS[name]}")
    if not tokens.accept("("):
        return tree.AppAnnotation(at, name, ())
    with tokens.nested():
        elements = tokens.several(element)
    tokens.expect(")")
    return tree.AppAnnotation(at, name, elements)


def element(tokens: TokenCursor) -> tuple[str, str]:
    if tokens.sees("@"):
        return "@", annotation(tokens).name
    if tokens.peek().kind == "text" and tokens.peek(1).keyword != "=":
        return "", tokens.string()
    key = tokens.take("a key or a text in quotes", "word", "quoted", "text")
    while separator := tokens.accept(".", "-", ":"):
        key += separator + tokens.name()
    tokens.expect("=")
    return key.lower(), tokens.string()


def query_name(notes: tuple[tree.AppAnnotation, ...], taken: set[str]) -> str:
    name = f"query_{len(taken) + 1}"
    for note in notes:
        if note.name == "info" and (name := dict(note.elements).get("name", name)) in taken:
            raise CompileError(note.at, f"another query or partition is already named '{name}'")
    taken.add(name)
    return name


def definition(tokens: TokenCursor, notes: tuple[tree.AppAnnotation, ...]) -> tree.Definition:
    if tokens.sees(*REFUSED_DEFINITIONS):
        raise CompileError(tokens.at, REFUSED_DEFINITIONS[tokens.peek().keyword])
    kind = tokens.expect("stream", "table", "window", "trigger")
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


def partition(tokens: TokenCursor, notes: tuple[tree.AppAnnotation, ...], names: set[str]) -> tree.Partition:
    if any(note.name == "info" for note in notes):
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
            return tree.Partition(keys, tuple(queries), next((purge(n) for n in notes if n.name == "purge"), None))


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


def purge(note: tree.AppAnnotation) -> tuple[int, int] | None:
    settings = dict(note.elements)
    enabled = settings.get("enable", "").lower()
    if enabled == "false":
        return None
    wrong = CompileError(note.at, "write this as @purge(enable='true', interval='1 min', idle.period='1 hour')")
    if enabled != "true":
        raise wrong
    try:
        return period(TokenCursor(settings.get("interval", "5 min"))), period(
            TokenCursor(settings.get("idle.period", ""))
        )
    except CompileError:
        raise wrong from None
