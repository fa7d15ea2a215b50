"""Writes trained networks as ONNX files, and checks that each file gives the results that torch gives."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

import numpy as np
import torch
from torch import nn

from models.backbone import (
    CORES,
    Embedding,
    Floats,
    cosine,
    ensure_int8_graph,
    open_session,
    run_backbone,
    write_backbone,
)
from models.convnext import Branch
from models.errors import ModelError
from models.heads.grid import HeadSession
from models.images import Pixels, network_input
from models.versions import GRAPH_FILE, ModelVersion
from training.arrays import Array
from training.data.activations import FC_BIAS, FC_WEIGHT
from training.errors import TrainingProblem
from training.tasks import STAGES, LastStages

MIN_TORCH_COSINE = 0.9999
# int8 is inexact on photos with a perfectly flat background, trained or not. The gate measures what that costs.
MIN_INT8_COSINE = 0.7
HEAD_TOLERANCE = 1e-2
CHECKED_GRIDS = 4


def export_backbone(
    weights: Mapping[str, Floats], folder: Path, photos: Sequence[Pixels]
) -> tuple[ModelVersion, dict[str, float]]:
    """Write the backbone into a version's folder, and check it on these photos.

    Return the version, and how well its outputs agree: the lowest cosine of ONNX's features and logits with torch's,
    and the median cosine of int8's features with fp32's.
    """
    version = write_backbone(folder, weights)
    with torch.no_grad():
        pixels = torch.from_numpy(np.stack([network_input(photo) for photo in photos]))
        by_torch = LastStages(weights, STAGES, list(Branch)).eval()(pixels)
    torch_features = by_torch[Branch.PHOTOS][0].numpy()
    torch_logits = by_torch[Branch.NAMES][0].numpy() @ weights[FC_WEIGHT].T + weights[FC_BIAS]

    by_fp32 = _run_graph(version.verified_path(GRAPH_FILE), photos)
    fp32_features = [embedding.feature for embedding in by_fp32]
    fp32_logits = [embedding.logits for embedding in by_fp32]
    with_torch = float(np.min([*map(cosine, fp32_features, torch_features), *map(cosine, fp32_logits, torch_logits)]))
    _require_cosine("onnx_with_torch", with_torch, MIN_TORCH_COSINE)

    int8_features = [embedding.feature for embedding in _run_graph(ensure_int8_graph(version), photos)]
    with_int8 = median(map(cosine, fp32_features, int8_features))
    _require_cosine("int8_with_fp32", with_int8, MIN_INT8_COSINE)
    return version, {"onnx_with_torch": with_torch, "int8_with_fp32": with_int8}


def export_head(network: nn.Module, file: Path, grids: Array) -> None:
    """Write a head's network, and check it on the first few of these grids."""
    inputs = torch.from_numpy(grids[:CHECKED_GRIDS].astype(np.float32))
    with torch.no_grad():
        expected = network(inputs)
    with warnings.catch_warnings(action="ignore"):  # it warns that shapes become constants, as they should
        torch.onnx.export(network, (inputs[:1],), file, input_names=["grid"], output_names=list(expected), dynamo=False)
    session = HeadSession(file)
    for row, grid in enumerate(inputs.numpy()):
        for name, output in session(grid).items():
            if not np.allclose(output, expected[name][row].numpy(), rtol=HEAD_TOLERANCE, atol=HEAD_TOLERANCE):
                raise ModelError(TrainingProblem.HEAD_MISMATCH, file=file.name, output=name)


def _run_graph(graph: Path, photos: Sequence[Pixels]) -> list[Embedding]:
    session = open_session(graph, CORES)
    return [run_backbone(session, photo) for photo in photos]


def _require_cosine(check: str, found: float, minimum: float) -> None:
    if not found >= minimum:  # NaN fails too
        raise ModelError(TrainingProblem.BACKBONE_MISMATCH, check=check, cosine=f"{found:.4f}")
