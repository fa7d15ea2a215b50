"""How probabilities and recent sales become a ranking and tiles."""

import numpy as np
import pytest

from kiosk.selling import state
from models.classifier.classifier import Appearance, fit_classifier
from models.classifier.descriptors import Moments
from models.ranking import MAX_TILES, Ranker

PEARS = tuple(f"pear {number}" for number in range(24))
APPEARANCES = [
    *(Appearance((code,), {}, kind="pear") for code in PEARS),
    Appearance(("banana", "organic banana"), {}, kind="banana"),
    Appearance(("quince",), {}, kind="quince"),
    Appearance(("tofu",), {}),
    Appearance(("rice",), {}),
]
CLASSIFIER = fit_classifier(APPEARANCES, [], Moments())


def rank(pears, others, sales=None):
    """Rank with the pears' probabilities, and those of bananas, quince, tofu and rice."""
    return Ranker(CLASSIFIER, sales or {}).rank(np.array([*pears, *others]))


def test_the_screen_has_room_for_as_many_tiles_as_count_towards_being_sure():
    assert state.MAX_TILES == MAX_TILES


def test_varieties_share_one_tile_with_the_likeliest_first():
    ranking, tiles = rank(np.linspace(0.02, 0.03, 24), [0.05, 0.25, 0.02, 0.01])
    assert tiles == (PEARS[::-1], ("quince",), ("banana", "organic banana"), ("tofu",))
    assert [code for code, _probability in ranking[:2]] == ["pear 23", "quince"]
    assert sum(probability for _code, probability in ranking) == pytest.approx(0.92)


def test_a_variety_that_the_camera_makes_clear_is_one_tap():
    _ranking, tiles = rank([0.7] + [0.01] * 23, [0.01, 0.03, 0.02, 0])
    assert tiles == (PEARS[:1], PEARS[1:], ("quince",), ("tofu",))


def test_a_variety_that_sales_make_clear_is_one_tap():
    sales = dict.fromkeys(PEARS, 10) | {"pear 7": 900}
    _ranking, tiles = rank([0.04] * 24, [0.01, 0.01, 0.01, 0.01], sales)
    assert tiles[0] == ("pear 7",)
    assert len(tiles[1]) == 23


def test_sales_do_not_hide_a_new_variety_that_the_camera_is_sure_of():
    _ranking, tiles = rank([0.97, 0.002] + [0] * 22, [0.01, 0.01, 0, 0], {"pear 1": 100_000})
    assert tiles[0] == ("pear 0",)


def test_look_alikes_stand_side_by_side_with_the_better_seller_first():
    _ranking, tiles = rank([0] * 24, [0.9, 0.05, 0.01, 0], {"banana": 4, "organic banana": 6})
    assert tiles[:3] == (("organic banana",), ("banana",), ("quince",))
