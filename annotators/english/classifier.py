"""Classifies a post as a whole, from its words and its claims: whether it is a report, and its level and cause."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...model.annotated import LEVEL_NAMES, LEVELS, IncidentKind, Level
from ...pipeline.annotations import Verdict
from ...pipeline.cas import Cas
from . import Step
from .claims import Claims, is_planned
from .lexicon import HINT
from .models import CAUSE, CAUSE_ANSWERS, LEVEL, REPORT, Features, Models, Templates, Weights, score, softmax
from .tokens import MARGIN, Columns, Tokens, code, columns, forward_fill

RANK: dict[str | None, int] = {level: rank for rank, level in enumerate(LEVELS, 1)}

_BANDS = np.array([0, 0, 1, 2, 2])  # Of the levels, from clear to standstill.
_REPORT_BIAS = 0.4  # New wordings make the model miss more reports than it invents.
_CAUSES: dict[str | None, int] = {cause: number for number, cause in enumerate(CAUSE_ANSWERS)}
_MOODS = {"stated": 1, "asked": 2, "supposed": 4, "past": 8, "tagged": 16, "denied": 32, "rail": 64}
_NAME = code("a name")

# The kinds of term whose presence is a feature, and those of them that count even inside a name.
_FLAGS = (
    *("rail", "line", "bus", "vehicle", "road", "spot", "lane", "heading", "bulletin", "flow"),
    *("past", "future", "now", "clock", "general", "supposing", "question", "asking", "why", "negation"),
    *("over", "blocked", "degree", "quality", "because", "advice", "weather", "courtesy", "unrelated"),
)
_TELLING = [code(kind) for kind in ("road", "spot", "rail", "line")]
_FLAG_CODES = np.array([code(flag) for flag in _FLAGS], np.uint32)
_HINTS = (
    *("accident", "breakdown", "roadworks", "flood", "hazard", "event", "closure"),
    *("annoyed", "pleased", "news", "transit", "chat"),
)
_HINT_CODES = np.array([code(HINT + hint) for hint in _HINTS], np.uint32)

_TOKEN_TEMPLATES = Templates(
    "word word,word+1 prefix,end2 sense sense,before kind,kind+1,kind+2 word,stated kind,word+1 word-1,kind"
)
_POST_TEMPLATES = Templates(
    """worst worst,first,last worst,cause cause cause,other unstated,worst moods moods,names
    plain,rail,stated stated,names stated,reply
    stated,names,reply names,size stated,size worst,names cause,names over,worst,first over,cause blocked,cause,lane
    span,worst loose,worst cause,road cause,road,names,rail blocked,worst,cause worst,unstated,moods """
    + " ".join(f"{flag},stated {flag},stated,names" for flag in _FLAGS)
    + "".join(f" {hint},stated {hint},worst,cause" for hint in _HINTS)
)


class Prediction(Struct, gc=False):
    """The model's view of a post that is, or may be, a report."""

    level: Level | None
    level_probability: float  # 0 for a non-report, which is given no level beyond what its words state.
    cause: IncidentKind | None
    scores: Weights  # What each token gave to each answer.


class ReportClassifier(Step):
    """Adds the `Verdict`, and leaves `cas.scratch["prediction"]`: None for a post that is plainly no report."""

    name = "verdict"
    needs = ("tokens", "names", "claims")
    gives = ("Verdict", "prediction")

    def __init__(self, models: Models) -> None:
        self._weights = models.posts

    def process(self, batch: Sequence[Cas]) -> None:
        features = post_features(batch)
        by_token = score(self._weights, features.tokens) * features.scale[:, None]
        scores = np.add.reduceat(by_token, features.bounds[:-1])
        scores += score(self._weights, features.posts)
        scores[:, REPORT.start + 1] += _REPORT_BIAS
        chances: list[float] = softmax(scores[:, REPORT])[:, 1].tolist()
        causes: list[int] = scores[:, CAUSE].argmax(axis=1).tolist()
        levels, level_probabilities = _likeliest_levels(softmax(scores[:, LEVEL]), causes)
        bounds: list[int] = features.bounds.tolist()

        for index, cas in enumerate(batch):
            scratch, chance = cas.scratch, chances[index]
            report = chance >= 0.5
            planned = report and is_planned(scratch["tokens"], scratch["claims"])
            cas.add(Verdict(0, len(cas.post.text), report, round(max(chance, 1 - chance), 3), planned))
            scratch["prediction"] = None
            if report or _is_close_call(chance, scratch["tokens"], scratch["claims"]):
                own = by_token[bounds[index] : bounds[index + 1] - MARGIN]
                level, cause = LEVEL_NAMES[levels[index]], CAUSE_ANSWERS[causes[index]]
                scratch["prediction"] = Prediction(level, level_probabilities[index] if report else 0, cause, own)


