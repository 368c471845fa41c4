"""WSO2's Databridge over Thrift: bundles of events, and stream definitions. databridge.thrift has the calls."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec

from ..model.errors import MalformedError
from .events import KEY, checked, checked_key, find_stream, sections
from .stream import Event, Stream
from .thrift import BOOL, DOUBLE, I32, I64, MAP, STRING, Fields, ThriftList, ThriftMap

TLS_OFFSET = 100
"""The TLS port is the data port plus this."""

SESSION_EXPIRED = {
    "defineStream": 4,
    "findStreamId": 2,
    "publish": 2,
    "deleteStreamById": 1,
    "deleteStreamByNameVersion": 1,
}
"""The calls that need a session, each with the field of its reply that says there is none."""

_NULL = "_null"
_SESSION, _COUNT, _ARBITRARY = 1, 2, 8
_LISTS = {I32: 3, I64: 4, DOUBLE: 5, BOOL: 6, STRING: 7}
_KINDS = {"int": I32, "long": I64, "float": DOUBLE, "double": DOUBLE, "bool": BOOL, "string": STRING, "object": STRING}
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*+"?|'((?:[^'\\]|\\.)*+)'?""", re.DOTALL)
_MAX_DEFINITION = 2**16


class _DefinedAttribute(msgspec.Struct):
    name: str
    type: str


class StreamDefinition(msgspec.Struct, rename="camel", omit_defaults=True):
    name: str
    version: str | None = None
    meta_data: list[_DefinedAttribute] | None = None
    correlation_data: list[_DefinedAttribute] | None = None
    payload_data: list[_DefinedAttribute] | None = None

    @property
    def id(self) -> str:
        return f"{self.name}:{self.version or '1.0.0'}"

    @property
    def layout(self) -> list[list[tuple[str, int | None]]]:
        """All that decides where a value lies in a bundle."""
        parts = self.meta_data, self.correlation_data, self.payload_data
        return [[(each.name, _KINDS.get(each.type.lower())) for each in part or ()] for part in parts]


def encode_definition(stream: Stream) -> str:
    parts = {
        section: [{"name": name, "type": stream.attributes[index - 1].type.upper()} for name, index in names.items()]
        for section, names in sections(stream).items()
    }
    return msgspec.json.encode({"name": stream.name, "version": stream.version, **parts}).decode()


def decode_definition(text: str) -> StreamDefinition:
    if len(text) > _MAX_DEFINITION:
        raise MalformedError(f"A stream definition may hold {_MAX_DEFINITION:,} characters at most.")
    try:
        definition = msgspec.json.decode(_QUOTED.sub(_double_quoted, text), type=StreamDefinition)
    except (msgspec.DecodeError, RecursionError) as error:
        raise MalformedError(f"The stream definition cannot be read: {error}.") from None
    for name, kind in chain.from_iterable(definition.layout):
        if not kind:
            raise MalformedError(f"The type of {name!r} is not one of: {', '.join(_KINDS)}.")
    return definition


def _double_quoted(string: re.Match[str]) -> str:
    """Turn a string in single quotes, as WSO2's own clients write them, into JSON's."""
    if string[1] is None:
        return string[0]
    swaps = {"\\'": "'", '"': '\\"'}
    return '"' + re.sub(r'\\.|"', lambda found: swaps.get(found[0], found[0]), string[1]) + '"'


def encode_bundle(session: str, stream: Stream, events: Sequence[Event], key: str | None = None) -> Fields:
    bundle: Fields = {_SESSION: session, _COUNT: len(events)}
    ids = [f"{stream.name}:{stream.version}"] * len(events)
    columns = list(zip(*events, strict=True))
    for kind, indexes in _layout(stream).items() if events else ():
        mine = [ids if index is None else columns[index] for index in indexes]
        values = list(chain.from_iterable(zip(*mine, strict=True)))
        if kind == STRING:
            values = [_NULL if value is None else value for value in values]
        bundle[_LISTS[kind]] = ThriftList(kind, values)
    if key:
        bundle[_ARBITRARY] = ThriftMap(I32, MAP, [(0, ThriftMap(STRING, STRING, [(KEY, key)]))])
    return bundle


def decode_bundle(streams: Mapping[str, Stream], bundle: Fields) -> list[tuple[Stream, list[Event]]]:
    """Return each run of one stream's events, in order."""
    lists = {kind: _list(bundle, kind) for kind in _LISTS}
    strings, used = lists[STRING], dict.fromkeys(_LISTS, 0)
    runs: list[tuple[Stream, list[Event]]] = []
    while (start := used[STRING]) < len(strings):
        stream = find_stream(streams, strings[start])
        layout = _layout(stream)
        starts = range(start, len(strings), len(layout[STRING]))
        count = next((number for number, at in enumerate(starts) if strings[at] != strings[start]), len(starts))
        columns: dict[int, Sequence[Any]] = {}
        for kind, indexes in layout.items():
            first, step = used[kind], len(indexes)
            used[kind] = end = first + step * count
            if end > len(lists[kind]):
                raise _misfit(stream)
            for offset, index in enumerate(indexes):
                if index is not None:
                    column = lists[kind][first + offset : end : step]
                    columns[index] = [None if text == _NULL else text for text in column] if kind == STRING else column
        rows = zip(*(columns[index] for index in sorted(columns)), strict=True)
        runs.append((stream, checked(stream, list(rows))))
    if runs and any(used[kind] != len(values) for kind, values in lists.items()):
        raise _misfit(runs[-1][0])
    if (found := sum(len(events) for _, events in runs)) != bundle.get(_COUNT, 0) or (not runs and any(lists.values())):
        raise MalformedError(f"The bundle's lists hold {found} events, which is not its eventNum.")
    return runs


def key_of(bundle: Fields) -> str | None:
    """Return the key with which its sender marked a bundle, if it did."""
    return checked_key(_look_up(_look_up(bundle.get(_ARBITRARY), 0), KEY))


def _look_up(found: object, key: object) -> object:
    return next((value for each, value in found.items if each == key), None) if isinstance(found, ThriftMap) else None


def _list(bundle: Fields, kind: int) -> Sequence[Any]:
    values = bundle.get(_LISTS[kind], ThriftList(kind, ()))
    if not isinstance(values, ThriftList) or values.kind != kind:
        raise MalformedError(f"Field {_LISTS[kind]} of the bundle has the wrong type.")
    return values.items


def _misfit(stream: Stream) -> MalformedError:
    return MalformedError(f"The bundle's values are not of the types that the stream has: {encode_definition(stream)}")


@lru_cache(256)
def _layout(stream: Stream) -> dict[int, list[int | None]]:
    """Return what an event puts in each list, as indexes into the event. None is the stream's id."""
    layout: dict[int, list[int | None]] = {STRING: [None], I64: [0]}
    for names in sections(stream).values():
        for index in names.values():
            layout.setdefault(_KINDS[stream.attributes[index - 1].type], []).append(index)
    return layout
