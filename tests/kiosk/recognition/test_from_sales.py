from datetime import timedelta

import pytest

from hardware.printers.printer import PrintResult
from kiosk.demo.goods import empty_platter
from kiosk.recognition import from_sales
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.from_sales import judge, learn_from_sales
from kiosk.storage.ledger.entries import record_void
from kiosk.storage.photos import ExampleSource, read_examples
from kiosk.storage.sale_photos import expire_sale_photos
from models.recogniser import Prediction
from testkit.photos import scene
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, TRUFFLE, product
from testkit.sales import sell


@pytest.fixture
def fitter(store, backbone):
    return Fitter(store, backbone)


def learned(fitter):
    learn_from_sales(fitter)
    return {each.batch: (each.product, each.source) for each in read_examples(fitter.store)}


def test_honest_sales_are_learned_and_the_rest_are_not(store, fitter):
    honest, organic = sell(store, APPLE, scene("apple", 1)), sell(store, ORGANIC_BANANA, scene("banana"))
    cheaper, dearer = sell(store, CARROT, scene("apple", 2)), sell(store, TRUFFLE, scene("apple", 3))
    covered = sell(store, APPLE, empty_platter())
    record_void(store, sell(store, APPLE, scene("apple", 4)))
    sell(store, APPLE, scene("apple", 5), PrintResult.FAILED)
    sell(store, APPLE, None)
    sell(store, APPLE, scene("apple", 6), minutes_ago=0)  # may yet be voided
    assert learned(fitter) == {
        honest: (APPLE.code, ExampleSource.SALE),
        organic: (ORGANIC_BANANA.code, ExampleSource.SALE),
        cheaper: (CARROT.code, ExampleSource.DOUBTFUL),
        dearer: (TRUFFLE.code, ExampleSource.DOUBTFUL),
        covered: (APPLE.code, ExampleSource.DOUBTFUL),
    }
    assert fitter.update_classifier().photos.sum() == 2

    expire_sale_photos(store, store.today() + timedelta(days=30))
    assert learned(fitter).keys() == {honest, organic}  # and no sale is read twice


def test_memory_is_bounded(store, fitter, monkeypatch):
    monkeypatch.setattr(from_sales, "KEPT", {ExampleSource.SALE: 2, ExampleSource.DOUBTFUL: 2})
    cheats = [sell(store, CARROT, scene("apple", seed), minutes_ago=20 - seed) for seed in range(4)]
    for seed in range(4, 8):
        sell(store, BANANA, scene("banana", seed))
    kept = learned(fitter)
    assert [sale for sale, (code, _) in kept.items() if code == CARROT.code] == cheats[-2:]
    assert len(kept) == 4


@pytest.mark.parametrize(
    ("chosen", "verdict"),
    [
        (BANANA, ExampleSource.SALE),
        (CARROT, ExampleSource.DOUBTFUL),
        (AVOCADO, ExampleSource.DOUBTFUL),
        (product("5", "Shoots", "2.50", "500g"), ExampleSource.SALE),
    ],
)
def test_a_second_guess_is_believed_only_if_it_costs_the_shopper_more(chosen, verdict):
    seen = Prediction(((APPLE.code, 0.5), (chosen.code, 0.4)), 0.95, False, False)
    assert judge(chosen, seen, [chosen.code], {each.code: each for each in PRODUCTS}) is verdict
