"""Judges a post as a whole: whether it is a report, and of what level and cause."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..pipeline.annotations import LEVELS, Cause, Level, Verdict
from ..pipeline.cas import Cas
from .claims import Claims
from .features import Features, Templates, Weights, carry, score, softmax
from .models import CAUSE, CAUSE_ANSWERS, LEVEL, LEVEL_ANSWERS, REPORT, Models
from .planned import is_planned
from .step import Step
from .tokens import MARGIN, Tokens, columns
from .words import code

PLAIN = 0.9
"""A non-report judged with this confidence is annotated no further. One in more doubt still shows what it may say."""

RANK: dict[str | None, int] = {level: rank for rank, level in enumerate(LEVELS, 1)}
_CAUSES: dict[str | None, int] = {cause: number for number, cause in enumerate(CAUSE_ANSWERS)}
_MOODS = {"stated": 1, "asked": 2, "supposed": 4, "past": 8}
_FLAGS = ("rail", "past", "future", "supposing", "courtesy", "question", "asking", "over", "lane", "blocked", "general")
_FACTS = ("worst", "first", "last", "unstated", "cause", "other", "moods", "stated", "names", "reply", "size", *_FLAGS)
_NAME = code("a name")

_TOKEN_TEMPLATES = Templates(
    "word word,word+1 prefix,end2 sense sense,before kind,kind+1,kind+2 word,stated kind,word+1 word-1,kind"
)
_POST_TEMPLATES = Templates(
    """worst worst,first,last worst,cause cause cause,other unstated,worst moods moods,names stated,names stated,reply
    stated,names,reply names,size stated,size worst,names cause,names over,worst,first over,cause blocked,cause,lane """
    + " ".join(f"{flag},stated {flag},stated,names" for flag in _FLAGS)
)


class Opinion(Struct, gc=False):
    """The model's view of a post that is, or may be, a report."""

    level: Level | None
    cause: Cause | None
    scores: Weights  # What each token gave to each answer.


class PostFeatures(Struct):
    tokens: Features
    posts: Features
    bounds: NDArray[np.intp]
    scale: NDArray[np.float32]  # For the sum over each post's tokens, so that length alone does not convince.


def post_features(batch: Sequence[Cas]) -> PostFeatures:
    table, bounds = columns([cas.scratch["tokens"] for cas in batch])
    facts = np.array([_facts(cas.scratch["tokens"], cas.scratch["claims"]) for cas in batch], np.uint32)
    summary = dict(zip(_FACTS, facts.T, strict=True))

    # All names look alike, so that what is learnt in one city holds in the next.
    named = [
        token
        for cas, offset in zip(batch, bounds.tolist(), strict=False)
        for start, end in cas.scratch["names"]
        for token in range(offset + start, offset + end)
    ]
    for column in "word", "prefix", "end2", "sense", "kind":
        table[column][named] = _NAME
    lengths = np.diff(bounds)
    table["stated"] = np.repeat(summary["stated"], lengths)
    table["before"] = carry(table["sense"], (table["kind"] > 0) | (table["word"] == 0))
    scale = (2 / np.sqrt(lengths + 8)).astype(np.float32)
    return PostFeatures(_TOKEN_TEMPLATES(table), _POST_TEMPLATES(summary), bounds, scale)


def _facts(tokens: Tokens, claims: Claims) -> list[int]:
    worst = first = last = unstated = cause = other = moods = 0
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
        number = _CAUSES[claim.value]
        if not cause or cause == _CAUSES["closure"]:
            cause = number
        elif number != cause:
            other = other or number
    kinds = claims.kinds
    reply, size = tokens.words[0] == "@name", min(len(tokens.words) - MARGIN, 40) // 8
    facts = [worst, first, last, unstated, cause, other, moods, stated, "name" in kinds, reply, size]
    return facts + [flag in kinds for flag in _FLAGS]


class Judge(Step):
    """Adds the `Verdict`. Unless the post is plainly no report, it leaves an `Opinion` in `cas.scratch["opinion"]`."""

    name = "verdict"
    needs = ("tokens", "names", "claims")
    gives = ("Verdict", "opinion")

    def __init__(self, models: Models) -> None:
        self._weights = models.posts

    def process(self, batch: Sequence[Cas]) -> None:
        if not batch:
            return
        features = post_features(batch)
        by_token = score(self._weights, features.tokens)
        scores = np.add.reduceat(by_token, features.bounds[:-1]) * features.scale[:, None]
        scores += score(self._weights, features.posts)
        chances: list[float] = softmax(scores[:, REPORT])[:, 1].tolist()
        levels: list[int] = scores[:, LEVEL].argmax(axis=1).tolist()
        causes: list[int] = scores[:, CAUSE].argmax(axis=1).tolist()
        bounds: list[int] = features.bounds.tolist()

        for index, cas in enumerate(batch):
            scratch, chance = cas.scratch, chances[index]
            report = chance >= 0.5
            planned = report and is_planned(scratch["tokens"], scratch["claims"])
            cas.add(Verdict(0, len(cas.post.text), report, round(max(chance, 1 - chance), 3), planned))
            scratch["opinion"] = None
            if chance > 1 - PLAIN:
                own = by_token[bounds[index] : bounds[index + 1] - MARGIN]
                scratch["opinion"] = Opinion(LEVEL_ANSWERS[levels[index]], CAUSE_ANSWERS[causes[index]], own)
