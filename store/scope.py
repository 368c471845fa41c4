"""Choosing posts, incidents and alerts by where they are: on some roads, in a box, or on a watch's way."""

from collections.abc import Callable, Iterable, Sequence
from datetime import tzinfo
from itertools import compress
from typing import Any

from msgspec import convert
from msgspec.structs import replace

from ..model.annotated import Spot
from ..model.errors import RoadpulseError
from ..model.watches import Watch, WeeklyHours
from . import alerts, incidents, posts
from .alerts import AlertFilter
from .blocks import POINT
from .incidents import IncidentFilter
from .sql import EACH, Db, listed, select

Box = tuple[float, float, float, float]
"""West, south, east and north."""

_VAGUE_M = 2500
_SPOT = "locations.name, locations.lat, locations.lon, locations.precision_m, locations.road, json(locations.shape)"
_SAME_SPOT = "locations.lat, locations.lon, locations.precision_m, locations.name, locations.road"
_LOCATED = "locations.post = posts.key AND locations.moved = posts.moved"


def parse_box(text: str) -> Box:
    try:
        west, south, east, north = map(float, text.split(","))
        if -180 <= west <= east <= 180 and -90 <= south <= north <= 90:
            return west, south, east, north
    except ValueError:
        pass
    raise RoadpulseError("Write bbox as west,south,east,north in degrees, such as 79.84,6.88,79.89,6.93.")


class GeoScope:
    """A part of the city. A spot is in it if it meets each of `roads`, `box` and `watch` that is given.

    With a zone, the watch's hours and days count too. A scope with no part is false, and has everything.
    """

    def __init__(
        self, roads: Sequence[str] = (), box: Box | None = None, watch: Watch | None = None, zone: tzinfo | None = None
    ) -> None:
        self.roads, self.box, self.watch = roads, box, watch
        self.schedule = (
            WeeklyHours(watch.hours, watch.days, zone) if zone and watch and (watch.hours or watch.days) else None
        )
        self._roads = {road.casefold() for road in roads}
        self._are_watched: Callable[[Sequence[Spot]], list[bool]] = lambda spots: [True] * len(spots)
        if watch:
            from .coverage import Coverage  # Shapely is slow to import.

            self._are_watched = Coverage(watch).covers

    def __bool__(self) -> bool:
        return bool(self.roads or self.box or self.watch)

    def covers(self, spots: Sequence[Spot]) -> list[bool]:
        """Tell of each spot whether it is in it."""
        west, south, east, north = self.box or (-180, -90, 180, 90)
        return [
            is_watched
            and (not self._roads or (spot.road or "").casefold() in self._roads)
            and west <= spot.lon <= east
            and south <= spot.lat <= north
            for spot, is_watched in zip(spots, self._are_watched(spots), strict=True)
        ]

    def holds(self, first: int, last: int | None = None) -> bool:
        """Tell whether a time, or any from the first to the last, is in the watch's hours."""
        return not self.schedule or self.schedule.holds(first, last)

    def points(self, db: Db, keys: Iterable[int]) -> list[str]:
        """Return the points in it at which these posts are, each as `blocks.POINT` names it."""
        source = f"FROM posts CROSS JOIN locations ON {_LOCATED} WHERE posts.key IN {EACH}"
        return self._located(db, POINT, source, listed(keys))

    def narrow_incidents(self, db: Db, wanted: IncidentFilter) -> IncidentFilter:
        """Return a filter that also asks for this scope. On a watch's way is what was reported there at any time."""
        wanted = replace(wanted, roads=self.roads or wanted.roads, box=self.box or wanted.box)
        if not self.watch:
            return wanted
        test, values = incidents.condition(IncidentFilter(among=wanted.among, since=wanted.since, until=wanted.until))
        # A report of a whole road joins an incident on it, and says nothing of where that is.
        source = f"""FROM (SELECT * FROM incidents WHERE {test}) AS chosen
            CROSS JOIN sightings ON sightings.incident = chosen.id CROSS JOIN posts ON posts.key = sightings.post
            CROSS JOIN locations ON {_LOCATED} AND locations.rank = sightings.rank
            WHERE claim != 'ended' AND (chosen.status = 'withdrawn' OR {posts.SHOWN})
            AND (locations.precision_m <= {_VAGUE_M} OR locations.spot = chosen.spot)"""
        found = {*GeoScope(watch=self.watch)._located(db, "chosen.id", source, *values)}
        if self.schedule:
            times = select(
                db, "id, started, coalesce(ended, expires)", f"FROM incidents WHERE id IN {EACH}", listed(found)
            )
            found = [name for name, first, last in times if self.holds(first, last)]
        return replace(wanted, among=[*found])

    def narrow_alerts(self, db: Db, wanted: AlertFilter) -> AlertFilter:
        """Return a filter that also asks for this scope. An alert is where its incident is, if it has one."""
        if not self:
            return wanted
        test, values = alerts.condition(AlertFilter(among=wanted.among, since=wanted.since, until=wanted.until))
        rows = select(db, "key, time, incident_id", f"FROM alerts {test}", *values)
        rows = [row for row in rows if self.holds(row[1])]
        anytime, names = GeoScope(self.roads, self.box, self.watch), {name for _, _, name in rows if name}
        inside = {*incidents.ids(db, anytime.narrow_incidents(db, IncidentFilter(among=[*names])))}
        keys = [key for key, _, name in rows if name in inside]
        return replace(wanted, among=keys + self._alerts_by_place(db, (key for key, _, name in rows if not name)))

    def _alerts_by_place(self, db: Db, keys: Iterable[int]) -> list[int]:
        """Return those of these alerts that have their point in it, or a spot of their posts at their place."""
        chosen = f"FROM (SELECT * FROM alerts WHERE key IN {EACH} AND lat + lon NOT NULL) AS chosen", listed(keys)
        source = f"""{chosen[0]} CROSS JOIN json_each(chosen.posts) AS named CROSS JOIN posts ON posts.id = named.value
            CROSS JOIN locations ON {_LOCATED} WHERE chosen.place IN (locations.name, locations.road)"""
        points = select(db, "key, coalesce(place, ''), lat, lon", *chosen)
        inside = self.covers([Spot(place, lat, lon, 0, None, place) for _, place, lat, lon in points])
        found = [key for key, *_ in compress(points, inside)]
        return [*{*found, *self._located(db, "chosen.key", source, chosen[1])}]

    def _located(self, db: Db, column: str, source: str, *values: object) -> list[Any]:
        """Return a column of the rows whose location is in it. Each spot is tested once, however many rows have it."""
        if self.box:
            source += " AND locations.lon >= ? AND locations.lat >= ? AND locations.lon <= ? AND locations.lat <= ?"
        if self.roads:
            source += f" AND locations.road COLLATE NOCASE IN {EACH}"
        values = *values, *(self.box or ()), *([listed(self.roads)] if self.roads else ())
        if not self.watch:
            return [value for (value,) in select(db, column, source, *values)]
        columns = f"json_array({_SPOT}) AS spot, json_group_array({column}) AS found"
        rows = select(db, "json(spot), json(found)", f"FROM (SELECT {columns} {source} GROUP BY {_SAME_SPOT})", *values)
        inside = self._are_watched([_spot(*spot) for spot, _ in rows])
        return [value for _, found in compress(rows, inside) for value in found]


def _spot(name: str, lat: float, lon: float, precision_m: int, road: str | None, shape: object) -> Spot:
    return Spot(name, lat, lon, precision_m, None, road, convert(shape or (), tuple[tuple[float, float], ...]))
