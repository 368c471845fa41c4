"""Small values that the desk keeps between runs, by name."""

from typing import TypeVar

from msgspec import msgpack

from .database import Db

T = TypeVar("T")


def save(db: Db, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO state VALUES (?, ?)", (name, msgpack.encode(value)))


def load(db: Db, name: str, kind: type[T]) -> T | None:
    row = db.execute("SELECT value FROM state WHERE name = ?", (name,)).fetchone()
    return msgpack.decode(row[0], type=kind) if row else None
