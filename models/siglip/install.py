"""Downloads the second network's weights, and builds its files in the cache. Once built, it needs no network."""

import logging
import shutil
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from safetensors import safe_open

from models.cache import cache_folder, create_cached, is_intact
from models.errors import ModelError, ModelProblem
from models.pretrained import fetch_verified
from models.siglip.files import BUILT_FILES, IMAGE_GRAPH, NAME, TOKENIZER_FILE, VARIABLE, built_path

log = logging.getLogger(__name__)

REPOSITORY = "google/siglip2-base-patch16-224"
WEIGHTS_FILE = "model.safetensors"
DOWNLOADS = {  # with their SHA-256
    TOKENIZER_FILE: "cb9140fae3ac5122c972d37adf83e1248471a38147ad76f8215c8872c6fd8322",
    WEIGHTS_FILE: "612923381c76ec5a9bed335d1c48827e3f2e506ac31b044b63b2031fadee6a0b",
}
MIN_FREE_GB = 3  # the download and the graphs take 2, and must not fill a disk that a ledger shares


def install() -> None:
    """Build the files that are missing or damaged, after downloading the weights if need be."""
    try:
        with _acquire_lock():
            _build_missing_files()
    except OSError as error:
        raise ModelError(ModelProblem.SECOND_NETWORK_FAILED, cause=str(error)) from None


def _acquire_lock() -> AbstractContextManager[object]:
    lock = FileLock(cache_folder() / f"{NAME}.lock")
    try:
        return lock.acquire(blocking=False)
    except Timeout:
        log.info("Waiting for another process, which is fetching the second network")
        return lock.acquire()


def _build_missing_files() -> None:
    missing = [name for name in BUILT_FILES if not is_intact(built_path(name))]
    if not missing:
        return
    if shutil.disk_usage(cache_folder()).free < MIN_FREE_GB * 10**9:
        raise ModelError(ModelProblem.NO_ROOM, folder=cache_folder(), size=MIN_FREE_GB)
    downloads = fetch_downloads()
    log.info("Building the second network in %s", cache_folder() / NAME)
    for name in missing:
        with create_cached(built_path(name)) as temp:
            temp.write_bytes(_build_file(name, downloads))


def fetch_downloads() -> dict[str, Path]:
    """Return the verified files of the checkpoint, by name."""
    return {name: fetch_verified(REPOSITORY, name, sha256, VARIABLE) for name, sha256 in DOWNLOADS.items()}


def _build_file(name: str, downloads: Mapping[str, Path]) -> bytes:
    from models.siglip.graphs import build_image_graph, build_text_graph  # late, as it loads onnx

    if name == TOKENIZER_FILE:
        return downloads[TOKENIZER_FILE].read_bytes()
    build_graph = build_image_graph if name == IMAGE_GRAPH else build_text_graph
    graph: bytes = build_graph(LazyWeights(downloads[WEIGHTS_FILE])).SerializeToString()
    return graph


class LazyWeights(Mapping[str, NDArray[np.float32]]):
    """The tensors of a safetensors file. Each is read when it is asked for, so that few are in memory at once."""

    def __init__(self, path: Path) -> None:
        self._file: Any = safe_open(path, "numpy")

    def __getitem__(self, name: str) -> NDArray[np.float32]:
        tensor: NDArray[np.float32] = self._file.get_tensor(name)
        return tensor

    def __iter__(self) -> Iterator[str]:
        names: list[str] = self._file.keys()
        return iter(names)

    def __len__(self) -> int:
        return len(self._file.keys())
