"""A pattern or a sequence. An event is offered to the stages from last to first, so it moves a match only one on."""

from contextlib import nullcontext
from functools import partial

from ...errors import CompileError
from ...language import tree
from ..catalog import StreamCatalog
from ..code import all_of
from ..rows import EventFeed, FlowTraits, Row, StreamReader
from ..scope import Scope
from ..select.selector import Selector
from .stages import DEAD, CountedStage, LogicalStage, StagePlan
from .steps import StepPlan

SWEEP_AFTER = 16
"""Dead matches are swept out when a step has this many, plus a few for each match that the last sweep left."""


class PatternQuery:
    def __init__(self, catalog: StreamCatalog, query: tree.Query, pattern: tree.Pattern) -> None:
        self.context = catalog.context
        self.state = state = catalog.state
        self.code = state.code
        self.pattern = pattern
        self.steps: list[StepPlan] = []
        self.stages: list[StagePlan] = []
        for written in pattern.stages:
            self.add_stage(catalog, written)
        if all(stage.is_optional for stage in self.stages):
            raise CompileError(self.steps[0].input.at, "a pattern needs a step that must happen")
        first = self.stages[0]
        # As in Siddhi, a sequence whose second step is a timed absence needs no `every`.
        before_absence = pattern.is_sequence and any(step.wait for one in self.stages[1:2] for step in one.steps)
        self.repeats = first.written.restart == 0 or (before_absence and not first.steps[0].absent)
        self.is_always_open = self.repeats and type(first) is StagePlan  # The first stage needs no match to wait in it.
        # Under an `every` that opens the pattern there is one match at a time. If it runs out, another must start.
        has_leader = any(stage.restart == 0 for stage in pattern.stages[self.is_always_open :])
        has_leader &= pattern.within is not None and not self.is_always_open and not pattern.is_sequence
        self.leader = state.slot("leader", "None") if has_leader else None
        self.time = "now"  # While an event's code is written, its time. After a batch, that is behind the clock.
        self.lag = self.code.variable("lag", "0")  # By this much at most, so far.
        self.until_sweep = state.slot("room", str(SWEEP_AFTER))
        self.begin, self.sweep, self.prune = map(self.code.name, ("begin", "sweep", "tidy"))
        state.on_prune(f"{self.prune}(now, instance)")
        with state.on_start(reads_clock=self.opens_with_timer()):
            self.code.write(f"{self.begin}(now, {state.instance})")
        self.context.lookback.note(pattern.within or sum(step.wait or 0 for step in self.steps))
        self.selector = Selector(state, query, self.scope("match"), FlowTraits())
        self.is_written = False
        for name, source in {step.input.name: step.input for step in self.steps}.items():
            catalog.listen(source, StreamReader(partial(self.write, name), partial(self.interest, name)))

    def add_stage(self, catalog: StreamCatalog, written: tree.PatternStage) -> None:
        earlier = len(self.steps)
        for step in written.steps:
            stream = catalog.channel(step.input.name, step.input.at).stream
            self.steps.append(StepPlan(self.context, written, step, stream, len(self.steps)))
        steps, index = self.steps[earlier:], len(self.stages)
        for step in steps:
            step.plan(self.state, list(self.steps), 0 if self.pattern.is_sequence else earlier)
        if written.operator or steps[0].absent:
            self.stages.append(LogicalStage(self, index, steps, self.state))
        else:
            self.stages.append((CountedStage if written.count else StagePlan)(self, index, steps))

    def opens_with_timer(self) -> bool:
        return any(step.wait for step in next(stage for stage in self.stages if not stage.is_optional).steps)

    def scope(self, match: str) -> Scope:
        sources = (step.source(match, step.is_plain) for step in self.steps)
        return Scope(self.context, tuple(sources), self.time)

    def interest(self, stream: str, row: Row) -> str:
        wants = [step.wants(row) for step in self.steps if step.input.name == stream]
        return "True" if self.pattern.is_sequence or "True" in wants else " or ".join(wants)

    def new_match(self, *cells: str) -> str:
        width = 1 + len(self.steps) + any(stage.is_impatient for stage in self.stages)
        return self.code.let(f"[{', '.join([*cells, *['None'] * (width - len(cells))])}]", "match")

    def open_first(self) -> None:
        if not self.is_always_open:
            match = self.new_match("NEVER")
            self.code.write(f"{self.leader} = {match}" if self.leader else "")
            self.stages[0].enter(match)

    def wait(self, step: StepPlan, match: str) -> None:
        if self.pattern.is_sequence:
            with self.code.when(f"not {step.waiting}"):  # A step of a sequence holds one match: the first to come.
                step.add(match)
            return
        if step.lookup.stored:
            self.code.write(f"{self.until_sweep} -= 1")
        with self.code.when(f"{0 if step.lookup.stored else f'len({step.waiting})'} > {self.until_sweep}"):
            self.code.write(f"{self.sweep}(now, {self.state.instance})")
        step.add(match)

    def advance(self, stage: StagePlan, match: str) -> None:
        self.restart(stage, match)
        self.move_on(stage, match)

    def move_on(self, stage: StagePlan, match: str) -> None:
        if stage is not self.stages[-1]:
            self.stages[stage.index + 1].enter(match)
            return
        if any(isinstance(stage, CountedStage) for stage in self.stages):
            self.code.write(f"{match}[0] = {DEAD}")
        with self.selector.together(1, 0):
            self.selector.take(self.scope(match), expired=False)

    def restart(self, stage: StagePlan, match: str) -> None:
        """Start an `every` again as it ends: a match with the events from before it waits at its start."""
        start = stage.written.restart
        if start is None or stage.is_strict or all(one.is_optional for one in self.stages[start : stage.index + 1]):
            return
        if start == 0:
            self.open_first()
        else:
            self.stages[start].enter(self.fork(self.stages[start], match))

    def fork(self, stage: StagePlan, match: str) -> str:
        """Return a new match with what this one had when it came to the stage."""
        return self.new_match(*(f"{match}[{at}]" for at in range(stage.steps[0].position + 1)))

    def replace_leader(self) -> None:
        if self.leader:
            with self.code.when(f"{DEAD} < {self.leader}[0] < {self.time}"):
                self.open_first()

    def write(self, stream: str, feed: EventFeed) -> None:
        if not self.is_written:
            self.is_written = True
            self.write_functions()
        with feed.rows() as row:
            self.time = row.time
            if row.time != "now":
                self.code.write(f"if now - {row.time} > {self.lag}:\n    {self.lag} = now - {row.time}")
            self.replace_leader()
            steps = [(stage, step) for stage in reversed(self.stages) for step in stage.steps]
            if self.is_always_open:
                steps.pop()
            (self.write_sequence if self.pattern.is_sequence else self.write_pattern)(steps, stream, row)

    def start_match(self, stream: str, row: Row) -> None:
        step, within = self.steps[0], self.pattern.within
        if self.is_always_open and step.input.name == stream:
            with self.code.when(step.wants(row), step.fits("match", row)):
                deadline = "NEVER" if within is None else f"{row.time} + {within}"
                self.advance(self.stages[0], self.new_match(deadline, row.event))

    def write_pattern(self, steps: list[tuple[StagePlan, StepPlan]], stream: str, row: Row) -> None:
        code = self.code
        found = {(stage, step): code.name("found") for stage, step in steps if step.input.name == stream}
        restarting = (stage for stage in self.stages if stage.written.restart is not None)
        restarts_earlier = any(stage.written.restart != stage.index or len(stage.steps) > 1 for stage in restarting)
        if restarts_earlier:  # The match that `every` starts must not meet the event that started it.
            for (_, step), matches in found.items():
                code.write(f"{matches} = None")
                with code.when(step.wants(row)):
                    step.take(matches, row)
        for (stage, step), matches in found.items():
            if restarts_earlier:
                with code.when(matches):
                    self.offer(stage, step, matches, row)
            else:
                with code.when(step.wants(row)), step.taking(matches, row):
                    self.offer(stage, step, matches, row)
        self.start_match(stream, row)

    def write_sequence(self, steps: list[tuple[StagePlan, StepPlan]], stream: str, row: Row) -> None:
        code, first = self.code, self.stages[0]
        if self.repeats and not self.is_always_open and first.is_strict:
            code.write("" if self.pattern.within is None else f"{self.sweep}(now, {self.state.instance})")
            with code.when(*(f"not {step.waiting}" for step in first.steps)):
                self.open_first()
        for stage in self.stages:
            if isinstance(stage, LogicalStage) and stage.is_impatient:
                stage.count_event()
        found = {pair: code.name("found") for pair in steps if pair[0].is_strict or pair[1].input.name == stream}
        for (_, step), matches in found.items():
            step.take(matches, None)
        for (stage, step), matches in found.items():
            if step.input.name != stream:
                continue
            if stage is first and self.repeats and first.is_optional:  # A match that has moved on makes way.
                with code.when(matches, f"not ({self.is_open(first, step, f'{matches}[0]')})"):
                    code.write(f"{matches} = [{self.new_match('NEVER')}]")
            with code.when(matches):
                self.offer(stage, step, matches, row, step.wants(row))
        self.start_match(stream, row)
        for (stage, step), matches in found.items():
            if step.input.name != stream and stage.written.operator == "and":
                partner = next(other for other in stage.steps if other is not step)
                is_half_done = f"{self.is_open(stage, step, 'match')} and {partner.cell('match')} is not None"
                code.write(f"{step.waiting}[:0] = [match for match in {matches} or () if {is_half_done}]")

    def offer(self, stage: StagePlan, step: StepPlan, matches: str, row: Row, *conditions: str) -> None:
        """Test an event on waiting matches. As in Siddhi, its results travel together if steps share its stream."""
        code, match = self.code, self.code.name("match")
        gathers = stage is self.stages[-1] and [one.input.name for one in self.steps].count(step.input.name) > 1
        with (
            self.selector.gathering() if gathers else nullcontext(),
            code.block(f"for {match} in {code.searched(matches)}"),
            code.when(self.is_open(stage, step, match)),
        ):
            fits = all_of((*conditions, step.fits(match, row)))
            with code.when(fits):
                stage.hit(step, match, row)
            if fits != "True":
                with code.block("else"):
                    stage.miss(step, match)

    def is_open(self, stage: StagePlan, step: StepPlan, match: str) -> str:
        return all_of((f"{match}[0] >= {self.time}", *stage.is_open(step, match)))

    def write_functions(self) -> None:
        with self.code.function(f"{self.begin}(now, instance)"):
            self.open_first()
        for stage in self.stages:
            stage.write_timers()
        self.time = "earliest"
        with self.code.function(f"{self.sweep}(now, instance)"):
            self.code.write(f"earliest = now - {self.lag}")
            left = [step.sweep(self.is_open(stage, step, "match")) for stage in self.stages for step in stage.steps]
            self.code.write(f"{self.until_sweep} = {SWEEP_AFTER} + 4 * ({' + '.join(left)})")
        with self.code.function(f"{self.prune}(now, instance)"):
            self.code.write(f"earliest = now - {self.lag}")
            self.replace_leader()
            self.code.write(f"{self.sweep}(now, instance)")
