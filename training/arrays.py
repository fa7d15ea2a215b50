"""Named numpy arrays, and the checksummed files of them from which an interrupted training resumes."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

from models.files import atomic_write

Array = NDArray[Any]
Arrays = dict[str, Array]

_CHECKSUM_KEY = "/checksum"


def collate(samples: Iterable[Arrays]) -> Arrays:
    """Stack the samples' arrays of each name along a new first axis."""
    samples = list(samples)
    return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def save_arrays(path: Path, arrays: Mapping[str, Array]) -> None:
    """Save arrays as one safetensors file. It is not synced to the disk, as its checksum shows any damage."""
    path.parent.mkdir(parents=True, exist_ok=True)
    contiguous = {name: array if array.flags.c_contiguous else array.copy() for name, array in arrays.items()}
    checksum = np.array([_checksum(contiguous)], np.int64)
    try:
        with atomic_write(path, durable=False) as temp:
            save_file(contiguous | {_CHECKSUM_KEY: checksum}, temp)
    except SafetensorError as error:  # a full disk
        raise OSError(f"{path}: {error}") from None


def load_arrays(path: Path) -> Arrays | None:
    """Load what `save_arrays` saved. Return None if the file is missing or damaged, so that it is made again."""
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):  # the last three for a garbled header
        return None
    stored = arrays.pop(_CHECKSUM_KEY, None)
    if stored is None or stored.tolist() != [_checksum(arrays)]:
        return None
    return arrays


def _checksum(arrays: Mapping[str, Array]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum
