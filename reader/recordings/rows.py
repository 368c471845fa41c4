"""From a file's rows to posts: each gets its time and its id, or is counted as skipped."""

import pickle
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo

from ...model.posts import MAX_TEXT, Post
from ...pipeline.errors import InputError
from ..tweets import time_of_id
from .columns import NOTHING, Row
from .ids import DIGITS, TIME_DIGITS, ends_in_zeros, our_id, read_id
from .reading import MESSAGES, NO_TEXT, Reading, excerpt
from .times import day_orders, read_time, zone_named

Batch = list[Row | tuple[int, Post]]
"""What a format's reader gives: rows of cells, and posts that came whole, after their line numbers."""

_TOO_LONG = f"text over {MAX_TEXT:,} characters"


class Rows:
    """Reads one file. What its dates and ids mean is learned from the file as a whole."""

    def __init__(self, reading: Reading, *, timed: bool) -> None:
        self._reading = reading
        self._timed = timed
        self._day_first = reading.day_first
        self._settled_by: Row | None = None
        self._ids_are_whole = False
        self._zone_is_checked = reading.zone_is_stated
        self.untimed = 0

    def posts(self, batches: Iterator[Batch]) -> Iterator[list[Post]]:
        for batch in self._with_day_order(batches):
            if not self._ids_are_whole:
                keys = (each.id.partition(".")[0] for each in batch if isinstance(each, Row) and len(each.id) > DIGITS)
                self._ids_are_whole = any(
                    len(key) > DIGITS and key.isdigit() and not ends_in_zeros(key) for key in keys
                )
            posts: list[Post] = []
            for each in batch:
                line, post = (each.line, self._post(each)) if isinstance(each, Row) else each
                if not post.text or post.text.isspace():
                    self._reading.skip(line, NO_TEXT)
                elif len(post.text) > MAX_TEXT:
                    self._reading.skip(line, _TOO_LONG)
                elif self._timed and not post.created_at:
                    self.untimed += 1
                    self._reading.skip(line, "no time")
                else:
                    posts.append(post)
            yield posts

    def _with_day_order(self, batches: Iterator[Batch]) -> Iterator[Batch]:
        """From the first date like 03/04/2021, rows wait on disk until one like 13/04/2021 shows which is the day."""
        for batch in batches:
            if not (doubt := self._doubt(batch)):
                yield batch
                continue
            with tempfile.TemporaryFile() as waiting:
                pickle.dump(batch, waiting)
                count = 1
                while self._day_first is None:
                    if (later := next(batches, None)) is None:
                        raise self._ask_for_day_order(doubt, "and no other date tells day from month")
                    self._doubt(later)
                    pickle.dump(later, waiting)
                    count += 1
                waiting.seek(0)
                for _ in range(count):
                    yield pickle.load(waiting)

    def _doubt(self, batch: Batch) -> Row | None:
        """Learns the order of day and month. Returns a row that needs it, if it is still not known."""
        doubt = None
        for row in batch if self._day_first is None else ():
            if isinstance(row, Row) and not row.time[:4].isdigit() and (orders := day_orders(row.time)):
                if len(orders) == 1:
                    self._day_first, self._settled_by = orders[0], row
                    return None
                doubt = doubt or row
        return doubt

    def _ask_for_day_order(self, row: Row, problem: str) -> InputError:
        return InputError(
            f"{self._reading.where(row.line)}: column {excerpt(row.time_column)} has {excerpt(row.time)}, {problem}. "
            "Give --day-first or --month-first."
        )

    def _post(self, row: Row) -> Post:
        key, rounded = (row.id, False) if row.id.isdigit() else read_id(row.id)
        if row.id_may_be_rounded and not self._ids_are_whole and ends_in_zeros(key):
            key, rounded = key if len(key.rstrip("0")) >= TIME_DIGITS else "", True
        time = self._time(row, key) if row.time and row.text else time_of_id(key)
        if rounded:
            self._reading.warn(
                "rounded",
                f"{self._reading.where(row.line)}: ids such as {excerpt(row.id)} were rounded, as spreadsheets do. "
                "Each such post gets an id made from its time, author and text, so that different posts stay apart.",
            )
            key = ""
        original, original_is_rounded = read_id(row.original_id) if row.original_id else ("", False)
        return Post(
            id=key or our_id(time, row.author, row.text),
            created_at=time,
            author=row.author or None,
            text=row.text,
            original_id=original if original and not (original_is_rounded or rounded) else None,
        )

    def _time(self, row: Row, key: str) -> datetime | None:
        try:
            time, zone = read_time(row.time, self._day_first)
            return time.astimezone(UTC) if time.tzinfo else self._from_local(row, time, zone or row.zone.strip(), key)
        except (ValueError, OverflowError):
            if (first := self._settled_by) and day_orders(row.time) == (not self._day_first,):
                other = f"but {self._reading.unit} {first.line} has {excerpt(first.time)}"
                raise self._ask_for_day_order(row, other) from None
            if row.time not in NOTHING:
                message = f"{self._reading.where(row.line)}: {excerpt(row.time)} cannot be read as a date and time."
                self._reading.warn("time", message, MESSAGES)
            return time_of_id(key)

    def _from_local(self, row: Row, local: datetime, name: str, key: str) -> datetime:
        zone = self._zone(local, name)
        if zone is None:
            if name and (by_id := time_of_id(key)):
                return by_id
            lack = f"is in {excerpt(name)}, which does not tell one zone" if name else "has no time zone"
            raise InputError(
                f"{self._reading.where(row.line)}: {excerpt(row.time)} in column {excerpt(row.time_column)} {lack}. "
                "Give the zone, as in --timezone Asia/Colombo or --timezone UTC."
            )
        time = datetime.combine(local, local.time(), zone).astimezone(UTC)
        if ":" not in row.time and not (local.hour or local.minute or local.second):
            by_id = time_of_id(key)  # It knows the time of day.
            return by_id if by_id and timedelta(hours=-14) < by_id - time < timedelta(hours=38) else time
        # Twint writes the offset of the day that it ran on, which is an hour out across a change of the clocks.
        if row.zone and (by_id := time_of_id(key)) and 3598 < abs((by_id - time).total_seconds()) < 3602:
            return by_id.replace(microsecond=0)
        if not (name or self._zone_is_checked):
            self._check_zone(row, local, time, time_of_id(key))
        return time

    def _zone(self, local: datetime, name: str) -> tzinfo | None:
        usual = self._reading.zone
        if name in NOTHING or (usual and name.isalpha() and name == usual.tzname(local)):
            return usual
        return zone_named(name) or (usual if self._reading.zone_is_stated else None)

    def _check_zone(self, row: Row, local: datetime, time: datetime, by_id: datetime | None) -> None:
        self._zone_is_checked = True
        minute = timedelta(minutes=1)
        if by_id and abs(by_id - local.replace(tzinfo=UTC)) < minute < abs(by_id - time):
            self._reading.warn(
                "zone",
                f"{self._reading.name}: the times in column {excerpt(row.time_column)} have no zone, and are read in "
                f"{self._reading.zone}. Their ids suggest --timezone UTC.",
            )
