"""What the wire formats share: limits, the check of an event's types, and WSO2's three sections."""

import sys
from collections.abc import Callable, Mapping, Sequence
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

KEY = "Idempotency-Key"
"""The header, or in Thrift the arbitrary value of a bundle's first event, by which a sender marks a request."""

_MAX_KEY = 255
_LONG = Annotated[int, Meta(ge=-(2**63), le=2**63 - 1)]
_FINITE = Annotated[float, Meta(ge=-sys.float_info.max, le=sys.float_info.max)]
_TYPES: dict[str, Any] = {"string": str, "int": _LONG, "long": _LONG, "float": _FINITE, "double": _FINITE, "bool": bool}
_BOOLS = {"true": True, "false": False, "1": True, "0": False}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "int": int,
    "long": int,
    "float": float,
    "double": float,
    "bool": lambda text: _BOOLS.get(text.strip().lower(), text),
}


def find_stream(streams: Mapping[str, Stream], name: str) -> Stream:
    """Return the stream that a sender means. SiddhiQL has no dots, so `a.b.C:1.0.0` is `a_b_C`, or else `C`."""
    bare = name.partition(":")[0]
    for candidate in (bare, bare.replace(".", "_"), bare.rpartition(".")[2]):
        if stream := streams.get(candidate):
            return stream
    raise UnknownStreamError(f"There is no stream {name[:100]!r}. The rules define: {', '.join(streams) or 'none'}.")


def arrival() -> int:
    """Return the time of an event whose format carries none."""
    return now_ms()


def checked(stream: Stream, rows: Sequence[Sequence[Any]]) -> list[Event]:
    """Return the rows as events of the stream, or raise a `MalformedError` that names the first wrong value."""
    objects, model = _event_type(stream)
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


def checked_key(key: object) -> str | None:
    """Return a request's key, if it has one. The quotes that the IETF's draft puts round it are not part of it."""
    if key is not None and not (isinstance(key, str) and 0 < len(key := key.strip('"')) <= _MAX_KEY):
        raise MalformedError(f"An {KEY} is text of 1 to {_MAX_KEY} characters.")
    return key


def missing_value(stream: Stream, number: int, missing: KeyError) -> MalformedError:
    return MalformedError(f"Event {number + 1} lacks {missing}, which {stream.name} needs.")


def _wrong_value(stream: Stream, number: int, index: int, value: object) -> MalformedError:
    name, kind = (Attribute("time", "long"), *stream.attributes)[index]
    shown = "a nested value" if isinstance(value, list | dict) else "null" if value is None else repr(value)[:60]
    limit = f", at most {MAX_DEPTH} levels deep" if kind == "object" else ""
    return MalformedError(f"Event {number + 1}: {shown} is not a value for {stream.name}.{name} ({kind}{limit}).")


@lru_cache(256)
def _event_type(stream: Stream) -> tuple[list[int], Any]:
    """Return the indexes of the values of type `object`, and the type of a list of events."""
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


@lru_cache(256)
def sections(stream: Stream) -> dict[str, dict[str, int]]:
    """Return WSO2's sections, less the empty ones. Each maps an attribute's name there to its index in an event."""
    found: dict[str, dict[str, int]] = {"metaData": {}, "correlationData": {}, "payloadData": {}}
    for index, (name, _) in enumerate(stream.attributes, 1):
        prefix, _, rest = name.partition("_")
        if rest and prefix in ("meta", "correlation"):
            found[f"{prefix}Data"][rest] = index
        else:
            found["payloadData"][name] = index
    return {section: names for section, names in found.items() if names}


@lru_cache(256)
def section_reader(stream: Stream) -> Callable[[int, Mapping[str, Any]], list[Any]]:
    """Return a function from a time and an event's sections to its row. It raises `KeyError` for what is missing.

    As in WSO2, a number may come as text, and a string that is left out is null. But beside a name that the stream
    lacks, a missing string is more likely misspelled, and so is an error.
    """
    kinds = ["long", *(kind for _, kind in stream.attributes)]
    layout = [
        (section, names, frozenset(names), {name for name, index in names.items() if kinds[index] == "string"})
        for section, names in sections(stream).items()
    ]
    order = [0, *(index for _, names, _, _ in layout for index in names.values())]
    reorder = order != sorted(order) and [order.index(index) for index in sorted(order)]
    parsers = [(index, _PARSERS[kind]) for index, kind in enumerate(kinds) if index and kind in _PARSERS]

    def read(time: int, event: Mapping[str, Any]) -> list[Any]:
        row: list[Any] = [time]
        for section, names, known, strings in layout:
            given = event[section]
            if (missing := known.difference(given)) and not (missing <= strings and known.issuperset(given)):
                raise KeyError(min(missing - strings or missing, key=names.__getitem__))
            row += map(given.get, names)
        if reorder:
            row = [row[index] for index in reorder]
        for index, parse in parsers:
            if type(text := row[index]) is str and "_" not in text:  # Python alone reads 1_000 as a number.
                try:  # noqa: SIM105 (`suppress` would double the time that an event takes)
                    row[index] = parse(text)
                except ValueError:
                    pass  # The check of types names it.
        return row

    return read
