"""The gradient of a linear-chain CRF, by the forward-backward algorithm."""

import numpy as np
from numpy.typing import NDArray

from ..features import Weights, softmax
from ..models import OUTSIDE, TAGS
from ..names import FORBIDDEN

_RATE = 0.002


def tag_errors(
    scores: Weights, *, tags: NDArray[np.intp], bounds: NDArray[np.intp], weight: Weights, transitions: Weights
) -> Weights:
    """How much more each token expects each tag than it should. The transitions take their own step on the way."""
    lengths = np.diff(bounds)
    steps = np.arange(int(lengths.max()))[:, None]
    real = steps < lengths
    at = (bounds[:-1] + steps)[real]
    identity = np.eye(len(TAGS))
    odds, truth = np.tile(identity[OUTSIDE], (2, *real.shape, 1))
    odds[real], truth[real] = softmax(scores[at]) + 1e-12, identity[tags[at]]
    moves = np.exp(transitions + FORBIDDEN, dtype=np.float64)

    forward, backward = np.empty_like(odds), np.ones_like(odds)
    belief = identity[OUTSIDE]
    for step, chances in enumerate(odds):
        belief = belief @ moves * chances
        forward[step] = belief = belief / belief.sum(axis=1, keepdims=True)
    for step in range(len(odds) - 1, 0, -1):
        belief = (backward[step] * odds[step]) @ moves.T
        backward[step - 1] = belief / belief.sum(axis=1, keepdims=True)

    ahead = (backward * odds)[1:]
    ahead /= (forward[:-1] @ moves * ahead).sum(axis=2, keepdims=True)
    expected = np.einsum("tbi,tbj->ij", forward[:-1] * weight[:, None], ahead) * moves
    transitions -= _RATE * (expected - np.einsum("tbi,tbj->ij", truth[:-1] * weight[:, None], truth[1:]))

    marginals = forward * backward
    errors = np.empty_like(scores)
    errors[at] = ((marginals / marginals.sum(axis=2, keepdims=True) - truth) * weight[:, None])[real]
    return errors
