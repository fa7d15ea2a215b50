"""Lai et al., "Instance-Aware Hashing for Multi-Label Image Retrieval", IEEE TIP 2016.

A fixed set of boxes on the grid stands in for its object proposals. R boxes, C labels, B bits.
"""

from itertools import product

import torch
from torch import Tensor, nn
from torch.nn.functional import max_pool2d

from training.networks.entry import SIDE, Entry

BOXES = {7: (0,), 5: (0, 2), 3: (0, 2, 4), 2: (0, 1, 3, 5)}  # side: where along each axis one starts
PYRAMID = 3, 2, 1
CODE_GAIN = 4.0  # the mean over boxes makes codes small

Box = tuple[int, int, int, int]  # top, left, height, width


def proposals() -> list[Box]:
    return [(top, left, side, side) for side, starts in BOXES.items() for top, left in product(starts, starts)]


def pyramid_bins(box: Box, levels: tuple[int, ...] = PYRAMID) -> list[Box]:
    def spans(start: int, length: int, bins: int) -> list[tuple[int, int]]:
        edges = [(at * length // bins, -(-(at + 1) * length // bins)) for at in range(bins)]
        return [(start + low, high - low) for low, high in edges]

    return [
        (top, left, height, width)
        for bins in levels
        for (top, height), (left, width) in product(spans(box[0], box[2], bins), spans(box[1], box[3], bins))
    ]


class PyramidPooling(nn.Module):
    """Bins of one shape share a sliding maximum, and each box picks its own from those."""

    picks: Tensor

    def __init__(self, boxes: list[Box], levels: tuple[int, ...] = PYRAMID) -> None:
        super().__init__()
        bins = [pyramid_bins(box, levels) for box in boxes]
        self._shapes = sorted({each[2:] for row in bins for each in row})
        slid = [
            (top, left, height, width)
            for height, width in self._shapes
            for top, left in product(range(SIDE - height + 1), range(SIDE - width + 1))
        ]
        self.register_buffer("picks", torch.tensor([[slid.index(each) for each in row] for row in bins]))

    def forward(self, places: Tensor) -> Tensor:
        """N, 49, D -> N, R, bins × D"""
        grid = places.transpose(-1, -2).reshape(len(places), -1, SIDE, SIDE)
        slid = torch.cat([max_pool2d(grid, shape, 1).flatten(2).transpose(-1, -2) for shape in self._shapes], 1)
        return slid.index_select(1, self.picks.flatten()).reshape(len(places), len(self.picks), -1)


def instance_aware(scores: Tensor, codes: Tensor) -> Tensor:
    """N, R, C and N, R, B -> N, C, B: the mean over boxes of the Kronecker product of probabilities and codes"""
    return scores.softmax(-1).transpose(-1, -2) @ codes / scores.shape[1]


class InstanceHashing(nn.Module):
    def __init__(self, labels: int, bits: int, width: int = 64) -> None:
        super().__init__()
        self.entry, self.pooling = Entry(width), PyramidPooling(proposals())
        pooled = width * self.pooling.picks.shape[1]
        self.norm = nn.LayerNorm(pooled)
        self.scores, self.codes = nn.Linear(pooled, labels), nn.Linear(pooled, bits)
        self.semantic = nn.Linear(labels * bits, bits)

    def forward(self, grid: Tensor) -> dict[str, Tensor]:
        boxes = self.norm(self.pooling(self.entry(grid)))  # N, R, D
        scores = self.scores(boxes)  # N, R, C
        codes = instance_aware(scores, self.codes(boxes)) * CODE_GAIN
        # The maximum is the cross-hypothesis pooling.
        return {"logits": scores.amax(1), "codes": codes, "semantic": self.semantic(codes.flatten(1))}
