from decimal import Decimal

import pytest

from kiosk.selling.barcode_finder import patterns_for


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
def test_the_first_guess(digits, item, letter, amount, expected):
    assert patterns_for(digits, item, letter, Decimal(amount), 2 if letter == "P" else 3)[0].text == expected


def test_what_one_barcode_cannot_tell_apart_is_left_to_the_test_label():
    found = [each.text for each in patterns_for("2300101021170", "101", "P", Decimal("21.17"), 2)]
    assert "230IIIIPPPPPC" in found[1:]


@pytest.mark.parametrize(
    ("digits", "item", "cause"),
    [("0212345002651", "12345", "check digit"), ("021234", "1", "6 digits"), ("0212345002650", "999", "No layout")],
)
def test_slips_are_named(digits, item, cause):
    with pytest.raises(ValueError, match=cause):
        patterns_for(digits, item, "P", Decimal("2.65"), 2)
