"""Writes a network as an 8-bit ONNX graph, and reads it back for more training."""

import json
from collections.abc import Collection
from typing import Any

import numpy as np
import onnx
import torch
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

from .network import EPSILON, HEADS, LAYERS, WIDTH, Network

_LARGEST = 63  # With seven bits, the sums cannot overflow on processors that lack VNNI.
_FUSED = "com.microsoft"  # The operators that onnxruntime adds to ONNX.


class _Graph:
    """A graph under construction. Its weights keep the names that they have in the network."""

    def __init__(self, network: Network) -> None:
        self.weights: dict[str, NDArray[Any]] = {name: array.numpy() for name, array in network.state_dict().items()}
        self.nodes: list[onnx.NodeProto] = []

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, inputs, [output], **attributes))
        return output

    def quantised(self, name: str, states: str) -> str:
        """Add a linear layer with integer weights, and a scale for each of its outputs."""
        exact = self.weights[f"{name}.weight"].T
        scales = self.weights[f"{name}.scales"] = np.abs(exact).max(axis=0) / _LARGEST
        self.weights[f"{name}.weight"] = np.array(np.rint(exact / scales), np.int8)
        parts = f"{name}.weight", f"{name}.scales", "", f"{name}.bias"
        return self.add("DynamicQuantizeMatMul", states, *parts, domain=_FUSED)

    def norm(self, name: str, states: str, change: str) -> str:
        parts = f"{name}.weight", f"{name}.bias"
        return self.add("LayerNormalization", self.add("Add", states, change), *parts, epsilon=EPSILON)

    def layer(self, name: str, states: str) -> str:
        thirds = [f"{name}.{third}" for third in ("query", "key", "value")]
        together = self.quantised(f"{name}.attend", states)
        self.nodes.append(helper.make_node("Split", [together], thirds, axis=2, num_outputs=3))
        attended = self.add("MultiHeadAttention", *thirds, domain=_FUSED, num_heads=HEADS)
        states = self.norm(f"{name}.mix_norm", states, self.quantised(f"{name}.mix", attended))
        wide = self.add("Gelu", self.quantised(f"{name}.widen", states), domain=_FUSED)
        return self.norm(f"{name}.narrow_norm", states, self.quantised(f"{name}.narrow", wide))


def to_onnx(network: Network, languages: Collection[str]) -> bytes:
    """Return a graph that reads one post at a time. `languages` are those that it was trained on."""
    graph = _Graph(network)
    graph.weights |= {"first_axis": np.array([0]), "second_axis": np.array([1])}
    positions = graph.add("Slice", "positions", "first_axis", graph.add("Shape", "piece_shapes"))
    marks = graph.add("Add", positions, graph.add("Gather", "shapes", "piece_shapes"))
    states = graph.norm("norm", *(graph.add("Unsqueeze", part, "first_axis") for part in ("vectors", marks)))
    for number in range(LAYERS):
        states = graph.layer(f"layers.{number}", states)
    pooled = [graph.add(operator, states, "second_axis", keepdims=0) for operator in ("ReduceMean", "ReduceMax")]
    graph.add("Gemm", graph.add("Concat", *pooled, axis=1), "post.weight", "post.bias", transB=1, output="post")
    rows = graph.add("Squeeze", states, "first_axis")
    graph.add("Gemm", rows, "piece.weight", "piece.bias", transB=1, output="pieces")

    inputs = [
        helper.make_tensor_value_info("vectors", TensorProto.FLOAT, ["length", WIDTH]),
        helper.make_tensor_value_info("piece_shapes", TensorProto.INT64, ["length"]),
    ]
    outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, [None, None]) for name in ("post", "pieces")]
    weights = [numpy_helper.from_array(array, name) for name, array in graph.weights.items()]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "roadpulse", inputs, outputs, weights),
        opset_imports=[helper.make_opsetid("", 18), helper.make_opsetid(_FUSED, 1)],
        ir_version=9,
    )
    helper.set_model_props(model, {"languages": json.dumps(sorted(languages))})
    return model.SerializeToString()


def from_onnx(graph: bytes) -> Network:
    """Return the network that `to_onnx` was given, to within its rounding."""
    stored = onnx.load_model_from_string(graph).graph.initializer
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in stored}
    for name in [name for name in weights if name.endswith(".scales")]:
        matrix = name.replace(".scales", ".weight")
        weights[matrix] = (weights[matrix] * weights[name]).T
    network = Network()
    network.load_state_dict({name: torch.tensor(weights[name]) for name in network.state_dict()})
    return network
