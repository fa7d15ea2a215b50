"""The state machine: loads, taps, the scale's zero, the printer, tiles and voids."""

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
from testkit.products import APPLE, AVOCADO, BANANA, CARROT, ORGANIC_BANANA, TOMATO, TRUFFLE


def test_one_load_gives_one_label_even_with_a_piece_sale_between(machine):
    machine.weigh(200)
    assert machine.buy(APPLE)
    assert not machine.buy(BANANA)
    assert machine.view.notice is Notice.ALREADY_LABELLED

    assert machine.buy(AVOCADO, 2)
    assert machine.void()  # of the pieces, which does not free the load
    machine.weigh(400)
    assert not machine.buy(BANANA)

    machine.weigh(0, stable=False)  # only a steady reading empties the platter
    machine.weigh(400)
    assert not machine.buy(BANANA)
    machine.weigh(0)
    machine.weigh(400)
    assert machine.buy(BANANA)


@pytest.mark.parametrize("grams", [0, 300])
def test_a_double_tap_prints_once_however_fast_the_printer(machine, grams):
    machine.weigh(grams)
    tap = ev.Tapped(machine.view.offer(AVOCADO.code, 2), "en")
    assert machine.send(tap)
    assert not machine.send(tap)
    machine.send(ev.SaleFinished("a", PrintResult.PRINTED))
    assert not machine.send(tap)
    assert not machine.send(ev.VoidRequested("a"))


def test_goods_that_lay_there_at_the_start_must_come_off_first():
    machine = MachineDriver()
    machine.weigh(500)
    assert (machine.view.stage, machine.view.notice) == (Stage.STOPPED, Notice.CLEAR_PLATTER)
    assert not machine.buy(APPLE)


def test_a_silent_scale_shows_no_weight_and_recovers(machine):
    machine.weigh(100)
    tap = ev.Tapped(machine.view.offer(APPLE.code), "en")
    machine.now += 1.1
    assert not machine.send(tap)
    assert (machine.view.weight, machine.view.notice) == (None, Notice.SCALE_UNAVAILABLE)
    assert not machine.buy(AVOCADO, 1)
    machine.weigh(100)
    assert not machine.buy(APPLE)
    machine.weigh(0)
    machine.weigh(100)
    assert machine.buy(APPLE)


def test_a_tap_waits_for_the_weight(machine):
    machine.weigh(1250, stable=False)
    assert not machine.tap(BANANA)
    assert machine.view.pending_code == BANANA.code
    machine.weigh(1236)
    assert [str(sale.quote.total) for sale in machine.sales] == ["6.58"]


def test_a_waiting_tap_times_out(machine):
    machine.weigh(1250, stable=False)
    machine.tap(BANANA)
    machine.wait(3.2)
    assert machine.view.notice is Notice.NOT_SETTLED
    machine.weigh(1236)
    assert machine.sales == []


@pytest.mark.parametrize("between", [[(2, False)], [(0, True)], []])
def test_a_tap_does_not_outlive_its_load(machine, between):
    machine.weigh(60, stable=False)
    machine.tap(TRUFFLE)
    for reading in between:
        machine.weigh(*reading)
    machine.weigh(62 if between else 700)
    assert machine.sales == []


def test_a_tap_does_not_wait_on_a_scale_that_hides_a_moving_weight(machine):
    machine.weigh(None, False, Flag.MOTION)
    machine.tap(TRUFFLE)
    machine.weigh(700)
    assert (machine.sales, machine.view.notice) == ([], Notice.NOT_SETTLED)


def test_a_tile_with_an_old_weight_does_not_sell(machine):
    machine.weigh(1000)
    shown = machine.view.offer(APPLE.code)
    machine.weigh(1004)
    assert not machine.send(ev.Tapped(shown, "en"))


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
def test_a_tile_that_the_catalog_has_outdated_does_not_sell(machine, change, notice, is_steady):
    machine.weigh(1000, is_steady)
    tap = ev.Tapped(machine.view.offer(APPLE.code), "en")
    edit = ev.CatalogChanged((replace(APPLE, **change),))
    for event in (edit, tap) if is_steady else (tap, edit):
        machine.send(event)
    machine.weigh(1000)
    assert (machine.sales, machine.view.notice) == ([], notice)


