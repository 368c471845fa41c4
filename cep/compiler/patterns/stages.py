"""The kinds of stage: what each does when a match enters it, and when an event fits one of its steps."""

from typing import TYPE_CHECKING

from ..rows import Row
from ..state import AppState, DelayQueue
from .steps import StepPlan

if TYPE_CHECKING:
    from .query import PatternQuery

DEAD = "-NEVER"


class StagePlan:
    """A stage of one event."""

    def __init__(self, query: "PatternQuery", index: int, steps: list[StepPlan]) -> None:
        self.query = query
        self.code = query.code
        self.index = index
        self.steps = steps
        self.written = query.pattern.stages[index]
        self.in_sequence = query.pattern.is_sequence
        self.is_strict = self.in_sequence  # An event of any of the sequence's streams ends the wait.
        self.is_impatient = False  # The second such event does.
        self.is_optional = False

    def is_open(self, step: StepPlan, match: str) -> list[str]:
        """Return the conditions for a living match to be still waiting for the step."""
        return []

    def enter(self, match: str) -> None:
        for step in self.steps:
            self.query.wait(step, match)

    def hit(self, step: StepPlan, match: str, row: Row) -> None:
        self.code.write(f"{step.cell(match)} = {row.event}")
        self.start_clock(match)
        self.query.advance(self, match)

    def miss(self, step: StepPlan, match: str) -> None:
        if not self.in_sequence:
            step.add(match)

    def write_timers(self) -> None:
        pass

    def start_clock(self, match: str) -> None:
        """Start `within`, which counts from the first event of the first stage."""
        if self.index == 0 and self.query.pattern.within is not None:
            with self.code.when(f"{match}[0] == NEVER"):
                self.code.write(f"{match}[0] = {self.query.time} + {self.query.pattern.within}")


class CountedStage(StagePlan):
    """A stage such as `A<2:5>`. A match moves on at the least, and collects more until a later step has an event."""

    def __init__(self, query: "PatternQuery", index: int, steps: list[StepPlan]) -> None:
        super().__init__(query, index, steps)
        assert self.written.count
        self.least, self.most = self.written.count
        self.is_optional = self.least == 0

    def is_open(self, step: StepPlan, match: str) -> list[str]:
        later = self.query.steps[step.position + 1 :]
        return [f"{other.cell(match)} is None" for other in later if not other.absent]

    def enter(self, match: str) -> None:
        super().enter(match)
        if self.is_optional:
            self.query.advance(self, match)

    def hit(self, step: StepPlan, match: str, row: Row) -> None:
        code, cell = self.code, step.cell(match)
        code.write(f"if {cell} is None:\n    {cell} = []\n{cell}.append({row.event})")
        self.start_clock(match)
        with code.when("True" if self.most is None else f"len({cell}) < {self.most}"):
            self.query.wait(step, match)
        if self.in_sequence or self.least:
            with code.when(f"len({cell}) {'>=' if self.in_sequence else '=='} {self.least}"):
                self.query.advance(self, match)


