"""The windows whose logic is too long to write in line.

Each takes an event, and gives the steps that follow from it, in groups that travel together.
"""

import logging
import math
from collections import deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...transport.stream import Event
from ..errors import CompileError

log = logging.getLogger(__name__)

Steps = list[tuple[bool, Event]]
"""Events to pass on, each after whether it is an expired one."""


def expiring(events: Iterable[Event], now: int) -> Steps:
    return [(True, (now, *event[1:])) for event in events]


@dataclass
class FrequentKeys:
    """`frequent`: Misra and Gries's count of the commonest keys, with the latest event of each."""

    size: int
    counts: dict[Hashable, int] = field(default_factory=dict[Hashable, int])
    latest: dict[Hashable, Event] = field(default_factory=dict[Hashable, Event])

    @property
    def events(self) -> Iterable[Event]:
        return self.latest.values()

    def take(self, event: Event, now: int, key: Hashable) -> list[Steps]:
        steps: Steps = []
        if key not in self.counts and len(self.counts) == self.size:
            self.counts = {other: count - 1 for other, count in self.counts.items() if count > 1}
            steps = expiring([self.latest.pop(other) for other in [*self.latest] if other not in self.counts], now)
            if not steps:
                return []
        self.counts[key], self.latest[key] = self.counts.get(key, 0) + 1, event
        return [[*steps, (False, event)]]


@dataclass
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

    def take(self, event: Event, now: int, key: Hashable) -> list[Steps]:
        width = math.ceil(1 / self.error)
        seen, missed = self.counts.get(key, (0, self.total // width))
        self.counts[key], self.latest[key] = (seen + 1, missed), event
        self.total += 1
        steps: Steps = [(False, event)] if seen + 1 >= (self.support - self.error) * self.total else []
        if self.total % width == 0:
            self.counts = {other: count for other, count in self.counts.items() if sum(count) > self.total // width}
            steps += expiring([self.latest.pop(other) for other in [*self.latest] if other not in self.counts], now)
        return [steps]


class WindowTest(NamedTuple):
    """The compiled condition of an expression window."""

    new_state: Callable[[], list[Any]]
    holds: Callable[[list[Any], int, bool, Event, Event, Event], bool]  # state, now, expired, event, first, last


TestCompiler = Callable[[str], WindowTest]


@dataclass
class ExpressionState:
    """What `expression` and `expressionBatch` share: events, and a condition that an event may replace."""

    text: str | None = None
    state: list[Any] = field(default_factory=list[Any])  # The condition's aggregates.
    events: deque[Event] = field(default_factory=deque[Event])

    def switch(self, text: str | None, compile: TestCompiler) -> list[Event]:
        """Take up the condition if it is new, and return the events that must be tested again."""
        if text == self.text or text is None:
            return []
        try:
            self.text, self.state = text, compile(text).new_state()
        except CompileError as error:
            log.warning("A window keeps the expression that it had, since %.200r is wrong: %s", text, error.cause)
            return []
        again, self.events = list(self.events), deque()
        return again


@dataclass
class SlidingExpression(ExpressionState):
    """`expression`: after each event, the oldest expire until the condition holds."""

    def take(self, event: Event, now: int, text: str | None, compile: TestCompiler) -> list[Steps]:
        again = self.switch(text, compile)
        if self.text is None:
            return []
        holds, events, gone = compile(self.text).holds, self.events, list[Event]()
        for last in (*again, event):
            events.append(last)
            fits = holds(self.state, now, False, last, events[0], last)
            while events and not fits:
                gone.append(oldest := events.popleft())
                fits = holds(self.state, now, True, oldest, events[0] if events else oldest, last)
        steps = expiring(gone, now)
        steps.insert(len(steps) if events else -1, (False, event))  # An event that fails alone comes, and then goes.
        return [steps]


@dataclass
class BatchingExpression(ExpressionState):
    """`expressionBatch`: a batch ends with the event that breaks the condition, or just before it."""

    streams: bool = False  # Events are passed on as they come, and only expire together.
    passed: list[Event] = field(default_factory=list[Event])  # The last batch, which expires with the next.
    includes: list[bool] = field(default_factory=list[bool])  # For each of `events`: may it end a batch that it breaks?

    def take(self, event: Event, now: int, text: str | None, compile: TestCompiler, includes: bool) -> list[Steps]:
        again = self.switch(text, compile)
        if self.text is None:
            return []
        test, batches = compile(self.text), list[Steps]()
        if again:
            flags, self.includes = self.includes, []
            batches = [self.add(test, one, now, flag, is_new=False) for one, flag in zip(again, flags, strict=True)]
        batches.append(self.add(test, event, now, includes, is_new=True))
        return [[step for steps in batches for step in steps]] if self.streams else batches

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
        batch = [(now, *held[1:]) for held in self.events]
        ending = [event] if includes or not batch else []
        self.events, self.includes = (deque(), []) if ending else (deque([event]), [includes])
        if self.streams:
            return arrival + expiring(batch + ending, now) if ending else expiring(batch, now) + arrival
        steps = expiring(self.passed, now) + [(False, one) for one in batch + ending]
        self.passed = batch + ending if batch else []
        return steps if batch else steps + expiring(ending, now)
