"""One step of a pattern: its conditions, and the matches that wait for it.

A match is a list. Its first cell is the last time at which it is alive, and then it has a cell for each step.
A match that has died or moved on is not looked for: it is skipped when it is next met, or swept out.
"""

from collections.abc import Generator
from contextlib import contextmanager
from dataclasses import replace

from ....transport.stream import Stream
from ...language import tree
from ..calls import is_stable
from ..expressions import Lookup, condition, conjuncts, evaluate, plan_lookup
from ..rows import Row, key_of, probe_of
from ..scope import Context, NamedEvent, Scope
from ..state import AppState


class StepPlan:
    def __init__(
        self, context: Context, stage: tree.PatternStage, step: tree.PatternStep, stream: Stream, position: int
    ) -> None:
        self.context = context
        self.code = context.code
        self.input, self.absent, self.wait = step.input, step.absent, step.wait
        self.count = stage.count
        self.is_plain = not (stage.count or stage.operator or step.absent)  # A match that has passed it has its event.
        self.stream = stream
        self.position = position
        self.visible: list[StepPlan] = []
        self.own: list[tree.Expression] = []  # The conditions that need only the arriving event.
        self.lookup = Lookup([], [], [])
        self.waiting = ""

    def cell(self, match: str) -> str:
        return f"{match}[{self.position + 1}]"

    def source(self, match: str, is_certain: bool = False) -> NamedEvent:
        name, cell = self.input.alias or self.input.name, self.cell(match)
        if self.absent:
            return NamedEvent(name, self.stream, Row.missing(self.stream))
        row = Row.of(cell, self.stream) if is_certain else Row.of(cell, self.stream, f"{cell} is not None")
        return NamedEvent(name, self.stream, row, collected=cell if self.count else None)

    def scope(self, match: str, row: Row) -> Scope:
        """Return the scope of the step's filter, where a bare name is the arriving event's."""
        sources = [replace(step.source(match, step.is_plain), qualified=True) for step in self.visible]
        sources[self.position] = replace(self.source(match), row=row, arriving=True)
        return Scope(self.context, tuple(sources))

    def plan(self, state: AppState, visible: list["StepPlan"], earlier: int) -> None:
        """Index waiting matches by what the step's event must equal in the first `earlier` steps' events."""
        self.visible = visible
        scope = self.scope("match", Row.of("event", self.stream))
        condition(self.input.filters, scope)

        def is_own(part: tree.Expression) -> bool:
            plain = all(name.index is None for name in tree.names(part))
            return is_stable(part, scope) and plain and scope.sources_of(part) <= {self.position}

        def is_settled(name: tree.Name) -> bool:
            position = scope.find(name)[0]
            count = visible[position].count
            return position < earlier and (not count or (name.index is not None and 0 <= name.index < count[0]))

        parts = list(conjuncts(self.input.filters))
        self.own = [part for part in parts if is_own(part)]
        self.lookup = plan_lookup(
            (part for part in parts if not is_own(part)),
            lambda part: is_stable(part, scope) and bool(tree.names(part)) and all(map(is_settled, tree.names(part))),
            is_own,
        )
        self.waiting = state.slot("waiting", "{}" if self.lookup.stored else "[]")

    def wants(self, row: Row) -> str:
        return condition(self.own, self.scope("match", row))

    def fits(self, match: str, row: Row) -> str:
        return condition(self.lookup.rest, self.scope(match, row))

    def add(self, match: str) -> None:
        if not self.lookup.stored:
            self.code.write(f"{self.waiting}.append({match})")
            return
        scope = self.scope(match, Row.missing(self.stream))
        self.code.append_under(
            self.waiting, key_of(self.code, [evaluate(part, scope) for part in self.lookup.stored]), match
        )

    @contextmanager
    def taking(self, found: str, row: Row | None) -> Generator[None]:
        """Move the matches that the event may fit to `found`, and write what follows only if there are any.

        Those that are to go on waiting are added again.
        """
        if row and self.lookup.stored:
            probe = probe_of([evaluate(part, self.scope("match", row)) for part in self.lookup.sought])
            taken, emptied = replace(probe, raw=f"{self.waiting}.pop({probe.raw}, None)").code, ""
        else:
            taken, emptied = self.waiting, f"{self.waiting} = []"
        with self.code.when(f"{found} := {taken}"):
            self.code.write(emptied)
            yield

    def take(self, found: str, row: Row | None) -> None:
        with self.taking(found, row):
            pass
        self.code.write(f"else:\n    {found} = None")

    def sweep(self, is_open: str) -> str:
        """Keep each `match` that passes a test, and return Python for how many are left."""
        if not self.lookup.stored:
            self.code.write(f"{self.waiting} = [match for match in {self.waiting} if {is_open}]")
            return f"len({self.waiting})"
        self.code.write(f"""
            {self.waiting} = {{
                key: kept for key, all in {self.waiting}.items() if (kept := [match for match in all if {is_open}])
            }}
        """)
        return f"sum(map(len, {self.waiting}.values()))"
