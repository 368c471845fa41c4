"""Writes Python source.

No word of an app's text enters the source. Variables are numbered, and strings are passed beside it as constants.
"""

import re
from collections import deque
from collections.abc import Callable, Generator, Iterable
from contextlib import contextmanager
from itertools import count
from textwrap import dedent
from typing import Any


def all_of(conditions: Iterable[str]) -> str:
    return " and ".join(dict.fromkeys(condition for condition in conditions if condition != "True")) or "True"


def tuple_of(items: Iterable[str]) -> str:
    return f"({''.join(f'{item}, ' for item in items).rstrip()})"


class CodeWriter:
    def __init__(self) -> None:
        self.constants: dict[str, Any] = {}
        self.variables: dict[str, str] = {}
        self.functions: dict[str, list[str]] = {}
        self.body: list[str] = []
        self.depth = 0
        self.numbers = count(1)
        self.deferred = deque[Callable[[], None]]()  # Each writes a function that the source calls already.

    def name(self, hint: str) -> str:
        return f"{hint}_{next(self.numbers)}"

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

    def append_under(self, index: str, key: str, item: str, container: str = "") -> None:
        """Write code that adds an item to a key's list, or other container, in a dictionary."""
        key = self.once(key, "key")
        self.write(f"""
            if {key} in {index}:
                {index}[{key}].append({item})
            else:
                {index}[{key}] = {container}([{item}])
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

    def source(self) -> str:
        lines = [f"{name} = {initial}" for name, initial in self.variables.items()]
        for signature, body in self.functions.items():
            used = sorted(self.variables.keys() & re.findall(r"\w+", "\n".join(body)))
            lines += [f"\ndef {signature}:", f"    global {', '.join(used)}" if used else "    pass", *body]
        return "\n".join(lines)
