"""The `time:` functions. Formats are Java's, and a time with no zone is in UTC."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

from dateutil.relativedelta import relativedelta

from .formats import NUMBERS, parse, write, zone
from .signature import Function

DEFAULT = "yyyy-MM-dd HH:mm:ss.SSS"
TO_SECONDS = "yyyy-MM-dd HH:mm:ss"
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)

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


def read(when: str | int, form: str = DEFAULT) -> datetime:
    return EPOCH + timedelta(milliseconds=when) if isinstance(when, int) else parse(when, form, UTC).astimezone(UTC)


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
    return NUMBERS["w"](moment) if unit == "week" else getattr(moment, unit) if unit in STEPS else None


def extract_from_time(when: int, unit: str) -> int | None:
    return extract(unit, when)


def formatter(form: str, usual: str = DEFAULT) -> Callable[..., str]:
    def formatted(when: str | int, source: str = usual) -> str:
        return reformat(when, form, source)

    return formatted


def change_zone(when: str, form: str, target: str, source: str = "UTC") -> str:
    return write(parse(when, form, zone(source)).astimezone(zone(target)), form)


def in_zone(when: int, name: str = "UTC") -> str:
    return write(read(when).astimezone(zone(name)), TO_SECONDS)


def in_format(when: int, form: str = TO_SECONDS) -> str:
    return write(read(when), form)


def current(name: str, parameters: str, run: Callable[..., str]) -> Function:
    return Function(name, parameters, "string", run, takes_clock=True, stable=False)


FUNCTIONS = [
    current("time:currentDate", "", formatter("yyyy-MM-dd")),
    current("time:currentTime", "", formatter("HH:mm:ss")),
    current("time:currentTimestamp", "string?", in_zone),
    current("time:utcTimestamp", "format?", in_format),
    Function("time:date", "string format?", "string", formatter("yyyy-MM-dd")),
    Function("time:dateAdd", "string whole string format?", "string", shift(1)),
    Function("time:dateAdd", "long whole string", "string", shift(1)),
    Function("time:dateSub", "string whole string format?", "string", shift(-1)),
    Function("time:dateSub", "long whole string", "string", shift(-1)),
    Function("time:dateDiff", "string string format? format?", "long", days_between),
    Function("time:dateDiff", "long long", "long", days_between),
    Function("time:dateFormat", "string format format?", "string", reformat),
    Function("time:dateFormat", "long format", "string", reformat),
    Function("time:dayOfWeek", "string format?", "string", formatter("EEEE", usual="yyyy-MM-dd")),
    Function("time:extract", "string string format?", "int", extract),
    Function("time:extract", "long string", "int", extract_from_time),
    Function("time:timestampInMilliseconds", "", "long", int, takes_clock=True, stable=False),
    Function("time:timestampInMilliseconds", "string format?", "long", milliseconds),
    Function("time:timezoneConvert", "string format string string?", "string", change_zone),
]
