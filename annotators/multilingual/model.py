"""Runs the multilingual model on a post."""

import json
import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...pipeline.annotations import Annotation
from .answers import PIECE_COLUMNS, POST_COLUMNS, Chances
from .decoding import annotations_of
from .directions import DIRECTION_WEIGHTS, direction_of
from .vocabulary import Vocabulary

SHIPPED = Path(__file__).with_name("data") / "network.onnx"


class MultilingualModel:
    """A small transformer that reads posts in many languages. `network` is a tuned one, in place of the shipped."""

    def __init__(self, network: bytes | None = None) -> None:
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or else it reports to its maker, from its import on.
        onnxruntime: Any = import_module("onnxruntime")
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # More cores are used by more workers.
        # The graph is already fused where that pays, and onnxruntime's own SkipLayerNormalization is slower.
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
        self._session = onnxruntime.InferenceSession(network or SHIPPED.read_bytes(), options, ["CPUExecutionProvider"])
        self.languages = frozenset[str](json.loads(self._session.get_modelmeta().custom_metadata_map["languages"]))
        self.vocabulary = Vocabulary()
        self._direction_weights: NDArray[np.float32] = np.load(DIRECTION_WEIGHTS)

    def annotate(self, text: str) -> list[Annotation]:
        return annotations_of(text, self.predict(text), self._direction_of)

    def predict(self, text: str) -> Chances:
        """Read one post. Posts are never batched, since quantisation would let one change another's result."""
        pieces = self.vocabulary.split(text)
        inputs = {"vectors": self.vocabulary.vectors(pieces.ids), "piece_shapes": np.array(pieces.shapes, np.int64)}
        post, each_piece = self._session.run(None, inputs)
        return Chances(pieces, _softmax(post, POST_COLUMNS)[0], _softmax(each_piece, PIECE_COLUMNS))

    def _direction_of(self, ids: list[int]) -> str | None:
        return direction_of(self.vocabulary.vectors(ids), self._direction_weights)


def _softmax(scores: NDArray[np.float32], columns: dict[str, slice]) -> NDArray[np.float32]:
    """Turn scores into chances that add up to 1 for each question."""
    powers = np.exp(scores.clip(-40, 40))
    totals = np.add.reduceat(powers, [where.start for where in columns.values()], axis=1)
    powers /= totals.repeat([where.stop - where.start for where in columns.values()], axis=1)
    return powers
