"""Parses street names, so that "N 2nd Ave" matches "North Second Avenue", and "R. Dr. Flores" "Rua Flores"."""

import re
from collections.abc import Sequence

from msgspec import Struct
from rapidfuzz.distance import OSA

from . import names
from .names import word_list, word_table


def _types(table: str) -> dict[str, frozenset[str]]:
    """Return the types that each form may stand for. "Tr" is a trail or a terrace."""
    types: dict[str, frozenset[str]] = {}
    for word, forms in word_table(table):
        # English "St" and "Road" never lead a name, though "Rua" and "Jalan" are those types.
        for form in forms if table == "before" and word in ("st", "road", "highway") else (word, *forms):
            types[form] = types.get(form, frozenset()) | {word}
    return types


BEFORE = _types("before")
AFTER = {word: frozenset([word]) for word in names.ROAD_WORDS} | _types("after")
COMPASS = {form: letters for letters, forms in word_table("compass") for form in forms}
PARTS, ROUTE_WORDS, NETWORKS = map(word_list, ("part", "route", "network"))
STRUCTURES = {form for form, types in BEFORE.items() if types <= word_list("structure")}
TYPES = frozenset({*BEFORE, *AFTER, *ROUTE_WORDS})

_NUMBERS = {form: number for number, forms in word_table("numbers") for form in forms}
_HONORIFICS, _LOOSE = word_list("honorific"), word_list("loose")
_LEFT_OUT = names.FILLERS | word_list("and")
_ORDINAL = re.compile(r"(\d+)(?:st|nd|rd|th|er|ra|ro|da|do|ta|to|va|vo|ma|mo|na|no|eme)")
_GRID_NUMBER = re.compile(r"([0-9]{1,3})([a-z]?(?:bis[a-z]?)?)")
_ROUTE = re.compile(r"((?:[a-z]+ ){0,2}[a-z]+) ?(\d{1,4}(?:[a-df-mo-rt-vx-z])?)[nsew]?(?: ([a-z]+))?")
_NO_NETWORKS = word_list("exit") | word_list("km") | word_list("mile") | BEFORE.keys() | AFTER.keys()
_SPECIAL = {*_NUMBERS, *TYPES, *PARTS, *COMPASS, *_HONORIFICS, *_LEFT_OUT}
_SHORTEST_BY_SOUND = 5


class StreetName(Struct, frozen=True, gc=False):
    """A parsed street name. Every way of writing the street has the core, and may leave out the other parts."""

    core: tuple[str, ...]  # For a route, "#" and its number.
    types: frozenset[str] = frozenset()  # What its street word may stand for. For a route, its network.
    compass: str = ""  # Some of the letters n, s, e and w.
    titles: str = ""  # The first two letters of each.
    is_part: bool = False  # A ramp.

    @property
    def is_route(self) -> bool:
        return self.core[0] == "#"

    @property
    def is_numbered(self) -> bool:
        return self.core[0][0].isdigit() and len("".join(self.core)) <= 4

    @property
    def number(self) -> float:
        """Its place in a grid, where 15A lies between 15 and 16. It is 0 if it has none."""
        found = _GRID_NUMBER.fullmatch("".join(self.core))
        return int(found[1]) + bool(found[2]) / 2 if found else 0

    @property
    def key(self) -> str:
        return _key("".join(self.core))

    def word_keys(self) -> set[str]:
        """Return what `word_key` gives for any word that may stand for the core, or for a part of it."""
        return {self.key, *map(_key, self.core), *names.acronyms(self.core)}

    def index_keys(self) -> list[str]:
        """Return the keys that a road of this name is indexed under: its core, alone and with each type."""
        keys = {self.key, *names.acronyms(self.core)}
        if len(self.core) > 2:  # People leave out a middle initial.
            keys.add(StreetName((self.core[0], *(word for word in self.core[1:] if len(word) > 1))).key)
        return [*keys, *(f"{key}|{kind}" for key in keys for kind in self.types or [""])]

    def search_keys(self) -> list[str]:
        """Return the keys of the roads that this name means outright: those of its type, or of none."""
        key = self.key
        if self.is_route and not self.types:
            return [key]
        typed = [f"{key}|{kind}" for kind in self.types]
        return [*typed, f"{key}|"] if typed and (not self.is_route or self.types <= NETWORKS) else typed

    def allows_type(self, other: "StreetName") -> bool:
        """Tell whether a street of the other's type may be meant. In a grid, 52 Street is never 52 Avenue."""
        if not self.types or not other.types or self.types & other.types:
            return True
        return not self.is_numbered and not self.types.isdisjoint(_LOOSE)

    def resembles(self, other: "StreetName") -> bool:
        """Tell whether the shorter core is in the longer, word by word, though abbreviated or misspelled."""
        short, long = sorted((self.core, other.core), key=len)
        rest = iter(long)
        pairs = [next(((word, each) for each in rest if _alike(word, each)), None) for word in short]
        if None in pairs or not any(pair and min(map(len, pair)) > 3 and pair[0] not in names.VAGUE for pair in pairs):
            return False
        # A post leaves words out. It adds some only where the map has cut a long name short.
        return len(self.core) <= len(other.core) or len(other.core) > 1


