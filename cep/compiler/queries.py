"""Plans a query: checks it, and has it listen to its streams. Its code is written when theirs is."""

from ..language.tree import Input, Join, Query
from .catalog import Catalog
from .joins import JoinQuery
from .patterns import PatternQuery
from .single import SingleQuery


def plan_query(catalog: Catalog, query: Query) -> None:
    if isinstance(query.input, Input):
        selector = SingleQuery(catalog, query, query.input).selector
    elif isinstance(query.input, Join):
        selector = JoinQuery(catalog, query, query.input).selector
    else:
        selector = PatternQuery(catalog, query, query.input).selector
    selector.target = catalog.target(query.output, selector.attributes)
