"""How far a training is, and how long it will take."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import TypeVar

from models.backbone.session import in_parallel

Item = TypeVar("Item")
Result = TypeVar("Result")

SETTLING = 5.0  # seconds of work before the pace is believed


class Step(StrEnum):
    READING = "reading"
    LOOKING = "looking"
    TRAINING = "training"
    COMPARING = "comparing"
    HEADS = "heads"
    EXPORTING = "exporting"


@dataclass(frozen=True)
class Status:
    step: Step
    share: float = 0
    seconds_left: float | None = None


Watch = Callable[[Status], None]


class Meter:
    """Work is counted in passes of one view through the whole network."""

    def __init__(self, watch: Watch) -> None:
        self._watch = watch
        self._started = time.monotonic()
        self._done = self._left = 0.0

    def expect(self, work: float) -> None:
        """All that is left from now on."""
        self._left = work

    def count(self, step: Step, work: float) -> None:
        self._done += work
        self._left = max(0, self._left - work)
        spent = time.monotonic() - self._started
        seconds = spent / self._done * self._left if self._done and spent > SETTLING else None
        self._watch(Status(step, self._done / max(1, self._done + self._left), seconds))

    def map(self, step: Step, do: Callable[[Item], Result], items: Iterable[Item], work: float) -> Iterator[Result]:
        """On all cores. `work` is that of one item."""
        for result in in_parallel(do, items):
            self.count(step, work)
            yield result
