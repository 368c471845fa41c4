"""Reads UIMA CASes, in XMI or JSON: one in a file, or several one after another."""

import re
from collections.abc import Iterator
from pathlib import Path

from ...pipeline.cas import Cas
from ...pipeline.errors import InputError
from . import values
from .columns import Draft
from .context import ReadContext
from .drafts import Drafts
from .files import list_files, open_file
from .text import MAX_LINE, TextFile, too_long

_START = re.compile(r'\s*(?:(?:<\?xml[^>]*>\s*)?<xmi:XMI\b|\{\s*"%(?:HEADER|TYPES|FEATURE_STRUCTURES|VIEWS)")')
_XMI_END = re.compile(r"(?<=</xmi:XMI>)")


def read_cases(*paths: str | Path) -> Iterator[Cas]:
    """Yield the CASes in these files and folders, with their annotations and results."""
    for file in list_files(paths):
        context = ReadContext({}, "utf-8", None, False, None, name=file.name)
        with open_file(file) as opened:
            for batch in _cases(TextFile(opened, context), context):
                yield from (cas for _, cas in batch)


def holds_cases(start: bytes) -> bool:
    """Say whether a file starts as a CAS does, in UTF-8 or UTF-16."""
    return bool(_START.match(start[:1000].decode("ascii", "ignore").replace("\0", "")))


def read_posts(text: TextFile, context: ReadContext) -> Iterator[Drafts]:
    """Yield only the posts, to be annotated afresh."""
    for batch in _cases(text, context):
        yield [(line, cas.post) if cas.post.id else Draft(line, cas.post) for line, cas in batch]


def _cases(text: TextFile, context: ReadContext) -> Iterator[list[tuple[int, Cas]]]:
    from ...pipeline import uima  # Cassis is slow to import.

    split = values.split if text.head.lstrip().startswith("{") else _split_xmi
    for documents in split(text, context):
        batch: list[tuple[int, Cas]] = []
        for line, document in documents:
            try:
                if document.strip():
                    batch.append((line, uima.loads(document)))
            except InputError as error:
                yield batch
                raise InputError(f"{context.where(line)}: {error}") from error
        yield batch


def _split_xmi(text: TextFile, context: ReadContext) -> Iterator[list[tuple[int, str]]]:
    line, rest = 1, ""
    for chunk in text.chunks():
        *whole, rest = _XMI_END.split(rest + chunk)
        documents: list[tuple[int, str]] = []
        for document in whole:
            line += document.count("\n")
            documents.append((line - document.lstrip().count("\n"), document))
        yield documents
        if len(rest) > MAX_LINE:
            raise too_long(context, line)
    yield [(line + rest.count("\n") - rest.lstrip().count("\n"), rest)]
