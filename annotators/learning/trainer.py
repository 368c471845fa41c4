"""Trains each linear model in the order of the chain, on the features that the chain itself makes."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from random import Random

import numpy as np
from msgspec import Struct, structs

from ...model.annotated import LEVEL_NUMBERS, Role
from ...model.posts import Post
from ...pipeline.cas import Cas
from ..english.claims import ClaimReader
from ..english.classifier import post_features
from ..english.models import CAUSE_ANSWERS, REPORT, ROLES, STATUSES, Models, Weights
from ..english.places import Matcher, Matches, NameFinder, name_features, role_features, span_tags
from ..english.tokens import MARGIN, MEANING, Span, Term, Tokenizer, Tokens
from .examples import Example, LabelledPlace
from .gradients import Batch, Schedule, adagrad, crf_gradient, softmax_gradient

_WORDING = frozenset({"traffic", "level", "degree", "amount", "quality", "over", "incident", "unrelated"})
_FORGOTTEN = 0.7  # The chance that a phrase is hidden, if no post of full weight has it.
_NAMES = Schedule(epochs=3, rate=0.07, dropout=0.3, decay=0.005)
_ROLES = Schedule(epochs=10, rate=0.2, dropout=0.2, decay=0.005)
_POSTS = Schedule(epochs=6, rate=0.1, dropout=0.6, decay=0.002)
_TRANSITION_RATE = 0.002
_BATCH_SIZE = 32
_DRAWS = 3  # How many times each post is shown to a model, with other things hidden each time.


class Case(Struct):
    """An example with its tokens."""

    example: Example
    cas: Cas
    roles: dict[Span, Role]  # The labelled places, from left to right.

    @property
    def tokens(self) -> Tokens:
        return self.cas.scratch["tokens"]


def train(models: Models, examples: Sequence[Example], matcher: Matcher | None = None) -> None:
    """Train `models` in place, from the weights that they have. The same input gives the same weights."""
    cases = _tokenize(models, examples)
    _train_places(models, [case for case in cases if case.example.report and case.example.places is not None], matcher)
    _train_reports(models, cases)
    _train_conditions(models, [case for case in cases if case.example.report])


def _train_places(models: Models, cases: list[Case], matcher: Matcher | None) -> None:
    random = Random(0)
    varied = cases + _tokenize(models, _augment(cases, random))
    batches = [_name_batch(models, some, matcher, random) for _ in range(_DRAWS) for some in _shuffled(varied, random)]
    adagrad(models.names, models.experience[0], batches, _NAMES)
    batches = [_role_batch(some) for some in _shuffled([case for case in cases if case.roles], random)]
    adagrad(models.roles, models.experience[1], batches, _ROLES)


def _train_reports(models: Models, cases: list[Case]) -> None:
    batches = [_post_batch(some, _report_gradient) for some in _with_claims(models, cases, Random(0))]
    adagrad(models.posts[:, REPORT], models.experience[2], batches, _POSTS)


def _train_conditions(models: Models, cases: list[Case]) -> None:
    """Train level, cause and status. Hiding the lexicon's phrases teaches them to read the other words."""
    counts = Counter(_phrase(c.tokens, term) for c in cases if c.example.weight >= 1 for term in c.tokens.terms)
    batches = [_post_batch(some, _condition_gradient) for some in _with_claims(models, cases, Random(0), counts)]
    adagrad(models.posts[:, REPORT.stop :], models.experience[3], batches, _POSTS)


def _with_claims(
    models: Models, cases: Sequence[Case], random: Random, counts: Counter[str] | None = None
) -> Iterator[list[Case]]:
    """Yield groups of cases that have their names and claims. With `counts`, some of the rarer phrases are hidden.

    A post is judged on the names that are found in it, not on those of its labels, which only reports have.
    Some are hidden, since the finder knows these posts and will miss more in others.
    """
    finder, reader = NameFinder(models), ClaimReader()
    for drawn in (some for _ in range(_DRAWS) for some in _shuffled(cases, random)):
        some = [_hide_phrases(case, counts, random) for case in drawn] if counts else drawn
        batch = [case.cas for case in some]
        finder.process(batch)
        for cas in batch:
            cas.scratch["names"] = [span for span in cas.scratch["names"] if random.random() > 0.12]
        reader.process(batch)
        yield some


def _shuffled(cases: Sequence[Case], random: Random) -> Iterator[list[Case]]:
    mixed = random.sample(cases, len(cases))
    for start in range(0, len(mixed), _BATCH_SIZE):
        yield mixed[start : start + _BATCH_SIZE]


def _name_batch(models: Models, cases: list[Case], matcher: Matcher | None, random: Random) -> Batch:
    features, bounds = name_features([c.tokens for c in cases], [_imagined_matches(c, matcher, random) for c in cases])
    tags = np.zeros(bounds[-1], np.intp)
    for case, offset in zip(cases, bounds.tolist(), strict=False):
        for start, end in case.roles:
            tags[offset + start : offset + end] = span_tags(end - start)
    rate = 0 if models.experience[0].any() else _TRANSITION_RATE  # Every post depends on the transitions.
    gradient = partial(
        crf_gradient, tags=tags, bounds=bounds, weight=_weights(cases), transitions=models.transitions, rate=rate
    )
    return Batch.of_columns(features, gradient)


def _role_batch(cases: list[Case]) -> Batch:
    features = role_features([case.tokens for case in cases], [list(case.roles) for case in cases])
    answers = np.array([ROLES.index(role) for case in cases for role in case.roles.values()])
    weight = np.repeat(_weights(cases), [len(case.roles) for case in cases])
    return Batch.of_columns(features, partial(softmax_gradient, answers=answers, weight=weight))


