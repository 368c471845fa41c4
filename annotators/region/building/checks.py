"""Refuses coordinates that are valid, but cannot be meant: 0,0 for "unknown", or latitude and longitude swapped."""

from collections.abc import Sequence

from tzfpy import get_tz

from ....pipeline.errors import InputError
from ..atlas import Plane
from .features import Feature

_FAR_M = 300_000
_MOST_NAMED = 3


def check_coordinates(features: Sequence[Feature], plane: Plane, *, has_timezone: bool) -> None:
    """Raise an `InputError` that names such rows. The plane's origin is the middle of all the features."""
    rows = [(feature, *feature.lines[0][0]) for feature in features if feature.origin]
    _refuse(
        [each for each, lon, lat in rows if lon == lat == 0], "at 0,0, in the Atlantic. Give coordinates, or delete"
    )
    if (
        not has_timezone
        and _is_at_sea(plane.lon, plane.lat)
        and abs(plane.lon) <= 90
        and not _is_at_sea(plane.lat, plane.lon)
    ):
        at_sea = [each for each, lon, lat in rows if abs(plane.point(lat, lon)) < _FAR_M]
        _refuse(
            at_sea, "at sea, but on land with latitude and longitude swapped. Give --timezone if that is meant, or mend"
        )
    far = [row for row in rows if abs(plane.point(row[2], row[1])) > _FAR_M]
    swapped = [each for each, lon, lat in far if abs(plane.point(lon, lat)) < _FAR_M]
    _refuse(swapped, "far from the rest, but among them with latitude and longitude swapped. Mend")


def _is_at_sea(lon: float, lat: float) -> bool:
    return not (zone := get_tz(lon, lat)) or zone.startswith("Etc/") or abs(lat) > 75


def _refuse(features: Sequence[Feature], fault: str) -> None:
    if features:
        named = "; ".join(f'{feature.origin} ("{feature.name}")' for feature in features[:_MOST_NAMED])
        more = f" and {len(features) - _MOST_NAMED:,} more" if len(features) > _MOST_NAMED else ""
        raise InputError(f"{named}{more}: {fault} {'them' if len(features) > 1 else 'it'}.")
