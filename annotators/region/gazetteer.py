"""Looks the words of one place up among a region's names and its user's aliases."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from string import ascii_letters

from msgspec import Struct
from msgspec.structs import replace
from rapidfuzz import fuzz, process

from . import names, streets
from .atlas import Atlas, MapSpot
from .file import KINDS, WELL_KNOWN, Kind
from .index import NameIndex
from .spots import stretch
from .streets import StreetName

MOST_CANDIDATES = 32
MOST_NEARBY = 8
"""Of more namesakes than MOST_CANDIDATES, this many are tried: those nearest to the rest of the post."""

SMALLEST_GRID = 3

_MOST_NUMBERED = 300
_MOST_WORDS = 12
_LONGEST_NAME = 8
_SHORTEST_CLIPPED = 7
_SURROUNDINGS_M = 400
_GLUED = re.compile(r"(?<=[a-zà-ÿ]{2})(?=[A-Z]|(?:rd|mw|ave|junction)$)|(?<=^[A-Z][a-z])(?=[A-Z])")
_DIGIT = re.compile(r"\d")
_IN_TOWN = names.SPOT_WORDS | names.FACILITY_WORDS
_LEADING_SPOTS = names.word_list("leading_spot")
_LEADING = _LEADING_SPOTS | {"the"}
_LEADING_TYPES = {form for form in streets.BEFORE if len(form) > 1}  # One letter may be an initial.
_NO_ROADS = ("junction", "town", "suburb")  # They keep their names to themselves.
_ROUTE_WORDS = names.ROAD_WORDS | {"main", "new", "old"}
_NOISE = names.GENERIC | names.FILLERS | streets.PARTS | {"f", "o"}


class NameMatch(Struct, frozen=True, gc=False):
    """The result of looking up one name: its exact matches, and the keys by which to find looser ones."""

    spots: Sequence[MapSpot] = ()  # The best known first, and only a few of very many.
    features: Sequence[int] = ()  # All of them. It is empty for an alias.
    key: str = ""  # Of a short form.
    street: StreetName | None = None  # The words, read as a street's name.
    roads_only: bool = False


class Gazetteer:
    """Looks names up in a region's index and aliases. It never changes, so it caches its answers with no lock."""

    def __init__(
        self, atlas: Atlas, index: NameIndex, aliases: Mapping[str, Sequence[MapSpot]], words: Mapping[str, str]
    ) -> None:
        """`aliases` is by key, with no spots for a name to ignore. `words` gives the meaning of users' street words."""
        self.atlas, self.index, self.aliases, self.words = atlas, index, aliases, words
        self.has_marks = any(
            index.starting_with(f"{mark}{digit}", 1) for mark in ("exit", "km", "mile") for digit in range(10)
        )
        self.look_up = lru_cache(maxsize=4096)(self._look_up)
        self.kind = lru_cache(maxsize=4096)(self._kind)
        self.is_in_a_road = lru_cache(maxsize=16_384)(self._is_in_a_road)
        self._known_start = lru_cache(maxsize=1024)(self._find_known_start)
        self._misspelled_start = lru_cache(maxsize=1024)(self._find_misspelled_start)
        self.is_street = lru_cache(maxsize=4096)(self._is_street)
        self.numbered = lru_cache(maxsize=64)(self._numbered)
        self.short_for = lru_cache(maxsize=4096)(self._short_for)
        self.similar_side_roads = lru_cache(maxsize=1024)(self._similar_side_roads)

    def _look_up(self, text: str) -> tuple[list[NameMatch], bool]:
        """Return a match for each name in a place ("EDSA Aurora" has two), and whether words are left unexplained."""
        words = names.words(text)
        if not words or len(words) > _MOST_WORDS:
            return [], True
        if self.aliases and any(self.aliases.get("".join(form)) == () for form in (words, words[words[0] == "the" :])):
            return [], False
        if whole := self._whole(words):
            return [whole], False
        for spelling in self._respellings(text, words):
            if whole := self._whole(spelling):
                return [whole], False
        if len(words) == 1 and _GLUED.search(text) and len(apart := names.words(_GLUED.sub(" ", text))) <= _MOST_WORDS:
            words = apart
        words = [self.words.get(word, word) for word in words]
        if text.isupper() and len(text) == 3 and (roads := self._by_acronym(words[0])):
            return [self._match(roads, words[0])], False
        if (words[-1] in names.ROAD_WORDS or "-" in text) and (between := self._between_towns(words)):
            return [between], False
        return self._inexact(names.without(_LEADING_SPOTS, words[words[0] in _LEADING_SPOTS and len(words) > 1 :]))

    def _respellings(self, text: str, words: list[str]) -> Iterator[Sequence[str]]:
        """Yield the other ways in which the map may have the words."""
        if self.words:
            yield [self.words.get(word, word) for word in words]
            for short, long in self.words.items():
                yield [short if word == long else word for word in words]
        if not text.isascii():
            yield names.words(names.with_digraphs(text))
        if len(words) == 1 and _GLUED.search(text):
            yield names.words(_GLUED.sub(" ", text))

    def _inexact(self, words: Sequence[str]) -> tuple[list[NameMatch], bool]:
        """Match words that are no one known name: several names, a short form, a misspelling or an unknown street."""
        street = streets.parse(words)
        # "Broadway" is North Broadway, which has no street word either.
        if not street.types and names.is_distinctive(words) and (roads := self.index.streets([f"{street.key}|"])):
            return [self._match(roads, "".join(words), street)], False
        unsure = NameMatch(key="".join(street.core), street=street, roads_only=True)
        # "Rua Ada Quill" and "Ada Q. Marsh" are one name each, whatever their parts may be short for.
        is_one = (words[0] in streets.BEFORE and bool(street.types) and _LEADING_TYPES.isdisjoint(street.core[1:])) or (
            len(words) == 3 and len(words[1]) == 1 and not (street.types or self.index.exact(words[0]))
        )
        matches, unexplained = ([], True) if is_one else self._split(words, fuzzy=False)
        if len(matches) > 1 and not unexplained and (not street.types or any(match.spots for match in matches)):
            return matches, False
        if len(matches) == 1 and not unexplained and not street.types:
            return matches, False
        for form in _forms(words):
            if features := self.index.misspelled(form):
                return [self._match(features, "", street)], False
        if len(names.without(_IN_TOWN, words)) > 1 and not is_one:
            matches, unexplained = self._split(words, fuzzy=True)
        if (street.types or street.is_route) and not any(match.spots for match in matches):
            return [unsure], False
        return (matches, unexplained) if matches else ([NameMatch(street=street)], False)

    def look_up_whole(self, text: str) -> NameMatch | None:
        """Match words that are all one name, or one short form."""
        words = names.words(text)
        if not words:
            return None
        if match := self.named(words):
            return match
        if self.may_be_street(text):
            return NameMatch(key="".join(words), street=streets.parse(words))
        return NameMatch(key="".join(words)) if self.index.shortened("".join(words)) else None

    def named(self, words: Sequence[str]) -> NameMatch | None:
        """Match words that are an alias, a feature's name, or a street's name written in another way."""
        key = "".join(words)
        if spots := self.aliases.get(key):
            return NameMatch(spots[:MOST_CANDIDATES])
        features, atlas = self.index.exact(key), self.atlas
        is_typed = streets.may_have_a_type(words) or not self.words.keys().isdisjoint(words)
        if not is_typed or (features and any(KINDS[atlas.kinds[each]] in _NO_ROADS for each in features)):
            if not features:
                return None
            match = self._match(features, key)
            return match if match.spots[0].is_well_known_area else replace(match, street=streets.parse(words))
        street = streets.parse(words)
        if roads := self.index.streets(street.search_keys() or [f"{street.key}|"]):
            # Bus stops take the names of their roads. A square or a court may be either.
            is_road = words[-1] in names.ROAD_WORDS or words[0] in streets.BEFORE
            kept = (each for each in features if not is_road or KINDS[atlas.kinds[each]] == "road")
            # "W. Silva Road" may have an initial, and no compass word.
            initialled = self.index.misspelled(words) if len(words[0]) == 1 and street.compass and not features else ()
            features = sorted({*kept, *roads, *initialled})
        return self._match(features, key, street) if features else None

    def _match(self, features: Sequence[int], key: str = "", street: StreetName | None = None) -> NameMatch:
        best_known = features if len(features) <= MOST_CANDIDATES else features[:MOST_NEARBY]
        return NameMatch([*map(self.atlas.spot, best_known)], features, key, street)

    def _whole(self, words: Sequence[str]) -> NameMatch | None:
        if (match := self.named(words)) or len(words) == 1:
            return match
        for form in islice(_forms(words), 1, None):
            if match := self.named(form):
                return match
        if words[0] in _LEADING:
            return self._whole(words[1:])
        # A road with a word to spare, as in "Galle Main Road", "A1 highway" or "Ward Place Road".
        if words[-1] in names.ROAD_WORDS and words[-2] in ("main", "bus") and len(words) > 2:
            return self.named([*words[:-2], words[-1]])
        if words[-1] in names.ROAD_WORDS and (words[-2] in names.ROAD_WORDS or words[-2][-1].isdigit()):
            return self.named(words[:-1])
        return None

    def _between_towns(self, words: Sequence[str]) -> NameMatch | None:
        """Match a road that is called by its ends, such as "the Badulla - Welimada road"."""
        ends = [word for word in names.without(_ROUTE_WORDS, words) if word not in ("the", "to", "and")]
        for cut in range(1, len(ends)):
            if (start := self._town(ends[:cut])) and (end := self._town(ends[cut:])):
                spot = stretch(self.atlas, start, end)
                return NameMatch([replace(spot, feature=spot.road, road=-1)]) if spot else None
        return None

    def _town(self, words: Sequence[str]) -> MapSpot | None:
        features = self.index.exact("".join(words)) or self.index.misspelled(words)
        towns = [spot for spot in map(self.atlas.spot, features[:3]) if spot.is_area]
        return towns[0] if len(towns) == 1 or (towns and towns[0].rank < towns[1].rank) else None

    def _split(self, words: Sequence[str], *, fuzzy: bool) -> tuple[list[NameMatch], bool]:
        pieces: list[NameMatch | None] = []
        start = 0
        while start < len(words):
            length, match = self._known_start(tuple(words[start:]), start == 0)
            if fuzzy and not match:
                length, match = self._misspelled_start(tuple(words[start:][:3]), start == 0 and len(words) <= 3)
            if match or not (words[start] in _NOISE or words[start].isdigit()):
                # A route number is a name in itself, so it casts no doubt on its neighbours.
                pieces.append(match or (None if words[start].isalpha() else NameMatch()))
            start += length
        # In an unknown "Scout Albano" or "Ayala Heights", the known half is not short for anything.
        matches = [
            piece
            for at, piece in enumerate(pieces)
            if piece and (piece.spots or (piece.key and None not in pieces[max(at - 1, 0) : at + 2]))
        ]
        return matches, len(matches) < len(pieces) or not matches

    def _find_known_start(self, words: tuple[str, ...], is_all: bool) -> tuple[int, NameMatch | None]:
        """Return the length and the match of the longest name or short form that the words start with.

        `is_all` says that they are the whole place, which has already been looked up as one name.
        """
        may_be_road = self._may_name_a_road(words)
        for end in range(min(len(words), _LONGEST_NAME), 0, -1):
            piece = words[:end]
            key = "".join(piece)
            # "Kandy Road" is no part of Kandy, and an unknown "Park Street" is Park Road only if it is where that is.
            is_road = end < len(words) and words[end] in names.ROAD_WORDS
            may_be_known = may_be_road or key in self.index.slots or key in self.aliases
            if may_be_known and not is_road and not (is_all and end == len(words)) and (match := self.named(piece)):
                return end, match
            if (is_road or names.is_distinctive(piece)) and self.index.shortened(key):
                return end + is_road, NameMatch(
                    key=key, street=streets.parse(words[: end + is_road]), roads_only=is_road
                )
        return 1, None

    def _find_misspelled_start(self, words: tuple[str, ...], is_all: bool) -> tuple[int, NameMatch | None]:
        """Return the length and the match of a misspelled name of one or two words that the words start with."""
        ends = [end + (end < len(words) and words[end] in names.ROAD_WORDS) for end in (2, 1) if end <= len(words)]
        for end in dict.fromkeys(ends):
            if not (is_all and end == len(words)) and (features := self.index.misspelled(words[:end])):
                return end, self._match(features)
        return 1, None

    def _by_acronym(self, key: str) -> list[int]:
        """Return the main roads that three capitals stand for, as ORR does for Outer Ring Road."""
        main = [
            spot for spot in map(self.atlas.spot, self.index.shortened(key)[:MOST_CANDIDATES]) if spot.rank < WELL_KNOWN
        ]
        return [spot.feature for spot in main if spot.kind == "road" and key in names.acronyms(names.words(spot.name))]

    def _kind(self, text: str) -> Kind | None:
        """Return the kind of feature that the words name, if they are all one known name."""
        matches, unexplained = self.look_up(text)
        return matches[0].spots[0].kind if len(matches) == 1 and matches[0].spots and not unexplained else None

    def _is_in_a_road(self, word: str) -> bool:
        """Tell whether some road has this word in its name."""
        return streets.word_key(word) in self.index.road_words

    def _is_street(self, text: str) -> bool:
        """Tell whether words are a known road's name, with its street word or its route's number, or one of a grid."""
        written = names.words(text)
        for words in written, *self._respellings(text, written):
            street = streets.parse(words) if self._may_name_a_road(words) else None
            if street and (self.index.streets(street.search_keys()) or self.may_be_in_a_grid(street)):
                return True
        return False

    def _may_name_a_road(self, words: Sequence[str]) -> bool:
        """Tell quickly whether some of these words are in a road's name, or may be its number."""
        return any(map(self.is_in_a_road, words)) or _DIGIT.search("".join(words)) is not None

    def may_be_street(self, text: str) -> bool:
        """Tell whether some road has the core of these words."""
        words = [self.words.get(word, word) for word in names.words(text)]
        has_core = self._may_name_a_road(words) and self.index.streets([streets.parse(words).key])
        return bool(has_core) or self.is_street(text)

    def _numbered(self, types: frozenset[str]) -> dict[int, list[int]]:
        """Return the roads of these types that go by a number, by their number."""
        numbers = (number for number in range(1, _MOST_NUMBERED) if str(number) in self.index.road_words)
        found = {number: self.index.streets([f"{number}|{kind}" for kind in types]) for number in numbers}
        return {number: roads for number, roads in found.items() if roads}

    def may_be_in_a_grid(self, street: StreetName | None) -> bool:
        """Tell whether a street has a number and a type, as several of the region's have."""
        return street is not None and street.number > 0 and len(self.numbered(street.types)) >= SMALLEST_GRID

    def mark_name(self, word: str, number: str) -> str | None:
        """Return the region's name for an exit or a distance mark. Exit 7 may be mapped as 7A, and 7A as 7."""
        # Maps of the US give miles with no unit.
        labels = (
            f"{unit} {each}"
            for unit in (word, word.replace("mile", "km"))
            for each in (number, number.rstrip(ascii_letters), f"{number}a")
        )
        return next((label for label in labels if self.index.exact(names.key(label))), None)

    def _short_for(self, key: str, street: StreetName | None, *, is_known: bool) -> list[int]:
        """Return the features that a name may be short for, with words or the street type left out."""
        features = set(self.index.streets([street.key]) if street else ())
        if street and street.types and not is_known:
            features.update(self._similar_roads(street))
        # A number is never short for anything.
        if key and not (street and street.is_numbered):
            features.update(self.index.shortened(key))
        return sorted(features)

    def _similar_roads(self, street: StreetName) -> list[int]:
        """Return the roads that share a rare word with the street, and whose names resemble its."""
        bearers = (self.index.shortened(word) for word in street.core if names.is_distinctive([word]))
        spots = map(self.atlas.spot, {each for some in bearers if len(some) <= 2 * MOST_CANDIDATES for each in some})
        roads = (spot.feature for spot in spots if spot.kind == "road")
        return [road for road in roads if street.resembles(self.atlas.street_names(road)[0])]

    def _similar_side_roads(self, road: int, street: StreetName) -> list[int]:
        """Return the roads that meet this one and whose names resemble the street's."""
        sides = self.atlas.side_roads(road)
        cores = [" ".join(self.atlas.street_names(side)[0].core) for side in sides]
        alike = process.extract(" ".join(street.core), cores, scorer=fuzz.partial_ratio, score_cutoff=60, limit=8)
        return [sides[at] for _, _, at in alike if street.resembles(self.atlas.street_names(sides[at])[0])]

    def begun_by(self, street: StreetName) -> set[int]:
        """Return the features whose names start with the street's core, if that is long enough to be telling."""
        key = "".join(street.core)
        return self.index.starting_with(key, MOST_CANDIDATES) if len(key) >= _SHORTEST_CLIPPED else set()

    def landmark_called(self, text: str) -> MapSpot | None:
        """Return the surroundings of the one well-known landmark that has this name and a last word such as "Mall"."""
        words = names.words(text)
        features = self.index.shortened("".join(words))[:MOST_CANDIDATES] if names.is_distinctive(words) else ()
        known = [spot for spot in map(self.atlas.spot, features) if spot.kind == "landmark" and spot.rank <= WELL_KNOWN]
        called = [spot for spot in known if names.without(names.FACILITY_WORDS, names.words(spot.name)) == words]
        return replace(called[0], radius=called[0].radius + _SURROUNDINGS_M) if len(called) == 1 else None


def _forms(words: Sequence[str]) -> Iterator[Sequence[str]]:
    """Yield the words, then the same without each last word that only points at a part, as "junction" does."""
    yield words
    while len(words) > 1 and words[-1] in _IN_TOWN:
        words = words[:-1]
        yield words
