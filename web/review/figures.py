"""What a review counts: the incidents that began in a period, by kind, road, spot, time and duration."""

import heapq
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from statistics import median
from typing import NamedTuple

from msgspec import Struct, json

from ...desk.incidents.footprints import VAGUE_M
from ...desk.incidents.sightings import MINUTE
from ...model.annotated import Level
from ...model.incidents import IncidentStatus, IncidentType
from ...store import incidents
from ...store.incidents import IncidentFilter
from ...store.scope import GeoScope
from ...store.sql import Db
from .periods import Period

BANDS = (0, 15, 30, 60, 120, 240)
"""The minutes at which each band of durations starts."""

_QUARTER = 15 * MINUTE  # Every zone's hours begin on a quarter of an hour.
_COLUMNS = f"""type, status, peak, people, road, spot, place, lat, lon,
    spot IS road AND precision_m > {VAGUE_M}, started, iif(status = 'cleared', ended, updated) - started"""


class IncidentRow(Struct, array_like=True, gc=False):
    """What a review needs of an incident."""

    type: IncidentType
    status: IncidentStatus
    peak: Level | None
    people: int
    road: str | None
    spot: str
    place: str
    lat: float
    lon: float
    is_whole_road: bool  # Nobody said where on the road.
    started: int
    lasted: int  # Until it cleared, or else until its last report.


class SpotTotal(NamedTuple):
    """A spot, under the name that most of its incidents have."""

    id: str
    name: str
    road: str | None
    lat: float
    lon: float
    incidents: int
    people: int  # Summed over its incidents.


class Durations(NamedTuple):
    total: int
    median: float
    bands: list[int]  # How many fall in each of `BANDS`.


class Figures:
    """The counts of one period. An incident belongs to the period, the day and the hour in which it began."""

    def __init__(self, db: Db, period: Period, scope: GeoScope) -> None:
        wanted = scope.narrow_incidents(db, IncidentFilter(since=period.start, until=period.end))
        test, values = incidents.condition(wanted)
        source = f"FROM incidents WHERE started >= ? AND {test} AND happened AND status NOT IN ('withdrawn', 'merged')"
        found = db.execute(f"SELECT json_group_array(json_array({_COLUMNS})) {source}", (period.start, *values))
        self.period = period
        self.rows = rows = json.decode(found.fetchone()[0], type=list[IncidentRow], strict=False)
        self.total = len(rows)
        self.kinds = Counter(row.type for row in rows)
        self.standstills = sum(row.peak == "standstill" for row in rows)
        self.roads = Counter(row.road for row in rows if row.road)
        self.road_jams = Counter(row.road for row in rows if row.type == "jam")
        self.spots = Counter(row.spot for row in rows)
        self.hours, self.days = Counter[int](), Counter[date]()
        for quarter, count in Counter(row.started // _QUARTER for row in rows).items():
            time = period.local(quarter * _QUARTER)
            self.hours[time.hour] += count
            self.days[time.date()] += count

    def places(self) -> list[SpotTotal]:
        """Return the spots, those with most incidents, and then most people, first. A whole road is no spot."""
        by_spot = defaultdict[str, list[IncidentRow]](list)
        for row in self.rows:
            if not row.is_whole_road:
                by_spot[row.spot].append(row)
        return sorted(map(_place, by_spot.values()), key=lambda place: (-place.incidents, -place.people, place.id))

    def durations(self, status: IncidentStatus) -> Durations:
        """Sum up how long the cleared or the expired ones lasted. One that expired after one report has no duration."""
        lengths = [row.lasted for row in self.rows if row.status == status and (row.lasted or status == "cleared")]
        starts = [minutes * MINUTE for minutes in BANDS[1:]]
        bands = Counter(bisect_right(starts, length) for length in lengths)
        return Durations(len(lengths), median(lengths or [0]), [bands[band] for band in range(len(BANDS))])

    def longest(self, count: int) -> list[IncidentRow]:
        lasting = (row for row in self.rows if row.lasted >= MINUTE)
        return heapq.nlargest(count, lasting, key=lambda row: (row.lasted, row.started, row.spot, row.type))


def _place(rows: Sequence[IncidentRow]) -> SpotTotal:
    names = Counter(row.place for row in rows)
    name = min(names, key=lambda name: (-names[name], len(name), name))
    row = next(row for row in rows if row.place == name)
    return SpotTotal(row.spot, name, row.road, row.lat, row.lon, len(rows), sum(row.people for row in rows))
