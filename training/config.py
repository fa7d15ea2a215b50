"""The options of a training. This module imports nothing heavy, so that the command line can show their defaults."""

from dataclasses import dataclass, replace
from enum import StrEnum

# Unless they are given, the iterations are enough for this many epochs, within these limits.
DEFAULT_EPOCHS = 6
MIN_DEFAULT_ITERATIONS = 40
MAX_DEFAULT_ITERATIONS = 80


class Layers(StrEnum):
    """The part of the recogniser that SGD changes."""

    CLASSIFIER = "classifier"
    LAST_STAGE = "last-stage"
    TWO_STAGES = "two-stages"
    ALL = "all"

    @property
    def stages(self) -> int:
        """How many of the backbone's four stages are trained, counted from the last."""
        return {Layers.CLASSIFIER: 0, Layers.LAST_STAGE: 1, Layers.TWO_STAGES: 2, Layers.ALL: 4}[self]


@dataclass(frozen=True, kw_only=True)
class TrainConfig:
    """The hyperparameters of one training."""

    layers: Layers = Layers.LAST_STAGE
    iterations: int = 0  # 0 chooses them by the number of photos
    batch_size: int = 32  # over all processes
    lr: float = 0.01
    bag_probability: float = 0.2  # that an augmented view is drawn into a bag
    checkpoints: int = 2  # how many are compared; each comes after twice the iterations of the one before
    head_iterations: int = 400  # for each head; 0 trains no heads
    max_photos: int = 4000  # for SGD; any others are only taught to the result
    seed: int = 0

    def for_photo_count(self, count: int) -> "TrainConfig":
        """Return this config with its iterations chosen for so many photos, unless they were given."""
        if self.iterations:
            return self
        iterations = count * DEFAULT_EPOCHS // self.batch_size
        return replace(self, iterations=min(max(MIN_DEFAULT_ITERATIONS, iterations), MAX_DEFAULT_ITERATIONS))

    @property
    def checkpoint_iterations(self) -> list[int]:
        """The iterations after which the network is evaluated, in order."""
        return sorted({max(1, self.iterations // 2**halvings) for halvings in range(self.checkpoints)})

    def as_options(self) -> dict[str, str | int | float]:
        """Return the values under the names of the command's options, as a manifest records them."""
        return {
            "layers": self.layers,
            "iterations": self.iterations,
            "batch": self.batch_size,
            "rate": self.lr,
            "bags": self.bag_probability,
            "stops": self.checkpoints,
            "heads": self.head_iterations,
            "most_photos": self.max_photos,
            "seed": self.seed,
        }
