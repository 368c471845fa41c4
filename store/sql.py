"""Ways to write, read and page many rows in few steps of SQLite.

Each step lets go of the GIL, and a busy process takes 5 ms to give it back.
"""

import heapq
import re
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from msgspec import Struct, json

Db = sqlite3.Connection

EACH = "(SELECT value FROM json_each(?))"
"""Stands after IN, and takes a `listed` parameter."""

UNSPACED = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u4e00-\u9fff"
"""The scripts that put no spaces between words: Thai, Lao, Burmese, Khmer, Japanese and Chinese."""

FACET_VALUES = 20
"""How many values of a facet are given, beside the chosen ones."""


class Cursor(NamedTuple):
    """The last row of a page. What arrives meanwhile does not shift the pages after it."""

    time: int
    key: int


class Count(Struct):
    """How many results have one value of a facet."""

    value: str | int
    count: int


def listed(values: Iterable[str | int]) -> str:
    return json.encode(list(values)).decode()


def spaced(text: str) -> str:
    """Make a word of each character of an `UNSPACED` script, so that any run of them can be found as a phrase."""
    return re.sub(f"[{UNSPACED}]", r" \g<0> ", text)


def as_json(value: object) -> str | None:
    """Return a value for a JSON column, where an empty one is null."""
    return json.encode(value).decode() if value else None


def insert(db: Db, how: str, columns: str, rows: Sequence[Sequence[Any]]) -> int:
    """Insert rows, and return how many went in. `how` is what follows INSERT OR, up to the table's name."""
    # Python binds a null ten times as slowly as any other value, so columns that hold nothing else are left out.
    named = zip(columns.split(), zip(*rows, strict=True), strict=bool(rows))
    used = {name: values for name, values in named if values.count(None) < len(rows)}
    values = list(chain.from_iterable(zip(*used.values(), strict=True)))
    done = inserted = 0
    while done < len(rows):
        count = min(512, 1 << (len(rows) - done).bit_length() - 1)  # Few sizes, so that statements stay compiled.
        marks = ",".join([f"({','.join('?' * len(used))})"] * count)
        some = values[done * len(used) : (done + count) * len(used)]
        inserted += db.execute(f"INSERT OR {how} ({','.join(used)}) VALUES {marks}", some).rowcount
        done += count
    return inserted


def select(db: Db, columns: str, source: str, *parameters: object) -> list[Any]:
    """Return the rows of a query as lists, in no set order. No column may be a blob."""
    query = f"SELECT json_group_array(json_array({columns})) {source}"
    return json.decode(db.execute(query, parameters).fetchone()[0])


def last_key(db: Db, table: str) -> int:
    """Return the highest key that an AUTOINCREMENT table has ever had."""
    return db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?", (table,)).fetchone()[0]


def commonest(counts: Mapping[str, int], chosen: Iterable[str]) -> list[Count]:
    """Return a facet's commonest values and its chosen ones, the commonest first."""

    def rank(value: str) -> tuple[int, str]:
        return -counts.get(value, 0), value

    values = {*heapq.nsmallest(FACET_VALUES, counts, key=rank), *chosen}
    return [Count(value, counts.get(value, 0)) for value in sorted(values, key=rank)]
