"""What the store can hold and give back. Senders and rules can make values that go further."""

from collections.abc import Iterable
from typing import Any, cast

from msgspec import msgpack

LAST_TIME = 253_370_764_800_000
"""The year 9999, after which a time has no date."""

DEEPEST = 200


def is_shallow(value: Any, room: int = DEEPEST) -> bool:
    if not isinstance(value, dict | list):
        return True
    inner = cast("Iterable[Any]", value.values() if isinstance(value, dict) else value)
    return room > 0 and all(is_shallow(each, room - 1) for each in inner)


def packs(value: Any) -> bool:
    try:
        return bool(msgpack.encode(value))
    except OverflowError:  # An integer of over 64 bits.
        return False
