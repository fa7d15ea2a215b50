"""Filling barcode patterns, the presets, and finding a till's pattern from one of its barcodes."""

from dataclasses import replace
from decimal import Decimal

import biip
import pytest
from biip.checksums import gs1_price_weight_check_digit, gs1_standard_check_digit
from biip.rcn import RcnRegion
from hypothesis import given
from hypothesis import strategies as st

from kiosk.selling.barcodes import Amount, BarcodePattern, find_patterns
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, price
from kiosk.selling.units import Per
from testkit.products import AVOCADO, BANANA, RULES, TRUFFLE, barcodes

GTIN = "99521234500011"


def fill(pattern, item, value):
    return BarcodePattern(pattern).fill(item, dict.fromkeys("PWN", Amount(Decimal(value), 0)))


def quote(layout, chosen=BANANA, weight="1.236", count=None, gtin=""):
    rules = replace(RULES, barcodes=barcodes(layout, gtin), unit=chosen.per.unit or "kg")
    return price(rules, chosen, Load(Decimal(weight)), count)


@pytest.mark.parametrize(
    ("pattern", "item", "value", "expected"),
    [
        ("02IIIIIPPPPPC", "12345", 265, "0212345002650"),
        ("0493IIIWWWWWC", "21", 1236, "0493021012365"),
        ("622IIIIWWWWWC", "1000", 500, "6221000005008"),
        ("2IIIIIVPPPPC", "00001", 754, "200001807541"),
        ("22IIIIVPPPPPC", "1111", 239, "2211114002394"),
        ("28IIIIVWWWWWC", "1111", 6870, "2811111068708"),
        ("20IIIIIVPPPPC", "12345", 499, "2012345804999"),
        ("21IIIIIIWWWWC", "1", 10_000, None),
        ("23IIIIIPPPPPC", "1", 100_000, None),
        ("23IIIIIPPPPPC", "123456", 1, None),
    ],
)
def test_a_pattern_is_filled_unless_the_item_or_amount_does_not_fit(pattern, item, value, expected):
    assert fill(pattern, item, value) == expected


@given(
    item=st.integers(0, 9999), value=st.integers(0, 9999), pattern=st.sampled_from(["20IIIIIVPPPPC", "22IIIIVPPPPPC"])
)
def test_check_digits_agree_with_an_independent_library(item, value, pattern):
    digits = fill(pattern, str(item), value)
    place = pattern.index("V")
    assert int(digits[-1]) == gs1_standard_check_digit(digits[:-1])
    assert int(digits[place]) == gs1_price_weight_check_digit(digits[place + 1 : -1])
    assert biip.parse(digits).gtin


@pytest.mark.parametrize(
    "pattern", ["", "23IIIIIPPPPP", "23IIIIIPPPPPPC", "23IIIPPPIIPPC", "23IIIIIPPWWWC", "23IIIIIIVPPPC"]
)
def test_an_invalid_pattern_is_refused(pattern):
    with pytest.raises(ValueError, match="not a barcode pattern"):
        BarcodePattern(pattern)


def test_a_weight_finer_than_its_barcode_is_refused():
    assert quote("21IIIIIWWWWWC", weight="0.2450").barcode.startswith("210401100245")
    assert quote("21IIIIIWWWWWC", weight="0.2456") is Notice.NO_BARCODE


@pytest.mark.parametrize(
    ("preset", "region", "field", "expected"),
    [
        ("de", "de", "price", "6.58"),
        ("de-weight", "de", "weight", "1.236"),
        ("dk", "dk", "price", "6.58"),
        ("no", "no", "price", "6.58"),
        ("se", "se", "price", "6.58"),
        ("se-weight", "se", "weight", "1.236"),
        ("uk", "gb", "price", "6.58"),
    ],
)
def test_an_independent_library_reads_the_preset_of_each_country(preset, region, field, expected):
    read = biip.parse(quote(preset).barcode, config=biip.ParseConfig(rcn_region=RcnRegion(region))).gtin
    assert getattr(read, field) == Decimal(expected)


