"""Bags, a shopper's own containers, tare stickers, and produce that is passed off as a container."""

from dataclasses import replace
from decimal import Decimal

import pytest

from hardware.printers.printer import PrintResult
from hardware.scales.reading import Flag
from kiosk.selling import events as ev
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import sticker_number, sticker_weight
from kiosk.selling.view import Stage
from testkit.products import APPLE, BANANA, RULES, TOMATO


def weigh_jar(machine, sticker=None):
    machine.weigh(123)
    return machine.send(ev.ContainerWeighed(Decimal("0.123"), sticker))


def test_a_jar_is_not_charged_and_the_next_shopper_has_no_tare(machine):
    weigh_jar(machine)
    machine.wait(120)
    assert (machine.view.stage, machine.view.notice, machine.view.net) == (Stage.FILLING, None, 0)
    machine.weigh(623)
    assert str(machine.buy(TOMATO).quote.net) == "0.500"
    machine.weigh(0)
    machine.weigh(623)
    assert str(machine.buy(APPLE).quote.net) == "0.623"


@pytest.mark.parametrize("lifted", [(0, True), (4, False), (60, True)])
def test_a_jar_that_is_taken_off_takes_its_tare_along(machine, lifted):
    weigh_jar(machine)
    machine.weigh(*lifted)
    machine.weigh(623)
    assert machine.view.notice is Notice.TARE_REMOVED
    assert str(machine.buy(APPLE).quote.net) == "0.623"


def test_a_sticker_prints_once_and_is_keyed_in_on_return(machine):
    assert weigh_jar(machine, "de") == [ev.PrintSticker(Decimal(123), "de")]
    assert weigh_jar(machine, "de") == []
    machine.send(ev.StickerFinished(PrintResult.PRINTED))
    assert weigh_jar(machine, "de") == []
    machine.weigh(0)
    machine.weigh(623)
    machine.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(123))))
    assert str(machine.buy(APPLE).quote.net) == "0.500"


@pytest.mark.parametrize("grams", [80, 120])
def test_a_tare_above_the_load_gives_a_message_and_no_label(machine, grams):
    machine.weigh(grams)
    machine.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(120))))
    assert not machine.buy(APPLE)
    assert machine.view.notice is Notice.TARE_TOO_HIGH


@pytest.mark.parametrize(("back", "net"), [(625, "0.502"), (700, "0.700")])
def test_a_jar_that_is_put_back_after_wrong_item_has_its_tare_again(machine, back, net):
    weigh_jar(machine)
    machine.weigh(623)
    machine.buy(TOMATO)
    machine.weigh(0)
    assert machine.void()
    machine.weigh(back)
    assert str(machine.buy(APPLE).quote.net) == net


def test_one_tare_at_a_time(machine):
    machine.weigh(623)
    for event in ev.BagToggled(), ev.ContainerKeyed("01236"), ev.BagToggled():
        machine.send(event)
    assert machine.view.tare == Decimal("0.123")
    machine.weigh(500, True, Flag.NET)
    machine.send(ev.ContainerKeyed("01236"))
    assert str(machine.buy(APPLE).quote.net) == "0.500"


def test_a_container_above_the_limit_is_refused(machine):
    machine.weigh(2500)
    machine.send(ev.ContainerWeighed(Decimal("2.500")))
    assert (machine.view.tare, machine.view.notice) == (None, Notice.CONTAINER_TOO_HEAVY)
    assert sticker_weight(RULES, sticker_number(RULES, Decimal(2500))) is None


def test_no_single_slip_makes_another_sticker():
    number = sticker_number(RULES, Decimal("122.4"))
    assert sticker_weight(RULES, number) == Decimal("0.123")
    slips = {number[:-1], "123"}
    for place in range(len(number)):
        slips |= {number[:place] + digit + number[place + 1 :] for digit in "0123456789" if digit != number[place]}
    assert not any(sticker_weight(RULES, slip) for slip in slips)


