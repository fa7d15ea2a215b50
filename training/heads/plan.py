"""Which heads a store's photos allow, with their labels and word vectors."""

import hashlib

import numpy as np

from training.data.words import word_vectors
from training.job import Job
from training.recipe import Recipe

PICTURES_AN_ITERATION, PICTURES_A_THING, MOST_PICTURES = 5, 40, 4000
DISH_VIEWS = 4
STEP_COST = 1.0  # in the meter's units


class HeadPlan:
    """Made before the backbone is trained, so that a missing text model stops the training at once."""

    def __init__(self, job: Job, recipe: Recipe) -> None:
        singles = {photo.product for photo in job.photos} if recipe.heads else set()
        pictured = singles.union(*(each.products for each in job.mixtures)) if singles else singles
        things = [each for each in job.things if pictured.intersection(each.codes)]
        looks = [each.products for each in job.appearances if singles.intersection(each.products)]
        dishes = {codes: job.ingredients_of(codes) for codes in looks if job.ingredients_of(codes)}
        self.things = things if len(things) > 1 else []
        self.dishes = dishes if len(dishes) > 1 else {}
        self.ingredients = list(dict.fromkeys(name for names in self.dishes.values() for name in names))
        names = [*(each.name for each in self.things), *self.ingredients]
        vectors = word_vectors(names) if names else np.zeros((0, 0), np.float32)
        self.thing_words, self.ingredient_words = np.split(vectors, [len(self.things)])

        usual = PICTURES_AN_ITERATION * recipe.heads
        most = min(MOST_PICTURES, 2 * usual)
        self.pictures = min(most, max(usual, PICTURES_A_THING * len(things))) if self.things else 0
        codes = {code for each in self.dishes for code in each}
        self.dish_pictures = min(most, DISH_VIEWS * sum(photo.product in codes for photo in job.photos))
        heads = 2 * bool(self.things) + bool(self.dishes)
        self.work = 1.25 * (self.pictures + self.dish_pictures) + heads * STEP_COST * recipe.heads
        mixtures = [(each.id, each.products) for each in job.mixtures]
        self.key = hashlib.sha256(repr((self.things, self.dishes, mixtures)).encode()).hexdigest()[:16]
