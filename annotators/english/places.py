"""Finds the names of places with a linear-chain CRF, and gives each its role and its own level."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from ...model.annotated import LEVEL_NUMBERS
from ...pipeline.annotations import Congestion, Place
from ...pipeline.cas import Cas
from . import Step
from .claims import Claims
from .models import FIRST, INSIDE, LAST, ONLY, OUTSIDE, ROLES, TAGS, Features, Models, Templates, Weights, score
from .tokens import MARGIN, Span, Tokens, code, columns, forward_fill

Matches = Sequence[tuple[int, int, str]]  # The names that a region knows: first token, end and kind.
Matcher = Callable[[Sequence[str]], Matches]

FORBIDDEN = np.full((len(TAGS), len(TAGS)), -1e4, np.float32)  # From one tag to the next.
FORBIDDEN[np.ix_([OUTSIDE, LAST, ONLY], [OUTSIDE, FIRST, ONLY])] = 0
FORBIDDEN[np.ix_([FIRST, INSIDE], [INSIDE, LAST])] = 0

_STATING = [code(kind) for kind in ("traffic", "level", "blocked", "over", "incident")]
_EXPLAINING = [code("because"), code("advice")]
_PREPOSITION, _HASH = code("preposition"), code("#")
_BREAKS = {"stop": 8, "question": 8, "contrast": 8, "pause": 2, "and": 1}

_NAME_TEMPLATES = Templates("""
    word word-1 word+1 word-2 word+2 word-1,word word,word+1 word-2,word-1 word+1,word+2
    sound prefix end2,rarity end3 end4 usage usage-1 usage+1 shape,case shape,usage,case
    shape-1,shape,case shape,shape+1,case shape-1,shape,shape+1 glued,glued+1,shape,shape+1 glued,word-1,shape-2
    sense sense-1,sense sense,sense+1 kind-2,kind-1,rarity kind+1,kind+2,rarity kind-1,kind,kind+1
    word-1,rarity word+1,rarity word-1,shape word+1,shape word,shape word,rarity-1,shape-1 word,rarity+1,shape+1
    rarity-1,rarity,rarity+1 kind-1,rarity,kind+1 before,rarity,shape after,rarity,shape before,after,kind
    known known,rarity known-1,known,known+1 known,kind+1 known-1,kind,known known,word-1
    familiar,known,rarity familiar,known,shape named,known,word-1 named,known stated,known,kind-1
    checked_in,word-1 checked_in,known,kind-1 explained,known explained,kind-1,rarity
""")
_ROLE_TEMPLATES = Templates("""
    left left,left2 right right,right2 left,right lead lead,gap lead,tail lead,earlier lead,later lead,earlier,later
    left,earlier left,later,right lead,rank,more lead,earlier,rank,more,later left,kind2 lead,right,later
    left,earlier,earliest lead,more,right left,lead,gap,earlier tail,later,right
