"""Drawn photos of three products, trainings that take seconds, and copies of a trained store."""

import os
import random
import shutil
from contextlib import closing
from pathlib import Path
from unittest.mock import patch

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import label_photos
from kiosk.recognition.teaching import teach
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import read_products
from kiosk.storage.paths import StorePaths
from kiosk.storage.store import Store
from models.siglip import files as siglip
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products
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


def train(store, *sources, config=SHORT_TRAINING, **options):
    """Train in this process. The imports are late, so that tests without torch can use this module."""
    from kiosk.retraining.run import retrain
    from training import trainer
    from training.distributed import DistributedEnv

    # Where the backbone stays as it was, its export is checked on fewer photos, which saves seconds.
    check_photos = trainer.EXPORT_CHECK_PHOTOS if config.layers.stages else 3
    with patch.object(trainer, "EXPORT_CHECK_PHOTOS", check_photos), patch.dict(os.environ):
        os.environ.pop(siglip.VARIABLE, None)  # the second network is the teacher
        return retrain(store, sources, config, DistributedEnv(), "test", **options)


def live_recogniser(store):
    return Fitter.for_live_model(store, threads=1).build_recogniser()


def first_suggestion(recogniser, drawing):
    """Return the code of the best product for a picture of this drawing that no test has taught."""
    code, _probability = recogniser.recognise(scene(drawing, seed=99, pieces=3)).ranking[0]
    return code


def create_store(folder, products=PRODUCTS):
    """Create a store for a fixture that a whole module shares. Use it in a `with` statement."""
    store = Store.create(folder, new_settings_text("eu", "Test Market"))
    add_products(store, *products)
    return closing(store)


def clone_store(source, folder):
    """Copy the folder of a closed store for one test to change, and open it. Use it in a `with` statement."""

    def copy_file(old, new):
        # The backbone is large, and never changes.
        return os.link(old, new) if Path(old).name == "backbone.onnx" else shutil.copy2(old, new)

    shutil.copytree(source, folder, copy_function=copy_file)
    StorePaths(folder).origin_state.unlink(missing_ok=True)  # or it would know itself for a copy
    return closing(Store(folder))
