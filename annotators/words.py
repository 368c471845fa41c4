"""What the models see of one word, wherever it stands."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from zlib import crc32

from .lexicon import lexicon

TOKEN = re.compile(
    r"""(?i:https?)://\S*|@\w+|&(?:amp|gt|lt);|[-=]>|[.?!]+
    |\d+(?=(?i:[ap]m|mins?|hrs?)\b)
    |[\w\u0300-\u036f\u0900-\u0dff\u200c\u200d]+(?:['’][^\W\d]+)?  # Python's \w leaves out vowel signs and joiners.
    |\S""",
    re.VERBOSE,
)

TRAITS = ("word", "prefix", "end2", "end3", "end4", "shape", "usage", "rarity", "sound")

_SOUNDS = bytes.maketrans(b"wcz", b"vks")
_SHAPES = str.maketrans(
    dict.fromkeys("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "X")
    | dict.fromkeys("abcdefghijklmnopqrstuvwxyz", "x")
    | dict.fromkeys("0123456789", "d")
)


def code(text: str) -> int:
    """A number for a string that is the same in every process."""
    return crc32(text.encode())


def read(token: str, usage: Mapping[int, int]) -> str:
    """A token's normal form, or "" for spaces. A word that is unheard of may be a slip."""
    word = lexicon().normal(token)
    return lexicon().mend(word) if len(word) > 5 and word.isalpha() and code(word) not in usage else word


def traits(token: str, word: str, usage: Mapping[int, int]) -> tuple[int, ...]:
    """The values of TRAITS for a token whose normal form is `word`."""
    spelling = word.encode()
    key = crc32(spelling)
    used = usage.get(key, 0)
    parts = map(crc32, map(str.encode, (word[:3], word[-2:], word[-3:], word[-4:])))
    sound = crc32(spelling[:1] + spelling[1:].translate(_SOUNDS, b"aeiouhy"))  # The same for most spellings of a name.
    return key, *parts, _shape(token, word), used, used >> 4, sound


def _shape(token: str, word: str) -> int:
    if token.isalpha():
        case = 1 if token.islower() else 2 if token.istitle() else 3 if token.isupper() else 4 if token.isascii() else 5
        return 4 * case + (len(token) > 1) + (len(token) > 3)
    if unicodedata.category(token[0]) == "So":
        return code("emoji")
    return code(word if word in ("@name", "http") else token[:4].translate(_SHAPES))


def count_usage(texts: Iterable[str]) -> dict[int, int]:
    """For each word's code: how common it is in lower case, and how often it has a capital where others have none.

    This is how the models tell an ordinary word from a name that they have never seen, whatever its case in a post.
    """
    plain, capital = Counter[str](), Counter[str]()
    for text in texts:
        tokens = [token for token in TOKEN.findall(text) if token[0].isalpha()]
        if 4 * sum(token.islower() for token in tokens) > len(tokens):
            plain.update(token for token in tokens if token.islower())
            capital.update(token for token in tokens[1:] if not token.islower())
    lower, upper = Counter[int](), Counter[int]()
    for tokens, words in (plain, lower), (capital, upper):
        for token, count in tokens.items():
            words[code(lexicon().normal(token))] += count
    return {
        key: 16 * sum(lower[key] >= step for step in (1, 3, 12, 100)) + 1 + round(4 * upper[key] / total)
        for key, total in (lower + upper).items()
        if lower[key] or total > 1
    }
