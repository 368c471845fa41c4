"""Events count milliseconds since 1970, and people read dates."""

from datetime import UTC, datetime, timedelta
from time import time_ns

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
