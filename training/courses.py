"""The two things that SGD can learn for the recogniser: its backbone's last stages, or its classifier alone."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from torch import Tensor, cosine_similarity
from torch.nn.functional import cross_entropy

from models.backbone.session import Floats, in_parallel
from models.classifier.classifier import Classifier
from models.classifier.moments import Descriptors
from models.classifier.views import VIEWS
from training.data.augment import augmented
from training.data.looks import Looks
from training.files import Arrays, stacked
from training.job import Photo
from training.networks.convnext import STAGES, LastStages
from training.networks.discriminant import Discriminant, describe
from training.recipe import Recipe
from training.sgd import Batch, place_in_epoch
from training.team import Team

FRESH = 0.5  # the share of views that are drawn anew; the others are those that teaching uses
# The taught classifier is already right on its own photos, so a sharp cross-entropy has nothing to teach.
SOFT, SHARP = 5, 20
PULL = 4  # of a view towards its class
KEEP = 2  # of the pretrained feature, on which products without photos depend
STAGE_PACE = 0.2  # each stage learns this much slower than the one after it


@dataclass(frozen=True)
class Syllabus:
    """All that a process needs in order to help."""

    recipe: Recipe
    photos: Sequence[Photo]
    classes: NDArray[np.int64]  # each photo's row of the classifier's directions
    views: Descriptors  # photo, view, descriptor
    taught: Classifier  # fitted on these photos by the pretrained network

    def draw(self, number: int) -> tuple[int, np.random.Generator]:
        """A photo's place, and the dice for its view."""
        epoch, turn = divmod(number, len(self.photos))
        seed = self.recipe.seed
        return place_in_epoch(number, len(self.photos), seed), np.random.default_rng([seed, epoch, turn + 1])

    def taught_view(self, random: np.random.Generator) -> int:
        return int(random.integers(VIEWS if self.recipe.bags else VIEWS - 1))


class StagesCourse:
    """The classifier stays as it was taught, and the features move to it. It is fitted anew afterwards."""

    def __init__(self, syllabus: Syllabus, weights: Mapping[str, Floats], looks: Looks, team: Team) -> None:
        self.network = LastStages(weights, syllabus.recipe.layers.stages)
        self._classifier = Discriminant(syllabus.taught).requires_grad_(False).to(team.device)
        self._syllabus, self._looks = syllabus, looks

    def batch(self, draws: Sequence[int]) -> Arrays:
        return stacked(list(in_parallel(self._sample, draws)))

    def loss(self, outputs: tuple[Tensor, Tensor], batch: Batch) -> Tensor:
        cosines: Tensor = self._classifier(describe(*outputs))
        own = cosines.gather(1, batch["class"][:, None]).mean()
        kept = cosine_similarity(outputs[0], batch["feature"]).mean()
        return cross_entropy(SOFT * cosines, batch["class"]) + PULL * (1 - own) + KEEP * (1 - kept)

    def pace(self, parameter: str) -> float:
        part, number, _ = parameter.split(".", 2)
        return STAGE_PACE ** (STAGES - 1 - int(number) if part == "stages" else STAGES * (part == "stem"))

    def _sample(self, draw: int) -> Arrays:
        syllabus, looks = self._syllabus, self._looks
        at, random = syllabus.draw(draw)
        if random.random() < FRESH:
            look = looks.at(augmented(syllabus.photos[at].pixels(), random, syllabus.recipe.bags))
        else:
            look = looks.taught_view(syllabus.photos[at], syllabus.taught_view(random))
        return look | {"class": syllabus.classes[at]}


class ClassifierCourse:
    def __init__(self, syllabus: Syllabus) -> None:
        self.network = Discriminant(syllabus.taught)
        self._syllabus = syllabus

    def batch(self, draws: Sequence[int]) -> Arrays:
        syllabus = self._syllabus
        return stacked(
            [
                {"inputs": syllabus.views[at, syllabus.taught_view(random)], "class": syllabus.classes[at]}
                for at, random in map(syllabus.draw, draws)
            ]
        )

    def loss(self, outputs: Tensor, batch: Batch) -> Tensor:
        return cross_entropy(SHARP * outputs, batch["class"])

    def pace(self, parameter: str) -> float:
        return 1


def shifts_of(syllabus: Syllabus, turns: Floats) -> Floats:
    """How far each class's mean must move for its direction to turn so."""
    taught = syllabus.taught
    means = np.stack([syllabus.views[syllabus.classes == row].mean((0, 1)) for row in range(len(turns))])
    lengths = np.linalg.norm((means - taught.centre) @ taught.whitening.T, axis=1, keepdims=True)
    return np.linalg.solve(taught.whitening, (turns * lengths).T).T.astype(np.float32)
