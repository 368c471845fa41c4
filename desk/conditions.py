"""The state of each place now, as the rules' `Condition` stream tells it."""

from collections.abc import Iterable, Mapping
from typing import Any, cast

from msgspec import Struct
from msgspec.structs import replace

from ..transport.report import LEVEL_NAMES

_HOUR = 3_600_000


class Condition(Struct, kw_only=True, frozen=True, gc=False):
    """Times are milliseconds since 1970, on the rules' clock."""

    place: str
    road: str | None
    lat: float
    lon: float
    precision_m: float | None
    time: int  # Of the last report.
    level: str | None
    level_until: int  # 0 with no level.
    incident: str | None
    incident_until: int
    people: int
    posts: list[str]  # Oldest first.

    def at(self, time: int) -> "Condition | None":
        """What is left of it by then."""
        left = self if time < self.level_until else replace(self, level=None, level_until=0)
        left = left if time < left.incident_until else replace(left, incident=None, incident_until=0)
        return left if left.level or left.incident else None

    @property
    def next_change(self) -> int:
        return min(self.level_until or self.incident_until, self.incident_until or self.level_until)


class Board:
    def __init__(self, conditions: Iterable[Condition] = ()) -> None:
        self.conditions = {condition.place: condition for condition in conditions}
        self._changed: dict[str, None] = {}
        self._next_change = 0

    def note(self, time: int, row: Mapping[str, Any]) -> None:
        """What the row leaves unstated stays as it was, except that a clear road has no incident."""
        place, lat, lon = row["place"], row["lat"], row["lon"]
        level, incident = LEVEL_NAMES.get(row.get("level", 0)), row.get("incident")
        if place is None or lat is None or lon is None or not (level or incident):
            return
        level_until = time + (row.get("level_lasts") or _HOUR) if level else 0
        incident_until = time + (row.get("incident_lasts") or _HOUR) if incident else 0
        if before := self.conditions.get(place):
            if not level and time < before.level_until and before.level != "clear":
                level, level_until = before.level, before.level_until
            if not incident and time < before.incident_until:
                incident, incident_until = before.incident, before.incident_until
        if level == "clear":
            incident, incident_until = None, 0
        condition = self.conditions[place] = Condition(
            place=place,
            road=row.get("road"),
            lat=lat,
            lon=lon,
            precision_m=row.get("precision_m"),
            time=time,
            level=level,
            level_until=level_until,
            incident=incident,
            incident_until=incident_until,
            people=row.get("people") or 1,
            posts=post_ids(row.get("posts")),
        )
        self._changed[place] = None
        self._next_change = min(self._next_change, condition.next_change)

    def changes(self, now: int) -> dict[str, Condition | None]:
        """The places that have changed since the last call. None is one that has faded."""
        if now >= self._next_change:
            for place in [place for place, condition in self.conditions.items() if now >= condition.next_change]:
                self._changed[place] = None
                if left := self.conditions.pop(place).at(now):
                    self.conditions[place] = left
            self._next_change = min((condition.next_change for condition in self.conditions.values()), default=0)
        changed, self._changed = self._changed, {}
        return {place: self.conditions.get(place) for place in changed}


def post_ids(selected: Any) -> list[str]:
    """A rule may select one id, or a list of them."""
    ids = cast(list[Any], selected) if isinstance(selected, list) else [selected]
    return list(dict.fromkeys(str(post) for post in ids if post is not None))