def test_a_price_that_the_checkout_finds_changed_is_shown_and_then_sold(machine):
    machine.weigh(1000)
    machine.tap(APPLE)
    machine.send(ev.SaleOutdated(replace(APPLE, price=Decimal("0.49"))))
    assert machine.view.notice is Notice.PRICE_CHANGED
    assert str(machine.buy(APPLE).quote.total) == "0.49"


def test_wrong_unit_stops_selling_but_grams_are_kilograms(machine):
    machine.weigh(1000, unit="lb")
    assert (machine.view.weight, machine.view.notice) == (None, Notice.WRONG_UNIT)
    assert not machine.buy(APPLE)
    machine.weigh(500_000, unit="g")
    assert machine.buy(APPLE).quote.net == Decimal("0.5")


def test_an_overload_shows_no_weight_and_sells_nothing(machine):
    machine.weigh(None, None, Flag.OVER_CAPACITY)
    assert machine.view.notice is Notice.TOO_HEAVY
    machine.weigh(15_002)
    assert (machine.view.weight, machine.buy(CARROT)) == (None, None)


def test_a_wet_platter_does_not_stop_sales(machine):
    machine.weigh(500)
    machine.buy(APPLE)
    machine.weigh(6)
    machine.weigh(26)
    assert machine.view.notice is Notice.TOO_LIGHT
    assert not machine.buy(APPLE)
    machine.weigh(306)
    assert machine.buy(APPLE)


@pytest.mark.parametrize("can_zero", [True, False])
def test_a_scale_just_below_zero_is_zeroed_once_and_else_asks_for_help(can_zero):
    machine = MachineDriver(can_zero)
    machine.weigh(-6)
    machine.wait(4)
    assert (machine.effects, machine.view.notice) == ([], None)
    machine.wait(10)
    assert machine.effects == ([ev.ZeroScale()] if can_zero else [])
    assert machine.view.notice is Notice.BELOW_ZERO


def test_a_scale_far_below_zero_sells_nothing_until_it_is_zeroed(machine):
    machine.weigh(-200)
    assert (machine.view.stage, machine.view.notice) == (Stage.STOPPED, Notice.BELOW_ZERO)
    machine.weigh(300)
    assert not machine.buy(APPLE)
    machine.weigh(0)
    machine.weigh(500)
    assert machine.buy(APPLE)


def test_a_tared_scale_whose_container_is_lifted_is_not_zeroed():
    machine = MachineDriver(can_zero=True)
    machine.weigh(-123, True, Flag.NET)
    machine.wait(10)
    assert machine.effects == []


def test_the_scales_own_tare_is_taken_once_and_ends_with_its_sale():
    machine = MachineDriver(can_zero=True)
    machine.weigh(0, True, Flag.NET)
    machine.weigh(500, True, Flag.NET)
    assert machine.buy(TOMATO).quote.net == Decimal("0.500")
    machine.weigh(-123, True, Flag.NET)
    machine.wait(6)
    assert machine.view.notice is Notice.TARE_LEFT
    assert machine.effects[-2:] == [ev.ClearTare(), ev.ZeroScale()]
    machine.weigh(377, True, Flag.NET)
    assert not machine.buy(APPLE)
    machine.weigh(0)
    machine.weigh(500)
    assert machine.buy(APPLE)


def test_a_tare_that_nobody_comes_back_for_is_cleared(machine):
    machine.weigh(-123, True, Flag.NET)
    machine.wait(61)
    assert (machine.effects, machine.view.notice) == ([ev.ClearTare()], Notice.TARE_LEFT)


