"""The windows whose logic is too long to write in line.

Each takes an event, and gives the steps that follow from it, in groups that travel together.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, repeat
from typing import Any, NamedTuple

from ...transport.stream import Event
from ..errors import CompileError

log = logging.getLogger(__name__)

Steps = list[tuple[bool, Event]]
"""Events to pass on, each after whether it is an expired one."""


def expiring(events: Iterable[Event]) -> Steps:
    return [(True, event) for event in events]


@dataclass(slots=True)
class FrequentKeys:
    """`frequent`: Misra and Gries's count of the commonest keys, with the latest event of each.

    Siddhi expires only the last event of a key. For aggregates, each that has passed must expire, and no other.
    """

    size: int
    counts: dict[Hashable, int] = field(default_factory=dict[Hashable, int])
    latest: dict[Hashable, Event] = field(default_factory=dict[Hashable, Event])

    @property
    def events(self) -> Iterable[Event]:
        return self.latest.values()

    def take(self, event: Event, now: int, key: Hashable, is_aggregated: bool) -> Iterable[Steps]:
        counts, latest = self.counts, self.latest
        steps: Steps = []
        if key in counts:
            steps = [(True, latest[key])] if is_aggregated else []
        elif len(counts) == self.size:
            steps = [(True, latest.pop(other)) for other, count in counts.items() if count == 1]
            self.counts = counts = {other: count - 1 for other, count in counts.items() if count > 1}
            if not steps:
                return ()
        counts[key], latest[key] = counts.get(key, 0) + 1, event
        steps.append((False, event))
        return (steps,)


@dataclass(slots=True)
class LossyKeys:
    """`lossyFrequent`: Manku and Motwani's lossy counting. An event passes if its key has its share of all."""

    support: float
    error: float
    total: int = 0
    counts: dict[Hashable, tuple[int, int]] = field(default_factory=dict[Hashable, tuple[int, int]])  # Seen, missed.
    latest: dict[Hashable, Event] = field(default_factory=dict[Hashable, Event])

    @property
    def events(self) -> Iterable[Event]:
        return self.latest.values()

    def take(self, event: Event, now: int, key: Hashable, is_aggregated: bool) -> Iterable[Steps]:
        """Take an event. If `is_aggregated`, what expires is what has passed, as in `FrequentKeys`."""
        width, latest = math.ceil(1 / self.error), self.latest
        seen, missed = self.counts.get(key, (0, self.total // width))
        self.counts[key] = seen + 1, missed
        self.total += 1
        passes = seen + 1 >= (self.support - self.error) * self.total
        steps: Steps = [(True, latest.pop(key))] if is_aggregated and key in latest else []
        if passes:
            steps.append((False, event))
        if passes or not is_aggregated:
            latest[key] = event
        if self.total % width == 0:
            self.counts = {other: count for other, count in self.counts.items() if sum(count) > self.total // width}
            steps += expiring([latest.pop(other) for other in [*latest] if other not in self.counts])
        return (steps,)


class WindowTest(NamedTuple):
    """The compiled condition of an expression window."""

    new_state: Callable[[], list[Any]]
    holds: Callable[[list[Any], int, bool, Event, Event, Event], bool]  # state, now, expired, event, first, last


TestCompiler = Callable[[str], WindowTest]


@dataclass(slots=True)
class ExpressionState:
    """What `expression` and `expressionBatch` share: events, and a condition that an event may replace."""

    text: str | None = None
    state: list[Any] = field(default_factory=list[Any])  # The condition's aggregates.
    events: deque[Event] = field(default_factory=deque[Event])

    def switch(self, text: str | None, compile: TestCompiler) -> Sequence[Event]:
        """Take up a new condition, and return the events that must be tested again."""
        if text is None:
            return ()
        try:
            self.text, self.state = text, compile(text).new_state()
        except CompileError as error:
            log.warning("A window keeps the expression that it had, since %.200r is wrong: %s", text, error.cause)
            return ()
        again, self.events = self.events, deque()
        return again


@dataclass(slots=True)
class SlidingExpression(ExpressionState):
    """`expression`: after each event, the oldest expire until the condition holds."""

    def take(self, event: Event, now: int, text: str | None, compile: TestCompiler) -> Iterable[Steps]:
        arriving = (event,) if text == self.text else (*self.switch(text, compile), event)
        if self.text is None:
            return ()
        holds, state, events = compile(self.text).holds, self.state, self.events
        steps: Steps = []
        for last in arriving:
            events.append(last)
            fits = holds(state, now, False, last, events[0], last)
            while not fits and events:
                steps.append((True, oldest := events.popleft()))
                fits = holds(state, now, True, oldest, events[0] if events else oldest, last)
        steps.insert(len(steps) if events else -1, (False, event))  # An event that fails alone comes, and then goes.
        return (steps,)


@dataclass(slots=True)
class BatchingExpression(ExpressionState):
    """`expressionBatch`: a batch ends with the event that breaks the condition, or just before it."""

    streams: bool = False  # Events are passed on as they come, and only expire together.
    passed: list[Event] = field(default_factory=list[Event])  # The last batch, which expires with the next.
    includes: list[bool] = field(default_factory=list[bool])  # For each of `events`: may it end a batch that it breaks?

    def take(self, event: Event, now: int, text: str | None, compile: TestCompiler, includes: bool) -> list[Steps]:
        again = () if text == self.text else self.switch(text, compile)
        if self.text is None:
            return []
        test, batches = compile(self.text), []
        if again:
            flags, self.includes = self.includes, []
            batches = list(map(self.add, repeat(test), again, repeat(now), flags, repeat(False)))
        if steps := self.add(test, event, now, includes, True):
            batches.append(steps)
        return [list(chain.from_iterable(batches))] if self.streams else batches

    def add(self, test: WindowTest, event: Event, now: int, includes: bool, is_new: bool) -> Steps:
        first = self.events[0] if self.events else event
        arrival: Steps = [(False, event)] if is_new and self.streams else []
        if test.holds(self.state, now, False, event, first, event):
            self.events.append(event)
            self.includes.append(includes)
            return arrival
        # As in Siddhi, the event counts towards the next batch's aggregates, even if it is included in this one.
        self.state = test.new_state()
        test.holds(self.state, now, False, event, first, event)
        batch = restamped(self.events, now)
        ending = [event] if includes or not batch else []
        self.events, self.includes = (deque(), []) if ending else (deque([event]), [includes])
        if self.streams:
            return arrival + expiring(batch + ending) if ending else expiring(batch) + arrival
        steps = expiring(self.passed) + [(False, one) for one in batch + ending]
        self.passed = batch + ending if batch else []
        return steps if batch else steps + expiring(ending)


def restamped(events: Iterable[Event], now: int) -> list[Event]:
    return [(now, *event[1:]) for event in events]
