"""Reads tables of posts: finds the header, and splits CSV and TSV so that a stray quote spoils one row at most."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter

from .columns import KNOWN, RowReader, needs, plain
from .context import CUT_OFF, NOTICE, NoPostsError, ReadContext
from .drafts import Drafts
from .text import MAX_LINE, TextFile

Cells = list[tuple[int, list[str]]]
"""Rows, each after its line number."""

HEAD_ROWS = 50
"""How far down a header may stand."""
_MAX_RECORD = 1_000_000  # A quote that is still open after so many characters was never meant as one.
_RETURN = "\ufdd0"  # No character, so it can stand for a carriage return, which `csv` would take to end a row.
_ALIKE = 3  # So many rows show how a column is written.
_SENTIMENT140 = re.compile(r"[024]\t\d+\t\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}\t")

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    spaced: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool):
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=strict)


@dataclass(frozen=True)
class Header:
    columns: RowReader
    above: int  # The rows before the first post: titles, and the header itself.


def find_header(rows: Sequence[list[str]], context: ReadContext, *, surely_a_table: bool) -> Header | None:
    """Return the first of the rows that names the most of a post's fields, its text among them."""
    first = next((row for row in rows if any(row)), list[str]())
    chosen = context.columns
    if chosen and all(name.isdigit() and name not in first for name in chosen.values()):
        columns = RowReader([str(number + 1) for number in range(len(first))], chosen)
        return Header(columns, 0) if "text" in columns.fields else None
    if len(first) == 6 and _SENTIMENT140.match("\t".join(first)):
        return Header(RowReader(["polarity", "id", "date", "query", "user", "text"], {}), 0)
    headers = [Header(RowReader(row, chosen), index + 1) for index, row in enumerate(rows) if len(row) < 5000]
    best = max(headers, key=lambda each: (len(each.columns.fields), "text" in each.columns.fields), default=None)
    if not best or "text" not in best.columns.fields:
        return None
    if len(best.columns.fields) > 1 or best.above == 1 or chosen:
        return best
    # One word is thin evidence further down: it may be a row whose kind is "tweet", or a sentence's last word.
    *titles, header = (sum(map(bool, row)) for row in rows[: best.above])
    return best if surely_a_table and max(titles) < max(header, 2) else None


def no_header(rows: Sequence[list[str]], context: ReadContext) -> NoPostsError:
    widest = max(rows, key=lambda row: sum(map(bool, row)), default=list[str]())
    if not any(widest):
        return NoPostsError(f"{context.name} has only empty cells. It needs a header, and a post a row.")
    return NoPostsError(f"{context.name}: {needs(widest, RowReader(widest, context.columns).missing)}")


def read_table(batches: Iterable[Cells], header: Header, context: ReadContext, delimiter: str = "") -> Iterator[Drafts]:
    columns, above = header.columns, header.above
    if columns.missing:
        raise NoPostsError(f"{context.name}: {needs(columns.header, columns.missing)}")
    width = len(columns.header)
    empty = True
    for rows in batches:
        batch: Drafts = []
        for line, cells in rows[above:]:
            if not (cells and cells[0].strip()) and not "".join(cells).strip():
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and delimiter and "".join(cells[width:]).strip():
                if columns.text_column != columns.header[-1]:
                    context.skip(line, "more cells than the header")
                    continue
                cells[width - 1 :] = [delimiter.join(cells[width - 1 :])]  # Its writer did not quote the text.
            if cells[-1] == columns.header[-1] and cells[1:] == columns.header[1:] and header.above:
                context.skip(line, NOTICE)  # The header again, where two files were joined.
            else:
                batch.append(columns.draft(line, cells))
        above = max(0, above - len(rows))
        empty = empty and not batch
        yield batch
    if empty:
        raise NoPostsError(f"{context.name} has the columns for posts, but no rows to read under them.")