def test_a_scale_that_reports_a_fault_sells_nothing(machine):
    machine.weigh(500)
    machine.weigh(None, True, Flag.FAULT)
    assert machine.view.notice is Notice.SCALE_UNAVAILABLE
    assert not machine.buy(AVOCADO, 1)


def test_the_next_shopper_has_no_bag(machine):
    machine.weigh(778)
    machine.send(ev.BagToggled())
    assert str(machine.buy(APPLE).quote.net) == "0.768"
    machine.weigh(0)
    machine.weigh(778)
    assert str(machine.buy(APPLE).quote.net) == "0.778"


@pytest.mark.parametrize(("result", "freed"), [(PrintResult.FAILED, True), (PrintResult.UNKNOWN, False)])
def test_only_a_certain_failure_frees_the_load(machine, result, freed):
    machine.weigh(500)
    machine.buy(APPLE, result=result)
    machine.wait(5)
    assert len(machine.sales) == 1  # nothing is sent again by itself
    assert bool(machine.buy(APPLE)) is freed


def test_an_unready_printer_stops_selling_until_it_is_ready(machine):
    machine.weigh(500)
    machine.tap(APPLE)
    machine.send(ev.SaleRefused(PrinterStatus.PAPER_OUT))
    assert (machine.view.stage, machine.view.notice) == (Stage.STOPPED, Notice.PAPER_OUT)
    assert not machine.tap(APPLE)
    machine.send(ev.PrinterReported(PrinterStatus.READY))
    assert machine.view.notice is None
    assert machine.buy(APPLE)


def test_a_void_frees_the_load_once_and_only_soon(machine):
    machine.weigh(500)
    machine.buy(APPLE)
    assert machine.void()
    assert machine.buy(BANANA)
    assert not machine.void()
    machine.weigh(0)
    machine.weigh(500)
    machine.buy(APPLE)
    machine.wait(30)
    assert not machine.void()


def test_the_camera_is_asked_while_the_weight_settles_and_its_tiles_stay(machine):
    assert machine.weigh(480, stable=False) == [ev.Recognise(machine.state.load_seq, False, machine.now)]
    machine.see(CARROT, settled=False, unsure=True)
    assert machine.tiles == []
    machine.see(APPLE, BANANA, CARROT, settled=False)
    machine.now += 0.5
    assert machine.weigh(500) == [ev.Recognise(machine.state.load_seq, True, machine.now - 0.1)]
    machine.see(APPLE, CARROT, BANANA)
    assert machine.tiles == [APPLE, BANANA, CARROT]
    machine.wait(5)
    assert len(machine.effects) == 2


def test_an_unsure_camera_offers_early_once_its_picture_is_still(machine):
    still = ev.RecognitionResult(((APPLE.code, 0.1),), tiles=((APPLE.code,),), unsure=True, is_still=True)
    for expected in [], [APPLE]:  # the first frame can be compared only with the last shopper's
        machine.now += 0.2
        machine.weigh(480, stable=False)
        machine.send(ev.Recognised(machine.state.load_seq, False, still))
        assert machine.tiles == expected


def test_other_goods_get_other_tiles_and_late_results_are_dropped(machine):
    machine.weigh(500)
    first = machine.state.load_seq
    machine.see(APPLE)
    assert machine.weigh(900)
    machine.see(BANANA)
    machine.see(APPLE, load_seq=first)
    assert machine.tiles == [BANANA]


def test_selling_goes_on_when_the_camera_never_answers(machine):
    machine.weigh(500)
    assert machine.view.stage is Stage.LOOKING
    machine.wait(2)
    assert machine.view.stage is Stage.CHOOSING
    assert machine.buy(APPLE)


def test_an_empty_platter_is_never_looked_at(machine):
    machine.wait(3)
    machine.weigh(4, stable=False)
    assert machine.effects == []


