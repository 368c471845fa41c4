"""The kinds of named thing, and one such thing as a source file gives it."""

from collections.abc import Sequence
from typing import Literal, get_args

from msgspec import Struct

Kind = Literal["road", "junction", "town", "suburb", "landmark"]
KINDS: tuple[Kind, ...] = get_args(Kind)

WELL_KNOWN = 3
"""Ranks run from 0, for a city or a motorway, to 5. Up to this one, a place is known all over town."""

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
    is_address: bool = False  # A road that is known only as the street of a place at this point.
