"""A loaded region, with the aliases that its user has added."""

import logging
import threading
from collections.abc import Sequence
from functools import lru_cache
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ...model.errors import NotFoundError
from ...pipeline.errors import InputError, SetupError
from . import aliases, file, names
from .aliases import AliasTable, TaughtName
from .atlas import Atlas, readable
from .file import KINDS, Kind, RegionFile
from .index import NameIndex
from .suggestions import suggest

log = logging.getLogger(__name__)

BUILT_IN = Path(__file__).with_name("data")
_OUTSKIRTS_M = 10_000
_LONGEST_WORD = 100
_JOINERS = frozenset("-.'’")


class Known(NamedTuple):
    name: str
    kind: Kind
    lat: float
    lon: float


class Region:
    """A city's roads and places. It is safe to share between threads."""

    def __init__(self, stored: RegionFile, alias_file: Path | None = None) -> None:
        self.name, self.timezone, self.credit = stored.name, stored.timezone, stored.credit
        self.bounds = stored.bounds  # West, south, east and north of the part that is worth showing first.
        self.atlas = Atlas(stored)
        self.index = NameIndex(stored)
        self.alias_file = alias_file
        self._basemap = stored.basemap
        self._from_file: list[TaughtName] = []
        self._added: list[TaughtName] = []
        self._file_state: tuple[int, int] | None = None
        self._lock = threading.Lock()
        self._use(AliasTable(self.atlas, self.index))
        if problems := self._read_aliases():
            raise SetupError("\n".join(problems))

    @property
    def title(self) -> str:
        """The name as a heading: a region that is called after the file quezon-city.region is "Quezon City"."""
        return self.name.replace("-", " ").replace("_", " ").title() if self.name.islower() else self.name

    def contains(self, lat: float, lon: float) -> bool:
        """Tell whether a point is within 10 km of one of the region's roads or places."""
        return bool(self.atlas.around(self.atlas.plane.point(lat, lon), _OUTSKIRTS_M))

    def matches(self, words: Sequence[str]) -> list[tuple[int, int, str]]:
        """Find known names in lower-cased tokens: the first token, the end and the kind of each. The longest wins."""
        slots, added = self.index.slots, self._alias_kinds
        keys = [_token_key(word[:_LONGEST_WORD]) for word in words]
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
                if added.get(key):
                    done, kind = end + 1, added[key]
                elif slot is not None and slot >= 0:
                    done, kind = end + 1, KINDS[self.atlas.kinds[self.index.at(slot)[0]]]
                elif slot is None and key not in added:
                    break
            if kind:
                found.append((start, done, kind))
        return found

    def basemap(self) -> dict[str, Any]:
        """Return GeoJSON to draw when there are no tiles. Each feature has a `kind`, a `name` and a `rank`."""
        return msgspec.json.decode(self._basemap)

    def search(self, text: str, limit: int = 10) -> list[Known]:
        """Return the places that someone who has typed this much may mean, the likeliest first."""
        spots, plane = suggest(self.gazetteer, text, limit), self.atlas.plane
        return [Known(readable(spot.name), spot.kind, *plane.lon_lat(spot.centre)[::-1]) for spot in spots]

    def list_aliases(self) -> list[TaughtName]:
        """Return the aliases that are in force, from the file and from `add_alias`."""
        self.refresh()
        with self._lock:
            return list(self._table.taught.values())

    def has_alias(self, text: str) -> bool:
        """Tell whether a name has been taught or is ignored."""
        return names.key(text) in self.gazetteer.aliases

    def add_alias(
        self,
        alias: str,
        *,
        name: str | None = None,
        lat: float | None = None,
        lon: float | None = None,
        ignore: bool = False,
    ) -> None:
        """Make a name stand for a known place or a point, or be ignored, at once. `append_alias` makes it last."""
        taught = aliases.checked(alias, name, lat, lon, ignore)
        with self._lock:
            self._table.add(taught)
            self._added.append(taught)
            self._use(self._table)

    def remove_alias(self, alias: str) -> None:
        """Forget an alias, and take it out of the alias file."""
        self.refresh()
        key = names.key(alias)
        with self._lock:
            if key not in self._table.taught:
                raise NotFoundError(f'There is no alias "{alias}".')
            from_file = [each for each in self._from_file if each.keys[0] != key]
            added = [each for each in self._added if each.keys[0] != key]
            table = AliasTable(self.atlas, self.index)
            for each in from_file + added:
                try:
                    table.add(each)
                except InputError:
                    raise InputError(f'The alias "{each.alias}" stands for "{alias}". Remove that first.') from None
            if self.alias_file and from_file != self._from_file:
                aliases.delete_lines(self.alias_file, key)
            self._from_file, self._added = from_file, added
            self._use(table)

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
                if self._file_state is None:
                    return []
                self._file_state, lines = None, []
            except UnicodeDecodeError:
                return [f"{self.alias_file} is not UTF-8 text. Save it as UTF-8."]
            except OSError as error:
                return [f"{self.alias_file} cannot be read: {error.strerror}."]
            return self._learn(lines)

    def _learn(self, lines: Sequence[str]) -> list[str]:
        """Put the file's lines in force, with the added aliases that it lacks. Return what is wrong with them."""
        problems: list[str] = []
        table, self._from_file = AliasTable(self.atlas, self.index), []
        for number, line in enumerate(lines, 1):
            try:
                if taught := aliases.parse(line):
                    table.add(taught)
                    self._from_file.append(taught)
            except InputError as error:
                problems.append(f"{self.alias_file}, line {number}: {error}")
        added, self._added = [each for each in self._added if each.keys[0] not in table.taught], []
        for taught in added:
            try:
                table.add(taught)
                self._added.append(taught)
            except InputError as error:
                problems.append(f'The alias "{taught.alias}" is dropped: {error}')
        self._use(table)
        return problems

    def _use(self, table: AliasTable) -> None:
        """Start using a table of aliases. The gazetteer is replaced, never changed, so look-ups need no lock."""
        forms = (names.words(each.alias) for each in table.taught.values())
        openings = {key: "" for words in forms for form in (words, words[1:]) for key in accumulate(form[:-1])}
        self._alias_kinds = openings | {key: spots[0].kind for key, spots in table.spots.items() if spots}
        self._table, self.gazetteer = table, table.gazetteer()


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
