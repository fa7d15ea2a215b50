"""A platter on which the camera sees two kinds of goods."""

import pytest

from kiosk.selling import events as ev
from kiosk.selling.view import Stage
from testkit.products import APPLE, CARROT, PRODUCTS, product

PARTS = tuple(ev.PlatterPart(seen.code, 0.9, (0, 0, 1, 1)) for seen in (APPLE, CARROT))
SOUP_PACK = product("5000", "Soup pack", "0.99", recipe="carrot; leek")


def see_mixed(machine, settled=True):
    recognition = ev.RecognitionResult(
        ((CARROT.code, 0.5), (APPLE.code, 0.4)), tiles=((CARROT.code,), (APPLE.code,)), parts=PARTS
    )
    machine.send(ev.Recognised(machine.state.load_seq, settled, recognition))


@pytest.fixture
def mixed(machine):
    """Return the machine with apples and carrots on the platter."""
    machine.weigh(1000)
    see_mixed(machine)
    return machine


def test_the_shopper_can_go_on_and_the_sale_is_flagged(mixed):
    assert (mixed.view.stage, mixed.view.mixed.parts) == (Stage.MIXED, PARTS)
    assert mixed.tap(CARROT) == []
    mixed.send(ev.MixedAccepted(mixed.view.load_seq - 1))
    assert mixed.view.stage is Stage.MIXED
    mixed.send(ev.MixedAccepted(mixed.view.load_seq))
    assert mixed.view.stage is Stage.CHOOSING
    assert mixed.buy(CARROT).mixed == PARTS


def test_taking_one_kind_off_ends_it_but_covering_one_does_not(mixed):
    mixed.weigh(1100, stable=False)
    mixed.weigh(1000)
    mixed.see(CARROT)
    assert mixed.view.stage is Stage.MIXED
    mixed.weigh(600)
    mixed.see(CARROT)
    assert mixed.buy(CARROT).mixed == ()


def test_going_on_holds_for_one_load_only(mixed):
    mixed.send(ev.MixedAccepted(mixed.view.load_seq))
    mixed.weigh(1500)
    see_mixed(mixed)
    assert mixed.view.stage is Stage.MIXED


def test_a_tap_before_the_weight_settles_does_not_slip_past(machine):
    machine.weigh(1000, stable=False)
    see_mixed(machine, settled=False)
    assert machine.view.stage is Stage.CHOOSING
    machine.tap(CARROT)
    machine.weigh(1000)
    assert (machine.sales, machine.view.stage) == ([], Stage.MIXED)


def test_a_product_with_a_recipe_is_not_flagged(mixed):
    mixed.send(ev.CatalogChanged((*PRODUCTS, SOUP_PACK)))
    mixed.send(ev.MixedAccepted(mixed.view.load_seq))
    assert mixed.buy(SOUP_PACK).mixed == ()
