"""The `list:` functions. None changes the list that it is given."""

from typing import Any

from .convert import to_text
from .signature import Function


def get(values: list[Any], index: int) -> Any:
    return values[index] if index >= 0 else None


def index_of(values: list[Any], value: Any) -> int:
    return values.index(value) if value in values else -1


def add_all(values: list[Any], others: list[Any], distinct: bool = False) -> list[Any]:
    return values + [other for other in others if not (distinct and other in values)]


def remove(values: list[Any], value: Any) -> list[Any]:
    at = index_of(values, value)
    return values if at < 0 else values[:at] + values[at + 1 :]


def sort(values: list[Any], order: str = "asc") -> list[Any]:
    return sorted(values, reverse=order.lower() == "desc")


def join(values: list[Any], separator: str) -> str:
    return separator.join(to_text(value) for value in values if value is not None)


FUNCTIONS = [
    Function("list:add", "object any", "object", lambda values, value: [*values, value], takes_null=True),
    Function("list:addAll", "object object bool?", "object", add_all),
    Function("list:contains", "object any", "bool", lambda values, value: value in values),
    Function("list:create", "any*", "object", lambda *values: list(values), takes_null=True),
    Function("list:get", "object whole", "object", get),
    Function("list:indexOf", "object any", "int", index_of),
    Function("list:isEmpty", "object", "bool", lambda values: len(values) == 0),
    Function("list:isList", "any", "bool", lambda value: isinstance(value, list), takes_null=True),
    Function("list:join", "object string", "string", join),
    Function("list:remove", "object any", "object", remove),
    Function("list:size", "object", "int", len),
    Function("list:sort", "object string?", "object", sort),
]
