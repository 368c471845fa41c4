"""Looks the words of one place up in a region."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from . import names
from .atlas import MapSpot
from .region import Region
from .spots import stretch

_MOST_WORDS = 12
_LONGEST_NAME = 6
_GLUED = re.compile(r"(?<=[a-z]{2})(?=[A-Z]|(?:rd|mw|ave|junction)$)")
_IN_TOWN = names.SPOT_WORDS | names.FACILITY_WORDS
_ROUTE_WORDS = names.ROAD_WORDS | {"main", "new", "old"}
_NOISE = names.GENERIC | names.FILLERS | {"f", "o", "nb", "sb", "eb", "wb"}


class NameMatch(Struct, frozen=True, gc=False):
    """The features that some words name outright, and the key under which to look for those that they may shorten."""

    features: Sequence[int] = ()
    key: str = ""
    spots: Sequence[MapSpot] = ()  # In place of features: what an alias or a pair of towns stands for.
    roads_only: bool = False


@lru_cache(maxsize=4096)
def look_up(region: Region, text: str, _alias_version: int) -> tuple[list[NameMatch], bool]:
    """Return a match for each name in a place ("EDSA Aurora" has two), and whether any words are left unexplained."""
    words = names.words(text)
    if not words or len(words) > _MOST_WORDS:
        return [], True
    if whole := _whole(region, words):
        return [whole], False
    if len(words) == 1 and 1 < len(apart := names.words(_GLUED.sub(" ", text))) <= _MOST_WORDS:
        words = apart
        if whole := _whole(region, words):
            return [whole], False
    if (words[-1] in names.ROAD_WORDS or "-" in text) and (between := _between_towns(region, words)):
        return [between], False
    matches, unexplained = _split(region, words, fuzzy=False)
    if not unexplained and (len(matches) > 1 or not matches[0].roads_only):
        return matches, False
    for form in _forms(words):
        if features := region.index.misspelled(form):
            return [NameMatch(features)], False
    return _split(region, words, fuzzy=True) if len(words) > 1 else (matches, unexplained)


def look_up_whole(region: Region, text: str) -> NameMatch | None:
    """Match words that are all one name, or one short form."""
    key = names.key(text)
    return _named(region, key) or (NameMatch(key=key) if region.index.shortened(key) else None)


def _named(region: Region, key: str) -> NameMatch | None:
    if spots := region.aliases.get(key):
        return NameMatch(spots=spots)
    features = region.index.exact(key)
    return NameMatch(features, key) if features else None


def _forms(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the words, then the same without each last word that only points at a part, as "junction" does."""
    yield words
    while len(words) > 1 and words[-1] in _IN_TOWN:
        words = words[:-1]
        yield words


def _whole(region: Region, words: Sequence[str]) -> NameMatch | None:
    for form in _forms(words):
        if match := _named(region, "".join(form)):
            return match
    if len(words) == 1:
        return None
    if words[0] == "the":
        return _whole(region, words[1:])
    # A road with a word to spare, as in "Galle Main Road", "A1 highway" or "Ward Place Road".
    if words[-1] in names.ROAD_WORDS and words[-2] in ("main", "bus") and len(words) > 2:
        return _named(region, "".join([*words[:-2], words[-1]]))
    if words[-1] in names.ROAD_WORDS and (words[-2] in names.ROAD_WORDS or words[-2][-1].isdigit()):
        return _named(region, "".join(words[:-1]))
    return None


def _between_towns(region: Region, words: Sequence[str]) -> NameMatch | None:
    """Match a road that is called by its ends, such as "the Badulla - Welimada road"."""
    ends = [word for word in names.without(_ROUTE_WORDS, words) if word not in ("the", "to", "and")]
    for cut in range(1, len(ends)):
        if (start := _town(region, ends[:cut])) and (end := _town(region, ends[cut:])):
            spot = stretch(region.atlas, start, end)
            return NameMatch(spots=[replace(spot, feature=spot.road, road=-1)]) if spot else None
    return None


def _town(region: Region, words: Sequence[str]) -> MapSpot | None:
    features = region.index.exact("".join(words)) or region.index.misspelled(words)
    towns = [spot for spot in map(region.atlas.spot, features[:3]) if spot.is_area]
    return towns[0] if len(towns) == 1 or (towns and towns[0].rank < towns[1].rank) else None


def _split(region: Region, words: Sequence[str], *, fuzzy: bool) -> tuple[list[NameMatch], bool]:
    pieces: list[NameMatch | None] = []
    start = 0
    while start < len(words):
        end, match = _longest(region, words, start, fuzzy)
        if match or not (words[start] in _NOISE or words[start].isdigit()):
            # A route number is a name in itself, so it casts no doubt on its neighbours.
            pieces.append(match or (None if words[start].isalpha() else NameMatch()))
        start = end
    # In an unknown "Scout Albano" or "Ayala Heights", the known half is not short for anything.
    matches = [
        piece
        for at, piece in enumerate(pieces)
        if piece and (piece.features or piece.spots or (piece.key and None not in pieces[max(at - 1, 0) : at + 2]))
    ]
    return matches, len(matches) < len(pieces) or not matches


def _longest(region: Region, words: Sequence[str], start: int, fuzzy: bool) -> tuple[int, NameMatch | None]:
    """Find the longest name that starts at this word, and where it ends."""
    for end in range(min(len(words), start + _LONGEST_NAME), start, -1):
        piece = words[start:end]
        key = "".join(piece)
        # "Kandy Road" is no part of Kandy, and an unknown "Park Street" is Park Road only if it is where that is.
        is_road = end < len(words) and words[end] in names.ROAD_WORDS
        if not is_road and (match := _named(region, key)):
            return end, match
        if region.index.shortened(key) and (is_road or names.is_distinctive(piece)):
            return end + is_road, NameMatch(key=key, roads_only=is_road)
    for end in range(min(start + 2, len(words)), start, -1) if fuzzy else ():
        end += end < len(words) and words[end] in names.ROAD_WORDS
        if end - start < len(words) and (features := region.index.misspelled(words[start:end])):
            return end, NameMatch(features)
    return start + 1, None
