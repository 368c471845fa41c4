"""The alias file: a line for each name that a user adds, as `alias = known name` or `alias = latitude, longitude`."""

import re
from pathlib import Path

from ...pipeline.errors import InputError
from . import names

_LONGEST = 200
_COORDINATES = re.compile(r"\(?([-+]?\d+(?:\.\d+)?)\s*(?:,\s*|\s)([-+]?\d+(?:\.\d+)?)\)?")


Alias = tuple[str, str | tuple[float, float]]
"""A name, and the known name or the latitude and longitude that it stands for."""


def checked(alias: str, name: str | None, lat: float | None, lon: float | None) -> Alias:
    """Check an alias, and tidy it so that it reads back from a line of the file as it was written."""
    alias = " ".join(alias.replace("=", " ").split()).lstrip("# ")
    if not names.key(alias) or len(alias) > _LONGEST:
        raise InputError(f"An alias needs a letter or a digit, and has at most {_LONGEST} characters.")
    if name and name.strip() and lat is None and lon is None:
        return alias, " ".join(name.replace(" # ", " ").split())
    if name or lat is None or lon is None:
        raise InputError(f'The alias "{alias}" needs either a known name, or a latitude and a longitude.')
    if not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"{lat}, {lon} is not on Earth. Give the latitude first, then the longitude.")
    return alias, (lat, lon)


def parse(line: str) -> Alias | None:
    """Return a line's alias, or None for a comment or an empty line."""
    line = line.strip()
    if not line or line.startswith("#"):
        return None
    alias, equals, target = line.partition("=")
    if not equals:
        raise InputError('Write it as "alias = known name" or "alias = latitude, longitude".')
    target = target.partition(" # ")[0].strip()
    if point := _COORDINATES.fullmatch(target):
        return checked(alias, None, float(point[1]), float(point[2]))
    return checked(alias, target, None, None)


def append_alias(
    path: Path, alias: str, *, name: str | None = None, lat: float | None = None, lon: float | None = None
) -> None:
    """Add a line to an alias file, which need not exist yet. The last line for an alias is the one that counts."""
    alias, target = checked(alias, name, lat, lon)
    line = f"{alias} = {target}\n" if isinstance(target, str) else f"{alias} = {target[0]:.5f}, {target[1]:.5f}\n"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write((b"" if file.read(1) in b"\n" else b"\n") + line.encode())
