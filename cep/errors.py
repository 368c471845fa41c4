"""The CEP's errors, and the hints in their messages."""

from collections.abc import Generator, Iterable
from contextlib import contextmanager
from difflib import get_close_matches

from ..model.errors import RoadpulseError

TOO_DEEP = "this is nested too deeply to compile: split its longest query"

SHOWN = 60
"""How many characters of a line are shown on each side of an error."""


class AppError(RoadpulseError):
    """An app's text is wrong. Lines and columns count from 1."""

    def __init__(self, cause: str, line: int, column: int, source_line: str) -> None:
        super().__init__(cause, line, column, source_line)
        self.cause = cause
        self.line = line
        self.column = column
        self.source_line = source_line

    def __str__(self) -> str:
        start = max(0, self.column - 1 - SHOWN)
        shown = "".join(c if c.isprintable() else " " for c in self.source_line[start : self.column + SHOWN])
        caret = "^".rjust(self.column - start)
        return f"line {self.line}, column {self.column}: {self.cause}\n    {shown.rstrip()}\n    {caret}"


class EventError(RoadpulseError):
    """A stream is unknown, or an event does not fit its stream."""


class LimitError(RoadpulseError):
    """An app has passed one of its `Limits`, part of the way through an event. Drop it, or restore a snapshot."""


class SnapshotError(RoadpulseError):
    """A snapshot is damaged, or was taken of another app or by another version."""


class CompileError(RoadpulseError):
    """An error at an offset in an app's text. `located` turns it into an `AppError`, with a line and a column."""

    def __init__(self, at: int, cause: str) -> None:
        super().__init__(cause)
        self.at = at
        self.cause = cause


@contextmanager
def located(text: str) -> Generator[None]:
    """Turn a `CompileError` in this text into an `AppError`."""
    try:
        yield
    except (CompileError, RecursionError) as error:
        at, cause = (error.at, error.cause) if isinstance(error, CompileError) else (0, TOO_DEEP)
        start = text.rfind("\n", 0, at) + 1
        raise AppError(cause, text.count("\n", 0, start) + 1, at - start + 1, text[start:].partition("\n")[0]) from None


def unknown_stream(name: str, known: Iterable[str]) -> EventError:
    return EventError(f"The app has no stream '{name}'{suggest(name, known)}")


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest known one, or all if they are few."""
    names = {candidate.lower(): candidate for candidate in known}
    if near := get_close_matches(name.lower()[:100], names, n=1):
        return f". Did you mean '{names[near[0]]}'?"
    return f". There is: {', '.join(names.values())}" if 0 < len(names) <= 20 else ""
