"""The warning of mixed platters in a store that has neither taught nor trained."""

import csv
from dataclasses import replace

import numpy as np
import pytest

from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos
from kiosk.recognition.second_network import SecondNetworkFitter
from models.heads.grid import bounding_box
from models.images import load_photo
from models.siglip.encoders import ImageEncoder
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, product, with_settings
from testkit.training import teach_folder

pytestmark = pytest.mark.slow

APPLE_AND_CARROT = scene("apple", pieces=2, other="carrot")


@pytest.fixture
def recogniser_of(backbone, second_network):
    return lambda store: Fitter(store, backbone, SecondNetworkFitter(store, ImageEncoder())).build_recogniser()


def test_two_kinds_of_produce_are_named_where_they_lie(store, recogniser_of):
    recogniser = recogniser_of(store)
    boxes = {part.product: bounding_box(part.heatmap) for part in recogniser.recognise(APPLE_AND_CARROT).mixed}
    assert boxes.keys() == {APPLE.code, CARROT.code}
    assert boxes[APPLE.code][0] < 0.3 < boxes[CARROT.code][0]
    assert recogniser.recognise(scene("banana", pieces=3)).mixed == ()


def test_the_warning_can_be_switched_off(make_store, recogniser_of):
    store = make_store(edit=with_settings(camera={"warn_of_mixed": False}))
    assert recogniser_of(store).recognise(APPLE_AND_CARROT).mixed == ()


def test_a_product_with_several_ingredients_is_not_mixed(make_store, recogniser_of):
    fruit_basket = product(CARROT.code, "Carrots", "1", recipe="carrot; apple")
    assert recogniser_of(make_store(products=[APPLE, fruit_basket])).recognise(APPLE_AND_CARROT).mixed == ()


def test_a_taught_mixture_of_no_kind_is_not_mixed(make_store, recogniser_of, tmp_path):
    lunch_box = product("88", "Offer of the week", "1")
    store = make_store(products=[APPLE, BANANA, CARROT, lunch_box])
    save_scenes(tmp_path / "photos" / lunch_box.code, "apple", range(1, 6), pieces=2, other="carrot")
    teach_folder(store, tmp_path / "photos")
    recogniser = recogniser_of(store)
    vector, region_vectors = recogniser.second_network.encoder.embed_with_regions(APPLE_AND_CARROT)
    embedding = recogniser.backbone.embed(APPLE_AND_CARROT)
    prediction = recogniser.rank(replace(embedding, image_vector=vector, region_vectors=region_vectors))
    assert prediction.ranking[0][0] == lunch_box.code
    assert prediction.mixed == ()


def test_real_mixed_platters_are_warned_of_and_bagged_fruit_is_not(shared, make_store, recogniser_of):
    produce = {"potato", "courgette"}
    extra = [product(str(code), name, "1") for code, name in enumerate(sorted(produce), 1)]
    recogniser = recogniser_of(make_store(products=[*PRODUCTS, *extra]))
    with (shared / "data/mixed/labels.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == "train"]
    mixed = [shared / "data/mixed" / row["photo"] for row in rows if produce <= set(row["labels"].split(";"))]

    def share_warned(paths):
        return np.mean([bool(recogniser.recognise(load_photo(path)).mixed) for path in paths])

    assert share_warned(mixed[:8]) > 0.8
    assert share_warned(find_photos(shared / "data/bags/train-bagged")[::50]) == 0
