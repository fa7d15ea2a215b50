"""The network that turns a picture into a feature."""

import ctypes
import logging
import os
import shutil
import sys
import tempfile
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

from models.cache import cache_folder, create_cached, is_intact
from models.errors import ModelError, ModelProblem
from models.images import INPUT_SIZE, Pixels, network_input, resize
from models.versions import GRAPH_FILE, PROBE_FILE, ModelVersion, file_sha256

# JOINED from models/backbone/quantise.py:
# The int8 form of a graph, made once by ONNX Runtime and kept in the cache.


def int8_graph_path(version: ModelVersion) -> Path:
    return cache_folder() / f"{version.cache_key}.int8.onnx"


def ensure_int8_graph(version: ModelVersion) -> Path:
    path = int8_graph_path(version)
    if not is_intact(path):
        with create_cached(path) as draft:
            quantise(version.verified_path(GRAPH_FILE), draft)
    return path


def quantise(graph: Path, path: Path) -> None:
    from onnxruntime.quantization import quantize_dynamic

    def is_not_advice(record: logging.LogRecord) -> bool:
        return "pre-processing" not in record.getMessage()  # which this graph has no use for

    logging.root.addFilter(is_not_advice)
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
            quantize_dynamic(
                shutil.copyfile(graph, Path(scratch, graph.name)),  # as it writes a scratch file beside its input
                path,
                op_types_to_quantize=["MatMul"],  # depthwise convolutions are faster in fp32
                nodes_to_exclude=["stem.0"],
                per_channel=True,
                reduce_range=True,  # with 7-bit weights, CPUs without VNNI cannot saturate
            )
    finally:
        logging.root.removeFilter(is_not_advice)


# JOINED from models/backbone/session.py:
# Runs the backbone in ONNX Runtime, in the fastest way that gives the right answer on this machine.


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
    mid_features: Floats
    logits: Floats
    grid: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # 7, 7, C; only the heads need it


class Backbone:
    """`threads` work on each picture. For many pictures, give each one thread and use `in_parallel`."""

    def __init__(self, version: ModelVersion, threads: int = THREADS, use_cuda: bool = True) -> None:
        self.version = version
        ways: dict[str, Callable[[], ort.InferenceSession]] = {
            "CUDA": lambda: _cuda_session(version.verified_path(GRAPH_FILE)),
            INT8: lambda: open_session(ensure_int8_graph(version), threads),
            "CPU (fp32)": lambda: open_session(version.verified_path(GRAPH_FILE), threads),
        }
        if not (use_cuda and has_nvidia_driver()):
            del ways["CUDA"]
        expected = version.load_tensors(PROBE_FILE)["feature"]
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
        return run_backbone(self._session, pixels)


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


def parallel_map(work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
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
    from models.convnext import build_graph

    (folder / GRAPH_FILE).write_bytes(build_graph(weights).SerializeToString())
    save_file({"feature": probe_feature(folder / GRAPH_FILE)}, folder / PROBE_FILE)
    return ModelVersion(folder, folder.name, {file: file_sha256(folder / file) for file in (GRAPH_FILE, PROBE_FILE)})


def probe_feature(graph: Path) -> Floats:
    return run_backbone(open_session(graph, CORES), _probe()).feature


def open_session(graph: Path | bytes, threads: int, provider: str = CPU, gpu: int = 0) -> ort.InferenceSession:
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    # One picture at a time: int8 ranges are taken over the batch, so photos would affect each other.
    options.add_free_dimension_override_by_name("N", 1)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle cores stay idle
    chosen = (provider, {"device_id": gpu} if provider == CUDA else {})
    return ort.InferenceSession(graph, options, providers=[chosen], enable_fallback=False)


def run_backbone(session: ort.InferenceSession, pixels: Pixels) -> Embedding:
    outputs = session.run(["feature", "texture", "logits", "grid"], {"pixels": network_input(pixels)[None]})
    return Embedding(*(output[0] for output in outputs))


def _probe() -> Pixels:
    patches = (np.arange(7 * 7 * 3) ** 2 * 37 % 256).astype(np.uint8).reshape(7, 7, 3)
    return resize(patches, INPUT_SIZE, INPUT_SIZE)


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
