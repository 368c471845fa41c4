"""The `list:` functions. None changes the list that it is given."""

import operator
from typing import Any

from .convert import to_text
from .signature import Function


def create(*values: Any) -> list[Any]:
    return list(values)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def add(values: list[Any], value: Any) -> list[Any]:
    return [*values, value]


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
    Function("list:add", "object any", "object", add, takes_null=True),
    Function("list:addAll", "object object bool?", "object", add_all),
    Function("list:contains", "object any", "bool", operator.contains),
    Function("list:create", "any*", "object", create, takes_null=True),
    Function("list:get", "object whole", "object", get),
    Function("list:indexOf", "object any", "int", index_of),
    Function("list:isEmpty", "object", "bool", operator.not_),
    Function("list:isList", "any", "bool", is_list, takes_null=True),
    Function("list:join", "object string", "string", join),
    Function("list:remove", "object any", "object", remove),
    Function("list:size", "object", "int", len),
    Function("list:sort", "object string?", "object", sort),
]
