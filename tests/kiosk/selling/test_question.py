from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.selling import events as ev
from kiosk.selling.view import Stage
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, TOMATO, TRUFFLE, product

CHEAP_APPLE = product("3002", "Cooking apples", "0.99")


@pytest.fixture
def apples(counter):
    counter.send(ev.CatalogChanged((*PRODUCTS, CHEAP_APPLE), {APPLE.code: "apple", CHEAP_APPLE.code: "apple"}))
    counter.weigh(1000)
    counter.be_sure_of([APPLE], known=(*PRODUCTS, CHEAP_APPLE))
    return counter


def test_a_much_cheaper_key_gets_one_question_and_is_then_sold_and_flagged(apples):
    tap = ev.Tapped(apples.view.offer(CARROT.code), "en")
    assert apples.send(tap) == apples.send(tap) == []  # a double tap is no answer
    apples.wait(120)
    assert (apples.view.stage, apples.view.question.seen) == (Stage.ASKING, APPLE.code)
    assert apples.buy(CARROT).cheaper_choice == ev.CheaperChoice(APPLE, 0.97, Decimal("3.00"))


def test_a_shopper_who_corrects_the_choice_is_not_flagged(apples):
    apples.tap(CARROT)
    assert apples.buy(APPLE).cheaper_choice is None


def test_leaving_the_question_does_not_escape_the_flag(apples):
    apples.tap(CARROT)
    apples.send(ev.QuestionDismissed())
    assert apples.view.stage is Stage.CHOOSING
    assert apples.buy(AVOCADO, 1).cheaper_choice.seen == APPLE


@pytest.mark.parametrize("chosen", [CHEAP_APPLE, BANANA, replace(CARROT, price=Decimal("2.70"))])
def test_none_within_a_kind_or_for_a_price_that_is_not_much_lower(apples, chosen):
    apples.change(chosen)
    assert apples.buy(chosen).cheaper_choice is None


@pytest.mark.parametrize(
    "sight",
    [
        {"seen": [APPLE], "probability": 0.85},
        {"seen": [APPLE], "known": [APPLE]},
        {"seen": [APPLE, TRUFFLE]},
    ],
    ids=["unsure", "the camera does not know carrots", "torn between two kinds"],
)
def test_none_unless_the_camera_is_confident_and_knows_both(counter, sight):
    counter.weigh(500)
    counter.be_sure_of(**sight)
    assert counter.buy(CARROT).cheaper_choice is None


def test_the_cheapest_look_alike_is_what_a_choice_is_compared_with(counter):
    counter.send(ev.CatalogChanged(PRODUCTS, {BANANA.code: "banana", ORGANIC_BANANA.code: "banana"}))
    counter.weigh(5000)
    counter.be_sure_of([ORGANIC_BANANA, BANANA])
    counter.change(replace(TOMATO, price=Decimal("4.00")))
    assert counter.buy(TOMATO).cheaper_choice is None


def test_other_goods_end_the_question(apples):
    apples.tap(CARROT)
    apples.weigh(300)
    assert apples.view.question is None
    assert apples.buy(CARROT).cheaper_choice is None
