"""A watch: a named route or area that someone follows, maybe only at certain hours."""

import re
import secrets
import unicodedata
from collections.abc import Sequence
from datetime import date, timedelta, tzinfo
from typing import Any, Literal, get_args

from msgspec import Struct, field

from .errors import RoadpulseError
from .times import from_ms

Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
DAYS: tuple[Day, ...] = get_args(Day)

Line = list[tuple[float, float]]
"""Points, each as longitude and latitude."""

_TIME = re.compile(r"([01]?[0-9]|2[0-3]):([0-5][0-9])|24:00")
_MINUTE, _DAY = timedelta(minutes=1), timedelta(days=1)
_WEEK = 7 * 1440  # In minutes.


class Shape(Struct):
    """A GeoJSON geometry."""

    type: Literal["Point", "LineString", "Polygon"]
    coordinates: list[Any]


class PlaceCircle(Struct):
    lat: float
    lon: float
    radius_m: int


class Watch(Struct, kw_only=True):
    """It has any of `roads`, `places` and `shapes`. With no `hours` or `days`, it holds at all times."""

    id: str
    name: str
    key: str = field(default_factory=lambda: secrets.token_hex(12))  # The secret in its link. An id can be guessed.
    roads: list[str] = []
    places: list[str] = []
    shapes: list[Shape] = []
    distance_m: int = 300  # How far to each side of a line or a point it reaches.
    hours: list[str] = []  # Such as "07:00-09:30".
    days: list[Day] = []
    road_lines: list[Line] = []  # Where the region has the roads.
    circles: list[PlaceCircle] = []  # And the places.


def watch_id(name: str) -> str:
    """Return the id of the watch with this name: "School run" is "school-run". An id gives itself."""
    letters = unicodedata.normalize("NFKC", name).casefold()
    return "-".join("".join(each if unicodedata.category(each)[0] in "LMN" else " " for each in letters).split())


def parse_clock(text: str) -> timedelta:
    """Parse a time of day, such as "07:30", into the time since midnight."""
    if not (found := _TIME.fullmatch(text.strip())):
        raise RoadpulseError(f"{text[:30]!r} is not a time of day. Write it as 07:30 or 17:00.")
    return timedelta(hours=int(found[1] or 24), minutes=int(found[2] or 0))


def parse_hours(text: str) -> tuple[timedelta, timedelta]:
    """Parse "07:00-09:30" into its start and its end. An end that is before the start is on the next day."""
    parts = re.split("[-–]", text)
    if len(parts) != 2:
        raise RoadpulseError(f"{text[:30]!r} is not a span of hours. Write it as 07:00-09:30.")
    start, end = parse_clock(parts[0]) % _DAY, parse_clock(parts[1])
    if start == end:
        raise RoadpulseError(f"The hours {text} start and end at once. For the whole day, give no hours.")
    return start, end if end > start else end + _DAY


class WeeklyHours:
    """When a watch holds, by the clocks of a zone. Hours that pass midnight belong to the day on which they start."""

    def __init__(self, hours: Sequence[str], days: Sequence[Day], zone: tzinfo) -> None:
        self.zone = zone
        self._days = days or DAYS
        minutes = bytearray(2 * _WEEK)
        for day in map(DAYS.index, self._days):
            for start, end in [*map(parse_hours, hours)] or [(timedelta(), _DAY)]:
                first, last = ((day * _DAY + each) // _MINUTE for each in (start, end))
                minutes[first:last] = b"\1" * (last - first)
        self.week = bytes(map(max, minutes[:_WEEK], minutes[_WEEK:]))
        """A byte for each minute from Monday 00:00, which is 1 where it holds."""

    def has_day(self, day: date) -> bool:
        return DAYS[day.weekday()] in self._days

    def holds(self, first: int, last: int | None = None) -> bool:
        """Tell whether it holds at a time, or at some time from the first to the last. Times are milliseconds."""
        start = self._minute(first)
        length = max(self._minute(last) - start, 0) + 1 if last else 1
        start %= _WEEK
        return (
            self.week.find(1, start, start + length) >= 0 or self.week.find(1, 0, max(start + length - _WEEK, 0)) >= 0
        )

    def _minute(self, time: int) -> int:
        """Return what the zone's clocks show, as minutes since a Monday."""
        local = from_ms(time).astimezone(self.zone)
        return (local.toordinal() - 1) * 1440 + local.hour * 60 + local.minute
