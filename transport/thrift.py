"""Thrift's binary protocol, unframed, with a bound on all that a message can ask for.

Thrift's own Python readers allocate whatever length a message claims, and take one call for each value of a list.
"""

import struct
from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..model.errors import MalformedError, TooLargeError
from .events import MAX_BYTES, MAX_DEPTH

BOOL, BYTE, DOUBLE, I16, I32, I64, STRING, STRUCT, MAP, SET, LIST = 2, 3, 4, 6, 8, 10, 11, 12, 13, 14, 15
CALL, REPLY, EXCEPTION = 1, 2, 3
UNKNOWN_METHOD, INTERNAL_ERROR, PROTOCOL_ERROR = 1, 6, 7

MAX_VALUES = 200_000
"""The most values in a message, apart from those in lists of numbers or strings."""

_VERSION = b"\x80\x01"
_CODES = {BOOL: "?", BYTE: "b", DOUBLE: "d", I16: "h", I32: "i", I64: "q"}
_SIZE = struct.Struct(">I")


class ThriftList(NamedTuple):
    kind: int
    items: Sequence[Any]


class ThriftMap(NamedTuple):
    key_kind: int
    value_kind: int
    items: Sequence[tuple[Any, Any]]


Fields = dict[int, Any]
"""A struct, by field id. What is written may hold a str, a bool, an int (as i32), a list, a map or a struct."""


class ThriftMessage(NamedTuple):
    name: str
    kind: int
    seq: int
    fields: Fields

    def failure(self, code: int, reason: str) -> "ThriftMessage":
        """Return the reply that a client raises as TApplicationException."""
        return ThriftMessage(self.name, EXCEPTION, self.seq, {1: reason, 2: code})


def encode(message: ThriftMessage) -> bytes:
    parts = [_VERSION, bytes((0, message.kind))]
    _write(parts, message.name)
    _write(parts, message.seq)
    _write(parts, message.fields)
    return b"".join(parts)


def _write(parts: list[bytes], value: str | int | ThriftList | ThriftMap | Fields) -> None:
    match value:
        case str():
            _write_strings(parts, [value])
        case int():
            parts.append(struct.pack(">?" if isinstance(value, bool) else ">i", value))
        case ThriftList(kind, items):
            parts.append(struct.pack(">bi", kind, len(items)))
            if kind == STRING:
                _write_strings(parts, items)
            else:
                parts.append(struct.pack(f">{len(items)}{_CODES[kind]}", *items))
        case ThriftMap(key_kind, value_kind, items):
            parts.append(struct.pack(">bbi", key_kind, value_kind, len(items)))
            for key_or_value in chain.from_iterable(items):
                _write(parts, key_or_value)
        case dict():
            kinds: dict[object, int] = {
                str: STRING,
                bool: BOOL,
                int: I32,
                ThriftList: LIST,
                ThriftMap: MAP,
                dict: STRUCT,
            }
            for number, inner in value.items():
                parts.append(struct.pack(">bh", kinds[inner.__class__], number))
                _write(parts, inner)
            parts.append(b"\0")


def _write_strings(parts: list[bytes], strings: Sequence[str]) -> None:
    size = _SIZE.pack
    for data in map(str.encode, strings):
        parts += size(len(data)), data


class ThriftReader:
    """Reads one message with `read`, which gives fewer bytes than it is asked for only at the end of input."""

    def __init__(self, read: Callable[[int], bytes]) -> None:
        self.heading = ThriftMessage("", CALL, 0, {})
        """What is known of the message, to which a refusal can be addressed."""
        self._read = read
        self._bytes_left = MAX_BYTES
        self._values_left = MAX_VALUES

    def message(self) -> ThriftMessage:
        """Read the message, or raise `EOFError`. After a `MalformedError` no more of the input can be read."""
        start = self._take(4)
        if not start.startswith(_VERSION):
            raise MalformedError("This is not Thrift's strict binary protocol with no framing.")
        name, seq = self._value(STRING, 0), self._value(I32, 0)
        self.heading = ThriftMessage(name[:100], start[3], seq, {})
        return self.heading._replace(fields=self._value(STRUCT, 0))

    def _value(self, kind: int, depth: int) -> Any:
        self._values_left -= 1
        if self._values_left < 0:
            raise MalformedError(f"A message may hold {MAX_VALUES:,} fields and map entries at most.")
        if depth > MAX_DEPTH:
            raise MalformedError(f"A message may be nested {MAX_DEPTH} levels deep at most.")
        if kind in _CODES or kind == STRING:
            return self._items(kind, 1, depth)[0]
        if kind == STRUCT:
            fields: Fields = {}
            while inner := self._take(1)[0]:
                number = int.from_bytes(self._take(2))
                fields[number] = self._value(inner, depth + 1)
            return fields
        if kind in (LIST, SET):
            inner = self._take(1)[0]
            return ThriftList(inner, self._items(inner, self._count(), depth + 1))
        if kind == MAP:
            key, inner = self._take(2)
            items = [(self._value(key, depth + 1), self._value(inner, depth + 1)) for _ in range(self._count())]
            return ThriftMap(key, inner, items)
        raise MalformedError(f"Thrift has no type {kind}.")

    def _items(self, kind: int, count: int, depth: int) -> Sequence[Any]:
        if code := _CODES.get(kind):
            return struct.unpack(f">{count}{code}", self._take(count * struct.calcsize(code)))
        if kind == STRING:
            return self._strings(count)
        return [self._value(kind, depth) for _ in range(count)]

    def _strings(self, count: int) -> list[str]:
        """Read strings. It has `_take` written out, since most of a bundle's time is spent here."""
        read, unpack = self._read, _SIZE.unpack
        left = self._bytes_left - 4 * count
        strings: list[str] = []
        try:
            for _ in range(count if left >= 0 else 0):
                (size,) = unpack(read(4))
                if (left := left - size) < 0:
                    break
                if len(data := read(size)) < size:
                    raise EOFError
                strings.append(data.decode())
        except struct.error:
            raise EOFError from None
        except UnicodeDecodeError:
            raise MalformedError("A string is not UTF-8.") from None
        if left < 0:
            raise TooLargeError
        self._bytes_left = left
        return strings

    def _count(self) -> int:
        count = int.from_bytes(self._take(4))
        if count > self._bytes_left:
            raise TooLargeError
        return count

    def _take(self, size: int) -> bytes:
        self._bytes_left -= size
        if self._bytes_left < 0:
            raise TooLargeError
        if len(data := self._read(size)) < size:
            raise EOFError
        return data
