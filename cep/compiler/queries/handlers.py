"""The filters and stream functions that an event passes before or after a window."""

from collections.abc import Generator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import groupby

from ....transport.stream import Attribute, Stream
from ...errors import CompileError
from ...functions.signature import accepts
from ...functions.streams import to_cartesian
from ...language.tree import Call, Expression
from ..calls import is_stable, wrong_arguments
from ..expressions import condition, conjuncts, evaluate
from ..rows import Row
from ..scope import Context, Scope


def is_conversion(part: Expression) -> bool:
    return isinstance(part, Call) and part.name == "#pol2Cart"


class Handlers:
    """`#log` is compiled as a filter that always passes. `#pol2Cart` adds attributes, which `stream` has."""

    def __init__(self, context: Context, name: str, stream: Stream, parts: tuple[Expression, ...]) -> None:
        self.context = context
        self.name = name
        self.stream = stream
        self.stages: list[tuple[Stream, list[Expression]]] = []  # A run of filters or one conversion, and what it gets.
        for _, run in groupby(parts, lambda part: is_conversion(part) and part.at):
            self.stages.append((self.stream, stage := list(run)))
            if isinstance(stage[0], Call) and is_conversion(stage[0]):
                self.stream = self.converted(stage[0])
            else:
                condition(stage, self.scope())
        self.is_stable = all(is_stable(part, self.scope()) for part in parts)

    def scope(self, row: Row | None = None, stream: Stream | None = None) -> Scope:
        return Scope.single(self.context, self.name, stream or self.stream, row)

    def converted(self, call: Call) -> Stream:
        values = [evaluate(operand, self.scope()) for operand in call.operands]
        if not accepts("double double double?", [value.type for value in values]):
            raise wrong_arguments(call, values, "#pol2Cart(degrees, radius, [z]), which are doubles")
        added = [Attribute(name, "double") for name in "xyz"[: len(values)]]
        for name in (name for name, _ in self.stream.attributes if Attribute(name, "double") in added):
            raise CompileError(call.at, f"#pol2Cart adds '{name}', which {self.stream.name} has already")
        return replace(self.stream, attributes=(*self.stream.attributes, *added))

    def interest(self, row: Row) -> str:
        """Return Python for a test that any event passes if it matters. The test itself has no effect."""
        if not self.stages or any(isinstance(part, Call) and part.name[0] == "#" for part in self.stages[0][1]):
            return "True"
        scope = self.scope(row, self.stages[0][0])
        return condition((part for part in conjuncts(self.stages[0][1]) if is_stable(part, scope)), scope)

    @contextmanager
    def apply(self, row: Row) -> Generator[Row]:
        """Write what follows only for an event that passes, and yield it with any new attributes."""
        code = self.context.code
        with ExitStack() as filters:
            for stream, stage in self.stages:
                if isinstance(stage[0], Call) and is_conversion(stage[0]):
                    theta, rho, *z = (evaluate(operand, self.scope(row, stream)).code for operand in stage[0].operands)
                    x, y, width = code.name("x"), code.name("y"), len(stream.attributes)
                    code.write(f"{x}, {y} = {code.use(to_cartesian)}({theta}, {rho})")
                    added = x, y, *map(code.once, z)
                    row = replace(row, values=(*row.values[:width], *added, *row.values[width:]), whole=None)
                else:
                    filters.enter_context(code.when(condition(stage, self.scope(row, stream))))
            yield row
