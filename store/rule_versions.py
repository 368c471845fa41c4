"""The history of the rules: a version for each time that other rules took over. The last is the one that runs."""

from typing import Literal

from msgspec import Struct

from ..model.times import now_ms
from .sql import Db

Origin = Literal["default", "file", "applied", "fallback"]


class RulesVersion(Struct):
    """`stopped` says why these rules gave way to a `fallback`. `time` is null for those from before the history."""

    version: int
    time: int | None
    origin: Origin
    stopped: str | None


_ALL = "SELECT version, time, origin, stopped FROM rule_versions"


def add(db: Db, origin: Origin, text: str | None) -> None:
    """Note that these rules run from now on. None stands for the default rules, of whichever release."""
    db.execute("INSERT INTO rule_versions (time, origin, text) VALUES (?, ?, ?)", (now_ms(), origin, text))


def newest(db: Db, limit: int, before: int | None = None) -> list[RulesVersion]:
    """Return versions, the newest first."""
    query = f"{_ALL} WHERE ?1 IS NULL OR version < ?1 ORDER BY version DESC LIMIT ?2"
    return [RulesVersion(*row) for row in db.execute(query, (before, limit))]


def current(db: Db) -> RulesVersion | None:
    return next(iter(newest(db, 1)), None)


def by_number(db: Db, version: int) -> RulesVersion | None:
    row = db.execute(f"{_ALL} WHERE version = ?", (version,)).fetchone()
    return RulesVersion(*row) if row else None


def last_file(db: Db) -> RulesVersion | None:
    row = db.execute(f"{_ALL} WHERE origin = 'file' ORDER BY version DESC LIMIT 1").fetchone()
    return RulesVersion(*row) if row else None


def last_good(db: Db) -> RulesVersion | None:
    """Return the newest version whose text has never been stopped."""
    stopped = "SELECT text FROM rule_versions WHERE stopped NOT NULL AND text NOT NULL"
    row = db.execute(f"{_ALL} WHERE text IS NULL OR text NOT IN ({stopped}) ORDER BY version DESC LIMIT 1").fetchone()
    return RulesVersion(*row) if row else None


def text(db: Db, version: int) -> str | None:
    return db.execute("SELECT text FROM rule_versions WHERE version = ?", (version,)).fetchone()[0]


def stop_current(db: Db, why: str) -> None:
    db.execute("UPDATE rule_versions SET stopped = ? WHERE version = (SELECT max(version) FROM rule_versions)", (why,))
