"""The `str:` functions."""

import operator
import re
from functools import lru_cache
from uuid import uuid4

from .convert import to_text
from .signature import Function

MAX_REPEATED = 1_000_000
BLANKS = "".join(map(chr, range(33)))


@lru_cache(256)
def regex(pattern: str) -> re.Pattern[str]:
    """As in Java, `(?<name>…)` is a named group, and classes such as `\\w` hold only ASCII."""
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
    """In the replacement, `$1` is a group and a backslash makes the next character plain."""

    def expand(found: re.Match[str]) -> str:
        return re.sub(r"\\(.)|\$(\d)", lambda part: part[1] or found[int(part[2])] or "", replacement)

    return regex(pattern).sub(expand, text, count)


def replace_first(text: str, pattern: str, replacement: str) -> str:
    return replace(text, pattern, replacement, 1)


def reverse(text: str) -> str:
    return text[::-1]


def split(text: str, pattern: str, index: int) -> str | None:
    """Unlike `re.split`, it leaves out the pattern's groups, and an empty match at the start."""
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


def trim(text: str) -> str:
    return text.strip(BLANKS)


def hexadecimal(text: str) -> str:
    return text.encode().hex()


def from_hexadecimal(digits: str) -> str:
    return bytes.fromhex(digits).decode()


FUNCTIONS = [
    Function("UUID", "", "string", lambda: str(uuid4()), stable=False),
    Function("str:charAt", "string whole", "string", char_at),
    Function("str:charFrequency", "string string", "long", str.count),
    Function("str:contains", "string string", "bool", operator.contains, may_fail=False),
    Function("str:equalsIgnoreCase", "string string", "bool", equal_ignoring_case),
    Function("str:fillTemplate", "string any any*", "string", fill_template, takes_null=True),
    Function("str:hex", "string", "string", hexadecimal),
    Function("str:length", "string", "int", len, may_fail=False),
    Function("str:locate", "string string whole?", "int", locate),
    Function("str:lower", "string", "string", str.lower, may_fail=False),
    Function("str:regexp", "string regex", "bool", matches),
    Function("str:repeat", "string whole", "string", repeat),
    Function("str:replaceAll", "string regex string", "string", replace),
    Function("str:replaceFirst", "string regex string", "string", replace_first),
    Function("str:reverse", "string", "string", reverse),
    Function("str:split", "string regex whole", "string", split),
    Function("str:strcmp", "string string", "int", compare),
    Function("str:substr", "string whole whole?", "string", substring),
    Function("str:substr", "string regex whole?", "string", matched),
    Function("str:trim", "string", "string", trim),
    Function("str:unhex", "string", "string", from_hexadecimal),
    Function("str:upper", "string", "string", str.upper, may_fail=False),
]
