"""The backbone's stages, in torch and in ONNX."""

import numpy as np
import pytest
from safetensors.numpy import load_file

from models.backbone import cosine, open_session, run_backbone
from models.convnext import Branch, build_graph
from models.errors import ModelError
from models.images import network_input
from models.pretrained import fetch_pretrained_weights
from testkit.photos import scene
from training.config import Layers
from training.data.activations import GraphSplit

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.torch

from training import export  # noqa: E402
from training.tasks import LastStages, backbone_lr_scale  # noqa: E402


@pytest.fixture(scope="module")
def weights():
    return load_file(fetch_pretrained_weights())


@pytest.mark.parametrize("layers", [Layers.TWO_STAGES, Layers.ALL])
def test_the_trained_stages_continue_from_the_split_in_torch_and_in_onnx(layers, backbone, weights):
    graph = GraphSplit(backbone, layers, gpu=None)
    pretrained = graph.activations(network_input(scene("apple")))
    by_onnx = graph.build_trained_stages(weights)(pretrained["inputs"])
    assert cosine(by_onnx["feature"], pretrained["feature"]) > 0.99

    network = LastStages(weights, layers.stages, [Branch.PHOTOS])
    feature, mid_features = network(torch.from_numpy(pretrained["inputs"][None]))[Branch.PHOTOS]
    assert cosine(feature[0].detach().numpy(), pretrained["feature"]) > 0.97
    (feature.square().sum() + mid_features.sum()).backward()
    assert all(parameter.grad.any() for parameter in network.parameters())


@pytest.mark.parametrize(("layers", "parts"), [(Layers.TWO_STAGES, 2), (Layers.ALL, 5)])
def test_each_earlier_stage_learns_five_times_slower(layers, parts, weights):
    network = LastStages(weights, layers.stages, [Branch.NAMES])
    scales = {backbone_lr_scale(name, labelled_photos=100) for name, _ in network.named_parameters()}
    assert sorted(scales, reverse=True) == pytest.approx(0.2 ** np.arange(parts))


@pytest.mark.parametrize(("branch", "scales"), [(Branch.NAMES, [1, 1, 1]), (Branch.PHOTOS, [1, 2, 3])])
def test_many_labelled_photos_raise_the_rate_of_their_branch_alone(branch, scales):
    assert [backbone_lr_scale(f"{branch.prefix}head.norm.bias", count) for count in (100, 1400, 4000)] == scales


@pytest.mark.parametrize(
    ("branch", "changed"), [(Branch.NAMES, {"logits", "grid"}), (Branch.PHOTOS, {"feature", "mid_features"})]
)
def test_training_one_branch_leaves_the_outputs_of_the_other_as_they_were(branch, changed, weights):
    def outputs(weights):
        return vars(run_backbone(open_session(build_graph(weights).SerializeToString(), 1), scene("apple")))

    name = "stages.3.blocks.0.mlp.fc2.bias"
    before = outputs(weights)
    after = outputs(weights | {branch.prefix + name: weights[name] + 0.1})
    assert {name for name in before if not np.array_equal(before[name], after[name])} == changed


@pytest.mark.parametrize("branch", Branch)
def test_an_export_that_differs_from_torch_is_refused(branch, backbone, weights, tmp_path, monkeypatch):
    # As if the export had ignored the training, and written the pretrained graph.
    monkeypatch.setattr(export, "write_backbone", lambda folder, weights: backbone.version)
    trained = weights | {f"{branch.prefix}head.norm.bias": weights["head.norm.bias"] + 0.1}
    with pytest.raises(ModelError, match="onnx_with_torch"):
        export.export_backbone(trained, tmp_path, [scene("apple")])
