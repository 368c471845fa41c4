"""The files that a live run keeps: small JSON files of each source's state, and the recording."""

import mmap
import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ...model.posts import Post
from ...pipeline.errors import SetupError
from ...transport.health import Outage

VERSION = 1

_LINE_START = b'{"id":'
_ENCODER = msgspec.json.Encoder()


class Versioned(Struct, kw_only=True, frozen=True):
    version: int = VERSION


class SourceCursor(Versioned, frozen=True):
    through: int  # Every post up to this time, in milliseconds, is safe.
    backfilled: dict[str, int] = {}  # How far back each account's timeline was asked for.
    marks: dict[str, str] = {}  # A source's own places, such as the newest id in each timeline.
    versions: dict[str, str] = {}  # A hash of each recent post, by its id, where a service shows posts again.


State = TypeVar("State", bound=Versioned)


class StateFile(Outage, Generic[State]):
    """A value that is replaced whole on disk. A missing file starts as `first`, and is written at once."""

    def __init__(self, path: Path, first: State) -> None:
        super().__init__()
        self._path = path
        self._lock = threading.Lock()
        try:
            self.value = self._read(type(first)) if path.exists() else first
            path.parent.mkdir(parents=True, exist_ok=True)
            self._write()
        except OSError as error:
            raise SetupError(self._cannot_write(error)) from error

    def save(self, value: State) -> None:
        """Store a value. A failure shows only in `health`, as the older value on disk just causes repeats."""
        with self._lock:
            self.value = value
            try:
                self._write()
                self.end()
            except OSError as error:
                self.note(self._cannot_write(error))

    def _read(self, kind: type[State]) -> State:
        content = self._path.read_bytes()
        try:
            if msgspec.json.decode(content, type=Versioned).version > VERSION:
                raise SetupError(f"{self._path} was written by a newer roadpulse. Upgrade this one.")
            return msgspec.json.decode(content, type=kind)
        except ValueError as error:
            raise SetupError(f"{self._path} is damaged ({error}). Delete it to start from now.") from error

    def _write(self) -> None:
        draft = self._path.with_suffix(".new")
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(self.value) + b"\n")
            file.flush()
            os.fsync(file.fileno())
        draft.replace(self._path)

    def _cannot_write(self, error: OSError) -> str:
        return f"Cannot keep {self._path}: {error.strerror}. Its folder must be writable and have room."


class Recorder:
    """Appends posts to the file of `--record`, as JSON lines that `replay` reads."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            with path.open("ab+") as file:
                file.seek(0)
                self._check(file.read(len(_LINE_START)))
            self.mend()
        except OSError as error:
            raise SetupError(f"Cannot record to {path}: {error.strerror}. Give --record another file.") from error

    def append(self, posts: Sequence[Post]) -> None:
        """Append posts, or raise OSError. The file is opened each time, so it can be moved away to start anew."""
        with self.path.open("ab") as file:
            file.write(_ENCODER.encode_lines(posts))

    def mend(self) -> None:
        """Take off the half line that a kill or a full disk left. Its post was not published, so it comes again."""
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
        if not _LINE_START.startswith(line[: len(_LINE_START)].rstrip(b"\0")):  # A power cut may leave zeros.
            raise SetupError(f"{self.path} holds something other than a recording. Give --record a new file.")
