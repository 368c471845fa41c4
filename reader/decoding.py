"""JSON as other programs write it, which is not always as the standard has it."""

import json
from typing import TypeVar

import msgspec

T = TypeVar("T")


def decode(data: bytes | str, decoder: msgspec.json.Decoder[T]) -> T:
    """Raises ValueError. Half an emoji, left where a text was cut, becomes "�", and Python's NaN becomes null."""
    try:
        try:
            return decoder.decode(data)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeEncodeError):
            value = json.loads(data, parse_constant=lambda _: None, strict=False)
            return decoder.decode(whole(json.dumps(value, ensure_ascii=False)))
    except RecursionError:
        raise msgspec.DecodeError("JSON is nested too deeply") from None


def whole(text: str) -> str:
    """The text with no lone surrogates, which UTF-8 cannot hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
