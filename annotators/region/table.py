"""A look-up table that costs nothing to load, however large it is."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from zlib import crc32

import numpy as np
from msgspec import Struct


class Pairs(Struct):
    """Unsigned 32-bit keys in order, and a value for each."""

    keys: bytes
    values: bytes


def pairs(keys: Sequence[int], values: Sequence[int]) -> Pairs:
    """The values of one key keep their order."""
    numbers = np.asarray(keys, "<u4")
    order = numbers.argsort(kind="stable")
    return Pairs(numbers[order].tobytes(), np.asarray(values, "<u4")[order].tobytes())


def hashed(text: str) -> int:
    return crc32(text.encode(errors="replace"))


class Table:
    def __init__(self, stored: Pairs) -> None:
        self._keys = memoryview(stored.keys).cast("I")
        self._values = memoryview(stored.values).cast("I")

    def __getitem__(self, key: int) -> Sequence[int]:
        keys = self._keys
        start = bisect_left(keys, key)
        if start == len(keys) or keys[start] != key:
            return ()
        return self._values[start : bisect_right(keys, key, start)]
