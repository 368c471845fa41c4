"""The outbox: notifications that wait for each target, and those that a target has refused."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, json

from ..model.alerts import Alert
from ..model.times import now_ms
from .sql import EACH, Db, last_key, listed

RECIPIENT = ", recipient "
"""Stands between a target's name and a number, when its URL names several addresses."""

NO_ALERT = 0
"""The `alert_key` of a message that is no stored alert, such as a bulletin."""

BULLETIN_SENT = "bulletin "
"""Before a target's key, the name in `state` of when its last bulletin was due."""

_REMEMBERED = 30 * 86_400_000  # How long a target is known to have been told of what is no longer open.
_decode = json.Decoder(Alert).decode


class Notification(Struct):
    """An alert on its way to one target."""

    id: int
    target: str  # Its name.
    queued: int
    amends: bool  # The target has had this alert before, and it has been withdrawn or put right since.
    refused: str | None  # Why it was set aside.
    alert: Alert
    alert_key: int


class Listing(NamedTuple):
    """A target, as a run lists it."""

    key: str
    name: str
    url_mark: int | None


class Dropped(NamedTuple):
    name: str
    waiting: int


def set_targets(db: Db, targets: Sequence[Listing], *, drop_others: bool) -> list[Dropped]:
    """Say which targets new alerts are queued for.

    One whose key is new takes over from one that is no longer listed: from one of its URL, as when it was renamed,
    or else from one of its name, as when its URL was mended.
    """
    stored = {row[0]: Listing._make(row) for row in db.execute("SELECT key, name, url_mark FROM targets")}
    unlisted = [stored[key] for key in sorted(stored.keys() - {target.key for target in targets})]
    replaced: list[str] = []
    db.execute("UPDATE targets SET active = 0")
    for key, name, url_mark in targets:
        before = [
            it.key for it in unlisted if url_mark is not None and it.url_mark == url_mark and it.key not in replaced
        ]
        before += [it.key for it in unlisted if it.name in (name, name.partition(RECIPIENT)[0])]
        old = before[0] if before and key not in stored else None
        db.execute(
            """INSERT INTO targets VALUES (?1, ?2, 1, coalesce((SELECT since FROM targets WHERE key = ?3), ?4), ?5)
            ON CONFLICT DO UPDATE SET name = ?2, active = 1, url_mark = ?5""",
            (key, name, old, last_key(db, "alerts"), url_mark),
        )
        db.execute(
            "REPLACE INTO state SELECT ?1 || ?2, value FROM state WHERE name = ?1 || ?3", (BULLETIN_SENT, key, old)
        )
        columns = "alert_key, queued, amends, refused, alert"
        db.execute(
            f"INSERT INTO outbox (target, {columns}) SELECT ?, {columns} FROM outbox WHERE target = ? ORDER BY id",
            (key, old),
        )
        db.execute("INSERT OR IGNORE INTO told SELECT ?, subject, time FROM told WHERE target = ?", (key, old))
        replaced.append(old or "")
    for table, column in ("targets", "key"), ("outbox", "target"):
        db.execute(f"DELETE FROM {table} WHERE {column} IN {EACH}", (listed(replaced),))
    if not drop_others:
        return []
    waited = "SELECT name, count(*) FROM targets JOIN outbox ON target = targets.key WHERE NOT active GROUP BY target"
    dropped = list(map(Dropped._make, db.execute(waited)))
    db.execute("DELETE FROM targets WHERE NOT active")
    db.execute("DELETE FROM outbox WHERE target NOT IN (SELECT key FROM targets)")
    return dropped


def add_alerts(db: Db, after: int) -> None:
    """Queue the alerts after this key for every target."""
    db.execute(
        """INSERT INTO outbox (target, alert_key, queued, amends, alert) SELECT targets.key, alerts.key, ?, 0, alert
        FROM targets CROSS JOIN alerts WHERE active AND alerts.key > ? ORDER BY alerts.key""",
        (now_ms(), after),
    )


def add_amendment(db: Db, key: int, alert: Alert) -> None:
    """Queue an alert as it now stands, for the targets that were listed when it was raised."""
    db.execute(
        "INSERT INTO outbox (target, alert_key, queued, amends, alert) "
        "SELECT key, ?1, ?2, 1, ?3 FROM targets WHERE since < ?1",
        (key, now_ms(), json.encode(alert).decode()),
    )


