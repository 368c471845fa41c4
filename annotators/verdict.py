"""Judges a post as a whole: whether it is a report, and of what level and cause."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..pipeline.annotations import LEVELS, Cause, Level, Verdict
from ..pipeline.cas import Cas
from .claims import Claims
from .features import Columns, Features, Templates, Weights, carry, score, softmax
from .models import CAUSE, CAUSE_ANSWERS, LEVEL, LEVEL_ANSWERS, REPORT, Models
from .planned import is_planned
from .step import Step
from .tokens import MARGIN, Tokens, columns
from .words import code

RANK: dict[str | None, int] = {level: rank for rank, level in enumerate(LEVELS, 1)}
_CAUSES: dict[str | None, int] = {cause: number for number, cause in enumerate(CAUSE_ANSWERS)}
_MOODS = {"stated": 1, "asked": 2, "supposed": 4, "past": 8, "tagged": 16, "denied": 32, "rail": 64}
_FLAGS = (
    "rail",
    "past",
    "future",
    "supposing",
    "courtesy",
    "question",
    "asking",
    "over",
    "lane",
    "blocked",
    "general",
    "road",
    "spot",
    "bus",
    "vehicle",
    "advice",
    "because",
    "weather",
    "clock",
    "now",
    "why",
    "degree",
    "quality",
    "unrelated",
    "flow",
    "negation",
    "line",
    "bulletin",
    "heading",
)
_FACTS = (
    "worst",
    "first",
    "last",
    "unstated",
    "cause",
    "other",
    "moods",
    "stated",
    "names",
    "reply",
    "size",
    "span",
    "loose",
    *_FLAGS,
)
_NAME = code("a name")
_TELLING = ("road", "spot", "rail", "line")  # The kinds of word that still count inside a name.

_TOKEN_TEMPLATES = Templates(
    "word word,word+1 prefix,end2 sense sense,before kind,kind+1,kind+2 word,stated kind,word+1 word-1,kind"
)
_POST_TEMPLATES = Templates(
    """worst worst,first,last worst,cause cause cause,other unstated,worst moods moods,names stated,names stated,reply
    stated,names,reply names,size stated,size worst,names cause,names over,worst,first over,cause blocked,cause,lane
    span,worst loose,worst cause,road cause,road,names,rail blocked,worst,cause worst,unstated,moods """
    + " ".join(f"{flag},stated {flag},stated,names" for flag in _FLAGS)
)


class Opinion(Struct, gc=False):
    """The model's view of a post that is, or may be, a report."""

    level: Level | None
    level_chance: float  # 0 for a non-report, which is given no level beyond what its words state.
    cause: Cause | None
    scores: Weights  # What each token gave to each answer.


class PostFeatures(Struct):
    tokens: Features
    posts: Features
    bounds: NDArray[np.intp]
    scale: NDArray[np.float32]  # Each token's share: less in a long post, and none in the margin.


def post_features(batch: Sequence[Cas]) -> PostFeatures:
    table, bounds = columns([cas.scratch["tokens"] for cas in batch])
    facts = np.array([_facts(cas.scratch["tokens"], cas.scratch["claims"]) for cas in batch], np.uint32)
    summary: Columns = dict(zip(_FACTS, facts.T, strict=True))

    # All names look alike, so that what is learnt in one city holds in the next.
    named = [
        token
        for cas, offset in zip(batch, bounds.tolist(), strict=False)
        for start, end in cas.scratch["names"]
        for token in range(offset + start, offset + end)
    ]
    for column in "word", "prefix", "end2", "sense":
        table[column][named] = _NAME
    table["kind"][named] = np.where(
        np.isin(table["kind"][named], [*map(code, _TELLING)]), table["kind"][named] + 1, _NAME
    )
    lengths = np.diff(bounds)
    table["stated"] = np.repeat(summary["stated"], lengths)
    table["before"] = carry(table["sense"], (table["kind"] > 0) | (table["word"] == 0))
    scale = (np.repeat(2 / np.sqrt(lengths + 8), lengths) * (table["word"] > 0)).astype(np.float32)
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
        if claim.mood == "denied":
            continue
        if not cause or cause == _CAUSES["closure"]:
            cause = number
        elif number != cause:
            other = other or number
    kinds = claims.kinds | {term.kind for term in tokens.terms if term.kind in _TELLING}
    span = loose = 0
    for term in claims.terms:
        if term.kind == "span":
            number = tokens.lower[term.start]
            span = max(span, 3 if term.value else 2 if len(number) > 2 or (len(number) == 2 and number >= "25") else 1)
        elif term.kind in ("degree", "amount", "quality"):
            loose = RANK[term.value]
    reply, size = tokens.words[0] == "@name", min(len(tokens.words) - MARGIN, 40) // 8
    facts = [worst, first, last, unstated, cause, other, moods, stated, "name" in kinds, reply, size, span, loose]
    return facts + [flag in kinds for flag in _FLAGS]


def _likeliest_levels(chances: Weights, causes: list[int]) -> tuple[list[int], list[float]]:
    """A level or none is settled first, and then which. A report with no cause can hardly be without a level."""
    some = chances[:, 1:]
    stated = chances[:, 0] < np.where(causes, 0.55, 0.8)
    return ((some.argmax(axis=1) + 1) * stated).tolist(), (some.max(axis=1) / (some.sum(axis=1) + 1e-9)).tolist()


def _in_doubt(chance: float, tokens: Tokens, claims: Claims) -> bool:
    """A post that is judged no report still shows what it says if it names a place, and nothing explains it away."""
    if chance < 0.01 or "name" not in claims.kinds or any(term.kind in ("rail", "line") for term in tokens.terms):
        return False
    moods = {claim.mood for claim in claims.levels + claims.causes}
    return "stated" in moods if moods else chance > 0.15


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
        by_token = score(self._weights, features.tokens) * features.scale[:, None]
        scores = np.add.reduceat(by_token, features.bounds[:-1])
        scores += score(self._weights, features.posts)
        chances: list[float] = softmax(scores[:, REPORT])[:, 1].tolist()
        causes: list[int] = scores[:, CAUSE].argmax(axis=1).tolist()
        levels, level_chances = _likeliest_levels(softmax(scores[:, LEVEL]), causes)
        bounds: list[int] = features.bounds.tolist()

        for index, cas in enumerate(batch):
            scratch, chance = cas.scratch, chances[index]
            report = chance >= 0.5
            planned = report and is_planned(scratch["tokens"], scratch["claims"])
            cas.add(Verdict(0, len(cas.post.text), report, round(max(chance, 1 - chance), 3), planned))
            scratch["opinion"] = None
            if report or _in_doubt(chance, scratch["tokens"], scratch["claims"]):
                own = by_token[bounds[index] : bounds[index + 1] - MARGIN]
                level, cause = LEVEL_ANSWERS[levels[index]], CAUSE_ANSWERS[causes[index]]
                scratch["opinion"] = Opinion(level, level_chances[index] if report else 0, cause, own)
