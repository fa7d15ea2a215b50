"""Checks an exported backbone: its ONNX graph against torch, and int8 against fp32."""

from collections.abc import Mapping, Sequence
from statistics import median

import numpy as np
import torch

from models.backbone.preprocess import Pixels, network_input
from models.backbone.quantise import quantised
from models.backbone.session import CORES, Floats, cosine, embed_with, open_session
from models.errors import ModelError
from models.versions import GRAPH, ModelVersion
from training.networks.convnext import STAGES, LastStages

# int8 strays on photos with a perfectly flat ground, trained or not. What that costs shows at the gate.
LEAST = {"onnx_with_torch": 0.9999, "int8_with_fp32": 0.7}


def checked_agreement(
    version: ModelVersion, weights: Mapping[str, Floats], photos: Sequence[Pixels]
) -> dict[str, float]:
    """Cosines between two forms' features of these photos: the least, and for int8 the median."""
    with torch.no_grad():
        pixels = torch.from_numpy(np.stack([network_input(each) for each in photos]))
        by_torch = LastStages(weights, STAGES).eval()(pixels)[0].numpy()
    sessions = (open_session(graph, CORES) for graph in (version.file(GRAPH), quantised(version)))
    fp32, int8 = ([embed_with(session, each).feature for each in photos] for session in sessions)
    found = {"onnx_with_torch": min(map(cosine, fp32, by_torch)), "int8_with_fp32": median(map(cosine, fp32, int8))}
    for name, least in LEAST.items():
        if not found[name] >= least:
            raise ModelError(f"The exported model fails its check of {name.replace('_', ' ')}: {found[name]:.4f}.")
    return found
