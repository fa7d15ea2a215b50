"""The one SGD loop: Nesterov momentum, weight decay, a warm-up and a cosine schedule.

A batch depends only on the seed and the iteration, so a run that is resumed, or is spread over more processes,
sees the same views.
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
from training.files import Arrays, keep, kept
from training.recipe import Recipe
from training.team import Team

MOMENTUM = 0.9
WEIGHT_DECAY = 1e-4
WARM_UP = 0.1  # of the iterations
LARGEST_GRADIENT = 5.0
SAVING_SECONDS = 20.0

Batch = Mapping[str, Tensor]


class Course(Protocol):
    """What is learned."""

    @property
    def network(self) -> nn.Module:
        """Its input is the batch's `inputs`."""

    def batch(self, draws: Sequence[int]) -> Arrays:
        """Draws are numbered through the whole run. The same number gives the same sample."""

    def loss(self, outputs: Any, batch: Batch) -> Tensor: ...

    def pace(self, parameter: str) -> float:
        """Its share of the recipe's rate."""


@dataclass(frozen=True)
class Stop:
    iteration: int
    loss: float  # the mean since the stop before
    is_past: bool  # the run was resumed after it, so the network has moved on


def descend(
    course: Course, recipe: Recipe, team: Team, checkpoint: Path, tick: Callable[[int], object] = lambda _: None
) -> Iterator[Stop]:
    """Pauses at each of the recipe's stops. Only the first process saves."""
    network = course.network.to(team.device).train()
    alike = defaultdict(list)
    for name, each in network.named_parameters():
        alike[course.pace(name), WEIGHT_DECAY * (each.ndim > 1)].append(each)
    groups = [{"params": each, "pace": pace, "weight_decay": decay} for (pace, decay), each in alike.items()]
    optimiser = torch.optim.SGD(groups, momentum=MOMENTUM, nesterov=True)
    scaler = torch.amp.GradScaler(team.device.type, enabled=team.half is torch.float16)
    losses = _restore(network, optimiser, team.share(None if team.rank else kept(checkpoint)))
    together, stops, saved_at = team.parallel(network), recipe.stop_iterations, time.monotonic()

    def stop_at(iteration: int) -> Stop:
        since = max(each for each in (0, *stops) if each < iteration)
        return Stop(iteration, fmean(losses[since:iteration]), iteration < len(losses))

    yield from (stop_at(each) for each in stops if each < len(losses))
    for done in range(len(losses), recipe.iterations + 1):
        if not team.rank and (done in stops or time.monotonic() - saved_at > SAVING_SECONDS):
            keep(checkpoint, _state(network, optimiser, losses))
            saved_at = time.monotonic()
        if done in stops:
            yield stop_at(done)
            network.train()
        if done == recipe.iterations:
            return
        torch.manual_seed(recipe.seed * recipe.iterations + done)  # for dropout
        draws = range(done * recipe.batch + team.rank, (done + 1) * recipe.batch, team.size)
        batch = {name: torch.from_numpy(each).to(team.device) for name, each in course.batch(draws).items()}
        with torch.autocast(team.device.type, team.half, enabled=team.half is not None):
            outputs = together(batch["inputs"])
        loss = course.loss(outputs, batch)
        losses.append(team.mean(loss.item()))
        if not math.isfinite(losses[-1]):
            raise ModelError(f"The training ran away at iteration {done + 1}. Train with a lower rate.")
        for group in optimiser.param_groups:
            group["lr"] = recipe.rate * group["pace"] * schedule(done, recipe.iterations)
        optimiser.zero_grad()
        torch.autograd.backward(scaler.scale(loss))
        scaler.unscale_(optimiser)
        nn.utils.clip_grad_norm_(network.parameters(), LARGEST_GRADIENT)
        scaler.step(optimiser)
        scaler.update()
        tick(done + 1)


def place_in_epoch(draw: int, count: int, seed: int) -> int:
    """Each `count` draws take every place once."""
    return _shuffled(count, seed, draw // count)[draw % count]


@lru_cache(maxsize=4)
def _shuffled(count: int, seed: int, epoch: int) -> list[int]:
    return list(map(int, np.random.default_rng([seed, epoch]).permutation(count)))


def schedule(done: int, iterations: int) -> float:
    return min((done + 1) / max(1, WARM_UP * iterations), (1 + math.cos(math.pi * done / iterations)) / 2)


def weights_of(network: nn.Module) -> Arrays:
    return {name: each.cpu().numpy().copy() for name, each in network.state_dict().items()}


def _state(network: nn.Module, optimiser: torch.optim.SGD, losses: Sequence[float]) -> Arrays:
    momenta = {
        f"{name}/momentum": optimiser.state[each]["momentum_buffer"].cpu().numpy()
        for name, each in network.named_parameters()
        if optimiser.state[each]
    }
    return weights_of(network) | momenta | {"/losses": np.array(losses)}


def _restore(network: nn.Module, optimiser: torch.optim.SGD, state: Arrays | None) -> list[float]:
    """Returns the loss of each iteration so far."""
    if state is None:
        return []
    network.load_state_dict({name: torch.from_numpy(each) for name, each in state.items() if "/" not in name})
    for name, each in network.named_parameters():
        if (momentum := state.get(f"{name}/momentum")) is not None:
            optimiser.state[each]["momentum_buffer"] = torch.empty_like(each).copy_(torch.from_numpy(momentum))
    return list(map(float, state["/losses"]))