def test_a_sticker_in_a_store_that_weighs_in_pounds_holds_hundredths():
    pounds = replace(RULES, unit="lb")
    assert sticker_weight(pounds, sticker_number(pounds, pounds.grams(Decimal("0.27")))) == Decimal("0.27")


def tare_bananas(machine, sticker=None):
    machine.weigh(1900)
    machine.see_for_sure([BANANA])
    return machine.send(ev.ContainerWeighed(Decimal("1.900"), sticker))


def test_produce_is_not_tared_without_a_question_and_a_flag(machine):
    tare_bananas(machine)
    machine.weigh(2000)
    assert (machine.view.stage, machine.view.seen_in_container) == (Stage.CHECKING_CONTAINER, BANANA.code)
    assert not machine.buy(BANANA)
    machine.send(ev.ContainerConfirmed(machine.view.load_seq))
    sale = machine.buy(BANANA)
    assert (str(sale.quote.net), sale.suspect_tare.seen) == ("0.100", BANANA.code)


def test_a_shopper_who_admits_the_goods_pays_for_them_unflagged(machine):
    tare_bananas(machine)
    machine.send(ev.ContainerKeyed(None))
    assert machine.tiles == [BANANA]
    sale = machine.buy(BANANA)
    assert (str(sale.quote.net), sale.suspect_tare) == ("1.900", None)


def test_taring_before_the_camera_has_answered_does_not_escape_the_question(machine):
    machine.weigh(1900)
    machine.send(ev.ContainerWeighed(Decimal("1.900")))
    machine.see_for_sure([BANANA])
    assert machine.view.stage is Stage.CHECKING_CONTAINER


def test_a_jar_that_the_camera_does_not_take_for_produce_is_not_questioned(machine):
    machine.weigh(123)
    machine.see(APPLE, unsure=True)
    machine.send(ev.ContainerWeighed(Decimal("0.123")))
    machine.weigh(623)
    machine.see_for_sure([APPLE])
    assert machine.buy(APPLE).suspect_tare is None


@pytest.mark.parametrize(("tile_size", "stage"), [(1, Stage.FILLING), (60, Stage.CHECKING_CONTAINER)])
def test_faint_guesses_add_up_to_produce_only_on_the_tiles(machine, tile_size, stage):
    codes = tuple(str(code) for code in range(90))
    result = ev.RecognitionResult(tuple((code, 0.01) for code in codes), unsure=True, tiles=(codes[:tile_size],))
    machine.weigh(300)
    machine.send(ev.Recognised(machine.state.load_seq, True, result))
    machine.send(ev.ContainerWeighed(Decimal("0.300")))
    assert machine.view.stage is stage


def test_a_sticker_for_produce_waits_for_the_answer_and_flags_its_sale(machine):
    assert tare_bananas(machine, "en") == []
    assert machine.send(ev.ContainerConfirmed(machine.view.load_seq)) == [ev.PrintSticker(Decimal(1900), "en")]
    machine.send(ev.StickerFinished(PrintResult.PRINTED))
    machine.weigh(0)
    machine.weigh(2000)
    machine.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(1900))))
    assert machine.buy(BANANA).suspect_tare


def test_a_void_does_not_remove_the_flag_from_a_suspect_tare(machine):
    tare_bananas(machine)
    machine.send(ev.ContainerConfirmed(machine.view.load_seq))
    machine.weigh(2000)
    machine.buy(BANANA)
    machine.weigh(0)
    assert machine.void()
    machine.weigh(2000)
    assert machine.buy(BANANA).suspect_tare


def test_produce_under_the_scales_own_tare_key_is_flagged(machine):
    machine.weigh(1900)
    machine.see_for_sure([BANANA])
    machine.weigh(0, True, Flag.NET)
    machine.weigh(100, True, Flag.NET)
    assert machine.buy(BANANA).suspect_tare
    machine.weigh(0)
    machine.weigh(100)
    assert machine.buy(BANANA).suspect_tare is None
