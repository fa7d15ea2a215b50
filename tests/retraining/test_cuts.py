import numpy as np
import pytest

from models.backbone.preprocess import network_input
from models.backbone.session import cosine
from tests.helpers import scene
from training.recipe import Layers

pytestmark = pytest.mark.torch


@pytest.mark.parametrize("layers", [Layers.TWO_STAGES, Layers.ALL])
def test_the_deeper_stages_go_on_from_their_cut_in_torch_and_in_onnx(layers, backbone, tmp_path):
    import torch

    from training.bench import Bench
    from training.courses import StagesCourse
    from training.networks.convnext import LastStages
    from training.team import Team

    bench = Bench(layers, Team(), tmp_path)
    look, network = bench.looks.at(network_input(scene("apple"))), LastStages(bench.weights, layers.stages)
    feature, texture = network(torch.from_numpy(look["inputs"][None]))
    assert cosine(feature[0].detach().numpy(), look["feature"]) > 0.97
    assert cosine(bench.cut.after(bench.weights)(look["inputs"])["feature"], look["feature"]) > 0.99

    (feature.square().sum() + texture.sum()).backward()
    assert all(each.grad.any() for each in network.parameters())
    paces = {StagesCourse.pace(None, name) for name, _ in network.named_parameters()}
    assert sorted(paces, reverse=True) == pytest.approx(0.2 ** np.arange(layers.stages + (layers is Layers.ALL)))