""")


class NameFinder(Step):
    """Leaves the spans of a post's place names in `cas.scratch["names"]`. A region's names help, but are not needed."""

    name = "names"
    needs = ("tokens",)
    gives = ("names",)

    def __init__(self, models: Models, matcher: Matcher | None = None) -> None:
        # Only differences between tags matter, and NumPy gathers rows of four floats twice as fast as rows of five.
        self._weights = models.names[:, 1:] - models.names[:, :1]
        self._transitions = models.transitions
        self._matcher = matcher

    def process(self, batch: Sequence[Cas]) -> None:
        posts: list[Tokens] = [cas.scratch["tokens"] for cas in batch]
        matches = [self._matcher(post.lower[:-MARGIN]) for post in posts] if self._matcher else ()
        features, bounds = name_features(posts, matches)
        tags = viterbi(np.pad(score(self._weights, features), ((0, 0), (1, 0))), self._transitions, bounds)

        starts = np.flatnonzero((tags == FIRST) | (tags == ONLY))
        ends = np.flatnonzero((tags == LAST) | (tags == ONLY)) + 1
        owners = np.searchsorted(bounds, starts, "right") - 1
        spans = list(zip((starts - bounds[owners]).tolist(), (ends - bounds[owners]).tolist(), strict=True))
        cuts: list[int] = np.searchsorted(starts, bounds).tolist()
        for index, cas in enumerate(batch):
            cas.scratch["names"] = spans[cuts[index] : cuts[index + 1]]


def name_features(posts: Sequence[Tokens], matches: Sequence[Matches]) -> tuple[Features, NDArray[np.intp]]:
    """Return the features of every token, and where each post starts."""
    table, bounds = columns(posts)
    known = bytearray(int(bounds[-1]))  # All OUTSIDE.
    for offset, found in zip(bounds.tolist(), matches, strict=False):
        for start, end, _ in found:
            known[offset + start : offset + end] = span_tags(end - start)
    table["known"] = np.array(known, np.uint32)

    case = table["shape"] >> 2
    lower, title, upper = (np.add.reduceat(case == one, bounds[:-1], dtype=np.intp) for one in (1, 2, 3))
    style = np.select([lower + title < upper, title == 0, title > lower], [1, 2, 3])
    table["case"] = np.repeat(style.astype(np.uint32), np.diff(bounds))

    marked = (table["kind"] > 0) | (table["word"] == 0)
    table["before"] = forward_fill(table["sense"], marked)
    table["after"] = forward_fill(table["kind"][::-1], marked[::-1])[::-1]

    # How far the post has come: a name after "due to" or "avoid", or late in a check-in, is less often a place of it.
    begins = (table["known"] == FIRST) | (table["known"] == ONLY)
    table["familiar"] = np.repeat(np.logical_or.reduceat(begins, bounds[:-1]), np.diff(bounds)).astype(np.uint32)
    table["named"] = _count_before(begins, bounds)
    table["stated"] = _count_before(np.isin(table["kind"], _STATING), bounds)
    table["explained"] = _count_before(np.isin(table["kind"], _EXPLAINING), bounds)
    table["checked_in"] = _count_before(table["word"] == code("@"), bounds)
    return _NAME_TEMPLATES(table), bounds


def _count_before(marked: NDArray[np.bool_], bounds: NDArray[np.intp]) -> NDArray[np.uint32]:
    """Count the marked tokens before each token in its post: 0, 1, or 2 for more."""
    counts = np.cumsum(marked) - marked
    return np.minimum(counts - np.repeat(counts[bounds[:-1]], np.diff(bounds)), 2).astype(np.uint32)


def span_tags(length: int) -> list[int]:
    return [ONLY] if length == 1 else [FIRST, *[INSIDE] * (length - 2), LAST]


def viterbi(scores: Weights, transitions: Weights, bounds: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the best tag for each token. All posts advance together, and each ends in its margin, outside a name."""
    lengths = np.diff(bounds) - MARGIN + 1
    order = np.argsort(-lengths)
    starts = bounds[order]
    running: list[int] = np.searchsorted(-lengths[order], -np.arange(int(lengths.max()))).tolist()
    moves = (transitions + FORBIDDEN)[:, :, None]

    steps = [scores[starts].T + moves[OUTSIDE]]
    for step, count in enumerate(running[1:], 1):
        steps.append((steps[-1][:, None, :count] + moves).max(axis=0) + scores.take(starts[:count] + step, axis=0).T)

    tags, current = np.zeros(len(scores), np.intp), np.zeros(len(starts), np.intp)
    for step in range(len(running) - 2, -1, -1):
        count = running[step + 1]
        current[:count] = (steps[step][:, :count] + moves[:, current[:count], 0]).argmax(axis=0)
        tags[starts[:count] + step] = current[:count]
    return tags


class PlaceMarker(Step):
    """Adds a `Place` for each name in a report, with its role and the level that is stated next to it."""

    name = "places"
    needs = ("tokens", "names", "claims", "prediction", "Congestion")
    gives = ("Place",)

    def __init__(self, models: Models) -> None:
        self._weights = models.roles

    def process(self, batch: Sequence[Cas]) -> None:
        batch = [cas for cas in batch if cas.scratch["prediction"] and cas.scratch["names"]]
        if not batch:
            return
        features = role_features([cas.scratch["tokens"] for cas in batch], [cas.scratch["names"] for cas in batch])
        roles: Iterator[int] = iter(score(self._weights, features).argmax(axis=1).tolist())
        for cas in batch:
            tokens: Tokens = cas.scratch["tokens"]
            places = [Place(*tokens.offsets(*name), ROLES[next(roles)]) for name in cas.scratch["names"]]
            if cues := cas.select(Congestion):
                _give_levels(places, cues, tokens, cas.scratch["claims"])
            cas.annotations += places


def role_features(posts: Sequence[Tokens], names: Sequence[Sequence[Span]]) -> Features:
    """Return the features of each name: the words around it, and the prepositions that lead it and its neighbours."""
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
    lead = forward_fill(table["sense"], marked)[starts]
    gap = starts.astype(np.uint32) - forward_fill(np.arange(1, len(word) + 1, dtype=np.uint32), marked)[starts]
    return _ROLE_TEMPLATES(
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


def _share_worst(places: list[Place], cues: list[Congestion], claims: Claims) -> None:
    """Give the places the post's worst level, if none has it yet, as in "Traffic at Fort. Total standstill".

    A place that is set against it keeps its own: "Jams all over, but Park Road is fine".
    """
    worst = max(cues, key=lambda cue: LEVEL_NUMBERS[cue.level])
    if any(place.level == worst.level and place.role != "toward" for place in places):
        return
    for place in places:
        apart = place.level == "clear" or (place.level == "light" and "contrast" in claims.kinds)
        if not apart or ("now" in claims.kinds and place.start < worst.start):
            place.level = worst.level


def _give_levels(places: list[Place], cues: list[Congestion], tokens: Tokens, claims: Claims) -> None:
    """Give each place the level before it or after it, whichever has the weaker breaks between them.

    Failing that, "at Fort" looks back to its level, and a bare "Fort" looks ahead.
    """
    if len(cues) == 1:
        for place in places:
            place.level = cues[0].level
        return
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
    for place in places:
        after = bisect(starts, place.start)
        place.level = min(cues[max(after - 1, 0) : after + 1], key=lambda cue: distance(place, cue)).level
    _share_worst(places, cues, claims)
