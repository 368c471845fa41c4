"""Which part of the road a report is about: its direction and its lanes."""

from collections.abc import Sequence

from ..pipeline.annotations import Direction, Lanes
from ..pipeline.cas import Cas
from .claims import Claims
from .step import Step
from .tokens import Term, Tokens

_COMPASS = {word: f"{point}bound" for point in ("north", "south", "east", "west") for word in (point, point[0])}
_OPPOSITES = [{"northbound", "southbound"}, {"eastbound", "westbound"}, {"inbound", "outbound"}]
_WHICH = (
    {word: word for word in ("left", "right", "centre", "all", "both", "inner", "outer", "fast", "slow", "and")}
    | {"center": "centre", "middle": "centre", "&": "and", "single": "1", "of": "of"}
    | {word: str(number) for number, word in enumerate(("one", "two", "three", "four", "five"), 1)}
    | {str(number): str(number) for number in range(1, 9)}
)
_BETWEEN = frozenset({"travel", "hand", "-", "the", "nb", "sb", "eb", "wb", *_COMPASS.values()})


class CarriagewayMarker(Step):
    name = "carriageway"
    needs = ("tokens", "claims", "opinion")
    gives = ("Direction", "Lanes")

    def process(self, batch: Sequence[Cas]) -> None:
        for cas in batch:
            if not cas.scratch["opinion"]:
                continue
            tokens: Tokens = cas.scratch["tokens"]
            claims: Claims = cas.scratch["claims"]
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
            return Direction(tokens.starts[first.start], tokens.ends[last.end - 1], "both")
        return Direction(tokens.starts[first.start], tokens.ends[first.end - 1], first.value)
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
    """From the words before "lanes": "two left", "all", "2 of 3"."""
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
    return Lanes(tokens.starts[start], tokens.ends[term.end - 1], " ".join(which)) if which else None