def test_a_later_pattern_gives_more_range_but_never_rounds():
    assert quote("se", TRUFFLE, "0.100").barcode.startswith("210070011250")
    assert quote("se", TRUFFLE, "0.101") is Notice.NO_BARCODE  # 126.25


def test_eighteen_digits_hold_weight_and_price():
    chosen = replace(BANANA, code="12345", price=Decimal("4.04"))
    assert quote("cn-18", chosen, "1.234").barcode == "201234501234004995"
    assert quote("cn-18-price-first", chosen, "1.234").barcode.startswith("20123450049901234")
    assert quote("20IIIIIWWWWWPPPPPO", chosen, "1.234").barcode == "201234501234004999"


def test_pieces_have_their_own_pattern():
    assert quote("de-weight", AVOCADO, count=3).barcode == fill("25IIIIVNNNNNC", "4046", 3)
    assert quote("odoo-weight", AVOCADO, count=3).barcode.startswith("230404600447")


def test_a_till_code_stands_in_for_the_code():
    assert quote("odoo", replace(BANANA, till_code="77")).barcode.startswith("230007700658")


def test_a_fixed_ean_cannot_tell_a_count_so_it_is_one_piece_a_label():
    packed = replace(AVOCADO, ean="9521234500018")
    assert quote("odoo", packed, count=1).barcode == "9521234500018"
    assert quote("odoo", packed, count=2) is Notice.ONE_A_LABEL


@pytest.mark.parametrize(
    ("chosen", "expected"),
    [
        (BANANA, "(3103)001236(3922)658"),
        (replace(BANANA, per=Per.LB), "(3203)001236(3922)658"),
        (AVOCADO, "(30)2(3922)298"),
    ],
)
def test_gs1_strings_are_only_for_products_with_a_gtin(chosen, expected):
    assert quote("odoo", replace(chosen, gtin=GTIN), count=2, gtin="databar").barcode == f"(01){GTIN}{expected}"
    assert quote("odoo", chosen, count=2, gtin="databar").barcode.startswith("23")


@pytest.mark.parametrize(
    ("digits", "item", "letter", "amount", "expected"),
    [
        ("0212345002650", "12345", "P", "2.65", "02IIIIIPPPPPC"),
        ("2300101021170", "101", "P", "21.17", "23IIIIIPPPPPC"),
        ("2211114002394", "1111", "P", "2.39", "22IIIIVPPPPPC"),
        ("2012345804999", "12345", "P", "4.99", "20IIIIIVPPPPC"),
        ("200001807541", "1", "P", "7.54", "2IIIIIVPPPPC"),
        ("0493021012365", "21", "W", "1.236", "0493IIIWWWWWC"),
        ("6221000005008", "1000", "W", "0.5", "622IIIIWWWWWC"),
        ("2811111068708", "1111", "W", "6.870", "28IIIIVWWWWWC"),
        ("201234501234004995", "12345", "P", "4.99", "20IIIIIWWWWWPPPPPC"),
        ("201234501234004999", "12345", "W", "1.234", "20IIIIIWWWWWPPPPPO"),
    ],
)
def test_the_likeliest_pattern_is_found_first(digits, item, letter, amount, expected):
    assert find_patterns(digits, item, letter, Decimal(amount), 2 if letter == "P" else 3)[0].text == expected


def test_other_patterns_that_give_the_same_barcode_are_found_too():
    found = [pattern.text for pattern in find_patterns("2300101021170", "101", "P", Decimal("21.17"), 2)]
    assert "230IIIIPPPPPC" in found[1:]


@pytest.mark.parametrize(
    ("digits", "item", "cause"),
    [("0212345002651", "12345", "check digit"), ("021234", "1", "6 digits"), ("0212345002650", "999", "No layout")],
)
def test_a_mistyped_sample_is_refused_with_the_cause(digits, item, cause):
    with pytest.raises(ValueError, match=cause):
        find_patterns(digits, item, "P", Decimal("2.65"), 2)
