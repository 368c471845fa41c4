"""Finding stored posts by their words and facets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from functools import reduce
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from msgspec import Struct

from ..model.annotated import LEVEL_NAMES
from ..model.posts import account_name
from . import posts, words
from .blocks import INCIDENTS, KINDS, Array
from .catalog import Catalog, Columns, Names, among, local
from .database import Store
from .scope import GeoScope
from .sql import FACET_VALUES, Count, Cursor, commonest

_LEVELS = tuple(LEVEL_NAMES.values())
_CHUNK = 2000


class Filter(Struct, kw_only=True, frozen=True):
    """Chooses posts. One must meet every part that is given, with any one of its values. `until` is exclusive."""

    words: str = ""
    places: Sequence[str] = ()
    levels: Sequence[str] = ()
    incidents: Sequence[str] = ()
    authors: Sequence[str] = ()
    hours: Sequence[int] = ()
    weekdays: Sequence[int] = ()  # Monday is 0.
    kinds: Sequence[str] = ("report",)  # Of KINDS.
    ids: Sequence[str] = ()
    since: int | None = None
    until: int | None = None
    scope: GeoScope | None = None


class Found(NamedTuple):
    total: int
    lines: list[str]  # Newest first.
    next: Cursor | None
    facets: dict[str, list[Count]] | None
    heat: list[list[int]] | None  # By weekday, then hour.


class Search:
    """Searches a store, from any thread. It keeps about 45 bytes a post in memory."""

    def __init__(self, store: Store, zone: str | tzinfo = "UTC") -> None:
        self.store = store
        self.zone = ZoneInfo(zone) if isinstance(zone, str) else zone
        self.columns = Catalog(store, self.zone).columns

    def find(self, wanted: Filter, limit: int = 50, after: Cursor | None = None, *, facets: bool = False) -> Found:
        columns, masks = self._match(wanted)
        rows = np.flatnonzero(_all(masks))
        total = len(rows)
        if after:
            times = columns.time[rows]
            rows = rows[(times < after.time) | (times == after.time) & (columns.key[rows] < after.key)]
        page = newest(columns, rows, limit)
        cursor = Cursor(int(columns.time[page[-1]]), int(columns.key[page[-1]])) if 0 < limit < len(rows) else None
        counted = _count(columns, masks, wanted) if facets else (None, None)
        return Found(total, self.read(columns, page), cursor, *counted)

    def lines(self, wanted: Filter) -> Iterator[str]:
        """Yield the lines of all matching posts, oldest first."""
        columns, masks = self._match(wanted)
        rows = np.flatnonzero(_all(masks))
        rows = rows[np.argsort(columns.time[rows], kind="stable")]
        for start in range(0, len(rows), _CHUNK):
            yield from self.read(columns, rows[start : start + _CHUNK])

    def read(self, columns: Columns, rows: Array) -> list[str]:
        with self.store.read() as db:
            return posts.by_key(db, columns.key[rows].tolist())

    def _match(self, wanted: Filter) -> tuple[Columns, dict[str, Array]]:
        """Return a mask for each part of the filter."""
        columns = self.columns()
        masks = {"kind": among(columns.kind, _numbers(KINDS, wanted.kinds))}
        if wanted.words.strip():
            words.catch_up(self.store)
            with self.store.read() as db:
                masks["words"] = columns.rows_of(words.matching(db, wanted.words, read_only=self.store.read_only))
        if wanted.ids:
            with self.store.read() as db:
                masks["ids"] = columns.rows_of(np.array(posts.keys_of(db, wanted.ids), np.int64))
        if wanted.since is not None:
            masks["since"] = columns.time >= wanted.since
        if wanted.until is not None:
            masks["until"] = columns.time < wanted.until
        if wanted.scope:
            masks["scope"] = self._in_scope(columns, wanted.scope, _all(masks))
        if wanted.levels:
            masks["level"] = among(columns.level, _numbers(_LEVELS, wanted.levels))
        if wanted.places:
            here = columns.at_places(wanted.places)
            masks["place"] = _rows_with(columns, here)
            if wanted.levels:  # The level at that place, and not the post's worst.
                masks["level"] = _rows_with(
                    columns, here & among(columns.places.level, _numbers(_LEVELS, wanted.levels))
                )
        if wanted.incidents:
            masks["incident"] = among(columns.incident, _numbers(INCIDENTS, wanted.incidents))
        if wanted.authors:
            masks["author"] = among(columns.author, columns.authors.find(map(account_name, wanted.authors)))
        if wanted.hours:
            masks["hour"] = np.isin(np.arange(168) % 24, wanted.hours).take(columns.slot)
        if wanted.weekdays:
            masks["weekday"] = np.isin(np.arange(168) // 24, wanted.weekdays).take(columns.slot)
        return columns, masks

    def _in_scope(self, columns: Columns, scope: GeoScope, candidates: Array) -> Array:
        """Return a mask that is right for the candidates. Each of their points is tested once, on one of its posts."""
        points, examples = columns.points, np.full(len(columns.names), -1)
        chosen = candidates.take(points.row)
        examples[points.name[chosen]] = points.row[chosen]
        with self.store.read() as db:
            inside = scope.points(db, columns.key[examples[examples >= 0]].tolist())
        mask = np.zeros(len(columns.key), bool)
        mask[points.row[among(points.name, columns.names.find(inside))]] = True
        if scope.schedule:
            minutes = local(columns.time[mask], scope.schedule.zone) // 60_000 + 3 * 1440  # 1970 began on a Thursday.
            mask[mask] = np.frombuffer(scope.schedule.week, bool).take(minutes % len(scope.schedule.week))
        return mask


def newest(columns: Columns, rows: Array, limit: int) -> Array:
    times = columns.time[rows]
    if 0 < limit < len(rows):
        rows = rows[times >= np.partition(times, -limit)[-limit]]
    return rows[np.argsort(columns.time[rows], kind="stable")[::-1][:limit]]


def _count(columns: Columns, masks: dict[str, Array], wanted: Filter) -> tuple[dict[str, list[Count]], list[list[int]]]:
    """Count the facets' values, each without its own filter, so that its other values can still be chosen."""

    def fixed(column: Array, names: Sequence[str | None], chosen: Sequence[str]) -> list[Count]:
        counts = np.bincount(column, minlength=len(names)).tolist()
        return commonest({name: count for name, count in zip(names, counts, strict=True) if name and count}, chosen)

    heat = np.bincount(columns.slot.compress(_all(masks, "hour", "weekday")), minlength=168).reshape(7, 24)
    mentions = columns.places
    others = _all(masks, "place", "level").take(mentions.row)
    places = others & among(mentions.level, _numbers(_LEVELS, wanted.levels)) if wanted.levels else others
    if wanted.places:  # A post counts once for each level that it gives those places.
        here = others & columns.at_places(wanted.places)
        levels = np.unique(mentions.row[here].astype(np.int64) * len(_LEVELS) + mentions.level[here]) % len(_LEVELS)
    else:
        levels = columns.level.compress(_all(masks, "level"))
    authors = columns.author.compress(_all(masks, "author"))
    return {
        "place": _places(columns, mentions.name.compress(places), wanted.places),
        "level": fixed(levels, _LEVELS, wanted.levels),
        "incident": fixed(columns.incident.compress(_all(masks, "incident")), INCIDENTS, wanted.incidents),
        "author": _named(authors, columns.authors, [account_name(author) for author in wanted.authors]),
        "hour": _in_order(heat[sorted(set(wanted.weekdays)) or slice(None)].sum(axis=0)),
        "weekday": _in_order(heat[:, sorted(set(wanted.hours)) or slice(None)].sum(axis=1)),
    }, heat.tolist()


