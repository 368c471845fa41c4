"""Streams and their events, as WSO2's servers and SiddhiQL define them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Protocol

Type = Literal["string", "int", "long", "float", "double", "bool", "object"]

Event = tuple[Any, ...]
"""A time in milliseconds since 1970, then one value for each attribute of the stream."""


class Attribute(NamedTuple):
    """A field of a stream. One named `meta_…` or `correlation_…` travels in that section of a WSO2 event."""

    name: str
    type: Type


@dataclass(frozen=True)
class Stream:
    name: str
    attributes: tuple[Attribute, ...]
    version: str = "1.0.0"
    row: type | None = None  # A named tuple whose fields narrow the types that receivers accept.


class EventSink(Protocol):
    """Where a receiver puts the events that it has decoded. Any thread may call it."""

    @property
    def streams(self) -> Mapping[str, Stream]:
        """The streams that it takes now, by name."""
        ...

    def accept(self, stream: str, events: Sequence[Event], *, key: str | None = None) -> None:
        """Return once all of the events are on disk, or raise `UnavailableError` and keep none.

        A request with the `key` and the values of an earlier one is a repeat, and adds nothing.
        """
        ...
