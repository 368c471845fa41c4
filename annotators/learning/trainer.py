"""Trains each model in the order of the chain, on the features that the chain itself makes."""

from collections.abc import Iterator, Sequence
from functools import partial
from random import Random

import numpy as np
from numpy.typing import NDArray

from ..claims import ClaimReader
from ..features import Weights, softmax
from ..models import CAUSE, CAUSE_ANSWERS, LEVEL, LEVEL_ANSWERS, REPORT, ROLES, Models
from ..names import Matcher, NameFinder, name_features, tags_of
from ..places import role_features
from ..summary import post_features
from ..tokens import Tokenizer
from .cases import Case, evidence, to_cases, variations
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

    # A post is judged on the names that are found in it, not on those of its labels, which only reports have.
    # Some are hidden, since the finder knows these posts and will miss more in others.
    finder, reader = NameFinder(models), ClaimReader()
    lessons = list[Lesson]()
    for some in (some for _ in range(_DRAWS) for some in _batches(cases, random)):
        batch = [case.cas for case in some]
        finder.process(batch)
        for cas in batch:
            cas.scratch["names"] = [span for span in cas.scratch["names"] if random.random() > 0.12]
        reader.process(batch)
        lessons.append(_post_lesson(some))
    descend(models.posts, lessons, epochs=6, rate=0.1, dropout=0.6, decay=0.002)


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


def _post_lesson(cases: list[Case]) -> Lesson:
    features = post_features([case.cas for case in cases])
    posts = np.arange(len(cases))
    by_token = np.tile(np.repeat(posts, np.diff(features.bounds)), len(features.tokens))
    by_post = np.tile(posts, len(features.posts))
    examples, weight = [case.example for case in cases], _weights(cases)
    reports = np.array([int(bool(example.report)) for example in examples])
    levels = np.array([LEVEL_ANSWERS.index(example.level) for example in examples])
    causes = np.array([CAUSE_ANSWERS.index(example.incident) for example in examples])
    detailed = weight * np.array([example.report for example in examples], np.float32)

    def errors(scores: Weights) -> Weights:
        heads = (REPORT, reports, weight), (LEVEL, levels, detailed), (CAUSE, causes, detailed)
        return np.hstack([_choice_errors(scores[:, head], answers, counted) for head, answers, counted in heads])

    return Lesson(
        np.concatenate([features.tokens.ravel(), features.posts.ravel()]),
        np.concatenate([by_token, by_post]),
        np.concatenate([np.tile(features.scale, len(features.tokens)), np.ones(len(by_post), np.float32)]),
        errors,
    )


def _choice_errors(scores: Weights, answers: NDArray[np.intp], weight: Weights) -> Weights:
    errors = softmax(scores)
    errors[np.arange(len(answers)), answers] -= 1
    return errors * weight[:, None]


def _weights(cases: list[Case]) -> Weights:
    return np.array([case.example.weight for case in cases], np.float32)
