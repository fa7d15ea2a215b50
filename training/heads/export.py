"""A head as an ONNX file, checked against torch."""

import warnings
from pathlib import Path

import numpy as np
import torch

from models.errors import ModelError
from models.heads.session import HeadSession
from training.files import Arrays
from training.heads.course import Head, outputs_of

CHECKED_GRIDS = 4


def export_head(head: Head, data: Arrays, file: Path) -> None:
    grids = data["inputs"][:CHECKED_GRIDS].astype(np.float32)
    expected = outputs_of(head, {"inputs": grids})
    with warnings.catch_warnings(action="ignore"):  # that shapes become constants, as they should
        example, names = (torch.from_numpy(grids[:1]),), list(expected)
        torch.onnx.export(head.network, example, file, input_names=["grid"], output_names=names, dynamo=False)
    session = HeadSession(file)
    for row, grid in enumerate(grids):
        for name, found in session(grid).items():
            if not np.allclose(found, expected[name][row], rtol=1e-2, atol=1e-2):
                raise ModelError(f"The exported {file.name} differs from torch in its {name}.")
