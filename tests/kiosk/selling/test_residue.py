"""Residue: no shopper pays for what another left on the platter, and nobody's own first piece is tared."""

from decimal import Decimal

import pytest

from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage
from testkit.machine import MachineDriver
from testkit.products import TOMATO, product

GINGER = product("5", "Ginger", "20.00")


@pytest.fixture
def dirty():
    """Return the machine with a scale that can be zeroed, and 10 g left on it."""
    machine = MachineDriver(can_zero=True, products=(GINGER, TOMATO))
    machine.weigh(10)
    return machine


def test_the_next_shopper_does_not_pay_for_residue_and_sees_it_as_a_tare(dirty):
    dirty.weigh(110)
    assert (str(dirty.view.net), str(dirty.view.tare)) == ("0.100", "0.010")
    quote = dirty.buy(GINGER).quote
    assert (str(quote.total), str(quote.tare), quote.tare_source) == ("2.00", "0.010", "residue")


def test_residue_is_shown_with_a_request_to_wipe_and_never_zeroed_unasked(dirty):
    dirty.wait(120)
    view = dirty.view
    assert (str(view.net), view.notice, view.may_zero, dirty.effects) == ("0.010", Notice.WIPE_PLATTER, True, [])
    assert dirty.send(ev.ZeroRequested()) == [ev.ZeroScale()]


def test_the_zero_key_never_zeroes_goods(dirty):
    for reading in (8, False), (110, False), (110, True):
        dirty.weigh(*reading)
        assert dirty.send(ev.ZeroRequested()) == []


def test_a_wiped_platter_has_no_tare(dirty):
    dirty.weigh(0)
    dirty.weigh(110)
    assert dirty.buy(GINGER).quote.tare is None


def test_residue_comes_off_beside_the_packaging(dirty):
    dirty.weigh(630)
    assert str(dirty.buy(TOMATO).quote.net) == "0.500"


def test_residue_is_not_part_of_a_containers_sticker(dirty):
    dirty.weigh(133)
    assert dirty.send(ev.ContainerWeighed(Decimal("0.133"), "en")) == [ev.PrintSticker(Decimal(123), "en")]
    assert dirty.view.net == 0


def test_residue_is_not_taken_off_again_under_the_scales_own_tare(dirty):
    dirty.weigh(100, True, Flag.NET)
    assert str(dirty.buy(GINGER).quote.net) == "0.100"


def test_a_first_piece_too_light_to_sell_becomes_residue_when_it_is_abandoned(dirty):
    dirty.weigh(0)
    dirty.weigh(26)
    dirty.wait(20)
    assert dirty.view.notice is Notice.TOO_LIGHT
    dirty.wait(15)
    assert (dirty.view.stage, dirty.view.notice) == (Stage.IDLE, Notice.WIPE_PLATTER)
    dirty.weigh(126)
    assert str(dirty.buy(GINGER).quote.total) == "2.00"


@pytest.fixture
def clean():
    """Return the machine with an empty platter."""
    machine = MachineDriver(products=(GINGER, TOMATO))
    machine.weigh(0)
    return machine


@pytest.mark.parametrize("left", [11, 26, 39])
@pytest.mark.parametrize("is_sold", [True, False], ids=["after a sale", "after a shopper gave up"])
def test_what_a_lifted_load_leaves_is_residue_at_once(clean, left, is_sold):
    clean.weigh(500)
    if is_sold:
        clean.buy(TOMATO)
    clean.weigh(200, stable=False)
    clean.weigh(left)
    clean.weigh(left + 100)
    quote = clean.buy(GINGER).quote
    assert (str(quote.total), quote.residue * 1000) == ("2.00", left)


@pytest.mark.parametrize(
    "load",
    [[(500,), (45,)], [(None, None, Flag.OVER_CAPACITY)]],
    ids=["lifted in two steps", "too heavy to weigh"],
)
def test_any_lifted_load_leaves_residue(clean, load):
    for reading in load:
        clean.weigh(*reading)
    clean.weigh(38)
    clean.weigh(138)
    assert str(clean.buy(GINGER).quote.total) == "2.00"


