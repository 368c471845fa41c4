"""Splits a text into word pieces, and gives each piece its vector. Training changes nothing here."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

VOCABULARY = Path(__file__).with_name("data") / "vocabulary.npz"

MAX_PIECES = 192
"""How much of a post is read: about 600 characters."""

START, UNKNOWN = 0, 1
SHAPES = 12
"""A piece's shape is its word's case (lower, title, upper) and what it follows (space, line break, sign, piece)."""

STEPS = np.array([0.128, 0.388, 0.657, 0.942, 1.256, 1.618, 2.069, 2.733], np.float32)
CODEBOOK = np.concatenate([-STEPS[::-1], STEPS])
"""The 16 values that stand best for a normal distribution (Lloyd-Max). A vector is stored as four bits a number."""

MARKS = "".join(mark for mark in map(chr, range(0x300, 0x3100)) if unicodedata.category(mark) in ("Mn", "Mc"))
"""Accents and vowel marks, which are part of a word, although `\\w` does not match them."""

_LETTER = rf"(?:[^\W_]|[{MARKS}])"
_WORD = re.compile(
    rf"""(?P<link> (?:https?://|pic\.twitter\.com/) \S* )
    | (?P<handles> @\w+ (?:\s+@\w+)* )
    | (?P<time> \d\d?[:.]\d\d(?!\d) )
    | (?P<word> {_LETTER} (?: (?! https?:// | (?<=[a-zß-ÿ])[A-ZÀ-Þ] ) {_LETTER} ){{0,199}} )  # SilkBoard is two words.
    | [^\s\xad\u200b-\u200f\u202a-\u202e\u2060-\u206f\ufe0f\ufeff]""",
    re.VERBOSE,
)
_STAND_INS: dict[str | None, str] = {"handles": "▁@", "time": "▁12:00"}
_LONGEST_PIECE = 16
_UNKNOWN_SCORE = -30.0


class Pieces(Struct, gc=False):
    """A text's word pieces, after one that marks its start. Offsets count code points."""

    ids: list[int]
    shapes: list[int]
    starts: list[int]
    ends: list[int]

    def continues_word(self, index: int) -> bool:
        return self.shapes[index] % 4 == 3


class Vocabulary:
    """The base model's word pieces, folded to lower case so that SHOUTED and plain words are the same words."""

    def __init__(self, path: Path = VOCABULARY) -> None:
        with np.load(path) as stored:
            self._ids = {piece: row for row, piece in enumerate(stored["pieces"].tobytes().decode().split("\n"))}
            self._scores: list[float] = stored["scores"].tolist()
            self._codes, self._scales, self._mean = stored["codes"], stored["scales"], stored["mean"]
        self._pairs: NDArray[np.float32] = np.stack([CODEBOOK.repeat(16), np.tile(CODEBOOK, 16)], axis=1)
        self._pieces_of = lru_cache(50_000)(self._split_word)

    def split(self, text: str) -> Pieces:
        """Split a text into pieces. Links are left out, and a run of handles or a time of day is one piece."""
        pieces, previous = Pieces([START], [0], [0], [0]), 0
        for match in _WORD.finditer(text):
            word, kind, start = match[0], match.lastgroup, match.start()
            if kind == "link":
                continue
            case = 8 if word.isupper() else 4 if word[0].isupper() else 0
            follows = 2 if 0 < start == previous else int("\n" in text[previous:start])
            stand_in = _STAND_INS.get(kind)
            for piece, first, last in [(self._ids[stand_in], 0, len(word))] if stand_in else self._pieces_of(word):
                if len(pieces.ids) == MAX_PIECES:
                    return pieces
                pieces.ids.append(piece)
                pieces.shapes.append(case + follows)
                pieces.starts.append(start + first)
                pieces.ends.append(start + last)
                follows = 3
            previous = match.end()
        return pieces

    def vectors(self, ids: Sequence[int] | NDArray[np.int64]) -> NDArray[np.float32]:
        rows = np.asarray(ids)
        codes: NDArray[np.uint8] = self._codes[rows]
        numbers = np.take(self._pairs, codes, axis=0).reshape(*rows.shape, -1)
        return numbers * self._scales[rows][..., None] + self._mean

    def _split_word(self, word: str) -> list[tuple[int, int, int]]:
        """Return the id, start and end of each piece of a word or a sign."""
        mark, folded = "▁" * word[0].isalnum(), fold(word)  # The mark starts a word.
        # Where each letter starts once folded, since folding may join or part letters.
        places = range(len(word) + 1) if word.isascii() else [len(fold(word[:end])) for end in range(len(word) + 1)]
        return [
            (piece, bisect_right(places, max(start - len(mark), 0)) - 1, bisect_right(places, end - len(mark) - 1))
            for piece, start, end in self._likeliest_pieces(mark + folded)
            if end > len(mark)
        ]

    def _likeliest_pieces(self, letters: str) -> list[tuple[int, int, int]]:
        """Find the pieces with the highest total score, by the Viterbi algorithm, as SentencePiece does."""
        best = [(0.0, UNKNOWN, 0)]  # For each length: the score, and the last piece with its start.
        for end in range(1, len(letters) + 1):
            choices = [(best[-1][0] + _UNKNOWN_SCORE, UNKNOWN, end - 1)]
            for start in range(max(end - _LONGEST_PIECE, 0), end):
                if piece := self._ids.get(letters[start:end]):
                    choices.append((best[start][0] + self._scores[piece], piece, start))
            best.append(max(choices))
        pieces, end = list[tuple[int, int, int]](), len(letters)
        while end:
            _, piece, start = best[end]
            pieces.append((piece, start, end))
            end = start
        return pieces[::-1]


def fold(word: str) -> str:
    return unicodedata.normalize("NFKC", word).replace("İ", "i").lower()