def test_tiles_stay_while_the_best_guess_is_among_them(machine):
    machine.weigh(480, stable=False)
    machine.see(APPLE, BANANA, settled=False)
    machine.weigh(500)
    machine.see(BANANA, APPLE)
    assert machine.tiles == [APPLE, BANANA]


@pytest.mark.parametrize(
    ("later", "stay"),
    [
        ([[ORGANIC_BANANA, BANANA], APPLE], True),
        ([BANANA, ORGANIC_BANANA], True),
        ([ORGANIC_BANANA, BANANA], False),  # it is clear now, and would be down the list
        ([[CARROT, TOMATO], APPLE], False),
    ],
)
def test_a_kinds_tile_stays_while_it_leads_to_the_best_guess(machine, later, stay):
    machine.weigh(480, stable=False)
    machine.see(APPLE, [BANANA, ORGANIC_BANANA], settled=False)
    early = machine.view.suggestions
    machine.weigh(500)
    machine.see(*later)
    assert (machine.view.suggestions == early) is stay


def test_other_goods_of_the_same_weight_get_other_tiles_but_a_hand_does_not(machine):
    machine.weigh(500)
    machine.see(APPLE)
    for seen, unsure, expected in (CARROT, True, APPLE), (BANANA, False, BANANA):
        machine.weigh(300, stable=False)
        assert machine.weigh(502)
        machine.see(seen, unsure=unsure)
        assert machine.tiles == [expected]


def test_a_label_can_be_voided_for_thirty_seconds_after_its_goods_have_gone(machine):
    machine.weigh(500)
    machine.buy(APPLE)
    assert machine.effects[-1] == ev.Chime()
    machine.weigh(0)
    machine.wait(25)
    assert (machine.view.stage, machine.view.can_void) == (Stage.IDLE, True)
    machine.wait(6)
    assert machine.view.receipt is None


def test_what_is_sold_out_is_not_offered(machine):
    machine.send(ev.CatalogChanged((replace(APPLE, sold_out=True), BANANA)))
    machine.weigh(500)
    machine.see(APPLE, BANANA)
    assert machine.tiles == [BANANA]


@pytest.mark.parametrize(
    "swap",
    [[(0, False), (730, True)], [(730, True)], [(None, False, Flag.MOTION), (730, True)], [(90, False), (812, True)]],
    ids=["seen lifted", "between two readings", "hidden while moving", "for goods of the same weight"],
)
def test_a_quick_swap_cannot_void_the_last_label_and_is_asked_to_lift(machine, swap):
    machine.weigh(812)
    machine.buy(APPLE)
    machine.wait(1.2)
    void = ev.VoidRequested(machine.view.receipt.sale_id)
    for reading in swap:
        machine.weigh(*reading)
    view = machine.view
    assert (view.stage, view.notice, view.receipt) == (Stage.STOPPED, Notice.CLEAR_PLATTER, None)
    assert not machine.send(void)
    machine.weigh(0)
    assert not machine.send(void)
    machine.weigh(730)
    assert str(machine.buy(BANANA).quote.net) == "0.730"


def test_no_void_while_the_goods_are_in_the_air_but_again_once_the_platter_is_empty(machine):
    machine.weigh(812)
    machine.buy(APPLE)
    machine.wait(1.2)
    machine.weigh(200, stable=False)
    assert not machine.view.can_void
    machine.weigh(0)
    assert machine.void()


def test_goods_swapped_while_the_label_prints_get_no_receipt(machine):
    machine.weigh(812)
    machine.tap(APPLE)
    machine.weigh(730)
    machine.send(ev.SaleFinished("a", PrintResult.PRINTED))
    assert (machine.view.receipt, machine.view.notice) == (None, Notice.CLEAR_PLATTER)


def test_goods_put_down_while_the_scale_was_silent_cannot_void_the_last_label(machine):
    machine.weigh(812)
    machine.buy(APPLE)
    machine.wait(2, silent=True)
    machine.weigh(730)
    assert machine.view.receipt is None
