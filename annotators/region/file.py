"""A region on disk: a line that names the format and its version, then compressed MessagePack."""

import os
import re
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal, get_args

import msgspec
import numpy as np
from msgspec import Meta, Raw, Struct
from numpy.typing import ArrayLike

from ...pipeline.errors import SetupError

FORMAT_VERSION = 1
MAX_BYTES = 512 * 2**20
"""The most that a region may expand to."""

Kind = Literal["road", "junction", "town", "suburb", "landmark"]
KINDS: tuple[Kind, ...] = get_args(Kind)

WELL_KNOWN = 3
"""Ranks run from 0, for a city or a motorway, to 5. Up to this one, a place is known all over town."""

_Names = Annotated[list[str], Meta(max_length=10_000_000)]  # An empty one takes a byte on disk, and eight in memory.
_HEADER = re.compile(rb"roadpulse region (\d{1,9})\n")


class MultiMap(Struct, dict=True):
    """Maps 32-bit numbers to lists of them, by bisection. It costs nothing to load, however large it is."""

    keys: bytes  # In order.
    values: bytes

    def __post_init__(self) -> None:
        self._keys, self._values = memoryview(self.keys).cast("I"), memoryview(self.values).cast("I")

    @classmethod
    def of(cls, keys: ArrayLike, values: ArrayLike) -> "MultiMap":
        order = np.argsort(keys, kind="stable")
        return cls(np.asarray(keys, "<u4")[order].tobytes(), np.asarray(values, "<u4")[order].tobytes())

    def __getitem__(self, key: int) -> Sequence[int]:
        start = bisect_left(self._keys, key)
        is_missing = start == len(self._keys) or self._keys[start] != key
        return () if is_missing else self._values[start : bisect_right(self._keys, key, start)]


class FeatureColumns(Struct):
    """A column for each property of the named things, the best known first. Numbers are little-endian."""

    names: _Names  # As shown.
    other_names: _Names  # With tabs between.
    kinds: bytes  # One byte each: a place in KINDS.
    ranks: bytes
    centres: bytes  # Two 32-bit floats each: a point on the region's plane.
    radii: bytes  # In metres, 32 bits each.
    first_lines: bytes  # Where each feature's lines start in `line_starts`, and where the last one's end.
    line_starts: bytes  # The same for each line's points.
    points: bytes


class CrossingColumns(Struct):
    """The places where two roads meet, in the order of the pairs of roads."""

    roads: bytes  # 64 bits each: the lower feature number, shifted up by 32, plus the higher.
    centres: bytes
    radii: bytes
    junctions: bytes  # The named junction that is there, or -1.


class RegionFile(Struct):
    name: str
    timezone: str
    credit: str
    bounds: tuple[float, float, float, float]
    origin: tuple[float, float]  # The latitude and longitude of the plane's zero.
    error_m: int  # How far off the coordinates themselves may be.
    features: FeatureColumns
    crossings: CrossingColumns
    roads_by: MultiMap  # From a place to the main roads that pass it.
    basemap: bytes  # GeoJSON.
    index_version: int
    index: Raw  # A `StoredIndex`, if the version is today's.


def write(stored: RegionFile, path: Path) -> None:
    body = msgspec.msgpack.encode(stored)
    if len(body) > MAX_BYTES:
        raise SetupError(
            f"{path} would hold more than a region may, {MAX_BYTES >> 20} MiB. Build it from a smaller map."
        )
    write_whole(path, b"roadpulse region %d\n" % FORMAT_VERSION + zlib.compress(body, 3))


def write_whole(path: Path, content: bytes) -> None:
    """Replace a file in one step, so that a failure leaves the older one whole."""
    draft = path.with_name(f"{path.name}.{os.getpid()}.part")
    try:
        draft.write_bytes(content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def version_of(path: Path) -> int | None:
    """Return a region's format version, or None for any other file."""
    with path.open("rb") as file:
        header = _HEADER.fullmatch(file.readline(64))
    return int(header[1]) if header else None


def _expanded(path: Path) -> bytearray:
    body, inflater = bytearray(), zlib.decompressobj()
    with path.open("rb") as file:
        file.readline()
        while not inflater.eof and (chunk := file.read(2**14)):  # zlib expands it about 1,000 times at most.
            body += inflater.decompress(chunk)
            if len(body) > MAX_BYTES:
                raise SetupError(f"{path} expands to more than a region may, {MAX_BYTES >> 20} MiB. Build it again.")
    if not inflater.eof:
        raise zlib.error
    return body


def read(path: Path) -> RegionFile:
    version = version_of(path)
    if version is None:
        raise SetupError(f"{path} is not a region. To make one from it: roadpulse region build OUT --from {path}")
    if version > FORMAT_VERSION:
        raise SetupError(
            f"{path} is a region of format {version}, and this roadpulse reads up to {FORMAT_VERSION}. "
            "Upgrade roadpulse, or build the region again."
        )
    try:
        return msgspec.msgpack.decode(_expanded(path), type=RegionFile)
    except (zlib.error, msgspec.DecodeError) as error:
        raise SetupError(f"{path} is damaged or cut short. Copy or build it again.") from error
