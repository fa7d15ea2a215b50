"""The pictures that heads learn from, and their grids by the trained backbone."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone.preprocess import Pixels
from models.backbone.session import Backbone
from models.classifier.scenery import Random
from training.data.augment import augmented
from training.data.compose import composed, whole_view
from training.files import Arrays
from training.job import Photo, Shot
from training.progress import Meter, Step

# The shares of pictures. The rest are composed.
REAL_MIXTURES, SINGLES = 0.3, 0.3
# How many pieces a composed picture has, of how many things, and how often.
LAYOUTS = {(1, 1): 0.1, (2, 1): 0.15, (3, 1): 0.1, (2, 2): 0.4, (3, 2): 0.1, (3, 3): 0.1, (4, 4): 0.05}

Picture = tuple[Pixels, Collection[int]]  # with its labels


@dataclass(frozen=True)
class Platters:
    singles: Mapping[int, Sequence[Photo]]  # by thing
    mixtures: Sequence[tuple[Shot, Collection[int]]] = ()

    def draw(self, random: Random) -> Picture:
        if self.mixtures and (not self.singles or random.random() < REAL_MIXTURES):
            photo, labels = self.mixtures[int(random.integers(len(self.mixtures)))]
            return whole_view(photo.pixels(), random), labels
        if random.random() < SINGLES:
            (thing,) = things = self._things(1, random)
            return (whole_view if random.random() < 0.6 else augmented)(self._photo(thing, random), random), things
        return self.compose(*list(LAYOUTS)[random.choice(len(LAYOUTS), p=list(LAYOUTS.values()))], random)

    def compose(self, pieces: int, kinds: int, random: Random) -> Picture:
        things = self._things(kinds, random)
        return composed([self._photo(things[at % len(things)], random) for at in range(pieces)], random), things

    def _things(self, count: int, random: Random) -> list[int]:
        return list(map(int, random.permutation(list(self.singles))[:count]))

    def _photo(self, thing: int, random: Random) -> Pixels:
        return self.singles[thing][int(random.integers(len(self.singles[thing])))].pixels()


def dish_view(photo: Pixels, number: int, random: Random) -> Pixels:
    """The first is the photo as it is."""
    return photo if not number else whole_view(photo, random) if number % 2 else augmented(photo, random, 0)


def grids_of(
    backbone: Backbone, pictures: Iterable[Callable[[Random], Picture]], labels: int, seed: int, meter: Meter
) -> Arrays:
    """Each picture is drawn with dice of its own, so that the order of the threads does not matter."""
    numbered = list(enumerate(pictures))
    data = {
        "inputs": np.empty((len(numbered), 7, 7, 768), np.float16),
        "labels": np.zeros((len(numbered), labels), bool),
    }

    def fill(item: tuple[int, Callable[[Random], Picture]]) -> None:
        row, draw = item
        pixels, own = draw(np.random.default_rng([seed, row]))
        data["inputs"][row], data["labels"][row, list(own)] = backbone.embed(pixels).grid, True

    for _ in meter.map(Step.HEADS, fill, numbered, 1):
        pass
    return data
