"""Java's date formats, such as `yyyy-MM-dd HH:mm`."""

import calendar
import re
from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import pairwise
from zoneinfo import ZoneInfo

from dateutil.relativedelta import SA, relativedelta

PART = re.compile(r"'((?:[^']|'')+)'|''|([A-Za-z])\2*|.", re.DOTALL)
WEEK_END = relativedelta(weekday=SA)
"""As in Java's American calendar, a week starts on Sunday, and the first of a year is the one with 1 January."""

NUMBERS: dict[str, Callable[[datetime], int]] = {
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


@lru_cache(256)
def parts(form: str) -> list[tuple[str, str]]:
    """Each part's letter, which is "" for plain text, and its text."""
    found = [(part[2] or "", part[0] if part[2] else (part[1] or part[0][0])) for part in PART.finditer(form)]
    for letter in (letter for letter, _ in found if letter and letter not in NUMBERS | WORDS):
        raise ValueError(f"'{letter}' is not one of the letters {', '.join(sorted({*NUMBERS, *''.join(WORDS)}))}")
    return [(letter, text.replace("''", "'")) for letter, text in found]


def is_number(letter: str, text: str) -> bool:
    return letter in NUMBERS and not text.startswith("MMM")


def zone(name: str) -> tzinfo:
    """A name such as Asia/Colombo, or an offset."""
    offset = re.fullmatch(r"(?:GMT|UTC)?([-+]\d\d):?(\d\d)?", name)
    given = datetime.strptime(offset[1] + (offset[2] or "00"), "%z").tzinfo if offset else None
    return given or ZoneInfo("UTC" if name == "Z" else name)


def write(moment: datetime, form: str) -> str:
    def shown(letter: str, text: str) -> str:
        if is_number(letter, text):
            digits = str(NUMBERS[letter](moment)).zfill(len(text))
            return digits[-2:] if text in ("yy", "YY") else digits
        word = moment.strftime(WORDS.get(text[:4]) or WORDS[letter]) if letter else text
        if letter == "X":
            return "Z" if word == "+0000" else word[:3] + {"X": "", "XX": word[3:]}.get(text, f":{word[3:]}")
        return word

    return "".join(shown(*part) for part in parts(form))


@lru_cache(256)
def reader(form: str) -> re.Pattern[str]:
    """A number may have any length, unless another follows it at once."""

    def pattern(letter: str, text: str, following: tuple[str, str]) -> str:
        if is_number(letter, text):
            return rf"(?P<{letter}>\d{{{len(text)}}})" if is_number(*following) else rf"(?P<{letter}>\d+)"
        if letter in ("z", "Z", "X"):
            return r"(?P<zone>[A-Za-z]*[-+]\d\d(?::?\d\d)?|[A-Za-z/_]+)"
        return f"(?P<{letter}>[A-Za-z]+)" if letter else re.escape(text)

    return re.compile("".join(pattern(*part, following) for part, following in pairwise([*parts(form), ("", "")])))


def parse(text: str, form: str, usual: tzinfo) -> datetime:
    """As lenient as Java: what follows the date is ignored, and a field that is too large runs over into the next."""
    if not (found := reader(form).match(text)):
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
