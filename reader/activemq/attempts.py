"""Counts how often a message has been with a worker that died, which the broker does not."""

from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

ALONE = 2
"""Deaths after which a message is handled with no other, so that its neighbours are cleared."""

FATAL = 5
"""Deaths after which it is set aside."""


class Attempts:
    """A file for each redelivered message in hand, a byte longer each time. Only a death leaves it behind.

    Where the folder cannot be written, messages are simply tried for ever.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: set[str] = set()

    def deaths(self, message: str) -> int:
        try:
            return self._path(message).stat().st_size
        except OSError:
            return 0

    def begin(self, message: str) -> None:
        if message not in self._open:
            self._open.add(message)
            with suppress(OSError):
                self._folder.mkdir(parents=True, exist_ok=True)
                with self._path(message).open("ab") as tally:
                    tally.write(b"|")

    def end(self, messages: Iterable[str]) -> None:
        for message in self._open.intersection(messages) if self._open else ():
            self._open.discard(message)
            with suppress(OSError):
                self._path(message).unlink()

    def close(self) -> None:
        self.end(list(self._open))

    def _path(self, message: str) -> Path:
        return self._folder / sha256(message.encode()).hexdigest()[:32]
