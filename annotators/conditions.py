"""Marks the words that state a report's level and its cause."""

from collections.abc import Sequence

from ..model.annotated import LEVELS, Level
from ..pipeline.annotations import Congestion, Incident, Verdict
from ..pipeline.cas import Cas
from .claims import Claim, Claims
from .models import CAUSE, CAUSE_ANSWERS, LEVEL
from .planned import is_ahead
from .step import Step
from .summary import RANK
from .tokens import Tokens
from .verdict import Opinion

_MIDDLE = RANK["moderate"]
_UNWORDED = 0.5  # How sure the model must be of a level that no term of the lexicon states.


class LevelMarker(Step):
    """The model gives the post's level, and the claims say which words state it and which state a lower one."""

    name = "levels"
    needs = ("tokens", "claims", "opinion")
    gives = ("Congestion",)

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            opinion: Opinion | None = cas.scratch["opinion"]
            if opinion and opinion.level:
                tokens: Tokens = cas.scratch["tokens"]
                for start, end, level in _levels(cas.scratch["claims"], opinion, opinion.level):
                    cas.add(Congestion(tokens.starts[start], tokens.ends[end - 1], level))


def _levels(claims: Claims, opinion: Opinion, level: Level) -> list[tuple[int, int, Level]]:
    rank = RANK[level]
    stated = [claim for claim in claims.levels if claim.mood == "stated"] or claims.levels
    if not stated:
        if level == "clear" and opinion.cause == "closure":  # A closed road only looks clear.
            return []
        token = _strongest(opinion, LEVEL.start, rank)
        return [(token, token + 1, level)] if opinion.level_chance > _UNWORDED else []
    nearest = min((RANK[claim.value] for claim in stated), key=lambda other: abs(other - rank))
    sides = {(RANK[claim.value] - _MIDDLE) * (rank - _MIDDLE) for claim in stated}
    if min(sides) < 0 and max(sides) <= 0:  # The model may adjust what the words say, but not reverse it.
        nearest = max(RANK[claim.value] for claim in stated)
        level = LEVELS[nearest - 1]
    return [
        (claim.start, claim.end, level if RANK[claim.value] == nearest else LEVELS[RANK[claim.value] - 1])
        for claim in stated
        if RANK[claim.value] <= nearest
    ]


class IncidentMarker(Step):
    name = "incidents"
    needs = ("tokens", "claims", "opinion", "Verdict")
    gives = ("Incident",)

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            opinion: Opinion | None = cas.scratch["opinion"]
            if opinion and opinion.cause:
                tokens: Tokens = cas.scratch["tokens"]
                claims: Claims = cas.scratch["claims"]
                named = [claim for claim in claims.causes if claim.value == opinion.cause]
                if claim := next((claim for claim in named if _holds(claim, cas)), None):
                    first, last = claim.start, claim.end - 1
                elif named:
                    continue
                else:
                    first = last = _strongest(opinion, CAUSE.start, CAUSE_ANSWERS.index(opinion.cause))
                cas.add(Incident(tokens.starts[first], tokens.ends[last], opinion.cause))


def _holds(cause: Claim, cas: Cas) -> bool:
    """What is denied does not, nor does a later closure in a post that is about now."""
    if cause.value == "closure" and is_ahead(cause, cas.scratch["tokens"].words):
        return any(verdict.planned for verdict in cas.select(Verdict))
    return cause.mood != "denied"


def _strongest(opinion: Opinion, none: int, answer: int) -> int:
    """The token that did most for an answer that no term of the lexicon explains."""
    return int((opinion.scores[:, none + answer] - opinion.scores[:, none]).argmax())
