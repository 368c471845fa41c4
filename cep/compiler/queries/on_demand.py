"""On-demand queries. Each is compiled to a small module of its own, which runs on the globals of its app."""

from dataclasses import dataclass, replace
from typing import Any

from ....transport.stream import Attribute, Stream
from ...errors import CompileError, suggest
from ...language.queries import parse_on_demand
from ...language.tree import Input, OnDemandQuery, Query
from ..catalog import StreamCatalog
from ..channels import Channel, NamedWindow
from ..code import CodeWriter
from ..expressions import condition, conjuncts
from ..rows import MANY, FlowTraits, Row
from ..scope import Lookback, Scope
from ..select.selector import Selector
from ..state import AppState


@dataclass(frozen=True)
class CompiledQuery:
    """A module's source, with `run(now)`. It needs `constants`, a `budget`, and `rows` to put its results in."""

    source: str
    constants: dict[str, Any]
    columns: tuple[Attribute, ...]
    changes_table: bool


def compile_query(app: StreamCatalog, text: str) -> CompiledQuery:
    code = CodeWriter(is_limited=True, first_number=app.context.code.next_number)
    catalog = StreamCatalog(AppState(code, {}), replace(app.context, code=code, lookback=Lookback()), app.channels)
    query = parse_on_demand(text)
    query = catalog.expand_stars(query, [query.input] if query.input else [])
    with code.function("run(now)"):
        columns = write_read(catalog, query, query.input) if query.input else write_change(catalog, query)
    return CompiledQuery(code.source(), code.constants, columns, changes_table=query.input is None)


def make_selector(catalog: StreamCatalog, query: OnDemandQuery, scope: Scope) -> Selector:
    """Return a selector for which all of the rows found are one finished batch."""
    standing = Query(query.input or Input(0, ""), query.selection, None, query.output)
    return Selector(catalog.state, standing, scope, FlowTraits(in_batches=True), sees_inputs=True)


def write_read(catalog: StreamCatalog, query: OnDemandQuery, source: Input) -> tuple[Attribute, ...]:
    context, code = catalog.context, catalog.context.code
    windows = {name: channel for name, channel in catalog.channels.items() if isinstance(channel, NamedWindow)}
    if not (origin := context.store(source.name) or windows.get(source.name)):
        near = suggest(source.name, [*context.tables, *windows, *context.aggregations])
        raise CompileError(source.at, f"there is no table, named window or aggregation '{source.name}'{near}")
    if query.buckets and source.name not in context.aggregations:
        raise CompileError(query.buckets.at, "'within' and 'per' are for an aggregation")
    scope = Scope.single(context, source.alias or source.name, origin.stream, Row.of("event", origin.stream))
    if isinstance(origin, NamedWindow):
        found, fits = code.searched(origin.window.events), condition(conjuncts([query.condition]), scope)
    else:
        found, fits, _ = origin.read(query, source.at, scope, 0)
    selector = make_selector(catalog, query, scope)
    selector.target = Channel(code, Stream("the answer", selector.attributes), outbox="rows")
    with selector.together(MANY, 0), code.block(f"for event in {found}"), code.when(fits):
        selector.take(scope, expired=False)
    code.write_deferred()
    return selector.attributes


def write_change(catalog: StreamCatalog, query: OnDemandQuery) -> tuple[Attribute, ...]:
    tables, output, scope = catalog.context.tables, query.output, Scope(catalog.context, ())
    if output.target not in tables:
        raise CompileError(output.at, f"there is no table '{output.target}'{suggest(output.target, tables)}")
    selector = make_selector(catalog, query, scope)
    selector.target = catalog.target(output, selector.attributes)
    with selector.together(1, 0):
        selector.take(scope, expired=False)
    return ()
