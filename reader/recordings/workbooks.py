"""Excel workbooks: every sheet that has a column of posts."""

import warnings
import zipfile
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from itertools import chain, islice
from typing import IO, Any

from ...pipeline.errors import InputError
from .columns import cell
from .delimited import HEAD_ROWS, Cells
from .files import check_expansion
from .reading import NoPostsError, Reading
from .rows import Batch
from .tables import find_header, no_header, read_table

MAX_STRINGS = 256 << 20
"""The most bytes of shared text in a workbook. Excel keeps all text in one list, which has to be held in memory."""


def is_workbook(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" in archive.namelist()


def read_workbook(stream: IO[bytes], archive: zipfile.ZipFile, reading: Reading) -> Iterator[Batch]:
    name, parts = reading.name, archive.infolist()
    check_expansion(name, sum(part.file_size for part in parts), sum(part.compress_size for part in parts))
    if any(part.file_size > MAX_STRINGS for part in parts if "/worksheets/sheet" not in part.filename):
        raise InputError(f"{name} has over {MAX_STRINGS >> 20} MB of text. Save it as CSV, which has no such limit.")
    others: list[NoPostsError] = []
    sheets = 0
    for title, batches in _sheets(stream, name):
        sheets += 1
        reading.name, reading.unit = f"{name}, sheet {title!r}", "row"
        first = next(batches, Cells())
        head = [cells for _, cells in first[:HEAD_ROWS]]
        try:
            if not (header := find_header(head, reading, surely_a_table=True)):
                raise no_header(head, reading)
            yield from read_table(chain([first], batches), header, reading)
        except NoPostsError as error:
            others.insert(0 if any(map(any, head)) else len(others), error)
            if any(map(any, head)):
                reading.skipped["sheet with no posts"] += 1
    reading.name = name
    if others and len(others) == sheets:
        raise others[0]


def _sheets(stream: IO[bytes], name: str) -> Iterator[tuple[str, Iterator[Cells]]]:
    import openpyxl  # It takes a quarter of a second to import.

    warnings.filterwarnings("ignore", module="openpyxl")  # About styles and extensions, which we do not read.
    try:
        workbook = openpyxl.load_workbook(stream, read_only=True, data_only=True, keep_links=False)
    except Exception as error:
        raise _damaged(name, error) from error
    for sheet in workbook.worksheets:
        yield sheet.title, _cells(sheet, name)


def _cells(sheet: Any, name: str) -> Iterator[Cells]:
    sheet.reset_dimensions()  # Some writers state a size of one cell.
    rows = enumerate(sheet.iter_rows(values_only=True), 1)
    try:
        while batch := [(number, [_cell(value) for value in row]) for number, row in islice(rows, 1000)]:
            yield batch
    except Exception as error:
        raise _damaged(name, error) from error


def _cell(value: Any) -> str:
    if isinstance(value, str):
        return value.replace("_x000D_", "\r")
    if isinstance(value, datetime):
        # Excel keeps a time as a fraction of a day, so 07:45 can come back as 07:44:59.999.
        value = (value + timedelta(seconds=0.5)).replace(microsecond=0)
        return str(value.date() if value.time() == time.min else value)
    return cell(value)


def _damaged(name: str, error: Exception) -> InputError:
    """Openpyxl has no error of its own: a damaged file raises whatever its parsers do."""
    return InputError(f"{name} is a damaged workbook ({error}). Open it in a spreadsheet, and save it again.")
