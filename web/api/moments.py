"""Times as a request gives them."""

import re
from datetime import datetime, timedelta
from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import Query

from ...desk.limits import LAST_TIME
from ...model.errors import RoadpulseError
from ...model.times import to_ms

_FORMS = "An ISO date or time, in the region's zone unless it names one, or milliseconds since 1970."

Since = Annotated[str | None, Query(description=_FORMS)]
Until = Annotated[str | None, Query(description="The same. It is exclusive, but a bare date includes its day.")]
At = Annotated[str | None, Query(description=f"{_FORMS} By default, the rules' clock.")]


def instant(text: str | None, zone: str, *, end: bool = False) -> int | None:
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


def span(since: str | None, until: str | None, zone: str) -> tuple[int | None, int | None]:
    return instant(since, zone), instant(until, zone, end=True)
