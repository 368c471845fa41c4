"""Classifies a post as a whole, from its words and its claims: whether it is a report, and its level and cause."""

import re
from bisect import bisect
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ...model.annotated import LEVEL_NAMES, LEVELS, IncidentKind, Level
from ...pipeline.annotations import Verdict
from ...pipeline.cas import Cas
from . import Step
from .claims import Claim, Claims, worded_status
from .lexicon import HINT
from .models import (
    CAUSE,
    CAUSE_ANSWERS,
    LEVEL,
    REPORT,
    STATUS,
    STATUSES,
    Features,
    Models,
    Templates,
    Weights,
    score,
    softmax,
)
from .tokens import MARGIN, Columns, Span, Tokens, code, columns, forward_fill

RANK: dict[str | None, int] = {level: rank for rank, level in enumerate(LEVELS, 1)}

_BANDS = np.array([0, 0, 1, 2, 2])  # Of the levels, from clear to standstill.
_REPORT_BIAS = 0.4  # New wordings make the model miss more reports than it invents.
_STATUS_PRIOR = 4 * np.eye(len(STATUSES), dtype=np.float32)  # The head start of the status that the rules give.
_FEWEST_ASIDE = 14  # Words. A shorter remark is read with the rest of its post.
_CAUSES: dict[str | None, int] = {cause: number for number, cause in enumerate(CAUSE_ANSWERS)}
_STOPS = ("stop", "question")
_VAGUENESS = {"other": 1, "closure": 2}  # These are the main cause only when nothing more exact is named.
_MOODS = {"stated": 1, "asked": 2, "supposed": 4, "past": 8, "tagged": 16, "denied": 32, "rail": 64}
_TIME_OF_DAY = re.compile(r"\d{4}")  # As in "0930 hrs", which is no length of time.
_NAME, _ASIDE = code("a name"), code("an aside")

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
    span,worst loose,worst cause,road cause,road,names,rail blocked,worst,cause worst,unstated,moods
    status status,worst status,cause cause,backed cause,backed,worst,asides asides,stated asides,stated,names """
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
        statuses: list[int] = (scores[:, STATUS] + features.status_prior).argmax(axis=1).tolist()
        bounds: list[int] = features.bounds.tolist()

        for index, cas in enumerate(batch):
            scratch, chance = cas.scratch, chances[index]
            report = chance >= 0.5
            status, confidence = STATUSES[statuses[index]] if report else None, round(max(chance, 1 - chance), 3)
            cas.add(Verdict(0, len(cas.post.text), report, confidence, status == "planned", status == "over"))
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
    span: int  # A length of time: 1 for a few minutes, 2 for many, 3 for hours.
    loose: int  # The rank of the last word of degree, whatever it is said of.
    status: int  # As the rules read it.
    backed: int  # What shares a sentence with the main cause: 1 for a name, plus 2 for a level or "because".


class PostFeatures(Struct):
    tokens: Features
    posts: Features
    bounds: NDArray[np.intp]
    scale: NDArray[np.float32]  # Each token's share: less in a long post, and none in the margin.
    status_prior: Weights


def post_features(batch: Sequence[Cas]) -> PostFeatures:
    """Return the features of each token and of each post, for posts that have their tokens, names and claims."""
    table, bounds = columns([cas.scratch["tokens"] for cas in batch])
    lengths, kind = np.diff(bounds), table["kind"]
    named = np.zeros(len(kind), np.bool_)
    aside = np.zeros_like(named)
    for cas, offset in zip(batch, bounds.tolist(), strict=False):
        for start, end in cas.scratch["names"]:
            named[offset + start : offset + end] = True
        for start, end in _asides(cas.scratch["tokens"], cas.scratch["claims"]):
            aside[offset + start : offset + end] = True
    for column in "kind", "sense":
        table[column][aside] = 0
    for column in "word", "prefix":
        table[column][aside] += _ASIDE
    aside_lengths = np.add.reduceat(aside, bounds[:-1], dtype=np.intp)
    hidden = named & ~np.isin(kind, _TELLING)

    summaries = (_summarise(cas.scratch["tokens"], cas.scratch["claims"]) for cas in batch)
    rows = np.fromiter(chain.from_iterable(summaries), np.uint32).reshape(len(batch), -1)
    flags = _counts(_FLAG_CODES, kind * ~hidden, lengths).clip(0, 1)
    hints = _counts(_HINT_CODES, table["sense"] * ~named, lengths).clip(0, 2)
    summary: Columns = dict(zip((*_Summary._fields, *_FLAGS, *_HINTS), (*rows.T, *flags, *hints), strict=True))
    summary["asides"] = (aside_lengths > 0).astype(np.uint32)
    summary["size"] = (np.minimum(lengths - aside_lengths - MARGIN, 40) // 8).astype(np.uint32)

    # All names look alike, so that what is learnt in one city holds in the next.
    for column in "word", "prefix", "end2", "sense":
        table[column][named] = _NAME
    kind[named] += 1
    kind[hidden] = _NAME
    table["stated"] = np.repeat(summary["stated"], lengths)
    table["before"] = forward_fill(table["sense"], (kind > 0) | (table["word"] == 0))
    main_scale, aside_scale = np.repeat([2 / np.sqrt(lengths - aside_lengths + 8), 2 / (aside_lengths + 8)], lengths, 1)
    scale = np.asarray(np.where(aside, aside_scale, main_scale) * (table["word"] > 0), np.float32)
    prior = _STATUS_PRIOR[summary["status"]]
    return PostFeatures(_TOKEN_TEMPLATES(table), _POST_TEMPLATES(summary), bounds, scale, prior)


def _counts(codes: NDArray[np.uint32], column: NDArray[np.uint32], lengths: NDArray[np.intp]) -> NDArray[np.uint32]:
    """Count how often each code stands in each post's part of a column."""
    marked = np.flatnonzero(column)
    which, where = np.nonzero(codes[:, None] == column[marked])
    cells = which * len(lengths) + np.arange(len(lengths)).repeat(lengths)[marked[where]]
    return np.bincount(cells, minlength=len(codes) * len(lengths)).reshape(len(codes), -1).astype(np.uint32)


