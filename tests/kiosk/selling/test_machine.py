from dataclasses import replace
from decimal import Decimal

import pytest

from hardware.printers.printer import PrinterStatus, PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.units import Per
from kiosk.selling.view import Stage
from testkit.machine import MachineDriver
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, TOMATO, TRUFFLE


def test_one_load_gives_one_label_even_with_a_piece_sale_between(counter):
    counter.weigh(200)
    assert counter.buy(APPLE)
    assert not counter.buy(BANANA)
    assert counter.view.notice is Notice.ALREADY_LABELLED
    assert counter.buy(AVOCADO, 2)
    assert counter.void()
    counter.weigh(400)
    assert not counter.buy(BANANA)
    counter.weigh(0, False)
    counter.weigh(400)
    assert not counter.buy(BANANA)
    counter.weigh(0)
    counter.weigh(400)
    assert counter.buy(BANANA)


@pytest.mark.parametrize("grams", [0, 300])
def test_a_double_tap_prints_once_however_fast_the_printer(counter, grams):
    counter.weigh(grams)
    tap = ev.Tapped(counter.view.offer(AVOCADO.code, 2), "en")
    assert counter.send(tap)
    assert not counter.send(tap)
    counter.send(ev.SaleFinished("a", PrintResult.PRINTED))
    assert not counter.send(tap)
    assert not counter.send(ev.VoidRequested("a"))


def test_goods_that_lay_there_at_the_start_must_come_off_first():
    counter = MachineDriver()
    counter.weigh(500)
    assert (counter.view.stage, counter.view.notice) == (Stage.STOPPED, Notice.CLEAR_PLATTER)
    assert not counter.buy(APPLE)


def test_a_silent_scale_shows_no_weight_and_recovers(counter):
    counter.weigh(100)
    tap = ev.Tapped(counter.view.offer(APPLE.code), "en")
    counter.now += 1.1
    assert not counter.send(tap)
    assert (counter.view.weight, counter.view.notice) == (None, Notice.SCALE_UNAVAILABLE)
    assert not counter.buy(AVOCADO, 1)
    counter.weigh(100)
    assert not counter.buy(APPLE)
    counter.weigh(0)
    counter.weigh(100)
    assert counter.buy(APPLE)


def test_a_tap_waits_for_the_weight(counter):
    counter.weigh(1250, False)
    assert not counter.tap(BANANA)
    assert counter.view.pending_code == BANANA.code
    counter.weigh(1236)
    assert [str(sale.quote.total) for sale in counter.sales] == ["6.58"]


def test_but_not_for_ever(counter):
    counter.weigh(1250, False)
    counter.tap(BANANA)
    counter.wait(3.2)
    assert counter.view.notice is Notice.NOT_SETTLED
    counter.weigh(1236)
    assert counter.sales == []


@pytest.mark.parametrize("between", [[(2, False)], [(0, True)], []])
def test_a_tap_does_not_outlive_its_load(counter, between):
    counter.weigh(60, False)
    counter.tap(TRUFFLE)
    for reading in between:
        counter.weigh(*reading)
    counter.weigh(62 if between else 700)
    assert counter.sales == []


def test_a_tap_does_not_wait_on_a_scale_that_hides_a_moving_weight(counter):
    counter.weigh(None, False, Flag.MOTION)
    counter.tap(TRUFFLE)
    counter.weigh(700)
    assert (counter.sales, counter.view.notice) == ([], Notice.NOT_SETTLED)


def test_a_tile_with_an_old_weight_does_not_sell(counter):
    counter.weigh(1000)
    shown = counter.view.offer(APPLE.code)
    counter.weigh(1004)
    assert not counter.send(ev.Tapped(shown, "en"))


@pytest.mark.parametrize(
    ("change", "notice"),
    [
        ({"price": Decimal("0.49")}, Notice.PRICE_CHANGED),
        ({"price": Decimal("9.99")}, Notice.PRICE_CHANGED),
        ({"per": Per.JIN}, Notice.PRICE_CHANGED),
        ({"sold_out": True}, Notice.OFF_SALE),
        ({"on_sale": False}, Notice.OFF_SALE),
    ],
)
@pytest.mark.parametrize("is_steady", [True, False], ids=["tapped late", "waiting for the weight"])
def test_a_tile_that_the_catalog_has_outdated_does_not_sell(counter, change, notice, is_steady):
    counter.weigh(1000, is_steady)
    tap, news = ev.Tapped(counter.view.offer(APPLE.code), "en"), ev.CatalogChanged((replace(APPLE, **change),))
    for event in (news, tap) if is_steady else (tap, news):
        counter.send(event)
    counter.weigh(1000)
    assert (counter.sales, counter.view.notice) == ([], notice)


def test_a_price_that_the_checkout_finds_changed_is_shown_and_then_sold(counter):
    counter.weigh(1000)
    counter.tap(APPLE)
    counter.send(ev.SaleOutdated(replace(APPLE, price=Decimal("0.49"))))
    assert counter.view.notice is Notice.PRICE_CHANGED
    assert str(counter.buy(APPLE).quote.total) == "0.49"


