"""Ids: those that a spreadsheet has spoiled, and ours for posts that have none."""

import re
from datetime import datetime
from hashlib import blake2b

from .columns import NOTHING

_FLOAT = re.compile(r"(\d)(?:[.,](\d+))?[eE]\+(\d\d)")
_DRESSED = re.compile(r"""="(\d+)"|'(\d+)|x(\d{15,})|(\d+)[.,]0+""")
_GROUPED = re.compile(r"\d{1,3}([,. \u00a0\u202f])\d{3}(?:\1\d{3})+")
DIGITS = 15
"""How many digits of a number a spreadsheet keeps."""
TIME_DIGITS = 12
"""How many digits of an id give its time to a few milliseconds."""


def read_id(text: str) -> tuple[str, bool]:
    """The id, and whether it was rounded. A rounded one is empty unless enough of it is left to give a time."""
    text = text.strip()
    if number := _FLOAT.fullmatch(text):
        kept, size = number[1] + (number[2] or ""), int(number[3]) + 1
        if len(kept) < min(size, TIME_DIGITS):
            return "", True
        return kept.ljust(size, "0")[:size], size > DIGITS
    if dressed := _DRESSED.fullmatch(text):
        return "".join(dressed.groups("")), False
    if grouped := _GROUPED.fullmatch(text):
        return text.replace(grouped[1], ""), False
    return "" if text in NOTHING else text, False


def ends_in_zeros(key: str) -> bool:
    """Whether it could be a rounded id that is written out in full. One real id in a thousand looks so too."""
    return len(key) >= DIGITS + 3 and not key[DIGITS:].strip("0") and key.isdigit()


def our_id(time: datetime | None, author: str | None, text: str) -> str:
    """The same for the same post, in any file and any run."""
    return "rp" + blake2b(f"{time and time.timestamp()}\0{author or ''}\0{text}".encode(), digest_size=8).hexdigest()