def add_message(db: Db, target: str, message: Alert) -> None:
    """Queue something that is no stored alert for one target."""
    db.execute(
        "INSERT INTO outbox (target, alert_key, queued, amends, alert) VALUES (?, ?, ?, 0, ?)",
        (target, NO_ALERT, now_ms(), json.encode(message).decode()),
    )


def add_standing(db: Db, target: str, incidents: Sequence[str]) -> None:
    """Queue the alerts that stand for these incidents for one target, which then counts as told of them."""
    db.execute(
        f"""INSERT INTO outbox (target, alert_key, queued, amends, alert) SELECT ?1, key, ?2, 0, alert FROM alerts
        WHERE incident_id IN {EACH} AND NOT withdrawn AND key NOT IN (SELECT alert_key FROM outbox WHERE target = ?1)
        ORDER BY key""",
        (target, now_ms(), listed(incidents)),
    )
    note_told(db, target, incidents)


def note_told(db: Db, target: str, subjects: Iterable[str]) -> None:
    """Remember that a target is being told of these incidents, or alerts with no incident."""
    db.execute("REPLACE INTO told SELECT ?, value, ? FROM json_each(?)", (target, now_ms(), listed(subjects)))
    db.execute("DELETE FROM told WHERE time < ? AND subject NOT IN (SELECT id FROM tracks)", (now_ms() - _REMEMBERED,))


def told(db: Db, target: str, subjects: Iterable[str]) -> set[str]:
    query = f"SELECT subject FROM told WHERE target = ? AND subject IN {EACH}"
    return {subject for (subject,) in db.execute(query, (target, listed(subjects)))}


def unheard(db: Db, target: str, incidents: Iterable[str]) -> list[str]:
    """Return those of these incidents that were announced while a target was listed, and that it was not told of."""
    query = f"""SELECT DISTINCT incident_id FROM alerts WHERE incident_id IN {EACH} AND NOT withdrawn
        AND +key > (SELECT since FROM targets WHERE key = ?2)
        AND NOT EXISTS (SELECT 1 FROM told WHERE target = ?2 AND subject = incident_id)"""
    return [name for (name,) in db.execute(query, (listed(incidents), target))]


def rewrite(db: Db, key: int, alert: Alert | None) -> None:
    """Replace what waits of an alert, so that it names no forgotten post. None deletes it."""
    if alert:
        parts = {"posts": alert.posts, "message": alert.message, "key": alert.key, "fields": alert.fields}
        for name, value in parts.items():
            query = f"UPDATE outbox SET alert = json_set(alert, '$.{name}', json(?)) WHERE alert_key = ?"
            db.execute(query, (json.encode(value).decode(), key))
    else:
        db.execute("DELETE FROM outbox WHERE alert_key = ?", (key,))


def waiting(db: Db, target: str, limit: int) -> list[Notification]:
    return _select(db, "target = ? AND refused IS NULL", target, limit)


def refused(db: Db, limit: int = 1000) -> list[Notification]:
    return _select(db, "refused IS NOT NULL", limit)


def remove(db: Db, ids: Iterable[int]) -> None:
    db.execute(f"DELETE FROM outbox WHERE id IN {EACH}", (listed(ids),))


def set_aside(db: Db, ids: Iterable[int], reason: str) -> None:
    db.execute(f"UPDATE outbox SET refused = ? WHERE id IN {EACH}", (reason, listed(ids)))


def resolve_refused(db: Db, ids: Iterable[int] | None, *, send: bool) -> int:
    """Queue refused notifications again, or delete them: these, or with None all. Return how many."""
    change = f"UPDATE outbox SET refused = NULL, queued = {now_ms()}" if send else "DELETE FROM outbox"
    chosen = "" if ids is None else f"AND id IN {EACH}"
    return db.execute(f"{change} WHERE refused IS NOT NULL {chosen}", () if ids is None else (listed(ids),)).rowcount


def _select(db: Db, test: str, *parameters: object) -> list[Notification]:
    query = (
        "SELECT id, name, queued, amends, refused, alert, alert_key FROM outbox JOIN targets ON targets.key = target"
    )
    rows = db.execute(f"{query} WHERE {test} ORDER BY id LIMIT ?", parameters)
    return [
        Notification(id, name, queued, bool(amends), why, _decode(alert), key)
        for id, name, queued, amends, why, alert, key in rows
    ]
