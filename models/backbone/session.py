"""Runs the backbone in ONNX Runtime, in the fastest way that gives the right answer on this machine."""

import ctypes
import logging
import os
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import numpy as np
import onnxruntime as ort
from numpy.typing import NDArray
from safetensors.numpy import save_file

from models.backbone.preprocess import SIDE, Pixels, network_input, resize
from models.backbone.quantise import quantised
from models.errors import ModelError, ModelProblem
from models.versions import GRAPH, PROBE, ModelVersion, checksum

log = logging.getLogger(__name__)

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
INT8 = "CPU (int8)"
LEAST_AGREEMENT = 0.95  # cosine with the fp32 feature of the probe
CORES = min(8, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
THREADS = min(CORES, 4)  # for one picture

_redirecting = threading.Lock()  # two threads that redirect stdout at once would leave it redirected


@dataclass(frozen=True, eq=False)
class Embedding:
    """The graph's outputs for one picture."""

    feature: Floats
    texture: Floats
    logits: Floats
    grid: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # 7, 7, C; only the heads need it


class Backbone:
    """`threads` work on each picture. For many pictures, give each one thread and use `in_parallel`."""

    def __init__(self, version: ModelVersion, threads: int = THREADS, use_cuda: bool = True) -> None:
        self.version = version
        ways: dict[str, Callable[[], ort.InferenceSession]] = {
            "CUDA": lambda: _cuda_session(version.file(GRAPH)),
            INT8: lambda: open_session(quantised(version), threads),
            "CPU (fp32)": lambda: open_session(version.file(GRAPH), threads),
        }
        if not (use_cuda and has_nvidia_driver()):
            del ways["CUDA"]
        expected = version.tensors(PROBE)["feature"]
        for name, start in ways.items():
            self.runs_on = name
            try:
                self._session = start()
                if cosine(self.embed(_probe()).feature, expected) >= LEAST_AGREEMENT:
                    return
                log.warning("Not using %s: its results are wrong.", name)
            except ModelError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no other base
                log.warning("Not using %s: %s", name, str(error).strip().partition("\n")[0])
        raise ModelError(ModelProblem.NO_RUNTIME)

    def embed(self, pixels: Pixels) -> Embedding:
        return embed_with(self._session, pixels)


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


def in_parallel(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Results in order, with only a few items in hand at a time."""
    with ThreadPoolExecutor(CORES) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(work, item))
            if len(running) > 2 * CORES:
                yield running.popleft().result()
        yield from (future.result() for future in running)


def write_backbone(folder: Path, weights: Mapping[str, NDArray[np.float32]]) -> ModelVersion:
    """From weights with timm's key names. What it returns can be run before there is a manifest."""
    from models.backbone.graph import build_graph

    (folder / GRAPH).write_bytes(build_graph(weights).SerializeToString())
    save_file({"feature": probe_feature(folder / GRAPH)}, folder / PROBE)
    return ModelVersion(folder, folder.name, {file: checksum(folder / file) for file in (GRAPH, PROBE)})


def probe_feature(graph: Path) -> Floats:
    return embed_with(open_session(graph, CORES), _probe()).feature


def open_session(graph: Path | bytes, threads: int, provider: str = CPU, gpu: int = 0) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # One picture at a time: int8 ranges are taken over the batch, so photos would affect each other.
    options.add_free_dimension_override_by_name("N", 1)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle cores stay idle
    chosen = (provider, {"device_id": gpu} if provider == CUDA else {})
    return ort.InferenceSession(graph, options, providers=[chosen], enable_fallback=False)


def embed_with(session: ort.InferenceSession, pixels: Pixels) -> Embedding:
    outputs = session.run(["feature", "texture", "logits", "grid"], {"pixels": network_input(pixels)[None]})
    return Embedding(*(output[0] for output in outputs))


def _probe() -> Pixels:
    patches = (np.arange(7 * 7 * 3) ** 2 * 37 % 256).astype(np.uint8).reshape(7, 7, 3)
    return resize(patches, SIDE, SIDE)


def has_nvidia_driver() -> bool:
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return CUDA in ort.get_available_providers()


def _cuda_session(graph: Path) -> ort.InferenceSession:
    with _redirecting, redirect_stdout(sys.stderr):  # it prints what it cannot find
        ort.preload_dlls()
    session = open_session(graph, 1, CUDA)
    # Missing libraries make ONNX Runtime carry on with the CPU, unquantised, without an error.
    if CUDA not in session.get_providers():
        raise RuntimeError("its libraries did not load; install the cuda extra")
    return session
