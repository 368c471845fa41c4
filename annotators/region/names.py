"""How names are compared: their words, their short forms and their sound. The word lists are in `words/`."""

import re
import tomllib
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from anyascii import anyascii

_FILES = sorted(Path(__file__).with_name("words").glob("*.toml"))
_LANGUAGES = [tomllib.loads(unicodedata.normalize("NFKD", path.read_text(encoding="utf-8"))) for path in _FILES]


def word_list(name: str) -> frozenset[str]:
    """Return the words and phrases of one list, in all languages."""
    return frozenset(word.replace("_", " ") for lists in _LANGUAGES for word in lists.get(name, "").split())


def word_table(name: str) -> list[tuple[str, list[str]]]:
    """Return each entry of one table with its forms, in all languages."""
    return [(word, forms.split()) for lists in _LANGUAGES for word, forms in lists.get(name, {}).items()]


SPELLINGS = {form: word for word, forms in word_table("spellings") for form in forms}
ROAD_WORDS, SPOT_WORDS, FACILITY_WORDS, FILLERS = map(word_list, ("road", "spot", "facility", "filler"))
TITLES = word_list("title") | word_list("honorific")
GENERIC = ROAD_WORDS | SPOT_WORDS | FACILITY_WORDS
_LEADING_TYPES = {form for word, forms in word_table("before") for form in (word, *forms)}
VAGUE = GENERIC | FILLERS | TITLES | word_list("ordinary") | _LEADING_TYPES

# Not \w, which would cut Sinhala and Tamil words at their vowel signs.
WORD = re.compile(r"[^\x00-/:-@\[-`{-\xbf\u060c\u2010-\u2bff\ufe00-\ufe0f\U0001f000-\U0001faff]+")
_MARKS = re.compile(r"[\u0300-\u036f\u0640\u064b-\u065f\u200b-\u200d]")
_LATIN = re.compile(r"[\xc0-\u02af\u1e00-\u1eff]+")
_ORDINAL_SIGNS = str.maketrans("", "", "ªº")
_DIGRAPHS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa", "đ": "dj"})
_PREFIXES, _SUFFIXES = tuple(word_list("prefix")), tuple(word_list("suffix"))
_COMPOUND = re.compile(rf"({'|'.join(_PREFIXES)})(.+)|(.{{3,}}?)({'|'.join(_SUFFIXES)})")
_SILENT, _DOUBLED = re.compile(r"h(?<=[bdgkt]h)"), re.compile(r"(\D)(?=\1)")
_VOWELS = str.maketrans("", "", "aeiou")


def fold(text: str) -> str:
    """Drop case and accents, and write Latin letters such as ø and ł in ASCII. Other scripts stay."""
    if not text.isascii():
        text = _MARKS.sub("", unicodedata.normalize("NFKD", text.translate(_ORDINAL_SIGNS)))
        text = _LATIN.sub(lambda letters: anyascii(letters[0]), text)
    return text.casefold()


def with_digraphs(text: str) -> str:
    """Write a name as those do who lack its letters: Köln is "koeln"."""
    return unicodedata.normalize("NFC", text).lower().translate(_DIGRAPHS)


def words(text: str) -> list[str]:
    """Split a name into words with no case, accents or abbreviations. Joined with nothing between, they are its key."""
    found: list[str] = []
    written: list[str] = [text.lower()] if text.isascii() and text.isalnum() else WORD.findall(fold(text))
    for word in written:
        if (word.endswith(_SUFFIXES) or word.startswith(_PREFIXES)) and (parts := _COMPOUND.fullmatch(word)):
            found += [SPELLINGS.get(part, part) for part in parts.groups() if part]
        else:
            found.append(SPELLINGS.get(word, word))
    return found


def key(text: str) -> str:
    return "".join(words(text))


def without(endings: frozenset[str], name: Sequence[str]) -> Sequence[str]:
    """Strip those words from the end of a name. The first word always stays."""
    end = len(name)
    while end > 1 and name[end - 1] in endings:
        end -= 1
    return name[:end]


def is_distinctive(name: Sequence[str]) -> bool:
    for word in name:  # noqa: SIM110 - `any` takes three times as long.
        if len(word) > 1 and word not in VAGUE and not word.isdigit():
            return True
    return False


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
    key = (
        key.replace("ee", "i")
        .replace("oo", "u")
        .replace("w", "v")
        .replace("y", "i")
        .replace("z", "s")
        .replace("q", "k")
    )
    return _DOUBLED.sub("", _SILENT.sub("", key) if "h" in key else key)


def consonants(sound: str) -> str:
    return sound[:1] + sound[1:].translate(_VOWELS)


def skeletons(sound: str, *, clipped: bool) -> set[str]:
    """Return a sound's consonants and, if clipped, those less any one. Sounds one edit apart share a skeleton."""
    whole = consonants(sound)
    return {whole, *(whole[:at] + whole[at + 1 :] for at in range(1, len(whole) if clipped else 0))}
