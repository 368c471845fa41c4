"""Resolves the names in an expression."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import tzinfo
from typing import TYPE_CHECKING

from ...transport.stream import Stream
from ..errors import CompileError, suggest
from ..functions.signature import Overload
from ..language.tree import Call, Expression, Name, names
from ..runtime.values import nth
from .code import CodeWriter
from .rows import Row, Value

if TYPE_CHECKING:
    from .queries.aggregations import AggregationPlan
    from .tables import TablePlan


@dataclass
class Lookback:
    """Adds up the spans of time along each chain of queries, to tell how far back the app looks."""

    span: int = 0  # The longest in the query or named window that is being planned.
    feeders: dict[str, list[tuple[list[str], int]]] = field(default_factory=dict[str, list[tuple[list[str], int]]])
    windows: dict[str, int] = field(default_factory=dict[str, int])

    def note(self, span: int) -> None:
        self.span = max(self.span, span)

    def take_span(self) -> int:
        span, self.span = self.span, 0
        return span

    def longest(self) -> int:
        known: dict[str, int] = {}

        def reach(name: str) -> int:
            if name not in known:
                known[name] = 0  # A loop counts once.
                chains = (span + max(map(reach, inputs)) for inputs, span in self.feeders.get(name, ()))
                known[name] = self.windows.get(name, 0) + max(chains, default=0)
            return known[name]

        return max(map(reach, self.feeders), default=0)


@dataclass(frozen=True)
class Context:
    """What every expression of an app can use."""

    code: CodeWriter
    functions: Mapping[str, list[Overload]]
    zone: tzinfo
    tables: dict[str, "TablePlan"] = field(default_factory=dict[str, "TablePlan"])
    aggregations: dict[str, "AggregationPlan"] = field(default_factory=dict[str, "AggregationPlan"])
    lookback: Lookback = field(default_factory=Lookback)

    def store(self, name: str) -> "TablePlan | AggregationPlan | None":
        """Return the table or aggregation of this name. Those have rows to look up, and no events."""
        return self.tables.get(name) or self.aggregations.get(name)


@dataclass(frozen=True)
class NamedEvent:
    """An event that an expression can name."""

    name: str
    stream: Stream
    row: Row
    qualified: bool = False  # Its attributes are found only with its name before them.
    collected: str | None = None  # For a step with a count: the list of its events, or None.
    default: int = -1  # Which of those a name with no index means.
    arriving: bool = False  # The row is being tested for a step, and is not yet one of its events.

    def position(self, attribute: str) -> int | None:
        return next((at for at, (name, _) in enumerate(self.stream.attributes) if name == attribute), None)

    def pick(self, code: CodeWriter, index: int | None) -> Row:
        if index is None and (self.arriving or not self.collected):
            return self.row
        if not self.collected:
            return self.row if index == 0 or (index == -1 and not self.arriving) else Row.missing(self.stream)
        events, event = self.collected, code.name("event")
        index = self.default if index is None else index
        if self.arriving and index >= 0:
            events = f"[*({events} or ())[:{index + 1}], {self.row.event}]"
        return Row.of(event, self.stream, f"({event} := {code.use(nth)}({events}, {index})) is not None")


@dataclass(frozen=True)
class Scope:
    context: Context
    sources: tuple[NamedEvent, ...]
    time: str = "now"
    outputs: Mapping[str, Value] = field(default_factory=dict[str, Value])  # What `having` can name.
    aggregates: Callable[[Call], Value] | None = None
    whole_lists: bool = False  # A step with a count gives all of its values, unless it has an index.

    @staticmethod
    def single(context: Context, name: str, stream: Stream, row: Row | None = None) -> "Scope":
        """Return the scope of one stream. With no row, it serves only to check types."""
        row = row or Row.of("event", stream)
        return Scope(context, (NamedEvent(name, stream, row),), row.time)

    @property
    def code(self) -> CodeWriter:
        return self.context.code

    def plus(self, source: NamedEvent) -> "Scope":
        """Add a table's row, which hides any other source of its name."""
        others = (replace(other, name="") if other.name == source.name else other for other in self.sources)
        return replace(self, sources=(*others, source), aggregates=None)

    def find(self, name: Name) -> tuple[int, int | None]:
        """Return the positions of a name's source and attribute. The second is None for a whole event."""
        labels = [source.name for source in self.sources]
        if name.source is None:
            open_sources = [at for at, source in enumerate(self.sources) if not source.qualified]
            having = [
                at for at in open_sources if name.index is None and self.sources[at].position(name.name) is not None
            ]
            if len(having) > 1:
                options = " or ".join(f"{labels[at]}.{name.name}" for at in having)
                raise CompileError(name.at, f"'{name.name}' is ambiguous: write {options}")
            if having:
                return having[0], self.sources[having[0]].position(name.name)
            if name.name in labels:
                return labels.index(name.name), None
            known = [*self.outputs, *(known for at in open_sources for known, _ in self.sources[at].stream.attributes)]
            raise CompileError(name.at, f"there is no attribute '{name.name}' here{suggest(name.name, known)}")
        if name.source not in labels:
            raise CompileError(
                name.at, f"there is no stream or event '{name.source}' here{suggest(name.source, labels)}"
            )
        source = self.sources[labels.index(name.source)]
        if (position := source.position(name.name)) is None:
            near = suggest(name.name, (known for known, _ in source.stream.attributes))
            raise CompileError(name.at, f"{source.stream.name} has no attribute '{name.name}'{near}")
        return labels.index(name.source), position

    def is_output(self, name: Name) -> bool:
        return name.source is None and name.name in self.outputs

    def sources_of(self, expression: Expression) -> set[int]:
        return {self.find(name)[0] for name in names(expression) if not self.is_output(name)}

    def value(self, name: Name) -> Value:
        if self.is_output(name):
            return self.outputs[name.name]
        at, position = self.find(name)
        source = self.sources[at]
        if self.whole_lists and source.collected and name.source and name.index is None and position is not None:
            return Value(f"[event[{position + 1}] for event in {source.collected} or ()]", "object")
        row = source.pick(self.code, 0 if self.whole_lists and source.collected and name.index is None else name.index)
        if position is None:
            return Value(row.event, "object", row.exists)
        value = Value.at(row.values[position], source.stream.attributes[position].type)
        return Value(value.raw, value.type, (*row.exists, *value.guards)) if row.exists else value
