"""Quartz's cron expressions, in UTC: second, minute, hour, day, month, weekday, and an optional year."""

from calendar import monthrange
from datetime import UTC, datetime
from itertools import product

from .clock import NEVER

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
FIELDS = ((0, 59, ()), (0, 59, ()), (0, 23, ()), (1, 31, ()), (1, 12, MONTHS), (1, 7, WEEKDAYS), (1970, 2199, ()))


class Cron:
    def __init__(self, text: str) -> None:
        """Raises ValueError if the text is no cron expression."""
        fields = text.lower().split()
        if len(fields) not in (6, 7):
            raise ValueError("it needs six or seven fields, the seconds first")
        allowed = [values(field, *limits) for field, limits in zip([*fields, "*"], FIELDS, strict=False)]
        self.seconds, self.minutes, self.hours, self.days, self.months, self.weekdays, self.years = allowed

    def after(self, now: int) -> int:
        for year, month in product(self.years, self.months):
            first_weekday, length = monthrange(year, month)
            start = int(datetime(year, month, 1, tzinfo=UTC).timestamp())
            for day in self.days if (start + length * 86_400) * 1000 > now else ():
                if day <= length and (first_weekday + day) % 7 + 1 in self.weekdays:
                    midnight = start + (day - 1) * 86_400
                    if (second := self.second_of_day(now // 1000 - midnight)) is not None:
                        return (midnight + second) * 1000
        return NEVER

    def second_of_day(self, after: int) -> int | None:
        hours = (hour * 3600 for hour in self.hours if hour * 3600 + 3599 > after)
        minutes = (hour + minute * 60 for hour in hours for minute in self.minutes if hour + minute * 60 + 59 > after)
        return next((minute + s for minute in minutes for s in self.seconds if minute + s > after), None)


def values(field: str, low: int, high: int, names: tuple[str, ...]) -> list[int]:
    def number(word: str) -> int:
        if word in names:
            return names.index(word) + 1
        if not word.isdecimal() or not low <= int(word) <= high:
            raise ValueError(f"'{word}' is not a number from {low} to {high} (L, W and # are not supported)")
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
