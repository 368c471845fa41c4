"""The `str:` functions."""

import operator
import re
from functools import lru_cache, partial
from uuid import uuid4

from .convert import to_text
from .signature import Overload

MAX_REPEATED = 1_000_000
BLANKS = "".join(map(chr, range(33)))


@lru_cache(256)
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a Java regex: `(?<name>…)` is a named group, and classes such as `\\w` hold only ASCII."""
    return re.compile(re.sub(r"(\\.)|\(\?<(?=[A-Za-z])", lambda found: found[1] or "(?P<", pattern), re.ASCII)


def char_at(text: str, index: int) -> str | None:
    return text[index] if index >= 0 else None


def compare(first: str, second: str) -> int:
    return next((ord(a) - ord(b) for a, b in zip(first, second, strict=False) if a != b), len(first) - len(second))


def equal_ignoring_case(first: str, second: str) -> bool:
    return first.lower() == second.lower()


def fill_template(template: str, *values: object) -> str:
    return re.sub(r"\{\{ *(\d+) *\}\}", lambda found: to_text(values[int(found[1]) - 1]), template)


def locate(part: str, text: str, start: int = 0) -> int:
    return text.find(part, start)


def repeat(text: str, times: int) -> str | None:
    return text * times if len(text) * times <= MAX_REPEATED else None


def replace(text: str, pattern: str, replacement: str, count: int = 0) -> str:
    """Replace matches. In the replacement, `$1` is a group and a backslash makes the next character plain."""

    def expand(found: re.Match[str]) -> str:
        return re.sub(r"\\(.)|\$(\d)", lambda part: part[1] or found[int(part[2])] or "", replacement)

    return regex(pattern).sub(expand, text, count)


def reverse(text: str) -> str:
    return text[::-1]


def split(text: str, pattern: str, index: int) -> str | None:
    """Return one part of a split text. Unlike `re.split`, it skips groups, and an empty match at the start."""
    edges = [0, *(edge for found in regex(pattern).finditer(text) if found.end() for edge in found.span()), len(text)]
    return text[edges[2 * index] : edges[2 * index + 1]] if index >= 0 else None


def substring(text: str, start: int, length: int | None = None) -> str | None:
    end = len(text) if length is None else start + length
    return text[start:end] if 0 <= start <= end <= len(text) else None


def matched(text: str, pattern: str, group: int = 0) -> str:
    found = regex(pattern).search(text)
    return found[group] if found else ""


def matches(text: str, pattern: str) -> bool:
    return regex(pattern).fullmatch(text) is not None


def hexadecimal(text: str) -> str:
    return text.encode().hex()


def from_hexadecimal(digits: str) -> str:
    return bytes.fromhex(digits).decode()


FUNCTIONS = [
    Overload("UUID", "", "string", lambda: str(uuid4()), stable=False),
    Overload("str:charAt", "string whole", "string", char_at),
    Overload("str:charFrequency", "string string", "long", str.count),
    Overload("str:contains", "string string", "bool", operator.contains, may_fail=False),
    Overload("str:equalsIgnoreCase", "string string", "bool", equal_ignoring_case),
    Overload("str:fillTemplate", "string any any*", "string", fill_template, takes_null=True),
    Overload("str:hex", "string", "string", hexadecimal),
    Overload("str:length", "string", "int", len, may_fail=False),
    Overload("str:locate", "string string whole?", "int", locate),
    Overload("str:lower", "string", "string", str.lower, may_fail=False),
    Overload("str:regexp", "string regex", "bool", matches),
    Overload("str:repeat", "string whole", "string", repeat),
    Overload("str:replaceAll", "string regex string", "string", replace),
    Overload("str:replaceFirst", "string regex string", "string", partial(replace, count=1)),
    Overload("str:reverse", "string", "string", reverse),
    Overload("str:split", "string regex whole", "string", split),
    Overload("str:strcmp", "string string", "int", compare),
    Overload("str:substr", "string whole whole?", "string", substring),
    Overload("str:substr", "string regex whole?", "string", matched),
    Overload("str:trim", "string", "string", operator.methodcaller("strip", BLANKS)),
    Overload("str:unhex", "string", "string", from_hexadecimal),
    Overload("str:upper", "string", "string", str.upper, may_fail=False),
]
