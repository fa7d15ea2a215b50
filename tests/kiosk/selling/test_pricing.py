"""Totals, tares and the refusals of `price`, and parsing weights."""

from dataclasses import replace
from decimal import Decimal

import pytest

from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, TareSource, price
from kiosk.selling.units import parse_weight, to_display_weight
from testkit.products import AVOCADO, RULES, TOMATO, TRUFFLE, product

PRICE_DIGITS = slice(7, 12)  # of 23IIIIIPPPPPC


def quote(weight, amount, per="kg", rules=RULES, **load):
    return price(rules, product("1", "Any", amount, per), Load(Decimal(weight), **load))


@pytest.mark.parametrize(
    ("weight", "amount", "per", "total"),
    [
        ("0.950", "2.30", "kg", "2.19"),
        ("0.500", "2.01", "kg", "1.01"),
        ("0.500", "2.25", "kg", "1.13"),
        ("1.236", "5.32", "kg", "6.58"),
        ("0.320", "683.33", "kg", "218.67"),
        ("0.612", "15.80", "500g", "19.34"),
        ("0.250", "0.89", "100g", "2.23"),
    ],
)
def test_totals_round_half_up(weight, amount, per, total):
    found = quote(weight, amount, per)
    assert str(found.total) == total
    assert found.barcode[PRICE_DIGITS] == total.replace(".", "").zfill(5)


def test_totals_follow_the_price_step_and_the_currency():
    assert str(quote("0.500", "2.25", rules=replace(RULES, price_step=Decimal("0.05"))).total) == "1.15"
    tenths = quote("0.500", "2.25", rules=replace(RULES, price_step=Decimal("0.1")))
    assert (str(tenths.total), tenths.barcode[PRICE_DIGITS]) == ("1.10", "00110")
    yen = quote("0.500", "325", rules=replace(RULES, currency_decimals=0, price_step=Decimal(1)))
    assert (str(yen.total), yen.barcode[PRICE_DIGITS]) == ("163", "00163")


def test_a_bag_is_not_charged():
    found = quote("0.778", "7.99", shopper_tare_grams=Decimal(10))
    assert (str(found.net), str(found.tare), str(found.total)) == ("0.768", "0.010", "6.14")


def test_only_one_tare_applies():
    def tare(**load):
        found = price(RULES, TOMATO, Load(Decimal("0.623"), **load))
        return found.tare_source, str(found.net)

    assert tare() == (TareSource.PRODUCT, "0.503")
    assert tare(shopper_tare_grams=Decimal(123)) == (TareSource.SHOPPER, "0.500")
    assert tare(shopper_tare_grams=Decimal(123), is_net=True) == (TareSource.SCALE, "0.623")


@pytest.mark.parametrize(("grams", "pounds"), [("3", "0.01"), ("4.5359237", "0.01"), ("5", "0.02")])
def test_tare_in_pounds_favours_the_shopper(grams, pounds):
    found = quote("2.00", "1.00", "lb", replace(RULES, unit="lb"), shopper_tare_grams=Decimal(grams))
    assert (found.tare, found.net) == (Decimal(pounds), 2 - Decimal(pounds))


@pytest.mark.parametrize(
    ("chosen", "weight", "refusal"),
    [
        (TOMATO, "0.080", Notice.TARE_TOO_HIGH),
        (TOMATO, "0.120", Notice.TARE_TOO_HIGH),
        (TOMATO, "0.159", Notice.TOO_LIGHT),
        (TRUFFLE, "0.039", Notice.TOO_LIGHT),
        (TRUFFLE, "-0.500", Notice.TOO_LIGHT),
        (TRUFFLE, "0.800", Notice.NO_BARCODE),
        (TOMATO, "15.001", Notice.TOO_HEAVY),
        (product("1", "Nearly free", "0.10"), "0.040", Notice.TOO_LIGHT),
        (product("1", "Imported", "1.00", "lb"), "1.000", Notice.WRONG_UNIT),
    ],
)
def test_a_weight_that_cannot_be_sold_gives_the_reason(chosen, weight, refusal):
    assert price(RULES, chosen, Load(Decimal(weight))) is refusal


def test_pieces_ignore_the_platter():
    assert str(price(RULES, AVOCADO, None, 3).total) == "4.47"
    assert str(price(RULES, AVOCADO, Load(Decimal(20)), 3).total) == "4.47"
    assert {price(RULES, AVOCADO, None, count) for count in (None, 0, -1, 100)} == {Notice.NO_COUNT}


@pytest.mark.parametrize(
    ("typed", "shown"), [("500g", "0.500"), ("0,5 KG", "0.500"), ("2kg", "2.000"), ("245.6g", "0.2456")]
)
def test_weights_keep_their_decimals(typed, shown):
    assert str(to_display_weight(*parse_weight(typed), "kg")) == shown


@pytest.mark.parametrize("typed", ["1.236", "1,236g", "-1kg", "NaN kg", "1e3g"])
def test_an_ambiguous_or_invalid_weight_is_refused(typed):
    with pytest.raises(ValueError, match="not a weight"):
        parse_weight(typed)
