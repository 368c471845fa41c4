"""Keeps each live source's cursor, and its other state, in JSON files."""

import os
import threading
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
from msgspec import Struct

from ...pipeline.errors import SetupError
from ...transport.health import Outage

VERSION = 1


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
