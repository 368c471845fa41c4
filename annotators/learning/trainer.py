"""Trains each model in the order of the chain, on the features that the chain itself makes."""

import random
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TypeVar

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...pipeline.annotations import Role
from ...pipeline.cas import Cas
from ...pipeline.post import Post
from ..claims import ClaimReader
from ..features import Weights, softmax
from ..models import CAUSE, CAUSE_ANSWERS, LEVEL, LEVEL_ANSWERS, REPORT, ROLES, Models
from ..names import Matcher, Matches, NameFinder, Span, name_features, tags_of
from ..places import role_features
from ..tokens import MARGIN, Tokenizer, Tokens
from ..verdict import post_features
from .crf import tag_errors
from .descent import Lesson, descend
from .examples import Example

T = TypeVar("T")
import os, json

H = json.loads(os.environ.get("H", "{}")).get


class Case(Struct):
    """An example as the chain sees it."""

    example: Example
    cas: Cas
    roles: dict[Span, Role]

    @property
    def tokens(self) -> Tokens:
        return self.cas.scratch["tokens"]


def train(models: Models, examples: Sequence[Example], matcher: Matcher | None = None) -> None:
    """Goes on from the weights that `models` has."""
    chance = random.Random(0)
    tokenizer = Tokenizer(models.usage)
    cases = _cases(tokenizer, examples, [example.text for example in examples])
    marked = [case for case in cases if case.example.report and case.example.places is not None]
    again = [case.example for case in marked if case.example.weight >= 1]
    recased = _cases(tokenizer, again, [chance.choice([str.lower, str.lower, str.upper])(one.text) for one in again])

    lessons = [_name_lesson(models, some, matcher, chance) for some in _batches(marked + recased, chance)]
    descend(models.names, lessons, epochs=H("ne", 8), rate=H("nr", 0.15), dropout=H("nd", 0.3), decay=H("nl", 0.002))

    lessons = [_role_lesson(some) for some in _batches([case for case in marked if case.roles], chance)]
    descend(models.roles, lessons, epochs=10, rate=0.2, dropout=0.2, decay=0.005)

    finder, reader = NameFinder(models), ClaimReader()
    lessons = []
    for some in _batches(cases, chance):
        finder.process([case.cas for case in some])
        reader.process([case.cas for case in some])
        lessons.append(_post_lesson(some))
    descend(models.posts, lessons, epochs=H("pe", 12), rate=H("pr", 0.3), dropout=H("pd", 0.3), decay=H("pl", 0.002))


def _cases(tokenizer: Tokenizer, examples: Sequence[Example], texts: Sequence[str]) -> list[Case]:
    batch = [Cas(Post(id="example", text=text)) for text in texts]
    tokenizer.process(batch)
    return [Case(example, cas, _find_places(example, cas)) for example, cas in zip(examples, batch, strict=True)]


def _find_places(example: Example, cas: Cas) -> dict[Span, Role]:
    """Labels name a place once, so it is marked wherever it stands, longer names first."""
    tokens: Tokens = cas.scratch["tokens"]
    ends = {offset: token + 1 for token, offset in enumerate(tokens.ends[:-MARGIN])}
    roles: dict[Span, Role] = {}
    taken = set[int]()
    for place in sorted(example.places or (), key=lambda place: -len(place.text)):
        name = place.text.strip().lstrip("#").lower()
        for first, offset in enumerate(tokens.starts[:-MARGIN]):
            end = ends.get(offset + len(name), 0)
            if (
                end > first
                and cas.text[offset : offset + len(name)].lower() == name
                and taken.isdisjoint(range(first, end))
            ):
                roles[first, end] = place.role
                taken.update(range(first, end))
    return dict(sorted(roles.items()))


def _batches(cases: Sequence[Case], chance: random.Random) -> Iterator[list[Case]]:
    mixed = chance.sample(cases, len(cases))
    for start in range(0, len(mixed), 32):
        yield mixed[start : start + 32]


def _evidence(case: Case, matcher: Matcher | None, chance: random.Random) -> Matches:
    """What a region might know of a post: nothing, as in a new city, or only some of its names."""
    if not matcher or chance.random() < 0.4:
        return ()
    return [match for match in matcher(case.tokens.lower[:-MARGIN]) if chance.random() < 0.85]


def _name_lesson(models: Models, cases: list[Case], matcher: Matcher | None, chance: random.Random) -> Lesson:
    features, bounds = name_features([c.tokens for c in cases], [_evidence(c, matcher, chance) for c in cases])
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
    reports = np.array([int(example.report) for example in examples])
    levels = np.array([LEVEL_ANSWERS.index(example.level) for example in examples])
    causes = np.array([CAUSE_ANSWERS.index(example.incident) for example in examples])
    detailed = weight * np.array([example.report for example in examples], np.float32)

    def errors(scores: Weights) -> Weights:
        heads = (REPORT, reports, weight), (LEVEL, levels, detailed), (CAUSE, causes, detailed)
        return np.hstack([_choice_errors(scores[:, head], answers, counted) for head, answers, counted in heads])

    return Lesson(
        np.concatenate([features.tokens.ravel(), features.posts.ravel()]),
        np.concatenate([by_token, by_post]),
        np.concatenate([features.scale[by_token], np.ones(len(by_post), np.float32)]),
        errors,
    )


def _choice_errors(scores: Weights, answers: NDArray[np.intp], weight: Weights) -> Weights:
    errors = softmax(scores)
    errors[np.arange(len(answers)), answers] -= 1
    return errors * weight[:, None]


def _weights(cases: list[Case]) -> Weights:
    return np.array([case.example.weight for case in cases], np.float32)
