"""The `time:` functions. Formats are Java's, such as `yyyy-MM-dd HH:mm`, and a time with no zone is in UTC."""

import calendar
import re
from collections.abc import Callable
from datetime import UTC, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dateutil.relativedelta import SA, relativedelta

from ...model.times import from_ms, to_ms
from .signature import Overload

PART = re.compile(r"'((?:[^']|'')+)'|''|([A-Za-z])\2*|.", re.DOTALL)
WEEK_END = relativedelta(weekday=SA)
"""As in Java's American calendar, a week starts on Sunday, and the first of a year is the one with 1 January."""

FIELDS: dict[str, Callable[[datetime], int]] = {
    "y": lambda moment: moment.year,
    "Y": lambda moment: (moment + WEEK_END).year,
    "M": lambda moment: moment.month,
    "w": lambda moment: ((moment + WEEK_END).timetuple().tm_yday + 6) // 7,
    "D": lambda moment: moment.timetuple().tm_yday,
    "d": lambda moment: moment.day,
    "u": lambda moment: moment.isoweekday(),
    "H": lambda moment: moment.hour,
    "k": lambda moment: moment.hour or 24,
    "K": lambda moment: moment.hour % 12,
    "h": lambda moment: moment.hour % 12 or 12,
    "m": lambda moment: moment.minute,
    "s": lambda moment: moment.second,
    "S": lambda moment: moment.microsecond // 1000,
}
WORDS = {"MMM": "%b", "MMMM": "%B", "E": "%a", "EEEE": "%A", "a": "%p", "z": "%Z", "Z": "%z", "X": "%z"}
MONTHS = [name.lower() for name in calendar.month_abbr]

DEFAULT = "yyyy-MM-dd HH:mm:ss.SSS"
TO_SECONDS = "yyyy-MM-dd HH:mm:ss"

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


@lru_cache(256)
def parts(form: str) -> list[tuple[str, str]]:
    """Split a format into (letter, text) pairs. The letter is "" for plain text."""
    found = [(part[2] or "", part[0] if part[2] else (part[1] or part[0][0])) for part in PART.finditer(form)]
    for letter in (letter for letter, _ in found if letter and letter not in FIELDS | WORDS):
        raise ValueError(f"'{letter}' is not one of the letters {', '.join(sorted({*FIELDS, *''.join(WORDS)}))}")
    return [(letter, text.replace("''", "'")) for letter, text in found]


def is_number(letter: str, text: str) -> bool:
    return letter in FIELDS and not text.startswith("MMM")


def zone(name: str) -> tzinfo:
    """Return the time zone for a name such as Asia/Colombo, or for an offset."""
    offset = re.fullmatch(r"(?:GMT|UTC)?([-+]\d\d):?(\d\d)?", name)
    given = datetime.strptime(offset[1] + (offset[2] or "00"), "%z").tzinfo if offset else None
    return given or ZoneInfo("UTC" if name == "Z" else name)


def format_time(moment: datetime, form: str) -> str:
    def shown(letter: str, text: str) -> str:
        if is_number(letter, text):
            digits = str(FIELDS[letter](moment)).zfill(len(text))
            return digits[-2:] if text in ("yy", "YY") else digits
        word = moment.strftime(WORDS.get(text[:4]) or WORDS[letter]) if letter else text
        if letter == "X":
            return "Z" if word == "+0000" else word[:3] + {"X": "", "XX": word[3:]}.get(text, f":{word[3:]}")
        return word

    return "".join(shown(*part) for part in parts(form))


@lru_cache(256)
def format_regex(form: str) -> re.Pattern[str]:
    """Return the regex that reads a format. A number may have any length, unless another follows it at once."""

    def pattern(letter: str, text: str, following: tuple[str, str]) -> str:
        if is_number(letter, text):
            return rf"(?P<{letter}>\d{{{len(text)}}})" if is_number(*following) else rf"(?P<{letter}>\d+)"
        if letter in ("z", "Z", "X"):
            return r"(?P<zone>[A-Za-z]*[-+]\d\d(?::?\d\d)?|[A-Za-z/_]+)"
        return f"(?P<{letter}>[A-Za-z]+)" if letter else re.escape(text)

    return re.compile("".join(pattern(*part, following) for part, following in pairwise([*parts(form), ("", "")])))


