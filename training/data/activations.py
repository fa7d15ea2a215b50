"""Runs the frozen part of the pretrained network, and caches its outputs on disk.

The backbone's ONNX graph is split where the trained stages begin. The stages before that run three times faster in
ONNX Runtime than in torch. A view's *activations* are three arrays:

    feature   the pretrained network's pooled output
    texture   its mid-level features, under the name that the graph gives them
    inputs    what enters the first trained stage; absent when only the classifier is trained
"""

import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import onnx
from onnx.utils import Extractor
from safetensors.numpy import load_file

from models.backbone import CPU, CUDA, INT8, Backbone, Embedding, Floats, ensure_int8_graph, open_session, quantise
from models.classifier.descriptors import FEATURE_VERSION, Descriptors, make_descriptor, make_views
from models.convnext import build_graph
from models.images import Pixels, network_input
from models.pretrained import fetch_pretrained_weights, pretrained_version
from models.versions import GRAPH_FILE
from training.arrays import Array, Arrays, collate, load_arrays, save_arrays
from training.config import Layers
from training.data.dataset import Photo, ProductPhoto, UnlabelledPhoto

# The weights of the pretrained network's own classifier.
FC_WEIGHT = "head.fc.weight"
FC_BIAS = "head.fc.bias"
LOGITS_CHUNK_SIZE = 256  # photos at a time, as it has some 22,000 classes

PIXELS = "pixels"
# The tensor of the graph that enters the first trained stage.
SPLIT_TENSORS = {Layers.LAST_STAGE: "stages.2.blocks.8", Layers.TWO_STAGES: "stages.1.blocks.2", Layers.ALL: PIXELS}

MAX_CACHE_BYTES = 3 * 10**9
MIN_FREE_BYTES = 2 * 10**9  # the ledger needs the disk more than the cache does


class Subgraph:
    """A part of the backbone's graph, which runs one picture at a time on one thread."""

    def __init__(self, model: onnx.ModelProto, provider: str, gpu: int) -> None:
        self._session = open_session(model.SerializeToString(), 1, provider, gpu)
        self._input_name = model.graph.input[0].name
        self._output_names = [output.name for output in model.graph.output]

    def __call__(self, inputs: Array) -> Arrays:
        dtype = np.uint8 if self._input_name == PIXELS else np.float32
        outputs = self._session.run(None, {self._input_name: inputs[None].astype(dtype)})
        return {name: output[0] for name, output in zip(self._output_names, outputs, strict=True)}


class GraphSplit:
    """The backbone's graph, split where the trained stages begin.

    Its subgraphs run as the pretrained backbone does: in int8 where that gives the right results on this machine.
    """

    def __init__(self, pretrained: Backbone, layers: Layers, gpu: int | None) -> None:
        self._tensor = SPLIT_TENSORS.get(layers)
        self._is_int8 = pretrained.runs_on == INT8
        self._provider = CUDA if pretrained.runs_on == "CUDA" else CPU
        self._gpu = gpu or 0
        version = pretrained.version
        model = onnx.load(ensure_int8_graph(version) if self._is_int8 else version.verified_path(GRAPH_FILE))
        extra_outputs = [self._tensor] if self._tensor and self._tensor != PIXELS else []
        self._pretrained = Subgraph(_extract(model, PIXELS, extra_outputs), self._provider, self._gpu)

    def activations(self, view: Pixels) -> Arrays:
        """Run the pretrained network on one view."""
        activations = self._pretrained(view)
        if self._tensor == PIXELS:
            activations["inputs"] = view
        elif self._tensor:
            activations["inputs"] = activations.pop(self._tensor).astype(np.float16)
        return activations

    def build_trained_stages(self, weights: Mapping[str, Floats]) -> Subgraph:
        """Return the graph from `inputs` to `feature` and `texture`, built from the weights of one branch."""
        assert self._tensor, "no stage is trained"
        # The classifier is large and is not run here, so all but one of its classes are left out.
        one_class = {name: weights[name][:1] for name in (FC_WEIGHT, FC_BIAS)}
        model = _extract(build_graph({**weights, **one_class}), self._tensor)
        if self._is_int8:
            with tempfile.TemporaryDirectory() as scratch:
                fp32_file = Path(scratch, "fp32.onnx")
                int8_file = Path(scratch, "int8.onnx")
                onnx.save(model, fp32_file)
                quantise(fp32_file, int8_file)
                model = onnx.load(int8_file)
        return Subgraph(model, self._provider, self._gpu)


