"""Marks the words of a report that state its level, its cause, its direction and its lanes."""

from collections.abc import Sequence

from ...model.annotated import LEVELS, Level
from ...pipeline.annotations import Congestion, Direction, Incident, Lanes, Verdict
from ...pipeline.cas import Cas
from . import Step
from .claims import Claim, Claims, is_ahead
from .classifier import RANK, Prediction
from .models import CAUSE, CAUSE_ANSWERS, LEVEL
from .tokens import Term, Tokens

_MIDDLE = RANK["moderate"]
_UNWORDED = 0.5  # How sure the model must be of a level that no term of the lexicon states.
_COMPASS = {word: f"{point}bound" for point in ("north", "south", "east", "west") for word in (point, point[0])}
_OPPOSITES = [{"northbound", "southbound"}, {"eastbound", "westbound"}, {"inbound", "outbound"}]
_WHICH = (
    {word: word for word in ("left", "right", "centre", "all", "both", "inner", "outer", "fast", "slow", "and")}
    | {"center": "centre", "middle": "centre", "&": "and", "single": "1", "of": "of"}
    | {word: str(number) for number, word in enumerate(("one", "two", "three", "four", "five"), 1)}
    | {str(number): str(number) for number in range(1, 9)}
)
_BETWEEN = frozenset({"travel", "hand", "-", "the", "nb", "sb", "eb", "wb", *_COMPASS.values()})


class _Marker(Step):
    """An annotator for the posts that have a `Prediction`."""

    needs = ("tokens", "claims", "prediction")

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            if prediction := cas.scratch["prediction"]:
                self.mark(cas, cas.scratch["tokens"], cas.scratch["claims"], prediction)

    def mark(self, cas: Cas, tokens: Tokens, claims: Claims, prediction: Prediction) -> None:
        raise NotImplementedError


class LevelMarker(_Marker):
    """Adds a `Congestion` for each phrase that states the predicted level, or a lower one."""

    name = "levels"
    gives = ("Congestion",)

    def mark(self, cas: Cas, tokens: Tokens, claims: Claims, prediction: Prediction) -> None:
        for start, end, level in _levels(claims, prediction, prediction.level) if prediction.level else ():
            cas.add(Congestion(*tokens.offsets(start, end), level))


def _levels(claims: Claims, prediction: Prediction, level: Level) -> list[tuple[int, int, Level]]:
    rank = RANK[level]
    stated = [claim for claim in claims.levels if claim.mood == "stated"] or claims.levels
    if not stated:
        if level == "clear" and prediction.cause == "closure":  # A closed road only looks clear.
            return []
        token = _strongest(prediction, LEVEL.start, rank)
        return [(token, token + 1, level)] if prediction.level_probability > _UNWORDED else []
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


class IncidentMarker(_Marker):
    """Adds an `Incident` at the words that name the predicted cause, unless the post takes them back."""

    name = "incidents"
    gives = ("Incident",)

    def mark(self, cas: Cas, tokens: Tokens, claims: Claims, prediction: Prediction) -> None:
        if not (cause := prediction.cause):
            return
        named = [claim for claim in claims.causes if claim.value == cause]
        if claim := next((claim for claim in named if _holds(claim, cas)), None):
            cas.add(Incident(*tokens.offsets(claim.start, claim.end), cause))
        elif not named:
            token = _strongest(prediction, CAUSE.start, CAUSE_ANSWERS.index(cause))
            cas.add(Incident(*tokens.offsets(token, token + 1), cause))


def _holds(cause: Claim, cas: Cas) -> bool:
    """Return whether a cause holds. One that is denied does not, nor does a later closure in a post about now."""
    if cause.value == "closure" and is_ahead(cause, cas.scratch["tokens"].words):
        return any(verdict.planned for verdict in cas.select(Verdict))
    return cause.mood != "denied"


def _strongest(prediction: Prediction, none: int, answer: int) -> int:
    """Return the token that did most for an answer that no term of the lexicon explains."""
    return int((prediction.scores[:, none + answer] - prediction.scores[:, none]).argmax())


class CarriagewayMarker(_Marker):
    """Adds the `Direction` and the `Lanes` that a report is about."""

    name = "carriageway"
    gives = ("Direction", "Lanes")

    def mark(self, cas: Cas, tokens: Tokens, claims: Claims, prediction: Prediction) -> None:
        if ("heading" in claims.kinds or "compass" in claims.kinds) and (direction := _direction(tokens, claims)):
            cas.add(direction)
        for term in claims.terms if "lane" in claims.kinds else ():
            if term.kind == "lane" and (lanes := _lanes(tokens, term)):
                cas.add(lanes)
                break


def _direction(tokens: Tokens, claims: Claims) -> Direction | None:
    if headings := [term for term in claims.terms if term.kind == "heading"]:
        first, last = headings[0], headings[:2][-1]
        if last.start - first.end <= 2 and {first.value, last.value} in _OPPOSITES:
            return Direction(*tokens.offsets(first.start, last.end), "both")
        return Direction(*tokens.offsets(first.start, first.end), first.value)
    for term in claims.terms:
        at = term.end  # "I-95 north", but not "north of the bridge".
        numbered = term.kind == "name" and tokens.words[at - 1][-1].isdigit()
        if (
            (numbered or (term.kind == "road" and len(tokens.words[at]) > 1))
            and tokens.words[at] in _COMPASS
            and tokens.words[at + 1] != "of"
        ):
            return Direction(tokens.starts[at], tokens.ends[at], _COMPASS[tokens.words[at]])
    return None


def _lanes(tokens: Tokens, term: Term) -> Lanes | None:
    """Read which lanes are meant from the words before "lanes": "two left", "all", "2 of 3"."""
    if not {"open", "reopened"}.isdisjoint(tokens.words[term.end : term.end + 3]):
        return None
    start, which = term.start, list[str]()
    for at in range(term.start - 1, max(term.start - 6, -1), -1):
        word = tokens.words[at] if tokens.words[at] in _WHICH else tokens.lower[at]
        if word in _WHICH:
            which.insert(0, _WHICH[word])
            start = start if word in ("and", "&", "of") else at
        elif word not in _BETWEEN:
            break
    while which and which[0] in ("and", "of"):
        del which[0]
    if term.value:
        which.append(term.value)
    return Lanes(*tokens.offsets(start, term.end), " ".join(which)) if which else None