def _post_batch(cases: list[Case], gradient: Callable[[list[Case], Weights, Weights], Weights]) -> Batch:
    features = post_features([case.cas for case in cases])
    posts = np.arange(len(cases))
    by_token = np.tile(np.repeat(posts, np.diff(features.bounds)), len(features.tokens))
    by_post = np.tile(posts, len(features.posts))
    return Batch(
        np.concatenate([features.tokens.ravel(), features.posts.ravel()]),
        np.concatenate([by_token, by_post]),
        np.concatenate([np.tile(features.scale, len(features.tokens)), np.ones(len(by_post), np.float32)]),
        partial(gradient, cases, features.status_prior),
    )


def _report_gradient(cases: list[Case], _: Weights, scores: Weights) -> Weights:
    return softmax_gradient(scores, np.array([int(bool(case.example.report)) for case in cases]), _weights(cases))


def _condition_gradient(cases: list[Case], status_prior: Weights, scores: Weights) -> Weights:
    levels = np.array([LEVEL_NUMBERS[case.example.level] for case in cases])
    causes = np.array([CAUSE_ANSWERS.index(case.example.incident) for case in cases])
    statuses = np.array([STATUSES.index(case.example.status or "now") for case in cases])
    of_level, of_cause, of_status = np.hsplit(scores, [len(LEVEL_NUMBERS), -len(STATUSES)])
    weight, has_status = _weights(cases), np.array([case.example.status is not None for case in cases])
    return np.hstack(
        [
            softmax_gradient(of_level, levels, weight),
            softmax_gradient(of_cause, causes, weight),
            softmax_gradient(of_status + status_prior, statuses, weight * has_status),
        ]
    )


def _weights(cases: list[Case]) -> Weights:
    return np.array([case.example.weight for case in cases], np.float32)


def _tokenize(models: Models, examples: Sequence[Example]) -> list[Case]:
    batch = [Cas(Post(id="example", text=example.text)) for example in examples]
    Tokenizer(models.usage).process(batch)
    return [Case(example, cas, _find_places(example, cas)) for example, cas in zip(examples, batch, strict=True)]


def _find_places(example: Example, cas: Cas) -> dict[Span, Role]:
    """Return the spans of the labelled places. Each is marked wherever it stands, longer names first."""
    tokens: Tokens = cas.scratch["tokens"]
    ends = {offset: token + 1 for token, offset in enumerate(tokens.ends[:-MARGIN])}
    roles: dict[Span, Role] = {}
    taken = set[int]()
    for place in sorted(example.places or (), key=lambda place: -len(place.text)):
        name = place.text.strip().lstrip("#")
        for first, offset in enumerate(tokens.starts[:-MARGIN]):
            covered = range(first, ends.get(offset + len(name), 0))
            if covered and cas.text[offset : offset + len(name)].lower() == name.lower() and taken.isdisjoint(covered):
                roles[first, covered.stop] = place.role
                taken.update(covered)
    return dict(sorted(roles.items()))


def _augment(cases: Sequence[Case], random: Random) -> list[Example]:
    """Return each post of full weight once in another case, and once with the places of other posts."""
    cases = [case for case in cases if case.example.weight >= 1]
    names = [case.example.text[slice(*case.tokens.offsets(*span))] for case in cases for span in case.roles]
    plain = [case.example for case in cases if case.example.text.isascii()]
    recased = [structs.replace(e, text=e.text.upper() if random.random() < 1 / 3 else e.text.lower()) for e in plain]
    return recased + [_swap_places(case, names, random) for case in cases if case.roles]


def _swap_places(case: Case, names: Sequence[str], random: Random) -> Example:
    text, places = case.example.text, list[LabelledPlace]()
    for span, role in reversed(case.roles.items()):
        start, end = case.tokens.offsets(*span)
        places.append(LabelledPlace(random.choice(names), role))
        text = text[:start] + places[-1].text + text[end:]
    return Example(text=text, report=True, places=places, weight=0.5)


def _hide_phrases(case: Case, counts: Counter[str], random: Random) -> Case:
    """Return the post as if the lexicon lacked some of its rarer phrases, as it will lack those of posts to come."""
    tokens, terms = case.tokens, list[Term]()
    table = tokens.table.copy()
    for term in tokens.terms:
        if term.kind in _WORDING and random.random() < _FORGOTTEN / (1 + counts[_phrase(tokens, term)]):
            table[MEANING, term.start : term.end] = 0
        else:
            terms.append(term)
    cas = Cas(case.cas.post)
    cas.scratch["tokens"] = structs.replace(tokens, terms=terms, table=table)
    return Case(case.example, cas, case.roles)


def _phrase(tokens: Tokens, term: Term) -> str:
    return " ".join(tokens.words[term.start : term.end])


def _imagined_matches(case: Case, matcher: Matcher | None, random: Random) -> Matches:
    """Return what some region might know of a post: nothing, or some of its names and a few stray words."""
    draw = random.random()
    if draw < 0.25:
        return ()
    if matcher and (case.example.weight >= 0.5 or draw < 0.7):
        return [match for match in matcher(case.tokens.lower[:-MARGIN]) if random.random() < 0.85]
    strays = [(at, at + 1) for at, word in enumerate(case.tokens.words) if word.isalpha() and random.random() < 0.03]
    return [(*span, "") for span in strays + [span for span in case.roles if random.random() < 0.6]]
