"""Days, weeks and months by a zone's clocks, and what each is compared with."""

from datetime import date, datetime, time, timedelta, tzinfo
from typing import Literal, NamedTuple

from ...model.errors import RoadpulseError
from ...model.times import from_ms, to_ms

Unit = Literal["day", "week", "month"]

_DAY = timedelta(days=1)


class Period(NamedTuple):
    """A day, a week from Monday, or a calendar month. With `cut`, only its part before that time."""

    unit: Unit
    first: date
    zone: tzinfo
    cut: int | None = None

    @classmethod
    def holding(cls, unit: Unit, day: date, zone: tzinfo) -> "Period":
        return cls(unit, day - _DAY * {"day": 0, "week": day.weekday(), "month": day.day - 1}[unit], zone)

    @property
    def days(self) -> list[date]:
        """All of its days, also those after the cut."""
        if self.unit == "month":
            return [day for number in range(31) if (day := self.first + number * _DAY).month == self.first.month]
        return [self.first + number * _DAY for number in range(7 if self.unit == "week" else 1)]

    @property
    def start(self) -> int:
        return to_ms(self._midnight(self.first))

    @property
    def end(self) -> int:
        """The first millisecond that it does not have."""
        return self.cut or to_ms(self._midnight(self.days[-1] + _DAY))

    @property
    def iso_name(self) -> str:
        """Such as "2015-01-13", "2015-W03" or "2015-01"."""
        return self.first.strftime({"day": "%Y-%m-%d", "week": "%G-W%V", "month": "%Y-%m"}[self.unit])

    def local(self, milliseconds: int) -> datetime:
        return from_ms(milliseconds).astimezone(self.zone)

    def up_to(self, clock: int) -> "Period":
        """Return as much of it as has gone by. What is stamped with the clock's own time has."""
        return self._replace(cut=clock + 1) if clock + 1 < self.end else self

    def before(self) -> "Period":
        """Return the period before, cut at the same day and time of day if this one is cut."""
        earlier = Period.holding(self.unit, self.first - _DAY, self.zone)
        if self.cut is None:
            return earlier
        # Arithmetic within one zone goes by the wall clock, so 08:00 stays 08:00 across a change to summer time.
        return earlier.up_to(to_ms(self.local(self.cut - 1) - (self.first - earlier.first)))

    def _midnight(self, day: date) -> datetime:
        return datetime.combine(day, time(), self.zone)


def choose(unit: Unit, when: str | None, clock: int, zone: tzinfo) -> Period:
    """Return the period that holds a date, or by default the clock. "last" is the one before that."""
    current = Period.holding(unit, from_ms(clock).astimezone(zone).date(), zone)
    if not when or when == "last":
        return current.before() if when else current.up_to(clock)
    try:
        day = date.fromisoformat(f"{when}-01" if unit == "month" and len(when) == len("2025-03") else when)
        if 1970 < day.year < 9999:
            return Period.holding(unit, day, zone).up_to(clock)
    except ValueError:
        pass
    raise RoadpulseError(f"{when[:50]!a} is not a date. Write any day of the {unit} as 2025-03-04, or write last.")
