"""The kinds of stage: what each does when a match enters it, and when an event fits one of its steps."""

from typing import Protocol

from ...language import tree
from ..code import Code
from ..rows import Row
from ..state import DelayLine, Home
from .steps import Step

DEAD = "-NEVER"


class Machine(Protocol):
    """What a stage needs of its pattern."""

    code: Code
    pattern: tree.Pattern
    steps: list[Step]
    time: str

    def wait(self, step: Step, match: str) -> None: ...

    def advance(self, stage: "Stage", match: str) -> None: ...

    def move_on(self, stage: "Stage", match: str) -> None: ...

    def fork(self, stage: "Stage", match: str) -> str: ...

    def restart(self, stage: "Stage", match: str) -> None: ...


class Stage:
    """One event."""

    def __init__(self, machine: Machine, index: int, steps: list[Step]) -> None:
        self.machine = machine
        self.code = machine.code
        self.index = index
        self.steps = steps
        self.written = machine.pattern.stages[index]
        self.in_sequence = machine.pattern.is_sequence
        self.is_strict = self.in_sequence  # An event of any of the sequence's streams ends the wait.
        self.is_optional = False

    def is_open(self, step: Step, match: str) -> list[str]:
        """Conditions for a living match to be still waiting for the step."""
        return []

    def enter(self, match: str) -> None:
        for step in self.steps:
            self.machine.wait(step, match)

    def hit(self, step: Step, match: str, row: Row) -> None:
        self.code.write(f"{step.cell(match)} = {row.event}")
        self.start_clock(match)
        self.machine.advance(self, match)

    def miss(self, step: Step, match: str) -> None:
        if not self.in_sequence:
            step.add(match)

    def write_timers(self) -> None:
        pass

    def start_clock(self, match: str) -> None:
        """`within` counts from the first event of the first stage."""
        if self.index == 0 and self.machine.pattern.within is not None:
            with self.code.when(f"{match}[0] == NEVER"):
                self.code.write(f"{match}[0] = {self.machine.time} + {self.machine.pattern.within}")


class Counted(Stage):
    """The match moves on when it has the least, and collects up to the most until a later step has an event."""

    def __init__(self, machine: Machine, index: int, steps: list[Step]) -> None:
        super().__init__(machine, index, steps)
        assert self.written.count
        self.least, self.most = self.written.count
        self.is_optional = self.least == 0

    def is_open(self, step: Step, match: str) -> list[str]:
        later = self.machine.steps[step.position + 1 :]
        return [f"{other.cell(match)} is None" for other in later if not other.absent]

    def enter(self, match: str) -> None:
        super().enter(match)
        if self.is_optional:
            self.machine.advance(self, match)

    def hit(self, step: Step, match: str, row: Row) -> None:
        code, cell = self.code, step.cell(match)
        code.write(f"if {cell} is None:\n    {cell} = []\n{cell}.append({row.event})")
        self.start_clock(match)
        with code.when("True" if self.most is None else f"len({cell}) < {self.most}"):
            self.machine.wait(step, match)
        if self.in_sequence or self.least:
            with code.when(f"len({cell}) {'>=' if self.in_sequence else '=='} {self.least}"):
                self.machine.advance(self, match)


