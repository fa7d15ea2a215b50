"""Writes an ONNX graph node by node from a checkpoint's weights, so that no network needs torch to be exported."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import TensorProto, helper, numpy_helper

Weights = Mapping[str, NDArray[np.float32]]

OPSET = 20  # the first with Gelu
IR_VERSION = 9


class GraphBuilder:
    """Collects nodes and constants. Each method adds some, and returns the name of their output."""

    def __init__(self, weights: Weights) -> None:
        self.weights = weights
        self.nodes: list[onnx.NodeProto] = []
        self.constants: list[TensorProto] = []

    def patches(self, x: str, name: str, side: int, size: int, channels: int) -> str:
        """Rearrange (N, side*size, side*size, C) into (N, side, side, size*size*C)."""
        x = self.node("Reshape", [x, self.integers(-1, size, side, size * channels)], f"{name}.rows")
        x = self.node("Transpose", [x], f"{name}.gather", perm=[0, 2, 1, 3])
        return self.node("Reshape", [x, self.integers(-1, side, side, size * size * channels)], f"{name}.patches")

    def linear(self, x: str, name: str, matrix: NDArray[Any], bias: NDArray[Any]) -> str:
        product = self.node("MatMul", [x, self.floats(matrix)], name)
        return self.node("Add", [product, self.floats(bias)], f"{name}.add")

    def norm(self, x: str, name: str) -> str:
        return self.node("LayerNormalization", [x, *map(self.floats, self.layer(name))], name, epsilon=1e-6)

    def layer(self, name: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """Return a layer's weight and bias, without adding anything."""
        return self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]

    def node(self, operator: str, inputs: list[str], name: str, **attributes: Any) -> str:
        self.nodes.append(helper.make_node(operator, inputs, [name], name=name, **attributes))
        return name

    def floats(self, values: NDArray[Any]) -> str:
        return self.constant(values.astype(np.float32))

    def integers(self, *values: int) -> str:
        return self.constant(np.array(values, np.int64))

    def constant(self, values: NDArray[Any]) -> str:
        self.constants.append(numpy_helper.from_array(values, f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def to_model(self, name: str, source: onnx.ValueInfoProto, outputs: Mapping[str, list[int]]) -> onnx.ModelProto:
        """Return the finished graph. `outputs` gives the shape of each, without the batch's axis."""
        results = [
            helper.make_tensor_value_info(output, TensorProto.FLOAT, ["N", *shape]) for output, shape in outputs.items()
        ]
        graph = helper.make_graph(self.nodes, name, [source], results, self.constants)
        domains = sorted({node.domain for node in self.nodes})
        opsets = [helper.make_opsetid(domain, 1 if domain else OPSET) for domain in domains]
        return helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
