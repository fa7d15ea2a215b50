"""Instance-aware hashing, the head that gives the photo search its codes.

Lai et al., "Instance-Aware Hashing for Multi-Label Image Retrieval", IEEE TIP 2016.

Each box on the grid gets label scores and a code. A label's code is the mean of the boxes' codes, weighted by their
probability of that label. One more code, the semantic one, describes the whole picture. A bit is the sign of an entry.

A fixed set of boxes stands in for the paper's object proposals.

Shapes: N pictures, R boxes, C labels, B bits, D channels.
"""

import math
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from models.heads.grid import GRID_SIZE
from training.arrays import Array, Arrays
from training.heads.base import InputProjection
from training.sgd import Batch

BITS = 64
BOX_OFFSETS = {7: (0,), 5: (0, 2), 3: (0, 2, 4), 2: (0, 1, 3, 5)}  # by side: where boxes start along each axis
PYRAMID_LEVELS = 3, 2, 1  # bins along each axis
CODE_GAIN = 4.0  # the mean over boxes makes codes small


class Box(NamedTuple):
    """A rectangle of the grid's positions."""

    top: int
    left: int
    height: int
    width: int


def box_proposals() -> list[Box]:
    """Return the fixed boxes that stand in for object proposals."""
    boxes = []
    for side, offsets in BOX_OFFSETS.items():
        boxes += [Box(top, left, side, side) for top, left in product(offsets, offsets)]
    return boxes


def pyramid_bins(box: Box, levels: tuple[int, ...]) -> list[Box]:
    """Return a box's bins at each level of a spatial pyramid. Bins overlap where the box does not divide evenly."""
    bins = []
    for level in levels:
        for row, column in product(range(level), repeat=2):
            top = math.floor(row * box.height / level)
            bottom = math.ceil((row + 1) * box.height / level)
            left = math.floor(column * box.width / level)
            right = math.ceil((column + 1) * box.width / level)
            bins.append(Box(box.top + top, box.left + left, height=bottom - top, width=right - left))
    return bins


class PyramidPooling(nn.Module):
    """Spatial pyramid max pooling. Bins of one shape share a sliding maximum, and each box picks its own from it."""

    picks: Tensor  # R, bins: the index of each bin among the sliding windows

    def __init__(self, boxes: Sequence[Box], levels: tuple[int, ...]) -> None:
        super().__init__()
        bins = []
        for box in boxes:
            bins += pyramid_bins(box, levels)
        self._shapes = sorted({(cell.height, cell.width) for cell in bins})
        windows = []
        for height, width in self._shapes:
            corners = product(range(GRID_SIZE - height + 1), range(GRID_SIZE - width + 1))
            windows += [Box(top, left, height, width) for top, left in corners]
        self.register_buffer("picks", torch.tensor([windows.index(cell) for cell in bins]).reshape(len(boxes), -1))

    def forward(self, positions: Tensor) -> Tensor:
        """Map positions (N, 49, D) to box features (N, R, bins × D)."""
        grid = positions.transpose(-1, -2).reshape(len(positions), -1, GRID_SIZE, GRID_SIZE)
        maxima = [max_pool2d(grid, shape, stride=1).flatten(2).transpose(-1, -2) for shape in self._shapes]
        windows = torch.cat(maxima, 1)  # N, windows, D
        return windows.index_select(1, self.picks.flatten()).reshape(len(positions), len(self.picks), -1)


def instance_aware_codes(scores: Tensor, codes: Tensor) -> Tensor:
    """Return each label's code (N, C, B), from the boxes' scores (N, R, C) and codes (N, R, B).

    It is the mean over boxes of the Kronecker product of probabilities and codes.
    """
    return scores.softmax(-1).transpose(-1, -2) @ codes / scores.shape[1]


class InstanceHashing(nn.Module):
    """The network. It maps grids to `logits` (N, C), each label's `codes` (N, C, B) and a `semantic` code (N, B)."""

    def __init__(self, label_count: int, pooling: PyramidPooling, width: int = 64) -> None:
        super().__init__()
        self.entry = InputProjection(width)
        self.pooling = pooling
        box_width = width * self.pooling.picks.shape[1]
        self.norm = nn.LayerNorm(box_width)
        self.scores = nn.Linear(box_width, label_count)
        self.codes = nn.Linear(box_width, BITS)
        self.semantic = nn.Linear(label_count * BITS, BITS)

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        boxes = self.norm(self.pooling(self.entry(grid)))  # N, R, bins × D
        scores = self.scores(boxes)  # N, R, C
        codes = instance_aware_codes(scores, self.codes(boxes)) * CODE_GAIN
        logits = scores.amax(1)  # the paper's cross-hypothesis max pooling
        return {"logits": logits, "codes": codes, "semantic": self.semantic(codes.flatten(1))}


