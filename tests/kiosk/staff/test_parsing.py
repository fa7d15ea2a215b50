"""What staff type into a field is read as they meant it, or refused."""

from datetime import time
from decimal import Decimal

import pytest

from kiosk.staff.parsing import parse_reduction, parse_time


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("7折", 30), ("8.5折", 15), ("85折", 15), ("30%", 30), ("-25 %", 25), ("３０％", 30), ("2,49", Decimal("2.49"))],
)
def test_a_reduction_is_a_percentage_or_a_price(store, typed, expected):
    reduction = parse_reduction(typed, store.settings)
    assert repr(reduction) == repr(expected)  # the type says which of the two it is


@pytest.mark.parametrize("typed", ["", "0%", "95%", "0.7折", "12.5%", "0", "1.250"])
def test_an_unclear_reduction_is_refused(store, typed):
    with pytest.raises(ValueError, match=r"percentage|price"):
        parse_reduction(typed, store.settings)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("7", time(7)), ("730", time(7, 30)), ("19:30", time(19, 30)), ("19.30", time(19, 30)), ("24", time(0))],
)
def test_a_time_may_be_typed_in_several_ways(typed, expected):
    assert parse_time(typed) == expected


@pytest.mark.parametrize("typed", ["25:00", "24:30"])
def test_an_impossible_time_is_refused(typed):
    with pytest.raises(ValueError, match="19:30"):
        parse_time(typed)
