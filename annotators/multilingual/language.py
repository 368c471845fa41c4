"""Tells which language a post is in, quickly enough to ask of every post."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cache
from importlib import import_module
from itertools import chain, compress, repeat
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .vocabulary import MARKS

WORD_RATES = Path(__file__).with_name("data") / "languages.npz"

ENGLISH, UNDETERMINED = "en", "und"

_NOT_WORDS = re.compile(r"https?://\S*|[@#]\w+")
_WORD = re.compile(rf"[^\W\d_][\w{MARKS}]*")
_NOT_LATIN = re.compile(r"[^\W\x00-\u024f]")
_MAX_CHARACTERS = 600
_RARE = 2e-5  # The rate at which every language is taken to use a word that it was not seen to use.
_COMMON = 5e-4
_NAME_WEIGHT = 0.25  # Of a capitalised word, which may be a name from any language.
_FIRST_WEIGHT = 0.6  # Of a capitalised first word, which is less often a name.
_ENGLISH_LEAD = 2.0  # So that a bare name or two goes to the quicker models.
_SURE = 0.85  # The confidence that py3langid needs.
_FOREIGN_ODDS = 3.0  # The log odds against English that make a word foreign.


class PostLanguage(NamedTuple):
    code: str  # Of ISO 639: the language of most of its words.
    is_mixed: bool = False  # It is mostly English, but has words of another language too.
    has_words: bool = True


_PLAIN_ENGLISH = PostLanguage(ENGLISH)


class LanguageClassifier:
    """Naive Bayes over the words of the languages that we train on, which include their Latin spellings.

    When the likeliest language does not know a post's words, py3langid is asked: it is slower, and knows many more.
    Unless `is_thorough`, that happens only if no word is known, which spares an English run the time to load it.
    """

    def __init__(self, path: Path = WORD_RATES, *, is_thorough: bool = True) -> None:
        self._is_thorough = is_thorough
        with np.load(path) as stored:
            self._codes: list[str] = stored["languages"].tolist()
            self._odds = stored["odds"].astype(np.float32) / 16
            self._rows = {word: row for row, word in enumerate(stored["words"].tobytes().decode().split("\n"))}
        self._english = self._codes.index(ENGLISH)
        odds_against = self._odds.max(axis=1) - self._odds[:, self._english]
        self._is_foreign = odds_against > _FOREIGN_ODDS
        self._foreign_words = frozenset(compress(self._rows, self._is_foreign))
        self._english_words = frozenset(compress(self._rows, (odds_against < 1) & (self._odds[:, self._english] > 0)))

    def detect(self, texts: Sequence[str]) -> list[PostLanguage]:
        """Return the language of each of these texts."""
        is_plain = [*map(self._is_plainly_english, texts)]
        others = [text for text, plain in zip(texts, is_plain, strict=True) if not plain]
        languages = iter(self._classify(others) if others else ())
        return [_PLAIN_ENGLISH if plain else next(languages) for plain in is_plain]

    def _is_plainly_english(self, text: str) -> bool:
        """Return whether over a third of the words are English and none is foreign. It spares most posts the rest."""
        words = text[:_MAX_CHARACTERS].lower().split()
        english = self._english_words.intersection(words)
        return 3 * len(english) > len(words) + 2 and self._foreign_words.isdisjoint(words)

    def _classify(self, texts: Sequence[str]) -> list[PostLanguage]:
        posts = [["", *words_of(text)] for text in texts]  # The empty word has row 0, as unknown words do.
        words = list(chain.from_iterable(posts))
        starts = np.cumsum([0, *map(len, posts[:-1])])
        rows = np.fromiter(map(self._rows.get, map(str.lower, words), repeat(0)), np.intp, len(words))
        weights = np.where(np.fromiter(map(str.istitle, words), np.bool_, len(words)), _NAME_WEIGHT, 1.0)
        weights[starts] = 0
        weights[1:] = np.maximum(weights[1:], _FIRST_WEIGHT * (weights[:-1] == 0) * (weights[1:] > 0))

        scores = np.add.reduceat(self._odds[rows] * weights[:, None], starts)
        scores[:, self._english] += _ENGLISH_LEAD
        best = scores.argmax(axis=1)
        is_known = self._odds[rows, best.repeat([*map(len, posts)])] > 0
        parts = weights, weights * is_known, self._is_foreign[rows] * (weights == 1)
        totals, known, foreign = (np.add.reduceat(part, starts).tolist() for part in parts)
        return [*map(self._settle, texts, best.tolist(), totals, known, foreign)]

    def _settle(self, text: str, best: int, words: float, known: float, foreign: float) -> PostLanguage:
        if not words:
            return PostLanguage(UNDETERMINED, has_words=False)
        code = self._codes[best]
        is_latin = text.isascii() or not _NOT_LATIN.search(text)
        if known < words / 2 and (words - known >= 3 or not is_latin):
            if self._is_thorough or not known:
                other, confidence = _py3langid().classify(" ".join(words_of(text)))
                # Names and slips of the keyboard are unknown words too, and look to it like some rare language.
                code = other if confidence >= _SURE or not is_latin else code
            elif known < words / 4 if is_latin else code == ENGLISH:
                code = UNDETERMINED
        return PostLanguage(code, code == ENGLISH and foreign >= max(2, words / 5))


def words_of(text: str) -> list[str]:
    text = text[:_MAX_CHARACTERS]
    return _WORD.findall(_NOT_WORDS.sub("", text)) or _WORD.findall(text)


def write_word_rates(texts: Iterable[tuple[str, str]], path: Path) -> None:
    """Count the words of (language, text) pairs, and write how much each word speaks for each language."""
    counts = defaultdict[str, Counter[str]](Counter)
    for language, text in texts:
        counts[language].update({word.lower() for word in words_of(text)})
    rates = {
        language: {word: times / total for word, times in some.items() if times / total > _RARE and times > 1}
        for language, some in sorted(counts.items())
        for total in [some.total()]
    }
    words = ["", *sorted({word for some in rates.values() for word in some})]
    odds = np.log1p(np.array([[some.get(word, 0) for some in rates.values()] for word in words]) / _RARE)
    # People mix common English words into other languages, so those must not outweigh English's lead.
    english = odds[:, [list(rates).index(ENGLISH)]]
    odds = np.where(english > np.log1p(_COMMON / _RARE), np.minimum(odds, english + 0.9 * _ENGLISH_LEAD), odds)
    np.savez_compressed(
        path,
        languages=np.array(list(rates)),
        words=np.frombuffer("\n".join(words).encode(), np.uint8),
        odds=np.round(16 * odds).astype(np.uint8),
    )


@cache
def _py3langid() -> Any:
    langid: Any = import_module("py3langid.langid")  # It takes half a second, and most runs in English never need it.
    return langid.LanguageIdentifier.from_model_file(langid.MODEL_FILE, norm_probs=True)
