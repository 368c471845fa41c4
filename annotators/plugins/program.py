"""A program that reads posts on standard input and answers on standard output, kept running between posts."""

import json
import os
import re
import select
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE
from typing import Any, Literal

import msgspec

from ...pipeline.child import Child
from ...pipeline.errors import SetupError

MAX_REPLY = 16_000_000
"""The most bytes in a reply."""

_CLOSE_SECONDS = 2.0  # How long a program gets to end once its input has.

Form = Literal["text", "json"]

_BREAKS = r"[\x00-\x08\x0a-\x1f\x85\u2028\u2029]"  # Whatever some language takes for the end of a line or a file.


class Framing:
    """How a post is written to a program, and where its reply ends.

    An end such as "EOS" is a line of its own. One of control characters, such as "\\n" or "\\0", is literal.
    """

    def __init__(
        self, *, input: Form = "text", reply: Form = "json", input_end: str = "\n", output_end: str = "\n"
    ) -> None:
        self._input, self._reply = input, reply
        asking, answering = _word(input_end), _word(output_end)
        self._input_end = f"\n{asking}\n" if asking else input_end
        ending = rf"(?m)^{re.escape(answering)}\r?\n" if answering else re.escape(output_end)
        self._output_end = re.compile(ending.encode())
        self._reach = len(output_end.encode()) + 2
        # A program may repeat any word of a post, so a plain reply's end must not be among them either.
        words = [asking if input == "text" else "", answering if reply == "text" else ""]
        unsafe = [rf"(?<!\w){re.escape(word)}(?!\w)" for word in words if word]
        self._unsafe = None if input == reply == "json" else re.compile("|".join([_BREAKS, *unsafe]))

    def request(self, text: str) -> bytes | None:
        """Encode a text, or return None for a blank one. What could pass for an end becomes as many spaces."""
        if self._unsafe:
            text = self._unsafe.sub(lambda found: " " * len(found[0]), text)
        if not text.strip():
            return None
        return ((json.dumps(text) if self._input == "json" else text) + self._input_end).encode()

    def split(self, output: bytearray, new: int) -> tuple[bytes, bytes] | None:
        """Return the reply and what follows it, if its end is among the last `new` bytes."""
        end = self._output_end.search(output, max(0, len(output) - new - self._reach))
        return end and (bytes(output[: end.start()]), bytes(output[end.end() :]))

    def value(self, reply: bytes) -> Any:
        if self._reply == "text":
            return reply.decode().removesuffix("\n").removesuffix("\r")
        try:
            return msgspec.json.decode(reply)
        except msgspec.DecodeError:
            start = reply[:60].decode(errors="replace")
            raise ValueError(f'its reply, {start!r}, is not JSON. For plain replies, set reply = "text"') from None


def _word(end: str) -> str:
    return "" if re.fullmatch(f"{_BREAKS}+", end) else end.strip("\r\n")


class Program:
    """A function from a text to the program's reply. A fault raises `ChildProcessError`, and replaces the program."""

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
            self._process: _ProgramProcess | None = _ProgramProcess(command, folder)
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
            with suppress(ChildProcessError):
                return self._ask(request)
        return self._ask(request)

    def close(self) -> None:
        self._end(_CLOSE_SECONDS)

    def _ask(self, request: bytes) -> Any:
        if self._process and not self._process.is_quiet():
            self._end()
        self._process = self._process or _ProgramProcess(self._command, self._folder)
        try:
            return self._framing.value(self._process.exchange(request, self._framing, self._timeout))
        except (EOFError, BrokenPipeError):
            raise ChildProcessError(f"it ended with {self._end(_CLOSE_SECONDS)}") from None
        except TimeoutError:
            self._end()
            raise ChildProcessError(
                f"no reply came in {self._timeout:g} s. Does it flush its output after each?"
            ) from None
        except (ValueError, RecursionError) as error:
            self._end()
            raise ChildProcessError(str(error)) from None

    def _end(self, grace: float = 0) -> str | None:
        running, self._process = self._process, None
        return running and running.end(grace)


class _ProgramProcess:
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
        """Tell whether the program is still running, and has written nothing since its last reply."""
        return not self._poll.poll(0) or self._output.read(65536).isspace()

    def exchange(self, request: bytes, framing: Framing, seconds: float) -> bytes:
        """Send a request and return its reply, reading as it writes: a program may answer before it has read all."""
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
