"""Checks events against their stream. It costs more than most queries do, so `App.send` does so only after a failure."""

from collections.abc import Sequence
from typing import cast

from ..transport.stream import Stream
from .functions.convert import CLASSES


def fault_in(event: object, stream: Stream) -> str | None:
    if not isinstance(event, tuple | list):
        return "an event is a tuple of a time and the values"
    parts = cast(Sequence[object], event)
    if len(parts) != len(stream.attributes) + 1:
        return f"it needs a time and then {', '.join(name for name, _ in stream.attributes)}"
    if type(parts[0]) is not int:
        return "its time must be whole milliseconds"
    for (name, kind), value in zip(stream.attributes, parts[1:], strict=True):
        allowed = (float, int) if CLASSES.get(kind) is float else (CLASSES.get(kind),)
        if value is not None and kind != "object" and type(value) not in allowed:
            return f"{name} must be of type {kind}"
    return None
