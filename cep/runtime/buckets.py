"""An incremental aggregation's buckets: its groups for each second, minute, hour, day, month and year."""

import logging
import re
from bisect import bisect_left
from collections.abc import Hashable
from dataclasses import dataclass, field
from datetime import datetime, tzinfo
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from dateutil.relativedelta import relativedelta

from ...model.times import from_ms, to_ms
from .aggregates import Group

log = logging.getLogger(__name__)

GRANULARITIES = ("second", "minute", "hour", "day", "month", "year")
ABBREVIATIONS = {"sec": "second", "min": "minute", "h": "hour"}
FIRST_VALUES: dict[str, Any] = {"second": 0, "minute": 0, "hour": 0, "day": 1, "month": 1}

TIME = re.compile(r"(\d{4})-([\d*]{2})-([\d*]{2}) ([\d*]{2}):([\d*]{2}):([\d*]{2})(?: ([-+]\d\d:\d\d))?", re.ASCII)
TIME_FORM = "'2025-03-04 07:30:00', with or without an offset such as ' +05:30'"


GroupsByKey = dict[Hashable, Group]


@dataclass(slots=True)
class Bucket:
    """The groups of one stretch of time, by key."""

    start: int
    earliest: int  # The start of the finest bucket that its earliest event went to.
    groups: GroupsByKey = field(default_factory=GroupsByKey)


START = attrgetter("start")


def granularity(word: str) -> str | None:
    """Return the name in GRANULARITIES for a word such as `sec` or `Hours`."""
    name = ABBREVIATIONS.get(word.lower()) or word.lower().removesuffix("s")
    return name if name in GRANULARITIES else None


@lru_cache(64)
def minute_starts(minute: int, zone: tzinfo) -> dict[str, int]:
    """Return when the minute, hour, day, month and year began, for a minute counted from 1970."""
    local, starts = from_ms(minute * 60_000).astimezone(zone), dict[str, int]()
    for name, (finer, first) in zip(GRANULARITIES[1:], FIRST_VALUES.items(), strict=True):
        starts[name] = to_ms(local := local.replace(**{finer: first}))
    return starts


def parse_span(text: str, zone: tzinfo) -> tuple[int, int]:
    """Return the start and the end of a second, or of a longer time whose finer fields are `**`."""
    found = TIME.fullmatch(text.strip())
    fields = list(found.groups()[:6]) if found else []
    while fields and fields[-1] == "**":
        fields.pop()
    if not found or not "".join(fields).isdigit():
        raise ValueError(f"{text[:40]!r} is not a time like {TIME_FORM}, or like '2025-03-** **:**:**'")
    unit: dict[str, Any] = {f"{GRANULARITIES[-len(fields)]}s": 1}
    fields += ["", "01", "01", "00", "00", "00"][len(fields) :]
    start = datetime.fromisoformat("{}-{}-{}T{}:{}:{}".format(*fields) + (found[7] or ""))
    start = start if start.tzinfo else start.replace(tzinfo=zone)
    return to_ms(start), to_ms(start + relativedelta(**unit))


def parse_instant(time: int | str | None, zone: tzinfo) -> int:
    if time is None or (isinstance(time, str) and "*" in time):
        raise ValueError(f"a time is a long, or is written {TIME_FORM}, and cannot be {time or 'null'}")
    return parse_span(time, zone)[0] if isinstance(time, str) else time


class BucketRules(NamedTuple):
    """What an aggregation's definition says of its buckets."""

    name: str
    retention: dict[str, int | None]  # By granularity. None is for ever.
    purge_interval: int
    zone: tzinfo
    has_own_time: bool  # `aggregate by`: then `within` places a bucket at its earliest event, and not at its start.

    def read_within(self, *times: Any) -> tuple[int, int]:
        """Return the start and the end that `within` gives, or raise `ValueError`."""
        if len(times) == 1:
            return parse_span(str(times[0]), self.zone)
        start, end = (parse_instant(time, self.zone) for time in times)
        if start >= end:
            raise ValueError("the start of 'within' must be before its end")
        return start, end

    def read_per(self, word: str | None) -> str:
        """Return the granularity that `per` names, or raise `ValueError`."""
        if (name := granularity(word or "")) not in self.retention:
            raise ValueError(f"'per' must be {' or '.join(f'{name}s' for name in self.retention)}, not {word!r:.40}")
        return name


@dataclass(slots=True)
class BucketStore:
    """Each event goes to one bucket of every granularity, so a late one needs no care of its own.

    No timer purges it. Before it is used, it drops what the latest purge that was due would have dropped.
    """

    next_purge: int
    buckets: dict[str, list[Bucket]] = field(default_factory=lambda: {name: [] for name in GRANULARITIES})  # In order.
    time: int = 0  # The latest event's, in milliseconds.
    second: int | None = None  # The second whose buckets are `current`.
    current: list[GroupsByKey] = field(default_factory=list[GroupsByKey])

    def at(self, rules: BucketRules, now: int, time: int | str | None) -> list[GroupsByKey]:
        """Return the groups of each bucket that this time is in. A time that cannot be read is logged."""
        if now >= self.next_purge:
            self.purge(rules, now)
        try:
            self.time = time if isinstance(time, int) else parse_instant(time, rules.zone)
            if (second := self.time // 1000) != self.second:
                starts = minute_starts(second // 60, rules.zone) | {"second": second * 1000}
                finest = starts[next(iter(rules.retention))]
                self.current = [open_bucket(self.buckets[name], starts[name], finest) for name in rules.retention]
                self.second = second
        except (ValueError, OverflowError) as error:
            log.warning("Aggregation %s leaves out an event whose time is %r: %s", rules.name, time, error)
            return []
        return self.current

    def between(self, rules: BucketRules, now: int, per: str | None, *within: Any) -> list[Bucket]:
        """Return the buckets of one granularity that are within a time. A request that is wrong is logged."""
        if now >= self.next_purge:
            self.purge(rules, now)
        try:
            name, (start, end) = rules.read_per(per), rules.read_within(*within)
        except (ValueError, OverflowError) as error:
            log.warning("Aggregation %s gives no rows: %s", rules.name, error)
            return []
        buckets, time = self.buckets[name], attrgetter("earliest") if rules.has_own_time else START
        return buckets[bisect_left(buckets, start, key=time) : bisect_left(buckets, end, key=time)]

    def purge(self, rules: BucketRules, now: int) -> None:
        due = now - (now - self.next_purge) % rules.purge_interval
        self.next_purge, self.second = due + rules.purge_interval, None
        for name, retention in rules.retention.items():
            if retention is not None:
                del self.buckets[name][: bisect_left(self.buckets[name], due - retention, key=START)]


def open_bucket(buckets: list[Bucket], start: int, finest_start: int) -> GroupsByKey:
    """Return the groups of the bucket with this start, and make it if need be."""
    at = len(buckets) - 1 if buckets and buckets[-1].start == start else bisect_left(buckets, start, key=START)
    if at == len(buckets) or buckets[at].start != start:
        buckets.insert(at, Bucket(start, finest_start))
    buckets[at].earliest = min(buckets[at].earliest, finest_start)
    return buckets[at].groups
