"""Alerts, each kept once."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from msgspec import Struct, json

from ..transport.times import to_ms
from .database import Db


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


def add(db: Db, alerts: Iterable[Alert]) -> list[Alert]:
    """Returns those that were not there yet."""
    insert = "INSERT OR IGNORE INTO alerts VALUES (?, ?, ?, ?)"
    return [
        alert
        for alert in alerts
        if db.execute(insert, (alert.id, to_ms(alert.time), alert.rule, json.encode(alert).decode())).rowcount
    ]


def latest(db: Db, limit: int) -> list[Alert]:
    """Oldest first."""
    rows = db.execute("SELECT alert FROM alerts ORDER BY rowid DESC LIMIT ?", (limit,))
    return [json.decode(alert, type=Alert) for (alert,) in rows][::-1]
