"""Drawn photos of three products, and a training that takes seconds."""

import random

from kiosk.learning.fitting import Fitter
from kiosk.learning.folders import label_photos
from kiosk.learning.teaching import teach
from kiosk.storage.catalog import read_products
from tests.helpers import APPLE, BANANA, CARROT, save_scenes
from training.config import Layers, TrainConfig

DRAWN = {APPLE.code: "apple", BANANA.code: "banana", CARROT.code: "carrot"}  # the drawing of each product
SHORT_TRAINING = TrainConfig(iterations=4, batch_size=4, checkpoints=2, head_iterations=0)
CLASSIFIER_ALONE = TrainConfig(layers=Layers.CLASSIFIER, iterations=4, head_iterations=0)


def draw_photos(folder, per_product=6, shuffled=False):
    """Fill a folder with a subfolder of photos for each drawn product. `shuffled` puts them in random subfolders."""
    scenes = [(code, seed) for code in DRAWN for seed in range(per_product)]
    labels = [code for code, _ in scenes]
    if shuffled:
        random.Random(0).shuffle(labels)
    for label, (code, seed) in zip(labels, scenes, strict=True):
        # Photos of single pieces would all be near-duplicates.
        save_scenes(folder / label, DRAWN[code], [seed], pieces=2 + seed % 2)
    return folder


def teach_folder(store, folder):
    return teach(Fitter.live(store, threads=1), label_photos(folder, read_products(store)), "test")


def train(store, *sources, recipe=SHORT_TRAINING, **callbacks):
    """Train in this process. The imports are late, so that tests without torch can use this module."""
    from kiosk.retraining.run import retrain
    from training.distributed import DistributedEnv

    return retrain(store, sources, recipe, DistributedEnv(), "test", **callbacks)
