"""Reads the words around places, such as "and", "corner" and "past", in any language that `words/` has."""

import re
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from ....pipeline.annotations import Place
from .. import names
from ..names import word_list
from .headings import HEADINGS

Conjunction = Literal["none", "crossing", "and", "comma", "list"]
"""What stands between two places. "none" is nothing that matters, as in "A near B"."""

TOKEN = re.compile(rf"{names.WORD.pattern}|[&/@]")
AND, CROSSING, BETWEEN, TO, TOWARD = map(word_list, ("and", "crossing", "between", "to", "toward"))

_LIST, _CORNER = word_list("list"), word_list("corner")
_BEFORE_LIST, _AFTER_LIST = word_list("before_list"), word_list("after_list")
_ALONG, _SHORT_OF, _PAST, _HEADING = map(word_list, ("along", "short_of", "past", "heading"))
_SIDE = re.compile(r"\b(north|south|east|west) of +(?:the )?\Z", re.I)
_TURN = re.compile(r"\.? +(?:ramp +)?(?:onto|to +(?:[nsew]b|(?:north|south|east|west)bound))\b", re.I)
_BOUND = re.compile(r"[ -]?bound\b", re.I)
_FROM, _ARTICLES, _NEAR = map(word_list, ("from", "article", "near"))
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
    if not _NEAR.isdisjoint(_words_before(between, len(between))[-1:]):
        return "none"
    if phrases & _LIST or _BREAK.search(between) or (len(between) > _LONGEST_AND and (phrases & AND or is_prose)):
        return "list"
    return "and" if phrases & AND else "comma" if "," in between else "none"


def word_before(text: str, offset: int) -> str:
    return "".join(_tokens_before(text, offset)[-1:])


def _tokens_before(text: str, offset: int) -> list[str]:
    return TOKEN.findall(names.fold(text[max(offset - _NEARBY, 0) : offset]))


def side_of(text: str, place: Place, heading: complex) -> complex | None:
    """Return which way from a place the condition is: 0 if that cannot be told, and None if it is at the place.

    `heading` is the traffic's, or 0.
    """
    if side := _SIDE.search(text, max(place.start - _NEARBY, 0), place.start):
        return HEADINGS[f"{side[1].lower()}bound"]
    word = "".join(_words_before(text, place.start)[-1:])
    return -heading if word in _SHORT_OF else heading if word in _PAST else None


def is_headed_for(text: str, place: Place) -> bool:
    """Tell whether traffic is going to a place with the role "toward", which it may also be coming from."""
    if _BOUND.match(text, place.end):
        return True
    # Indonesian "dari arah" is "from the direction of".
    words = _words_before(text, place.start)
    return bool(words) and words[-1] in _HEADING and (len(words) < 2 or words[-2] not in _FROM)


def _words_before(text: str, offset: int) -> list[str]:
    """Return the last words before a place, less the articles that lead it."""
    words = _tokens_before(text, offset)
    while words and words[-1] in _ARTICLES:
        words.pop()
    return words


def is_a_turn(text: str, road: Place) -> bool:
    """Tell whether the words after a road lead into another, as in "A onto B" and "from A to eastbound B"."""
    return _TURN.match(text, road.end) is not None


def speaks_of_a_corner(text: str) -> bool:
    return not _CORNER.isdisjoint(_phrases(text))


def frames_a_list(text: str, first: Place, second: Place) -> bool:
    """Tell whether the words around two roads make them a list, as in "both A and B" and "A and B are closed"."""
    after = names.fold(text[second.end : second.end + _NEARBY]).lstrip(". ").partition(" ")[0]
    before, between = word_before(text, first.start), text[first.end : second.start].strip(". ").lower()
    is_along = before in _ALONG and first.level is not None and between in {",", *AND}
    return before in _BEFORE_LIST or after in _AFTER_LIST or is_along