def _key(letters: str) -> str:
    return names.sound(letters) if len(letters) >= _SHORTEST_BY_SOUND else letters


def word_key(word: str) -> str:
    """Return the key of one word of a street's name, which "second" and "2nd" share."""
    return _key(_in_digits(word))


def _in_digits(word: str) -> str:
    return (_ORDINAL.sub(r"\1", word).lstrip("0") or word) if word[0].isdigit() else _NUMBERS.get(word, word)


def _alike(one: str, other: str) -> bool:
    if one.isdigit() or other.isdigit():
        return one == other
    short, long = sorted((names.sound(one), names.sound(other)), key=len)
    if long.startswith(short):
        return len(short) <= 4 or len(long) - len(short) <= 2
    return len(short) >= 4 and OSA.distance(short, long) <= 1 + (len(short) >= 9)


def may_have_a_type(words: Sequence[str]) -> bool:
    """Tell quickly whether `parse` might find a street word or a route's number."""
    return not TYPES.isdisjoint(words) or not "".join(words).isalpha()


def parse(words: Sequence[str]) -> StreetName:
    """Split a name's words, as `names.words` gives them, into a street's parts."""
    is_typed = len(words) > 1 and words[-1] in names.ROAD_WORDS
    if _SPECIAL.isdisjoint(core := words[: len(words) - is_typed]) and "".join(core).isalpha():
        return StreetName(tuple(core), AFTER[words[-1]] if is_typed else frozenset())  # Most names are this plain.
    is_part = "ramp" in words[1:]
    words = [word for word in words if word not in PARTS] or words
    # In "Calle 64 E", the letter is a part of the number.
    is_led = len(words) > 1 and words[0] in BEFORE
    compass = ""
    while len(words) > 1 and len(compass) < 2 and words[-1] in COMPASS and not (is_led and len(words[-1]) == 1):
        if len(words) == 2 and (is_led or words[0] in AFTER):
            break
        compass, words = COMPASS[words[-1]] + compass, words[:-1]
    if not "".join(words).isalpha() and (route := _route(words)):
        return route
    types, words = _split_type(words)
    while len(words) > 1 and len(compass) < 2 and words[0] in COMPASS and not is_led:
        compass, words = compass + COMPASS[words[0]], words[1:]
    core, titles = _core(words)
    return StreetName(core, types, compass, titles, is_part)


def _route(words: Sequence[str]) -> StreetName | None:
    """Read "I-95N", "State Route 9" or "M6 motorway"."""
    if not (found := _ROUTE.fullmatch(" ".join(words))) or (found[3] and found[3] not in ROUTE_WORDS):
        return None
    network = [word for word in found[1].split() if word not in ROUTE_WORDS]
    if len(network) > 1 or any(len(word) > 3 or word in _NO_NETWORKS for word in network):
        return None
    return StreetName(("#", found[2].lstrip("0")), frozenset(network))


def _split_type(words: Sequence[str]) -> tuple[frozenset[str], Sequence[str]]:
    """Return the street's types, and its other words. "R." is an initial if the name ends in a type."""
    if len(words) < 2:
        return frozenset(), words
    first, last = words[0], words[-1]
    if first in BEFORE and (len(first) > 2 or last not in names.ROAD_WORDS):
        # Bogotá's "Avenida Calle 26" is Calle 26.
        is_double = len(words) > 2 and words[1] in BEFORE and words[2][0].isdigit()
        return BEFORE[words[is_double]], words[1 + is_double :]
    if last in AFTER:
        return AFTER[last], words[:-1]
    if first in names.ROAD_WORDS and words[1][0].isdigit():
        return AFTER[first], words[1:]
    return frozenset(), words


def _core(words: Sequence[str]) -> tuple[tuple[str, ...], str]:
    """Drop titles and fillers, and write numbers in digits. Return the core and the titles."""
    titles = ""
    # A letter may start a title of two words, as in "N. Sra." for Nossa Senhora.
    while len(words) > 1 and words[len(words[0]) == 1 and len(words) > 2] in _HONORIFICS:
        titles, words = titles + words[0][:2], words[1:]
    if len(words) > 1 and words[-1] in ("jr", "sr"):
        titles, words = titles + words[-1], words[:-1]
    core: list[str] = []
    for at, word in enumerate(words):
        if number := _NUMBERS.get(word):
            is_unit = len(number) == 1 and core and len(core[-1]) == 2 and core[-1].endswith("0")
            core.append(core.pop()[0] + number if is_unit else number)
        elif word[0].isdigit():
            core.append(_in_digits(word))
        elif word not in _LEFT_OUT or at == len(words) - 1 or (at == 0 and len(word) == 1):
            core.append(word)
    return tuple(core), titles
