"""A region on disk: a line that names the format and its version, then compressed MessagePack."""

import re
import zlib
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from ...pipeline.errors import SetupError
from .feature import KINDS
from .index import INDEX_VERSION, StoredIndex, index_names
from .table import Pairs

FORMAT_VERSION = 1

_HEADER = re.compile(rb"roadpulse region (\d{1,9})\n")


class Features(Struct):
    """A column for each property of the named things, the best known first. Numbers are little-endian."""

    names: list[str]  # As shown.
    other_names: list[str]  # With tabs between.
    kinds: bytes  # One byte each: a place in KINDS.
    ranks: bytes
    centres: bytes  # Two 32-bit floats each: a point on the region's plane.
    radii: bytes  # In metres, 32 bits each.
    first_lines: bytes  # Where each feature's lines start in `line_starts`, and where the last one's end.
    line_starts: bytes  # The same for each line's points.
    points: bytes


class Crossings(Struct):
    """The places where two roads meet, in the order of the pairs of roads."""

    roads: bytes  # 64 bits each: the lower feature number, shifted up by 32, plus the higher.
    centres: bytes
    radii: bytes
    junctions: bytes  # The named junction that is there, or -1.


class Stored(Struct):
    name: str
    timezone: str
    credit: str
    bounds: tuple[float, float, float, float]
    origin: tuple[float, float]  # The latitude and longitude of the plane's zero.
    error_m: int  # How far off the coordinates themselves may be.
    features: Features
    crossings: Crossings
    roads_by: Pairs  # From a place to the main roads that pass it.
    basemap: bytes  # GeoJSON.
    index_version: int = 0
    index: Raw = Raw(b"\xc0")


def index_of(stored: Stored) -> StoredIndex:
    if stored.index_version == INDEX_VERSION:
        return msgspec.msgpack.decode(stored.index, type=StoredIndex)
    features = stored.features
    columns = zip(features.names, features.other_names, features.ranks, features.kinds, strict=True)
    return index_names(([name, *others.split("\t")], rank, KINDS[kind]) for name, others, rank, kind in columns)


def write(stored: Stored, path: Path) -> None:
    """Replaces the file in one step, so that a failure leaves an older region whole."""
    index = Raw(msgspec.msgpack.encode(index_of(stored)))
    body = msgspec.msgpack.encode(msgspec.structs.replace(stored, index=index, index_version=INDEX_VERSION))
    draft = path.with_name(f"{path.name}.part")
    try:
        draft.write_bytes(b"roadpulse region %d\n" % FORMAT_VERSION + zlib.compress(body, 3))
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def version_of(path: Path) -> int | None:
    """A region's format version, or None for any other file."""
    with path.open("rb") as file:
        header = _HEADER.fullmatch(file.readline(64))
    return int(header[1]) if header else None


def read(path: Path) -> Stored:
    version = version_of(path)
    if version is None:
        raise SetupError(f"{path} is not a region. To make one from it: roadpulse region build OUT --from {path}")
    if version > FORMAT_VERSION:
        raise SetupError(
            f"{path} is a region of format {version}, and this roadpulse reads up to {FORMAT_VERSION}. "
            "Upgrade roadpulse, or build the region again."
        )
    try:
        return msgspec.msgpack.decode(zlib.decompress(path.read_bytes().partition(b"\n")[2]), type=Stored)
    except (zlib.error, msgspec.DecodeError) as error:
        raise SetupError(f"{path} is damaged or cut short. Copy or build it again.") from error
