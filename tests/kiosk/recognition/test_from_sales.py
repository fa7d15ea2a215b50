"""Which photos of sales are learned, which wait for staff, and how many are kept."""

from datetime import timedelta

import pytest

from hardware.printers.printer import PrintResult
from kiosk.demo.goods import empty_platter
from kiosk.recognition import from_sales
from kiosk.recognition.from_sales import judge_choice, learn_from_sales
from kiosk.storage.ledger import record_void
from kiosk.storage.photos import ExampleSource, read_examples
from kiosk.storage.sale_photos import expire_sale_photos
from models.recogniser import Prediction
from testkit.damage import flip_bit
from testkit.photos import scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, TRUFFLE, product
from testkit.sales import sell


def learn(fitter):
    """Learn from sales, and return the product and source of each example by its sale's id."""
    learn_from_sales(fitter)
    return {example.batch: (example.product, example.source) for example in read_examples(fitter.store)}


def test_honest_sales_are_learned_and_doubtful_ones_wait_until_they_expire(store, fitter):
    honest = sell(store, APPLE, scene("apple", 1))
    organic = sell(store, ORGANIC_BANANA, scene("banana"))
    cheaper = sell(store, CARROT, scene("apple", 2))
    implausible = sell(store, TRUFFLE, scene("apple", 3))
    without_goods = sell(store, APPLE, empty_platter())
    assert learn(fitter) == {
        honest: (APPLE.code, ExampleSource.SALE),
        organic: (ORGANIC_BANANA.code, ExampleSource.SALE),
        cheaper: (CARROT.code, ExampleSource.DOUBTFUL),
        implausible: (TRUFFLE.code, ExampleSource.DOUBTFUL),
        without_goods: (APPLE.code, ExampleSource.DOUBTFUL),
    }
    assert fitter.update_classifier().lda.photos.sum() == 2

    expire_sale_photos(store, store.today() + timedelta(days=30))
    assert learn(fitter).keys() == {honest, organic}  # and no sale is read twice


def test_voided_failed_photoless_and_very_recent_sales_are_not_learned(store, fitter):
    record_void(store, sell(store, APPLE, scene("apple", 4)))
    sell(store, APPLE, scene("apple", 5), PrintResult.FAILED)
    sell(store, APPLE, None)
    sell(store, APPLE, scene("apple", 6), minutes_ago=0)  # it may yet be voided
    assert learn(fitter) == {}


def test_a_damaged_sale_photo_is_not_learned_and_later_ones_are(store, fitter):
    sell(store, APPLE, scene("apple", 1))
    flip_bit(*store.paths.find_sale_photos())
    later = sell(store, APPLE, scene("apple", 2))
    assert list(learn(fitter)) == [later]


def test_a_product_keeps_a_limited_number_of_photos_from_sales(store, fitter, monkeypatch):
    monkeypatch.setattr(from_sales, "MAX_PHOTOS_PER_PRODUCT", {ExampleSource.SALE: 2, ExampleSource.DOUBTFUL: 2})
    doubtful_sales = [sell(store, CARROT, scene("apple", seed), minutes_ago=20 - seed) for seed in range(4)]
    for seed in range(4, 8):
        sell(store, BANANA, scene("banana", seed))
    examples = learn(fitter)
    assert [sale for sale, (code, _) in examples.items() if code == CARROT.code] == doubtful_sales[-2:]
    assert len(examples) == 4


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        pytest.param(BANANA, ExampleSource.SALE, id="dearer"),
        pytest.param(CARROT, ExampleSource.DOUBTFUL, id="cheaper"),
        pytest.param(AVOCADO, ExampleSource.DOUBTFUL, id="by the piece"),
        pytest.param(product("5", "Shoots", "2.50", "500g"), ExampleSource.SALE, id="dearer by the kilogram"),
    ],
)
def test_the_second_suggestion_is_believed_only_if_it_costs_the_shopper_more(chosen, expected):
    assert judge_second_suggestion(chosen, tiles=((APPLE.code,), (chosen.code,))) is expected


def test_a_cheaper_variety_is_believed_unless_photos_of_another_rule_it_out():
    cooking_apples = product("5", "Cooking apples", "0.50")
    tiles = ((APPLE.code, cooking_apples.code),)
    assert judge_second_suggestion(cooking_apples, tiles, probability=0.001) is ExampleSource.SALE
    assert judge_second_suggestion(cooking_apples, tiles, taught=[APPLE.code]) is ExampleSource.SALE
    assert judge_second_suggestion(cooking_apples, tiles, 0.001, taught=[APPLE.code]) is ExampleSource.DOUBTFUL


def judge_second_suggestion(chosen, tiles, probability=0.4, taught=()):
    ranking = ((APPLE.code, 0.5), (chosen.code, probability))
    prediction = Prediction(ranking, p_in_catalog=0.95, unsure=False, in_bag=False, tiles=tiles)
    return judge_choice(chosen, prediction, [chosen.code], {product.code: product for product in PRODUCTS}, taught)
