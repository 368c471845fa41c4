"""Reads posts from files and databases. Each file goes to the reader of the format that its start shows."""

import errno
import re
import sqlite3
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from datetime import datetime
from pathlib import Path

from ...model.posts import Post
from ...pipeline.errors import InputError, SetupError
from ..formats.rss import FEED_START, read_feed
from . import cases, chats, values
from .archives import ASSIGNMENT, read_archive
from .columns import FIELDS, Draft, from_bytes_literal
from .context import MESSAGES, NoPostsError, ReadContext, excerpt
from .drafts import Drafts, PostBuilder
from .files import DAMAGE, MAX_NESTING, ByteMeter, InputFile, OpenFile, list_files, members, open_file, seekable
from .objects import JsonReader
from .order import PostSorter
from .sql import SqlQuery
from .tables import read_delimited
from .text import TEXT_SUFFIXES, TextFile
from .times import zone_named
from .workbooks import is_workbook, read_workbook

BATCH = 1000

_NEEDED = "Posts are read from JSON, CSV, TSV, xlsx, RSS, an account's or a chat's export, or text with a post a line."
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password. Save it as xlsx or CSV.",
    rb"SQLite format 3\0": "an SQLite database. Read it with --sql sqlite:///FILE --query 'SELECT …'.",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it, and give the folder.",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed in a way other than gzip, bz2, xz or zip. Unpack it first.",
    rb"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a": f"a picture or a PDF. {_NEEDED}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": f"a web page or XML. {_NEEDED}",
}


