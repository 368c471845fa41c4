"""Finds the names of places with a linear-chain CRF. A region's names are evidence, and not needed."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..pipeline.cas import Cas
from .features import Features, Templates, Weights, carry, score
from .models import FIRST, INSIDE, LAST, ONLY, OUTSIDE, TAGS, Models
from .step import Step
from .tokens import MARGIN, Tokens, columns
from .words import code

Span = tuple[int, int]  # The first token, and the token after the last.
Matches = Sequence[tuple[int, int, str]]
Matcher = Callable[[Sequence[str]], Matches]

FORBIDDEN = np.full((len(TAGS), len(TAGS)), -1e4, np.float32)  # From one tag to the next.
FORBIDDEN[np.ix_([OUTSIDE, LAST, ONLY], [OUTSIDE, FIRST, ONLY])] = 0
FORBIDDEN[np.ix_([FIRST, INSIDE], [INSIDE, LAST])] = 0

_STATING = [code(kind) for kind in ("traffic", "level", "blocked", "over", "incident")]
_EXPLAINING = [code("because"), code("advice")]

_TEMPLATES = Templates("""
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


def name_features(posts: Sequence[Tokens], matches: Sequence[Matches]) -> tuple[Features, NDArray[np.intp]]:
    """The features of every token, and where each post starts."""
    table, bounds = columns(posts)
    known = [OUTSIDE] * int(bounds[-1])
    for offset, found in zip(bounds.tolist(), matches, strict=False):
        for start, end, _ in found:
            known[offset + start : offset + end] = tags_of(end - start)
    table["known"] = np.array(known, np.uint32)

    case = table["shape"] >> 2
    lower, title, upper = (np.add.reduceat(case == one, bounds[:-1], dtype=np.intp) for one in (1, 2, 3))
    style = np.select([lower + title < upper, title == 0, title > lower], [1, 2, 3])
    table["case"] = np.repeat(style.astype(np.uint32), np.diff(bounds))

    marked = (table["kind"] > 0) | (table["word"] == 0)
    table["before"] = carry(table["sense"], marked)
    table["after"] = carry(table["kind"][::-1], marked[::-1])[::-1]

    # How far the post has come: a name after "due to" or "avoid", or late in a check-in, is less often a place of it.
    begins = (table["known"] == FIRST) | (table["known"] == ONLY)
    table["familiar"] = np.repeat(np.logical_or.reduceat(begins, bounds[:-1]), np.diff(bounds)).astype(np.uint32)
    table["named"] = _so_far(begins, bounds)
    table["stated"] = _so_far(np.isin(table["kind"], _STATING), bounds)
    table["explained"] = _so_far(np.isin(table["kind"], _EXPLAINING), bounds)
    table["checked_in"] = _so_far(table["word"] == code("@"), bounds)
    return _TEMPLATES(table), bounds


def _so_far(marked: NDArray[np.bool_], bounds: NDArray[np.intp]) -> NDArray[np.uint32]:
    """For each token, how many before it in its post are marked: 0, 1, or 2 for more."""
    counts = np.cumsum(marked) - marked
    return np.minimum(counts - np.repeat(counts[bounds[:-1]], np.diff(bounds)), 2).astype(np.uint32)


def tags_of(length: int) -> list[int]:
    return [ONLY] if length == 1 else [FIRST, *[INSIDE] * (length - 2), LAST]


def best_tags(scores: Weights, transitions: Weights, bounds: NDArray[np.intp]) -> NDArray[np.intp]:
    """Viterbi over all posts at once, a step for each token of the longest. A post ends in its margin, outside."""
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


class NameFinder(Step):
    """Leaves the spans of a post's place names in `cas.scratch["names"]`."""

    name = "names"
    needs = ("tokens",)
    gives = ("names",)

    def __init__(self, models: Models, matcher: Matcher | None = None) -> None:
        # Only differences between tags matter, and NumPy gathers rows of four floats twice as fast as rows of five.
        self._weights = models.names[:, 1:] - models.names[:, :1]
        self._transitions = models.transitions
        self._matcher = matcher

    def process(self, batch: Sequence[Cas]) -> None:
        if not batch:
            return
        posts: list[Tokens] = [cas.scratch["tokens"] for cas in batch]
        matches = [self._matcher(post.lower[:-MARGIN]) for post in posts] if self._matcher else ()
        features, bounds = name_features(posts, matches)
        tags = best_tags(np.pad(score(self._weights, features), ((0, 0), (1, 0))), self._transitions, bounds)

        starts = np.flatnonzero((tags == FIRST) | (tags == ONLY))
        ends = np.flatnonzero((tags == LAST) | (tags == ONLY)) + 1
        owners = np.searchsorted(bounds, starts, "right") - 1
        spans = list(zip((starts - bounds[owners]).tolist(), (ends - bounds[owners]).tolist(), strict=True))
        cuts: list[int] = np.searchsorted(starts, bounds).tolist()
        for index, cas in enumerate(batch):
            cas.scratch["names"] = spans[cuts[index] : cuts[index + 1]]
