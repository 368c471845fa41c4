"""Writes Python source.

No word of an app's text enters the source. Variables are numbered, and strings are passed beside it as constants.
"""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import contextmanager
from textwrap import dedent
from typing import Any

from ..errors import TOO_DEEP, CompileError
from ..runtime.clock import NEVER


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(condition for condition in conditions if condition != "True")) or "True"


def tuple_of(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items).rstrip()})"


def words_in(lines: list[str]) -> set[str]:
    return set(re.findall(r"\w+", "\n".join(lines)))


def load(source: str, constants: Mapping[str, Any]) -> dict[str, Any]:
    """Run a module's source, and return its globals."""
    try:
        compiled = compile(source, "<SiddhiQL>", "exec")
    except (RecursionError, MemoryError, SyntaxError) as error:
        raise CompileError(0, TOO_DEEP) from error
    module = {"deque": deque, "NEVER": NEVER, **constants}
    exec(compiled, module)
    return module


class CodeWriter:
    def __init__(self, is_limited: bool = False, first_number: int = 1) -> None:
        self.is_limited = is_limited  # The source reports what it does to a `budget`.
        self.constants: dict[str, Any] = {}
        self.variables: dict[str, str] = {}
        self.functions: dict[str, list[str]] = {}
        self.body: list[str] = []
        self.depth = 0
        self.next_number = first_number
        self.deferred = deque[Callable[[], None]]()  # Each writes a function that the source calls already.

    def name(self, hint: str) -> str:
        self.next_number += 1
        return f"{hint}_{self.next_number - 1}"

    def constant(self, value: Any, hint: str = "constant") -> str:
        self.constants[name := self.name(hint)] = value
        return name

    def use(self, routine: Any) -> str:
        """Return the name under which the source can call one of the engine's own functions or classes."""
        self.constants[routine.__name__] = routine
        return routine.__name__

    def variable(self, hint: str, initial: str) -> str:
        """Declare a global, which is part of the app's state, and return its name."""
        self.variables[name := self.name(hint)] = initial
        return name

    def write(self, text: str) -> None:
        self.body += ["    " * self.depth + line for line in dedent(text).splitlines() if line.strip()]

    def let(self, expression: str, hint: str = "value") -> str:
        """Assign an expression to a new local, and return its name."""
        self.write(f"{(name := self.name(hint))} = {expression}")
        return name

    def once(self, expression: str, hint: str = "value") -> str:
        """Return a name for an expression's value, so that it is worked out only once."""
        return expression if expression.isidentifier() else self.let(expression, hint)

    def spend(self, call: str) -> None:
        """Write a call to the budget, if there is one."""
        self.write(f"budget.{call}" if self.is_limited else "")

    def searched(self, items: str) -> str:
        """Return Python for a collection that is to be looked through, which counts as work if there is a budget."""
        return f"budget.search({items})" if self.is_limited else items

    def append_under(self, index: str, key: str, item: str, then: str = "") -> None:
        """Write code that adds an item to a key's list in a dictionary, and does `then` if the list was there."""
        key = self.once(key, "key")
        self.write(f"""
            if {key} in {index}:
                {index}[{key}].append({item})
                {then}
            else:
                {index}[{key}] = [{item}]
        """)

    @contextmanager
    def block(self, header: str) -> Generator[None]:
        self.write(f"{header}:")
        self.depth += 1
        length = len(self.body)
        yield
        if len(self.body) == length:
            self.write("pass")
        self.depth -= 1

    @contextmanager
    def when(self, *conditions: str) -> Generator[None]:
        if (condition := all_of(conditions)) == "True":
            yield
        else:
            with self.block(f"if {condition}"):
                yield

    @contextmanager
    def function(self, signature: str) -> Generator[None]:
        """Write a top-level function, or add to it. The one that was being written goes on afterwards."""
        outer = self.body, self.depth
        self.body, self.depth = self.functions.setdefault(signature, []), 1
        yield
        self.body, self.depth = outer

    @contextmanager
    def discarded(self) -> Generator[list[str]]:
        """Keep what is written inside out of the source, and yield its lines."""
        outer, self.body = self.body, []
        yield self.body
        self.body = outer

    def write_deferred(self) -> None:
        while self.deferred:
            self.deferred.popleft()()

    def source(self) -> str:
        lines = [f"{name} = {initial}" for name, initial in self.variables.items()]
        for signature, body in self.functions.items():
            used = sorted(self.variables.keys() & words_in(body))
            declared = [f"    global {', '.join(used)}"] if used else []
            lines += [f"\ndef {signature}:", *declared, *(body or ["    pass"])]
        return "\n".join(lines)
