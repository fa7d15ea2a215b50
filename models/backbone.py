"""Runs the backbone network in ONNX Runtime, in the fastest way that gives the right answer on this machine.

The ways are CUDA, int8 on the CPU, and fp32 on the CPU. Each is tried on a fixed probe picture, and its feature is
compared with the one that the model version recorded when it was built.
"""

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

log = logging.getLogger(__name__)

Floats = NDArray[np.float32]
Item = TypeVar("Item")
Result = TypeVar("Result")

# ONNX Runtime's execution providers
CPU = "CPUExecutionProvider"
CUDA = "CUDAExecutionProvider"

INT8 = "CPU (int8)"  # the usual value of `Backbone.runs_on`
MIN_PROBE_COSINE = 0.95
CORES = min(8, len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1)
THREADS = min(CORES, 4)  # for one picture

_LOG_ERRORS_ONLY = 3
_stdout_lock = threading.Lock()  # two threads that redirect stdout at once would leave it redirected


@dataclass(frozen=True, eq=False)
class Embedding:
    """The networks' outputs for one picture. `convnext.build_graph` describes the backbone's."""

    feature: Floats
    mid_features: Floats
    logits: Floats
    grid: Floats = field(default_factory=lambda: np.empty(0, np.float32))  # only the heads need it
    image_vector: Floats | None = None  # from the second network, if that was run
    region_vectors: Floats | None = None  # likewise


class Backbone:
    """The loaded network of one model version. Threads may share it.

    `threads` work on each picture. For many pictures, give each one thread and use `parallel_map`.
    """

    def __init__(self, version: ModelVersion, threads: int = THREADS, use_cuda: bool = True) -> None:
        self.version = version
        runtimes: dict[str, Callable[[], ort.InferenceSession]] = {}
        if use_cuda and has_nvidia_driver():
            runtimes["CUDA"] = lambda: _open_cuda_session(version.verified_path(GRAPH_FILE))
        runtimes[INT8] = lambda: open_session(ensure_int8_graph(version), threads)
        runtimes["CPU (fp32)"] = lambda: open_session(version.verified_path(GRAPH_FILE), threads)

        expected = version.load_tensors(PROBE_FILE)["feature"]
        for name, open_runtime in runtimes.items():
            self.runs_on = name
            try:
                self._session = open_runtime()
                if cosine(self.embed(_probe_picture()).feature, expected) >= MIN_PROBE_COSINE:
                    return
                log.warning("Not using %s: its results are wrong.", name)
            except ModelError:
                raise
            except Exception as error:  # ONNX Runtime's errors share no other base
                first_line = str(error).strip().partition("\n")[0]
                log.warning("Not using %s: %s", name, first_line)
        raise ModelError(ModelProblem.NO_RUNTIME)

    def embed(self, pixels: Pixels) -> Embedding:
        """Run the network on a picture of any size."""
        return run_backbone(self._session, pixels)


def run_backbone(session: ort.InferenceSession, pixels: Pixels) -> Embedding:
    """Run a session of the backbone's graph on one picture."""
    batch = network_input(pixels)[None]
    feature, mid_features, logits, grid = session.run(["feature", "texture", "logits", "grid"], {"pixels": batch})
    return Embedding(feature=feature[0], mid_features=mid_features[0], logits=logits[0], grid=grid[0])


def write_backbone(folder: Path, weights: Mapping[str, Floats]) -> ModelVersion:
    """Write a version's graph and its probe's feature, from weights with timm's key names.

    The version that is returned can be run before the folder has a manifest.
    """
    from models.convnext import build_graph

    graph = folder / GRAPH_FILE
    graph.write_bytes(build_graph(weights).SerializeToString())
    probe = run_backbone(open_session(graph, CORES), _probe_picture())
    save_file({"feature": probe.feature}, folder / PROBE_FILE)
    checksums = {name: file_sha256(folder / name) for name in (GRAPH_FILE, PROBE_FILE)}
    return ModelVersion(folder, folder.name, checksums)


def cosine(one: Floats, other: Floats) -> float:
    return float(one @ other / np.linalg.norm(one) / np.linalg.norm(other))


def parallel_map(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Yield `function` of each item in order, with one thread a core. Only a few items are in memory at a time."""
    with ThreadPoolExecutor(CORES) as pool:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(pool.submit(function, item))
            if len(running) > 2 * CORES:
                yield running.popleft().result()
        for future in running:
            yield future.result()


def _probe_picture() -> Pixels:
    """Return a fixed picture of 7×7 blended patches of colour. Versions store its feature, so it must not change."""
    patches = (np.arange(7 * 7 * 3) ** 2 * 37 % 256).astype(np.uint8).reshape(7, 7, 3)
    return resize(patches, INPUT_SIZE, INPUT_SIZE)


# Sessions


def open_session(graph: Path | bytes, threads: int, provider: str = CPU, gpu: int = 0) -> ort.InferenceSession:
    """Load an ONNX graph that will be run on one picture at a time."""
    options = ort.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = _LOG_ERRORS_ONLY
    # int8 ranges are taken over the batch, so the photos of a larger batch would affect each other.
    options.add_free_dimension_override_by_name("N", 1)
    options.add_session_config_entry("session.force_spinning_stop", "1")  # idle cores stay idle
    provider_options = {"device_id": gpu} if provider == CUDA else {}
    return ort.InferenceSession(graph, options, providers=[(provider, provider_options)], enable_fallback=False)


def has_nvidia_driver() -> bool:
    """Return whether NVIDIA's driver is installed, and this build of ONNX Runtime can use it."""
    try:
        ctypes.CDLL("nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1")
    except OSError:
        return False
    return CUDA in ort.get_available_providers()


def _open_cuda_session(graph: Path) -> ort.InferenceSession:
    with _stdout_lock, redirect_stdout(sys.stderr):  # it prints what it cannot find
        ort.preload_dlls()
    session = open_session(graph, threads=1, provider=CUDA)
    # Missing libraries make ONNX Runtime carry on with the CPU, unquantised, without an error.
    if CUDA not in session.get_providers():
        raise RuntimeError("its libraries did not load; install the cuda extra")
    return session


# Quantisation


def int8_graph_path(version: ModelVersion) -> Path:
    return cache_folder() / f"{version.cache_key}.int8.onnx"


def ensure_int8_graph(version: ModelVersion) -> Path:
    """Return the cached int8 form of a version's graph, after making it if it is missing or damaged."""
    path = int8_graph_path(version)
    if not is_intact(path):
        with create_cached(path) as temp:
            quantise(version.verified_path(GRAPH_FILE), temp)
    return path


def quantise(graph: Path, target: Path) -> None:
    """Write a copy of the graph whose matrix products are dynamically quantised to int8."""
    from onnxruntime.quantization import quantize_dynamic

    def hide_preprocessing_advice(record: logging.LogRecord) -> bool:
        return "pre-processing" not in record.getMessage()  # which this graph has no use for

    logging.root.addFilter(hide_preprocessing_advice)
    try:
        # It works on a copy, as ONNX Runtime writes a scratch file beside its input.
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            quantize_dynamic(
                shutil.copyfile(graph, Path(scratch, graph.name)),
                target,
                op_types_to_quantize=["MatMul"],  # depthwise convolutions are faster in fp32
                nodes_to_exclude=["stem.0"],
                per_channel=True,
                reduce_range=True,  # with 7-bit weights, CPUs without VNNI cannot saturate
            )
    finally:
        logging.root.removeFilter(hide_preprocessing_advice)
