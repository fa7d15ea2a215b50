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


def weigh_jar(counter, sticker=None):
    counter.weigh(123)
    return counter.send(ev.ContainerWeighed(Decimal("0.123"), sticker))


def test_a_jar_is_not_charged_and_the_next_shopper_has_no_tare(counter):
    weigh_jar(counter)
    counter.wait(120)
    assert (counter.view.stage, counter.view.notice, counter.view.net) == (Stage.FILLING, None, 0)
    counter.weigh(623)
    assert str(counter.buy(TOMATO).quote.net) == "0.500"
    counter.weigh(0)
    counter.weigh(623)
    assert str(counter.buy(APPLE).quote.net) == "0.623"


@pytest.mark.parametrize("lifted", [(0, True), (4, False), (60, True)])
def test_a_jar_that_is_taken_off_takes_its_tare_along(counter, lifted):
    weigh_jar(counter)
    counter.weigh(*lifted)
    counter.weigh(623)
    assert counter.view.notice is Notice.TARE_REMOVED
    assert str(counter.buy(APPLE).quote.net) == "0.623"


def test_a_sticker_prints_once_and_is_keyed_in_on_return(counter):
    assert weigh_jar(counter, "de") == [ev.PrintSticker(Decimal(123), "de")]
    assert weigh_jar(counter, "de") == []
    counter.send(ev.StickerFinished(PrintResult.PRINTED))
    assert weigh_jar(counter, "de") == []
    counter.weigh(0)
    counter.weigh(623)
    counter.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(123))))
    assert str(counter.buy(APPLE).quote.net) == "0.500"


@pytest.mark.parametrize("grams", [80, 120])
def test_a_tare_above_the_load_gives_a_message_and_no_label(counter, grams):
    counter.weigh(grams)
    counter.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(120))))
    assert not counter.buy(APPLE)
    assert counter.view.notice is Notice.TARE_TOO_HIGH


@pytest.mark.parametrize(("back", "net"), [(625, "0.502"), (700, "0.700")])
def test_a_jar_that_is_put_back_after_wrong_item_has_its_tare_again(counter, back, net):
    weigh_jar(counter)
    counter.weigh(623)
    counter.buy(TOMATO)
    counter.weigh(0)
    assert counter.void()
    counter.weigh(back)
    assert str(counter.buy(APPLE).quote.net) == net


def test_one_tare_at_a_time(counter):
    counter.weigh(623)
    for event in ev.BagToggled(), ev.ContainerKeyed("01236"), ev.BagToggled():
        counter.send(event)
    assert counter.view.tare == Decimal("0.123")
    counter.weigh(500, True, Flag.NET)
    counter.send(ev.ContainerKeyed("01236"))
    assert str(counter.buy(APPLE).quote.net) == "0.500"


def test_a_sack_of_potatoes_is_no_container(counter):
    counter.weigh(2500)
    counter.send(ev.ContainerWeighed(Decimal("2.500")))
    assert (counter.view.tare, counter.view.notice) == (None, Notice.CONTAINER_TOO_HEAVY)
    assert sticker_weight(RULES, sticker_number(RULES, Decimal(2500))) is None


def test_no_single_slip_makes_another_sticker():
    number = sticker_number(RULES, Decimal("122.4"))
    assert sticker_weight(RULES, number) == Decimal("0.123")
    slips = {number[:place] + digit + number[place + 1 :] for place in range(5) for digit in "0123456789"} - {number}
    assert not any(sticker_weight(RULES, each) for each in {*slips, number[:-1], "123"})
    pounds = replace(RULES, unit="lb")
    assert sticker_weight(pounds, sticker_number(pounds, pounds.grams(Decimal("0.27")))) == Decimal("0.27")


def tare_bananas(counter, sticker=None):
    counter.weigh(1900)
    counter.be_sure_of([BANANA])
    return counter.send(ev.ContainerWeighed(Decimal("1.900"), sticker))


def test_produce_is_not_tared_without_a_question_and_a_flag(counter):
    tare_bananas(counter)
    counter.weigh(2000)
    assert (counter.view.stage, counter.view.seen_in_container) == (Stage.CHECKING_CONTAINER, BANANA.code)
    assert not counter.buy(BANANA)
    counter.send(ev.ContainerConfirmed(counter.view.load_seq))
    sale = counter.buy(BANANA)
    assert (str(sale.quote.net), sale.suspect_tare.seen) == ("0.100", BANANA.code)


def test_a_shopper_who_admits_the_goods_pays_for_them_unflagged(counter):
    tare_bananas(counter)
    counter.send(ev.ContainerKeyed(None))
    assert counter.tiles == [BANANA]
    sale = counter.buy(BANANA)
    assert (str(sale.quote.net), sale.suspect_tare) == ("1.900", None)


def test_taring_before_the_camera_has_answered_does_not_escape_the_question(counter):
    counter.weigh(1900)
    counter.send(ev.ContainerWeighed(Decimal("1.900")))
    counter.be_sure_of([BANANA])
    assert counter.view.stage is Stage.CHECKING_CONTAINER


def test_a_jar_that_the_camera_does_not_take_for_produce_is_not_questioned(counter):
    counter.weigh(123)
    counter.see(APPLE, unsure=True)
    counter.send(ev.ContainerWeighed(Decimal("0.123")))
    counter.weigh(623)
    counter.be_sure_of([APPLE])
    assert counter.buy(APPLE).suspect_tare is None


def test_a_sticker_for_produce_waits_for_the_answer_and_flags_its_sale(counter):
    assert tare_bananas(counter, "en") == []
    assert counter.send(ev.ContainerConfirmed(counter.view.load_seq)) == [ev.PrintSticker(Decimal(1900), "en")]
    counter.send(ev.StickerFinished(PrintResult.PRINTED))
    counter.weigh(0)
    counter.weigh(2000)
    counter.send(ev.ContainerKeyed(sticker_number(RULES, Decimal(1900))))
    assert counter.buy(BANANA).suspect_tare


def test_a_void_does_not_shed_the_flag(counter):
    tare_bananas(counter)
    counter.send(ev.ContainerConfirmed(counter.view.load_seq))
    counter.weigh(2000)
    counter.buy(BANANA)
    counter.weigh(0)
    assert counter.void()
    counter.weigh(2000)
    assert counter.buy(BANANA).suspect_tare


def test_produce_under_the_scale_s_own_tare_key_is_flagged(counter):
    counter.weigh(1900)
    counter.be_sure_of([BANANA])
    counter.weigh(0, True, Flag.NET)
    counter.weigh(100, True, Flag.NET)
    assert counter.buy(BANANA).suspect_tare
    counter.weigh(0)
    counter.weigh(100)
    assert counter.buy(BANANA).suspect_tare is None
