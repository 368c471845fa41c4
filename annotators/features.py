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
_FEW = 20_000  # The weights of so many features fit in the processor's cache, and are gathered at once.


class Templates:
    """Features written as text: "word-1,shape" joins the word before to this word's shape."""

    def __init__(self, text: str) -> None:
        written = sorted(text.split(), key=lambda one: -one.count(","))
        templates = [one.split(",") for one in written]
        names = sorted({name for parts in templates for name in parts})
        self._views = [(name[:-2], int(name[-2:])) if name[-2] in "+-" else (name, 0) for name in names]
        self._salts = np.array([[code(one) | 1] for one in written], np.uint32)
        # The views of all first parts, of all second parts, and so on. The longest templates come first.
        self._parts = [
            np.array([names.index(parts[at]) for parts in templates if at < len(parts)])
            for at in range(len(templates[0]))
        ]

    def __call__(self, columns: Columns) -> Features:
        size = len(next(iter(columns.values())))
        padded = np.zeros((len(self._views), size + 2 * _REACH), np.uint32)
        for row, (column, by) in zip(padded, self._views, strict=True):
            row[_REACH - by : _REACH - by + size] = columns[column]
        views = padded[:, _REACH:-_REACH]
        features = views[self._parts[0]]
        features += self._salts
        for parts in self._parts[1:]:
            longer = features[: len(parts)]
            longer *= self._salts[: len(parts)]
            longer += views[parts]
        features *= _MIX
        features ^= features >> 15
        features *= _MIX
        features >>= 32 - BITS
        return features


def score(weights: Weights, features: Features) -> Weights:
    """For each thing described, the sum of its features' weights."""
    if features.size <= _FEW:
        return weights.take(features, axis=0).sum(axis=0)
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