class ActivationCache:
    """The activations of each photo's fixed views, which are those that teaching uses.

    They are saved while the disk has room, one file a photo, so that no view runs through the frozen stages twice.
    Nothing of an unlabelled photo is saved. Its first view's activations are kept in memory.
    """

    def __init__(self, graph: GraphSplit, folder: Path) -> None:
        self._graph = graph
        self._folder = folder
        self._unlabelled: dict[str, Arrays] = {}
        folder.mkdir(parents=True, exist_ok=True)
        used_bytes = sum(file.stat().st_size for file in folder.iterdir())
        self._bytes_left = min(MAX_CACHE_BYTES - used_bytes, shutil.disk_usage(folder).free - MIN_FREE_BYTES)

    def __contains__(self, photo: ProductPhoto) -> bool:
        return (self._folder / photo.id).exists()

    def all_views(self, photo: ProductPhoto) -> list[Arrays]:
        """Return the activations of every fixed view of a photo, and cache them."""
        if cached := self._load(photo):
            return cached
        views = [self._graph.activations(view) for view in make_views(photo.load())]
        arrays = collate(views)
        self._bytes_left -= sum(array.nbytes for array in arrays.values())
        if self._bytes_left > 0:
            save_arrays(self._folder / photo.id, arrays)
        return views

    def one_view(self, photo: Photo, view_index: int = 0) -> Arrays:
        """Return the activations of one fixed view. The first is the photo as it is."""
        if isinstance(photo, UnlabelledPhoto):
            if view_index:
                return self._run_view(photo, view_index)
            if photo.id not in self._unlabelled:
                self._unlabelled[photo.id] = self._run_view(photo, 0)
            return self._unlabelled[photo.id]
        cached = self._load(photo)
        return cached[view_index] if cached else self._run_view(photo, view_index)

    def _run_view(self, photo: Photo, view_index: int) -> Arrays:
        return self._graph.activations(fixed_view(photo.load(), view_index))

    def _load(self, photo: ProductPhoto) -> list[Arrays]:
        arrays = load_arrays(self._folder / photo.id) or {}
        return [dict(zip(arrays, view, strict=True)) for view in zip(*arrays.values(), strict=True)]


class PretrainedContext:
    """The pretrained network, in each of the forms that a training process needs."""

    def __init__(self, layers: Layers, gpu: int | None, work_folder: Path) -> None:
        self.weights: Mapping[str, Floats] = load_file(fetch_pretrained_weights())
        self.backbone = Backbone(pretrained_version(), threads=1)
        self.graph = GraphSplit(self.backbone, layers, gpu)
        self.cache = ActivationCache(self.graph, work_folder / f"looks-{layers}-{FEATURE_VERSION}")

    def to_embeddings(self, features: Floats, mid_features: Floats, name_features: Floats) -> Iterator[Embedding]:
        """Yield an embedding for each row, with the logits of the network's own classes, which are never trained."""
        for start in range(0, len(features), LOGITS_CHUNK_SIZE):
            chunk = slice(start, start + LOGITS_CHUNK_SIZE)
            logits = name_features[chunk] @ self.weights[FC_WEIGHT].T + self.weights[FC_BIAS]
            yield from map(Embedding, features[chunk], mid_features[chunk], logits)


def fixed_view(photo: Pixels, view_index: int) -> Pixels:
    """Return one of the views that teaching uses."""
    return make_views(photo)[view_index] if view_index else network_input(photo)


def pooled_outputs(view: Arrays) -> Arrays:
    """Return a copy of a view's `feature` and `texture`, which lets go of the photo's other activations."""
    return {name: view[name].copy() for name in ("feature", "texture")}


def to_descriptors(views: Sequence[Arrays]) -> Descriptors:
    """Return the classifier's descriptor of each view, from its `feature` and `texture`."""
    return np.stack([make_descriptor(view["feature"], view["texture"]) for view in views])


def _extract(model: onnx.ModelProto, input_name: str, extra_outputs: Sequence[str] = ()) -> onnx.ModelProto:
    extractor = Extractor(onnx.shape_inference.infer_shapes(model))
    return extractor.extract_model([input_name], ["feature", "texture", *extra_outputs])
