"""Reads Excel workbooks: every sheet that has a column of posts."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from operator import itemgetter
from typing import IO, Any

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook

from ...pipeline.errors import InputError
from .columns import cell
from .context import NoPostsError, ReadContext
from .drafts import Drafts
from .files import CHUNK, check_expansion
from .tables import HEAD_ROWS, Cells, find_header, no_header, read_table

MAX_SIZE = 1000 << 20
"""The most bytes in a workbook, unpacked. A sheet is held in memory, with the text of all of them."""
FREE_AREA = 10_000_000
"""How many cells a sheet may span while nearly all are empty. Each of them is held too."""

_FILLED = re.compile(rb' r="([A-Z]{1,3})(\d{1,9})"[^<>]*+(?<!/)>\s*<(?!/)')  # <c r="B7" t="s"><v>


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def read_workbook(stream: IO[bytes], archive: zipfile.ZipFile, context: ReadContext) -> Iterator[Drafts]:
    name, parts = context.name, archive.infolist()
    size = sum(part.file_size for part in parts)
    check_expansion(name, size, sum(part.compress_size for part in parts))
    if size > MAX_SIZE:
        raise InputError(f"{name} unpacks to over {MAX_SIZE >> 20:,} MB. Save it as CSV, which has no such limit.")
    for part in parts:
        if "/worksheets/" in part.filename:
            _check_area(name, archive, part)
    others: list[NoPostsError] = []
    sheets = 0
    for title, batches in _sheets(stream, name):
        sheets += 1
        context.name, context.unit = f"{name}, sheet {title!r}", "row"
        first = next(batches, Cells())
        head = [cells for _, cells in first[:HEAD_ROWS]]
        try:
            if not (header := find_header(head, context, surely_a_table=True)):
                raise no_header(head, context)
            yield from read_table(chain([first], batches), header, context)
        except NoPostsError as error:
            others.insert(0 if any(map(any, head)) else len(others), error)
            if any(map(any, head)):
                context.skipped["sheet with no posts"] += 1
    context.name = name
    if others and len(others) == sheets:
        raise others[0]


def _check_area(name: str, archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> None:
    columns, height = {b"A"}, 0
    with archive.open(part) as sheet:
        while chunk := sheet.read(CHUNK):
            if filled := _FILLED.findall(chunk):
                columns.update(map(itemgetter(0), filled))
                height = max(height, int(filled[-1][1]))
    last = max(columns, key=_column_number)
    if _column_number(last) * height > max(FREE_AREA, part.file_size // 10):  # A filled cell takes about 35 bytes.
        raise InputError(
            f"{name} has a sheet that is nearly empty, but reaches column {last.decode()} and row {height:,}. "
            "Delete the cells that lie far from the rest, or save it as CSV."
        )


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("@")) * 26**place for place, letter in enumerate(reversed(letters)))


def _sheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, Iterator[Cells]]]:
    stream.seek(0)
    try:
        with CalamineWorkbook.from_filelike(stream) as workbook:
            for title in workbook.sheet_names:
                yield title, _cells(workbook.get_sheet_by_name(title, load_merged_cells=False))
    except CalamineError as error:
        raise InputError(f"{name} is a damaged workbook ({error}). Open it in a spreadsheet, and save it.") from error


def _cells(sheet: CalamineSheet) -> Iterator[Cells]:
    margin = [""] * (sheet.start[1] if sheet.start else 0)  # Calamine leaves it out, and --column counts from A.
    rows = enumerate(sheet.iter_rows(), 1)
    while batch := [
        (number, margin + [value if type(value) is str else _cell(value) for value in row])
        for number, row in islice(rows, 1000)
    ]:
        yield batch


def _cell(value: Any) -> str:
    if isinstance(value, datetime):
        # Excel keeps a time as a fraction of a day, so 07:45 can come back as 07:44:59.999.
        if value.microsecond:
            value = (value + timedelta(seconds=0.5)).replace(microsecond=0)
        return str(value.date() if value.time() == time.min else value)
    return cell(value)
