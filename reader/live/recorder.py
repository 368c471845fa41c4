"""`--record`: posts as JSON lines, which `replay` reads."""

import mmap
from collections.abc import Sequence
from pathlib import Path

import msgspec

from ...model.posts import Post
from ...pipeline.errors import SetupError

_START = b'{"id":'
_ENCODER = msgspec.json.Encoder()


class Recorder:
    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("ab+") as file:
                file.seek(0)
                self._check(file.read(len(_START)))
            self.mend()
        except OSError as error:
            raise SetupError(
                f"Cannot record to {path}: {error.strerror or error}. Give --record another file."
            ) from error

    def append(self, posts: Sequence[Post]) -> None:
        """Opens the file each time, so that it can be moved away to start a new one. Raises OSError."""
        with self.path.open("ab") as file:
            file.write(_ENCODER.encode_lines(posts))

    def mend(self) -> None:
        """Takes off the half line that a kill or a full disk left. Its post was not published, so it comes again."""
        with self.path.open("ab+") as file:
            if not file.tell():
                return
            with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
                end = content.rfind(b"\n") + 1
                rest = content[end:]
            try:
                msgspec.json.decode(rest)
            except ValueError:
                self._check(rest)
                file.truncate(end)
            else:
                file.write(b"\n")

    def _check(self, line: bytes) -> None:
        if not _START.startswith(line[: len(_START)].rstrip(b"\0")):  # A power cut may leave zeros.
            raise SetupError(f"{self.path} holds something other than a recording. Give --record a new file.")
