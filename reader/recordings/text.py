"""Turns a file's bytes into text and lines, a chunk at a time."""

import codecs
import io
from collections.abc import Iterator
from itertools import chain

from ...pipeline.errors import InputError
from ..formats.decoding import without_surrogates
from .context import CUT_OFF, NoPostsError, ReadContext
from .files import OpenFile

MAX_LINE = 16_000_000
"""The most characters in a line, or in one value of a JSON array. A full page of 500 posts has about two million."""

TEXT_SUFFIXES = {".csv", ".tsv", ".txt", ".json", ".jsonl", ".ndjson", ".js", ".geojson"}

_PIECE = 1 << 14  # Python takes room for the worst case and gives the rest back. Larger scraps would litter the heap.


class TextFile:
    """A file's text, to be read once. `head` is its start, to tell the format by."""

    def __init__(self, opened: OpenFile, context: ReadContext) -> None:
        self._context = context
        self._may_be_binary = opened.file.found and not opened.file.suffixes & TEXT_SUFFIXES
        self.cut = False  # The bytes stopped within a character or within a compressed block.
        self._rest = self._decoded(opened.chunks())
        self.head = ""
        for chunk in self._rest:
            self.head = (self.head + chunk).lstrip("\ufeff")
            start = self.head.lstrip()
            if "\n" in start or len(start) > 1000 or len(self.head) > MAX_LINE:
                break
        if "\0" in self.head[:4]:
            raise self._wrong_encoding(1)
        self._may_be_binary = False

    def chunks(self) -> Iterator[str]:
        return chain([self.head], self._rest)

    def lines(self) -> Iterator[tuple[int, list[str]]]:
        """Yield lists of the whole lines at hand, with their ends, each after the number of its first line."""
        number, rest = 1, ""
        for chunk in self.chunks():
            # A "\r" at the very end may be half of a "\r\n".
            end = chunk.rfind("\n") + 1 or chunk.rfind("\r", 0, -1) + 1
            if len(rest) + (chunk.find("\n") if end else len(chunk)) > MAX_LINE:
                raise too_long(self._context, number)
            if not end:
                rest += chunk
                continue
            if len(chunk) > 50_000 and chunk.isspace() and not rest.strip():  # Or a gzip of empty lines takes a minute.
                number, rest = number + chunk.count("\n"), chunk[end:]
                continue
            if "\r" in chunk or "\r" in rest:
                lines = io.StringIO(rest + chunk[:end], newline="").readlines()
            else:  # This copies least, which counts when one emoji has made each character take four bytes.
                lines = [line + "\n" for line in chunk.split("\n")[:-1]]
                lines[0] = rest + lines[0]
            rest = chunk[end:]
            yield number, lines
            number += len(lines)
        if self.cut:
            self._context.skip(number, CUT_OFF)
        elif rest:
            yield number, io.StringIO(rest, newline="").readlines()

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(self._context.encoding)()
        line = 1
        try:
            for chunk in chunks:
                pieces: list[str] = []
                for start in range(0, len(chunk), _PIECE):
                    pieces.append(decoder.decode(chunk[start : start + _PIECE]))
                    line += pieces[-1].count("\n")
                text = "".join(pieces)
                yield text if self._context.encoding == "utf-8" else without_surrogates(text)
            self.cut = bool(decoder.getstate()[0])
        except EOFError:
            self.cut = True
        except UnicodeError as error:
            before = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            raise self._wrong_encoding(line + before.count(b"\n")) from None

    def _wrong_encoding(self, line: int) -> InputError:
        if self._may_be_binary:
            return NoPostsError(f"{self._context.name} is not text.")
        return InputError(
            f"{self._context.where(line)}: this is not {self._context.encoding.upper()} text. Name its encoding, as in "
            "--encoding cp1252 (Excel's CSV in the West) or --encoding utf-16 (its Unicode Text), or save it as UTF-8."
        )


def too_long(context: ReadContext, line: int) -> InputError:
    return InputError(
        f"{context.where(line)}: a line or a JSON value may have {MAX_LINE:,} characters, and this has more. "
        "Write a post a line, or a JSON array of posts."
    )
