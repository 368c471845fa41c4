"""The first annotator: splits posts into tokens with spaCy, and finds the lexicon's terms among them."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import spacy
from msgspec import Struct
from numpy.typing import NDArray
from spacy.language import Language
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..pipeline.cas import Cas
from .features import Columns
from .lexicon import HINT, Phrases, Sense, lexicon
from .step import Step
from .words import TOKEN, TRAITS, code, read, traits

# spaCy never forgets a word, so past either limit the tokenizer starts afresh. Old documents keep their vocabulary.
_MOST_WORDS = 30_000
_MOST_CHARACTERS = 5_000_000

MARGIN = 2
"""The blank tokens after each post, which keep a model from seeing into the next one."""

COLUMNS = (*TRAITS, "kind", "sense", "glued")
MEANING = slice(COLUMNS.index("kind"), COLUMNS.index("sense") + 1)
_SPACY: Any = spacy  # Its compiled modules have no types.
_ATTRIBUTES = [_SPACY.attrs.ORTH, _SPACY.attrs.IDX, _SPACY.attrs.LENGTH]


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


def columns(posts: Sequence[Tokens]) -> tuple[Columns, NDArray[np.intp]]:
    """The posts' tables end to end, and where each starts, with the total last."""
    table = np.concatenate([post.table for post in posts], axis=1)
    return dict(zip(COLUMNS, table, strict=True)), np.cumsum([0, *(len(post.words) for post in posts)])


class _Words(dict[int, int]):
    """A blank spaCy pipeline, and a row of facts for each word that it has met. Row 0 is the margin."""

    def __init__(self, usage: Mapping[int, int]) -> None:
        super().__init__({0: 0})
        self.nlp = Language(Vocab(), create_tokenizer=self._tokenizer)
        self.normal, self.lower = [""], [""]
        self.characters = 0
        self._usage = usage
        self._alike = {"": -1}  # Spaces have no row, and all handles share one, as do all links.
        self._table = np.zeros((1024, len(TRAITS)), np.uint32)
        self._new: list[tuple[int, ...]] = []

    @staticmethod
    def _tokenizer(nlp: Language) -> Any:
        return _SPACY.tokenizer.Tokenizer(nlp.vocab, infix_finditer=TOKEN.finditer, max_cache_size=_MOST_WORDS)

    def __missing__(self, orth: int) -> int:
        token = self.nlp.vocab.strings[orth]
        word = read(token, self._usage)
        if (row := self._alike.get(word)) is None:
            row = len(self.normal)
            self.normal.append(word)
            self.lower.append(token.lower())
            self._new.append(traits(token, word, self._usage))
            if word in ("@name", "http"):
                self._alike[word] = row
        self[orth] = row
        return row

    def table(self) -> NDArray[np.uint32]:
        if self._new:
            size = len(self.normal)
            if size > len(self._table):
                self._table = np.resize(self._table, (2 * size, len(TRAITS)))
            self._table[size - len(self._new) : size] = self._new
            self._new.clear()
        return self._table


class Tokenizer(Step):
    """Leaves the spaCy document in `cas.scratch["doc"]`, and its `Tokens` in `cas.scratch["tokens"]`."""

    name = "tokens"
    gives = ("doc", "tokens")

    def __init__(self, usage: Mapping[int, int]) -> None:
        self._usage = usage
        self._words = _Words(usage)
        codes = [(0 if kind == HINT else code(kind), code(kind + value)) for kind, value, _ in lexicon().senses]
        self._senses = np.array([(0, 0), *codes], np.uint32).T

    def process(self, batch: Sequence[Cas]) -> None:
        if len(self._words) > _MOST_WORDS or self._words.characters > _MOST_CHARACTERS:
            self._words = _Words(self._usage)
        self._words.characters += sum(len(cas.post.text) for cas in batch)
        split = self._words.nlp.tokenizer
        docs = [split(cas.post.text) for cas in batch]
        for cas, doc, tokens in zip(batch, docs, self._tabulate(docs) if docs else (), strict=True):
            cas.scratch["doc"], cas.scratch["tokens"] = doc, tokens

    def _tabulate(self, docs: Sequence[Doc]) -> list[Tokens]:
        known, margin = self._words, np.zeros((MARGIN, 3), np.uint64)
        arrays = [array for doc in docs for array in (doc.to_array(_ATTRIBUTES), margin)]
        orths, starts, lengths = np.concatenate(arrays).T
        rows = np.fromiter(map(known.__getitem__, orths.tolist()), np.intp, len(orths))
        kept = rows >= 0
        rows, starts, ends = rows[kept], starts[kept], (starts + lengths)[kept]
        bounds: list[int] = [0, *(np.flatnonzero(rows == 0)[MARGIN - 1 :: MARGIN] + 1).tolist()]

        table = np.empty((len(COLUMNS), len(rows)), np.uint32)
        table[: len(TRAITS)] = known.table()[rows].T
        table[-1] = (starts == np.roll(ends, 1)) & (starts > 0)
        order: list[int] = rows.tolist()
        words, lower = [*map(known.normal.__getitem__, order)], [*map(known.lower.__getitem__, order)]
        first, last, senses = starts.tolist(), ends.tolist(), bytearray(len(order))
        posts = [
            Tokens(some := words[a:b], lower[a:b], first[a:b], last[a:b], _terms(some, senses, a), table[:, a:b])
            for a, b in pairwise(bounds)
        ]
        table[MEANING] = self._senses.take(np.frombuffer(senses, np.uint8), axis=1)
        return posts


def _terms(words: list[str], senses: bytearray, offset: int) -> list[Term]:
    """The longest phrases from left to right. Each token's sense is written into `senses`, from `offset` on."""
    terms: list[Term] = []
    end = 0
    node: Phrases | None
    for start, node in enumerate(map(lexicon().phrases.get, words)):
        if node is None or start < end:
            continue
        sense: Sense | None = node.sense
        end = at = start + 1
        while node:
            at += 2 if words[at] == "-" else 1
            if (node := node.get(words[at - 1])) is not None and node.sense:
                sense, end = node.sense, at
        if sense:
            kind, value, number = sense
            if kind != HINT:
                terms.append(Term(start, end, kind, value))
            if end - start == 1:
                senses[offset + start] = number
            else:
                senses[offset + start : offset + end] = [number] * (end - start)
    return terms
