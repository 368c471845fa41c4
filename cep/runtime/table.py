"""A table's rows, with a hash index for each set of columns that the app looks rows up by."""

import logging
from collections.abc import Callable, Iterable
from operator import itemgetter
from typing import Any

from ...transport.stream import Event
from .values import rank

log = logging.getLogger(__name__)

REPEATED = "Table %s would have two rows with the primary key %r, and is not changed."

Rows = dict[int, Event]
"""Rows by serial number, oldest first."""


class Index:
    def __init__(self, columns: tuple[int, ...]) -> None:
        self.key_of: Callable[[Event], Any] = itemgetter(*columns)
        self.buckets: dict[Any, Rows] = {}
        self.shuffled: dict[Any, None] = {}

    def find(self, key: Any) -> Rows:
        if key in self.shuffled:
            del self.shuffled[key]
            self.buckets[key] = dict(sorted(self.buckets[key].items()))
        return self.buckets.get(key) or {}

    def add(self, number: int, row: Event) -> None:
        self.buckets.setdefault(self.key_of(row), {})[number] = row

    def remove(self, number: int, row: Event) -> None:
        key = self.key_of(row)
        if bucket := self.buckets.get(key):  # A key that holds NaN may not be found again.
            del bucket[number]
            if not bucket:
                del self.buckets[key]
                self.shuffled.pop(key, None)

    def replace(self, number: int, old: Event, new: Event) -> None:
        if (key := self.key_of(new)) != self.key_of(old):
            self.remove(number, old)
            if key in self.buckets:
                self.shuffled[key] = None
        self.buckets.setdefault(key, {})[number] = new


class MemoryTable:
    """A table's rows and indexes. With a primary key, the first index is on it."""

    def __init__(self, name: str, indexes: list[tuple[int, ...]], has_key: bool) -> None:
        self.name = name
        self.rows: Rows = {}
        self.indexes = [Index(columns) for columns in indexes]
        self.primary = self.indexes[0] if has_key else None
        self.serial = 0

    def by_key(self, rows: Rows) -> Iterable[Event]:
        if self.primary is None or len(rows) < 2:
            return rows.values()
        key_of = self.primary.key_of
        return sorted(rows.values(), key=lambda row: rank(key_of(row), descending=False))

    def insert(self, row: Event) -> None:
        if self.primary and (key := self.primary.key_of(row)) in self.primary.buckets:
            log.warning(REPEATED, self.name, key)
            return
        self.serial += 1
        self.rows[self.serial] = row
        for index in self.indexes:
            index.add(self.serial, row)

    def update(self, changes: Rows) -> None:
        """Make all of the changes, or none if they would repeat a primary key."""
        if self.primary and self.moves_keys(self.primary, changes) and self.repeats_key(self.primary, changes):
            return
        for number, row in changes.items():
            for index in self.indexes:
                index.replace(number, self.rows[number], row)
            self.rows[number] = row

    def delete(self, numbers: Iterable[int]) -> None:
        for number in numbers:
            row = self.rows.pop(number)
            for index in self.indexes:
                index.remove(number, row)

    def moves_keys(self, primary: Index, changes: Rows) -> bool:
        for number, row in changes.items():  # noqa: SIM110  A generator would cost more than the update.
            if primary.key_of(row) != primary.key_of(self.rows[number]):
                return True
        return False

    def repeats_key(self, primary: Index, changes: Rows) -> bool:
        taken: set[Any] = set()
        for key in map(primary.key_of, changes.values()):
            if key in taken or not changes.keys() >= primary.find(key).keys():
                log.warning(REPEATED, self.name, key)
                return True
            taken.add(key)
        return False
