import json
import shutil
import socket
import subprocess
import sys

import numpy as np
import onnx
import pytest
from safetensors.numpy import load_file

from models import backbone as session
from models import pretrained
from models.backbone import Backbone, open_session
from models.classifier.classifier import FILM_ROWS
from models.convnext import PIXEL_MEAN, PIXEL_STD, build_graph
from models.errors import ModelError
from models.images import network_input
from models.pretrained import fetch_pretrained_weights, pretrained_version
from models.versions import GRAPH_FILE, ModelVersion
from testkit.photos import scene

PIXELS = network_input(scene("tomato", pieces=3))


def cosine(one, other):
    return one @ other / np.linalg.norm(one) / np.linalg.norm(other)


def fp32_outputs(graph):
    return open_session(graph, 2).run(["grid", "feature", "logits"], {"pixels": PIXELS[None]})


@pytest.mark.torch
@pytest.mark.parametrize("checkpoint", ["pretrained", "other depths and widths"])
def test_the_graph_computes_what_timm_does(checkpoint, tmp_path):
    import timm
    import torch

    if checkpoint == "pretrained":
        network = timm.create_model("convnext_tiny", num_classes=21841)
        network.load_state_dict(
            {name: torch.tensor(value) for name, value in load_file(fetch_pretrained_weights()).items()}
        )
        graph = pretrained_version().verified_path(GRAPH_FILE)
    else:
        network = timm.create_model("convnext_tiny", depths=(1, 2, 3, 1), dims=(16, 32, 48, 80), ls_init_value=0.5)
        model = build_graph({name: value.numpy() for name, value in network.state_dict().items()})
        onnx.checker.check_model(model, full_check=True)
        onnx.save(model, graph := tmp_path / "small.onnx")
    with torch.inference_mode():
        grid = network.eval().forward_features(
            torch.tensor((PIXELS - PIXEL_MEAN) / PIXEL_STD).float().permute(2, 0, 1)[None]
        )
        expected = grid.permute(0, 2, 3, 1), network.forward_head(grid, pre_logits=True), network.forward_head(grid)
    for found, wanted in zip(fp32_outputs(graph), expected, strict=True):
        np.testing.assert_allclose(found, wanted, rtol=2e-3, atol=2e-3)


@pytest.mark.torch
def test_the_film_rows_are_film():
    from timm.data import ImageNetInfo

    names = [ImageNetInfo("imagenet-22k").index_to_description(row) for row in FILM_ROWS]
    assert all("plastic" in name or "cellophane" in name or "film" in name for name in names)


def test_int8_is_used_and_agrees_with_fp32(backbone):
    assert backbone.runs_on == "CPU (int8)"
    _, feature, logits = fp32_outputs(backbone.version.verified_path(GRAPH_FILE))
    found = backbone.embed(PIXELS)
    assert cosine(found.feature, feature[0]) > 0.97
    assert logits.argmax() in np.argsort(-found.logits)[:2]


@pytest.mark.gpu
def test_cuda_is_used_where_there_is_a_card():
    if not session.has_nvidia_driver():
        pytest.skip("no NVIDIA card")
    on_card = Backbone(pretrained_version())
    assert on_card.runs_on == "CUDA"
    assert cosine(on_card.embed(PIXELS).feature, fp32_outputs(on_card.version.verified_path(GRAPH_FILE))[1][0]) > 0.999


def test_cuda_is_not_claimed_where_it_does_not_load(monkeypatch, capsys):
    has_card = session.has_nvidia_driver()
    monkeypatch.setattr(session, "has_nvidia_driver", lambda: True)
    assert has_card or Backbone(pretrained_version()).runs_on == "CPU (int8)"
    assert capsys.readouterr().out == ""


@pytest.mark.slow
def test_built_once_from_a_folder_and_then_needs_nothing(monkeypatch, tmp_path):
    weights, key = fetch_pretrained_weights(), pretrained_version().cache_key
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("the network was used"))
    monkeypatch.setenv("GREENGROCER_CACHE", str(tmp_path))
    monkeypatch.setenv("GREENGROCER_BACKBONE", str(weights.parent))
    assert pretrained_version().cache_key == key
    monkeypatch.delenv("GREENGROCER_BACKBONE")
    assert pretrained_version().folder == tmp_path / pretrained.PRETRAINED_NAME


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
    (tmp_path / "manifest.json").write_text(json.dumps({"format": 99}))
    with pytest.raises(ModelError, match="another version"):
        ModelVersion.open(tmp_path)


def test_onnx_runtime_keeps_no_usage_reports(backbone, tmp_path):
    opening = f"import models.backbone.session as own; own.ort.InferenceSession({str(backbone.version.folder / GRAPH_FILE)!r})"
    subprocess.run(
        [sys.executable, "-c", opening, backbone.version.folder / GRAPH_FILE], env={"HOME": str(tmp_path)}, check=True
    )
    assert list(tmp_path.iterdir()) == []
