"""Tells which direction some words state, once the network has found them.

The network itself cannot tell north from south, since it was pretrained to treat such words alike. The pieces' own
vectors still differ, so a linear model reads those.
"""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .answers import DIRECTIONS

DIRECTION_WEIGHTS = Path(__file__).with_name("data") / "directions.npy"

_SURE = 0.8


def direction_features(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """Sum up some pieces' vectors, and their order: "north to south" is not "south to north"."""
    return np.concatenate([vectors.sum(axis=0), np.linspace(-1, 1, len(vectors), dtype=np.float32) @ vectors])


def direction_of(vectors: NDArray[np.float32], weights: NDArray[np.float32]) -> str | None:
    """Return the direction that these pieces state, or None if it is in doubt."""
    scores = direction_features(vectors) @ weights
    odds = np.exp(scores - scores.max())
    return DIRECTIONS[int(odds.argmax())] if 1 / odds.sum() > _SURE else None
