"""Alerts, each kept once."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

from msgspec import Struct, json

from ..model.times import to_ms
from .bulk import EACH, insert, listed, select
from .database import Db
from .paging import Count, Cursor, commonest

FACETS = ("rule", "place", "level", "incident")


class Alert(Struct, kw_only=True, gc=False):
    id: str  # Made from the rule, the key and the time, so the same in every run.
    time: datetime
    rule: str
    key: str
    message: str
    place: str | None = None
    lat: float | None = None
    lon: float | None = None
    level: str | None = None
    incident: str | None = None
    posts: list[str] = []  # The ids of the posts behind it.
    fields: dict[str, Any] = {}  # Whatever else the rule selected.
    acknowledged: bool = False


class AlertFilter(Struct, kw_only=True, frozen=True):
    """An alert must meet every part that is given, with any one of its values. `until` is exclusive."""

    rules: Sequence[str] = ()
    places: Sequence[str] = ()
    levels: Sequence[str] = ()
    incidents: Sequence[str] = ()
    acknowledged: bool | None = None
    since: int | None = None
    until: int | None = None

    @property
    def chosen(self) -> dict[str, Sequence[str]]:
        return dict(zip(FACETS, (self.rules, self.places, self.levels, self.incidents), strict=True))


_decode = json.Decoder(Alert).decode


def add(db: Db, alerts: Sequence[Alert]) -> list[Alert]:
    """Returns those that were not there yet."""
    if not alerts:
        return []
    (last,) = db.execute("SELECT coalesce(max(key), 0) FROM alerts").fetchone()
    rows = [
        (None, to_ms(a.time), a.id, a.rule, a.place, a.level, a.incident, False, json.encode(a).decode())
        for a in alerts
    ]
    if insert(db, "IGNORE INTO alerts", rows) == len(rows):
        return list(alerts)
    first = {alert.id: alert for alert in reversed(alerts)}
    return [first[name] for _, name in sorted(select(db, "key, id", "FROM alerts WHERE key > ?", last))]


def latest(db: Db, limit: int) -> list[Alert]:
    """Oldest first."""
    rows = select(db, "key, alert", "FROM (SELECT key, alert FROM alerts ORDER BY key DESC LIMIT ?)", limit)
    return [_decode(alert) for _, alert in sorted(rows)]


def by_id(db: Db, name: str) -> Alert | None:
    query = "SELECT alert FROM alerts WHERE key = (SELECT key FROM alerts WHERE id = ? ORDER BY time DESC)"
    return next((_decode(alert) for (alert,) in db.execute(query, (name,))), None)


def update(db: Db, alert: Alert) -> None:
    row = alert.acknowledged, json.encode(alert).decode(), to_ms(alert.time), alert.id
    db.execute("UPDATE alerts SET acknowledged = ?, alert = ? WHERE time = ? AND id = ?", row)


def remove(db: Db, alert: Alert) -> None:
    db.execute("DELETE FROM alerts WHERE time = ? AND id = ?", (to_ms(alert.time), alert.id))


def lines(db: Db, wanted: AlertFilter) -> Iterator[str]:
    """As JSON, oldest first, streaming."""
    where, values = _where(wanted)
    return (alert for (alert,) in db.execute(f"SELECT alert FROM alerts {where} ORDER BY time, key", values))


def each(db: Db, wanted: AlertFilter) -> Iterator[Alert]:
    return map(_decode, lines(db, wanted))


def page(db: Db, wanted: AlertFilter, limit: int, after: Cursor | None = None) -> tuple[list[Alert], Cursor | None]:
    """Newest first, and where the next page starts."""
    where, values = _where(wanted)
    if after:
        where, values = f"{where} AND time <= ? AND (time, key) < (?, ?)", [*values, after.time, *after]
    query = f"SELECT time, key, alert FROM alerts {where} ORDER BY time DESC, key DESC LIMIT ?"
    rows = sorted(select(db, "time, key, alert", f"FROM ({query})", *values, limit + 1), reverse=True)
    return [_decode(row[2]) for row in rows[:limit]], Cursor(*rows[limit - 1][:2]) if 0 < limit < len(rows) else None


def count(db: Db, wanted: AlertFilter) -> int:
    where, values = _where(wanted)
    return db.execute(f"SELECT count(*) FROM alerts {where}", values).fetchone()[0]


def counts(db: Db, wanted: AlertFilter) -> dict[str, Counter[str]]:
    """How many alerts have each value of each facet, leaving out that facet's own filter."""
    # One pass that lists the values is several times as quick as a GROUP BY for each, which sorts.
    lists: list[str] = []
    values: list[object] = []
    for facet in FACETS:
        where, some = _where(wanted, but=facet)
        lists.append(f"json_group_array({facet}) FILTER ({where} AND {facet} NOT NULL)")
        values += some
    where, some = _where(AlertFilter(since=wanted.since, until=wanted.until))
    found = db.execute(f"SELECT {', '.join(lists)} FROM alerts {where}", values + some).fetchone()
    return {facet: Counter(json.decode(each)) for facet, each in zip(FACETS, found, strict=True)}


def facets(db: Db, wanted: AlertFilter) -> dict[str, list[Count]]:
    return {facet: commonest(counted, wanted.chosen[facet]) for facet, counted in counts(db, wanted).items()}


def _where(wanted: AlertFilter, but: str = "") -> tuple[str, list[object]]:
    tests: dict[str, object] = {"time >= ?": wanted.since, "time < ?": wanted.until}
    tests["acknowledged = ?"] = wanted.acknowledged
    tests |= {f"{facet} IN {EACH}": listed(some) for facet, some in wanted.chosen.items() if some and facet != but}
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(["WHERE true", *given]), list(given.values())
