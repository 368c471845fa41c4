"""Turns the names in a report into places, each with its role and its own level."""

from bisect import bisect
from collections.abc import Sequence

import numpy as np

from ..model.annotated import Level
from ..pipeline.annotations import Congestion, Place
from ..pipeline.cas import Cas
from .claims import Claims
from .features import Features, Templates, carry, score
from .models import ROLES, Models
from .names import Span
from .step import Step
from .summary import RANK
from .tokens import Tokens, columns
from .words import code

_PREPOSITION, _HASH = code("preposition"), code("#")
_BREAKS = {"stop": 8, "question": 8, "contrast": 8, "pause": 2, "and": 1}

_TEMPLATES = Templates("""
    left left,left2 right right,right2 left,right lead lead,gap lead,tail lead,earlier lead,later lead,earlier,later
    left,earlier left,later,right lead,rank,more lead,earlier,rank,more,later left,kind2 lead,right,later
    left,earlier,earliest lead,more,right left,lead,gap,earlier tail,later,right
""")


def role_features(posts: Sequence[Tokens], names: Sequence[Sequence[Span]]) -> Features:
    table, bounds = columns(posts)
    spans = [
        (offset + start, offset + end, rank, len(some) - rank - 1)
        for some, offset in zip(names, bounds.tolist(), strict=False)
        for rank, (start, end) in enumerate(some)
    ]
    starts, ends, rank, more = np.array(spans, np.intp).T
    word, kind = table["word"], table["kind"]
    starts = starts - (word[starts - 1] == _HASH)
    marked = (kind == _PREPOSITION) | (word == 0)
    lead = carry(table["sense"], marked)[starts]
    gap = starts.astype(np.uint32) - carry(np.arange(1, len(word) + 1, dtype=np.uint32), marked)[starts]
    return _TEMPLATES(
        {
            "left": word[starts - 1],
            "left2": word[starts - 2],
            "kind2": kind[starts - 2],
            "right": word[ends],
            "right2": word[ends + 1],
            "tail": kind[ends - 1],
            "lead": lead,
            "gap": np.minimum(gap, 4),
            "earlier": np.roll(lead, 1) * (rank > 0),
            "earliest": np.roll(lead, 2) * (rank > 1),
            "later": np.roll(lead, -1) * (more > 0),
            "rank": np.minimum(rank, 2).astype(np.uint32),
            "more": np.minimum(more, 2).astype(np.uint32),
        }
    )


class PlaceMarker(Step):
    name = "places"
    needs = ("tokens", "names", "claims", "opinion", "Congestion")
    gives = ("Place",)

    def __init__(self, models: Models) -> None:
        self._weights = models.roles

    def process(self, batch: Sequence[Cas]) -> None:
        batch = [cas for cas in batch if cas.scratch["opinion"] and cas.scratch["names"]]
        if not batch:
            return
        features = role_features([cas.scratch["tokens"] for cas in batch], [cas.scratch["names"] for cas in batch])
        answers: list[int] = score(self._weights, features).argmax(axis=1).tolist()
        roles = iter(answers)
        for cas in batch:
            tokens: Tokens = cas.scratch["tokens"]
            names: list[Span] = cas.scratch["names"]
            places = [Place(tokens.starts[start], tokens.ends[end - 1], ROLES[next(roles)]) for start, end in names]
            if cues := cas.select(Congestion):
                for place, level in zip(places, _levels(places, cues, tokens, cas.scratch["claims"]), strict=True):
                    place.level = level
                if len(cues) > 1:
                    _share_worst(places, cues, cas.scratch["claims"])
            cas.annotations += places


def _share_worst(places: list[Place], cues: list[Congestion], claims: Claims) -> None:
    """A worst level that no place took is of the same jam: "Traffic at Fort. Total standstill".

    A place that is set against it keeps its own: "Jams all over, but Park Road is fine".
    """
    worst = max(cues, key=lambda cue: RANK[cue.level])
    if any(place.level == worst.level and place.role != "toward" for place in places):
        return
    for place in places:
        apart = place.level == "clear" or (place.level == "light" and "contrast" in claims.kinds)
        if not apart or ("now" in claims.kinds and place.start < worst.start):
            place.level = worst.level


def _levels(places: list[Place], cues: list[Congestion], tokens: Tokens, claims: Claims) -> list[Level]:
    """Each place takes the level before it or after it, whichever has the weaker breaks between them.

    Failing that, "at Fort" looks back to its level, and a bare "Fort" looks ahead.
    """
    if len(cues) == 1:
        return [cues[0].level] * len(places)
    offsets, totals = [0], [0]
    for term in claims.terms:
        if term.kind in _BREAKS:
            offsets.append(tokens.starts[term.start])
            totals.append(totals[-1] + _BREAKS[term.kind])

    led = {tokens.starts[term.end] for term in claims.terms if term.kind in ("preposition", "and")}

    def distance(place: Place, cue: Congestion) -> tuple[int, bool]:
        breaks = totals[bisect(offsets, place.start) - 1] - totals[bisect(offsets, cue.start) - 1]
        return abs(breaks), (cue.start < place.start) != (place.start in led or place.start - 1 in led)

    starts = [cue.start for cue in cues]
    levels: list[Level] = []
    for place in places:
        after = bisect(starts, place.start)
        levels.append(min(cues[max(after - 1, 0) : after + 1], key=lambda cue: distance(place, cue)).level)
    return levels
