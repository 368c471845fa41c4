"""The syntax tree of an app."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import tzinfo
from typing import Any, TypeVar, cast

from msgspec import Struct
from msgspec.structs import astuple

from ...transport.stream import Stream, Type

T = TypeVar("T")


class Node(Struct, frozen=True):
    at: int  # The offset in the app's text that an error points to.


class Constant(Node, frozen=True):
    value: str | int | float | bool
    type: Type
    is_duration: bool = False


class Name(Node, frozen=True):
    """`speed`, `a.speed` or `a[2].speed`; also a whole event, as in `a is null`. `[last]` is index -1."""

    name: str
    source: str | None = None
    index: int | None = None


class Call(Node, frozen=True):
    """A function, an aggregate or a window. The name of a stream function keeps its `#`."""

    name: str
    operands: tuple[Expression, ...]
    has_star: bool = False  # `f(*)`, which the compiler spells out.


class Operation(Node, frozen=True):
    operator: str
    operands: tuple[Expression, ...]


class InTable(Node, frozen=True):
    table: str
    operands: tuple[Expression]


Expression = Constant | Name | Call | Operation | InTable


def walk(expression: Expression) -> Iterator[Expression]:
    """Yield an expression and all its parts, but not a condition under `in`, whose names have another scope."""
    yield expression
    if isinstance(expression, Call | Operation):
        for operand in expression.operands:
            yield from walk(operand)


def names(expression: Expression) -> list[Name]:
    return [node for node in walk(expression) if isinstance(node, Name)]


def rewrite(root: T, change: Callable[[Any], Any]) -> T:
    """Return a copy of a tree, in which `change` has replaced each node, from the leaves up."""
    if isinstance(root, Struct):
        return change(type(root)(*rewrite(astuple(root), change)))
    if type(root) is tuple:
        return cast(T, tuple(rewrite(item, change) for item in cast(tuple[Any, ...], root)))
    return root


class AppAnnotation(Node, frozen=True):
    """An annotation such as `@info(name='x')`. Its name and keys are in lower case, and a missing key is ""."""

    name: str
    elements: tuple[tuple[str, str], ...] = ()
    nested: tuple[AppAnnotation, ...] = ()


class Input(Node, frozen=True):
    """A stream, table or named window as a query reads it. The name of an inner stream keeps its `#`."""

    name: str
    alias: str | None = None
    filters: tuple[Expression, ...] = ()  # With the stream functions between them.
    window: Call | None = None
    late_filters: tuple[Expression, ...] = ()


class BucketRange(Node, frozen=True):
    """`within … per …`: which of an aggregation's buckets to read."""

    within: tuple[Expression, ...]
    per: Expression


class Join(Struct, frozen=True):
    sides: tuple[Input, Input]
    outer: tuple[bool, bool]  # Whether an event of each side is kept when it finds no partner.
    triggers: tuple[bool, bool]
    condition: Expression | None
    buckets: BucketRange | None


class PatternStep(Struct, frozen=True):
    input: Input
    absent: bool = False
    wait: int | None = None


class PatternStage(Struct, frozen=True):
    """What stands between two arrows or commas: one step, or two joined by `and` or `or`."""

    steps: tuple[PatternStep, ...]
    operator: str | None = None
    count: tuple[int, int | None] | None = None
    restart: int | None = None  # On the last stage under an `every`: the index of the first.


class Pattern(Struct, frozen=True):
    stages: tuple[PatternStage, ...]
    is_sequence: bool
    within: int | None


class Column(Node, frozen=True):
    name: str
    expression: Expression


class Selection(Node, frozen=True):
    columns: tuple[Column, ...] = ()  # Empty for `select *`.
    group_by: tuple[Name, ...] = ()
    having: Expression | None = None
    order_by: tuple[tuple[Name, bool], ...] = ()  # True is descending.
    limit: int | None = None
    offset: int = 0


class Rate(Struct, frozen=True):
    kind: str  # first, last, all or snapshot
    every: int
    by_time: bool


class Output(Node, frozen=True):
    action: str  # insert, delete, update or "update or insert"
    target: str
    events: str  # current, expired or all
    assignments: tuple[tuple[Name, Expression], ...] = ()
    condition: Expression | None = None


class Query(Struct, frozen=True):
    input: Input | Join | Pattern
    selection: Selection
    rate: Rate | None
    output: Output

    @property
    def inputs(self) -> tuple[Input, ...]:
        if isinstance(self.input, Pattern):
            return tuple(step.input for stage in self.input.stages for step in stage.steps)
        return self.input.sides if isinstance(self.input, Join) else (self.input,)


class OnDemandQuery(Struct, frozen=True):
    """A query that runs once. It reads from its `input`, or has none and changes the table of its `output`."""

    input: Input | None
    condition: Expression | None
    buckets: BucketRange | None
    selection: Selection
    output: Output


class PartitionKey(Node, frozen=True):
    """A value to partition by, or conditions with their labels."""

    stream: str
    by: Expression | tuple[tuple[Expression, str], ...]


class Partition(Struct, frozen=True):
    keys: tuple[PartitionKey, ...]
    queries: tuple[Query, ...]
    purge: tuple[int, int] | None  # How often to look, and how long a key may be idle.


class Definition(Node, frozen=True):
    """`define stream`, and what the other definitions have in common with it."""

    stream: Stream


class TableDefinition(Definition, frozen=True):
    annotations: tuple[AppAnnotation, ...]


class WindowDefinition(Definition, frozen=True):
    window: Call
    events: str


class TriggerDefinition(Definition, frozen=True):
    when: int | str  # A period, 'start' or a cron expression.


class AggregationDefinition(Node, frozen=True):
    name: str
    input: Input
    selection: Selection
    time: Name | None  # The attribute after `aggregate by`.
    retention: tuple[tuple[str, int | None], ...]  # Each granularity, finest first, and how long its buckets are kept.
    purge_interval: int


class AppTree(Struct):
    definitions: list[Definition]
    aggregations: list[AggregationDefinition]
    rules: list[Query | Partition]
    zone: tzinfo
