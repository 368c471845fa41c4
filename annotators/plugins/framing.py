"""How a post is written to a program, and where its reply ends."""

import json
import re
from typing import Any, Literal

import msgspec

Form = Literal["text", "json"]

_BREAKS = r"[\x00-\x08\x0a-\x1f\x85\u2028\u2029]"  # Whatever some language takes for the end of a line or a file.


class Framing:
    """An end such as "EOS" is a line of its own. One of control characters, such as "\\n" or "\\0", is literal."""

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
        """What could pass for an end becomes as many spaces, which keeps offsets. None if only spaces are left."""
        if self._unsafe:
            text = self._unsafe.sub(lambda found: " " * len(found[0]), text)
        if not text.strip():
            return None
        return ((json.dumps(text) if self._input == "json" else text) + self._input_end).encode()

    def split(self, output: bytearray, new: int) -> tuple[bytes, bytes] | None:
        """The reply and what follows it, if its end is among the last `new` bytes."""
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
