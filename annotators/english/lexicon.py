"""What words and phrases mean, and how people spell them. The words themselves are in data/."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

from rapidfuzz.distance import OSA
from rapidfuzz.process import extractOne

DATA = Path(__file__).with_name("data")

HINT = "hint"
"""The kind of the words that only the models see. They make no term."""

_STRETCHED = re.compile(r"(.)\1{2,}")
_CAMEL_CASE = re.compile(r"[A-Z][a-z]{2,}")
_CORRECTED = ("traffic", "level", "blocked", "degree", "incident", "over", "preposition", "spot", "past", "future")
_TOPICS = ("incident", "rail", "line", "bus")
_ORDINAL = re.compile(r"\d+(?:st|nd|rd|th)")
_ALIKE = {"&amp;": "&", "&gt;": ">", "&lt;": "<", "->": ">", "=>": ">", "…": ".", "–": "-", "？": "?"}


class Sense(NamedTuple):
    kind: str
    value: str
    number: int  # Counted from 1, in the order of the file.


class Phrases(dict[str, "Phrases"]):
    """A trie: the phrases that begin with some words, by their next word."""

    sense: Sense | None = None


class Lexicon:
    """The phrases and spellings of the files in data/."""

    def __init__(self) -> None:
        self.phrases = Phrases()
        self.senses: list[Sense] = []
        for line in _lines("terms.txt") + _lines("hints.txt"):
            if line.startswith("["):
                kind, _, value = line.strip("[]").partition(" ")
                self.senses.append(Sense(kind, value, len(self.senses) + 1))
                continue
            for pattern in line.split(", "):
                for words in _expand(pattern):
                    self._add(words, self.senses[-1])
                    if self.senses[-1].kind in ("level", "incident") and len("".join(words)) > 8:
                        self._add(["".join(words)], self.senses[-1])  # As in a hashtag.
        self._add([","], next(sense for sense in self.senses if sense.kind == "pause"))

        self._spellings = dict(_ALIKE)
        for line in _lines("spellings.txt"):
            word, *others = re.split("[:,] ", line)
            self._spellings |= dict.fromkeys(others, word)
        self._long_words: dict[tuple[str, int], list[str]] = {}  # By first letter, and the length that a slip may have.
        for word, node in self.phrases.items():
            if len(word) >= 7 and node.sense and node.sense.kind in _CORRECTED:
                for length in range(len(word) - 1, len(word) + 2):
                    self._long_words.setdefault((word[0], length), []).append(word)

    def define(self, tokens: Sequence[str], kind: str, value: str) -> None:
        """Give a phrase a meaning, in place of any that it had."""
        first = tokens[0].lower() if tokens[0].isalpha() else self.normal(tokens[0])  # Never as a slip for another.
        sense = next(sense for sense in self.senses if (sense.kind, sense.value) == (kind, value))
        self._add([first, *map(self.normal, tokens[1:])], sense).sense = sense

    def _add(self, words: Sequence[str], sense: Sense) -> Phrases:
        node = self.phrases
        for word in words:
            node = node.setdefault(word, Phrases())
        node.sense = node.sense or sense
        return node

    def normal(self, token: str) -> str:
        """Return the form under which a token is looked up: "Traaaffic" is "traffic", and any number is "0"."""
        if token[0] == "@" and len(token) > 1:
            return "@name"
        if token.startswith(("http", "HTTP")):
            return "http"
        word = token.lower() if token.isascii() else unicodedata.normalize("NFC", token).lower()
        if word in self.phrases:
            return word
        if word in self._spellings:
            return self._spellings[word]
        if not token[1:].islower() and word.isalnum() and (part := self._hashtag_topic(token)):
            return part
        if word.isalpha():
            return self._respell(word)
        if word.isspace():
            return "¶" if "\n" in word else ""
        if word[0] in ".?!":
            return "!" if "!" in word else "?" if "?" in word else word[0]  # "?!" is surprise, not a question.
        if word.isdigit():
            return "0"
        return "0th" if _ORDINAL.fullmatch(word) else word.replace("'", "").replace("’", "") or "'"

    def _hashtag_topic(self, token: str) -> str | None:
        """Return the part of a hashtag that gives its topic: "floods" for #ChennaiFloods, "line" for #RedLine."""
        for part in _CAMEL_CASE.findall(token):
            if (node := self.phrases.get(part.lower())) is not None and node.sense and node.sense.kind in _TOPICS:
                return part.lower()
        return None

    def _respell(self, word: str) -> str:
        if _STRETCHED.search(word):
            doubled, word = _STRETCHED.sub(r"\1\1", word), _STRETCHED.sub(r"\1", word)
            if doubled in self.phrases:
                return doubled
        return self._spellings.get(word, word)

    def correct(self, word: str) -> str:
        """Return the word of the lexicon that is one slip away, for a word that is not known in its own right."""
        alike = None if word in self.phrases else self._long_words.get((word[0], len(word)))
        nearest = alike and extractOne(word, alike, scorer=OSA.distance, score_cutoff=1)
        return nearest[0] if nearest else word


built_in_lexicon = cache(Lexicon)


def _lines(name: str) -> list[str]:
    lines = (DATA / name).read_text(encoding="utf-8").splitlines()
    return [line for line in lines if line and not line.startswith("#")]


def _expand(pattern: str) -> Iterator[list[str]]:
    parts = re.split(r"\((.*?)\)", pattern)
    for choice in product(*(part.split("|") if odd % 2 else [part] for odd, part in enumerate(parts))):
        yield "".join(choice).split()
