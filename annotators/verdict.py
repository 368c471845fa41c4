"""Judges a post as a whole: whether it is a report, and of what level and cause."""

from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from ..model.annotated import IncidentKind, Level
from ..pipeline.annotations import Verdict
from ..pipeline.cas import Cas
from .claims import Claims
from .features import Weights, score, softmax
from .models import CAUSE, CAUSE_ANSWERS, LEVEL, LEVEL_ANSWERS, REPORT, Models
from .planned import is_planned
from .step import Step
from .summary import post_features
from .tokens import MARGIN, Tokens

_BANDS = np.array([0, 0, 1, 2, 2])  # Of the levels, from clear to standstill.
_LEAN = 0.4  # A new day brings wordings that the model has not learnt, so it misses more reports than it invents.


class Opinion(Struct, gc=False):
    """The model's view of a post that is, or may be, a report."""

    level: Level | None
    level_chance: float  # 0 for a non-report, which is given no level beyond what its words state.
    cause: IncidentKind | None
    scores: Weights  # What each token gave to each answer.


def _likeliest_levels(chances: Weights, causes: list[int]) -> tuple[list[int], list[float]]:
    """A level or none is settled first, then its band, then the step. A report with no cause mostly has one."""
    some = chances[:, 1:]
    bands = np.add.reduceat(some, [0, 2, 3], axis=1)[:, _BANDS]
    stated = chances[:, 0] < np.where(causes, 0.55, 0.8)
    best = np.where(bands == bands.max(axis=1, keepdims=True), some, -1).argmax(axis=1)
    return ((best + 1) * stated).tolist(), (bands.max(axis=1) / (some.sum(axis=1) + 1e-9)).tolist()


def _in_doubt(chance: float, tokens: Tokens, claims: Claims) -> bool:
    """A post that is judged no report still shows what it says if it names a place, and nothing explains it away."""
    if chance < 0.02 or "name" not in claims.kinds or any(term.kind in ("rail", "line") for term in tokens.terms):
        return False
    moods = {claim.mood for claim in claims.levels + claims.causes}
    return "stated" in moods if moods else chance > 0.3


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
        scores[:, REPORT.start + 1] += _LEAN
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
