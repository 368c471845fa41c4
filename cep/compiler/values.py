"""A compiled expression. Null checks are kept apart from the arithmetic, so that each is made once."""

from collections.abc import Sequence
from dataclasses import dataclass

from ...transport.stream import Type
from ..functions.convert import to_text
from ..runtime.lists import hashable
from .code import Code, all_of, tuple_of


@dataclass(frozen=True)
class Value:
    raw: str  # Gives the value, provided that the guards have just been checked.
    type: Type
    guards: tuple[str, ...] = ()  # They all hold unless the value is null.
    direct: str | None = None  # Gives the value or None, if that needs no guards.

    @staticmethod
    def at(place: str, type: Type) -> "Value":
        """What a variable or a part of an event holds, which may be null."""
        return Value(place, type, ("False" if place == "None" else f"{place} is not None",), place)

    @staticmethod
    def computed(code: Code, expression: str, type: Type) -> "Value":
        """The result of an expression that may give None."""
        name = code.name("result")
        return Value(name, type, (f"({name} := {expression}) is not None",), expression)

    @property
    def code(self) -> str:
        return self.direct or (f"({self.raw} if {all_of(self.guards)} else None)" if self.guards else self.raw)

    @property
    def holds(self) -> str:
        """For a bool: whether it is true, which null is not."""
        return all_of((*self.guards, self.raw))


def as_text(code: Code, value: Value) -> Value:
    return value if value.type == "string" else Value(f"{code.use(to_text)}({value.raw})", "string", value.guards)


def key_of(code: Code, values: Sequence[Value]) -> str:
    """A dictionary key that is equal for equal values, even if they are lists or NaN."""

    def part(value: Value) -> str:
        if value.type in ("float", "double"):
            name = code.name("number")
            return f"({name} if ({name} := {value.code}) == {name} else 'NaN')"
        return f"{code.use(hashable)}({value.code})" if value.type == "object" else value.code

    return part(values[0]) if len(values) == 1 else tuple_of(map(part, values))


def probe_of(values: Sequence[Value]) -> Value:
    """The key to look for with `==`, which finds nothing for null or NaN."""
    raw = values[0].raw if len(values) == 1 else tuple_of(value.raw for value in values)
    return Value(raw, "object", tuple(guard for value in values for guard in value.guards))