def test_wrong_unit_stops_selling_but_grams_are_kilograms(counter):
    counter.weigh(1000, unit="lb")
    assert (counter.view.weight, counter.view.notice) == (None, Notice.WRONG_UNIT)
    assert not counter.buy(APPLE)
    counter.weigh(500_000, unit="g")
    assert counter.buy(APPLE).quote.net == Decimal("0.5")


def test_overload(counter):
    counter.weigh(None, None, Flag.OVER_CAPACITY)
    assert counter.view.notice is Notice.TOO_HEAVY
    counter.weigh(15_002)
    assert (counter.view.weight, counter.buy(CARROT)) == (None, None)


def test_a_wet_platter_does_not_stop_sales(counter):
    counter.weigh(500)
    counter.buy(APPLE)
    counter.weigh(6)
    counter.weigh(26)
    assert counter.view.notice is Notice.TOO_LIGHT
    assert not counter.buy(APPLE)
    counter.weigh(306)
    assert counter.buy(APPLE)


@pytest.mark.parametrize("can_zero", [True, False])
def test_a_scale_just_below_zero_is_zeroed_once_and_else_asks_for_help(can_zero):
    counter = MachineDriver(can_zero)
    counter.weigh(-6)
    counter.wait(4)
    assert (counter.effects, counter.view.notice) == ([], None)
    counter.wait(10)
    assert counter.effects == [ev.ZeroScale()] * can_zero
    assert counter.view.notice is Notice.BELOW_ZERO


def test_a_scale_far_below_zero_sells_nothing_until_it_is_zeroed(counter):
    counter.weigh(-200)
    assert (counter.view.stage, counter.view.notice) == (Stage.STOPPED, Notice.BELOW_ZERO)
    counter.weigh(300)
    assert not counter.buy(APPLE)
    counter.weigh(0)
    counter.weigh(500)
    assert counter.buy(APPLE)


def test_a_tared_scale_whose_container_is_lifted_is_not_zeroed():
    counter = MachineDriver(can_zero=True)
    counter.weigh(-123, True, Flag.NET)
    counter.wait(10)
    assert counter.effects == []


def test_the_scale_s_own_tare_is_taken_once_and_ends_with_its_sale():
    counter = MachineDriver(can_zero=True)
    counter.weigh(0, True, Flag.NET)
    counter.weigh(500, True, Flag.NET)
    assert counter.buy(TOMATO).quote.net == Decimal("0.500")
    counter.weigh(-123, True, Flag.NET)
    counter.wait(6)
    assert counter.view.notice is Notice.TARE_LEFT
    assert counter.effects[-2:] == [ev.ClearTare(), ev.ZeroScale()]
    counter.weigh(377, True, Flag.NET)
    assert not counter.buy(APPLE)
    counter.weigh(0)
    counter.weigh(500)
    assert counter.buy(APPLE)


def test_a_tare_that_nobody_comes_back_for_is_cleared(counter):
    counter.weigh(-123, True, Flag.NET)
    counter.wait(61)
    assert (counter.effects, counter.view.notice) == ([ev.ClearTare()], Notice.TARE_LEFT)


def test_a_scale_that_reports_a_fault_sells_nothing(counter):
    counter.weigh(500)
    counter.weigh(None, True, Flag.FAULT)
    assert counter.view.notice is Notice.SCALE_UNAVAILABLE
    assert not counter.buy(AVOCADO, 1)


def test_the_next_shopper_has_no_bag(counter):
    counter.weigh(778)
    counter.send(ev.BagToggled())
    assert str(counter.buy(APPLE).quote.net) == "0.768"
    counter.weigh(0)
    counter.weigh(778)
    assert str(counter.buy(APPLE).quote.net) == "0.778"


@pytest.mark.parametrize(("result", "freed"), [(PrintResult.FAILED, True), (PrintResult.UNKNOWN, False)])
def test_only_a_certain_failure_frees_the_load(counter, result, freed):
    counter.weigh(500)
    counter.buy(APPLE, result=result)
    counter.wait(5)
    assert len(counter.sales) == 1  # nothing is sent again by itself
    assert bool(counter.buy(APPLE)) is freed


def test_an_unready_printer_stops_selling_until_it_is_ready(counter):
    counter.weigh(500)
    counter.tap(APPLE)
    counter.send(ev.SaleRefused(PrinterStatus.PAPER_OUT))
    assert (counter.view.stage, counter.view.notice) == (Stage.STOPPED, Notice.PAPER_OUT)
    assert not counter.tap(APPLE)
    counter.send(ev.PrinterReported(PrinterStatus.READY))
    assert counter.view.notice is None
    assert counter.buy(APPLE)


def test_a_void_frees_the_load_once_and_only_soon(counter):
    counter.weigh(500)
    counter.buy(APPLE)
    assert counter.void()
    assert counter.buy(BANANA)
    assert not counter.void()
    counter.weigh(0)
    counter.weigh(500)
    counter.buy(APPLE)
    counter.wait(30)
    assert not counter.void()


