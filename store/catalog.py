"""Every post's facets in memory, as columns that numpy can filter and count."""

import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, tzinfo
from typing import NamedTuple

import numpy as np

from ..model.times import from_ms, to_ms
from . import blocks, corrections, posts
from .blocks import KINDS, MENTION, POST, SIZE, Array, Block
from .database import Store
from .sql import Db

HOUR = 3_600_000
DAY = 24 * HOUR

_Arrays = dict[str, Array]


class Names:
    """Gives each string a number. It only grows, so it can be read while it does."""

    def __init__(self) -> None:
        self._numbers = blocks.numbering()
        self._names: list[str] = [""]

    def __len__(self) -> int:
        return len(self._names)

    def __getitem__(self, number: int) -> str:
        return self._names[number]

    def find(self, names: Iterable[str]) -> list[int]:
        return [number for name in names if (number := self._numbers.get(name)) and number < len(self)]

    def learn(self, names: list[str | None]) -> Array:
        numbers = np.fromiter(map(self._numbers.__getitem__, names), np.int32, len(names))
        self._names += [names[at] or "" for at in np.flatnonzero(numbers >= len(self)).tolist()]
        return numbers


class SpotNames:
    """Which names each spot has been given. It only grows, so it can be read while it does."""

    def __init__(self) -> None:
        self._spots: dict[str, frozenset[str]] = {}
        self._shortest: dict[str, str] = {}

    def learn(self, pairs: Iterable[tuple[str, str]]) -> None:
        for spot, name in pairs:
            if spot not in (known := self._spots.get(name, frozenset[str]())):
                self._spots[name] = known | {spot}
                self._shortest[spot] = min(name, self._shortest.get(spot, name), key=lambda each: (len(each), each))

    def spots(self, names: Iterable[str]) -> set[str]:
        """Return the ids of the spots that go by these names. An id stands for itself."""
        return {spot for name in names for spot in (name, *self._spots.get(name, ()))}

    def shown(self, spot: str) -> str:
        return self._shortest.get(spot, spot)


class Mentions(NamedTuple):
    row: Array
    name: Array
    level: Array


@dataclass(frozen=True)
class Columns:
    """A row for each post, in the order of their keys."""

    key: Array
    time: Array
    kind: Array
    level: Array
    incident: Array
    author: Array
    slot: Array  # The local hour of the week, from Monday 00:00.
    places: Mentions
    unknown: Mentions
    points: Mentions
    authors: Names
    names: Names
    spot_names: SpotNames

    def at_places(self, names: Iterable[str]) -> Array:
        """Return a mask of the mentions of these places, under any of their names."""
        return among(self.places.name, self.names.find(self.spot_names.spots(names)))

    def rows_of(self, keys: Array) -> Array:
        """Return a mask of the rows that have these keys."""
        wanted = np.zeros(max(keys.max(initial=0), self.key.max(initial=0)) + 1, bool)
        wanted[keys] = True
        return wanted.take(self.key)


@dataclass
class _Part:
    version: tuple[int, int]
    posts: _Arrays
    mentions: list[_Arrays]  # Of places, unknown places and points.
    start: int = 0  # The row that its mentions count from.


class Catalog:
    """Keeps the columns up to date with the store, for any thread."""

    def __init__(self, store: Store, zone: tzinfo) -> None:
        self._store = store
        self._zone = zone
        self._lock = threading.Lock()
        self._authors, self._names, self._spot_names = Names(), Names(), SpotNames()
        self._parts: dict[int, _Part] = {}
        self._columns: Columns | None = None

    def columns(self) -> Columns:
        """Return the columns as the store is now. Only the blocks that have changed are read."""
        with self._lock, self._store.read() as db:
            if self._refresh(db) or not self._columns:
                self._columns = self._joined()
            columns, keys, muted = self._columns, corrections.dismissed(db), corrections.muted(db)
        if not (keys or muted):
            return columns
        dismissed = columns.rows_of(np.array(keys, np.int64)) | among(columns.author, columns.authors.find(muted))
        return replace(columns, kind=np.where(dismissed, np.uint8(KINDS.index("dismissed")), columns.kind))

    def _refresh(self, db: Db) -> bool:
        end, editions, changed = posts.end(db), blocks.editions(db), False
        for number in range(end // SIZE + 1):
            version = editions.get(number, 0), min(end, (number + 1) * SIZE - 1)
            if number not in self._parts or self._parts[number].version != version:
                self._columns, changed = None, True
                self._parts[number] = self._part(version, blocks.get(db, number))
        return changed

    def _part(self, version: tuple[int, int], block: Block) -> _Part:
        rows = _split(block.posts, POST)
        rows["author"] = self._authors.learn(block.authors)[rows["author"]]
        hours = local(rows["time"], self._zone) // HOUR + 72  # 1970 began on a Thursday.
        rows["slot"] = (hours % 168).astype(np.uint8)
        mentions = [_split(each, MENTION) for each in (block.places, block.unknown, block.points)]
        names = self._names.learn(block.names)
        self._spot_names.learn(block.spot_names)
        for each in mentions:
            each["name"] = names[each["name"]]
        return _Part(version, rows, mentions)

    def _joined(self) -> Columns:
        parts = list(self._parts.values())
        rows = _join([part.posts for part in parts])
        places, unknown, points = (Mentions(**_join([part.mentions[at] for part in parts])) for at in range(3))
        start = 0
        for part in parts:
            for each in part.mentions if start != part.start else ():
                each["row"] += start - part.start
            part.start, start = start, start + len(part.posts["key"])
        return Columns(
            **rows,
            places=places,
            unknown=unknown,
            points=points,
            authors=self._authors,
            names=self._names,
            spot_names=self._spot_names,
        )


def among(column: Array, values: Iterable[int]) -> Array:
    return np.isin(column, np.array(list(values), column.dtype))


def local(times: Array, zone: tzinfo) -> Array:
    """Shift times to what a clock in that zone shows. The zone is asked twice a day, except on days when it changes."""

    def offsets(times: Array) -> Array:
        shown = (to_ms(from_ms(time).astimezone(zone).replace(tzinfo=UTC)) for time in times.tolist())
        return np.fromiter(shown, np.int64, len(times)) - times

    days, day = np.unique(times // DAY * DAY, return_inverse=True)
    offset = offsets(days)[day]
    changing = offset != offsets(days + DAY)[day]
    offset[changing] = offsets(times[changing])
    return times + offset


def _split(data: bytes, kind: np.dtype[np.void]) -> _Arrays:
    rows = np.frombuffer(data, kind)
    return {name: rows[name].copy() for name in kind.names or ()}


def _join(pieces: list[_Arrays]) -> _Arrays:
    """Join arrays by name. The pieces become views of the whole, so that each value is in memory once."""
    whole: _Arrays = {}
    for name in pieces[0]:
        whole[name], end = np.concatenate([piece[name] for piece in pieces]), 0
        for piece in pieces:
            piece[name] = whole[name][end : (end := end + len(piece[name]))]
    return whole
