"""A program that reads posts on standard input and answers on standard output, kept running between posts."""

import os
import select
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any

from ...pipeline.child import Child
from ...pipeline.errors import SetupError
from .framing import Framing

MAX_REPLY = 16_000_000
"""The most bytes in a reply."""

_GRACE = 2.0  # Seconds for a program to end once its input has.


class ProgramError(Exception):
    """A program gave no proper reply, and was ended."""


class Program:
    """A function from a text to the program's reply. After any fault the program is replaced, to be in step again."""

    def __init__(
        self,
        command: Sequence[str],
        framing: Framing | None = None,
        *,
        folder: Path | None = None,
        timeout: float = 60,
        retries: int = 1,
    ) -> None:
        self._command, self._folder = command, folder
        self._framing = framing or Framing()
        self._timeout, self._retries = timeout, retries
        try:
            self._running: _Running | None = _Running(command, folder)
        except (OSError, ValueError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise SetupError(
                f"The program {command[0]!r} cannot be started ({cause}). `command` is an executable on the PATH, "
                'or a path such as "./parser", and then each argument in quotes of its own.'
            ) from error

    def __call__(self, text: str) -> Any:
        if (request := self._framing.request(text)) is None:
            return None
        for _ in range(self._retries):
            with suppress(ProgramError):
                return self._ask(request)
        return self._ask(request)

    def close(self) -> None:
        self._end(_GRACE)

    def _ask(self, request: bytes) -> Any:
        if self._running and not self._running.is_quiet():
            self._end()
        self._running = self._running or _Running(self._command, self._folder)
        try:
            return self._framing.value(self._running.exchange(request, self._framing, self._timeout))
        except (EOFError, BrokenPipeError):
            raise ProgramError(f"it ended with {self._end(_GRACE)}") from None
        except TimeoutError:
            self._end()
            raise ProgramError(f"no reply came in {self._timeout:g} s. Does it flush its output after each?") from None
        except (ValueError, RecursionError) as error:
            self._end()
            raise ProgramError(str(error)) from None

    def _end(self, grace: float = 0) -> str | None:
        running, self._running = self._running, None
        return running and running.end(grace)


class _Running:
    def __init__(self, command: Sequence[str], folder: Path | None) -> None:
        environment = {"PYTHONUNBUFFERED": "1", "PYTHONUTF8": "1"} | dict(os.environ)
        self._child = Child(command, stdin=PIPE, stdout=PIPE, bufsize=0, cwd=folder, env=environment)
        process = self._child.process
        assert process.stdin and process.stdout
        self._input, self._output = process.stdin, process.stdout
        os.set_blocking(self._input.fileno(), False)
        self._poll = select.poll()
        self._poll.register(self._output, select.POLLIN)

    def is_quiet(self) -> bool:
        """Whether it is still there, and has said nothing unasked."""
        return not self._poll.poll(0) or self._output.read(65536).isspace()

    def exchange(self, request: bytes, framing: Framing, seconds: float) -> bytes:
        """It reads as it writes, since a program may answer the start of a long post before it takes the rest."""
        deadline, output = time.monotonic() + seconds, bytearray()
        self._poll.register(self._input, select.POLLOUT)
        while (left := deadline - time.monotonic()) > 0:
            for pipe, _ in self._poll.poll(1000 * left):
                if pipe == self._input.fileno():
                    if not (request := request[self._input.write(request) or 0 :]):
                        self._poll.unregister(self._input)
                    continue
                if not (more := self._output.read(65536)):
                    raise EOFError
                output += more
                if parts := framing.split(output, len(more)):
                    if request or parts[1].strip():
                        raise ValueError("it gave more than one reply. If a reply has several lines, set output_end")
                    return parts[0]
                if len(output) > MAX_REPLY:
                    raise ValueError(f"its reply is longer than {MAX_REPLY:,} bytes")
        raise TimeoutError

    def end(self, grace: float) -> str:
        self._input.close()
        with self._output:
            return self._child.end(grace)