def _named(column: Array, names: Names, chosen: Sequence[str]) -> list[Count]:
    known = names.find(chosen)
    counts = np.bincount(column, minlength=len(names))
    counts[0] = 0
    used = np.flatnonzero(counts)
    top = used[np.argsort(-counts[used], kind="stable")[:FACET_VALUES]].tolist()
    return commonest({names[number]: int(counts[number]) for number in [*top, *known]}, chosen)


def _places(columns: Columns, spots: Array, chosen: Sequence[str]) -> list[Count]:
    """Count spots under their shortest names, or under the names by which they were chosen."""
    spot_names, counts = columns.spot_names, Counter[str]()
    chosen_as = {spot: name for name in chosen for spot in spot_names.spots([name])}
    for each in _named(spots, columns.names, list(chosen_as)):
        counts[chosen_as.get(spot := str(each.value)) or spot_names.shown(spot)] += each.count
    return commonest(counts, chosen)


def _rows_with(columns: Columns, mentions: Array) -> Array:
    rows = np.zeros(len(columns.key), bool)
    rows[columns.places.row[mentions]] = True
    return rows


def _in_order(counts: Array) -> list[Count]:
    return [Count(value, count) for value, count in enumerate(counts.tolist()) if count]


def _numbers(names: Sequence[str | None], chosen: Sequence[str]) -> list[int]:
    return [number for number, name in enumerate(names) if name in chosen]


def _all(masks: dict[str, Array], *but: str) -> Array:
    return reduce(np.logical_and, (mask for part, mask in masks.items() if part not in but))
