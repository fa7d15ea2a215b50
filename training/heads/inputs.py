"""What the mixed-platter head and the photo-search head learn from: pictures of platters, and their labels' words."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.backbone import Backbone, Floats
from models.classifier.classifier import Prompts
from models.classifier.image_text import mean_vector
from models.heads.grid import GRID_SIZE
from models.images import Pixels
from training.arrays import Arrays
from training.data.augment import augment, compose_platter, jitter
from training.data.dataset import PhotoFile, Teacher
from training.heads.base import CHANNELS
from training.progress import ProgressMeter, TrainPhase


class Sample(NamedTuple):
    """A picture and the indices of the labels that it shows."""

    pixels: Pixels
    labels: Collection[int]


Sampler = Callable[[np.random.Generator], Sample]


class PlatterLayout(NamedTuple):
    """What a composed platter holds."""

    pieces: int
    labels: int


P_REAL_MIXTURE = 0.3  # if there are photos of mixed platters
P_SINGLE_PHOTO = 0.3  # of the other samples; the rest are composed
P_JITTER = 0.6  # of the single photos; the rest are fully augmented
LAYOUT_PROBABILITIES = {
    PlatterLayout(pieces=1, labels=1): 0.1,
    PlatterLayout(pieces=2, labels=1): 0.15,
    PlatterLayout(pieces=3, labels=1): 0.1,
    PlatterLayout(pieces=2, labels=2): 0.4,
    PlatterLayout(pieces=3, labels=2): 0.1,
    PlatterLayout(pieces=3, labels=3): 0.1,
    PlatterLayout(pieces=4, labels=4): 0.05,
}


@dataclass(frozen=True)
class PlatterSampler:
    """Draws pictures of platters that hold one kind of goods or several."""

    photos_by_label: Mapping[int, Sequence[PhotoFile]]
    mixed_photos: Sequence[tuple[PhotoFile, Collection[int]]] = ()

    def sample(self, rng: np.random.Generator) -> Sample:
        """Return a real mixed platter, a single photo or a composed platter."""
        if self.mixed_photos and (not self.photos_by_label or rng.random() < P_REAL_MIXTURE):
            photo, labels = self.mixed_photos[int(rng.integers(len(self.mixed_photos)))]
            return jittered_sample(photo, labels, rng)
        if rng.random() < P_SINGLE_PHOTO:
            (label,) = self._choose_labels(1, rng)
            transform = jitter if rng.random() < P_JITTER else augment
            return Sample(transform(self._choose_photo(label, rng), rng), [label])
        layouts = list(LAYOUT_PROBABILITIES)
        chosen = rng.choice(len(layouts), p=list(LAYOUT_PROBABILITIES.values()))
        return self.compose(layouts[chosen], rng)

    def compose(self, layout: PlatterLayout, rng: np.random.Generator) -> Sample:
        """Return a platter that is composed of single photos."""
        labels = self._choose_labels(layout.labels, rng)
        photos = [self._choose_photo(labels[piece % len(labels)], rng) for piece in range(layout.pieces)]
        return Sample(compose_platter(photos, rng), labels)

    def _choose_labels(self, count: int, rng: np.random.Generator) -> list[int]:
        return [int(label) for label in rng.permutation(list(self.photos_by_label))[:count]]

    def _choose_photo(self, label: int, rng: np.random.Generator) -> Pixels:
        photos = self.photos_by_label[label]
        return photos[int(rng.integers(len(photos)))].load()


def jittered_sample(photo: PhotoFile, labels: Collection[int], rng: np.random.Generator) -> Sample:
    """Return a view of a photo that keeps all of its goods."""
    return Sample(jitter(photo.load(), rng), labels)


def embed_samples(
    backbone: Backbone, samplers: Sequence[Sampler], label_count: int, seed: int, meter: ProgressMeter
) -> Arrays:
    """Draw one picture from each sampler, and return their grids and labels as a head's data."""
    grids = np.empty((len(samplers), GRID_SIZE, GRID_SIZE, CHANNELS), np.float16)
    labels = np.zeros((len(samplers), label_count), bool)

    def fill(row: int) -> None:
        rng = np.random.default_rng([seed, row])  # one of its own, so that the order of the threads does not matter
        sample = samplers[row](rng)
        grids[row] = backbone.embed(sample.pixels).grid
        labels[row, list(sample.labels)] = True

    for _ in meter.map(TrainPhase.HEADS, fill, range(len(samplers))):
        pass
    return {"inputs": grids, "labels": labels}


def word_vectors(teacher: Teacher, labels: Sequence[Prompts]) -> Floats:
    """Return a unit vector for each label, by the second network's text tower."""
    vectors = teacher.load_text_vectors(set().union(*labels))
    return np.array([mean_vector(prompts, vectors) for prompts in labels], np.float32)