class LogicalStage(StagePlan):
    """Two steps joined by `and` or `or`, or an absence alone.

    The cell of an absent step is None while it waits, True once its time has passed, and False if its event came.
    """

    def __init__(self, query: "PatternQuery", index: int, steps: list[StepPlan], state: AppState) -> None:
        super().__init__(query, index, steps)
        self.is_or = self.written.operator == "or"
        self.waits = {step: DelayQueue(state, step.wait) for step in steps if step.wait}
        self.is_strict = self.in_sequence and not any(step.absent for step in steps)
        self.repeats = index == 0 and self.written.restart == 0
        never_ends = index == 0 and bool(self.waits) and (self.repeats or len(steps) == 2)
        self.is_impatient = self.in_sequence and not self.is_strict and not never_ends
        # An absence that opens a pattern has no event to count from, so it counts from the last one that spoilt it.
        # With no `every`, that is so only for the first of two, and not for one alone in a sequence, as in Siddhi.
        first_only = [*self.waits][:1] if index == 0 and (len(steps) == 2 or not self.in_sequence) else []
        starting_over = self.waits if self.repeats else first_only
        self.since = {step: state.slot("since", "None") for step in starting_over}
        # One match stays in such an `or` for good, and hands on a copy each time that a step is done. So the first
        # absence keeps its beat, as in Siddhi, and in a pattern misses a turn after the other step was done.
        has_own_every = self.is_or and self.written.restart == index
        self.stays = has_own_every and (len(self.waits) == 2 or (index == 0 and len(self.waits) == 1))
        self.other_done = state.slot("other_done", "-NEVER") if self.stays else None

    def partners(self, step: StepPlan) -> list[StepPlan]:
        return [other for other in self.steps if other is not step]

    def is_done(self, step: StepPlan, match: str) -> str:
        return f"{step.cell(match)} {'is True' if step.wait else 'is None' if step.absent else 'is not None'}"

    def is_open(self, step: StepPlan, match: str) -> list[str]:
        ends_with_partner = self.is_or or (step.absent and not step.wait)
        partners = self.partners(step) if ends_with_partner else []
        return [f"{step.cell(match)} is None", *(f"not {self.is_done(other, match)}" for other in partners)]

    def enter(self, match: str) -> None:
        """Make a match wait here. In a sequence, an absence waits only with the newest."""
        replaces = self.in_sequence and not self.is_strict
        if replaces and self.index > 0:
            match = self.query.fork(self, match)
        for step in self.steps:
            if replaces:
                with self.code.block(f"for {(older := self.code.name('match'))} in {step.waiting}"):
                    self.code.write(f"if {' and '.join(self.is_open(step, older))}:\n    {older}[0] = {DEAD}")
                self.code.write(f"{step.waiting} = []")
            self.query.wait(step, match)
            self.start_waiting(step, match)

    def count_event(self) -> None:
        """End each match that has waited through an event already, unless it is halfway through an `and`.

        The match's last cell tells. Siddhi allows that one event, so that one which fails the filter does no harm.
        """
        first, last = self.steps[0], self.steps[-1]
        waiting = f"{first.waiting} or {last.waiting}" if self.is_or else first.waiting
        is_whole = "True" if self.is_or or first is last else f"match in {last.waiting}"
        is_unsettled = (f"not {step.cell('match')}" for step in self.steps)
        with self.code.block(f"for match in {waiting}"), self.code.when(is_whole, *is_unsettled):
            self.code.write(f"if match[-1]:\n    match[0] = {DEAD}\nmatch[-1] = True")

    def start_waiting(self, step: StepPlan, match: str) -> None:
        time = self.query.time
        if step in self.since:
            self.code.write(f"{self.since[step]} = {time}")
        if step in self.waits:
            self.waits[step].push(f"({time}, {match})", time)

    def hit(self, step: StepPlan, match: str, row: Row) -> None:
        if not step.absent and self.stays:
            step.add(match)
            copy = self.query.fork(self, match)
            self.code.write(f"{step.cell(copy)} = {row.event}\n{self.other_done} = now")
            self.start_clock(copy)
            self.query.move_on(self, copy)
        elif not step.absent:
            self.code.write(f"{step.cell(match)} = {row.event}")
            self.start_clock(match)
            self.settle(step, match)
        elif step in self.since:
            step.add(match)
            self.start_waiting(step, match)
        elif self.repeats or (self.is_or and (self.index == 0 or not self.in_sequence)):
            self.code.write(f"{step.cell(match)} = False")
        else:
            self.code.write(f"{match}[0] = {DEAD}")

    def miss(self, step: StepPlan, match: str) -> None:
        opens = self.index == 0 and not self.is_strict and (step.absent or self.repeats)
        if not self.in_sequence or len(self.steps) == 1 or opens:
            step.add(match)
        elif step.wait:
            self.code.write(f"{step.cell(match)} = False")

    def settle(self, step: StepPlan, match: str) -> None:
        """Move the match on, now that this step is done, if that ends the stage."""
        needed = [] if self.is_or else self.partners(step)
        with self.code.when(*(self.is_done(other, match) for other in needed)):
            self.query.advance(self, match)
        if self.repeats and any(other.absent and not other.wait for other in needed):
            with self.code.block("else"):
                self.query.restart(self, match)

    def write_timers(self) -> None:
        for step, delayed in self.waits.items():
            with delayed.handler(), delayed.each_due() as entry:
                match = self.code.let(f"{entry}[1]", "match")
                is_latest = f"{entry}[0] == {self.since[step]}" if step in self.since else "True"
                with self.code.when(f"{match}[0] >= {entry}[0] + {step.wait}", is_latest, *self.is_open(step, match)):
                    self.time_passed(step, match)

    def time_passed(self, step: StepPlan, match: str) -> None:
        if self.stays:
            self.start_waiting(step, match)
            is_first = step is next(iter(self.waits))
            self.code.write("" if is_first else f"{self.other_done} = now")
            may_miss = is_first and not self.in_sequence
            with self.code.when(f"{self.other_done} + {step.wait} <= now" if may_miss else "True"):
                self.query.move_on(self, self.query.fork(self, match))
        else:
            self.code.write(f"{step.cell(match)} = True")
            self.settle(step, match)
