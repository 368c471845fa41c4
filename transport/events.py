"""What every wire format asks of the events that it carries."""

import sys
from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import isfinite
from typing import Annotated, Any, cast, get_type_hints

import msgspec
from msgspec import Meta

from ..model.errors import MalformedError, TooLargeError, UnknownStreamError
from ..model.times import now_ms
from .stream import Attribute, Event, Stream

MAX_BYTES = TooLargeError.MAX_BYTES
"""The largest request that a receiver takes."""

MAX_DEPTH = 32
"""The deepest nesting in a value of type `object`, or in a Thrift message."""

STALL_SECONDS = 30
"""How long a receiver waits for the rest of a request."""

_LONG = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_FINITE = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_TYPES: dict[str, Any] = {"string": str, "int": _LONG, "long": _LONG, "float": _FINITE, "double": _FINITE, "bool": bool}


def find_stream(streams: Mapping[str, Stream], name: str) -> Stream:
    """The stream that a sender means. SiddhiQL names have no dots, so `a.b.C:1.0.0` is `a_b_C`, or else `C`."""
    bare = name.partition(":")[0]
    for candidate in (bare, bare.replace(".", "_"), bare.rpartition(".")[2]):
        if stream := streams.get(candidate):
            return stream
    raise UnknownStreamError(f"There is no stream {name[:100]!r}. The rules define: {', '.join(streams) or 'none'}.")


def arrival() -> int:
    """The time of an event whose format carries none."""
    return now_ms()


def checked(stream: Stream, rows: Sequence[Sequence[Any]]) -> list[Event]:
    """The rows as events of the stream, or a `MalformedError` that names the first value of a wrong type."""
    objects, model = _model(stream)
    try:
        events: list[Event] = msgspec.convert([rows], model).events
    except msgspec.ValidationError as error:
        number, index = map(int, str(error).rpartition("`$[0][")[2].rstrip("]`").split("]["))
        raise _wrong_value(stream, number, index, rows[number][index]) from None
    for index in objects:
        for number, event in enumerate(events):
            if not _is_plain(event[index], MAX_DEPTH):
                raise _wrong_value(stream, number, index, event[index])
    return events


def lacks(stream: Stream, number: int, missing: KeyError) -> MalformedError:
    return MalformedError(f"Event {number + 1} lacks {missing}, which {stream.name} needs.")


def _wrong_value(stream: Stream, number: int, index: int, value: object) -> MalformedError:
    name, kind = (Attribute("time", "long"), *stream.attributes)[index]
    shown = "a nested value" if isinstance(value, list | dict) else "null" if value is None else repr(value)[:60]
    limit = f", at most {MAX_DEPTH} levels deep" if kind == "object" else ""
    return MalformedError(f"Event {number + 1}: {shown} is not a value for {stream.name}.{name} ({kind}{limit}).")


@lru_cache(256)
def _model(stream: Stream) -> tuple[list[int], Any]:
    """The indexes of the values of type `object`, and the type of a list of events."""
    hints: dict[str, Any] = {name: _TYPES[kind] | None if kind in _TYPES else Any for name, kind in stream.attributes}
    if stream.row:
        numbers: dict[Any, Any] = {int: _LONG, float: _FINITE}
        narrow = {
            name: numbers.get(hint, hint) for name, hint in get_type_hints(stream.row, include_extras=True).items()
        }
        hints = {name: narrow.get(name, hint) for name, hint in hints.items()}
    row: list[Any] = [_LONG, *hints.values()]
    # msgspec works out a struct's types once, and any other type's on every call.
    model = msgspec.defstruct("Events", [("events", cast(Any, list)[cast(Any, tuple)[*row]])], array_like=True)
    return [index for index, hint in enumerate(row) if hint is Any], model


def _is_plain(value: Any, depth: int) -> bool:
    match value:
        case dict() | list():
            inner = cast(Any, value.values() if isinstance(value, dict) else value)
            return depth > 0 and all(_is_plain(item, depth - 1) for item in inner)
        case int():
            return -(2**63) <= value < 2**63
        case float():
            return isfinite(value)
        case _:
            return True
