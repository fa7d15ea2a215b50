"""A 1280×720 frame to ranked suggestions among 500 taught products, on two threads, beside the peers.

Every peer runs the same network, and hands its outputs to the same classifier.
"""

import os
import random
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout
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
from kiosk.catalog.pictures import DRAWINGS
from kiosk.demo.goods import draw_platter
from kiosk.recognition.fitting import fit_products
from models.backbone import Backbone, Embedding
from models.classifier.descriptors import Moments
from models.convnext import PIXEL_MEAN, PIXEL_STD
from models.images import network_input
from models.pretrained import fetch_pretrained_weights, pretrained_version
from models.recogniser import Recogniser
from models.versions import GRAPH_FILE

THREADS = 2
ROUNDS, FRAMES_A_ROUND = 30, 6
OURS = "Greengrocer"


class Eager(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.network = timm.create_model("convnext_tiny.fb_in22k")
        self.network.load_state_dict(load_file(fetch_pretrained_weights()))

    def forward(self, x: torch.Tensor) -> tuple[torch.Tensor, ...]:
        *early, last = self.network.stages
        x = self.network.stem(x)
        for stage in early:
            x = stage(x)
        texture = last.blocks[0](last.downsample(x))
        x = texture
        for block in last.blocks[1:]:
            x = block(x)
        feature = self.network.forward_head(x, pre_logits=True)
        return feature, texture.mean((2, 3)), self.network.head.fc(feature)


def normalised(frame: np.ndarray) -> np.ndarray:
    pixels = np.ascontiguousarray(network_input(frame).transpose(2, 0, 1), np.float32)
    pixels -= PIXEL_MEAN[:, None, None].astype(np.float32)
    pixels /= PIXEL_STD[:, None, None].astype(np.float32)
    return pixels[None]


def peers(frames: list[np.ndarray], scratch: Path) -> dict[str, Callable]:
    """Each takes a frame, and gives the feature, the texture and the logits."""
    torch.set_num_threads(THREADS)
    eager = Eager().eval()
    transform = timm.data.create_transform(**timm.data.resolve_data_config(model=eager.network))
    example = torch.from_numpy(normalised(frames[0]))
    torch.onnx.export(eager, (example,), exported := scratch / "plain.onnx", input_names=["x"], verbose=False)
    options = ort.SessionOptions()
    options.intra_op_num_threads = THREADS
    plain = ort.InferenceSession(exported, options, providers=["CPUExecutionProvider"])

    def in_torch(x: torch.Tensor) -> list[np.ndarray]:
        with torch.inference_mode():
            return [output.numpy() for output in eager(x)]

    found = {
        "PyTorch eager, timm's preprocessing": lambda frame: in_torch(transform(Image.fromarray(frame))[None]),
        "PyTorch eager": lambda frame: in_torch(torch.from_numpy(normalised(frame))),
        "ONNX Runtime, plain fp32 export": lambda frame: plain.run(None, {"x": normalised(frame)}),
    }

    core = ov.Core()
    precisions = ["f32", *["bf16"] * ("BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES"))]
    graphs = {
        "plain export": (exported, normalised),
        "our graph": (pretrained_version().verified_path(GRAPH_FILE), lambda frame: network_input(frame)[None]),
    }
    for title, (path, prepare) in graphs.items():
        model = core.read_model(path)
        model.reshape(list(prepare(frames[0]).shape))
        int8 = nncf.quantize(model, nncf.Dataset(frames, prepare), subset_size=len(frames), fast_bias_correction=True)
        for name, graph, precision in [
            (precisions[-1], model, precisions[-1]),
            *((f"int8 with {each}", int8, each) for each in precisions),
        ]:
            settings = {
                "INFERENCE_NUM_THREADS": THREADS,
                "PERFORMANCE_HINT": "LATENCY",
                "INFERENCE_PRECISION_HINT": precision,
            }
            request = core.compile_model(graph, "CPU", settings).create_infer_request()
            found[f"OpenVINO {name}, {title}"] = lambda frame, request=request, prepare=prepare: request.infer(
                prepare(frame)
            ).to_tuple()[-3:]
    return found


def measure() -> dict[str, list[float]]:
    """Each contender's median milliseconds in each round. They take turns, so that they share any disturbance."""
    scenes = (draw_platter(path, 2, random.Random(0)) for path in sorted(DRAWINGS.iterdir())[:FRAMES_A_ROUND])
    frames = [np.asarray(Image.fromarray(scene).resize((1280, 720))) for scene in scenes]
    products, moments = many_products(500), Moments()
    moments.add(list(synthetic_photos(products, 2_500)))
    backbone = Backbone(pretrained_version(), THREADS, use_cuda=False)
    recogniser = Recogniser(backbone, fit_products(products, "en", moments))

    contenders = {OURS: recogniser.recognise}
    with (
        tempfile.TemporaryDirectory() as scratch,
        warnings.catch_warnings(action="ignore"),
        redirect_stdout(StringIO()),
    ):
        for name, network in peers(frames, Path(scratch)).items():
            contenders[name] = lambda frame, network=network: recogniser.rank(
                Embedding(*(each[0] for each in network(frame)))
            )

    rounds = {name: [] for name in contenders}
    for _ in range(ROUNDS):
        for name, contender in contenders.items():
            time.sleep(0.06)  # until the last one's threads have stopped spinning
            contender(frames[-1])
            seconds = []
            for frame in frames:
                start = time.perf_counter()
                contender(frame)
                seconds.append(time.perf_counter() - start)
            rounds[name].append(1000 * median(seconds))
    return rounds


def main() -> None:
    rounds = measure()
    print(describe_machine())
    print("| | Median, ms | Greengrocer is | Best round, ms | Greengrocer is |\n|---|---|---|---|---|")
    for name, times in rounds.items():
        cells = (f"{summary(times):.1f} | {summary(times) / summary(rounds[OURS]):.2f}×" for summary in (median, min))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
