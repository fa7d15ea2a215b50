"""How any head is trained: on frozen grids, by the one SGD loop."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from training.files import Arrays
from training.recipe import Recipe
from training.sgd import Batch, descend, place_in_epoch
from training.team import Team

BATCH = 32


class Head(Protocol):
    """Its data are `inputs`, the grids, with `labels` and perhaps a `class` each."""

    @property
    def network(self) -> nn.Module: ...

    @property
    def rate(self) -> float: ...

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor: ...

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]: ...


@dataclass(frozen=True)
class _Course:
    network: nn.Module
    head: Head
    data: Arrays
    seed: int

    def batch(self, draws: Sequence[int]) -> Arrays:
        rows = [place_in_epoch(each, len(self.data["inputs"]), self.seed) for each in draws]
        return {name: column[rows] for name, column in self.data.items()}

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        return self.head.loss({name: each.float() for name, each in outputs.items()}, batch)

    def pace(self, parameter: str) -> float:
        return 1


def train_head(
    make: Callable[[Batch], Head],
    data: Arrays,
    recipe: Recipe,
    team: Team,
    checkpoint: Path,
    tick: Callable[[int], object] = lambda _: None,
) -> Head:
    torch.manual_seed(recipe.seed)
    head = make({name: torch.from_numpy(column) for name, column in data.items()})
    own = replace(recipe, iterations=recipe.heads, batch=BATCH, rate=head.rate, stops=1)
    alone = Team(gpu=team.gpu)  # a head is too small to gain from helpers
    for _ in descend(_Course(head.network, head, data, recipe.seed), own, alone, checkpoint, tick):
        pass
    head.network.cpu().eval()
    return head


@torch.no_grad()
def outputs_of(head: Head, grids: Arrays) -> Arrays:
    parts = [head.network(each) for each in torch.split(torch.from_numpy(grids["inputs"]), BATCH)]
    return {name: np.concatenate([each[name].numpy() for each in parts]) for name in parts[0]}
