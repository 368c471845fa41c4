"""Fits a table of hashed weights by AdaGrad, for any model that can say how wrong its scores are."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..features import Features, Weights

Errors = Callable[[Weights], Weights]  # From scores to the gradient of the loss with respect to them.


class Lesson:
    """One small batch: feature `features[i]` adds `values[i]` times its weights to the scores of row `rows[i]`."""

    def __init__(self, features: Features, rows: NDArray[np.intp], values: Weights, errors: Errors) -> None:
        self.used, slots = np.unique(features, return_inverse=True)
        self.slots, self.rows, self.values, self.errors = slots.astype(np.int32), rows.astype(np.int32), values, errors

    @classmethod
    def of_columns(cls, features: Features, errors: Errors) -> "Lesson":
        rows = np.tile(np.arange(len(features[0])), len(features))
        return cls(features.ravel(), rows, np.ones(1, np.float32), errors)


def descend(
    weights: Weights, lessons: Sequence[Lesson], *, epochs: int, rate: float, dropout: float, decay: float
) -> None:
    """Dropout hides features at random, so that no one of them, such as a word seen in training, has to be there."""
    random = np.random.default_rng(0)
    squares = np.full(len(weights), 0.1, np.float32)
    order: list[int] = np.concatenate([random.permutation(len(lessons)) for _ in range(epochs)]).tolist()
    for done, index in enumerate(order):
        step = rate * min(1, 2 * (1 - done / len(order)))
        lesson = lessons[index]
        slots, rows = lesson.slots.astype(np.intp), lesson.rows.astype(np.intp)
        values = lesson.values * (random.random(len(slots), np.float32) >= dropout) / (1 - dropout)
        used = weights[lesson.used]
        gradient = _spread(lesson.errors(_spread(used, slots, rows, values)), rows, slots, values) + decay * used
        squares[lesson.used] += (gradient**2).sum(axis=1)
        weights[lesson.used] = used - step * gradient / np.sqrt(squares[lesson.used])[:, None]


def _spread(table: Weights, sources: NDArray[np.intp], targets: NDArray[np.intp], values: Weights) -> Weights:
    return np.array([np.bincount(targets, column.take(sources) * values) for column in table.T], np.float32).T
