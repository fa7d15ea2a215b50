"""Measures how far a training is, and estimates the time that is left."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from models.backbone import parallel_map

Item = TypeVar("Item")
Result = TypeVar("Result")

MIN_SECONDS_FOR_ESTIMATE = 5.0  # the speed of the first seconds is misleading


class TrainPhase(StrEnum):
    """What a training is doing. The values are stored in the store's status file."""

    READING = "reading"
    EMBEDDING = "looking"
    TRAINING = "training"
    EVALUATING = "comparing"
    HEADS = "heads"
    EXPORTING = "exporting"


@dataclass(frozen=True)
class TrainProgress:
    """One report of progress. The field names are the keys of the store's status file."""

    step: TrainPhase
    share: float = 0  # of the whole training that is done, from 0 to 1
    seconds_left: float | None = None


ProgressCallback = Callable[[TrainProgress], None]


class ProgressMeter:
    """Counts work and reports it. One unit of work is one pass of a picture through the whole backbone."""

    def __init__(self, on_progress: ProgressCallback) -> None:
        self._on_progress = on_progress
        self._started = time.monotonic()
        self._done = 0.0
        self._remaining = 0.0

    def set_remaining(self, work: float) -> None:
        self._remaining = work

    def add_remaining(self, work: float) -> None:
        self._remaining += work

    def advance(self, phase: TrainPhase, work: float) -> None:
        """Count work as done, and report."""
        self._done += work
        self._remaining = max(0, self._remaining - work)
        elapsed = time.monotonic() - self._started
        seconds_left = None
        if self._done and elapsed > MIN_SECONDS_FOR_ESTIMATE:
            seconds_left = elapsed / self._done * self._remaining
        share = self._done / max(1, self._done + self._remaining)
        self._on_progress(TrainProgress(phase, share, seconds_left))

    def map(
        self, phase: TrainPhase, function: Callable[[Item], Result], items: Iterable[Item], work_per_item: float = 1
    ) -> Iterator[Result]:
        """Apply a function to the items on all cores, and report after each one."""
        for result in parallel_map(function, items):
            self.advance(phase, work_per_item)
            yield result
