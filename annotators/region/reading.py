"""What the words of one place may mean in a region."""

import re
from collections.abc import Sequence

from msgspec import Struct

from . import names
from .atlas import Spot
from .region import Region
from .spots import is_area, route

_MOST_WORDS = 12
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z]|(?:rd|mw|ave|junction)$)")
_IN_TOWN = names.SPOT_WORDS | names.FACILITY_WORDS
_ROUTE_WORDS = names.ROAD_WORDS | {"main", "new", "old"}
_NOISE = names.GENERIC | names.FILLERS | {"f", "o", "nb", "sb", "eb", "wb"}


class Reading(Struct, gc=False):
    """The features that some words name outright, and the key under which to look for those that they may shorten."""

    features: Sequence[int] = ()
    key: str = ""
    spots: Sequence[Spot] = ()  # In place of features: what an alias or a pair of towns stands for.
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
    if between := _between_towns(region, words):
        return [between], False
    return _split(region, words)


def _named(region: Region, words: Sequence[str]) -> Reading | None:
    key = "".join(words)
    if spots := region.aliases.get(key):
        return Reading(spots=spots)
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
    if len(words) > 1 and words[-1] in names.ROAD_WORDS and (reading := _road(region, words)):
        return reading
    for form in forms:
        # Words that are spelled right for part of one name are no misspelling of another.
        if not region.index.shortened(key := "".join(form)) and (features := region.index.misspelled(form)):
            return Reading(features, key)
    return None


def _road(region: Region, words: Sequence[str]) -> Reading | None:
    """A road with a word to spare, as in "Galle Main Road", "A1 highway" or "Ward Place Road"."""
    if words[-2] in ("main", "bus") and (reading := _named(region, [*words[:-2], words[-1]])):
        return reading
    is_whole = words[-2] in names.ROAD_WORDS or words[-2][-1].isdigit()
    return _named(region, words[:-1]) if is_whole else None


def _between_towns(region: Region, words: Sequence[str]) -> Reading | None:
    """A road that is called by its ends, such as "the Badulla - Welimada road"."""
    if words[-1] not in names.ROAD_WORDS:
        return None
    ends = [word for word in names.without(_ROUTE_WORDS, words) if word not in ("the", "to", "and")]
    for cut in range(1, len(ends)):
        if (start := _town(region, ends[:cut])) and (end := _town(region, ends[cut:])):
            spot = route(region.atlas, start, end)
            return Reading(spots=[spot]) if spot else None
    return None


def _town(region: Region, words: Sequence[str]) -> Spot | None:
    features = region.index.exact("".join(words)) or region.index.misspelled(words)
    towns = [spot for spot in map(region.atlas.spot, features[:3]) if is_area(spot)]
    return towns[0] if len(towns) == 1 or (towns and towns[0].rank < towns[1].rank) else None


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
