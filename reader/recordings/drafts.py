"""Turns a file's drafts into posts: each gets its time and its id, or is counted as skipped."""

import pickle
import re
import tempfile
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, tzinfo
from hashlib import blake2b

from msgspec.structs import replace

from ...model.posts import MAX_TEXT, Post
from ...pipeline.errors import InputError
from ..formats.changes import LocationPairer
from ..formats.tweets import time_of_id
from .columns import NOTHING, Draft
from .context import MESSAGES, NO_TEXT, NOTICE, ReadContext, excerpt
from .times import day_orders, read_time, zone_named

Drafts = list[Draft | tuple[int, Post]]
"""What a format's reader gives: drafts, and posts that came whole, after their line numbers."""

DIGITS = 15
"""How many digits of a number a spreadsheet keeps."""
TIME_DIGITS = 12
"""How many digits of an id give its time to a few milliseconds."""

_FLOAT = re.compile(r"(\d)(?:[.,](\d+))?[eE]\+(\d\d)")
_DRESSED = re.compile(r"""="(\d+)"|'(\d+)|x(\d{15,})|(\d+)[.,]0+""")
_GROUPED = re.compile(r"\d{1,3}([,. \u00a0\u202f])\d{3}(?:\1\d{3})+")
_CHATS = ("telegram", "whatsapp")
_QUARTER_HOUR = timedelta(minutes=15)
_TOO_LONG = f"text over {MAX_TEXT:,} characters"


class PostBuilder:
    """Makes the posts of one file. What its dates and ids mean is learned from the file as a whole."""

    def __init__(self, context: ReadContext, *, timed: bool) -> None:
        self._context = context
        self._timed = timed
        self._day_first = context.day_first
        self._settled_by: Draft | None = None
        self._ids_are_whole = False
        self._locations = LocationPairer()
        self.untimed = 0

    def posts(self, batches: Iterator[Drafts]) -> Iterator[list[Post]]:
        for batch in self._with_day_order(batches):
            if not self._ids_are_whole:
                keys = (each.post.id.partition(".")[0] for each in batch if isinstance(each, Draft))
                self._ids_are_whole = any(len(k) > DIGITS and k.isdigit() and not ends_in_zeros(k) for k in keys)
            posts: list[Post] = []
            for each in batch:
                line, post = (each.line, self._post(each)) if isinstance(each, Draft) else each
                if post.source in _CHATS and not (post.deletes or (post := self._locations.pair(post))):
                    self._context.skip(line, NOTICE)
                elif (not post.text or post.text.isspace()) and not post.deletes:
                    self._context.skip(line, NO_TEXT)
                elif len(post.text) > MAX_TEXT:
                    self._context.skip(line, _TOO_LONG)
                elif self._timed and not post.created_at:
                    self.untimed += 1
                    self._context.skip(line, "no time")
                else:
                    posts.append(post)
            yield posts

    def _with_day_order(self, batches: Iterator[Drafts]) -> Iterator[Drafts]:
        """Hold rows on disk, from the first date like 03/04/2021, until one like 13/04/2021 shows which is the day."""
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

    def _doubt(self, batch: Drafts) -> Draft | None:
        """Learn the order of day and month. Return a row that needs it, if it is still not known."""
        doubt = None
        for row in batch if self._day_first is None else ():
            if isinstance(row, Draft) and not row.time[:4].isdigit() and (orders := day_orders(row.time)):
                if len(orders) == 1:
                    self._day_first, self._settled_by = orders[0], row
                    return None
                doubt = doubt or row
        return doubt

    def _ask_for_day_order(self, row: Draft, problem: str) -> InputError:
        return InputError(
            f"{self._context.where(row.line)}: column {excerpt(row.time_column)} has {excerpt(row.time)}, {problem}. "
            "Give --day-first or --month-first."
        )

    def _post(self, row: Draft) -> Post:
        post = row.post
        key, rounded = (post.id, False) if post.id.isdigit() else _read_id(post.id)
        if row.id_may_be_rounded and not self._ids_are_whole and ends_in_zeros(key):
            key, rounded = key if len(key.rstrip("0")) >= TIME_DIGITS else "", True
        time = self._time(row, key) if row.time and (post.text or post.point or post.deletes) else time_of_id(key)
        if rounded:
            self._context.warn(
                "rounded",
                f"{self._context.where(row.line)}: ids such as {excerpt(post.id)} were rounded, as spreadsheets do. "
                "Each such post gets an id made from its time, author and text, so that different posts stay apart.",
            )
            key = ""
        original, original_is_rounded = _read_id(post.original_id) if post.original_id else ("", False)
        return replace(
            post,
            id=key or our_id(time, post.author, post.text),
            created_at=time,
            original_id=original if original and not (original_is_rounded or rounded) else None,
        )

    def _time(self, row: Draft, key: str) -> datetime | None:
        try:
            time, zone = read_time(row.time, self._day_first)
            return time.astimezone(UTC) if time.tzinfo else self._from_local(row, time, zone or row.zone.strip(), key)
        except (ValueError, OverflowError):
            if (first := self._settled_by) and day_orders(row.time) == (not self._day_first,):
                other = f"but {self._context.unit} {first.line} has {excerpt(first.time)}"
                raise self._ask_for_day_order(row, other) from None
            if row.time not in NOTHING:
                message = f"{self._context.where(row.line)}: {excerpt(row.time)} cannot be read as a date and time."
                self._context.warn("time", message, MESSAGES)
            return time_of_id(key)

    def _from_local(self, row: Draft, local: datetime, name: str, key: str) -> datetime:
        if known := _true_time(row, local, key):
            return known
        zone = self._zone(local, name)
        if zone is None:
            if name and (by_id := time_of_id(key)):
                return by_id
            lack = f"is in {excerpt(name)}, which does not tell one zone" if name else "has no time zone"
            raise InputError(
                f"{self._context.where(row.line)}: {excerpt(row.time)} in column {excerpt(row.time_column)} {lack}. "
                f"Give the zone, as in --timezone Asia/Colombo or --timezone {'America/Chicago' if name else 'UTC'}."
            )
        time = datetime.combine(local, local.time(), zone).astimezone(UTC)
        if ":" not in row.time and not (local.hour or local.minute or local.second):
            by_id = time_of_id(key)  # It knows the time of day.
            return by_id if by_id and timedelta(hours=-14) < by_id - time < timedelta(hours=38) else time
        return time

    def _zone(self, local: datetime, name: str) -> tzinfo | None:
        usual = self._context.zone
        if name in NOTHING or (usual and name.isalpha() and name == usual.tzname(local)):
            return usual
        if name == "CST" and str(usual).startswith(("America/", "US/", "Canada/")):
            return zone_named("-06:00")
        settles = self._context.zone_is_stated and usual and usual.tzname(local) != "UTC"  # UTC has no other name.
        return zone_named(name) or (usual if settles else None)


