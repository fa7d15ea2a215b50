"""Times a 1280×720 frame to ranked suggestions among 500 taught products, on two threads, beside other runtimes.

Every peer runs the same network, and hands its outputs to the same classifier.
"""

import os
import random
import tempfile
import time
import warnings
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from statistics import median

os.environ.update(CI="true", NNCF_CI="1", ORT_DISABLE_TELEMETRY="1")  # else they send usage statistics

import nncf
import numpy as np
import onnxruntime as ort
import openvino as ov
import timm
import torch
from PIL import Image
from safetensors.torch import load_file

from benchmarks.data import many_products, synthetic_photos
from benchmarks.harness import describe_machine
from kiosk.catalog.appearances import DRAWINGS, produce_class_indices
from kiosk.demo.goods import draw_platter
from kiosk.recognition.fitting import appearances_on_sale
from models.backbone import Backbone, Embedding
from models.classifier.classifier import fit_classifier
from models.classifier.descriptors import Moments
from models.convnext import PIXEL_MEAN, PIXEL_STD
from models.images import Pixels, network_input
from models.pretrained import fetch_pretrained_weights, pretrained_version
from models.recogniser import Prediction, Recogniser
from models.versions import GRAPH_FILE

# Takes a frame. Its last three outputs are batches of one: the feature, the mid features and the logits.
Peer = Callable[[Pixels], Sequence[np.ndarray]]

OURS = "Greengrocer"
THREADS = 2
ROUNDS = 30
FRAMES_PER_ROUND = 6
SPIN_DOWN_SECONDS = 0.06  # until the last runtime's threads have stopped spinning


class TimmBackbone(torch.nn.Module):
    """timm's ConvNeXt, with the outputs that the classifier needs."""

    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("convnext_tiny.fb_in22k")
        self.network.load_state_dict(load_file(fetch_pretrained_weights()))

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        *early_stages, last_stage = self.network.stages
        first_block, *other_blocks = last_stage.blocks
        x = self.network.stem(x)
        for stage in early_stages:
            x = stage(x)
        x = first_block(last_stage.downsample(x))
        mid_features = x.mean((2, 3))
        for block in other_blocks:
            x = block(x)
        feature = self.network.forward_head(x, pre_logits=True)
        return feature, mid_features, self.network.head.fc(feature)


def timm_input(frame: Pixels) -> np.ndarray:
    """Return a batch of one picture, normalised and channels first."""
    pixels = np.ascontiguousarray(network_input(frame).transpose(2, 0, 1), np.float32)
    pixels -= PIXEL_MEAN[:, None, None].astype(np.float32)
    pixels /= PIXEL_STD[:, None, None].astype(np.float32)
    return pixels[None]


def our_input(frame: Pixels) -> np.ndarray:
    return network_input(frame)[None]


def torch_peers(model: TimmBackbone) -> dict[str, Peer]:
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=model.network))

    def run(batch: torch.Tensor) -> list[np.ndarray]:
        with torch.inference_mode():
            return [output.numpy() for output in model(batch)]

    return {
        "PyTorch eager, timm's preprocessing": lambda frame: run(transform(Image.fromarray(frame))[None]),
        "PyTorch eager": lambda frame: run(torch.from_numpy(timm_input(frame))),
    }


def onnx_runtime_peer(graph: Path) -> Peer:
    options = ort.SessionOptions()
    options.intra_op_num_threads = THREADS
    session = ort.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    return lambda frame: session.run(None, {"x": timm_input(frame)})


def openvino_peers(title: str, graph: Path, prepare: Callable, frames: list[Pixels]) -> dict[str, Peer]:
    """Return OpenVINO at its fastest float precision, and in int8 with each float precision that the CPU has."""
    core = ov.Core()
    precisions = ["f32"]
    if "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"):
        precisions.append("bf16")
    model = core.read_model(graph)
    model.reshape(list(prepare(frames[0]).shape))
    int8_model = nncf.quantize(model, nncf.Dataset(frames, prepare), subset_size=len(frames), fast_bias_correction=True)

    def compile_peer(model: ov.Model, precision: str) -> Peer:
        config = {
            "INFERENCE_NUM_THREADS": THREADS,
            "PERFORMANCE_HINT": "LATENCY",
            "INFERENCE_PRECISION_HINT": precision,
        }
        request = core.compile_model(model, "CPU", config).create_infer_request()
        return lambda frame: request.infer(prepare(frame)).to_tuple()

    peers = {f"OpenVINO {precisions[-1]}, {title}": compile_peer(model, precisions[-1])}
    for precision in precisions:
        peers[f"OpenVINO int8 with {precision}, {title}"] = compile_peer(int8_model, precision)
    return peers


def load_peers(frames: list[Pixels]) -> dict[str, Peer]:
    torch.set_num_threads(THREADS)
    model = TimmBackbone().eval()
    with tempfile.TemporaryDirectory() as scratch:
        exported = Path(scratch, "plain.onnx")
        torch.onnx.export(model, (torch.from_numpy(timm_input(frames[0])),), exported, input_names=["x"], verbose=False)
        return {
            **torch_peers(model),
            "ONNX Runtime, plain fp32 export": onnx_runtime_peer(exported),
            **openvino_peers("plain export", exported, timm_input, frames),
            **openvino_peers("our graph", pretrained_version().verified_path(GRAPH_FILE), our_input, frames),
        }


def draw_frames() -> list[Pixels]:
    drawings = sorted(DRAWINGS.iterdir())[:FRAMES_PER_ROUND]
    scenes = [draw_platter(drawing, 2, random.Random(0)) for drawing in drawings]
    return [np.asarray(Image.fromarray(scene).resize((1280, 720))) for scene in scenes]


def build_recogniser() -> Recogniser:
    products = many_products(500)
    moments = Moments()
    moments.add(list(synthetic_photos(products, 2_500)))
    backbone = Backbone(pretrained_version(), THREADS, use_cuda=False)
    return Recogniser(backbone, fit_classifier(appearances_on_sale(products, "en"), produce_class_indices(), moments))


def recognise_with_peer(recogniser: Recogniser, peer: Peer, frame: Pixels) -> Prediction:
    *_, feature, mid_features, logits = peer(frame)
    return recogniser.rank(Embedding(feature=feature[0], mid_features=mid_features[0], logits=logits[0]))


def measure() -> dict[str, list[float]]:
    """Return each runtime's median milliseconds in each round. They take turns, so that they share any disturbance."""
    frames = draw_frames()
    recogniser = build_recogniser()
    runtimes = {OURS: recogniser.recognise}
    with warnings.catch_warnings(action="ignore"), redirect_stdout(StringIO()):
        for name, peer in load_peers(frames).items():
            runtimes[name] = partial(recognise_with_peer, recogniser, peer)

    rounds = {name: [] for name in runtimes}
    for _ in range(ROUNDS):
        for name, recognise in runtimes.items():
            time.sleep(SPIN_DOWN_SECONDS)
            recognise(frames[-1])  # to warm up
            seconds = []
            for frame in frames:
                start = time.perf_counter()
                recognise(frame)
                seconds.append(time.perf_counter() - start)
            rounds[name].append(1000 * median(seconds))
    return rounds


def main() -> None:
    rounds = measure()
    print(describe_machine())
    print("| | Median, ms | Greengrocer is | Best round, ms | Greengrocer is |\n|---|---|---|---|---|")
    for name, times in rounds.items():
        cells = [f"{summary(times):.1f} | {summary(times) / summary(rounds[OURS]):.2f}×" for summary in (median, min)]
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
