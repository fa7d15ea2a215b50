"""Drawn photos of three products, and a training that takes seconds."""

import random

from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import label_photos
from kiosk.learning.teaching import teach
from kiosk.storage.catalog import read_products
from tests.helpers import APPLE, BANANA, CARROT, save_scenes
from training.recipe import Layers, Recipe

DRAWN = {APPLE.code: "apple", BANANA.code: "banana", CARROT.code: "carrot"}
SHORT = Recipe(iterations=4, batch=4, stops=2, heads=0)
CLASSIFIER_ALONE = Recipe(Layers.CLASSIFIER, iterations=4, heads=0)


def draw_photos(folder, each=6, shuffled=False):
    """Several pieces a photo, as single ones would all be near-duplicates."""
    drawn = [(drawing, seed) for drawing in DRAWN.values() for seed in range(each)]
    codes = [code for code in DRAWN for _ in range(each)]
    if shuffled:
        random.Random(0).shuffle(codes)
    for code, (drawing, seed) in zip(codes, drawn, strict=True):
        save_scenes(folder / code, drawing, [seed], pieces=2 + seed % 2)
    return folder


def teach_folder(store, folder):
    return teach(Fitter.live(store, threads=1), label_photos(folder, read_products(store)), "test")


def train(store, *folders, recipe=SHORT, **more):
    from kiosk.retraining.run import retrain
    from training.team import Team

    return retrain(store, folders, recipe, Team(), "test", **more)
