"""Events as JSON: WSO2's, in sections, and Siddhi's, which is flat."""

from codecs import BOM_UTF8
from collections.abc import Sequence
from typing import Any, cast

import msgspec

from ..model.errors import MalformedError
from .events import arrival, checked, missing_value, section_reader, sections
from .stream import Event, Stream


def encode(stream: Stream, events: Sequence[Event]) -> bytes:
    layout = [(section, list(names.items())) for section, names in sections(stream).items()]
    return msgspec.json.encode(
        [
            {"event": {section: {name: event[index] for name, index in names} for section, names in layout}}
            for event in events
        ]
    )


def encode_flat(stream: Stream, events: Sequence[Event]) -> bytes:
    names = [name for name, _ in stream.attributes]
    return msgspec.json.encode([{"event": dict(zip(names, event[1:], strict=True))} for event in events])


def decode(stream: Stream, body: bytes) -> list[Event]:
    """Read one event or an array of them, in either form. Keys that the stream lacks are passed over."""
    try:
        parsed = msgspec.json.decode(body.removeprefix(BOM_UTF8))
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise MalformedError(f"The body is not JSON in UTF-8: {error}.") from None
    except RecursionError:
        raise MalformedError("The JSON is nested too deeply.") from None
    now, read = arrival(), section_reader(stream)
    names = [name for name, _ in stream.attributes]
    marks = sections(stream).keys() - names
    rows: list[list[Any]] = []
    try:
        for item in cast(list[Any], parsed) if isinstance(parsed, list) else [parsed]:
            inner = item.get("event")
            fields = cast(dict[str, Any], inner) if isinstance(inner, dict) else item
            rows.append([now, *map(fields.__getitem__, names)] if marks.isdisjoint(fields) else read(now, fields))
    except KeyError as error:
        raise missing_value(stream, len(rows), error) from None
    except (TypeError, AttributeError):
        raise MalformedError(f"Event {len(rows) + 1}, or a section of it, is not a JSON object.") from None
    return checked(stream, rows)
