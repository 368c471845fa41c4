"""Tells what a file holds from how it starts, and hands it to that format's reader."""

import re
from collections.abc import Iterator

from . import cases, values
from .archives import ASSIGNMENT, read_archive
from .columns import Row
from .files import Opened
from .objects import Objects
from .reading import NoPostsError, Reading, excerpt
from .rows import Batch
from .tables import read_delimited
from .text import EncodingError, Text

_NEEDED = "Posts are read from JSON, CSV, TSV, xlsx, an X archive, or text with a post a line."
_TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".js", ".geojson"}
_OTHER_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old Excel file, or one with a password. Save it as xlsx or CSV.",
    rb"SQLite format 3\0": "an SQLite database. Read it with --sql sqlite:///FILE --query 'SELECT …'.",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it, and give the folder.",
    rb"\x28\xb5\x2f\xfd|7z\xbc\xaf|Rar!\x1a": "compressed in a way other than gzip, bz2, xz or zip. Unpack it first.",
    rb"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines.",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|GIF8[79]a": f"a picture or a PDF. {_NEEDED}",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html)": f"a web page or XML. {_NEEDED}",
}


def read_text(opened: Opened, reading: Reading, *, timed: bool) -> Iterator[Batch]:
    file = opened.file
    if cases.holds_cases(opened.stream.peek(300)):
        return cases.read_posts(Text(opened.chunks(), reading), reading)
    for magic, what in _OTHER_FORMATS.items():
        if re.match(magic, opened.stream.peek(300)):
            raise NoPostsError(f"{file.name} is {what}")
    try:
        text = Text(opened.chunks(), reading)
    except EncodingError:
        if file.found and not file.suffixes & _TEXT_SUFFIXES:
            raise NoPostsError(f"{file.name} is not text.") from None
        raise
    if not text.head.strip():
        raise NoPostsError(f"{file.name} is empty. {_NEEDED}")
    if start := ASSIGNMENT.match(text.head):
        return read_archive(opened, text, start, reading)
    if values.is_json(text.head):
        return Objects(reading).read(values.split(text, reading))
    if table := read_delimited(text, reading, named_as_table=bool(file.suffixes & {".csv", ".tsv"})):
        return table
    first = excerpt(text.head.lstrip().splitlines()[0])
    if file.suffixes & (_TEXT_SUFFIXES - {".txt"}) or (file.found and not _may_hold_posts(file.name.lower())):
        raise NoPostsError(f"{file.name} starts with {first}, and is neither JSON nor a table with a header.")
    if timed:
        raise NoPostsError(
            f"{file.name} is plain text, starting with {first}. Its posts have no times, which only `annotate` can "
            "do without. Give a table or JSON with a text and a time for each post."
        )
    return _read_plain(text)


def _may_hold_posts(name: str) -> bool:
    """Any text would pass for posts, so in a folder the name has to say so."""
    return ".txt" in name and not re.search(r"(readme|licen[cs]e)[^/]*$", name)


def _read_plain(text: Text) -> Iterator[Batch]:
    for number, lines in text.lines():
        words = enumerate(map(str.strip, lines), number)
        yield [Row(line, "", "", "", "", each, "") for line, each in words if each]
