"""Where operators keep their state and timers: once for the app, or once for each key of a partition."""

from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass

from .code import Code

EARLY, LATE = -(10**9), 10**9


class Home:
    """The top level of an app, whose state is in globals. Every function has the clock's time as `now`."""

    instance = "None"

    def __init__(self, code: Code, handlers: dict[int, str]) -> None:
        self.code = code
        self.handlers = handlers

    def slot(self, hint: str, initial: str) -> str:
        """Somewhere to keep a value. An operator with nothing to remember puts the initial one back."""
        return self.code.variable(hint, initial)

    def timer(self, turn: int = 0) -> "Timer":
        """Timers that are due together ring in the order in which they were made here, unless EARLY or LATE."""
        number = len(self.handlers) + turn
        self.handlers[number] = name = self.code.name("ring")
        self.code.functions[f"{name}(now, instance)"] = []
        return Timer(self, number)

    def on_start(self, reads_clock: bool) -> AbstractContextManager[None]:
        """Adds to what runs when the app starts, or when a key is first seen."""
        return self.code.function("start(now)")

    def on_tidy(self, call: str) -> None:
        """Names a call that drops what has lapsed, so that an idle key can be told from a busy one."""

    def before_timer(self) -> None:
        """Writes what each timer does first."""

    def after_timer(self) -> None:
        """Writes what each timer does last."""


@dataclass(frozen=True)
class Timer:
    home: Home
    number: int

    def set(self, due: str) -> None:
        self.home.code.write(f"clock.set({due}, {self.number}, {self.home.instance})")

    def next_tick(self, origin: str, period: int) -> str:
        return f"clock.next_tick(now, {origin}, {period}, {self.number})"

    @contextmanager
    def handler(self) -> Generator[None]:
        """An operator that is written for two feeds writes this twice, and the second takes the first's place."""
        signature = f"{self.home.handlers[self.number]}(now, instance)"
        self.home.code.functions[signature].clear()
        with self.home.code.function(signature):
            self.home.before_timer()
            yield
            self.home.after_timer()


class DelayLine:
    """Tuples that start with a time, and leave in order once the same span has passed. So one timer is enough."""

    def __init__(self, home: Home, span: int) -> None:
        self.code = home.code
        self.span = span
        self.queue = home.slot("queue", "deque()")
        self.is_set = home.slot("is_set", "False")
        self.timer = home.timer()

    def push(self, entry: str, time: str = "now") -> None:
        """An entry that is overdue already leaves a moment later, and not at a time that `advance` may repeat."""
        self.code.write(f"{self.queue}.append({entry})")
        self.wake(f"now + {self.span}" if time == "now" else f"max(now + 1, {time} + {self.span})")

    def wake(self, due: str) -> None:
        with self.code.when(f"not {self.is_set}"):
            self.code.write(f"{self.is_set} = True")
            self.timer.set(due)

    @contextmanager
    def each_due(self) -> Generator[str]:
        """Takes out each entry whose time is up."""
        queue, oldest = self.code.let(self.queue, "queue"), self.code.let(f"now - {self.span}", "oldest")
        with self.code.block(f"while {queue} and {queue}[0][0] <= {oldest}"):
            yield self.code.let(f"{queue}.popleft()", "entry")

    @contextmanager
    def handler(self, next_due: str | None = None) -> Generator[None]:
        with self.timer.handler():
            yield
            with self.code.when(self.queue):
                self.timer.set(next_due or f"{self.queue}[0][0] + {self.span}")
                self.code.write("return")
            self.code.write(f"{self.is_set} = False")
