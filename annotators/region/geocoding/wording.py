"""What the words around two places say about them, in any language that `words/` has."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ....pipeline.annotations import Place
from .. import names
from ..names import word_list

Conjunction = Literal["none", "crossing", "and", "comma", "list"]
"""What stands between two places. "none" is nothing that matters, as in "A near B"."""

TOKEN = re.compile(rf"{names.WORD.pattern}|[&/@]")
AND, CROSSING, BETWEEN, TO, TOWARD = map(word_list, ("and", "crossing", "between", "to", "toward"))

_LIST, _CORNER = word_list("list"), word_list("corner")
_BEFORE_LIST, _AFTER_LIST = word_list("before_list"), word_list("after_list")
_ALONG, _SHORT_OF = word_list("along"), word_list("short_of")
_BREAK = re.compile(r"[;!?\n]|(?:\w{5}|\))\. |\.\.")
_NEARBY = 40
_LONGEST_AND = 25


def _phrases(text: str) -> set[str]:
    words = TOKEN.findall(names.fold(text))
    return {*words, *map(" ".join, pairwise(words))}


@lru_cache(maxsize=1024)
def conjunction(between: str) -> Conjunction:
    """Classify the text between two places."""
    between = between.replace("&amp;", "&")
    phrases = _phrases(between)
    is_prose = "." in between and not phrases & CROSSING
    if names.fold(between).strip(" .") in CROSSING:
        return "crossing"
    if phrases & _LIST or _BREAK.search(between) or (len(between) > _LONGEST_AND and (phrases & AND or is_prose)):
        return "list"
    return "and" if phrases & AND else "comma" if "," in between else "none"


def word_before(text: str, offset: int) -> str:
    return "".join(TOKEN.findall(names.fold(text[max(offset - _NEARBY, 0) : offset]))[-1:])


def is_short_of(text: str, place: Place) -> bool:
    return word_before(text, place.start) in _SHORT_OF


def speaks_of_a_corner(text: str) -> bool:
    return not _CORNER.isdisjoint(_phrases(text))


def frames_a_list(text: str, first: Place, second: Place) -> bool:
    """Tell whether the words around two roads make them a list, as in "both A and B" and "A and B are closed"."""
    after = names.fold(text[second.end : second.end + _NEARBY]).lstrip(". ").partition(" ")[0]
    before, between = word_before(text, first.start), text[first.end : second.start].strip(". ").lower()
    is_along = before in _ALONG and first.level is not None and between in {",", *AND}
    return before in _BEFORE_LIST or after in _AFTER_LIST or is_along
