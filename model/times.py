"""Events count milliseconds since 1970, and people read dates."""

import re
from datetime import UTC, datetime, timedelta
from time import time_ns
from zoneinfo import ZoneInfo

from .errors import RoadpulseError

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)

LAST_TIME = 253_370_764_800_000
"""The year 9999, after which a time has no date."""


def to_ms(time: datetime) -> int:
    return (time - _EPOCH) // _MILLISECOND


def from_ms(milliseconds: int) -> datetime:
    return _EPOCH + milliseconds * _MILLISECOND


def now_ms() -> int:
    return time_ns() // 1_000_000


def parse_time(text: str | None, zone: str, *, end: bool = False) -> int | None:
    """Parse a time that a user has given into milliseconds. With `end`, a bare date means the end of its day."""
    if not text:
        return None
    try:
        if re.fullmatch(r"-?[0-9]{9,18}|0", text):
            time = int(text)
        else:
            given = datetime.fromisoformat(re.sub(r"(:[\d.]+) (?=\d\d:?\d\d$)", r"\1+", text))  # A bare + is a space.
            given += timedelta(days=end and len(text) <= len("2024-03-04"))
            time = to_ms(given if given.tzinfo else given.replace(tzinfo=ZoneInfo(zone)))
    except (ValueError, OverflowError):
        raise RoadpulseError(f"{text[:50]!a} is not a time. Write it as 2024-03-04 or 2024-03-04T07:30.") from None
    return max(0, min(time, LAST_TIME))


def parse_span(since: str | None, until: str | None, zone: str) -> tuple[int | None, int | None]:
    return parse_time(since, zone), parse_time(until, zone, end=True)
