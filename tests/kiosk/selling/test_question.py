"""The question that a shopper is asked when the choice is much cheaper than what the camera sees."""

from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.selling import events as ev
from kiosk.selling.view import Stage
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, PRODUCTS, TOMATO, TRUFFLE, product

CHEAP_APPLE = product("3002", "Cooking apples", "0.99")


@pytest.fixture
def apples(machine):
    """Return the machine with a kilogram on the platter that the camera is sure is apples."""
    machine.send(ev.CatalogChanged((*PRODUCTS, CHEAP_APPLE), {APPLE.code: "apple", CHEAP_APPLE.code: "apple"}))
    machine.weigh(1000)
    machine.see_for_sure([APPLE], known=(*PRODUCTS, CHEAP_APPLE))
    return machine


def test_a_much_cheaper_choice_gets_one_question_and_is_then_sold_and_flagged(apples):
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
def test_no_question_within_a_kind_or_for_a_price_that_is_not_much_lower(apples, chosen):
    apples.change_product(chosen)
    assert apples.buy(chosen).cheaper_choice is None


@pytest.mark.parametrize(
    "camera",
    [
        {"seen": [APPLE], "probability": 0.85},
        {"seen": [APPLE], "known": [APPLE]},
        {"seen": [APPLE, TRUFFLE]},
    ],
    ids=["unsure", "the camera does not know carrots", "torn between two kinds"],
)
def test_no_question_unless_the_camera_is_confident_and_knows_both(machine, camera):
    machine.weigh(500)
    machine.see_for_sure(**camera)
    assert machine.buy(CARROT).cheaper_choice is None


def test_the_cheapest_look_alike_is_what_a_choice_is_compared_with(machine):
    machine.send(ev.CatalogChanged(PRODUCTS, {BANANA.code: "banana", ORGANIC_BANANA.code: "banana"}))
    machine.weigh(5000)
    machine.see_for_sure([ORGANIC_BANANA, BANANA])
    machine.change_product(replace(TOMATO, price=Decimal("4.00")))
    assert machine.buy(TOMATO).cheaper_choice is None


def test_the_question_is_asked_although_none_of_two_dozen_varieties_is_likely(machine):
    pears = [product(str(code), f"Pears {code}", f"{code}.00") for code in range(3, 27)]
    machine.send(ev.CatalogChanged((CARROT, *pears), dict.fromkeys([pear.code for pear in pears], "pear")))
    machine.weigh(1000)
    machine.see_for_sure(pears)
    machine.tap(CARROT)
    assert list(machine.view.seen_kind.products) == pears
    assert machine.buy(CARROT).cheaper_choice.at_stake == Decimal("2.01")


def test_other_goods_end_the_question(apples):
    apples.tap(CARROT)
    apples.weigh(300)
    assert apples.view.question is None
    assert apples.buy(CARROT).cheaper_choice is None
