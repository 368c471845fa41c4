"""Splits posts into tokens, describes each for the models, and finds the lexicon's terms among them."""

import re
import unicodedata
from array import array
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...pipeline.cas import Cas
from . import Step
from .lexicon import HINT, Lexicon, Phrases, built_in_lexicon

# A token with one space after it, or other white space. These pieces tile a text, so their lengths give the offsets.
PIECE = re.compile(
    r"""[A-Za-z]++[ ]  # The commonest case comes first, only for speed.
    |(?:(?i:https?)://\S*|@\w+|&(?:amp|gt|lt);|[-=]>|[.?!]+
    |\d+(?=(?i:[ap]m|mins?|hrs?)\b)
    |[\w\u0300-\u036f\u0900-\u0dff\u200c\u200d]+(?:['’][^\W\d]+)?  # Python's \w leaves out vowel signs and joiners.
    |\S)[ ]?|\s+""",
    re.VERBOSE,
)

Columns = dict[str, NDArray[np.uint32]]
Span = tuple[int, int]  # The first token, and the token after the last.

MARGIN = 2
"""The blank tokens after each post, which keep a model from seeing into the next one."""

_BLANKS = [""] * MARGIN

TRAITS = ("word", "prefix", "end2", "end3", "end4", "shape", "usage", "rarity", "sound")
COLUMNS = (*TRAITS, "kind", "sense", "glued")
MEANING = slice(COLUMNS.index("kind"), COLUMNS.index("sense") + 1)

_SOUNDS = bytes.maketrans(b"wcz", b"vks")
_SHAPES = str.maketrans(
    dict.fromkeys("ABCDEFGHIJKLMNOPQRSTUVWXYZ", "X")
    | dict.fromkeys("abcdefghijklmnopqrstuvwxyz", "x")
    | dict.fromkeys("0123456789", "d")
)


class Term(Struct, gc=False):
    """A phrase of the lexicon, from its first token to the token after its last."""

    start: int
    end: int
    kind: str
    value: str


class Tokens(Struct, gc=False):
    """A post's tokens as the models use them: without runs of spaces, and followed by the margin."""

    words: list[str]  # In their normal forms.
    lower: list[str]
    starts: list[int]
    ends: list[int]
    terms: list[Term]
    table: NDArray[np.uint32]  # A row for each of COLUMNS.

    def offsets(self, start: int, end: int) -> tuple[int, int]:
        """Return where a span of tokens starts and ends in the text."""
        return self.starts[start], self.ends[end - 1]


def columns(posts: Sequence[Tokens]) -> tuple[Columns, NDArray[np.intp]]:
    """Return the posts' tables end to end, and where each post starts, with the total last."""
    table = np.concatenate([post.table for post in posts], axis=1)
    return dict(zip(COLUMNS, table, strict=True)), np.cumsum([0, *(len(post.words) for post in posts)])


