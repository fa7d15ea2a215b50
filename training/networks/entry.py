"""Where every head begins: the backbone's grid, standardised and narrowed."""

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm

SIDE, CHANNELS = 7, 768
STARTING_GRIDS = 400


class Standardise(nn.Module):
    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CHANNELS))
        self.register_buffer("spread", torch.ones(CHANNELS))

    def start_from(self, rows: Tensor) -> None:
        rows = layer_norm(rows, [CHANNELS])
        self.mean, self.spread = rows.mean(0), rows.std(0, correction=0) + 1e-3

    def forward(self, rows: Tensor) -> Tensor:
        return layer_norm(rows, [CHANNELS], 1 / self.spread, -self.mean / self.spread)


class Entry(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_place, self.of_mean = Standardise(), Standardise()
        self.narrow = nn.Linear(CHANNELS, width, bias=False)

    @torch.no_grad()
    def start_from(self, grids: Tensor) -> None:
        """The narrowing starts as the grids' principal components, half whitened."""
        grids = grids[:: 1 + len(grids) // STARTING_GRIDS]
        self.of_place.start_from(grids.float().flatten(0, 2))
        self.of_mean.start_from(grids.float().mean((1, 2)))
        variances, components = torch.linalg.eigh(torch.cov(self.places(grids).flatten(0, 1).T))
        variances, components = (each[..., -self.narrow.out_features :] for each in (variances, components))
        scales = (variances.clamp(min=0) + 1e-3) ** -0.25
        self.narrow.weight.copy_((components * scales / (variances * scales**2).mean().sqrt()).T)

    def places(self, grid: Tensor) -> Tensor:
        """N, 7, 7, 768 -> N, 49, 768. Each counts the same, so that small goods are not drowned by large ones."""
        places: Tensor = self.of_place(grid.float().flatten(1, 2))
        return places

    def pooled(self, grid: Tensor) -> Tensor:
        """-> N, 768"""
        pooled: Tensor = self.of_mean(grid.float().mean((1, 2)))
        return pooled

    def forward(self, grid: Tensor) -> Tensor:
        """-> N, 49, width"""
        narrow: Tensor = self.narrow(self.places(grid))
        return narrow
