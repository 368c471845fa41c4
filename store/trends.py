"""What the stored reports add up to: over time, at one place, and in places that the region does not know."""

from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np
from msgspec import Struct, json

from ..model.annotated import LEVEL_NAMES, Level
from . import incidents
from .blocks import KINDS, Array
from .catalog import DAY, HOUR, among, local
from .posts import StoredPost, stored
from .search import Search, newest

Trend = Literal["worsening", "steady", "easing"]

_REPORT = KINDS.index("report")
_SHOWN = 20


class Histogram(Struct):
    since: int
    until: int
    counts: list[int]


class Hour(Struct):
    time: int
    count: int
    level: Level | None


class UsualHour(Struct):
    """`count` is the mean number of reports a day."""

    count: float
    level: Level | None


class PlaceHistory(Struct):
    """`people` are those of the last hour. `usual` is by local hour, over the `days` before this one."""

    name: str
    lat: float
    lon: float
    total: int
    people: int
    people_total: int
    trend: Trend | None
    history: list[Hour]
    usual: list[UsualHour]
    days: int
    reports: list[StoredPost]  # Newest first.
    spots: list[str]
    incidents: list[str]  # The ids of those that these reports tell of here.


def timeline(search: Search, since: int | None, until: int | None, buckets: int) -> Histogram:
    columns = search.columns()
    times = columns.time.compress(columns.kind == _REPORT)
    if since is None:
        since = int(times.min()) if len(times) else 0
    until = max(since + 1, int(times.max(initial=0)) + 1 if until is None else until)
    inside = times.compress((times >= since) & (times < until))
    return Histogram(
        since, until, np.bincount((inside - since) * buckets // (until - since), minlength=buckets).tolist()
    )


def place(search: Search, name: str, at: int) -> PlaceHistory | None:
    """Describe a place, under all its names, as of a time. Return None if no post has ever named it."""
    columns = search.columns()
    named, spots = columns.at_places([name]), columns.spot_names.spots([name])
    rows, first = np.unique(columns.places.row[named], return_index=True)
    levels = columns.places.level[named][first]
    if not (last := search.read(columns, rows[-1:])):
        return None
    spot = next(spot for spot in json.decode(last[0], type=StoredPost).locations if spot.id in spots)
    counted = (columns.kind[rows] == _REPORT) & (columns.time[rows] <= at)
    rows, levels = rows[counted], levels[counted]
    times, authors = columns.time[rows], columns.author[rows]

    now = int(local(np.array([at]), search.zone)[0])
    start = at - now % HOUR - 23 * HOUR
    lately = times >= start
    hours = _by_hour((times[lately] - start) // HOUR, levels[lately])
    history = [Hour(start + hour * HOUR, count, level) for hour, (count, level) in enumerate(hours)]

    first = columns.time.min(where=columns.kind == _REPORT, initial=at)
    days = now // DAY - int(local(np.array([first]), search.zone)[0]) // DAY
    earlier = times < at - now % DAY
    hours = _by_hour(columns.slot[rows[earlier]] % 24, levels[earlier])
    usual = [UsualHour(round(count / max(days, 1), 4), level) for count, level in hours]

    stated = (levels > 0) & (times > at - 2 * HOUR)
    trend = _trend(levels[stated][np.argsort(times[stated], kind="stable")])
    people = _people(authors[times > at - HOUR]), _people(authors)
    reports = list(map(stored, search.read(columns, latest := newest(columns, rows, _SHOWN))))
    with search.store.read() as db:
        ids = incidents.at_spots(db, columns.key[latest].tolist(), spots)
    return PlaceHistory(
        name, spot.lat, spot.lon, len(rows), *people, trend, history, usual, days, reports, sorted(spots), ids
    )


def unknown_places(search: Search) -> Iterator[tuple[str, int, int]]:
    """Yield each unknown name in lower case, how many posts have it, and the last one's key, commonest first."""
    columns = search.columns()
    counted = among(columns.kind[columns.unknown.row], [_REPORT, KINDS.index("planned")])
    names, rows = columns.unknown.name[counted], columns.unknown.row[counted]
    counts = np.bincount(names)
    last = np.zeros(len(counts), rows.dtype)
    np.maximum.at(last, names, rows)
    for name in np.lexsort((-last, -counts))[: np.count_nonzero(counts)]:
        yield columns.names[name], int(counts[name]), int(columns.key[last[name]])


def with_unknown(search: Search, is_wanted: Callable[[str], bool]) -> list[int]:
    """Return the keys of the posts that have such an unknown name."""
    columns = search.columns()
    names = [name for name in np.unique(columns.unknown.name).tolist() if is_wanted(columns.names[name])]
    return columns.key[columns.unknown.row[among(columns.unknown.name, names)]].tolist()


def _by_hour(hours: Array, levels: Array) -> list[tuple[int, Level | None]]:
    """Return, for each of 24 hours, the number of reports and the mean of the levels that they state."""
    counts, stated, sums = (np.bincount(hours, weights, 24).tolist() for weights in (None, levels > 0, levels))
    return [
        (count, LEVEL_NAMES[int(total / some + 0.5) if some else 0])
        for count, some, total in zip(counts, stated, sums, strict=True)
    ]


def _trend(levels: Array) -> Trend | None:
    """Compare the last level with the three before it."""
    if len(levels) < 2:
        return None
    change = float(levels[-1]) - float(levels[-4:-1].mean())
    return "worsening" if change >= 0.5 else "easing" if change <= -0.5 else "steady"


def _people(authors: Array) -> int:
    """Count different people. Each post with no author is taken to be from someone else."""
    counts = np.bincount(authors, minlength=1)
    return int(counts[0] + np.count_nonzero(counts[1:]))
