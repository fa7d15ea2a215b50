"""The network at one stop, run as the kiosk would run it: in ONNX Runtime, on the views that teaching uses."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone.session import Floats
from models.classifier.moments import Descriptors
from models.classifier.views import VIEWS
from training.bench import Bench
from training.data.looks import descriptors
from training.files import Arrays, stacked
from training.job import Photo, Split
from training.prior import refitted_classes
from training.progress import Meter, Step


@dataclass(frozen=True)
class Candidate:
    weights: Mapping[str, Floats]  # those that differ from the pretrained ones
    shifts: Floats  # of each class that has photos
    views: Descriptors  # of each trained photo
    features: Floats  # of each held-out one
    textures: Floats

    def arrays(self) -> Arrays:
        return {f"/{name}": each for name, each in vars(self).items() if name != "weights"} | dict(self.weights)

    @classmethod
    def of(cls, arrays: Arrays) -> "Candidate":
        weights = {name: each for name, each in arrays.items() if not name.startswith("/")}
        return cls(weights, **{name[1:]: each for name, each in arrays.items() if name not in weights})


class TrainedStages:
    """Only they are run, on the looks that were kept. `cost` is that of one view."""

    def __init__(self, bench: Bench, weights: Mapping[str, Floats], meter: Meter, cost: float) -> None:
        self._bench, self._weights, self._meter, self._cost = bench, weights, meter, cost
        self._piece = bench.cut.after({**bench.weights, **weights})

    def candidate(self, split: Split, shifts: Floats) -> Candidate:
        def as_it_is(photo: Photo) -> Arrays:
            return self._piece(self._bench.looks.taught_view(photo, 0)["inputs"])

        trained = self.see(split.trained, Step.COMPARING)
        held_out = stacked(list(self._meter.map(Step.COMPARING, as_it_is, split.held_out, self._cost)))
        classes = refitted_classes(self._bench.weights, np.vstack([*trained["before"]]), np.vstack([*trained["after"]]))
        weights = {**self._weights, **classes}
        return Candidate(weights, shifts, trained["views"], held_out["feature"], held_out["texture"])

    def see(self, photos: Sequence[Photo], step: Step) -> Arrays:
        """Each photo's `views`, and their features `before` and `after` training."""

        def see(photo: Photo) -> Arrays:
            looks = self._bench.looks.taught_views(photo)
            seen = [self._piece(look["inputs"]) for look in looks]
            before, after = (np.stack([each["feature"] for each in side]) for side in (looks, seen))
            return {"views": descriptors(seen), "before": before, "after": after}

        return stacked(list(self._meter.map(step, see, photos, VIEWS * self._cost)))
