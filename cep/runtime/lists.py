"""Finds values in lists and dictionaries, whatever their type."""

from collections import deque
from collections.abc import Hashable, Iterable
from typing import Any

from ...transport.stream import Event


def nth(events: list[Event] | None, index: int) -> Event | None:
    return events[index] if events and -len(events) <= index < len(events) else None


def hashable(value: object) -> Hashable:
    """A key for a value of type object, which may be a list."""
    return value if isinstance(value, str | int | None) else (repr(value),)


def distinct(values: Iterable[Any]) -> list[Any]:
    return list({hashable(value): value for value in values}.values())


def discard(values: deque[Any], gone: Any) -> bool:
    """Removes the first that is the same, if there is one. NaN is not equal to itself, but it looks the same."""
    looks = repr(gone)
    for at, value in enumerate(values):
        if value == gone or ("nan" in looks and repr(value) == looks):
            del values[at]
            return True
    return False
