"""Named arrays, and the files of them that a killed training goes on from. Each file is whole or missing."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError
from safetensors.numpy import load_file, save_file

Arrays = dict[str, NDArray[Any]]


def stacked(samples: Sequence[Arrays]) -> Arrays:
    return {name: np.stack([each[name] for each in samples]) for name in samples[0]}


def keep(path: Path, arrays: Mapping[str, NDArray[Any]]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_suffix(f".{os.getpid()}.draft")  # stores share the word vectors' file
    try:
        save_file({name: array if array.flags.c_contiguous else array.copy() for name, array in arrays.items()}, draft)
    except SafetensorError as error:  # a full disk
        raise OSError(f"{draft}: {error}") from None
    draft.replace(path)


def kept(path: Path) -> Arrays | None:
    try:
        return load_file(path)
    except (FileNotFoundError, SafetensorError):  # the power may have failed before it was on the disk
        return None
