"""The syntax tree of an app. In each node, `at` is the offset in the text that an error points to."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

from ...transport.stream import Stream, Type


@dataclass(frozen=True)
class Constant:
    at: int
    value: str | int | float | bool
    type: Type


@dataclass(frozen=True)
class Name:
    """`speed`, `a.speed` or `a[2].speed`; also a whole event, as in `a is null`. `[last]` is index -1."""

    at: int
    name: str
    source: str | None = None
    index: int | None = None


@dataclass(frozen=True)
class Call:
    at: int
    name: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class Operation:
    at: int
    operator: str
    operands: tuple[Expression, ...]


@dataclass(frozen=True)
class InTable:
    at: int
    table: str
    operands: tuple[Expression]


Expression = Constant | Name | Call | Operation | InTable


def walk(expression: Expression) -> Iterator[Expression]:
    """All of its parts, but not those of a condition under `in`, whose names have another scope."""
    yield expression
    if isinstance(expression, Call | Operation):
        for operand in expression.operands:
            yield from walk(operand)


def names(expression: Expression) -> list[Name]:
    return [node for node in walk(expression) if isinstance(node, Name)]


@dataclass(frozen=True)
class Annotation:
    """Its name and keys are in lower case. A value that has no key is under ""."""

    at: int
    name: str
    elements: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Input:
    """A stream, table or named window as a query reads it. The name of an inner stream keeps its `#`."""

    at: int
    name: str
    alias: str | None = None
    filters: tuple[Expression, ...] = ()
    window: Call | None = None
    late_filters: tuple[Expression, ...] = ()


@dataclass(frozen=True)
class Join:
    sides: tuple[Input, Input]
    outer: tuple[bool, bool]  # Whether an event of each side is kept when it finds no partner.
    triggers: tuple[bool, bool]
    condition: Expression | None


@dataclass(frozen=True)
class Step:
    input: Input
    absent: bool = False
    wait: int | None = None


@dataclass(frozen=True)
class Stage:
    """What stands between two arrows or commas: one step, or two joined by `and` or `or`."""

    steps: tuple[Step, ...]
    operator: str | None = None
    count: tuple[int, int | None] | None = None
    restart: int | None = None  # On the last stage under an `every`: the index of the first.


@dataclass(frozen=True)
class Pattern:
    stages: tuple[Stage, ...]
    is_sequence: bool
    within: int | None


@dataclass(frozen=True)
class Column:
    at: int
    name: str
    expression: Expression


@dataclass(frozen=True)
class Selection:
    at: int
    columns: tuple[Column, ...] = ()  # Empty for `select *`.
    group_by: tuple[Name, ...] = ()
    having: Expression | None = None
    order_by: tuple[tuple[Name, bool], ...] = ()  # True is descending.
    limit: int | None = None
    offset: int = 0


@dataclass(frozen=True)
class Rate:
    kind: str  # first, last, all or snapshot
    every: int
    by_time: bool


@dataclass(frozen=True)
class Output:
    at: int
    action: str  # insert, delete, update or "update or insert"
    target: str
    events: str  # current, expired or all
    assignments: tuple[tuple[Name, Expression], ...] = ()
    condition: Expression | None = None


@dataclass(frozen=True)
class Query:
    input: Input | Join | Pattern
    selection: Selection
    rate: Rate | None
    output: Output


@dataclass(frozen=True)
class PartitionKey:
    """A value to partition by, or conditions with their labels."""

    at: int
    stream: str
    by: Expression | tuple[tuple[Expression, str], ...]


@dataclass(frozen=True)
class Partition:
    keys: tuple[PartitionKey, ...]
    queries: tuple[Query, ...]
    purge: tuple[int, int] | None  # How often to look, and how long a key may be idle.


@dataclass(frozen=True)
class StreamDefinition:
    at: int
    stream: Stream


@dataclass(frozen=True)
class TableDefinition:
    at: int
    stream: Stream
    annotations: tuple[Annotation, ...]


@dataclass(frozen=True)
class WindowDefinition:
    at: int
    stream: Stream
    window: Call
    events: str


@dataclass(frozen=True)
class TriggerDefinition:
    at: int
    stream: Stream
    when: int | str  # A period, 'start' or a cron expression.


Definition = StreamDefinition | TableDefinition | WindowDefinition | TriggerDefinition
