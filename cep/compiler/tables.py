"""Tables: looks rows up for joins and for `in`, and changes them for a query's output."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

from ...transport.stream import Stream
from ..errors import CompileError, suggest
from ..functions.signature import NUMBERS
from ..language.tree import Expression, InTable, Join, Name, OnDemandQuery, Output, TableDefinition, walk
from ..runtime.table import MemoryTable
from .code import CodeWriter, all_of, tuple_of
from .expressions import condition, conjuncts, evaluate, plan_lookup
from .rows import Row, Value, probe_of
from .scope import Context, NamedEvent, Scope

WIDENINGS = {("long", "int"), ("double", "float"), *combinations(NUMBERS, 2)}
"""What `set` takes for what. Python has one type for both whole numbers, and one for both others."""


class TableSearch(NamedTuple):
    rows: str  # Python for the rows that may fit.
    fits: str  # Python for whether one does.
    is_unique: bool  # There is at most one.


class TablePlan:
    """A table, as it is compiled. Any columns that a condition tests with `==` get an index, with or without @Index."""

    def __init__(self, code: CodeWriter, definition: TableDefinition) -> None:
        self.code = code
        self.stream = definition.stream
        self.table = code.variable("table", "None")
        self.key = annotated_columns(definition, "primarykey")
        annotated_columns(definition, "index")
        self.indexes = [self.key] if self.key else []
        self.is_written = False  # Then it gets no more indexes, so an on-demand query may have to read it all.

    def write(self) -> None:
        self.is_written = True
        name = self.code.constant(self.stream.name)
        self.code.variables[self.table] = f"{self.code.use(MemoryTable)}({name}, {self.indexes}, {bool(self.key)})"

    def search(self, conditions: Iterable[Expression | None], scope: Scope, side: int) -> TableSearch:
        """Plan a search for the rows that pass the conditions. The scope's source `side` is the table's row."""
        conditions = [part for part in conditions if part]
        condition(conditions, scope)
        lookup = plan_lookup(
            conditions,
            lambda part: isinstance(part, Name) and scope.sources_of(part) == {side},
            lambda part: is_seekable(part, scope, side),
        )
        positions = (scope.find(name)[1] for name in lookup.stored if isinstance(name, Name))
        sought = {(position or 0) + 1: value for position, value in zip(positions, lookup.sought, strict=True)}
        columns = self.key if self.key and sought.keys() >= set(self.key) else tuple(sorted(sought))
        if columns and columns not in self.indexes and not self.is_written:
            self.indexes.append(columns)
        if columns not in self.indexes:
            return TableSearch(scope.code.searched(f"{self.table}.rows"), condition(conditions, scope), False)
        probe = probe_of([evaluate(sought[column], scope) for column in columns])
        found = scope.code.searched(f"{self.table}.indexes[{self.indexes.index(columns)}].find({probe.raw})")
        rest = lookup.rest if len(columns) == len(lookup.sought) else conditions
        return TableSearch(
            f"({found} if {all_of(probe.guards)} else {{}})", condition(rest, scope), columns == self.key
        )

    def read(self, query: Join | OnDemandQuery, at: int, scope: Scope, side: int) -> TableSearch:
        """Plan a search whose rows come in order: that of a numeric primary key, or else as inserted."""
        rows, fits, is_unique = self.search([query.condition], scope, side)
        if is_unique:  # A lone row is passed on at once, maybe to a query that changes the table.
            return TableSearch(f"[*{rows}.values()]", fits, True)
        has_order = len(self.key) == 1 and self.stream.attributes[self.key[0] - 1].type in NUMBERS
        return TableSearch(f"{self.table}.by_key({rows})" if has_order else f"{rows}.values()", fits, False)

    def source(self, row: str, qualified: bool = True) -> NamedEvent:
        return NamedEvent(self.stream.name, self.stream, Row.of(row, self.stream), qualified)

    def contains(self, condition: Expression, scope: Scope) -> Value:
        row, rows = scope.code.name("row"), scope.code.name("rows")
        found, fits, _ = self.search([condition], scope.plus(self.source(row)), len(scope.sources))
        if fits == "True":
            return Value(f"(len({found}) > 0)", "bool")
        return Value(f"(len({rows} := {found}) > 0 and any({fits} for {row} in {rows}.values()))", "bool")


def is_seekable(part: Expression, scope: Scope, side: int) -> bool:
    """Return whether a value can be worked out before any row of the scope's source `side` is in hand."""
    return not any(isinstance(node, InTable) for node in walk(part)) and side not in scope.sources_of(part)


