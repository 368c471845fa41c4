"""Posts from files and databases, in their own order or in order of time."""

import errno
import sqlite3
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from ...model.posts import Post
from ...pipeline.errors import InputError, SetupError
from .columns import FIELDS
from .files import DAMAGE, MAX_NESTING, File, Meter, Opened, list_files, members, open_file, seekable
from .formats import read_text
from .order import TimeOrder
from .reading import MESSAGES, NoPostsError, OnlyNoticesError, Reading
from .rows import Batch, Rows
from .sql import Query
from .times import zone_named
from .workbooks import is_workbook, read_workbook

BATCH = 1000


class Recordings:
    """Files, folders, "-" for standard input, and then a query's rows. Each is read by what it holds.

    Times with no zone are in `timezone` or, failing that, `default_timezone`. Only the first also settles a zone's name
    that could mean several, such as IST. Posts come in lists, none of them empty: from a pipe, those that have arrived.
    """

    def __init__(
        self,
        paths: Sequence[str | Path],
        *,
        timezone: str | None = None,
        default_timezone: str | None = None,
        columns: Mapping[str, str] | None = None,
        encoding: str = "utf-8",
        day_first: bool | None = None,
        sql: str | None = None,
        query: str | None = None,
    ) -> None:
        name = timezone or default_timezone
        zone = zone_named(name) if name else None
        if name and not zone:
            raise SetupError(f"--timezone takes a name such as Asia/Colombo or UTC, or an offset, not {name!r}.")
        if (sql is None) != (query is None):
            raise SetupError("--sql and --query go together: the database's URL, and the SELECT that gives the posts.")
        self._reading = Reading(_checked_columns(columns or {}), _checked(encoding), zone, bool(timezone), day_first)
        self._files = list_files(paths)
        self._query = None if sql is None or query is None else Query(sql, query)
        self._sizes = [file.path.stat().st_size if isinstance(file.path, Path) else 0 for file in self._files]
        self._total = sum(self._sizes) if all(map(_is_on_disk, self._files)) and not self._query else 0
        self._done: float | None = None
        self._timed = False
        self._passed: list[str] = []
        self.skipped = self._reading.skipped
        """How many rows were left out, by reason."""
        self.span: tuple[datetime, datetime] | None = None
        """The first and last time, once `in_time_order` has given a post."""
        self.count = 0
        """How many posts `in_time_order` gives, once it has given one."""

    def progress(self) -> float | None:
        """From 0 to 1. None for a pipe or a query, and while posts are being sorted."""
        return self._done

    def in_file_order(self) -> Iterator[list[Post]]:
        self._timed = False
        for posts, done in self._everything():
            self._done = done
            yield posts

    def in_time_order(self) -> Iterator[list[Post]]:
        """Each post once. Those of one instant keep the order of the files."""
        self._timed, self._done = True, None
        try:
            with closing(TimeOrder()) as order:
                for posts, _ in self._everything():
                    order.add(posts)
                if repeats := order.drop_repeats():
                    self.skipped["read twice"] = repeats
                self.count, first, last = order.extent()
                self.span = first, last
                given = 0
                for posts in order.batches(BATCH):
                    given += len(posts)
                    self._done = given / self.count
                    yield posts
        except sqlite3.OperationalError as error:
            raise InputError(f"The posts could not be sorted: {error}. Set TMPDIR to a folder with room.") from error

    def _everything(self) -> Iterator[tuple[list[Post], float | None]]:
        self.skipped.clear()
        self._passed.clear()
        empty, before = True, 0
        for file, size in zip(self._files, self._sizes, strict=True):
            for posts, meter in self._file(file, None, 0):
                empty = False
                yield posts, (before + min(meter.packed, size)) / self._total if self._total else None
            before += size
        for posts in self._posts(self._query.read(self._reading)) if self._query else ():
            empty = False
            yield posts, None
        if empty:
            raise NoPostsError("\n".join(self._passed[:MESSAGES]) or "There are no files of posts to read.")
        for message in self._passed:
            self._reading.warn("file", f"Skipped: {message}", MESSAGES)
        self._done = 1.0 if self._total and not self._timed else None

    def _file(self, file: File, meter: Meter | None, depth: int) -> Iterator[tuple[list[Post], Meter]]:
        reading = self._reading
        reading.name, reading.unit = file.name, "line"
        try:
            with open_file(file, meter) as opened:
                if opened.stream.peek(4).startswith((b"PK\3\4", b"PK\5\6")):
                    yield from self._zip(opened, depth)
                else:
                    for posts in self._posts(read_text(opened, reading, timed=self._timed)):
                        yield posts, opened.meter
        except NoPostsError as error:
            if not (file.found or isinstance(error, OnlyNoticesError)):
                raise
            self._passed.append(str(error))
            self.skipped["file with no posts"] += 1
        except (*DAMAGE, EOFError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise InputError(f"{file.name} is damaged or cut off ({error}). Copy or download it again.") from error

    def _zip(self, opened: Opened, depth: int) -> Iterator[tuple[list[Post], Meter]]:
        if depth == MAX_NESTING:
            raise InputError(f"{opened.file.name}: zips are nested more than {MAX_NESTING} deep. Unpack them first.")
        with seekable(opened) as stream, zipfile.ZipFile(stream) as archive:
            if is_workbook(archive):
                for posts in self._posts(read_workbook(stream, archive, self._reading)):
                    yield posts, opened.meter
            else:
                for member in members(opened.file, archive):
                    yield from self._file(member, opened.meter, depth + 1)

    def _posts(self, batches: Iterator[Batch]) -> Iterator[list[Post]]:
        rows = Rows(self._reading, timed=self._timed)
        before = self.skipped.copy()
        empty = True
        for posts in rows.posts(batches):
            for start in range(0, len(posts), BATCH):
                empty = False
                yield posts[start : start + BATCH]
        if empty and rows.untimed:
            raise InputError(
                f"{self._reading.name}: no post has a time, which only `annotate` can do without. "
                "If a column holds the times, name it with --column created_at=NAME."
            )
        if empty:
            reasons = ", ".join(f"{count} skipped ({reason})" for reason, count in (self.skipped - before).items())
            kind = NoPostsError if reasons else OnlyNoticesError
            raise kind(
                f"{self._reading.name} has no posts in it: {reasons or 'its list is empty'}. A post needs a text."
            )


def _is_on_disk(file: File) -> bool:
    return file.path is not None and file.path.is_file()


def _checked_columns(columns: Mapping[str, str]) -> dict[str, str]:
    for field, name in columns.items():
        if field not in FIELDS or not name:
            raise SetupError(f"--column takes FIELD=NAME, not {field}={name}. The fields are {', '.join(FIELDS)}.")
    return {"date" if field == "created_at" else field: name for field, name in columns.items()}


def _checked(encoding: str) -> str:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise SetupError(f"--encoding takes a name such as utf-8, cp1252 or utf-16, not {encoding!r}.") from None
    return encoding
