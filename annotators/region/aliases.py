"""Aliases: the names that a user teaches a region, and the file that keeps them, one a line."""

import re
from collections.abc import Sequence
from pathlib import Path

from msgspec import Struct

from ...pipeline.errors import InputError
from . import names, streets
from .atlas import PIN_RADIUS_M, Atlas, MapSpot, readable
from .file import WELL_KNOWN, write_whole
from .gazetteer import Gazetteer
from .index import NameIndex
from .suggestions import suggest

_LONGEST = 200
_LONG_DRIVE_M = 500_000
_FEWEST_ROADS_OF_A_WORD = 3
_COORDINATES = re.compile(r"\(?([-+]?\d+(?:\.\d+)?)\s*(?:,\s*|\s)([-+]?\d+(?:\.\d+)?)\)?")
_STREET_WORDS = names.GENERIC | names.TITLES | streets.BEFORE.keys() | streets.AFTER.keys() | streets.COMPASS.keys()


class TaughtName(Struct, frozen=True):
    """An alias, with the known name, street word or point that it stands for. Or else it is a name to ignore."""

    alias: str
    name: str | None = None
    lat: float | None = None
    lon: float | None = None
    ignore: bool = False

    @property
    def keys(self) -> list[str]:
        """The alias's key, and its key without a leading "the", which the tagger usually leaves out of a place."""
        words = names.words(self.alias)
        return ["".join(form) for form in ((words, words[1:]) if words[0] == "the" and words[1:] else (words,))]

    def line(self) -> str:
        return f"{self.alias} = {'ignore' if self.ignore else self.name or f'{self.lat:.5f}, {self.lon:.5f}'}\n"


def checked(alias: str, name: str | None, lat: float | None, lon: float | None, ignore: bool = False) -> TaughtName:
    """Check an alias, and tidy it so that it reads back from a line of the file as it was written."""
    alias = " ".join(alias.replace("=", " ").split()).lstrip("# ")
    name = " ".join((name or "").replace(" # ", " ").split()) or None
    if not names.key(alias) or len(alias) > _LONGEST:
        raise InputError(f"An alias needs a letter or a digit, and has at most {_LONGEST} characters.")
    if bool(name) + (lat is not None) + ignore != 1 or (lat is None) != (lon is None):
        raise InputError(f'The alias "{alias}" needs either a known name, a latitude and a longitude, or "ignore".')
    if lat is not None and lon is not None and not (abs(lat) <= 90 and abs(lon) <= 180):
        raise InputError(f"{lat}, {lon} is not on Earth. Give the latitude first, then the longitude.")
    return TaughtName(alias, name, lat, lon, ignore)


def parse(line: str) -> TaughtName | None:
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
    return checked(alias, None, None, None, True) if target.lower() == "ignore" else checked(alias, target, None, None)


def append_alias(
    path: Path,
    alias: str,
    *,
    name: str | None = None,
    lat: float | None = None,
    lon: float | None = None,
    ignore: bool = False,
) -> None:
    """Add a line to an alias file, which need not exist yet. The last line for an alias is the one that counts."""
    line = checked(alias, name, lat, lon, ignore).line()
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as file:
        file.seek(max(file.tell() - 1, 0))
        file.write((b"" if file.read(1) in b"\n" else b"\n") + line.encode())


def delete_lines(path: Path, key: str) -> None:
    """Take an alias's lines out of a file, and leave the rest as it is."""
    lines = path.read_bytes().decode("utf-8-sig").splitlines(keepends=True)
    kept = [line for line in lines if line.lstrip().startswith("#") or names.key(line.partition("=")[0]) != key]
    write_whole(path.resolve(), "".join(kept).encode())


class AliasTable:
    """Works out what aliases mean in a region, in their order, since one may name an earlier one."""

    def __init__(self, atlas: Atlas, index: NameIndex) -> None:
        self._atlas, self._index = atlas, index
        self.taught: dict[str, TaughtName] = {}
        self.spots: dict[str, Sequence[MapSpot]] = {}
        self.words: dict[str, str] = {}

    def gazetteer(self) -> Gazetteer:
        return Gazetteer(self._atlas, self._index, dict(self.spots), dict(self.words))

    def add(self, taught: TaughtName) -> None:
        """Learn an alias, or raise `InputError` if it stands for nothing in the region."""
        if taught.name and self._is_street_word(taught.alias, taught.name):
            self.words[names.key(taught.alias)] = names.key(taught.name)
        else:
            spots = self._named(taught.name) if taught.name else self._pinned(taught)
            self.spots.update(dict.fromkeys(taught.keys, spots))
        self.taught[taught.keys[0]] = taught

    def _is_street_word(self, alias: str, name: str) -> bool:
        """Tell whether an alias is one word for another that is no place: a listed street word, or one of the map's."""
        words = names.words(name)
        if len(words) != 1 or len(names.words(alias)) != 1 or self.spots.get(words[0]) or self._index.exact(words[0]):
            return False
        if words[0] in _STREET_WORDS:
            return True
        bearers = (each for each in self._atlas.names if name.lower() in each.lower().split())
        return sum(1 for _ in bearers) >= _FEWEST_ROADS_OF_A_WORD

    def _named(self, name: str) -> Sequence[MapSpot]:
        key = names.key(name)
        spots = self.spots.get(key) or [*map(self._atlas.spot, self._index.exact(key))]
        if not spots:
            hint = "".join(f' Did you mean "{readable(spot.name)}"?' for spot in suggest(self.gazetteer(), name, 1))
            raise InputError(f'The region has no place called "{name}".{hint}')
        return [spot for spot in spots if spot.name == name] or spots

    def _pinned(self, taught: TaughtName) -> Sequence[MapSpot]:
        if taught.lat is None or taught.lon is None:
            return ()
        centre = self._atlas.plane.point(taught.lat, taught.lon)
        if abs(centre) > _LONG_DRIVE_M and self._atlas.gap(centre) > _LONG_DRIVE_M:
            raise InputError("That is far from the region. Give the latitude first, then the longitude.")
        return [MapSpot(taught.alias, "landmark", centre, PIN_RADIUS_M, WELL_KNOWN)]