def test_looks_while_the_weight_settles_and_keeps_the_tiles_still(counter):
    assert counter.weigh(480, False) == [ev.Recognise(counter.state.load_seq, False, counter.now)]
    counter.see(CARROT, settled=False, unsure=True)
    assert counter.tiles == []
    counter.see(APPLE, BANANA, CARROT, settled=False)
    counter.now += 1 / 2
    assert counter.weigh(500) == [ev.Recognise(counter.state.load_seq, True, counter.now - 0.1)]
    counter.see(APPLE, CARROT, BANANA)
    assert counter.tiles == [APPLE, BANANA, CARROT]
    counter.wait(5)
    assert len(counter.effects) == 2


def test_an_unsure_camera_offers_early_once_its_picture_is_still(counter):
    still = ev.RecognitionResult(((APPLE.code, 0.1),), True, False, "test", is_still=True)
    for expected in [], [APPLE]:  # the first look can only be like the last shopper's
        counter.now += 0.2
        counter.weigh(480, False)
        counter.send(ev.Recognised(counter.state.load_seq, False, still))
        assert counter.tiles == expected


def test_other_goods_get_other_tiles_and_late_results_are_dropped(counter):
    counter.weigh(500)
    first = counter.state.load_seq
    counter.see(APPLE)
    assert counter.weigh(900)
    counter.see(BANANA)
    counter.see(APPLE, load=first)
    assert counter.tiles == [BANANA]


def test_selling_goes_on_when_the_camera_never_answers(counter):
    counter.weigh(500)
    assert counter.view.stage is Stage.LOOKING
    counter.wait(2)
    assert counter.view.stage is Stage.CHOOSING
    assert counter.buy(APPLE)


def test_an_empty_platter_is_never_looked_at(counter):
    counter.wait(3)
    counter.weigh(4, False)
    assert counter.effects == []


def test_tiles_stay_while_the_best_guess_is_among_them(counter):
    counter.weigh(480, False)
    counter.see(APPLE, BANANA, settled=False)
    counter.weigh(500)
    counter.see(BANANA, APPLE)
    assert counter.tiles == [APPLE, BANANA]


def test_other_goods_of_the_same_weight_get_other_tiles_but_a_hand_does_not(counter):
    counter.weigh(500)
    counter.see(APPLE)
    for seen, unsure, expected in (CARROT, True, APPLE), (BANANA, False, BANANA):
        counter.weigh(300, False)
        assert counter.weigh(502)
        counter.see(seen, unsure=unsure)
        assert counter.tiles == [expected]


def test_a_label_can_be_voided_for_thirty_seconds_after_its_goods_have_gone(counter):
    counter.weigh(500)
    counter.buy(APPLE)
    assert counter.effects[-1] == ev.Chime()
    counter.weigh(0)
    counter.wait(25)
    assert (counter.view.stage, counter.view.can_void) == (Stage.IDLE, True)
    counter.wait(6)
    assert counter.view.receipt is None


def test_what_is_sold_out_is_not_offered(counter):
    counter.send(ev.CatalogChanged((replace(APPLE, sold_out=True), BANANA)))
    counter.weigh(500)
    counter.see(APPLE, BANANA)
    assert counter.tiles == [BANANA]


@pytest.mark.parametrize(
    "swap",
    [[(0, False), (730, True)], [(730, True)], [(None, False, Flag.MOTION), (730, True)], [(90, False), (812, True)]],
    ids=["seen lifted", "between two readings", "hidden while moving", "for goods of the same weight"],
)
def test_a_quick_swap_cannot_void_the_last_label_and_is_asked_to_lift(counter, swap):
    counter.weigh(812)
    counter.buy(APPLE)
    counter.wait(1.2)
    void = ev.VoidRequested(counter.view.receipt.sale_id)
    for reading in swap:
        counter.weigh(*reading)
    view = counter.view
    assert (view.stage, view.notice, view.receipt) == (Stage.STOPPED, Notice.CLEAR_PLATTER, None)
    assert not counter.send(void)
    counter.weigh(0)
    assert not counter.send(void)
    counter.weigh(730)
    assert str(counter.buy(BANANA).quote.net) == "0.730"


def test_no_void_while_the_goods_are_in_the_air_but_again_once_the_platter_is_empty(counter):
    counter.weigh(812)
    counter.buy(APPLE)
    counter.wait(1.2)
    counter.weigh(200, False)
    assert not counter.view.can_void
    counter.weigh(0)
    assert counter.void()


def test_goods_swapped_while_the_label_prints_get_no_receipt(counter):
    counter.weigh(812)
    counter.tap(APPLE)
    counter.weigh(730)
    counter.send(ev.SaleFinished("a", PrintResult.PRINTED))
    assert (counter.view.receipt, counter.view.notice) == (None, Notice.CLEAR_PLATTER)


def test_goods_put_down_while_the_scale_was_silent_cannot_void_the_last_label(counter):
    counter.weigh(812)
    counter.buy(APPLE)
    counter.wait(2, silent=True)
    counter.weigh(730)
    assert counter.view.receipt is None
