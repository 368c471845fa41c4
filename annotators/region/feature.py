"""A named thing as a source file gives it, before it is part of a region."""

from collections.abc import Sequence

from msgspec import Struct

from .file import Kind

Line = Sequence[tuple[float, float]]
"""Longitudes and latitudes."""

USUAL: dict[Kind, tuple[int, int]] = {
    "road": (3, 1000),
    "junction": (3, 100),
    "town": (1, 2000),
    "suburb": (2, 1000),
    "landmark": (4, 150),
}
"""The rank, and the radius in metres, of something whose source gives only its kind and a point."""


class Feature(Struct, gc=False):
    name: str
    kind: Kind
    lines: Sequence[Line]  # A road's course or a piece of it. For anything else, a point or an outline.
    other_names: Sequence[str] = ()
    rank: int | None = None
    radius_m: int | None = None