def annotated_columns(definition: TableDefinition, annotation: str) -> tuple[int, ...]:
    """Return the positions in an event of the attributes that an annotation names."""
    notes = [note for note in definition.annotations if note.name == annotation]
    if annotation == "primarykey" and len(notes) > 1:
        raise CompileError(notes[1].at, "a table has one @PrimaryKey: list all of the key's attributes in it")
    for note in (note for note in notes if annotation == "index" and len(note.elements) > 1):
        raise CompileError(note.at, "an @Index names one attribute: write another @Index for the next")
    known = {name: at + 1 for at, (name, kind) in enumerate(definition.stream.attributes) if kind != "object"}
    columns: list[int] = []
    for note in notes:
        for name in [value.strip() for _, value in note.elements] or [""]:
            if name not in known:
                raise CompileError(
                    note.at, f"the table has no attribute '{name}' to look rows up by{suggest(name, known)}"
                )
            if known[name] in columns:
                raise CompileError(note.at, f"'{name}' is named twice")
            columns.append(known[name])
    return tuple(sorted(columns))


@dataclass(frozen=True)
class TableWriter:
    """The target of a query that inserts, updates or deletes rows."""

    context: Context
    plan: TablePlan
    output: Output
    selected: Stream
    is_passive = False

    def __post_init__(self) -> None:
        scope = self.scope(Row.of("event", self.selected), "row")
        condition(conjuncts([self.output.condition]), scope)
        if self.output.action.startswith("update"):
            self.updated(scope)

    def scope(self, selected: Row, row: str) -> Scope:
        """Return the scope of `on` and `set`. A bare name is a selected value's or, if there are none, the row's."""
        table = self.plan.source(row, qualified=bool(self.selected.attributes))
        return Scope.single(self.context, "", self.selected, selected).plus(table)

    def many(self, events: str) -> None:
        event = self.context.code.name("event")
        with self.context.code.block(f"for {event} in {events}"):
            self.one(Row.of(event, self.selected))

    def one(self, row: Row) -> None:
        code, table, action = self.context.code, self.plan.table, self.output.action
        event = code.once(row.event, "event")
        if action == "insert":
            code.write(f"{table}.insert({event})")
            return
        number, old = code.name("number"), code.name("row")
        scope = self.scope(Row.of(event, self.selected), old)
        found, fits, _ = self.plan.search([self.output.condition], scope, 1)
        changes = code.let("{}", "changes")
        with code.block(f"for {number}, {old} in {found}.items()"), code.when(fits):
            code.write(f"{changes}[{number}] = {'None' if action == 'delete' else self.updated(scope)}")
        with code.when(changes):
            code.write(f"{table}.{'delete' if action == 'delete' else 'update'}({changes})")
        if action == "update or insert":
            code.write(f"else:\n    {table}.insert({event})")

    def updated(self, scope: Scope) -> str:
        """Return the changed row. With no `set`, each selected attribute replaces the table's of its name."""
        at, table = self.output.at, scope.sources[1]
        all_selected = [(Name(at, name), Name(at, name)) for name, _ in self.selected.attributes]
        values = list(table.row.values)
        for target, expression in self.output.assignments or all_selected:
            side, position = scope.find(Name(target.at, target.name, target.source or table.name))
            assert side == 1 and position is not None
            value, wanted = evaluate(expression, scope), table.stream.attributes[position].type
            if value.type != wanted != "object":
                if not self.output.assignments or (value.type, wanted) not in WIDENINGS:
                    raise CompileError(target.at, f"{table.name}.{target.name} is of type {wanted}, not {value.type}")
                value = Value(f"float({value.raw})", wanted, value.guards) if wanted in NUMBERS[2:] else value
            values[position] = value.code
        return tuple_of(("now", *values))