class Logical(Stage):
    """Two steps joined by `and` or `or`, or an absence alone.

    The cell of an absent step is None while it waits, True once its time has passed, and False if its event came.
    """

    def __init__(self, machine: Machine, index: int, steps: list[Step], home: Home) -> None:
        super().__init__(machine, index, steps)
        self.is_or = self.written.operator == "or"
        self.lines = {step: DelayLine(home, step.wait) for step in steps if step.wait}
        self.is_strict = self.in_sequence and not any(step.absent for step in steps)
        self.repeats = index == 0 and self.written.restart == 0
        # An absence that opens a pattern has no event to count from, so it counts from the last one that spoilt it.
        # With no `every`, that is so only for the first of two, and not for one alone in a sequence, as in Siddhi.
        first_only = [*self.lines][:1] if index == 0 and (len(steps) == 2 or not self.in_sequence) else []
        starting_over = self.lines if self.repeats else first_only
        self.since = {step: home.slot("since", "None") for step in starting_over}
        # One match stays in such an `or` for good, and hands on a copy each time that a step is done. So the first
        # absence keeps its beat, as in Siddhi, and only misses a turn after the other step was done.
        has_own_every = self.is_or and self.written.restart == index
        self.stays = has_own_every and (len(self.lines) == 2 or (index == 0 and len(self.lines) == 1))
        self.other_done = home.slot("other_done", "-NEVER") if self.stays else None

    def partners(self, step: Step) -> list[Step]:
        return [other for other in self.steps if other is not step]

    def is_done(self, step: Step, match: str) -> str:
        return f"{step.cell(match)} {'is True' if step.wait else 'is None' if step.absent else 'is not None'}"

    def is_open(self, step: Step, match: str) -> list[str]:
        ends_with_partner = self.is_or or (step.absent and not step.wait)
        partners = self.partners(step) if ends_with_partner else []
        return [f"{step.cell(match)} is None", *(f"not {self.is_done(other, match)}" for other in partners)]

    def enter(self, match: str) -> None:
        """In a sequence, an absence waits with the newest match. A count before it hands on the same one again."""
        replaces = self.in_sequence and not self.is_strict
        if replaces and self.index > 0:
            match = self.machine.fork(self, match)
        for step in self.steps:
            if replaces:
                with self.code.block(f"for {(older := self.code.name('match'))} in {step.waiting}"):
                    self.code.write(f"if {' and '.join(self.is_open(step, older))}:\n    {older}[0] = {DEAD}")
                self.code.write(f"{step.waiting} = []")
            self.machine.wait(step, match)
            self.start_waiting(step, match)

    def start_waiting(self, step: Step, match: str) -> None:
        time = self.machine.time
        if step in self.since:
            self.code.write(f"{self.since[step]} = {time}")
        if step in self.lines:
            self.lines[step].push(f"({time}, {match})", time)

    def hit(self, step: Step, match: str, row: Row) -> None:
        if not step.absent and self.stays:
            step.add(match)
            copy = self.machine.fork(self, match)
            self.code.write(f"{step.cell(copy)} = {row.event}\n{self.other_done} = now")
            self.start_clock(copy)
            self.machine.move_on(self, copy)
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

    def miss(self, step: Step, match: str) -> None:
        opens = self.index == 0 and not self.is_strict and (step.absent or self.repeats)
        if not self.in_sequence or len(self.steps) == 1 or opens:
            step.add(match)
        elif step.wait:
            self.code.write(f"{step.cell(match)} = False")

    def settle(self, step: Step, match: str) -> None:
        """The step is done, and the stage may be."""
        needed = [] if self.is_or else self.partners(step)
        with self.code.when(*(self.is_done(other, match) for other in needed)):
            self.machine.advance(self, match)
        if self.repeats and any(other.absent and not other.wait for other in needed):
            with self.code.block("else"):
                self.machine.restart(self, match)

    def write_timers(self) -> None:
        for step, line in self.lines.items():
            with line.handler(), line.each_due() as entry:
                match = self.code.let(f"{entry}[1]", "match")
                is_latest = f"{entry}[0] == {self.since[step]}" if step in self.since else "True"
                with self.code.when(f"{match}[0] >= {entry}[0] + {step.wait}", is_latest, *self.is_open(step, match)):
                    self.time_passed(step, match)

    def time_passed(self, step: Step, match: str) -> None:
        if self.stays:
            self.start_waiting(step, match)
            is_first = step is next(iter(self.lines))
            self.code.write("" if is_first else f"{self.other_done} = now")
            with self.code.when(f"{self.other_done} + {step.wait} <= now" if is_first else "True"):
                self.machine.move_on(self, self.machine.fork(self, match))
        else:
            self.code.write(f"{step.cell(match)} = True")
            self.settle(step, match)
