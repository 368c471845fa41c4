"""What the words of one place may mean in a region."""

import re
from collections.abc import Sequence

from msgspec import Struct

from . import names
from .atlas import Spot
from .region import Region

_MOST_WORDS = 12
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z]|(?:rd|mw|ave|junction)$)")
_IN_TOWN = names.SPOT_WORDS | names.FACILITY_WORDS
_NOISE = names.GENERIC | names.FILLERS | {"f", "o", "nb", "sb", "eb", "wb"}


class Reading(Struct, gc=False):
    """The features that some words name outright, and the key under which to look for those that they may shorten."""

    features: Sequence[int] = ()
    key: str = ""
    aliased: Sequence[Spot] = ()
    roads_only: bool = False


def read(region: Region, text: str) -> tuple[list[Reading], bool]:
    """A reading for each name in a place, as "EDSA Aurora" has two, and whether any words are left unexplained."""
    words = names.words(text)
    if not words or len(words) > _MOST_WORDS:
        return [], True
    if whole := _whole(region, words):
        return [whole], False
    if len(words) == 1 and len(apart := names.words(_GLUED.sub(" ", text))) > 1:
        words = apart[:_MOST_WORDS]
        if whole := _whole(region, words):
            return [whole], False
    return _split(region, words)


def _named(region: Region, words: Sequence[str]) -> Reading | None:
    key = "".join(words)
    if spots := region.aliases.get(key):
        return Reading(aliased=spots)
    features = region.index.exact(key)
    return Reading(features, key) if features else None


def _whole(region: Region, words: Sequence[str]) -> Reading | None:
    if reading := _named(region, words):
        return reading
    if words[0] == "the" and len(words) > 1:
        return _whole(region, words[1:])
    forms = [words]
    while len(forms[-1]) > 1 and forms[-1][-1] in _IN_TOWN:
        forms.append(forms[-1][:-1])
        if reading := _named(region, forms[-1]):
            return reading
    for form in forms:
        # Words that are spelled right for part of one name are no misspelling of another.
        if not region.index.shortened(key := "".join(form)) and (features := region.index.misspelled(form)):
            return Reading(features, key)
    return None


def _split(region: Region, words: Sequence[str]) -> tuple[list[Reading], bool]:
    readings: list[Reading] = []
    start, unexplained = 0, False
    while start < len(words):
        end, reading = _longest(region, words, start)
        if reading:
            readings.append(reading)
        elif words[start] not in _NOISE and not words[start].isdigit():
            unexplained = True
        start = end
    return readings, unexplained or not readings


def _longest(region: Region, words: Sequence[str], start: int) -> tuple[int, Reading | None]:
    for end in range(len(words), start, -1):
        piece = words[start:end]
        is_road = end < len(words) and words[end] in names.ROAD_WORDS
        if (reading := _named(region, piece)) and not is_road:
            return end, reading
        # "Kandy Road" is no part of Kandy, and an unknown "Park Street" is not Park Road unless it is where that is.
        if (is_road or names.says_something(piece)) and region.index.shortened(key := "".join(piece)):
            return end + is_road, Reading(key=key, roads_only=is_road)
    for end in range(min(start + 2, len(words)), start, -1):
        is_road = end < len(words) and words[end] in names.ROAD_WORDS
        if end - start < len(words) and (features := region.index.misspelled(words[start : end + is_road])):
            return end + is_road, Reading(features)
    return start + 1, None
