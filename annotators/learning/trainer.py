"""Trains each model in the order of the chain, on the features that the chain itself makes."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random

import numpy as np
from numpy.typing import NDArray

from ..claims import ClaimReader
from ..features import Weights, softmax
from ..models import CAUSE_ANSWERS, LEVEL_ANSWERS, REPORT, ROLES, Models
from ..names import Matcher, NameFinder, name_features, tags_of
from ..places import role_features
from ..summary import post_features
from ..tokens import Tokenizer
from .cases import Case, PhraseCounts, evidence, phrase_counts, to_cases, unfamiliar, variations
from .crf import tag_errors
from .descent import Lesson, descend
from .examples import Example

_BATCH = 32
_DRAWS = 3  # How many times each post is shown to a model, with other things hidden each time.


def train(models: Models, examples: Sequence[Example], matcher: Matcher | None = None) -> None:
    """Goes on from the weights that `models` has. The same input gives the same weights."""
    random, tokenizer = Random(0), Tokenizer(models.usage)
    cases = to_cases(tokenizer, examples)
    marked = [case for case in cases if case.example.report and case.example.places is not None]

    varied = marked + to_cases(tokenizer, variations(marked, random))
    lessons = [_name_lesson(models, some, matcher, random) for _ in range(_DRAWS) for some in _batches(varied, random)]
    descend(models.names, lessons, epochs=3, rate=0.07, dropout=0.3, decay=0.005)

    lessons = [_role_lesson(some) for some in _batches([case for case in marked if case.roles], random)]
    descend(models.roles, lessons, epochs=10, rate=0.2, dropout=0.2, decay=0.005)

    lessons = [_post_lesson(some, _report_errors) for some in _as_read(models, cases, random)]
    descend(models.posts[:, REPORT], lessons, epochs=6, rate=0.1, dropout=0.6, decay=0.002)

    # Hiding phrases teaches these two to read the other words. It would teach the first that any post may be a report.
    reports, counts = [case for case in cases if case.example.report], phrase_counts(cases)
    lessons = [_post_lesson(some, _condition_errors) for some in _as_read(models, reports, random, counts)]
    descend(models.posts[:, REPORT.stop :], lessons, epochs=6, rate=0.1, dropout=0.6, decay=0.002)


def _as_read(
    models: Models, cases: Sequence[Case], random: Random, counts: PhraseCounts | None = None
) -> Iterator[list[Case]]:
    """Batches with their claims. With `counts`, some of the rarer phrases are hidden.

    A post is judged on the names that are found in it, not on those of its labels, which only reports have.
    Some are hidden, since the finder knows these posts and will miss more in others.
    """
    finder, reader = NameFinder(models), ClaimReader()
    for drawn in (some for _ in range(_DRAWS) for some in _batches(cases, random)):
        some = [unfamiliar(case, counts, random) for case in drawn] if counts else drawn
        batch = [case.cas for case in some]
        finder.process(batch)
        for cas in batch:
            cas.scratch["names"] = [span for span in cas.scratch["names"] if random.random() > 0.12]
        reader.process(batch)
        yield some


def _batches(cases: Sequence[Case], random: Random) -> Iterator[list[Case]]:
    mixed = random.sample(cases, len(cases))
    for start in range(0, len(mixed), _BATCH):
        yield mixed[start : start + _BATCH]


def _name_lesson(models: Models, cases: list[Case], matcher: Matcher | None, random: Random) -> Lesson:
    features, bounds = name_features([c.tokens for c in cases], [evidence(c, matcher, random) for c in cases])
    tags = np.zeros(bounds[-1], np.intp)
    for case, offset in zip(cases, bounds.tolist(), strict=False):
        for start, end in case.roles:
            tags[offset + start : offset + end] = tags_of(end - start)
    errors = partial(tag_errors, tags=tags, bounds=bounds, weight=_weights(cases), transitions=models.transitions)
    return Lesson.of_columns(features, errors)


def _role_lesson(cases: list[Case]) -> Lesson:
    features = role_features([case.tokens for case in cases], [list(case.roles) for case in cases])
    answers = np.array([ROLES.index(role) for case in cases for role in case.roles.values()])
    weight = np.repeat(_weights(cases), [len(case.roles) for case in cases])
    return Lesson.of_columns(features, partial(_choice_errors, answers=answers, weight=weight))


def _post_lesson(cases: list[Case], errors: Callable[[list[Case], Weights], Weights]) -> Lesson:
    features = post_features([case.cas for case in cases])
    posts = np.arange(len(cases))
    by_token = np.tile(np.repeat(posts, np.diff(features.bounds)), len(features.tokens))
    by_post = np.tile(posts, len(features.posts))
    return Lesson(
        np.concatenate([features.tokens.ravel(), features.posts.ravel()]),
        np.concatenate([by_token, by_post]),
        np.concatenate([np.tile(features.scale, len(features.tokens)), np.ones(len(by_post), np.float32)]),
        partial(errors, cases),
    )


def _report_errors(cases: list[Case], scores: Weights) -> Weights:
    return _choice_errors(scores, np.array([int(bool(case.example.report)) for case in cases]), _weights(cases))


def _condition_errors(cases: list[Case], scores: Weights) -> Weights:
    levels = np.array([LEVEL_ANSWERS.index(case.example.level) for case in cases])
    causes = np.array([CAUSE_ANSWERS.index(case.example.incident) for case in cases])
    of_level, of_cause = np.hsplit(scores, [len(LEVEL_ANSWERS)])
    weight = _weights(cases)
    return np.hstack([_choice_errors(of_level, levels, weight), _choice_errors(of_cause, causes, weight)])


def _choice_errors(scores: Weights, answers: NDArray[np.intp], weight: Weights) -> Weights:
    errors = softmax(scores)
    errors[np.arange(len(answers)), answers] -= 1
    return errors * weight[:, None]


def _weights(cases: list[Case]) -> Weights:
    return np.array([case.example.weight for case in cases], np.float32)
