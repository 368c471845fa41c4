"""Many rows in one step of SQLite. Each step lets go of the GIL, and a busy process takes 5 ms to give it back."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from msgspec import json

from .database import Db

Row = tuple[Any, ...]

EACH = "(SELECT value FROM json_each(?))"
"""Stands after IN, and takes a `listed` parameter."""


def listed(values: Iterable[str | int]) -> str:
    return json.encode(list(values)).decode()


def insert(db: Db, how: str, rows: Sequence[Row]) -> int:
    """`how` is what follows INSERT OR. Returns how many rows went in."""
    done = inserted = 0
    while done < len(rows):
        count = min(512, 1 << (len(rows) - done).bit_length() - 1)  # Few sizes, so that statements stay compiled.
        marks = ",".join([f"({','.join('?' * len(rows[0]))})"] * count)
        values = list(chain.from_iterable(rows[done : done + count]))
        inserted += db.execute(f"INSERT OR {how} VALUES {marks}", values).rowcount
        done += count
    return inserted


def select(db: Db, columns: str, source: str, *parameters: object) -> list[Any]:
    """The rows as lists, in no set order. No column may be a blob."""
    query = f"SELECT json_group_array(json_array({columns})) {source}"
    return json.decode(db.execute(query, parameters).fetchone()[0])


def last_key(db: Db, table: str) -> int:
    """The highest key that an AUTOINCREMENT table has ever had."""
    return db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()[0]