def read_delimited(text: TextFile, context: ReadContext, *, named_as_table: bool) -> Iterator[Drafts] | None:
    """Read CSV or TSV. Return None if the text is not a table."""
    ways = list(_splittings(text.head))
    sure = named_as_table or bool(context.columns)
    found = [(header, way) for way, rows in ways if (header := find_header(rows, context, surely_a_table=sure))]
    if found:
        header, dialect = max(found, key=lambda each: (len(each[0].columns.fields), len(each[0].columns.header)))
    else:
        dialect, rows = max(ways, key=lambda way: sorted(map(len, way[1]))[len(way[1]) // 2])
        rows = [row for row in rows if row]
        if named_as_table and not context.columns and all(len(row) == 1 for row in rows) and rows[0][0].count(" ") > 2:
            header = Header(RowReader(["text"], {}), 0)
        elif sure or _looks_like_a_table(rows, dialect):
            raise no_header(rows, context)
        else:
            return None
    return read_table(_split(text, dialect, header.columns, context), header, context, dialect.delimiter)


def _looks_like_a_table(rows: Sequence[list[str]], dialect: Dialect) -> bool:
    """Tell cells from sentences, which have commas too, but not as many in each, and with a space after them."""
    if len(rows) < 2 or len(rows[0]) < 2 or len(rows[0]) != len(rows[1]):
        return False
    even = all(len(row) == len(rows[0]) for row in rows[:-1])
    return any(plain(name) in KNOWN for name in rows[0]) or (even and not dialect.spaced and len(rows[0]) > 2)


def _splittings(head: str) -> Iterator[tuple[Dialect, list[list[str]]]]:
    """Yield the first lines as each delimiter would split them."""
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    for delimiter in ",\t;|":
        first = next((line for line in lines if delimiter in line), "").rstrip()
        dialect = Dialect(delimiter, spaced=not re.search(f"[{delimiter}][^ ]", first) and delimiter in first)
        yield dialect, list(dialect.reader(lines, strict=False))


def _split(text: TextFile, dialect: Dialect, columns: RowReader, context: ReadContext) -> Iterator[Cells]:
    """Yield the rows. A broken one is known by the header's width."""
    rest: list[str] = []
    number, above, width = 1, Cells(), len(columns.header)
    for number, lines in text.lines():
        number -= len(rest)
        has_returns = "\n" in text.head and width > 1 and "\r" in map(itemgetter(-1), lines)
        lines = rest + (_join_at_returns(lines, dialect, width) if has_returns else lines)
        rows, used = _rows(number, lines, dialect, width, context, last=False)
        if has_returns or rest:
            rows = _with_returns(rows)
        rest = lines[used:]
        number += used
        if (
            rows
            and width - 1 in columns.used
            and not (rest or lines[-1].endswith(("\n", "\r", '"', dialect.delimiter)))
        ):
            _check_last_cell(rows, above, context)
        above = (above + rows[-_ALIKE:])[-_ALIKE:]
        yield rows
    yield _with_returns(_rows(number, rest, dialect, width, context, last=True)[0])


def _join_at_returns(lines: list[str], dialect: Dialect, width: int) -> list[str]:
    """Rejoin the rows whose text has a carriage return with no quotes, as pandas writes it."""
    joined: list[str] = []
    for line in lines:
        if joined and joined[-1].endswith("\r") and len(joined[-1]) < 1000:
            row = joined[-1][:-1] + _RETURN + line
            with suppress(csv.Error):
                if len(next(dialect.reader([row], strict=True))) <= width:
                    joined[-1] = row
                    continue
        joined.append(line)
    return joined


def _with_returns(rows: Cells) -> Cells:
    return [(line, [cell.replace(_RETURN, "\r") for cell in cells]) for line, cells in rows]


def _check_last_cell(rows: Cells, above: Cells, context: ReadContext) -> None:
    """Check a last row that has no line end: skip it if its last cell looks cut short, and otherwise warn."""
    line, cells = rows[-1]
    before = [each[len(cells) - 1] for _, each in (above + rows[:-1])[-_ALIKE:] if len(each) >= len(cells)]
    if len(before) == _ALIKE and all(_is_start_of(cells[-1], each) for each in before):
        context.skip(rows.pop()[0], CUT_OFF)
    else:
        context.warn("end", f"{context.where(line)} has no line end. If the file was cut, so is its last cell.")


def _is_start_of(cell: str, other: str) -> bool:
    """Say whether a cell could be what a cut leaves of a time or a long id that is written like another."""
    cell, other = re.sub(r"\d", "0", cell), re.sub(r"\d", "0", other)
    return other.count("0") >= 12 and 0 < len(cell) < len(other) and other.startswith(cell)


def _rows(
    number: int, lines: list[str], dialect: Dialect, width: int, context: ReadContext, *, last: bool
) -> tuple[Cells, int]:
    """Return the rows, and how many lines they took. The other lines start a row whose quote is still open."""
    rows: Cells = []
    used = 0
    unended = bool(lines) and not lines[-1].endswith(("\n", "\r"))
    while used < len(lines):
        start = used
        reader = dialect.reader(map(lines.__getitem__, range(start, len(lines))), strict=True)
        try:
            for cells in reader:
                rows.append((number + used, cells))
                used = start + reader.line_num
        except csv.Error as error:
            if "end of data" in str(error):
                if not last and sum(map(len, lines[used:])) < _MAX_RECORD:
                    return rows, used
                if last and _is_cut(lines[used:], dialect, width):
                    context.skip(number + used, CUT_OFF)
                    return rows, len(lines)
            if cells := _with_stray_quotes(lines[used], dialect, width):
                rows.append((number + used, cells))
            else:
                context.skip(number + used, "quotes that do not match")
            used += 1
    if unended and rows and len(rows[-1][1]) < width and any(rows[-1][1]):
        context.skip(rows.pop()[0], CUT_OFF)
    return rows, used


def _is_cut(lines: list[str], dialect: Dialect, width: int) -> bool:
    """Say whether a quote that is open at the end was cut. It is a stray one if rows follow, or in unquoted TSV."""
    if later := list(dialect.reader(lines[1:], strict=False)):
        return 2 * sum(len(cells) == width for cells in later) < len(later)
    return dialect.delimiter != "\t" or not lines[0].endswith("\n")


def _with_stray_quotes(line: str, dialect: Dialect, width: int) -> list[str] | None:
    """Split a line whose writer did not double its quotes, if it is clear where its cells end."""
    if line.count('"') * len(line) > _MAX_RECORD:  # Each quote may cost a pass over the line.
        return None
    line = line.rstrip("\r\n")
    between = re.escape(dialect.delimiter)
    cell = re.compile(f'(?:^|{between}) ?(?:"(.*?)" *(?={between}|$)|([^{between}]*))')
    cells = [bare or quoted.replace('\\"', '"').replace('""', '"') for quoted, bare in cell.findall(line)]
    if len(cells) != width:
        cells = line.split(dialect.delimiter)
    return cells if len(cells) == width else None
