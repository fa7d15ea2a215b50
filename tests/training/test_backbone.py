"""The backbone's stages, in torch and in ONNX."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from models.backbone import cosine
from models.errors import ModelError
from models.images import network_input
from models.pretrained import fetch_pretrained_weights
from testkit.photos import scene
from training.config import Layers
from training.data.activations import GraphSplit

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from training import export  # noqa: E402
from training.tasks import BackboneTask, LastStages  # noqa: E402


@pytest.fixture(scope="module")
def weights():
    return load_file(fetch_pretrained_weights())


@pytest.mark.parametrize("layers", [Layers.TWO_STAGES, Layers.ALL])
def test_the_trained_stages_continue_from_the_split_in_torch_and_in_onnx(layers, backbone, weights):
    graph = GraphSplit(backbone, layers, gpu=None)
    pretrained = graph.activations(network_input(scene("apple")))
    by_onnx = graph.build_trained_stages(weights)(pretrained["inputs"])
    assert cosine(by_onnx["feature"], pretrained["feature"]) > 0.99

    network = LastStages(weights, layers.stages)
    feature, mid_features = network(torch.from_numpy(pretrained["inputs"][None]))
    assert cosine(feature[0].detach().numpy(), pretrained["feature"]) > 0.97
    (feature.square().sum() + mid_features.sum()).backward()
    assert all(parameter.grad.any() for parameter in network.parameters())


@pytest.mark.parametrize(("layers", "parts"), [(Layers.TWO_STAGES, 2), (Layers.ALL, 5)])
def test_each_earlier_stage_learns_five_times_slower(layers, parts, weights):
    scales = {BackboneTask.lr_scale(name) for name, _ in LastStages(weights, layers.stages).named_parameters()}
    assert sorted(scales, reverse=True) == pytest.approx(0.2 ** np.arange(parts))


def test_an_export_that_differs_from_torch_is_refused(backbone, weights, tmp_path, monkeypatch):
    # As if the export had ignored the training, and written the pretrained graph.
    monkeypatch.setattr(export, "write_backbone", lambda folder, weights: backbone.version)
    trained = weights | {"head.norm.bias": weights["head.norm.bias"] + 0.1}
    with pytest.raises(ModelError, match="onnx_with_torch"):
        export.export_backbone(trained, tmp_path, [scene("apple")])