class HashingHead:
    """Instance-aware hashing with its losses and metrics. The options are for the ablation."""

    lr = 0.05

    def __init__(
        self,
        data: Batch,
        boxes: Sequence[Box] = (),
        levels: tuple[int, ...] = PYRAMID_LEVELS,
        category_loss_weight: float = 1,
    ) -> None:
        self._category_loss_weight = category_loss_weight
        self.network = InstanceHashing(data["labels"].shape[1], PyramidPooling(boxes or box_proposals(), levels))
        self.network.entry.init_from(data["inputs"])

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        labels = batch["labels"].float()
        codes = _soft_sign(outputs["codes"])
        semantic = _soft_sign(outputs["semantic"])
        triplet_losses = self._category_loss_weight * category_loss(codes, labels) + semantic_loss(semantic, labels)
        return softmax_loss(outputs["logits"], labels) + triplet_losses

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        """Search for each picture among the others, by its semantic code."""
        codes = outputs["semantic"]
        count, bits = codes.shape
        distances = hamming_distances(codes, codes) + bits * np.eye(count)  # a picture finds itself last
        return retrieval_metrics(distances, data["labels"], data["labels"])


def softmax_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the mean negative log-probability of each picture's own labels."""
    return -((logits.log_softmax(1) * labels).sum(1) / labels.sum(1)).mean()


def category_loss(codes: Tensor, labels: Tensor) -> Tensor:
    """Return the triplet loss of the labels' codes. Anchor and positive have the label, and the negative does not."""
    distances = _squared_distances(codes.transpose(0, 1))  # C, N, N
    pair_mask = labels.T[:, :, None] * labels.T[:, None] * _off_diagonal(labels)  # C, N, N
    label, anchor, positive = pair_mask.nonzero(as_tuple=True)
    negative_mask = 1 - labels.T[label]  # pairs, N
    hinges = (1 + distances[label, anchor, positive][:, None] - distances[label, anchor]).clamp(min=0)
    return (hinges * negative_mask).sum() / negative_mask.sum().clamp(min=1)


def semantic_loss(codes: Tensor, labels: Tensor) -> Tensor:
    """Return the triplet loss of the semantic codes. The anchor shares more labels with the positive."""
    gains = 2 ** (labels @ labels.T)
    # The axes of the weights and the hinges are anchor, positive, negative.
    weights = (gains[:, :, None] - gains[:, None]).clamp(min=0) * _off_diagonal(labels)[..., None]
    distances = _squared_distances(codes)
    hinges = (1 + distances[:, :, None] - distances[:, None, :]).clamp(min=0)
    return (weights * hinges).sum() / weights.sum().clamp(min=1)


def _soft_sign(codes: Tensor) -> Tensor:
    """Squash codes towards their signs, and scale them so that the triplet margin of 1 is one bit in 32."""
    return torch.tanh(codes) * math.sqrt(8 / codes.shape[-1])


def _squared_distances(codes: Tensor) -> Tensor:
    """Map codes (..., N, B) to the squared distance of every pair (..., N, N)."""
    squared_norms = codes.square().sum(-1)
    return squared_norms[..., None] + squared_norms[..., None, :] - 2 * codes @ codes.mT


def _off_diagonal(labels: Tensor) -> Tensor:
    """Return a mask (N, N) of the pairs of two different pictures."""
    return 1 - torch.eye(len(labels), device=labels.device)


def hamming_distances(queries: Array, stored: Array) -> Array:
    """Return the number of differing signs between each query code and each stored code."""
    agreement = np.where(queries > 0, 1, -1) @ np.where(stored > 0, 1, -1).T
    distances: Array = (queries.shape[1] - agreement) // 2
    return distances


def retrieval_metrics(distances: Array, query_labels: Array, stored_labels: Array, depth: int = 20) -> dict[str, float]:
    """Return NDCG and ACG of the first `depth` results, and plain and weighted mAP of all of them.

    A result's relevance is the number of labels that it shares with the query.
    """
    shared = query_labels.astype(int) @ stored_labels.T.astype(int)
    ranking = np.argsort(distances, 1, kind="stable")
    relevance = np.take_along_axis(shared, ranking, 1)[shared.any(1)]
    ideal_relevance = -np.sort(-relevance, 1)
    ranks = np.arange(1, relevance.shape[1] + 1)
    hits = relevance > 0

    def dcg(rows: Array) -> Array:
        gains: Array = ((2.0**rows - 1) / np.log(1 + ranks))[:, :depth].sum(1)
        return gains

    def running_mean_at_hits(rows: Array) -> float:
        return float(((rows.cumsum(1) / ranks * hits).sum(1) / hits.sum(1)).mean())

    return {
        "ndcg": float((dcg(relevance) / dcg(ideal_relevance)).mean()),
        "acg": float(relevance[:, :depth].mean()),
        "map": running_mean_at_hits(hits),
        "weighted_map": running_mean_at_hits(relevance),
    }
