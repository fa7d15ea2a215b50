"""The ConvNeXt graph, the ways of running it, and the pretrained version that it comes from."""

import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import onnx
import pytest

from models.backbone import Backbone, cosine, has_nvidia_driver, open_session
from models.classifier.classifier import FILM_ROWS
from models.convnext import PIXEL_MEAN, PIXEL_STD, build_graph
from models.errors import ModelError
from models.images import network_input
from models.pretrained import PRETRAINED_NAME, fetch_pretrained_weights, pretrained_version
from models.versions import GRAPH_FILE, ModelVersion
from testkit.photos import scene

PIXELS = network_input(scene("tomato", pieces=3))


def fp32_outputs(graph):
    """Return the grid, the feature and the logits for PIXELS, each as a batch of one."""
    return open_session(graph, 2).run(["grid", "feature", "logits"], {"pixels": PIXELS[None]})


def assert_graph_matches_timm(graph, network):
    import torch

    normalised = torch.tensor((PIXELS - PIXEL_MEAN) / PIXEL_STD).float().permute(2, 0, 1)[None]
    with torch.inference_mode():
        grid = network.eval().forward_features(normalised)
        expected = [grid.permute(0, 2, 3, 1), network.forward_head(grid, pre_logits=True), network.forward_head(grid)]
    for output, expected_output in zip(fp32_outputs(graph), expected, strict=True):
        np.testing.assert_allclose(output, expected_output, rtol=2e-3, atol=2e-3)


@pytest.mark.torch
def test_the_pretrained_graph_computes_what_timm_does():
    import timm
    from safetensors.torch import load_file

    network = timm.create_model("convnext_tiny", num_classes=21841)
    network.load_state_dict(load_file(fetch_pretrained_weights()))
    assert_graph_matches_timm(pretrained_version().verified_path(GRAPH_FILE), network)


@pytest.mark.torch
def test_a_graph_of_other_depths_and_widths_computes_what_timm_does():
    import timm

    network = timm.create_model("convnext_tiny", depths=(1, 2, 3, 1), dims=(16, 32, 48, 80), ls_init_value=0.5)
    model = build_graph({name: value.numpy() for name, value in network.state_dict().items()})
    onnx.checker.check_model(model, full_check=True)
    assert_graph_matches_timm(model.SerializeToString(), network)


@pytest.mark.torch
def test_the_film_rows_are_film():
    from timm.data import ImageNetInfo

    names = [ImageNetInfo("imagenet-22k").index_to_description(row) for row in FILM_ROWS]
    assert all("plastic" in name or "cellophane" in name or "film" in name for name in names)


def test_int8_is_used_and_agrees_with_fp32(backbone):
    assert backbone.runs_on == "CPU (int8)"
    _, feature, logits = fp32_outputs(backbone.version.verified_path(GRAPH_FILE))
    embedding = backbone.embed(PIXELS)
    assert cosine(embedding.feature, feature[0]) > 0.97
    assert logits.argmax() in np.argsort(-embedding.logits)[:2]


@pytest.mark.gpu
def test_cuda_is_used_where_there_is_a_card():
    if not has_nvidia_driver():
        pytest.skip("no NVIDIA card")
    on_card = Backbone(pretrained_version())
    assert on_card.runs_on == "CUDA"
    _, feature, _ = fp32_outputs(on_card.version.verified_path(GRAPH_FILE))
    assert cosine(on_card.embed(PIXELS).feature, feature[0]) > 0.999


def test_cuda_is_not_claimed_where_it_does_not_load(monkeypatch, capsys):
    has_card = has_nvidia_driver()
    monkeypatch.setattr("models.backbone.has_nvidia_driver", lambda: True)
    assert has_card or Backbone(pretrained_version()).runs_on == "CPU (int8)"
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_the_model_is_built_once_from_local_weights_without_a_network(monkeypatch, tmp_path):
    weights = fetch_pretrained_weights()
    key = pretrained_version().cache_key
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the network was used"))
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(weights.parent))
    assert pretrained_version().cache_key == key
    monkeypatch.delenv("GREENGROCER_BACKBONE")
    assert pretrained_version().folder == tmp_path / PRETRAINED_NAME


def test_other_weights_are_refused(monkeypatch, tmp_path):
    (tmp_path / "model.safetensors").write_bytes(b"something else")
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(tmp_path))
    with pytest.raises(ModelError, match="is not the weights"):
        fetch_pretrained_weights()


def test_a_damaged_version_is_refused(backbone, tmp_path):
    shutil.copy(backbone.version.folder / "manifest.json", tmp_path)
    (tmp_path / GRAPH_FILE).write_bytes(b"not the graph")
    with pytest.raises(ModelError, match="is damaged"):
        ModelVersion.open(tmp_path).verified_path(GRAPH_FILE)


def test_a_version_of_another_format_is_refused(tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="another version"):
        ModelVersion.open(tmp_path)


def test_onnx_runtime_keeps_no_usage_reports(backbone, tmp_path):
    script = "import sys; from models.backbone import ort; ort.InferenceSession(sys.argv[1])"
    graph = backbone.version.folder / GRAPH_FILE
    subprocess.run([sys.executable, "-c", script, graph], env={"HOME": str(tmp_path)}, check=True)
    assert list(tmp_path.iterdir()) == []