class Recordings:
    """Reads the posts of files, folders, "-" for standard input, and then a query's rows.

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
        self._context = ReadContext(
            _checked_columns(columns or {}), _checked(encoding), zone, bool(timezone), day_first
        )
        self._files = list_files(paths)
        self._query = None if sql is None or query is None else SqlQuery(sql, query)
        self._sizes = [file.path.stat().st_size if isinstance(file.path, Path) else 0 for file in self._files]
        self._total = sum(self._sizes) if all(map(_is_on_disk, self._files)) and not self._query else 0
        self._done: float | None = None
        self._timed = False
        self._passed: list[str] = []
        self.skipped = self._context.skipped
        """How many rows were left out, by reason."""
        self.span: tuple[datetime, datetime] | None = None
        """The first and last time, once `in_time_order` has given a post."""
        self.count = 0
        """How many posts `in_time_order` gives, once it has given one."""

    def progress(self) -> float | None:
        """Return the share that is done, from 0 to 1. None for a pipe or a query, and while posts are being sorted."""
        return self._done

    def in_file_order(self) -> Iterator[list[Post]]:
        """Yield the posts as they are read, repeats included."""
        self._timed = False
        for posts, done in self._everything():
            self._done = done
            yield posts

    def in_time_order(self) -> Iterator[list[Post]]:
        """Yield each post once, oldest first. Those of one instant go by their ids."""
        self._timed, self._done = True, None
        try:
            with closing(PostSorter()) as order:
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
        for posts in self._posts(self._query.read(self._context)) if self._query else ():
            empty = False
            yield posts, None
        if empty:
            raise NoPostsError("\n".join(self._passed[:MESSAGES]) or "There are no files of posts to read.")
        for message in self._passed:
            self._context.warn("file", f"Skipped: {message}", MESSAGES)
        self._done = 1.0 if self._total and not self._timed else None

    def _file(self, file: InputFile, meter: ByteMeter | None, depth: int) -> Iterator[tuple[list[Post], ByteMeter]]:
        context = self._context
        context.name, context.unit = file.name, "line"
        try:
            with open_file(file, meter) as opened:
                if opened.stream.peek(4).startswith((b"PK\3\4", b"PK\5\6")):
                    yield from self._zip(opened, depth)
                else:
                    for posts in self._posts(_read_text(opened, context, timed=self._timed)):
                        yield posts, opened.meter
        except NoPostsError as error:
            if not (file.found or error.empty):
                raise
            self._passed.append(str(error))
            self.skipped["file with no posts"] += 1
        except (*DAMAGE, EOFError) as error:
            if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
                raise
            raise InputError(f"{file.name} is damaged or cut off ({error}). Copy or download it again.") from error

    def _zip(self, opened: OpenFile, depth: int) -> Iterator[tuple[list[Post], ByteMeter]]:
        if depth == MAX_NESTING:
            raise InputError(f"{opened.file.name}: zips are nested more than {MAX_NESTING} deep. Unpack them first.")
        with seekable(opened) as stream, zipfile.ZipFile(stream) as archive:
            if is_workbook(archive):
                for posts in self._posts(read_workbook(stream, archive, self._context)):
                    yield posts, opened.meter
            else:
                for member in members(opened.file, archive):
                    yield from self._file(member, opened.meter, depth + 1)

    def _posts(self, batches: Iterator[Drafts]) -> Iterator[list[Post]]:
        rows = PostBuilder(self._context, timed=self._timed)
        before = self.skipped.copy()
        empty = True
        for posts in rows.posts(batches):
            for start in range(0, len(posts), BATCH):
                empty = False
                yield posts[start : start + BATCH]
        if empty and rows.untimed:
            raise InputError(
                f"{self._context.name}: no post has a time, which only `annotate` can do without. "
                "If a column holds the times, name it with --column created_at=NAME."
            )
        if empty:
            reasons = ", ".join(f"{count} skipped ({reason})" for reason, count in (self.skipped - before).items())
            message = f"{self._context.name} has no posts in it: {reasons or 'its list is empty'}. A post needs a text."
            raise NoPostsError(message, empty=not reasons)


def _read_text(opened: OpenFile, context: ReadContext, *, timed: bool) -> Iterator[Drafts]:
    file = opened.file
    if cases.holds_cases(opened.stream.peek(300)):
        return cases.read_posts(TextFile(opened, context), context)
    if FEED_START.match(opened.stream.peek(2000)):
        return _read_feed(opened, context)
    for magic, what in _OTHER_FORMATS.items():
        if re.match(magic, opened.stream.peek(300)):
            raise NoPostsError(f"{file.name} is {what}")
    text = TextFile(opened, context)
    if not text.head.strip():
        raise NoPostsError(f"{file.name} is empty. {_NEEDED}")
    if start := ASSIGNMENT.match(text.head):
        return read_archive(opened, text, start, context)
    if chat := chats.read_chat(text, context):
        return chat
    if values.is_json(text.head):
        return JsonReader(context).read(values.split(text, context))
    if table := read_delimited(text, context, named_as_table=bool(file.suffixes & {".csv", ".tsv"})):
        return table
    first = excerpt(text.head.lstrip().splitlines()[0])
    if file.suffixes & (TEXT_SUFFIXES - {".txt"}) or (file.found and not _may_hold_posts(file.name.lower())):
        raise NoPostsError(f"{file.name} starts with {first}, and is neither JSON nor a table with a header.")
    if timed:
        raise NoPostsError(
            f"{file.name} is plain text, starting with {first}. Its posts have no times, which only `annotate` can "
            "do without. Give a table or JSON with a text and a time for each post."
        )
    return _read_plain(text)


def _read_feed(opened: OpenFile, context: ReadContext) -> Iterator[Drafts]:
    try:
        for entries in read_feed(opened.chunks()):
            yield [
                (line, post) if post.created_at else Draft(line, post, date, time_column="date")
                for line, post, date in entries
            ]
    except ValueError as error:
        raise InputError(f"{context.name} is a damaged feed ({error}). Download it again.") from error


def _may_hold_posts(name: str) -> bool:
    """Say whether a file in a folder is named as plain posts are, since any text would pass for them."""
    return ".txt" in name and not re.search(r"(readme|licen[cs]e)[^/]*$", name)


def _read_plain(text: TextFile) -> Iterator[Drafts]:
    for number, lines in text.lines():
        words = enumerate(map(str.strip, lines), number)
        yield [Draft(line, Post(id="", text=from_bytes_literal(each))) for line, each in words if each]


def _is_on_disk(file: InputFile) -> bool:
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
