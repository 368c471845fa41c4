"""The `time:` functions. Formats are Java's, and a time with no zone is in UTC."""

import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from .signature import Function

DEFAULT = "yyyy-MM-dd HH:mm:ss.SSS"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
PART = re.compile(r"'([^']*)'|([A-Za-z])\2*|.", re.DOTALL)

LETTERS = "y yy M MMM MMMM d D H h m s S a E EEEE Z X z"
DIRECTIVES: dict[str, str] = dict(zip(LETTERS.split(), (f"%{letter}" for letter in "YymbBdjHIMSfpaAzzZ"), strict=True))

STEPS = {
    "second": relativedelta(seconds=1),
    "minute": relativedelta(minutes=1),
    "hour": relativedelta(hours=1),
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}


def directive(letters: str) -> str:
    return DIRECTIVES.get(letters[:4]) or DIRECTIVES[letters[0]]


def read(when: str | int, form: str = DEFAULT) -> datetime:
    if isinstance(when, int):
        return EPOCH + timedelta(milliseconds=when)
    pattern = PART.sub(lambda part: directive(part[0]) if part[2] else (part[1] or part[0][0]).replace("%", "%%"), form)
    moment = datetime.strptime(when, pattern)  # noqa: DTZ007
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def write(moment: datetime, form: str = DEFAULT) -> str:
    def field(part: re.Match[str]) -> str:
        if not part[2]:
            return part[1] or part[0][0]
        if part[2] == "X":
            return "Z"
        text = str(moment.microsecond // 1000) if part[2] == "S" else moment.strftime(directive(part[0]))
        return str(int(text)).zfill(len(part[0])) if text.isdigit() else text

    return PART.sub(field, form)


def milliseconds(when: str | int, form: str = DEFAULT) -> int:
    return (read(when, form) - EPOCH) // timedelta(milliseconds=1)


def shift(sign: int) -> Callable[..., str]:
    def shifted(when: str | int, amount: int, unit: str, form: str = DEFAULT) -> str:
        moment = read(when, form) + STEPS[unit.lower()] * (sign * amount)
        return write(moment, form) if isinstance(when, str) else str((moment - EPOCH) // timedelta(milliseconds=1))

    return shifted


def days_between(later: str | int, earlier: str | int, later_form: str = DEFAULT, earlier_form: str = DEFAULT) -> int:
    return int((read(later, later_form) - read(earlier, earlier_form)) / timedelta(days=1))


def reformat(when: str | int, target: str, source: str = DEFAULT) -> str:
    return write(read(when, source), target)


def extract(unit: str, when: str | int, form: str = DEFAULT) -> int | None:
    moment, unit = read(when, form), unit.lower()
    if unit == "quarter":
        return (moment.month + 2) // 3
    return moment.isocalendar().week if unit == "week" else getattr(moment, unit) if unit in STEPS else None


def extract_from_time(when: int, unit: str) -> int | None:
    return extract(unit, when)


def formatter(form: str) -> Callable[..., str]:
    def formatted(when: str | int, source: str = DEFAULT) -> str:
        return reformat(when, form, source)

    return formatted


def current(name: str, form: str) -> Function:
    return Function(name, "", "string", formatter(form), takes_clock=True, stable=False)


FUNCTIONS = [
    current("time:currentDate", "yyyy-MM-dd"),
    current("time:currentTime", "HH:mm:ss"),
    current("time:currentTimestamp", "yyyy-MM-dd HH:mm:ss"),
    current("time:utcTimestamp", "yyyy-MM-dd HH:mm:ss"),
    Function("time:date", "string string?", "string", formatter("yyyy-MM-dd")),
    Function("time:dateAdd", "string whole string string?", "string", shift(1)),
    Function("time:dateAdd", "long whole string", "string", shift(1)),
    Function("time:dateSub", "string whole string string?", "string", shift(-1)),
    Function("time:dateSub", "long whole string", "string", shift(-1)),
    Function("time:dateDiff", "string string string? string?", "int", days_between),
    Function("time:dateDiff", "long long", "int", days_between),
    Function("time:dateFormat", "string string string?", "string", reformat),
    Function("time:dateFormat", "long string", "string", reformat),
    Function("time:dayOfWeek", "string string?", "string", formatter("EEEE")),
    Function("time:extract", "string string string?", "int", extract),
    Function("time:extract", "long string", "int", extract_from_time),
    Function("time:timestampInMilliseconds", "", "long", int, takes_clock=True, stable=False),
    Function("time:timestampInMilliseconds", "string string?", "long", milliseconds),
]
