"""What the recogniser that a fitter builds can do before any teaching, and how it gets over damaged caches."""

import shutil
import sqlite3
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from kiosk.demo.goods import empty_platter
from kiosk.recognition.fitting import Fitter, cache_name
from kiosk.recognition.teaching import forget
from kiosk.storage.photos import find_best_photos, read_examples
from models.errors import ModelError
from models.recogniser import Recogniser
from testkit.damage import DAMAGE, flip_bit
from testkit.photos import scene
from testkit.products import APPLE, BANANA, CARROT, ORGANIC_BANANA, add_products, product


def ranked_codes(fitter, drawing, sales=None):
    recogniser = Recogniser(fitter.backbone, fitter.update_classifier(), recent_sales=sales or {})
    return [code for code, _ in recogniser.recognise(scene(drawing)).ranking]


def predict_tomato(fitter):
    return Recogniser(fitter.backbone, fitter.update_classifier()).recognise(scene("tomato"))


def classifier_file(fitter):
    return fitter.store.paths.classifier_cache(cache_name(fitter.backbone.version))


# Before any teaching


def test_a_price_list_is_enough_to_recognise_goods(fitter):
    assert ranked_codes(fitter, "apple")[0] == APPLE.code
    assert ranked_codes(fitter, "banana")[:2] == [BANANA.code, ORGANIC_BANANA.code]
    prediction = fitter.build_recogniser().recognise(scene("carrot"))
    assert (prediction.ranking[0][0], prediction.unsure, prediction.in_bag) == (CARROT.code, False, False)
    assert 0.9 < sum(probability for _, probability in prediction.ranking) <= 1.0001


def test_an_empty_platter_gives_an_unsure_ranking(fitter):
    prediction = fitter.build_recogniser().recognise(empty_platter())
    assert prediction.unsure
    assert len(prediction.ranking) >= 4


def test_recent_sales_break_a_tie_but_do_not_overrule_the_camera(fitter):
    winter_shoots = product("101", "冬笋", "31.60")
    lei_shoots = product("102", "雷笋", "19.80")
    add_products(fitter.store, winter_shoots, lei_shoots)
    assert ranked_codes(fitter, "banana", {ORGANIC_BANANA.code: 30})[0] == ORGANIC_BANANA.code
    codes = ranked_codes(fitter, "bamboo-shoot", {lei_shoots.code: 30})
    assert codes.index(lei_shoots.code) < codes.index(winter_shoots.code)
    assert ranked_codes(fitter, "apple", {CARROT.code: 100_000})[0] == APPLE.code


def test_bags_are_detected_in_real_photos(fitter, shared):
    recogniser = fitter.build_recogniser()

    def share_in_bag(folder):
        paths = sorted((shared / "data/bags" / folder).rglob("*.jpg"))[::20]
        return np.mean([recogniser.recognise(np.asarray(Image.open(path))).in_bag for path in paths])

    assert share_in_bag("train-bagged") > 0.8
    assert share_in_bag("train-loose") < 0.1


# Damage


@pytest.mark.parametrize("damage", [DAMAGE["deleted"], lambda file: file.write_bytes(b"rubbish" * 1000)])
def test_the_whole_cache_is_made_again(taught_fitter, damage):
    before = predict_tomato(taught_fitter)
    for file in taught_fitter.store.paths.cache.rglob("*.*"):
        damage(file)
    assert predict_tomato(Fitter(taught_fitter.store, taught_fitter.backbone)) == before


def test_a_damaged_classifier_is_fitted_again(taught_fitter):
    before = predict_tomato(taught_fitter)
    for damage in ("0xFF", "one bit", "cut"):
        DAMAGE[damage](classifier_file(taught_fitter))
        assert predict_tomato(taught_fitter) == before, damage


def test_damaged_features_are_embedded_again(taught_fitter):
    before = predict_tomato(taught_fitter)
    features = taught_fitter.store.paths.feature_cache(cache_name(taught_fitter.backbone.version))
    with closing(sqlite3.connect(features)) as connection:
        (total,) = connection.execute("SELECT sum FROM sums").fetchone()
    end_of_sum = total[-800:]  # short enough to lie in one page of the file
    flip_bit(features, features.read_bytes().index(end_of_sum) + 1)
    classifier_file(taught_fitter).unlink()
    assert predict_tomato(taught_fitter) == before


def test_a_damaged_list_of_best_photos_is_made_again(taught_fitter):
    file = taught_fitter.store.paths.best_photos
    before = file.read_bytes()
    flip_bit(file)
    taught_fitter.update_classifier()
    assert file.read_bytes() == before


def test_a_damaged_example_is_left_out_until_it_is_put_back_or_taught_again(taught_fitter, teach_photos):
    store = taught_fitter.store
    before = predict_tomato(taught_fitter)
    damaged = find_best_photos(store)[APPLE.code]
    files = [store.paths.example_photo(example.id) for example in read_examples(store)]
    missing = next(file for file in files if file != damaged)
    missing_content = missing.read_bytes()
    flip_bit(damaged)
    missing.unlink()
    assert find_best_photos(store)[APPLE.code] not in (damaged, missing)
    shutil.rmtree(store.paths.cache)
    assert taught_fitter.update_classifier().lda.photos.sum() == 1

    missing.write_bytes(missing_content)
    assert taught_fitter.update_classifier().lda.photos.sum() == 2

    assert teach_photos().added == 1
    assert predict_tomato(taught_fitter) == before

    missing.unlink()
    assert forget(store, [str(missing)], "test") == 1


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_result_that_is_not_a_number_raises_an_error(taught_fitter):
    classifier = taught_fitter.update_classifier()
    broken = replace(classifier, lda=replace(classifier.lda, centre=classifier.lda.centre * np.nan))
    with pytest.raises(ModelError, match="not a number"):
        Recogniser(taught_fitter.backbone, broken).recognise(scene("apple"))
