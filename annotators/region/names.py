"""How names are compared: their words, their short forms and their sound."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path

_LISTS = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
SPELLINGS: dict[str, str] = {
    unicodedata.normalize("NFKD", form): word for word, forms in _LISTS["spellings"].items() for form in forms.split()
}
ROAD_WORDS, SPOT_WORDS, FACILITY_WORDS, FILLERS, TITLES, ORDINARY = (
    frozenset[str](_LISTS[name].split()) for name in ("road", "spot", "facility", "filler", "title", "ordinary")
)
GENERIC = ROAD_WORDS | SPOT_WORDS | FACILITY_WORDS
VAGUE = GENERIC | FILLERS | TITLES | ORDINARY

# Not \w, which would cut Sinhala and Tamil words at their vowel signs.
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u2010-\u2bff\ufe00-\ufe0f\U0001f000-\U0001faff]+")
_MARKS = re.compile(r"[\u0300-\u036f\u200b-\u200d]")
_SOUNDS = str.maketrans("wyzq", "visk")
_SILENT = re.compile(r"(?<=[bdgkt])h|([^\d])(?=\1)")
_VOWELS = str.maketrans("", "", "aeiou")


def words(text: str) -> list[str]:
    """Split a name into words with no case, accents or abbreviations. Joined with nothing between, they are its key."""
    if not text.isascii():
        text = _MARKS.sub("", unicodedata.normalize("NFKD", text))
    found: list[str] = _WORD.findall(text.casefold())
    return [SPELLINGS.get(word, word) for word in found]


def key(text: str) -> str:
    return "".join(words(text))


def without(endings: frozenset[str], name: Sequence[str]) -> Sequence[str]:
    """Strip those words from the end of a name. The first word always stays."""
    end = len(name)
    while end > 1 and name[end - 1] in endings:
        end -= 1
    return name[:end]


def is_distinctive(name: Sequence[str]) -> bool:
    return any(len(word) > 1 and word not in VAGUE and not word.isdigit() for word in name)


def acronyms(name: Sequence[str]) -> set[str]:
    """Return a name's acronyms: Epifanio de los Santos Avenue is EDSA, and Circumferential Road 5 is C5."""
    if len(name) < 3:
        return set()
    if name[-1].isdigit():
        return {name[0][0] + name[-1]} if name[1] in ROAD_WORDS else set()
    fillers = [at for at, word in enumerate(name) if word in FILLERS]
    forms = ("".join(word[0] for at, word in enumerate(name) if at not in out) for out in ((), fillers, fillers[1:]))
    return {form for form in forms if len(form) >= 3}


def short_forms(name: Sequence[str]) -> set[str]:
    """Return the keys of what people may call a place when the road beside it makes their meaning plain."""
    stem = without(ROAD_WORDS, name)
    core = [word for word in without(GENERIC, name) if word not in TITLES]
    pieces = [name[:end] for end in range(1, len(name))]
    for start in range(len(core)):
        initials = [word[0] for word in core[:start]]
        pieces += core[start:], core[start : start + 1], core[start : start + 2]
        if start and is_distinctive(core[start:]):
            pieces += [*initials, *core[start:]], [initials[0], *core[start:]]
    forms = {"".join(piece) for piece in pieces if is_distinctive(piece)}
    return {form for form in {*forms, *acronyms(name), "".join(stem)} if len(form) > 1} - {"".join(name)}


def sound(key: str) -> str:
    """Return a phonetic key, which Thalawathugoda and Talavatugoda share."""
    return _SILENT.sub("", key.replace("ee", "i").replace("oo", "u").translate(_SOUNDS))


def consonants(sound: str) -> str:
    return sound[:1] + sound[1:].translate(_VOWELS)


def skeletons(sound: str, *, clipped: bool) -> set[str]:
    """Return a sound's consonants and, if clipped, those less any one. Sounds one edit apart share a skeleton."""
    whole = consonants(sound)
    return {whole, *(whole[:at] + whole[at + 1 :] for at in range(1, len(whole) if clipped else 0))}
