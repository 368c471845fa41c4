"""CSV and TSV, split into cells. A stray quote spoils one row at most."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from .reading import CUT_OFF, Reading
from .text import MAX_LINE, Text

Cells = list[tuple[int, list[str]]]
"""Rows, each after its line number."""

HEAD_ROWS = 50
"""How far down a header may stand."""
_MAX_RECORD = 1_000_000  # A quote that is still open after so many characters was never meant as one.

csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    spaced: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool):
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=self.spaced, strict=strict)


def readings(head: str) -> Iterator[tuple[Dialect, list[list[str]]]]:
    """The first lines as each delimiter would split them."""
    lines = list(islice(io.StringIO(head, newline=""), HEAD_ROWS))
    for delimiter in ",\t;|":
        first = next((line for line in lines if delimiter in line), "").rstrip()
        dialect = Dialect(delimiter, spaced=not re.search(f"[{delimiter}][^ ]", first) and delimiter in first)
        yield dialect, list(dialect.reader(lines, strict=False))


def split(text: Text, dialect: Dialect, width: int, reading: Reading) -> Iterator[Cells]:
    """`width` is the header's, by which a broken row is known."""
    rest: list[str] = []
    number = 1
    for number, lines in text.lines():
        number -= len(rest)
        lines = rest + lines
        rows, used = _rows(number, lines, dialect, width, reading, last=False)
        rest = lines[used:]
        number += used
        yield rows
    yield _rows(number, rest, dialect, width, reading, last=True)[0]


def _rows(
    number: int, lines: list[str], dialect: Dialect, width: int, reading: Reading, *, last: bool
) -> tuple[Cells, int]:
    """The rows, and how many lines they took. The other lines start a row whose quote is still open."""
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
                    reading.skip(number + used, CUT_OFF)
                    return rows, len(lines)
            if cells := _with_stray_quotes(lines[used], dialect, width):
                rows.append((number + used, cells))
            else:
                reading.skip(number + used, "quotes that do not match")
            used += 1
    if unended and rows and len(rows[-1][1]) < width and any(rows[-1][1]):
        reading.skip(rows.pop()[0], CUT_OFF)
    return rows, used


def _is_cut(lines: list[str], dialect: Dialect, width: int) -> bool:
    """A quote is open at the file's end. It is only a stray one if rows follow it, or if this is unquoted TSV."""
    if later := list(dialect.reader(lines[1:], strict=False)):
        return 2 * sum(len(cells) == width for cells in later) < len(later)
    return dialect.delimiter != "\t" or not lines[0].endswith("\n")


def _with_stray_quotes(line: str, dialect: Dialect, width: int) -> list[str] | None:
    """The cells of a line whose writer did not double its quotes, if it is clear where they end."""
    if line.count('"') * len(line) > _MAX_RECORD:  # Each quote may cost a pass over the line.
        return None
    line = line.rstrip("\r\n")
    between = re.escape(dialect.delimiter)
    cell = re.compile(f'(?:^|{between}) ?(?:"(.*?)" *(?={between}|$)|([^{between}]*))')
    cells = [bare or quoted.replace('\\"', '"').replace('""', '"') for quoted, bare in cell.findall(line)]
    if len(cells) != width:
        cells = line.split(dialect.delimiter)
    return cells if len(cells) == width else None
