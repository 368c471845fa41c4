"""Fits a table of hashed weights by AdaGrad, and gives the gradients of a softmax and of a linear-chain CRF."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..english.models import OUTSIDE, TAGS, Features, Weights, softmax
from ..english.places import FORBIDDEN

Gradient = Callable[[Weights], Weights]  # From scores to the gradient of the loss with respect to them.

_FIRST_SQUARE = 0.1
_MEMORY = 0.1  # How much a row's earlier uses damp its steps.


class Schedule(NamedTuple):
    """How a table is trained."""

    epochs: int
    rate: float
    dropout: float  # The share of features that are hidden at random, so that the model leans on no single one.
    decay: float


class Batch:
    """A few examples: feature `features[i]` adds `values[i]` times its weights to the scores of row `rows[i]`."""

    def __init__(self, features: Features, rows: NDArray[np.intp], values: Weights, gradient: Gradient) -> None:
        self.used, slots = np.unique(features, return_inverse=True)
        self.slots, self.rows, self.values = slots.astype(np.int32), rows.astype(np.int32), values
        self.gradient = gradient

    @classmethod
    def of_columns(cls, features: Features, gradient: Gradient) -> "Batch":
        rows = np.tile(np.arange(len(features[0])), len(features))
        return cls(features.ravel(), rows, np.ones(1, np.float32), gradient)


def adagrad(weights: Weights, experience: NDArray[np.uint8], batches: Sequence[Batch], schedule: Schedule) -> None:
    """Train `weights` in place, and add to `experience`, which counts each row's uses on a logarithmic scale.

    A row with much experience moves little. That is why training on a few new posts does not undo the old ones.
    """
    if not batches:
        return
    epochs, rate, dropout, decay = schedule
    random = np.random.default_rng(0)
    uses = np.expm1(experience / 8, dtype=np.float32)
    squares = _FIRST_SQUARE + _MEMORY * uses**3
    order: list[int] = np.concatenate([random.permutation(len(batches)) for _ in range(epochs)]).tolist()
    for done, index in enumerate(order):
        step = rate * min(1, 2 * (1 - done / len(order)))
        batch = batches[index]
        slots, rows = batch.slots.astype(np.intp), batch.rows.astype(np.intp)
        values = batch.values * (random.random(len(slots), np.float32) >= dropout) / (1 - dropout)
        used = weights[batch.used]
        scores = _scatter_sum(used, slots, rows, values)
        gradient = _scatter_sum(batch.gradient(scores), rows, slots, values) + decay * used
        squares[batch.used] += (gradient**2).sum(axis=1)
        weights[batch.used] = used - step * gradient / np.sqrt(squares[batch.used])[:, None]
    for batch in batches:
        uses[batch.used] += 1
    experience[:] = (8 * np.log1p(uses)).round()


def _scatter_sum(table: Weights, sources: NDArray[np.intp], targets: NDArray[np.intp], values: Weights) -> Weights:
    return np.array([np.bincount(targets, column.take(sources) * values) for column in table.T], np.float32).T


def softmax_gradient(scores: Weights, answers: NDArray[np.intp], weight: Weights) -> Weights:
    """Return the gradient of the cross-entropy for a choice of one answer in each row."""
    return (softmax(scores) - np.eye(scores.shape[1], dtype=np.float32)[answers]) * weight[:, None]


def crf_gradient(
    scores: Weights,
    *,
    tags: NDArray[np.intp],
    bounds: NDArray[np.intp],
    weight: Weights,
    transitions: Weights,
    rate: float,
) -> Weights:
    """Return the gradient for each token's tags, by forward-backward. It also moves `transitions` at this rate."""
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
    transitions -= rate * (expected - np.einsum("tbi,tbj->ij", truth[:-1] * weight[:, None], truth[1:]))

    marginals = forward * backward
    errors = np.empty_like(scores)
    errors[at] = ((marginals / marginals.sum(axis=2, keepdims=True) - truth) * weight[:, None])[real]
    return errors