def _likeliest_levels(chances: Weights, causes: list[int]) -> tuple[list[int], list[float]]:
    """Return each post's level, and how likely its band is. Whether it has one is settled first, then the band."""
    some = chances[:, 1:]
    bands = np.add.reduceat(some, [0, 2, 3], axis=1)[:, _BANDS]
    stated = chances[:, 0] < np.where(causes, 0.55, 0.8)  # A report with no cause mostly has a level.
    best = np.where(bands == bands.max(axis=1, keepdims=True), some, -1).argmax(axis=1)
    return ((best + 1) * stated).tolist(), (bands.max(axis=1) / (some.sum(axis=1) + 1e-9)).tolist()


def _is_close_call(chance: float, tokens: Tokens, claims: Claims) -> bool:
    """Return whether a non-report is worth a review: it names a place, and nothing explains its words away."""
    if chance < 0.02 or "name" not in claims.kinds or any(term.kind in ("rail", "line") for term in tokens.terms):
        return False
    moods = {claim.mood for claim in claims.levels + claims.causes}
    return "stated" in moods if moods else chance > 0.3


class _Summary(NamedTuple):
    """A post's claims as small numbers, which the post templates combine."""

    worst: int  # The rank of the worst stated level, or 0. Likewise the first, the last, and one that is not stated.
    first: int
    last: int
    unstated: int
    cause: int  # The main cause, and a second one.
    other: int
    moods: int
    stated: int  # 1 for a level, plus 2 for a cause.
    names: bool
    plain: bool  # It says "traffic" or "jam", which is seldom said of trains.
    reply: bool
    size: int
    span: int  # A length of time: 1 for a few minutes, 2 for many, 3 for hours.
    loose: int  # The rank of the last word of degree, whatever it is said of.


class PostFeatures(Struct):
    tokens: Features
    posts: Features
    bounds: NDArray[np.intp]
    scale: NDArray[np.float32]  # Each token's share: less in a long post, and none in the margin.


def post_features(batch: Sequence[Cas]) -> PostFeatures:
    """Return the features of each token and of each post, for posts that have their tokens, names and claims."""
    table, bounds = columns([cas.scratch["tokens"] for cas in batch])
    lengths, kind = np.diff(bounds), table["kind"]
    named = np.zeros(len(kind), np.bool_)
    for cas, offset in zip(batch, bounds.tolist(), strict=False):
        for start, end in cas.scratch["names"]:
            named[offset + start : offset + end] = True
    hidden = named & ~np.isin(kind, _TELLING)

    rows = np.array([_summarise(cas.scratch["tokens"], cas.scratch["claims"]) for cas in batch], np.uint32)
    flags = np.logical_or.reduceat(_FLAG_CODES[:, None] == kind * ~hidden, bounds[:-1], axis=1).astype(np.uint32)
    hints = np.add.reduceat(_HINT_CODES[:, None] == table["sense"] * ~named, bounds[:-1], axis=1, dtype=np.uint32)
    summary: Columns = dict(
        zip((*_Summary._fields, *_FLAGS, *_HINTS), (*rows.T, *flags, *hints.clip(0, 2)), strict=True)
    )

    # All names look alike, so that what is learnt in one city holds in the next.
    for column in "word", "prefix", "end2", "sense":
        table[column][named] = _NAME
    kind[named] += 1
    kind[hidden] = _NAME
    table["stated"] = np.repeat(summary["stated"], lengths)
    table["before"] = forward_fill(table["sense"], (kind > 0) | (table["word"] == 0))
    scale = (np.repeat(2 / np.sqrt(lengths + 8), lengths) * (table["word"] > 0)).astype(np.float32)
    return PostFeatures(_TOKEN_TEMPLATES(table), _POST_TEMPLATES(summary), bounds, scale)


def _summarise(tokens: Tokens, claims: Claims) -> _Summary:
    worst = first = last = unstated = cause = other = moods = span = loose = 0
    for claim in claims.levels:
        moods |= _MOODS[claim.mood]
        if claim.mood == "stated":
            last = RANK[claim.value]
            first, worst = first or last, max(worst, last)
        else:
            unstated = RANK[claim.value]
    stated = int(worst > 0)
    for claim in claims.causes:
        moods |= _MOODS[claim.mood]
        stated |= 2 * (claim.mood == "stated")
        if claim.mood == "denied":
            continue
        if not cause or cause == _CAUSES["closure"]:
            cause = _CAUSES[claim.value]
        elif _CAUSES[claim.value] != cause:
            other = other or _CAUSES[claim.value]
    for term in claims.terms:
        if term.kind == "span":
            number = tokens.lower[term.start]
            span = max(span, 3 if term.value else 2 if (len(number), number) >= (2, "25") else 1)
        elif term.kind in ("degree", "amount", "quality"):
            loose = RANK[term.value]
    names, reply, size = "name" in claims.kinds, tokens.words[0] == "@name", min(len(tokens.words) - MARGIN, 40) // 8
    plain = "traffic" in tokens.words or "jam" in tokens.words
    return _Summary(worst, first, last, unstated, cause, other, moods, stated, names, plain, reply, size, span, loose)
