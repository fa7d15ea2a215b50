"""Data-parallel training under torchrun. Without torchrun, the world is one process."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
from torch import distributed, nn

# The workers wait while the primary process reads the photos and evaluates checkpoints.
COLLECTIVE_TIMEOUT = timedelta(hours=24)


@dataclass(frozen=True)
class DistributedEnv:
    """This process's place among those that train together, and its device."""

    rank: int = 0
    world_size: int = 1
    gpu: int | None = None

    @property
    def is_primary(self) -> bool:
        """Whether this is the process that reads the store and saves the results."""
        return self.rank == 0

    @property
    def device(self) -> torch.device:
        return torch.device("cpu" if self.gpu is None else f"cuda:{self.gpu}")

    @property
    def amp_dtype(self) -> torch.dtype | None:
        """The 16-bit type for mixed precision, or None where float32 is faster."""
        if self.gpu is not None:
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None

    def describe(self) -> str:
        """Return a text such as "2 × CPU, float32"."""
        device = "CPU" if self.gpu is None else torch.cuda.get_device_name(self.gpu)
        dtype = str(self.amp_dtype or torch.float32).removeprefix("torch.")
        return f"{self.world_size} × {device}, {dtype}"

    def broadcast(self, value: Any = None) -> Any:
        """Return the primary process's value in every process."""
        values = [value]
        if self.world_size > 1:
            distributed.broadcast_object_list(values)
        return values[0]

    def mean(self, value: float) -> float:
        """Return the mean of all processes' values."""
        total = torch.tensor(value)
        if self.world_size > 1:
            distributed.all_reduce(total)
        return total.item() / self.world_size

    def wrap(self, network: nn.Module) -> nn.Module:
        """Return the network in a form that averages its gradients over the processes."""
        return nn.parallel.DistributedDataParallel(network) if self.world_size > 1 else network


@contextmanager
def init_distributed() -> Iterator[DistributedEnv]:
    """Choose this process's GPU, if there is one, and join torchrun's process group, if there is one."""
    gpu = None
    if torch.cuda.is_available():
        gpu = int(os.environ.get("LOCAL_RANK", 0)) % torch.cuda.device_count()
        torch.cuda.set_device(gpu)
    if not distributed.is_torchelastic_launched():
        yield DistributedEnv(gpu=gpu)
        return
    backend = "gloo" if gpu is None else "cpu:gloo,cuda:nccl"
    distributed.init_process_group(backend, timeout=COLLECTIVE_TIMEOUT)
    try:
        yield DistributedEnv(distributed.get_rank(), distributed.get_world_size(), gpu)
    finally:
        distributed.destroy_process_group()