def _asides(tokens: Tokens, claims: Claims) -> list[Span]:
    """Return the sentences that name no place and claim nothing, such as grumbling after a report, if they are long."""
    length = len(tokens.words) - MARGIN
    if length <= _FEWEST_ASIDE or claims.kinds.isdisjoint(_STOPS) or not (claims.levels or claims.causes):
        return []
    ends = [term.end for term in claims.terms if term.kind in _STOPS]
    topical = {bisect(ends, part.start) for part in (*claims.levels, *claims.causes)}
    topical |= {bisect(ends, term.start) for term in claims.terms if term.kind == "name"}
    asides = [span for number, span in enumerate(pairwise([0, *ends, length])) if number not in topical]
    words = (word for start, end in asides for word in tokens.words[start:end])
    return asides if sum(word.isalpha() for word in words) >= _FEWEST_ASIDE else []


def _backing(cause: Claim, claims: Claims) -> int:
    """Return `_Summary.backed`, which tells "jam due to a meeting" from "Jam. I am late for a meeting"."""
    ends = [term.end for term in claims.terms if term.kind in _STOPS]
    sentence = bisect(ends, cause.start)
    kinds = {term.kind for term in claims.terms if bisect(ends, term.start) == sentence}
    return ("name" in kinds) + 2 * (not kinds.isdisjoint(("because", "traffic", "level", "blocked", "road", "lane")))


def _summarise(tokens: Tokens, claims: Claims) -> _Summary:
    worst = first = last = unstated = cause = other = moods = span = loose = backed = 0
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
    causes = sorted((c for c in claims.causes if c.mood != "denied"), key=lambda c: _VAGUENESS.get(c.value, 0))
    if causes:
        cause, backed = _CAUSES[causes[0].value], _backing(causes[0], claims)
        other = next((_CAUSES[claim.value] for claim in causes if claim.value != causes[0].value), 0)
    for term in claims.terms:
        if term.kind == "span" and not _TIME_OF_DAY.fullmatch(number := tokens.lower[term.start]):
            span = max(span, 3 if term.value else 2 if (len(number), number) >= (2, "25") else 1)
        elif term.kind in ("degree", "amount", "quality"):
            loose = RANK[term.value]
    names, reply = "name" in claims.kinds, tokens.words[0] == "@name"
    plain = "traffic" in tokens.words or "jam" in tokens.words
    status = STATUSES.index(worded_status(tokens, claims))
    return _Summary(
        worst, first, last, unstated, cause, other, moods, stated, names, plain, reply, span, loose, status, backed
    )
