"""What the ingredient head learns from: views of trays, and what the second network sees in each of their regions."""

import math
from collections.abc import Sequence

import numpy as np

from models.backbone import Backbone, Floats
from models.classifier.augment import relight
from models.heads.grid import GRID_SIZE, sigmoid
from models.heads.ingredients import ingredient_logits
from models.images import network_input
from training.arrays import Array, Arrays
from training.data.dataset import PhotoFile, Teacher
from training.distillation import TEACHER_COST
from training.heads.base import CHANNELS
from training.heads.inputs import word_vectors
from training.progress import ProgressMeter, TrainPhase

PROMPTS = ("a dish with {}.", "pieces of {}.")
# Their mean is taken off each ingredient's text vector. Otherwise any region with food would fit every ingredient.
COMMON_FOODS = (
    *("rice", "noodles", "bread", "potato", "beef", "chicken", "fish", "egg", "cheese", "beans"),
    *("nuts", "lettuce", "tomato", "onion", "pepper", "mushroom", "apple", "orange", "berries", "sauce"),
)


def ingredient_vectors(teacher: Teacher, names: Sequence[str]) -> Floats:
    """Return each ingredient's text vector, less the mean of common foods."""
    prompts = [{prompt.format(name): 1.0 for prompt in PROMPTS} for name in (*names, *COMMON_FOODS)]
    ingredients, common_foods = np.split(word_vectors(teacher, prompts), [len(names)])
    centred: Floats = ingredients - common_foods.mean(0)
    return centred


def region_targets(
    teacher: Teacher, photos: Sequence[PhotoFile], vectors: Floats, is_in_recipe: Array, meter: ProgressMeter
) -> Floats:
    """Return the probability that each region of each photo shows each ingredient (photos, regions, ingredients).

    It is 0 for an ingredient that is not in the photo's recipe. `is_in_recipe` has a row for each photo.
    """

    def find_ingredients(photo: PhotoFile) -> Floats:
        _, region_vectors = teacher.encoder.embed_with_regions(photo.load())
        return sigmoid(ingredient_logits(region_vectors, vectors))

    seen = np.stack(list(meter.map(TrainPhase.HEADS, find_ingredients, photos, TEACHER_COST)))
    targets: Floats = (seen * is_in_recipe[:, None]).astype(np.float32)
    return targets


def embed_trays(
    backbone: Backbone, photos: Sequence[PhotoFile], targets: Floats, dishes: Array, count: int, meter: ProgressMeter
) -> Arrays:
    """Return the head's data for so many views: each photo as it is, then each turned once, and so on.

    A view is never cropped, as it must show all that its targets say.
    """
    grids = np.empty((count, GRID_SIZE, GRID_SIZE, CHANNELS), np.float16)
    region_labels = np.empty((count, *targets.shape[1:]), np.float32)
    side = math.isqrt(targets.shape[1])

    def fill(index: int) -> None:
        turns, row = divmod(index, len(photos))
        view = _turn(network_input(photos[row].load()), turns)
        if turns:
            view = relight(view, np.random.default_rng(index))
        grids[index] = backbone.embed(view).grid
        region_labels[index] = _turn(targets[row].reshape(side, side, -1), turns).reshape(targets.shape[1:])

    for _ in meter.map(TrainPhase.HEADS, fill, range(count)):
        pass
    return {
        "inputs": grids,
        "labels": region_labels.max(1),
        "region_labels": region_labels,
        "class": np.resize(dishes, count),
    }


def _turn(square: Array, turns: int) -> Array:
    """Turn the first two axes by so many quarters, and mirror them after an odd number."""
    turned = np.rot90(square, turns)
    return np.ascontiguousarray(np.fliplr(turned) if turns % 2 else turned)
