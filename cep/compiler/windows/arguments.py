"""Reads a window's arguments, from left to right."""

from ....transport.stream import Type
from ...errors import Mistake
from ...language.tree import Call, Constant, Name
from ..scope import Scope


class Arguments:
    def __init__(self, call: Call, usage: str, scope: Scope) -> None:
        self.call = call
        self.usage = usage
        self.scope = scope
        self.stream = scope.sources[0].stream
        self.left = list(call.operands)

    def misfit(self, wanted: str) -> Mistake:
        at = self.left[0].at if self.left else self.call.at
        return Mistake(at, f"expected {wanted}: this window is written {self.call.name}({self.usage})")

    def constant(self, *types: Type) -> str | int | float | None:
        """The next argument, if it is a constant of one of these types."""
        if self.left and isinstance(first := self.left[0], Constant) and first.type in types:
            del self.left[0]
            return first.value
        return None

    def whole(self, wanted: str, least: int, *types: Type) -> int:
        first = self.left[0] if self.left else None
        if not isinstance(first, Constant) or first.type not in types or int(first.value) < least:
            raise self.misfit(wanted)
        del self.left[0]
        return int(first.value)

    def span(self, least: int = 0) -> int:
        return self.whole(f"a time {'of more than 0' if least else 'such as 5 min'}", least, "int", "long")

    def count(self) -> int:
        return self.whole("a number of events", 0, "int")

    def flag(self) -> bool:
        return bool(self.constant("bool"))

    def sees_attribute(self) -> bool:
        return bool(self.left) and isinstance(self.left[0], Name)

    def attribute(self, *types: Type) -> int:
        """The position of the attribute that is named next."""
        position = self.scope.find(self.left[0])[1] if self.left and isinstance(self.left[0], Name) else None
        if position is None or self.stream.attributes[position].type not in types:
            raise self.misfit(f"an attribute of type {' or '.join(types)}")
        del self.left[0]
        return position