def forward_fill(values: NDArray[np.uint32], marked: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """Return, for each position, the value at the last marked position before it, or 0."""
    last = np.maximum.accumulate(np.where(marked, np.arange(1, len(values) + 1), 0))
    return np.concatenate([np.zeros(1, np.uint32), values])[np.concatenate([[0], last[:-1]])]


def code(text: str) -> int:
    """Return a number for a string that is the same in every process."""
    return crc32(text.encode())


class Tokenizer(Step):
    """Leaves a post's `Tokens` in `cas.scratch["tokens"]`. It remembers the words that it meets, up to a limit."""

    name = "tokens"
    gives = ("tokens",)

    def __init__(
        self, usage: Mapping[int, int], lexicon: Lexicon | None = None, max_characters: int = 1_000_000
    ) -> None:
        lexicon = lexicon or built_in_lexicon()
        self._known = _Vocabulary(usage, lexicon)
        self._max_characters = max_characters
        codes = [(0 if kind == HINT else code(kind), code(kind + value)) for kind, value, _ in lexicon.senses]
        self._senses = np.array([(0, 0), *codes], np.uint32).T

    def process(self, batch: Sequence[Cas]) -> None:
        if self._known.characters > self._max_characters:
            self._known = _Vocabulary(self._known.usage, self._known.lexicon)
        known, pieces = self._known, list[str]()
        for cas in batch:
            pieces += PIECE.findall(cas.post.text)
            pieces += _BLANKS
        rows = np.fromiter(map(known.__getitem__, pieces), np.intp, len(pieces))
        lengths = np.fromiter(map(len, pieces), np.intp, len(pieces))
        starts = np.cumsum(lengths) - lengths
        starts -= np.maximum.accumulate(starts * (rows == 0))  # From the start of each piece's own post.
        starts, rows = starts[rows >= 0], rows[rows >= 0]
        bounds: list[int] = [0, *(np.flatnonzero(rows == 0)[MARGIN - 1 :: MARGIN] + 1).tolist()]

        table = np.empty((len(COLUMNS), len(rows)), np.uint32)
        table[: len(TRAITS) + 1] = np.frombuffer(known.table, np.uint32).reshape(-1, len(TRAITS) + 1).take(rows, 0).T
        ends = starts + table[len(TRAITS)]
        table[-1] = (starts == np.roll(ends, 1)) & (starts > 0)
        numbers: list[int] = rows.tolist()
        words, lower = ([spellings[row] for row in numbers] for spellings in (known.words, known.lower))
        first, last, senses = starts.tolist(), ends.tolist(), bytearray(len(rows))
        for cas, (a, b) in zip(batch, pairwise(bounds), strict=True):
            terms = _find_terms(own := words[a:b], known.lexicon.phrases, senses, a)
            cas.scratch["tokens"] = Tokens(own, lower[a:b], first[a:b], last[a:b], terms, table[:, a:b])
        table[MEANING] = self._senses.take(np.frombuffer(senses, np.uint8), axis=1)


class _Vocabulary(dict[str, int]):
    """Maps each piece of text to its row in three tables. The margin has row 0, and plain spaces have -1."""

    def __init__(self, usage: Mapping[int, int], lexicon: Lexicon) -> None:
        super().__init__({"": 0})
        self.usage, self.lexicon = usage, lexicon
        self.characters = 0
        self.table = array("I", [0] * (len(TRAITS) + 1))  # A token's traits, then its length.
        self.words, self.lower = [""], [""]  # Its normal form, and its lower case.
        self._traits_of_kind = {word: _traits(word, word, usage) for word in ("@name", "http")}

    def __missing__(self, piece: str) -> int:
        token = piece.rstrip() or piece
        if (row := self.get(token)) is None:
            row = self[token] = self._add(token)
        self[piece] = row
        return row

    def _add(self, token: str) -> int:
        word = self.lexicon.normal(token)
        self.characters += len(token)
        if not word:
            return -1
        if len(word) > 5 and word.isalpha() and code(word) not in self.usage:  # An unheard-of word may be a slip.
            word = self.lexicon.correct(word)
        self.table.extend(self._traits_of_kind.get(word) or _traits(token, word, self.usage))
        self.table.append(len(token))
        self.words.append(word)
        self.lower.append(token.lower())
        return len(self.words) - 1


def _find_terms(words: list[str], phrases: Phrases, senses: bytearray, offset: int) -> list[Term]:
    """Return the longest phrases, from left to right, and write each token's sense into `senses` from `offset` on."""
    terms: list[Term] = []
    end = 0
    node: Phrases | None
    for start, node in enumerate(map(phrases.get, words)):
        if node is None or start < end:
            continue
        sense = node.sense
        end = at = start + 1
        while node:
            at += 2 if words[at] == "-" else 1
            if (node := node.get(words[at - 1])) is not None and node.sense:
                sense, end = node.sense, at
        if sense:
            kind, value, number = sense
            if kind != HINT:
                terms.append(Term(start, end, kind, value))
            while start < end:
                senses[offset + start] = number
                start += 1
    return terms


def _traits(token: str, word: str, usage: Mapping[int, int]) -> tuple[int, ...]:
    """Return the values of TRAITS for a token whose normal form is `word`."""
    spelling = word.encode()
    key = crc32(spelling)
    used = usage.get(key, 0)
    start, end2, end3, end4 = word[:3].encode(), word[-2:].encode(), word[-3:].encode(), word[-4:].encode()
    sound = crc32(spelling[:1] + spelling[1:].translate(_SOUNDS, b"aeiouhy"))  # The same for most spellings of a name.
    return key, crc32(start), crc32(end2), crc32(end3), crc32(end4), _shape(token, word), used, used >> 4, sound


def _shape(token: str, word: str) -> int:
    if token.isalpha() and word != "http":
        case = 1 if token.islower() else 2 if token.istitle() else 3 if token.isupper() else 4 if token.isascii() else 5
        return 4 * case + (len(token) > 1) + (len(token) > 3)
    if unicodedata.category(token[0]) == "So":
        return code("emoji")
    return code(word if word in ("@name", "http") else token[:4].translate(_SHAPES))


def count_usage(texts: Iterable[str]) -> dict[int, int]:
    """Map each word's code to how common it is in lower case, and how often it has a capital where others have none.

    This is how the models tell an ordinary word from a name that they have never seen, whatever its case in a post.
    """
    plain, capital = Counter[str](), Counter[str]()
    for text in texts:
        tokens = [piece.rstrip() for piece in PIECE.findall(text) if piece[0].isalpha()]
        if 4 * sum(token.islower() for token in tokens) > len(tokens):
            plain.update(token for token in tokens if token.islower())
            capital.update(token for token in tokens[1:] if not token.islower())
    lower, upper = Counter[int](), Counter[int]()
    for tokens, words in (plain, lower), (capital, upper):
        for token, count in tokens.items():
            words[code(built_in_lexicon().normal(token))] += count
    return {
        key: 16 * sum(lower[key] >= step for step in (1, 3, 12, 100)) + 1 + round(4 * upper[key] / total)
        for key, total in (lower + upper).items()
        if lower[key] or total > 1
    }
