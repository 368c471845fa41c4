"""Quartz's cron expressions: second, minute, hour, day, month, weekday, and an optional year."""

import re
from calendar import monthrange
from collections.abc import Callable
from datetime import UTC, datetime, tzinfo
from itertools import product
from typing import NamedTuple

from ...model.times import from_ms, to_ms
from .clock import NEVER

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
SUNDAY, SATURDAY = 1, 7
HOUR = 3_600_000


class CronDay(NamedTuple):
    number: int
    weekday: int
    last: int  # The number of its month's last day.


class Cron:
    def __init__(self, text: str, zone: tzinfo = UTC) -> None:
        """Parse a cron expression, or raise `ValueError`."""
        self.zone = zone
        fields = text.lower().split()
        if len(fields) not in (6, 7):
            raise ValueError("it needs six or seven fields, the seconds first")
        self.seconds, self.minutes, self.hours = (
            values(fields[0], 0, 59),
            values(fields[1], 0, 59),
            values(fields[2], 0, 23),
        )
        self.is_day, self.is_weekday = day_rule(fields[3]), weekday_rule(fields[5])
        self.months, self.years = values(fields[4], 1, 12, MONTHS), values([*fields, "*"][6], 1970, 2199)

    def after(self, now: int) -> int:
        """Return the next time that fits, on the zone's clocks.

        When they change, a time that is skipped comes an hour late, and one that is repeated comes once. An expression
        for every hour keeps its beat.
        """
        local = from_ms(min(max(now, -24 * HOUR), 2**43)).astimezone(self.zone)
        wall = to_ms(local.replace(tzinfo=UTC))
        offset = wall - to_ms(local)
        while (wall := self.after_in_utc(wall)) != NEVER:
            if len(self.hours) == 24 and wall - offset <= now + HOUR:
                return wall - offset
            if (time := to_ms(from_ms(wall).replace(tzinfo=self.zone))) > now:
                return time
        return NEVER

    def after_in_utc(self, now: int) -> int:
        for year, month in product(self.years, self.months):
            first_weekday, length = monthrange(year, month)
            start = int(datetime(year, month, 1, tzinfo=UTC).timestamp())
            for number in range(1, length + 1) if (start + length * 86_400) * 1000 > now else ():
                day, midnight = CronDay(number, (first_weekday + number) % 7 + 1, length), start + (number - 1) * 86_400
                if not (self.is_day(day) and self.is_weekday(day)):
                    continue
                if (second := self.second_of_day(now // 1000 - midnight)) is not None:
                    return (midnight + second) * 1000
        return NEVER

    def second_of_day(self, after: int) -> int | None:
        hours = (hour * 3600 for hour in self.hours if hour * 3600 + 3599 > after)
        minutes = (hour + minute * 60 for hour in hours for minute in self.minutes if hour + minute * 60 + 59 > after)
        return next((minute + s for minute in minutes for s in self.seconds if minute + s > after), None)


def day_rule(field: str) -> Callable[[CronDay], bool]:
    """Parse the day field. `L` is the last day, `L-2` two before it, and `W` moves to the nearest working day."""
    if not (special := re.fullmatch(r"(?:l(?:-([0-9]+))?|([0-9]+)(?=w))(w?)", field)):
        allowed = values(field, 1, 31)
        return lambda day: day.number in allowed
    given = values(special[2], 1, 31)[0] if special[2] else None

    def fits(day: CronDay) -> bool:
        number = given or day.last - int(special[1] or 0)
        weekday = (day.weekday + number - day.number - 1) % 7 + 1
        if special[3] and weekday == SATURDAY:
            return day.number == (3 if number == 1 else number - 1)
        if special[3] and weekday == SUNDAY:
            return day.number == (number - 2 if number == day.last else number + 1)
        return day.number == number

    return fits


def weekday_rule(field: str) -> Callable[[CronDay], bool]:
    """Parse the weekday field. `FRI#3` is a month's third Friday, and `FRIL` or `6L` its last."""
    special = re.fullmatch(r"(\w+)(?:l|#([1-5]))", field)
    allowed = values(special[1] if special else "sat" if field == "l" else field, 1, 7, WEEKDAYS)

    def is_in_week(day: CronDay) -> bool:
        return not special or ((day.number + 6) // 7 == int(special[2]) if special[2] else day.number + 7 > day.last)

    return lambda day: day.weekday in allowed and is_in_week(day)


def values(field: str, low: int, high: int, names: tuple[str, ...] = ()) -> list[int]:
    def number(word: str) -> int:
        if word in names:
            return names.index(word) + 1
        if not word.isdecimal() or not low <= int(word) <= high:
            raise ValueError(f"'{word}' is not a number from {low} to {high}")
        return int(word)

    found: set[int] = set()
    for part in field.split(","):
        span, _, step = part.partition("/")
        start, _, stop = span.partition("-")
        first = low if span in ("*", "?", "") else number(start)
        last = number(stop) if stop else high if step or span in ("*", "?") else first
        if step and not (step.isdecimal() and int(step)):
            raise ValueError(f"'{step}' is not a step")
        wrapped = range(first, last + 1) if first <= last else [*range(first, high + 1), *range(low, last + 1)]
        found.update(wrapped[:: int(step or 1)])
    return sorted(found)
