"""What the multilingual model can answer, and where each answer is in its outputs."""

from itertools import accumulate, pairwise

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from .vocabulary import Pieces

# A model's file relies on these orders.
LEVELS = ("clear", "light", "moderate", "heavy", "standstill")
INCIDENTS = ("accident", "breakdown", "roadworks", "flood", "hazard", "event", "signal", "closure", "other")
DIRECTIONS = ("northbound", "southbound", "eastbound", "westbound", "inbound", "outbound", "both")
OUTSIDE, BEGIN, INSIDE = range(3)

POST_ANSWERS = {
    "report": (False, True),
    "level": (None, *LEVELS),
    "incident": (None, *INCIDENTS),
    "status": ("now", "planned", "over"),
}
PIECE_ANSWERS = {
    "place": (OUTSIDE, BEGIN, INSIDE),
    "role": ("at", "from", "to", "toward"),
    "cue": (None, "level", "incident", "direction"),
    "own_level": LEVELS,  # Of a place, or of the words that state a level.
}


def _columns(sizes: dict[str, int]) -> dict[str, slice]:
    bounds = pairwise(accumulate(sizes.values(), initial=0))
    return {name: slice(*pair) for name, pair in zip(sizes, bounds, strict=True)}


POST_COLUMNS = _columns({name: len(answers) for name, answers in POST_ANSWERS.items()})
PIECE_COLUMNS = _columns({name: len(answers) for name, answers in PIECE_ANSWERS.items()})


class Chances(Struct, gc=False):
    """The chance of each answer: a row for the post, and one for each of its pieces."""

    pieces: Pieces
    post: NDArray[np.float32]
    each_piece: NDArray[np.float32]
