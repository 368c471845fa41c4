"""The `list:` functions, and those for sets, which are lists with no repeats. None changes its list."""

import operator
from typing import Any

from .convert import to_text
from .signature import Overload


def create(*values: Any) -> list[Any]:
    return list(values)


def is_list(value: object) -> bool:
    return isinstance(value, list)


def add(values: list[Any], value: Any, index: int | None = None) -> list[Any] | None:
    if index is None:
        return [*values, value]
    return [*values[:index], value, *values[index:]] if 0 <= index <= len(values) else None


def get(values: list[Any], index: int) -> Any:
    return values[index] if index >= 0 else None


def index_of(values: list[Any], value: Any) -> int:
    return values.index(value) if value in values else -1


def last_index_of(values: list[Any], value: Any) -> int:
    return len(values) - 1 - values[::-1].index(value) if value in values else -1


def add_all(values: list[Any], others: list[Any], distinct: bool = False) -> list[Any]:
    return values + [other for at, other in enumerate(others) if not (distinct and other in values + others[:at])]


def contains_all(values: list[Any], others: list[Any]) -> bool:
    return all(other in values for other in others)


def contains_any(values: list[Any], others: list[Any]) -> bool:
    return any(other in values for other in others)


def remove(values: list[Any], value: Any) -> list[Any] | None:
    return remove_at(values, values.index(value)) if value in values else values


def remove_at(values: list[Any], index: int) -> list[Any] | None:
    return values[:index] + values[index + 1 :] if 0 <= index < len(values) else None


def remove_all(values: list[Any], others: list[Any]) -> list[Any]:
    return [value for value in values if value not in others]


def retain_all(values: list[Any], others: list[Any]) -> list[Any]:
    return [value for value in values if value in others]


def set_value(values: list[Any], index: int, value: Any) -> list[Any] | None:
    return [*values[:index], value, *values[index + 1 :]] if 0 <= index < len(values) else None


def clear(values: list[Any]) -> list[Any]:
    return values[:0]


def sort(values: list[Any], order: str = "rev") -> list[Any]:
    """Sort a list. As in Siddhi, with no order it only reverses it."""
    if order.lower() != "rev":
        values = sorted(values, key=lambda value: value.lower() if isinstance(value, str) else value)
    return values if order.lower() == "asc" else values[::-1]


def join(values: list[Any], separator: str) -> str:
    return separator.join(to_text(value) for value in values if value is not None)


def size_of_set(members: list[Any] | None) -> int:
    return 0 if members is None else len(members)


FUNCTIONS = [
    *(Overload("createSet", kind, "object", create, takes_null=True) for kind in ("string", "number", "bool")),
    Overload("sizeOfSet", "object", "int", size_of_set, takes_null=True),
    Overload("list:add", "object any whole?", "object", add, takes_null=True),
    Overload("list:addAll", "object object bool?", "object", add_all),
    Overload("list:clear", "object", "object", clear),
    Overload("list:clone", "object", "object", list),
    Overload("list:contains", "object any", "bool", operator.contains, takes_null=True),
    Overload("list:containsAll", "object object", "bool", contains_all),
    Overload("list:containsAny", "object object", "bool", contains_any),
    Overload("list:create", "any*", "object", create, takes_null=True),
    Overload("list:get", "object whole", "object", get),
    Overload("list:indexOf", "object any", "int", index_of, takes_null=True),
    Overload("list:isEmpty", "object", "bool", operator.not_),
    Overload("list:isList", "any", "bool", is_list, takes_null=True),
    Overload("list:join", "object string", "string", join),
    Overload("list:lastIndexOf", "object any", "int", last_index_of, takes_null=True),
    Overload("list:remove", "object any", "object", remove, takes_null=True),
    Overload("list:removeAll", "object object", "object", remove_all),
    Overload("list:removeByIndex", "object whole", "object", remove_at),
    Overload("list:retainAll", "object object", "object", retain_all),
    Overload("list:setValue", "object whole any", "object", set_value, takes_null=True),
    Overload("list:size", "object", "int", len),
    Overload("list:sort", "object string?", "object", sort),
]
