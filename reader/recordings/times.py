"""Reads times as people and their tools write them."""

import re
from datetime import date, datetime, timedelta, timezone, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from dateutil import parser

from ...model.times import from_ms

_TIME = re.compile(
    r"""T?(?<![\d:+])(\d\d?):(\d\d)(?::(\d\d)(?:[.,](\d{1,6})\d*)?)?
        (?:\s*([AaPp])\.?\s?[Mm]\b\.?)?
        (?:\s*((?:UTC|GMT)?[+−-]\d\d?(?::?\d\d)?\b|[A-Z]\w+/[\w/+-]+|(?:[A-Z][\w.]*\ )+Time|[A-Z]{1,5}\b))?
        (?:\s*(?:\(.*\)|\[.*\]|UTC|GMT))?""",
    re.VERBOSE,
)
_DOTTED_TIME = re.compile(r"(\d,?[ T]\d\d?)\.(\d\d)(?:\.(\d\d))?(?![\d.])")  # After the date, as in Finland.
_WHOLE_HOUR = re.compile(r"(?<=[ ,]\d)(\d?)(?=\s?[AaPp]\.?[Mm]\b)")
_NUMBER = re.compile(r"\d{5,19}(?:[.,]\d+)?|\d\.\d{9,}[eE]\+?\d\d?")
_DAY_AND_MONTH = re.compile(r"(?<!\d)(\d\d?)([/.-]) ?(\d\d?)\2 ?(\d{4}|\d\d)(?!\d)")
_BESIDE_A_DATE = re.compile(r"\W*((mon|tue|wed|thu|fri|sat|sun)\w*)?\W*(at|on|um|à)?\W*(uhr|hrs|h)?", re.IGNORECASE)
_OFFSET = re.compile(r"(?:UTC|GMT)? ?([+−-])(\d\d?):?(\d\d)?")
_EXCEL_EPOCH = datetime(1899, 12, 30)  # noqa: DTZ001
# Those that mean one thing the world over, and the American ones that RFC 5322 fixes. IST and BST are neither,
# and CST is China's too.
_ABBREVIATIONS = {
    "Z": 0,
    "UT": 0,
    "UTC": 0,
    "GMT": 0,
    "WET": 0,
    "WEST": 1,
    "CET": 1,
    "CEST": 2,
    "EET": 2,
    "EEST": 3,
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "HST": -10,
    "WAT": 1,
    "SAST": 2,
    "EAT": 3,
    "MSK": 3,
    "PKT": 5,
    "SLST": 5.5,
    "WIB": 7,
    "SGT": 8,
    "HKT": 8,
    "PHT": 8,
    "JST": 9,
    "KST": 9,
    "AEST": 10,
    "AEDT": 11,
    "NZST": 12,
    "NZDT": 13,
}


def read_time(text: str, day_first: bool | None) -> tuple[datetime, str]:
    """Return the time, and the name of its zone if it is not yet in one. Raises ValueError or OverflowError."""
    if len(text) > 100:
        raise ValueError(text)
    if text[4:5] == "-" and text[13:14] != "." and not text.endswith(("M", "m")):
        try:
            return datetime.fromisoformat(text), ""
        except ValueError:
            pass
    return _other_time(text, day_first)


@lru_cache(maxsize=256)
def _other_time(text: str, day_first: bool | None) -> tuple[datetime, str]:
    """Read a time that is not ISO 8601. Many have no seconds, so a large file repeats them."""
    if _NUMBER.fullmatch(text):
        return _from_number(text), ""
    if not (found := _TIME.search(text) or _TIME.search(text := _with_colons(text))):
        return datetime.fromisoformat(text) if text[8:9] == "T" else _day(text, day_first), ""
    hours, minutes, seconds, fraction, half, zone = found.groups()
    hour = int(hours)
    if half and hour <= 12:
        hour = hour % 12 + (12 if half in "Pp" else 0)
    day = _day(f"{text[: found.start()]} {text[found.end() :]}", day_first)
    microseconds = int(fraction.ljust(6, "0")) if fraction else 0
    return datetime(day.year, day.month, day.day, hour, int(minutes), int(seconds or 0), microseconds), zone or ""  # noqa: DTZ001


def day_orders(text: str) -> tuple[bool, ...]:
    """Return the values of `day_first` that a date allows: both for 03/04/2021, and none if it is not in question."""
    if not (found := _DAY_AND_MONTH.search(text)):
        return ()
    first, second = int(found[1]), int(found[3])
    if first == second or max(first, second) > 31:
        return ()
    return (True,) * (second <= 12) + (False,) * (first <= 12)


@lru_cache(maxsize=256)
def zone_named(name: str) -> tzinfo | None:
    """Return the zone for Asia/Colombo, +05:30 or PDT. A spreadsheet turns +0530 into 530."""
    if name.upper() in _ABBREVIATIONS:
        return timezone(timedelta(hours=_ABBREVIATIONS[name.upper()]))
    try:
        if offset := _OFFSET.fullmatch(f"+{name}" if name.isdigit() else name):
            shift = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
            return timezone(shift if offset[1] == "+" else -shift)
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _with_colons(text: str) -> str:
    """Write 07.55 as 07:55, and 7 PM as 7:00 PM."""
    dotted = _DOTTED_TIME.sub(lambda found: ":".join(filter(None, found.groups())), text)
    return dotted if dotted != text else _WHOLE_HOUR.sub(r"\1:00", text)


def _from_number(text: str) -> datetime:
    number = float(text.replace(",", "."))
    if 30_000 < number < 80_000:
        return _EXCEL_EPOCH + timedelta(seconds=round(number * 86_400))
    if len(text) in (8, 12, 14) and text.startswith("20") and text.isdigit():
        return datetime.fromisoformat(f"{text[:8]}T{text[8:] or '00'}")
    for per_second in (1, 10**3, 10**6, 10**9):
        if 10**8 <= number / per_second < 10**10:
            return from_ms(round(number * 1000 / per_second))
    raise ValueError(text)


@lru_cache(maxsize=4096)
def _day(text: str, day_first: bool | None) -> datetime:
    """Read a date. Dates repeat, so the slow and tolerant parser sees each just once."""
    text = text.replace("·", " ").strip(" ,-|\u00a0\u202f")
    if _NUMBER.fullmatch(text):
        return _from_number(text)
    if found := _DAY_AND_MONTH.search(text):
        if not _BESIDE_A_DATE.fullmatch(text[: found.start()] + text[found.end() :]):
            raise ValueError(text)
        first, second, year = int(found[1]), int(found[3]), int(found[4])
        day, month = (first, second) if day_first else (second, first)
        return datetime.combine(date(year if year > 99 else 2000 + year, month, day), datetime.min.time())
    # The parser fills in what is missing from a default, so only a whole date comes out the same from two.
    one, other = (parser.parse(text, default=each, tzinfos=_refuse_zone) for each in (_EXCEL_EPOCH, datetime.min))  # noqa: DTZ901
    if one != other:
        raise ValueError(text)
    return one


def _refuse_zone(name: str | None, offset: int | None) -> None:
    """Refuse a zone that is still beside the date, since it belongs to a time that was not understood."""
    if name or offset is not None:
        raise ValueError(name)
