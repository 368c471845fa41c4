"""Allocates the operators' state and timers: once for the app, or once for each key of a partition."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property

from .code import CodeWriter

EARLY, LATE = -(10**9), 10**9


class AppState:
    """The top level of an app, whose state is in globals. Every function has the clock's time as `now`."""

    instance = "None"

    def __init__(self, code: CodeWriter, handlers: dict[int, str]) -> None:
        self.code = code
        self.handlers = handlers

    def slot(self, hint: str, initial: str) -> str:
        """Return a place to keep a value. An operator with nothing to remember puts the initial one back."""
        return self.code.variable(hint, initial)

    def timer(self, priority: int = 0) -> "Timer":
        """Return a new timer. Those that are due together fire in the order made, unless EARLY or LATE."""
        number = len(self.handlers) + priority
        self.handlers[number] = name = self.code.name("fire")
        self.code.functions[f"{name}(now, instance)"] = []
        return Timer(self, number)

    def on_start(self, reads_clock: bool) -> AbstractContextManager[None]:
        """Add to what runs when the app starts, or when a key is first seen."""
        return self.code.function("start(now)")

    def on_prune(self, call: str) -> None:
        """Register a call that drops what has lapsed, so that an idle key can be told from a busy one."""

    def around_timer(self) -> AbstractContextManager[None]:
        """Write what each timer does first and last."""
        return nullcontext()


class ListState(AppState):
    """State that is kept in a list called `instance`, after a first cell that is its key."""

    instance = "instance"

    def __init__(self, code: CodeWriter, handlers: dict[int, str]) -> None:
        super().__init__(code, handlers)
        self.initials: list[str] = []

    def slot(self, hint: str, initial: str) -> str:
        self.initials.append(initial)
        return f"instance[{len(self.initials)}]"

    def new_instance(self, key: str) -> str:
        return f"[{', '.join([key, *self.initials])}]"


@dataclass(frozen=True)
class Timer:
    state: AppState
    number: int

    def set(self, due: str) -> None:
        self.state.code.write(f"clock.set({due}, {self.number}, {self.state.instance})")

    @cached_property
    def is_set(self) -> str:
        return self.state.slot("is_set", "False")

    def set_once(self, due: str, *conditions: str) -> None:
        """Set the timer unless it is set. Its handler must put `is_set` back to False."""
        with self.state.code.when(f"not {self.is_set}", *conditions):
            self.state.code.write(f"{self.is_set} = True")
            self.set(due)

    def next_tick(self, origin: str, period: int) -> str:
        return f"clock.next_tick(now, {origin}, {period}, {self.number})"

    @contextmanager
    def handler(self) -> Generator[None]:
        """Write what the timer does. If an operator is written for two feeds, the second handler wins."""
        signature = f"{self.state.handlers[self.number]}(now, instance)"
        self.state.code.functions[signature].clear()
        with self.state.code.function(signature), self.state.around_timer():
            self.state.code.spend("renew()")
            yield


class DelayQueue:
    """A queue of tuples that start with a time, and leave in order after one span. So one timer is enough."""

    def __init__(self, state: AppState, span: int) -> None:
        self.code = state.code
        self.span = span
        self.queue = state.slot("queue", "deque()")
        self.timer = state.timer()

    def push(self, entry: str, time: str = "now") -> None:
        """Add an entry. An overdue one leaves a moment later, and not at a time that `advance` may repeat."""
        self.code.write(f"{self.queue}.append({entry})")
        self.timer.set_once(f"now + {self.span}" if time == "now" else f"max(now + 1, {time} + {self.span})")

    @contextmanager
    def each_due(self) -> Generator[str]:
        """Loop over the entries whose time is up, and take them out."""
        queue, oldest = self.code.let(self.queue, "queue"), self.code.let(f"now - {self.span}", "oldest")
        with self.code.block(f"while {queue} and {queue}[0][0] <= {oldest}"):
            yield self.code.let(f"{queue}.popleft()", "entry")

    @contextmanager
    def handler(self, is_lazy: bool = False) -> Generator[None]:
        with self.timer.handler():
            yield
            with self.code.when(self.queue):
                self.timer.set(f"{'now' if is_lazy else f'{self.queue}[0][0]'} + {self.span}")
                self.code.write("return")
            self.code.write(f"{self.timer.is_set} = False")
