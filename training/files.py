"""Named arrays, and the files of them that a killed training goes on from. A damaged file counts as missing."""

import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

Arrays = dict[str, NDArray[Any]]

_CHECKSUM = "/checksum"


def stacked(samples: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([each[name] for each in samples]) for name in samples[0]}


def keep(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.draft")
    contiguous = {name: array if array.flags.c_contiguous else array.copy() for name, array in arrays.items()}
    try:
        save_file(contiguous | {_CHECKSUM: np.array([_checksum(contiguous)], np.int64)}, draft)
    except SafetensorError as error:  # a full disk
        draft.unlink(missing_ok=True)
        raise OSError(f"{path}: {error}") from None
    draft.replace(path)


def kept(path: Path) -> Arrays | None:
    """Load what `keep` saved. Return None if the file is missing or damaged, so that it is made again."""
    try:
        arrays = load_file(path)
    except (OSError, SafetensorError, KeyError, TypeError, ValueError):  # the last three for a garbled header
        return None
    stored = arrays.pop(_CHECKSUM, None)
    if stored is None or stored.tolist() != [_checksum(arrays)]:
        return None
    return arrays


def _checksum(arrays: Mapping[str, NDArray[Any]]) -> int:
    checksum = 0
    for name, array in sorted(arrays.items()):
        checksum = zlib.crc32(f"{name} {array.dtype} {array.shape}".encode(), checksum)
        checksum = zlib.crc32(array.data, checksum)
    return checksum
