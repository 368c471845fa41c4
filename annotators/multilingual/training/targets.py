"""Turns a post's labels into the answers that the network should give."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from ..answers import BEGIN, INSIDE, OUTSIDE, PIECE_ANSWERS, PIECE_COLUMNS, POST_ANSWERS, POST_COLUMNS
from ..vocabulary import Pieces

_UNSPACED = "\u0e00-\u0eff\u3040-\u9fff"  # Thai, Lao, Japanese and Chinese have no gaps between words.
_LETTER = re.compile(rf"[^\W_{_UNSPACED}]")


class Span(Struct):
    """Some words of a post, and what they are."""

    start: int
    end: int
    role: str | None = None
    level: str | None = None
    direction: str | None = None


class MarkedPost(Struct):
    """A labelled post, with offsets."""

    text: str
    language: str
    answers: dict[str, str | bool | None]  # By the names in POST_ANSWERS. One that nobody has given is left out.
    places: list[Span] | None = None  # None where nobody has marked them, and likewise the cues.
    cues: dict[str, list[Span]] | None = None  # The words that state the level, the incident and the direction.
    weight: float = 1.0


class Targets(Struct):
    """The wanted chance of each answer, times its weight. A question with all zeros is not asked."""

    pieces: Pieces
    post: NDArray[np.float32]
    each_piece: NDArray[np.float32]


def find_places(text: str, places: Iterable[tuple[str, str]]) -> list[Span]:
    """Find each (name, role) in a text. Labels give a name once, so its later mentions get no role."""
    spans: list[Span] = []
    for name, role in sorted(places, key=lambda place: -len(place[0])):
        free = [
            match.span()
            for match in re.finditer(re.escape(name.lstrip("#")), text, re.IGNORECASE)
            if all(match.end() <= span.start or span.end <= match.start() for span in spans)
        ]
        whole = [(start, end) for start, end in free if not _splits_word(text, start) and not _splits_word(text, end)]
        spans += [Span(*span, None if number else role) for number, span in enumerate(whole or free[:1])]
    return sorted(spans, key=lambda span: span.start)


def _splits_word(text: str, offset: int) -> bool:
    return offset > 0 and len(_LETTER.findall(text[offset - 1 : offset + 1])) == 2


def targets_of(post: MarkedPost, pieces: Pieces) -> Targets:
    whole = np.zeros(sum(map(len, POST_ANSWERS.values())), np.float32)
    each = np.zeros((len(pieces.ids), sum(map(len, PIECE_ANSWERS.values()))), np.float32)
    for question, answer in post.answers.items():
        whole[POST_COLUMNS[question]][POST_ANSWERS[question].index(answer)] = post.weight

    def teach(rows: slice, question: str, answer: str | int | None) -> None:
        each[rows, PIECE_COLUMNS[question]] = [post.weight * (one == answer) for one in PIECE_ANSWERS[question]]

    def rows_of(span: Span) -> slice:
        return slice(bisect_right(pieces.ends, span.start, 1), bisect_left(pieces.starts, span.end, 1))

    if post.places is not None:
        teach(slice(1, None), "place", OUTSIDE)
        for span in post.places:
            rows = rows_of(span)
            teach(rows, "place", INSIDE)
            teach(slice(rows.start, rows.start + 1), "place", BEGIN)
            teach(rows, "role", span.role)
            teach(rows, "own_level", span.level)
    if post.cues is not None:
        teach(slice(1, None), "cue", None)
        for kind, spans in post.cues.items():
            for span in spans:
                teach(rows_of(span), "cue", kind)
                teach(rows_of(span), "own_level", span.level)
    return Targets(pieces, whole, each)
