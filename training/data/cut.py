"""The backbone's ONNX graph, cut where the trained stages begin. Frozen stages run three times faster there."""

import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.utils import Extractor

from models.backbone.graph import build_graph
from models.backbone.quantise import quantise, quantised
from models.backbone.session import CPU, CUDA, INT8, Backbone, Floats, open_session
from models.versions import GRAPH
from training.prior import BIASES, ROWS
from training.recipe import Layers

PIXELS = "pixels"
CUTS = {Layers.LAST_STAGE: "stages.2.blocks.8", Layers.TWO_STAGES: "stages.1.blocks.2", Layers.ALL: PIXELS}


class Piece:
    """A part of the graph, for one picture at a time on one thread."""

    def __init__(self, graph: onnx.ModelProto, provider: str, gpu: int) -> None:
        self._session = open_session(graph.SerializeToString(), 1, provider, gpu)
        self._input, self._outputs = graph.graph.input[0].name, [each.name for each in graph.graph.output]

    def __call__(self, value: NDArray[Any]) -> dict[str, NDArray[Any]]:
        found = self._session.run(
            None, {self._input: value[None].astype(np.uint8 if self._input == PIXELS else np.float32)}
        )
        return {name: each[0] for name, each in zip(self._outputs, found, strict=True)}


class Cut:
    """Its pieces run as `pretrained` does: in int8 where that is right on this machine."""

    def __init__(self, pretrained: Backbone, layers: Layers, gpu: int | None) -> None:
        self.name = CUTS.get(layers, "")  # none, for the classifier alone
        self._is_int8 = pretrained.runs_on == INT8
        self._place = (CUDA if pretrained.runs_on == "CUDA" else CPU), gpu or 0
        graph = onnx.load(quantised(pretrained.version) if self._is_int8 else pretrained.version.file(GRAPH))
        self.whole = Piece(_between(graph, PIXELS, *{self.name} - {PIXELS, ""}), *self._place)

    def after(self, weights: Mapping[str, Floats]) -> Piece:
        """From the cut on, with these weights of the whole network."""
        no_classes = {name: weights[name][:1] for name in (ROWS, BIASES)}
        graph = _between(build_graph({**weights, **no_classes}), self.name)
        if self._is_int8:
            with tempfile.TemporaryDirectory() as scratch:
                onnx.save(graph, exact := Path(scratch, "fp32.onnx"))
                quantise(exact, small := Path(scratch, "int8.onnx"))
                graph = onnx.load(small)
        return Piece(graph, *self._place)


def _between(graph: onnx.ModelProto, start: str, *also: str) -> onnx.ModelProto:
    return Extractor(onnx.shape_inference.infer_shapes(graph)).extract_model([start], ["feature", "texture", *also])