def _true_time(row: Draft, local: datetime, key: str) -> datetime | None:
    """Return a local time in UTC, if the row's Unix time or id shows which zone it is in."""
    try:
        known = read_time(row.unix_time, None)[0] if row.unix_time else time_of_id(key)
    except (ValueError, OverflowError):
        known = time_of_id(key)
    if not (known and known.tzinfo and ":" in row.time):
        return None
    ahead = (as_utc := local.replace(tzinfo=UTC)) - known
    offset = round(ahead / _QUARTER_HOUR) * _QUARTER_HOUR
    return as_utc - offset if abs(offset) <= timedelta(hours=14) and abs(ahead - offset).seconds <= 60 else None


def _read_id(text: str) -> tuple[str, bool]:
    """Return the id, and whether it was rounded. A rounded one is empty unless enough of it gives a time."""
    text = text.strip()
    if number := _FLOAT.fullmatch(text):
        kept, size = number[1] + (number[2] or ""), int(number[3]) + 1
        if len(kept) < min(size, TIME_DIGITS):
            return "", True
        return kept.ljust(size, "0")[:size], size > DIGITS
    if dressed := _DRESSED.fullmatch(text):
        return "".join(dressed.groups("")), False
    if grouped := _GROUPED.fullmatch(text):
        return text.replace(grouped[1], ""), False
    return "" if text in NOTHING else text, False


def ends_in_zeros(key: str) -> bool:
    """Say whether this could be a rounded id, written out in full. One real id in a thousand looks so too."""
    return len(key) >= DIGITS + 3 and not key[DIGITS:].strip("0") and key.isdigit()


def our_id(time: datetime | None, author: str | None, text: str) -> str:
    """Make an id that is the same for the same post, in any file and any run."""
    return "rp" + blake2b(f"{time and time.timestamp()}\0{author or ''}\0{text}".encode(), digest_size=8).hexdigest()
