"""Gives each post to the models that can read it."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace

from ...model.annotated import LEVELS, Level
from ...pipeline.annotations import Annotation, Congestion, Place, Verdict
from ...pipeline.cas import Cas
from ...pipeline.components import Annotator
from . import Effort
from .language import ENGLISH, LanguageClassifier, PostLanguage
from .model import MultilingualModel

Reading = list[Annotation]
"""What one model found in a post. It always has a `Verdict`."""

_DOUBTFUL = 0.8  # With `auto`, an English post gets a second reading if the linear models are less confident.
_SURE_LEVEL = 0.6  # Under this, their level gives way to the multilingual model's.
_SURE = 0.9


class Router:
    """Sets each post's language, and has it read by the linear models, the multilingual model or both.

    `is_tuned` says that a user has taught the linear models, perhaps in another language. `network` is their own
    multilingual model, if they have one.
    """

    name = "models"
    needs = ()

    def __init__(
        self, linear: Sequence[Annotator], effort: Effort, *, is_tuned: bool = False, network: bytes | None = None
    ) -> None:
        self.gives = {given for step in linear for given in step.gives if given[0].isupper()}
        self._linear, self._effort, self._is_tuned, self._network = linear, effort, is_tuned, network
        self._detector = LanguageClassifier(is_thorough=effort != "fast")

    @cached_property
    def _multilingual(self) -> MultilingualModel:
        return MultilingualModel(self._network)  # Loaded only once a post needs it.

    def process(self, batch: Sequence[Cas]) -> None:
        languages = self._detector.detect([cas.text for cas in batch])
        marks = [len(cas.annotations) for cas in batch]
        if chosen := [cas for cas, language in zip(batch, languages, strict=True) if self._suits_linear(language)]:
            for step in self._linear:
                step.process(chosen)
        for cas, language, mark in zip(batch, languages, marks, strict=True):
            cas.post = cas.post if cas.post.language else replace(cas.post, language=language.code)
            cas.annotations[mark:] = self._final_reading(cas, language, cas.annotations[mark:])

    def close(self) -> None:
        for step in self._linear:
            step.close()

    def _suits_linear(self, language: PostLanguage) -> bool:
        return language.code == ENGLISH or not language.has_words or self._effort == "best" or self._is_tuned

    def _final_reading(self, cas: Cas, language: PostLanguage, linear: Reading) -> Reading:
        """Return a post's annotations, given those of the linear models: none if they have not read it."""
        if self._effort == "fast" or not language.has_words:
            return linear or _unread(cas.text)
        if language.code != ENGLISH:
            return self._foreign_reading(cas.text, language.code, linear)
        if language.is_mixed and not self._is_tuned:
            return _averaged(self._multilingual.annotate(cas.text), linear)

        # What a user has taught often only just wins, and a second reading would undo it.
        if self._effort == "auto" and (self._is_tuned or _verdict(linear).confidence >= _DOUBTFUL):
            return linear
        large, prediction = self._multilingual.annotate(cas.text), cas.scratch.get("prediction")
        keeps_level = _worst_level(linear) and prediction and prediction.level_probability >= _SURE_LEVEL
        return _averaged(linear if keeps_level else _with_level_of(large, linear), large)

    def _foreign_reading(self, text: str, language: str, linear: Reading) -> Reading:
        large = self._multilingual.annotate(text)
        chance, is_trained = _chance(large), language in self._multilingual.languages
        of_linear = _chance(linear) if linear else 0
        if self._is_tuned and of_linear >= 0.5 and (chance < 0.5 or not is_trained):
            return linear  # In words that the user has taught them.
        if of_linear >= _SURE and 1 - _SURE <= chance < 0.5:
            return linear  # In the English part of the post.
        # Its base model knows more languages than it was trained on, but its silence in those proves nothing.
        return large if is_trained or chance >= _SURE else _unread(text)


def _averaged(main: Reading, other: Reading) -> Reading:
    """Average two readings' chances of a report. The rest comes from the main one, unless it found nothing."""
    chance = (_chance(main) + _chance(other)) / 2
    report = chance >= 0.5
    reading = other if report and len(main) == 1 else main
    verdict = _verdict(main if _verdict(main).report else other)
    confidence = round(max(chance, 1 - chance), 3)
    planned, over = report and verdict.planned, report and verdict.over
    final = replace(verdict, report=report, confidence=confidence, planned=planned, over=over)
    return [final, *(found for found in reading if not isinstance(found, Verdict))]


def _with_level_of(other: Reading, main: Reading) -> Reading:
    """Return the main reading with the other's level, if that has one."""
    old, new = (_worst_level(reading) for reading in (main, other))
    if len(main) == 1 or new in (None, old):
        return main
    kept = [found for found in main if not isinstance(found, Congestion)]
    places = [replace(found, level=new) if isinstance(found, Place) else found for found in kept]
    return places + [found for found in other if isinstance(found, Congestion)]


def _worst_level(reading: Reading) -> Level | None:
    stated = {found.level for found in reading if isinstance(found, Congestion)}
    return next((level for level in reversed(LEVELS) if level in stated), None)


def _unread(text: str) -> Reading:
    return [Verdict(0, len(text), report=False, confidence=0.5, unread=True)]


def _verdict(reading: Reading) -> Verdict:
    return next(found for found in reading if isinstance(found, Verdict))


def _chance(reading: Reading) -> float:
    verdict = _verdict(reading)
    return verdict.confidence if verdict.report else 1 - verdict.confidence
