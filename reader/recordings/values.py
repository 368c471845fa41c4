"""Splits JSON text into its values without holding it all: one a line, or arrays and objects in any layout."""

import json
import re
from collections.abc import Iterable, Iterator

import msgspec

from .context import CUT_OFF, ReadContext
from .text import MAX_LINE, TextFile, too_long

Values = Iterable[tuple[int, str]]
"""Pieces of JSON, each after its line number."""

BROKEN = "broken JSON"
_START = re.compile(r"""\s*(?:\[\s*)*\{\s*(?:["'}]|$)|\s*\[[\d\s,.\[\]]*(?:"|$)""")
_OBJECT_LINE = re.compile(r'^\{ ?".*\}\s*$', re.MULTILINE)
_COLLECTION = re.compile(r'\s*\{\s*"type"\s*:\s*"FeatureCollection"')
_FEATURES = re.compile(r'"features"\s*:\s*(?=\[)')
_LONG_LISTS = re.compile(r'"(?:statuses|orderedItems|feed)"\s*:\s*(?=\[)')
_LOOK_BACK = 400
_GAP = re.compile(r"[\s,;\[\]\ufeff]*")
_OPENING = re.compile(r'\{\s*"[^"]{0,50}"')
_SLOW = json.JSONDecoder(strict=False)
_QUICK = msgspec.json.Decoder(msgspec.Raw)


def is_json(head: str) -> bool:
    """Say whether a text is JSON, even after a few other lines, such as a greeting or the end of a cut line."""
    return bool(_START.match(head[:10_000])) or any(map(_OBJECT_LINE.match, head.split("\n", 4)[1:4]))


def split(text: TextFile, context: ReadContext) -> Iterator[Values]:
    if _COLLECTION.match(text.head):
        return JsonScanner(text, context, lists=_FEATURES).values()
    if _LONG_LISTS.search(text.head) and text.head.lstrip().startswith("{") and not _has_whole_value(text.head):
        return JsonScanner(text, context, lists=_LONG_LISTS).values()
    if _is_one_a_line(text.head.lstrip()):
        return (enumerate(lines, number) for number, lines in text.lines())
    return JsonScanner(text, context).values()


def _has_whole_value(head: str) -> bool:
    try:
        return bool(_SLOW.raw_decode(head.lstrip()))
    except (ValueError, RecursionError):
        return False


def _is_one_a_line(head: str) -> bool:
    if not head.startswith("{"):
        return not head.startswith("[")
    first = re.split("[\r\n]", head, maxsplit=1)[0].rstrip()
    try:
        return _SLOW.raw_decode(first)[1] == len(first)
    except (ValueError, RecursionError):
        return len(first) == len(head.rstrip()) or not first.endswith(("{", "[", ","))


class JsonScanner:
    """Finds the values in a text's outer arrays, or side by side in it.

    With `lists`, it finds the items of the arrays that follow that pattern, and passes over all that is around them.
    """

    def __init__(
        self, text: TextFile, context: ReadContext, *, start: int = 0, lists: re.Pattern[str] | None = None
    ) -> None:
        self._text, self._context, self._lists = text, context, lists
        self.before_list = ""  # The text just before the list that the latest values are from.
        self._chunks = text.chunks()
        self._buffer = next(self._chunks)
        self._at = self._depth = 0
        self._line = 1
        self._move(start)

    def values(self) -> Iterator[Values]:
        more = True
        while True:
            yield list(self._at_hand(more))
            if self._lists and self._depth < 1:
                if not self._find_list(self._lists):
                    break
            elif more:
                more = self._fill()
            else:
                break
        if (self._at < len(self._buffer) and not self._lists) or self._depth > 0 or self._text.cut:
            self._context.skip(self._line, CUT_OFF)

    def _find_list(self, start: re.Pattern[str]) -> bool:
        while not (found := start.search(self._buffer, self._at)):
            self._move(max(self._at, len(self._buffer) - _LOOK_BACK))
            if not self._fill():
                return False
        self.before_list, self._depth = self._buffer[max(0, found.start() - _LOOK_BACK) : found.start()], 0
        self._move(found.end())
        return True

    def _at_hand(self, more: bool) -> Iterator[tuple[int, str]]:
        while self._pass_gap():
            start = self._at
            try:
                end = self._guess_end() or _SLOW.raw_decode(self._buffer, start)[1]
            except (ValueError, RecursionError) as error:
                # A value that is merely unfinished fails in its last word or its last string.
                if isinstance(error, json.JSONDecodeError) and (
                    error.pos > len(self._buffer) - 10 or error.msg.startswith("Unterminated")
                ):
                    return
                if not (end := self._next_start(len(self._buffer))):
                    if more:
                        return
                    end, self._depth = len(self._buffer), 0
                self._context.skip(self._line, BROKEN)
            else:
                yield self._line, self._buffer[start:end]
            self._move(end)

    def _pass_gap(self) -> bool:
        gap = _GAP.match(self._buffer, self._at)
        assert gap
        self._depth += gap[0].count("[") - gap[0].count("]")
        self._move(gap.end())
        return self._at < len(self._buffer) and not (self._lists and self._depth < 1)

    def _guess_end(self) -> int:
        """Guess where the value ends, and check that, which is several times quicker than parsing. 0 if it fails."""
        if start := self._next_start(self._at + 65_536):
            value = self._buffer[self._at : start].rstrip(", \t\r\n")
            try:
                _QUICK.decode(value)
            except (ValueError, RecursionError):
                return 0
            return self._at + len(value)
        return 0

    def _next_start(self, limit: int) -> int:
        """Return where an object opens just as this one does, after another."""
        at = self._at
        if opening := _OPENING.match(self._buffer, at):
            while (at := self._buffer.find(opening[0], at + 1, limit)) > 0:
                if self._buffer[max(0, at - 40) : at].rstrip().endswith((",", "}")):
                    return at
        return 0

    def _move(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _fill(self) -> bool:
        """Read on, and say whether there was more. A long value doubles the buffer, and so is parsed seldom."""
        rest = self._buffer[self._at :]
        if len(rest) > MAX_LINE:
            raise too_long(self._context, self._line)
        self._buffer, self._at = rest, 0
        for chunk in self._chunks:
            self._buffer += chunk
            if len(rest) < 65_536 or len(self._buffer) > min(2 * len(rest), MAX_LINE):
                return True
        return False
