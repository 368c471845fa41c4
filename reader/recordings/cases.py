"""UIMA CASes, in XMI or JSON: one in a file, or several one after another."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...pipeline.cas import Cas
from ...pipeline.errors import InputError
from . import values
from .columns import Row
from .files import list_files, open_file
from .reading import Reading
from .rows import Batch
from .text import MAX_LINE, Text, too_long

_START = re.compile(r'\s*(?:(?:<\?xml[^>]*>\s*)?<xmi:XMI\b|\{\s*"%(?:HEADER|TYPES|FEATURE_STRUCTURES|VIEWS)")')
_XMI_END = re.compile(r"(?<=</xmi:XMI>)")


def read_cases(*paths: str | Path) -> Iterator[Cas]:
    """The CASes in these files and folders, with their annotations and results."""
    for file in list_files(paths):
        reading = Reading({}, "utf-8", None, False, None, name=file.name)
        with open_file(file) as opened:
            for batch in _cases(Text(opened.chunks(), reading), reading):
                yield from (cas for _, cas in batch)


def holds_cases(start: bytes) -> bool:
    """Markup is ASCII, so without their zeros and byte order marks, UTF-16 and UTF-8 start alike."""
    return bool(_START.match(start[:1000].decode("ascii", "ignore").replace("\0", "")))


def read_posts(text: Text, reading: Reading) -> Iterator[Batch]:
    """Only the posts, to be annotated afresh."""
    for batch in _cases(text, reading):
        yield [(line, cas.post) if cas.post.id else Row(line, "", "", "", "", cas.text, "") for line, cas in batch]


def _cases(text: Text, reading: Reading) -> Iterator[list[tuple[int, Cas]]]:
    from ...pipeline import uima  # Cassis is slow to import.

    split = values.split if text.head.lstrip().startswith("{") else _split_xmi
    for documents in split(text, reading):
        batch: list[tuple[int, Cas]] = []
        for line, document in documents:
            try:
                if document.strip():
                    batch.append((line, uima.loads(document)))
            except InputError as error:
                yield batch
                raise InputError(f"{reading.where(line)}: {error}") from error
        yield batch


def _split_xmi(text: Text, reading: Reading) -> Iterator[list[tuple[int, str]]]:
    line, rest = 1, ""
    for chunk in text.chunks():
        *whole, rest = _XMI_END.split(rest + chunk)
        documents: list[tuple[int, str]] = []
        for document in whole:
            line += document.count("\n")
            documents.append((line - document.lstrip().count("\n"), document))
        yield documents
        if len(rest) > MAX_LINE:
            raise too_long(reading, line)
    yield [(line + rest.count("\n") - rest.lstrip().count("\n"), rest)]
