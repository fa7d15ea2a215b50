"""The one SGD loop, for the backbone and the heads: Nesterov momentum, weight decay, warm-up and cosine decay.

A batch depends only on the seed and the iteration. So a run that is resumed, or is spread over more processes,
sees the same samples.
"""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from statistics import fmean
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from models.errors import ModelError
from training.arrays import Arrays, load_arrays, save_arrays
from training.config import TrainConfig
from training.distributed import DistributedEnv
from training.errors import TrainingProblem

MOMENTUM = 0.9
WEIGHT_DECAY = 1e-4
WARM_UP_SHARE = 0.1  # of the iterations
MAX_GRADIENT_NORM = 5.0
SAVE_INTERVAL = 20.0  # seconds

Batch = Mapping[str, Tensor]


class Task(Protocol):
    """What `train` optimises: a network, its data and its loss."""

    @property
    def network(self) -> nn.Module:
        """The network, which is called with a batch's `inputs`."""

    def load_batch(self, sample_indices: Sequence[int]) -> Arrays:
        """Return these samples. Indices count on through all epochs, and one index always gives the same sample."""

    def loss(self, outputs: Any, batch: Batch) -> Tensor:
        """Return the loss of the network's outputs for a batch."""

    def lr_scale(self, parameter_name: str) -> float:
        """Return the factor by which this parameter's learning rate differs from the config's."""


@dataclass(frozen=True)
class Checkpoint:
    """An iteration at which `train` pauses, so that the network can be evaluated."""

    iteration: int
    loss: float  # the mean since the checkpoint before
    is_past: bool  # the run was resumed after it, so the network no longer has this checkpoint's weights


def train(
    task: Task,
    config: TrainConfig,
    env: DistributedEnv,
    resume_file: Path,
    on_iteration: Callable[[int], object] = lambda iteration: None,
) -> Iterator[Checkpoint]:
    """Train the task's network in place, and yield at each of the config's checkpoints.

    The primary process saves the state to `resume_file` now and then. If that file exists, the run resumes from it.
    """
    network = task.network.to(env.device).train()
    optimiser = _create_optimiser(task)
    scaler = torch.amp.GradScaler(env.device.type, enabled=env.amp_dtype is torch.float16)
    state = env.broadcast(load_arrays(resume_file) if env.is_primary else None)
    losses = _restore_state(network, optimiser, state) if state else []
    parallel_network = env.wrap(network)

    def train_one_iteration(done: int) -> float:
        torch.manual_seed(config.seed * config.iterations + done)  # for dropout
        sample_indices = range(done * config.batch_size + env.rank, (done + 1) * config.batch_size, env.world_size)
        arrays = task.load_batch(sample_indices)
        batch = {name: torch.from_numpy(array).to(env.device) for name, array in arrays.items()}
        with torch.autocast(env.device.type, env.amp_dtype, enabled=env.amp_dtype is not None):
            outputs = parallel_network(batch["inputs"])
        loss = task.loss(outputs, batch)
        mean_loss = env.mean(loss.item())
        if not math.isfinite(mean_loss):
            raise ModelError(TrainingProblem.DIVERGED, iteration=done + 1)
        for group in optimiser.param_groups:
            group["lr"] = config.lr * group["lr_scale"] * lr_schedule(done, config.iterations)
        optimiser.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        scaler.step(optimiser)
        scaler.update()
        return mean_loss

    checkpoints = config.checkpoint_iterations
    for iteration in checkpoints:
        if iteration < len(losses):
            yield _checkpoint_at(iteration, checkpoints, losses)

    saved_at = time.monotonic()
    for done in range(len(losses), config.iterations + 1):
        if env.is_primary and (done in checkpoints or time.monotonic() - saved_at > SAVE_INTERVAL):
            save_arrays(resume_file, _capture_state(network, optimiser, losses))
            saved_at = time.monotonic()
        if done in checkpoints:
            yield _checkpoint_at(done, checkpoints, losses)
            network.train()
        if done < config.iterations:
            losses.append(train_one_iteration(done))
            on_iteration(done + 1)


def lr_schedule(done: int, iterations: int) -> float:
    """Return the share of the learning rate to use after `done` iterations: a linear warm-up, then a cosine."""
    warm_up = (done + 1) / max(1, WARM_UP_SHARE * iterations)
    decay = (1 + math.cos(math.pi * done / iterations)) / 2
    return min(warm_up, decay)


def shuffled_row(sample_index: int, row_count: int, seed: int) -> int:
    """Return the row of a data set that a sample comes from. Each epoch takes every row once, in a new order."""
    epoch, position = divmod(sample_index, row_count)
    return _epoch_order(row_count, seed, epoch)[position]


def copy_weights(network: nn.Module) -> Arrays:
    """Return a copy of the network's state, in numpy."""
    return {name: tensor.cpu().numpy().copy() for name, tensor in network.state_dict().items()}


@lru_cache(maxsize=4)
def _epoch_order(row_count: int, seed: int, epoch: int) -> list[int]:
    return [int(row) for row in np.random.default_rng([seed, epoch]).permutation(row_count)]


def _create_optimiser(task: Task) -> torch.optim.SGD:
    parameters_by_settings = defaultdict(list)
    for name, parameter in task.network.named_parameters():
        weight_decay = WEIGHT_DECAY if parameter.ndim > 1 else 0.0  # biases and scales do not decay
        parameters_by_settings[task.lr_scale(name), weight_decay].append(parameter)
    groups = [
        {"params": parameters, "lr_scale": lr_scale, "weight_decay": weight_decay}
        for (lr_scale, weight_decay), parameters in parameters_by_settings.items()
    ]
    return torch.optim.SGD(groups, momentum=MOMENTUM, nesterov=True)


def _checkpoint_at(iteration: int, checkpoints: Sequence[int], losses: Sequence[float]) -> Checkpoint:
    previous = max((other for other in checkpoints if other < iteration), default=0)
    return Checkpoint(iteration, loss=fmean(losses[previous:iteration]), is_past=iteration < len(losses))


def _capture_state(network: nn.Module, optimiser: torch.optim.SGD, losses: Sequence[float]) -> Arrays:
    """Return all that is needed to resume. Names with a slash are not weights."""
    state = copy_weights(network)
    for name, parameter in network.named_parameters():
        if optimiser.state[parameter]:
            state[f"{name}/momentum"] = optimiser.state[parameter]["momentum_buffer"].cpu().numpy()
    state["/losses"] = np.array(losses)
    return state


def _restore_state(network: nn.Module, optimiser: torch.optim.SGD, state: Arrays) -> list[float]:
    """Load a state into the network and the optimiser, and return the loss of each iteration so far."""
    network.load_state_dict({name: torch.from_numpy(array) for name, array in state.items() if "/" not in name})
    for name, parameter in network.named_parameters():
        if f"{name}/momentum" in state:
            momentum = torch.from_numpy(state[f"{name}/momentum"])
            optimiser.state[parameter]["momentum_buffer"] = torch.empty_like(parameter).copy_(momentum)
    return [float(loss) for loss in state["/losses"]]
