"""What all heads share: their interface, their training, their first layer, and the multi-label loss and metrics.

A head's data are named arrays with a row for each picture:

    inputs          N, 7, 7, 768   the frozen backbone's grid
    labels          N, C           whether the picture shows each label; for the ingredient head, how probably
    region_labels   N, 16, C       the same for each region of the second network; only for the ingredient head
    class           N              its dish; likewise

The attribute names of the heads' modules are the tensor names in ONNX files and resume files, so they must stay.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, layer_norm, normalize

from models.backbone import Floats
from training.arrays import Array, Arrays
from training.config import TrainConfig
from training.distributed import DistributedEnv
from training.sgd import Batch, shuffled_row, train

CHANNELS = 768
BATCH_SIZE = 32
MAX_INIT_GRIDS = 400  # enough to estimate the input's statistics


class Head(Protocol):
    """One paper's network, with its learning rate, loss and metrics."""

    @property
    def network(self) -> nn.Module:
        """The network, which maps grids to named outputs."""

    @property
    def lr(self) -> float:
        """The highest learning rate."""

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        """Return the loss of the network's outputs for a batch."""

    def metrics(self, outputs: Arrays, data: Arrays) -> dict[str, float]:
        """Return the paper's metrics of the network's outputs for a whole data set."""


HeadFactory = Callable[[Batch], Head]  # is given all the training data, to initialise the weights from


@dataclass(frozen=True)
class _HeadTask:
    """A head and its data, as a task for the SGD loop."""

    head: Head
    data: Arrays
    seed: int

    @property
    def network(self) -> nn.Module:
        return self.head.network

    def load_batch(self, sample_indices: Sequence[int]) -> Arrays:
        rows = [shuffled_row(index, len(self.data["inputs"]), self.seed) for index in sample_indices]
        return {name: array[rows] for name, array in self.data.items()}

    def loss(self, outputs: dict[str, Tensor], batch: Batch) -> Tensor:
        return self.head.loss({name: output.float() for name, output in outputs.items()}, batch)

    def lr_scale(self, parameter_name: str) -> float:
        return 1


def train_head(
    create_head: HeadFactory,
    data: Arrays,
    config: TrainConfig,
    env: DistributedEnv,
    resume_file: Path,
    on_iteration: Callable[[int], object] = lambda iteration: None,
) -> Head:
    """Create a head and train it. Return it on the CPU, in evaluation mode."""
    torch.manual_seed(config.seed)
    head = create_head({name: torch.from_numpy(array) for name, array in data.items()})
    head_config = replace(config, iterations=config.head_iterations, batch_size=BATCH_SIZE, lr=head.lr, checkpoints=1)
    single_process = DistributedEnv(gpu=env.gpu)  # a head is too small to gain from workers
    for _ in train(_HeadTask(head, data, config.seed), head_config, single_process, resume_file, on_iteration):
        pass
    head.network.cpu().eval()
    return head


@torch.no_grad()
def run_head(head: Head, data: Arrays) -> Arrays:
    """Return a head's outputs for all of the data's grids."""
    batches = [head.network(grids) for grids in torch.split(torch.from_numpy(data["inputs"]), BATCH_SIZE)]
    return {name: np.concatenate([outputs[name].numpy() for outputs in batches]) for name in batches[0]}


class Standardise(nn.Module):
    """Layer normalisation, and then a fixed standardisation of each channel."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(CHANNELS))
        self.register_buffer("spread", torch.ones(CHANNELS))

    def init_from(self, rows: Tensor) -> None:
        """Take each channel's mean and standard deviation from these rows."""
        rows = layer_norm(rows, [CHANNELS])
        self.mean = rows.mean(0)
        self.spread = rows.std(0, correction=0) + 1e-3

    def forward(self, rows: Tensor) -> Tensor:
        return layer_norm(rows, [CHANNELS], weight=1 / self.spread, bias=-self.mean / self.spread)


class InputProjection(nn.Module):
    """Every head's first layer: it standardises the backbone's grid, and projects it to `width` channels."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.of_place = Standardise()
        self.of_mean = Standardise()
        self.narrow = nn.Linear(CHANNELS, width, bias=False)

    @torch.no_grad()
    def init_from(self, grids: Tensor) -> None:
        """Take the statistics from these grids, and start as their principal components, half whitened."""
        stride = 1 + len(grids) // MAX_INIT_GRIDS
        grids = grids[::stride]
        self.of_place.init_from(grids.float().flatten(0, 2))
        self.of_mean.init_from(grids.float().mean((1, 2)))

        width = self.narrow.out_features
        covariance = torch.cov(self.positions(grids).flatten(0, 1).T)
        eigenvalues, eigenvectors = torch.linalg.eigh(covariance)  # in ascending order
        variances = eigenvalues[-width:]
        components = eigenvectors[:, -width:]
        scales = (variances.clamp(min=0) + 1e-3) ** -0.25
        output_deviation = (variances * scales**2).mean().sqrt()
        self.narrow.weight.copy_((components * scales / output_deviation).T)

    def positions(self, grid: Tensor) -> Tensor:
        """Standardise each position alone, so that large goods do not drown small ones. The result is (N, 49, 768)."""
        positions: Tensor = self.of_place(grid.float().flatten(1, 2))
        return positions

    def pooled(self, grid: Tensor) -> Tensor:
        """Return the standardised mean of the positions, (N, 768)."""
        pooled: Tensor = self.of_mean(grid.float().mean((1, 2)))
        return pooled

    def forward(self, grid: Tensor) -> Tensor:
        """Map grids (N, 7, 7, 768) to projected positions (N, 49, width)."""
        projected: Tensor = self.narrow(self.positions(grid))
        return projected


def standardise_words(words: Floats) -> Tensor:
    """Centre word vectors and scale them to entries of about 1. Otherwise all names of foods point the same way."""
    return normalize(torch.from_numpy(words - words.mean(0))) * math.sqrt(words.shape[1])


def multi_label_loss(logits: Tensor, labels: Tensor) -> Tensor:
    """Return the binary cross-entropy, summed over labels so that one learning rate suits any number of them."""
    return binary_cross_entropy_with_logits(logits, labels.float(), reduction="sum") / len(labels)


def f1_scores(predicted: Array, labels: Array) -> dict[str, float]:
    """Return micro and macro F1. The macro mean leaves out labels that are neither present nor predicted."""
    numerators = 2 * (predicted & labels).sum(0)
    denominators = predicted.sum(0) + labels.sum(0)
    occurs = denominators > 0
    if not occurs.any():
        return {}
    return {
        "micro_f1": float(numerators.sum() / denominators.sum()),
        "macro_f1": float((numerators[occurs] / denominators[occurs]).mean()),
    }
