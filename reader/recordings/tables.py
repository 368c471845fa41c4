"""Tables of posts: finding the header, and reading the rows under it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from .columns import KNOWN, Layout, needs, plain
from .delimited import Cells, Dialect, readings, split
from .reading import NOTICE, NoPostsError, Reading
from .rows import Batch
from .text import Text

_SENTIMENT140 = re.compile(r"[024]\t\d+\t\w{3} \w{3} \d\d [\d:]{8} \w+ \d{4}\t")


@dataclass(frozen=True)
class Header:
    layout: Layout
    above: int  # The rows before the first post: titles, and the header itself.


def find_header(rows: Sequence[list[str]], reading: Reading, *, surely_a_table: bool) -> Header | None:
    """The first of the rows that names the most of a post's fields, its text among them."""
    first = next((row for row in rows if any(row)), list[str]())
    chosen = reading.columns
    if chosen and all(name.isdigit() and name not in first for name in chosen.values()):
        layout = Layout([str(number + 1) for number in range(len(first))], chosen)
        return Header(layout, 0) if "text" in layout.fields else None
    if len(first) == 6 and _SENTIMENT140.match("\t".join(first)):
        return Header(Layout(["polarity", "id", "date", "query", "user", "text"], {}), 0)
    headers = [Header(Layout(row, chosen), index + 1) for index, row in enumerate(rows) if len(row) < 5000]
    best = max(headers, key=lambda each: (len(each.layout.fields), "text" in each.layout.fields), default=None)
    if not best or "text" not in best.layout.fields:
        return None
    if len(best.layout.fields) > 1 or best.above == 1 or chosen:
        return best
    # One word is thin evidence further down: it may be a row whose kind is "tweet", or a sentence's last word.
    *titles, header = (sum(map(bool, row)) for row in rows[: best.above])
    return best if surely_a_table and max(titles) < max(header, 2) else None


def no_header(rows: Sequence[list[str]], reading: Reading) -> NoPostsError:
    widest = max(rows, key=lambda row: sum(map(bool, row)), default=list[str]())
    if not any(widest):
        return NoPostsError(f"{reading.name} has only empty cells. It needs a header, and a post a row.")
    return NoPostsError(f"{reading.name}: {needs(widest, Layout(widest, reading.columns).missing)}")


def read_table(batches: Iterable[Cells], header: Header, reading: Reading, delimiter: str = "") -> Iterator[Batch]:
    layout, above = header.layout, header.above
    if layout.missing:
        raise NoPostsError(f"{reading.name}: {needs(layout.header, layout.missing)}")
    width = len(layout.header)
    empty = True
    for rows in batches:
        batch: Batch = []
        for line, cells in rows[above:]:
            if not (cells and cells[0].strip()) and not "".join(cells).strip():
                continue
            if len(cells) < width:
                cells += [""] * (width - len(cells))
            elif len(cells) > width and delimiter and "".join(cells[width:]).strip():
                if layout.text_column != layout.header[-1]:
                    reading.skip(line, "more cells than the header")
                    continue
                cells[width - 1 :] = [delimiter.join(cells[width - 1 :])]  # Its writer did not quote the text.
            if cells[-1] == layout.header[-1] and cells[1:] == layout.header[1:] and header.above:
                reading.skip(line, NOTICE)  # The header again, where two files were joined.
            else:
                batch.append(layout.row(line, cells))
        above = max(0, above - len(rows))
        empty = empty and not batch
        yield batch
    if empty:
        raise NoPostsError(f"{reading.name} has the columns for posts, but no rows to read under them.")


def read_delimited(text: Text, reading: Reading, *, named_as_table: bool) -> Iterator[Batch] | None:
    """None if the text is not a table."""
    ways = list(readings(text.head))
    sure = named_as_table or bool(reading.columns)
    found = [(header, way) for way, rows in ways if (header := find_header(rows, reading, surely_a_table=sure))]
    if found:
        header, dialect = max(found, key=lambda each: (len(each[0].layout.fields), len(each[0].layout.header)))
    else:
        dialect, rows = max(ways, key=lambda way: sorted(map(len, way[1]))[len(way[1]) // 2])
        rows = [row for row in rows if row]
        if named_as_table and not reading.columns and all(len(row) == 1 for row in rows) and rows[0][0].count(" ") > 2:
            header = Header(Layout(["text"], {}), 0)
        elif sure or _looks_like_a_table(rows, dialect):
            raise no_header(rows, reading)
        else:
            return None
    return read_table(split(text, dialect, len(header.layout.header), reading), header, reading, dialect.delimiter)


def _looks_like_a_table(rows: Sequence[list[str]], dialect: Dialect) -> bool:
    """Sentences have commas too, but not the same number in each, and with a space after them."""
    if len(rows) < 2 or len(rows[0]) < 2 or len(rows[0]) != len(rows[1]):
        return False
    even = all(len(row) == len(rows[0]) for row in rows[:-1])
    return any(plain(name) in KNOWN for name in rows[0]) or (even and not dialect.spaced and len(rows[0]) > 2)
