"""Parses a query of an app, or an on-demand query."""

from ..errors import CompileError
from .expressions import expression, period, reference
from .inputs import bucket_range, query_input, stream_name
from .tokens import TokenCursor
from .tree import Column, Expression, Input, Name, OnDemandQuery, Output, Query, Rate, Selection


def query(tokens: TokenCursor, name: str) -> Query:
    """Parse a query. If it ends in `return`, its output is a stream called `name`."""
    tokens.expect("from")
    source, selected, limited = query_input(tokens), selection(tokens), rate(tokens)
    return Query(source, selected, limited, output(tokens, name, limited))


def parse_on_demand(text: str) -> OnDemandQuery:
    """Parse a query that reads a table, a named window or an aggregation, or that changes a table."""
    tokens = TokenCursor(text)
    if tokens.accept("from"):
        source = Input(tokens.at, tokens.name("a table"), tokens.name() if tokens.accept("as") else None)
        condition, buckets = expression(tokens) if tokens.accept("on") else None, bucket_range(tokens)
        parsed = OnDemandQuery(source, condition, buckets, selection(tokens), Output(0, "insert", "", "current"))
    elif tokens.sees("select", "update", "delete"):
        parsed = OnDemandQuery(None, None, None, selection(tokens), output(tokens, "", None))
    else:
        raise tokens.unexpected("'from', 'select', 'update' or 'delete'")
    tokens.accept(";")
    tokens.take("the end of the query", "end")
    return parsed


def selection(tokens: TokenCursor) -> Selection:
    at = tokens.at
    if not tokens.accept("select"):
        return Selection(at)
    columns = () if tokens.accept("*") else tokens.several(column)
    group_by = tokens.several(reference) if tokens.accept("group") and tokens.expect("by") else ()
    having = expression(tokens) if tokens.accept("having") else None
    order_by = tokens.several(ordering) if tokens.accept("order") and tokens.expect("by") else ()
    limit = tokens.integer() if tokens.accept("limit") else None
    return Selection(at, columns, group_by, having, order_by, limit, tokens.integer() if tokens.accept("offset") else 0)


def column(tokens: TokenCursor) -> Column:
    at, value = tokens.at, expression(tokens)
    if tokens.accept("as"):
        return Column(tokens.at, tokens.name(), value)
    if not isinstance(value, Name):
        raise CompileError(at, "this value needs a name: add 'as' and one")
    return Column(at, value.name, value)


def ordering(tokens: TokenCursor) -> tuple[Name, bool]:
    return reference(tokens), tokens.accept("asc", "desc") == "desc"


def rate(tokens: TokenCursor) -> Rate | None:
    if not tokens.accept("output"):
        return None
    kind = tokens.accept("first", "last", "all", "snapshot") or "all"
    tokens.expect("every")
    if kind == "snapshot" or tokens.peek(1).keyword != "events":
        return Rate(kind, period(tokens), by_time=True)
    at, events = tokens.at, tokens.integer()
    if not events:
        raise CompileError(at, "the number of events must be more than 0")
    tokens.expect("events")
    return Rate(kind, events, by_time=False)


def event_kind(tokens: TokenCursor) -> str | None:
    if kind := tokens.accept("current", "expired", "all"):
        tokens.expect("events")
        return kind
    return "current" if tokens.accept("events") else None


def output(tokens: TokenCursor, name: str, limited: Rate | None) -> Output:
    at, action = tokens.at, tokens.expect("insert", "update", "delete", "return")
    is_snapshot = limited is not None and limited.kind == "snapshot"

    def events(kind: str | None) -> str:
        if is_snapshot and kind not in (None, "all"):
            raise CompileError(at, f"'output snapshot' gives all events, so it cannot give only {kind} ones")
        return "all" if is_snapshot else kind or "current"

    if action == "return":
        return Output(at, "insert", name, events(event_kind(tokens)))
    if action == "insert":
        kind = events(event_kind(tokens))
        tokens.expect("into")
        return Output(tokens.at, action, stream_name(tokens), kind)
    if action == "update" and tokens.accept("or"):
        action = f"update or {tokens.expect('insert')}"
        tokens.expect("into")
    at, table = tokens.at, tokens.name("a table")
    kind = events(event_kind(tokens) if tokens.accept("for") else None)
    assignments = tokens.several(assignment) if action != "delete" and tokens.accept("set") else ()
    has_condition = tokens.accept("on") if action == "delete" else tokens.expect("on")
    return Output(at, action, table, kind, assignments, expression(tokens) if has_condition else None)


def assignment(tokens: TokenCursor) -> tuple[Name, Expression]:
    target = reference(tokens)
    tokens.expect("=")
    return target, expression(tokens)
