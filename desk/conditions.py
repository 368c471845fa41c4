"""What the map shows at each place: its open incidents or, with none, what the rules' `Condition` stream says."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from ..model.annotated import FREE, LEVEL_NAMES
from ..model.incidents import ACTIVE, TrackedIncident
from ..model.times import LAST_TIME, to_ms

_HOUR = 3_600_000
_MOST_PEOPLE = 2**53


class Condition(Struct, kw_only=True, gc=False):
    """What the map shows at a place. Times are milliseconds on the rules' clock, or 0 for what it lacks."""

    place: str
    road: str | None
    lat: float
    lon: float
    precision_m: float | None
    time: int  # Of the last report.
    level: str | None = None
    level_since: int = 0  # When it last turned from free to jammed, or back.
    level_until: int = 0
    incident: str | None = None
    incident_since: int = 0
    incident_until: int = 0
    people: int
    posts: list[str]  # Oldest first.

    def at(self, time: int) -> "Condition | None":
        """Return what is left of it by then."""
        left = self if time < self.level_until else replace(self, level=None, level_since=0, level_until=0)
        left = left if time < left.incident_until else replace(left, incident=None, incident_since=0, incident_until=0)
        return left if left.level or left.incident else None

    @property
    def next_change(self) -> int:
        return min(self.level_until or self.incident_until, self.incident_until or self.level_until)


class Board:
    """The conditions that the rules have given. It never changes one in place, so watchers may keep them."""

    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        self.conditions = {condition.place: condition for condition in conditions}
        self._changed: dict[str, None] = {}
        self._next_change = 0

    def note(self, time: int, row: Mapping[str, Any]) -> None:
        """Take a row of `Condition`. What it leaves unstated stays, except that a clear road has no incident."""
        place, lat, lon = row["place"], row["lat"], row["lon"]
        level, incident = LEVEL_NAMES.get(row.get("level", 0)), row.get("incident")
        if place is None or lat is None or lon is None or not (level or incident):
            return
        if not (-90 <= lat <= 90 and -180 <= lon <= 180):  # No map can draw it.
            return
        people = row.get("people") or 1
        now = Condition(
            place=place,
            road=row.get("road"),
            lat=lat,
            lon=lon,
            precision_m=row.get("precision_m"),
            time=time,
            people=people if 0 < people < _MOST_PEOPLE else 1,
            posts=post_ids(row.get("posts")),
        )
        before = self.conditions.get(place, now)
        had_level = before.level if time < before.level_until else None
        had_incident = before.incident if time < before.incident_until else None
        if level:
            now.level, now.level_until = level, _end(time, row.get("level_lasts"))
            now.level_since = before.level_since if had_level and (had_level in FREE) == (level in FREE) else time
        elif had_level and had_level != "clear":
            now.level, now.level_since, now.level_until = had_level, before.level_since, before.level_until
        if level == "clear":
            incident = had_incident = None
        if incident:
            now.incident, now.incident_until = incident, _end(time, row.get("incident_lasts"))
            now.incident_since = before.incident_since if incident == had_incident else time
        elif had_incident:
            now.incident, now.incident_since, now.incident_until = (
                had_incident,
                before.incident_since,
                before.incident_until,
            )
        self.conditions[place] = now
        self._changed[place] = None
        self._next_change = min(self._next_change, now.next_change)

    def changes(self, now: int) -> dict[str, Condition | None]:
        """Return the places that have changed since the last call. None is one that has faded."""
        if now >= self._next_change:
            for place in [place for place, condition in self.conditions.items() if now >= condition.next_change]:
                self._changed[place] = None
                if left := self.conditions.pop(place).at(now):
                    self.conditions[place] = left
            self._next_change = min((condition.next_change for condition in self.conditions.values()), default=0)
        changed, self._changed = self._changed, {}
        return {place: self.conditions.get(place) for place in changed}


class MapView:
    """Lays the open incidents over the rules' conditions."""

    def __init__(self) -> None:
        self.conditions: dict[str, Condition] = {}
        self._at: dict[str, dict[str, TrackedIncident]] = {}
        self._place_of: dict[str, str] = {}

    def update(
        self, incidents: Iterable[TrackedIncident], board: Board, places: Iterable[str]
    ) -> dict[str, Condition | None]:
        """Take the incidents and the board's places that have changed. Return what is now at each of those places."""
        changed: dict[str, Condition | None] = dict.fromkeys(places)
        for incident in incidents:
            if (before := self._place_of.pop(incident.id, None)) is not None:
                del self._at[before][incident.id]
                changed[before] = None
            if incident.status in ACTIVE:
                self._at.setdefault(incident.place, {})[incident.id] = incident
                self._place_of[incident.id], changed[incident.place] = incident.place, None
        for place in changed:
            if not (here := self._at.get(place)):
                self._at.pop(place, None)
            if now := _condition(here.values()) if here else board.conditions.get(place):
                changed[place] = self.conditions[place] = now
            else:
                self.conditions.pop(place, None)
        return changed


def _condition(incidents: Iterable[TrackedIncident]) -> Condition:
    """Return the incidents at one place as one condition, with the latest jam and the latest of any other type."""
    *_, last = ordered = sorted(incidents, key=lambda each: (each.updated, each.id))
    now = Condition(
        place=last.place,
        road=last.road,
        lat=last.lat,
        lon=last.lon,
        precision_m=last.precision_m,
        time=to_ms(last.updated),
        people=max(each.people for each in ordered),
        posts=list(dict.fromkeys(post for each in ordered for post in each.posts)),
    )
    for each in ordered:
        if each.type == "jam":
            now.level, now.level_since, now.level_until = each.level, to_ms(each.started), to_ms(each.expires)
        else:
            now.incident, now.incident_since, now.incident_until = each.type, to_ms(each.started), to_ms(each.expires)
    return now


def _end(time: int, lasts: int | None) -> int:
    end = time + (lasts or _HOUR)
    return end if time < end < LAST_TIME else max(time, min(end, LAST_TIME))


def post_ids(selected: Any) -> list[str]:
    """Return the ids that a rule selected, which may be one or a list."""
    ids = cast(list[Any], selected) if isinstance(selected, list) else [selected]
    return [*{str(post): None for post in ids if post is not None}]
