"""Alerts, each kept once."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, json

from ..model.alerts import Alert
from ..model.errors import NotFoundError
from ..model.times import to_ms
from . import outbox
from .sql import EACH, Count, Cursor, Db, commonest, insert, last_key, listed, select

FACETS = ("rule", "place", "level", "incident")

_LATEST_REPORT = 2 * 86_400_000  # An alert that a late report raises has that report's time, and may name later posts.
_COLUMNS = (
    "key id time rule subject message place lat lon level incident posts fields acknowledged incident_id withdrawn"
)


class AlertFilter(Struct, kw_only=True, frozen=True):
    """Chooses alerts. One must meet every part that is given, with any one of its values. `until` is exclusive."""

    rules: Sequence[str] = ()
    places: Sequence[str] = ()
    levels: Sequence[str] = ()
    incidents: Sequence[str] = ()
    incident_ids: Sequence[str] = ()
    acknowledged: bool | None = None
    withdrawn: bool | None = None
    since: int | None = None
    until: int | None = None
    among: Sequence[int] | None = None  # Their keys.

    @property
    def chosen(self) -> dict[str, Sequence[str]]:
        return dict(zip(FACETS, (self.rules, self.places, self.levels, self.incidents), strict=True))


_decode = json.Decoder(Alert).decode


def add(db: Db, alerts: Sequence[Alert]) -> list[Alert]:
    """Store alerts and queue their notifications. Return those that were not there yet."""
    if not alerts:
        return []
    last, count = last_key(db, "alerts"), write(db, [(None, alert) for alert in alerts])
    outbox.add_alerts(db, after=last)
    return list(alerts) if count == len(alerts) else [alert for _, alert in after(db, last, count)]


def write(db: Db, alerts: Sequence[tuple[int | None, Alert]]) -> int:
    """Store alerts under these keys, or the next free ones. Return how many were not there yet."""
    rows = [
        (
            *(key, a.id, to_ms(a.time), a.rule, a.key, a.message, a.place, a.lat, a.lon, a.level, a.incident),
            *(listed(a.posts), json.encode(a.fields).decode(), +a.acknowledged, a.incident_id, +a.withdrawn),
        )
        for key, a in alerts
    ]
    return insert(db, "IGNORE INTO alerts", _COLUMNS, rows)


def after(db: Db, key: int, limit: int) -> list[tuple[int, Alert]]:
    """Return the alerts that were stored after this key, each with its own."""
    return where(db, "key > ? ORDER BY key LIMIT ?", key, limit)


def where(db: Db, test: str, *parameters: object) -> list[tuple[int, Alert]]:
    """Return the alerts that meet a test in SQL, each with its key."""
    return [
        (key, _decode(alert)) for key, alert in db.execute(f"SELECT key, alert FROM alerts WHERE {test}", parameters)
    ]


def resting_on(db: Db, post_ids: Iterable[str], since: int) -> list[tuple[int, Alert]]:
    """Return the alerts that name one of these posts, the first of which was posted at `since`."""
    test = f"time >= ? AND EXISTS (SELECT 1 FROM json_each(posts) WHERE value IN {EACH})"
    return where(db, test, since - _LATEST_REPORT, listed(post_ids))


def latest(db: Db, limit: int) -> list[Alert]:
    """Return the last alerts to be stored, oldest first."""
    rows = select(db, "key, alert || ''", "FROM (SELECT key, alert FROM alerts ORDER BY key DESC LIMIT ?)", limit)
    return [_decode(alert) for _, alert in sorted(rows)]


def acknowledge(db: Db, alert_id: str, acknowledged: bool) -> Alert:
    """Mark an alert as seen or unseen, and return it."""
    if not (row := db.execute("SELECT key FROM alerts WHERE id = ? ORDER BY time DESC", (alert_id,)).fetchone()):
        raise NotFoundError("The store has no alert with that id.")
    db.execute("UPDATE alerts SET acknowledged = ? WHERE key = ?", (acknowledged, row[0]))
    return after(db, row[0] - 1, 1)[0][1]


def update(db: Db, key: int, alert: Alert) -> None:
    db.execute("DELETE FROM alerts WHERE key = ?", (key,))
    write(db, [(key, alert)])


def lines(db: Db, wanted: AlertFilter) -> Iterator[str]:
    """Yield the matching alerts as JSON, oldest first."""
    test, values = condition(wanted)
    return (alert for (alert,) in db.execute(f"SELECT alert FROM alerts {test} ORDER BY time, key", values))


def page(db: Db, wanted: AlertFilter, limit: int, after: Cursor | None = None) -> tuple[list[Alert], Cursor | None]:
    """Return a page of alerts, newest first, and where the next page starts."""
    test, values = condition(wanted)
    if after:
        test, values = f"{test} AND time <= ? AND (time, key) < (?, ?)", [*values, after.time, *after]
    query = f"SELECT time, key, alert FROM alerts {test} ORDER BY time DESC, key DESC LIMIT ?"
    rows = sorted(select(db, "time, key, alert || ''", f"FROM ({query})", *values, limit + 1), reverse=True)
    return [_decode(row[2]) for row in rows[:limit]], Cursor(*rows[limit - 1][:2]) if 0 < limit < len(rows) else None


def count(db: Db, wanted: AlertFilter) -> int:
    test, values = condition(wanted)
    return db.execute(f"SELECT count(*) FROM alerts {test}", values).fetchone()[0]


def counts(db: Db, wanted: AlertFilter) -> dict[str, Counter[str]]:
    """Count the alerts that have each value of each facet, leaving out that facet's own filter."""
    # One pass that lists the values is several times as quick as a GROUP BY for each, which sorts.
    lists: list[str] = []
    values: list[object] = []
    for facet in FACETS:
        test, some = condition(wanted, but=facet)
        lists.append(f"json_group_array({facet}) FILTER ({test} AND {facet} NOT NULL)")
        values += some
    test, some = condition(AlertFilter(since=wanted.since, until=wanted.until))
    found = db.execute(f"SELECT {', '.join(lists)} FROM alerts {test}", values + some).fetchone()
    return {facet: Counter(json.decode(each)) for facet, each in zip(FACETS, found, strict=True)}


def facets(db: Db, wanted: AlertFilter) -> dict[str, list[Count]]:
    return {facet: commonest(counted, wanted.chosen[facet]) for facet, counted in counts(db, wanted).items()}


def condition(wanted: AlertFilter, but: str = "") -> tuple[str, list[object]]:
    """Return a filter as a WHERE clause, with its parameters."""
    tests: dict[str, object] = {"time >= ?": wanted.since, "time < ?": wanted.until}
    tests |= {"acknowledged = ?": wanted.acknowledged, "withdrawn = ?": wanted.withdrawn}
    tests[f"key IN {EACH}"] = None if wanted.among is None else listed(wanted.among)
    tests[f"incident_id IN {EACH}"] = listed(wanted.incident_ids) if wanted.incident_ids else None
    tests |= {f"{facet} IN {EACH}": listed(some) for facet, some in wanted.chosen.items() if some and facet != but}
    given = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join(["WHERE true", *given]), list(given.values())
