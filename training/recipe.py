"""What someone who trains can choose. It imports nothing heavy, so that the command line can."""

from dataclasses import dataclass, replace
from enum import StrEnum


class Layers(StrEnum):
    CLASSIFIER = "classifier"
    LAST_STAGE = "last-stage"
    TWO_STAGES = "two-stages"
    ALL = "all"

    @property
    def stages(self) -> int:
        """How many of the backbone's four are trained, from the last."""
        return {Layers.CLASSIFIER: 0, Layers.LAST_STAGE: 1, Layers.TWO_STAGES: 2, Layers.ALL: 4}[self]


@dataclass(frozen=True)
class Recipe:
    layers: Layers = Layers.LAST_STAGE
    iterations: int = 0  # 0: by the number of photos
    batch: int = 32  # views an iteration, over all processes
    rate: float = 0.01
    bags: float = 0.2  # the share of fresh views that are drawn into a bag
    stops: int = 3  # iteration counts that are compared; each is twice the one before
    heads: int = 400  # iterations for each head; 0 for no heads
    most_photos: int = 4000  # the rest are only taught to the result
    seed: int = 0

    def for_photos(self, count: int) -> "Recipe":
        return replace(self, iterations=self.iterations or min(max(40, count * 6 // self.batch), 120))

    @property
    def stop_iterations(self) -> list[int]:
        return sorted({max(1, self.iterations >> halvings) for halvings in range(self.stops)})
