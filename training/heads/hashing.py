"""The photo-search head."""

import math

import numpy as np
import torch
from torch import Tensor

from training.files import Arrays
from training.heads.measures import hamming, retrieval
from training.networks.hashing import InstanceHashing
from training.sgd import Batch

BITS = 64


def softmax_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """The mean of minus the log-probability of each photo's own labels."""
    return -((logits.log_softmax(1) * labels).sum(1) / labels.sum(1)).mean()


def squared_distances(codes: Tensor) -> Tensor:
    """..., N, B -> ..., N, N"""
    lengths = codes.square().sum(-1)
    return lengths[..., None] + lengths[..., None, :] - 2 * codes @ codes.mT


def _hinges(distances: Tensor) -> Tensor:
    """..., anchor, nearer, farther"""
    return (1 + distances[..., None] - distances[..., None, :]).clamp(min=0)


def category_loss(codes: Tensor, labels: Tensor) -> Tensor:
    """Over each label's triplets in the batch: two photos that have it, and one that does not."""
    distances = squared_distances(codes.transpose(0, 1))  # C, N, N
    pairs = labels.T[:, :, None] * labels.T[:, None] * (1 - torch.eye(len(labels), device=labels.device))
    label, anchor, nearer = pairs.nonzero(as_tuple=True)
    lacking = 1 - labels.T[label]
    hinges = (1 + distances[label, anchor, nearer][:, None] - distances[label, anchor]).clamp(min=0)
    return (hinges * lacking).sum() / lacking.sum().clamp(min=1)


def semantic_loss(codes: Tensor, labels: Tensor) -> Tensor:
    """Over the triplets whose second photo shares more labels with the first than the third does."""
    gains = 2 ** (labels @ labels.T)
    others = 1 - torch.eye(len(labels), device=labels.device)
    weights = (gains[:, :, None] - gains[:, None]).clamp(min=0) * others[..., None]
    return (weights * _hinges(squared_distances(codes))).sum() / weights.sum().clamp(min=1)


def _relaxed(codes: Tensor) -> Tensor:
    """Near their signs, and scaled so that the margin of 1 is one bit in 32."""
    return torch.tanh(codes) * math.sqrt(8 / codes.shape[-1])


class HashingHead:
    rate = 0.05

    def __init__(self, data: Batch, bits: int = BITS) -> None:
        self.network = InstanceHashing(data["labels"].shape[1], bits)
        self.network.entry.start_from(data["inputs"])

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        labels = batch["labels"].float()
        codes, semantic = (_relaxed(outputs[name]) for name in ("codes", "semantic"))
        return softmax_loss(outputs["logits"], labels) + category_loss(codes, labels) + semantic_loss(semantic, labels)

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        """Each photo is looked for among the others."""
        codes, labels = outputs["semantic"], data["labels"]
        return retrieval(hamming(codes, codes) + codes.shape[1] * np.eye(len(codes)), labels, labels)
