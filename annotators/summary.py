"""The features of a post as a whole: its words, and a summary of its claims."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..model.annotated import LEVELS
from ..pipeline.cas import Cas
from .claims import Claims
from .features import Columns, Features, Templates, carry
from .lexicon import HINT
from .models import CAUSE_ANSWERS
from .tokens import MARGIN, Tokens, columns
from .words import code

RANK: dict[str | None, int] = {level: rank for rank, level in enumerate(LEVELS, 1)}

_CAUSES: dict[str | None, int] = {cause: number for number, cause in enumerate(CAUSE_ANSWERS)}
_MOODS = {"stated": 1, "asked": 2, "supposed": 4, "past": 8, "tagged": 16, "denied": 32, "rail": 64}
_NAME = code("a name")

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
    span,worst loose,worst cause,road cause,road,names,rail blocked,worst,cause worst,unstated,moods """
    + " ".join(f"{flag},stated {flag},stated,names" for flag in _FLAGS)
    + "".join(f" {hint},stated {hint},worst,cause" for hint in _HINTS)
)


class _Summary(NamedTuple):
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
    size: int
    span: int  # A length of time: 1 for a few minutes, 2 for many, 3 for hours.
    loose: int  # The rank of the last word of degree, whatever it is said of.


class PostFeatures(Struct):
    tokens: Features
    posts: Features
    bounds: NDArray[np.intp]
    scale: NDArray[np.float32]  # Each token's share: less in a long post, and none in the margin.


def post_features(batch: Sequence[Cas]) -> PostFeatures:
    table, bounds = columns([cas.scratch["tokens"] for cas in batch])
    lengths, kind = np.diff(bounds), table["kind"]
    named = np.zeros(len(kind), np.bool_)
    for cas, offset in zip(batch, bounds.tolist(), strict=False):
        for start, end in cas.scratch["names"]:
            named[offset + start : offset + end] = True
    hidden = named & ~np.isin(kind, _TELLING)

    rows = np.array([_summarise(cas.scratch["tokens"], cas.scratch["claims"]) for cas in batch], np.uint32)
    flags = np.logical_or.reduceat(_FLAG_CODES[:, None] == kind * ~hidden, bounds[:-1], axis=1).astype(np.uint32)
    hints = np.add.reduceat(_HINT_CODES[:, None] == table["sense"] * ~named, bounds[:-1], axis=1, dtype=np.uint32)
    summary: Columns = dict(
        zip((*_Summary._fields, *_FLAGS, *_HINTS), (*rows.T, *flags, *hints.clip(0, 2)), strict=True)
    )

    # All names look alike, so that what is learnt in one city holds in the next.
    for column in "word", "prefix", "end2", "sense":
        table[column][named] = _NAME
    kind[named] += 1
    kind[hidden] = _NAME
    table["stated"] = np.repeat(summary["stated"], lengths)
    table["before"] = carry(table["sense"], (kind > 0) | (table["word"] == 0))
    scale = (np.repeat(2 / np.sqrt(lengths + 8), lengths) * (table["word"] > 0)).astype(np.float32)
    return PostFeatures(_TOKEN_TEMPLATES(table), _POST_TEMPLATES(summary), bounds, scale)


def _summarise(tokens: Tokens, claims: Claims) -> _Summary:
    worst = first = last = unstated = cause = other = moods = span = loose = 0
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
        if claim.mood == "denied":
            continue
        if not cause or cause == _CAUSES["closure"]:
            cause = _CAUSES[claim.value]
        elif _CAUSES[claim.value] != cause:
            other = other or _CAUSES[claim.value]
    for term in claims.terms:
        if term.kind == "span":
            number = tokens.lower[term.start]
            span = max(span, 3 if term.value else 2 if (len(number), number) >= (2, "25") else 1)
        elif term.kind in ("degree", "amount", "quality"):
            loose = RANK[term.value]
    names, reply, size = "name" in claims.kinds, tokens.words[0] == "@name", min(len(tokens.words) - MARGIN, 40) // 8
    plain = "traffic" in tokens.words or "jam" in tokens.words
    return _Summary(worst, first, last, unstated, cause, other, moods, stated, names, plain, reply, size, span, loose)
