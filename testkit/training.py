"""Drawn photos of three products, and a training that takes seconds."""

import random

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from kiosk.storage.catalog import read_products
from testkit.photos import save_scenes
from testkit.products import APPLE, BANANA, CARROT
from training.config import Layers, TrainConfig

DRAWN = {APPLE.code: "apple", BANANA.code: "banana", CARROT.code: "carrot"}  # the drawing of each product
SHORT_TRAINING = TrainConfig(iterations=4, batch_size=4, checkpoints=2, head_iterations=0)
CLASSIFIER_TRAINING = TrainConfig(layers=Layers.CLASSIFIER, iterations=4, head_iterations=0)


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
    return teach(Fitter.for_live_model(store, threads=1), label_photos(folder, read_products(store)), "test")


def train(store, *sources, config=SHORT_TRAINING, **callbacks):
    """Train in this process. The imports are late, so that tests without torch can use this module."""
    from kiosk.retraining.run import retrain
    from training.distributed import DistributedEnv

    return retrain(store, sources, config, DistributedEnv(), "test", **callbacks)
