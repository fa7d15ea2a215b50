"""The processes that train together under torchrun. Without it, a team of one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import torch
import torch.distributed as distributed
from torch import nn

PATIENCE = timedelta(hours=24)  # the others wait while the first reads photos and compares stops


@dataclass(frozen=True)
class Team:
    rank: int = 0
    size: int = 1
    gpu: int | None = None

    @property
    def device(self) -> torch.device:
        return torch.device("cpu" if self.gpu is None else f"cuda:{self.gpu}")

    @property
    def half(self) -> torch.dtype | None:
        """The 16-bit type that is faster here than 32 bits, if one is."""
        if self.gpu is not None:
            return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
        return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None

    def describe(self) -> str:
        name = "CPU" if self.gpu is None else torch.cuda.get_device_name(self.gpu)
        return f"{self.size} × {name}, {str(self.half or torch.float32).removeprefix('torch.')}"

    def share(self, value: Any = None) -> Any:
        """The first process's value, for all."""
        box = [value]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def mean(self, value: float) -> float:
        total = torch.tensor(value)
        if self.size > 1:
            distributed.all_reduce(total)
        return total.item() / self.size

    def parallel(self, network: nn.Module) -> nn.Module:
        return nn.parallel.DistributedDataParallel(network) if self.size > 1 else network


@contextmanager
def joined() -> Iterator[Team]:
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    gpu = int(os.environ.get("LOCAL_RANK", 0)) % cards if cards else None
    if gpu is not None:
        torch.cuda.set_device(gpu)
    if not distributed.is_torchelastic_launched():
        yield Team(gpu=gpu)
        return
    distributed.init_process_group("cpu:gloo,cuda:nccl" if cards else "gloo", timeout=PATIENCE)
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size(), gpu)
    finally:
        distributed.destroy_process_group()