def parse_time(text: str, form: str, usual: tzinfo) -> datetime:
    """Parse a time as leniently as Java: what follows is ignored, and a field that is too large runs over."""
    if not (found := format_regex(form).match(text)):
        raise ValueError(f"{text!r} does not fit {form!r}")
    given = found.groupdict()

    def number(letters: str, missing: int = 0) -> int:
        return next((int(given[letter]) for letter in letters if letter in given), missing)

    year = number("yY", 1970)
    if year < 100 and "yyy" not in form:
        year += 1900 if year > 68 else 2000
    month = MONTHS.index(given["M"][:3].lower()) if given.get("M", "").isalpha() else number("M", 1)
    hour = number("HKhk") + 12 * (given.get("a", "").upper() == "PM" and "H" not in given)
    hour -= 12 * (number("h") == 12) + 24 * (number("k") == 24)
    start = datetime(year, 1, 1, tzinfo=zone(given["zone"]) if "zone" in given else usual)
    time = timedelta(hours=hour, minutes=number("m"), seconds=number("s"), milliseconds=number("S"))
    return start + relativedelta(months=month - 1) + timedelta(days=number("dD", 1) - 1) + time


def to_datetime(when: str | int, form: str = DEFAULT) -> datetime:
    return from_ms(when) if isinstance(when, int) else parse_time(when, form, UTC).astimezone(UTC)


def milliseconds(when: str | int, form: str = DEFAULT) -> int:
    return to_ms(to_datetime(when, form))


def shift(sign: int) -> Callable[..., str]:
    def shifted(when: str | int, amount: int, unit: str, form: str = DEFAULT) -> str:
        moment = to_datetime(when, form) + STEPS[unit.lower()] * (sign * amount)
        return format_time(moment, form) if isinstance(when, str) else str(to_ms(moment))

    return shifted


def days_between(later: str | int, earlier: str | int, later_form: str = DEFAULT, earlier_form: str = DEFAULT) -> int:
    return int((to_datetime(later, later_form) - to_datetime(earlier, earlier_form)) / timedelta(days=1))


def reformat(when: str | int, target: str, source: str = DEFAULT) -> str:
    return format_time(to_datetime(when, source), target)


def extract(unit: str, when: str | int, form: str = DEFAULT) -> int | None:
    moment, unit = to_datetime(when, form), unit.lower()
    if unit == "quarter":
        return (moment.month + 2) // 3
    return FIELDS["w"](moment) if unit == "week" else getattr(moment, unit) if unit in STEPS else None


def extract_from_time(when: int, unit: str) -> int | None:
    return extract(unit, when)


def formatter(form: str, usual: str = DEFAULT) -> Callable[..., str]:
    def formatted(when: str | int, source: str = usual) -> str:
        return reformat(when, form, source)

    return formatted


def change_zone(when: str, form: str, target: str, source: str = "UTC") -> str:
    return format_time(parse_time(when, form, zone(source)).astimezone(zone(target)), form)


def in_zone(when: int, name: str = "UTC") -> str:
    return format_time(to_datetime(when).astimezone(zone(name)), TO_SECONDS)


def in_format(when: int, form: str = TO_SECONDS) -> str:
    return format_time(to_datetime(when), form)


def current(name: str, parameters: str, run: Callable[..., str]) -> Overload:
    return Overload(name, parameters, "string", run, takes_clock=True, stable=False)


FUNCTIONS = [
    Overload("currentTimeMillis", "", "long", int, may_fail=False, takes_clock=True, stable=False),
    current("time:currentDate", "", formatter("yyyy-MM-dd")),
    current("time:currentTime", "", formatter("HH:mm:ss")),
    current("time:currentTimestamp", "string?", in_zone),
    current("time:utcTimestamp", "format?", in_format),
    Overload("time:date", "string format?", "string", formatter("yyyy-MM-dd")),
    Overload("time:dateAdd", "string whole string format?", "string", shift(1)),
    Overload("time:dateAdd", "long whole string", "string", shift(1)),
    Overload("time:dateSub", "string whole string format?", "string", shift(-1)),
    Overload("time:dateSub", "long whole string", "string", shift(-1)),
    Overload("time:dateDiff", "string string format? format?", "long", days_between),
    Overload("time:dateDiff", "long long", "long", days_between),
    Overload("time:dateFormat", "string format format?", "string", reformat),
    Overload("time:dateFormat", "long format", "string", reformat),
    Overload("time:dayOfWeek", "string format?", "string", formatter("EEEE", usual="yyyy-MM-dd")),
    Overload("time:extract", "string string format?", "int", extract),
    Overload("time:extract", "long string", "int", extract_from_time),
    Overload("time:timestampInMilliseconds", "", "long", int, takes_clock=True, stable=False),
    Overload("time:timestampInMilliseconds", "string format?", "long", milliseconds),
    Overload("time:timezoneConvert", "string format string string?", "string", change_zone),
]
