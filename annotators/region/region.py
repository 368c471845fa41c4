"""A loaded region, with the aliases that its user has added."""

import heapq
import logging
import threading
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...pipeline.errors import InputError, SetupError
from . import aliases, file, names
from .atlas import Atlas, MapSpot
from .file import KINDS, WELL_KNOWN, Kind, RegionFile
from .index import NameIndex

log = logging.getLogger(__name__)

BUILT_IN = Path(__file__).with_name("data")
_PIN_RADIUS = 150
_MOST_SEARCHED = 5_000
_JOINERS = frozenset("-.'’")
_Aliases = dict[str, Sequence[MapSpot]]


class Known(NamedTuple):
    name: str
    kind: Kind
    lat: float
    lon: float


class Region:
    def __init__(self, stored: RegionFile, alias_file: Path | None = None) -> None:
        self.name, self.timezone, self.credit = stored.name, stored.timezone, stored.credit
        self.bounds = stored.bounds  # West, south, east and north of the part that is worth showing first.
        self.atlas = Atlas(stored)
        self.index = NameIndex(stored)
        self.aliases: _Aliases = {}  # By key, with no spots for a name's first words. It is replaced, never changed.
        self.alias_version = 0  # It rises with each change, which outdates what has been looked up.
        self.alias_file = alias_file
        self._basemap = stored.basemap
        self._from_file: _Aliases = {}
        self._added: _Aliases = {}
        self._file_state: tuple[int, int] | None = None
        self._lock = threading.Lock()
        if problems := self._read_aliases():
            raise SetupError("\n".join(problems))

    def matches(self, words: Sequence[str]) -> list[tuple[int, int, str]]:
        """Find known names in lower-cased tokens: the first token, the end and the kind of each. The longest wins."""
        slots, added = self.index.slots, self.aliases
        keys = [*map(_token_key, words)]
        found: list[tuple[int, int, str]] = []
        done = 0
        for start in [at for at, key in enumerate(keys) if key in slots or key in added]:
            if start < done:
                continue
            key, kind = "", None
            for end in range(start, len(keys)):
                if not keys[end]:
                    if words[end] in _JOINERS:
                        continue
                    break
                key += keys[end]
                slot = slots.get(key)
                if spots := added.get(key):
                    done, kind = end + 1, spots[0].kind
                elif slot is not None and slot >= 0:
                    done, kind = end + 1, KINDS[self.atlas.kinds[self.index.at(slot)[0]]]
                elif slot is None and spots is None:
                    break
            if kind:
                found.append((start, done, kind))
        return found

    def basemap(self) -> dict[str, Any]:
        """Return GeoJSON to draw when there are no tiles. Each feature has a `kind`, a `name` and a `rank`."""
        return msgspec.json.decode(self._basemap)

    def search(self, text: str, limit: int = 10) -> list[Known]:
        """Return the places that someone who has typed this much may mean, the likeliest first."""
        words = names.words(text)
        key, index = "".join(words), self.index
        if not key:
            return []
        first = bisect_left(index.keys, key)
        last = min(bisect_left(index.keys, key + "\U0010ffff"), first + _MOST_SEARCHED)
        begun = heapq.nsmallest(limit, {feature for slot in range(first, last) for feature in index.at(slot)[:limit]})
        features = [*index.exact(key)[:limit], *begun, *index.misspelled(words), *index.shortened(key)[:limit]]
        found: dict[str, Known] = {}
        for spot in [*self.aliases.get(key, ()), *map(self.atlas.spot, features)]:
            lon, lat = self.atlas.plane.lon_lat(spot.centre)
            found.setdefault(spot.name, Known(spot.name, spot.kind, lat, lon))
        return list(found.values())[:limit]

    def add_alias(
        self, alias: str, *, name: str | None = None, lat: float | None = None, lon: float | None = None
    ) -> None:
        """Make a name stand for a known place or for a point, at once. `append_alias` makes it last."""
        with self._lock:
            self._learn(*aliases.checked(alias, name, lat, lon), self._added, self.aliases)
            self._merge_aliases()

    def refresh(self) -> None:
        """Read the alias file again if it has changed. A bad line is logged, since a live run must go on."""
        for problem in self._read_aliases():
            log.warning("%s", problem)

    def _read_aliases(self) -> list[str]:
        if self.alias_file is None:
            return []
        with self._lock:
            try:
                status = self.alias_file.stat()
                if self._file_state == (status.st_mtime_ns, status.st_size):
                    return []
                self._file_state = status.st_mtime_ns, status.st_size
                lines = self.alias_file.read_text(encoding="utf-8-sig").splitlines()
            except FileNotFoundError:
                self._file_state, lines = None, []
            except UnicodeDecodeError:
                return [f"{self.alias_file} is not UTF-8 text. Save it as UTF-8."]
            except OSError as error:
                return [f"{self.alias_file} cannot be read: {error.strerror}."]
            problems: list[str] = []
            table: _Aliases = {}
            for number, line in enumerate(lines, 1):
                try:
                    if alias := aliases.parse(line):
                        self._learn(*alias, table, table)
                except InputError as error:
                    problems.append(f"{self.alias_file}, line {number}: {error}")
            self._from_file = table
            self._added = {key: spots for key, spots in self._added.items() if not table.get(key)}
            self._merge_aliases()
            return problems

    def _merge_aliases(self) -> None:
        older = self._from_file
        self.aliases = older | {key: spots or older.get(key, ()) for key, spots in self._added.items()}
        self.alias_version += 1

    def _learn(self, alias: str, target: str | tuple[float, float], table: _Aliases, known: _Aliases) -> None:
        if isinstance(target, str):
            key = names.key(target)
            spots = known.get(key) or [self.atlas.spot(feature) for feature in self.index.exact(key)]
            if not spots:
                hint = "".join(f' Did you mean "{place.name}"?' for place in self.search(target, 1))
                raise InputError(f'The region {self.name} has no place called "{target}".{hint}')
            spots = [spot for spot in spots if spot.name == target] or spots
        else:
            centre = self.atlas.plane.point(*target)
            if not self.atlas.reaches(centre):
                raise InputError(
                    f"That is far from the region {self.name}. Give the latitude first, then the longitude."
                )
            spots = [MapSpot(alias, "landmark", centre, _PIN_RADIUS, WELL_KNOWN)]
        words = names.words(alias)
        # A place is seldom marked with its article.
        for form in (words, words[1:]) if words[0] == "the" and words[1:] else (words,):
            *openings, key = accumulate(form)
            table[key] = spots
            for opening in openings:
                table.setdefault(opening, ())


@lru_cache(maxsize=16_384)
def _token_key(token: str) -> str:
    return "" if len(token) == 1 and not token.isalnum() else names.key(token)


def load_region(name_or_path: str, aliases: Path | None = None) -> Region | None:
    """Load a built-in region or a region file, or return None for "none". The alias file need not exist yet."""
    if name_or_path.lower() == "none":
        return None
    built_in = {path.stem: path for path in BUILT_IN.glob("*.region")}
    path = built_in.get(name_or_path.lower(), Path(name_or_path).expanduser())
    if not path.is_file():
        raise SetupError(
            f'There is no region "{name_or_path}". Give {", ".join(sorted(built_in))}, none, or a region file. '
            f'To build one: roadpulse region build {path.stem.lower()}.region --place "{path.stem.title()}"'
        )
    return Region(file.read(path), aliases)
