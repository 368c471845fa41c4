"""Hashed features: from columns of numbers to rows of a weight table, a whole batch at a time."""

import numpy as np
from numpy.typing import NDArray

from .words import code

BITS = 19

Columns = dict[str, NDArray[np.uint32]]
Features = NDArray[np.uint32]  # A row for each template, and a column for each thing described.
Weights = NDArray[np.float32]  # A row for each feature, and a column for each answer.

_MIX = np.uint32(0x9E3779B1)
_REACH = 2


class Templates:
    """Features written as text: "word-1,shape" joins the word before to this word's shape."""

    def __init__(self, text: str) -> None:
        self._templates = [(np.uint32(code(one) | 1), one.split(",")) for one in text.split()]
        names = {name for _, parts in self._templates for name in parts}
        self._views = {name: (name[:-2], int(name[-2:])) if name[-2] in "+-" else (name, 0) for name in names}

    def __call__(self, columns: Columns) -> Features:
        size, edge = len(next(iter(columns.values()))), np.zeros(_REACH, np.uint32)
        padded = {column: np.concatenate([edge, columns[column], edge]) for column, by in self._views.values() if by}
        views = {
            name: padded[column][_REACH + by : _REACH + by + size] if by else columns[column]
            for name, (column, by) in self._views.items()
        }
        features = np.empty((len(self._templates), size), np.uint32)
        for row, (salt, parts) in zip(features, self._templates, strict=True):
            np.add(views[parts[0]], salt, out=row)
            for part in parts[1:]:
                row *= salt
                row += views[part]
        features *= _MIX
        features ^= features >> 15
        features *= _MIX
        features >>= 32 - BITS
        return features


def score(weights: Weights, features: Features) -> Weights:
    """For each thing described, the sum of its features' weights."""
    total = np.zeros((features.shape[1], weights.shape[1]), np.float32)
    for row in features:
        total += np.take(weights, row, axis=0)
    return total


def softmax(scores: Weights) -> Weights:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return odds / odds.sum(axis=-1, keepdims=True)


def carry(values: NDArray[np.uint32], marked: NDArray[np.bool_]) -> NDArray[np.uint32]:
    """For each position, the value at the last marked position before it. The first position gets 0."""
    last = np.maximum.accumulate(np.where(marked, np.arange(1, len(values) + 1), 0))
    return np.concatenate([np.zeros(1, np.uint32), values])[np.concatenate([[0], last[:-1]])]