def test_the_container_tare_of_a_lifted_load_does_not_stay_with_its_residue(clean):
    clean.weigh(623)
    clean.send(ev.ContainerKeyed("01236"))
    clean.weigh(26)
    clean.weigh(326)
    assert str(clean.buy(GINGER).quote.net) == "0.300"


@pytest.mark.parametrize(
    "before",
    [[], [(180, False)], [(500, True), (0, True)]],
    ids=["put down gently", "pressed by the hand", "after another's load"],
)
def test_a_first_piece_on_an_empty_platter_is_not_tared(clean, before):
    for reading in before:
        clean.weigh(*reading)
    clean.weigh(26)
    for grams in 38, 50, 126:
        clean.wait(1.5)
        clean.weigh(grams)
    quote = clean.buy(GINGER).quote
    assert (str(quote.net), quote.tare) == ("0.126", None)


@pytest.mark.parametrize("seconds", [2.5, 10, 29])
@pytest.mark.parametrize("added", [[126], [38, 50, 126]], ids=["at once", "one by one"])
def test_goods_added_to_a_light_piece_that_has_lain_there_are_weighed_again(clean, seconds, added):
    clean.weigh(26)
    clean.wait(seconds)
    for grams in added:
        clean.weigh(grams)
    assert (clean.buy(GINGER), clean.view.notice) == (None, Notice.CLEAR_PLATTER)
    clean.weigh(0)
    clean.weigh(100)
    assert str(clean.buy(GINGER).quote.total) == "2.00"


def test_a_light_piece_that_is_jogged_does_not_look_new(clean):
    for _ in range(3):
        clean.weigh(26)
        clean.wait(1)
        clean.weigh(30, stable=False)
    clean.weigh(126)
    assert clean.buy(GINGER) is None


def test_a_light_piece_beside_residue_is_not_charged_however_long_it_lies(clean):
    for grams in 500, 26, 52:
        clean.weigh(grams)
    clean.wait(60)
    clean.weigh(152)
    assert clean.buy(GINGER) is None


def test_a_light_container_may_wait_to_be_filled(clean):
    clean.weigh(26)
    clean.wait(5)
    clean.send(ev.ContainerWeighed(Decimal("0.026"), None))
    clean.wait(5)
    clean.weigh(126)
    assert str(clean.buy(GINGER).quote.total) == "2.00"


def test_a_keyed_sticker_does_not_excuse_a_light_piece(clean):
    clean.weigh(26)
    clean.wait(5)
    clean.send(ev.ContainerKeyed("01236"))
    clean.weigh(249)
    assert clean.buy(GINGER) is None


def test_a_tray_may_wait_to_be_filled(clean):
    clean.send(ev.PackingChanged(ev.Packing(GINGER.code, Decimal(12))))
    clean.weigh(12)
    clean.wait(5)
    clean.weigh(112)
    clean.wait(1)
    assert [str(sale.quote.total) for sale in clean.sales] == ["2.00"]


def test_a_first_piece_beside_residue_is_not_tared(clean):
    for grams in 500, 14, 36, 114:
        clean.weigh(grams)
    assert str(clean.buy(GINGER).quote.net) == "0.100"


def test_residue_that_adds_up_to_a_sellable_weight_must_be_cleared(clean):
    for grams in 500, 26, 526, 50, 150:
        clean.weigh(grams)
    assert (clean.buy(GINGER), clean.view.notice) == (None, Notice.CLEAR_PLATTER)


def test_what_a_lifted_pack_leaves_must_be_cleared_as_it_may_be_a_tray(clean):
    clean.send(ev.PackingChanged(ev.Packing(GINGER.code, Decimal(12))))
    for grams in 500, 12, 112:
        clean.weigh(grams)
    clean.wait(1)
    assert (clean.sales, clean.view.notice) == ([], Notice.CLEAR_PLATTER)
