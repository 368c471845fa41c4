"""Checks events against their stream. That costs more than most queries, so `App.send` does it only after a failure."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, cast

from ..transport.stream import Event, Stream
from .errors import EventError, suggest
from .functions.convert import CLASSES


def typed(time: object, values: Mapping[str, Any] | Sequence[Any], stream: Stream) -> Event:
    """Return the event with these values, given in order or by name. A value that is not named is null."""
    if isinstance(values, Mapping):
        names = [name for name, _ in stream.attributes]
        for unknown in (name for name in values if name not in names):
            raise EventError(f"{stream.name} has no attribute '{unknown}'{suggest(unknown, names)}")
        values = [values.get(name) for name in names]
    if type(time) is not int:
        raise EventError(f"An event's time is whole milliseconds, not {reprlib.repr(time)}.")
    if len(values) != len(stream.attributes):
        names = ", ".join(name for name, _ in stream.attributes)
        raise EventError(f"An event of {stream.name} has a time and then {names}, not {reprlib.repr(values)}.")
    event: list[Any] = [time]
    for (name, kind), value in zip(stream.attributes, values, strict=True):
        if type(value) is int and kind in ("float", "double") and abs(value) < 2**1023:
            value = float(value)
        if value is not None and kind != "object" and type(value) is not CLASSES[kind]:
            raise EventError(f"{stream.name}.{name} is of type {kind}, and cannot be {reprlib.repr(value)}.")
        event.append(value)
    return tuple(event)


def check_all(events: Sequence[object], stream: Stream) -> None:
    for event in events:
        if not event or not isinstance(event, tuple | list):
            raise EventError(f"Send a list of events, each a tuple (time, *values). This is none: {event!r:.80}")
        time, *values = cast(Sequence[Any], event)
        typed(time, values, stream)
