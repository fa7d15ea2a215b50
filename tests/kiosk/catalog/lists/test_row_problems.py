"""Rows that leap or are in doubt are held, and described briefly for whoever reads the message."""

from pathlib import Path

import pytest

from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list, settings_of
from testkit.products import APPLE, AVOCADO, product


@pytest.mark.parametrize("row", ["3001;15,96;kg", "3001;0,99;kg", "3001;3,99;100g", "4046;149;each"])
def test_a_price_that_leaps_is_held(row):
    with pytest.raises(UserError, match=r"would leap from (.|\n)*--accept-leaps"):
        read_list(f"code;price;unit\n{row}", present=[APPLE, AVOCADO])


@pytest.mark.parametrize("row", ["3001;15,95;kg", "3001;1,00;kg", "3001;0,40;100g"])
def test_a_smaller_change_is_not_held(row):
    assert len(read_list(f"code;price;unit\n{row}", present=[APPLE]).changed) == 1


def test_a_total_that_has_a_code_is_not_dropped_silently():
    content = "code;name;price;per\n101;Apples;3,99;kg\n104;Total;2,00;"
    with pytest.raises(UserError, match="line 3: this may be a row of totals"):
        read_list(content, per="kg")
    assert brief(read_list(content, present=[product("104", "Total", "1.90")]).changed) == ["104 Total 2.00/kg"]


def test_a_cause_that_many_rows_share_is_said_once():
    with pytest.raises(UserError, match="line 2 and 99 more: the unit is missing") as refusal:
        read_list("code,name,price\n" + "".join(f"{code},Leek,1.50\n" for code in range(1, 101)))
    assert len(str(refusal.value).splitlines()) == 2


def test_causes_for_the_staff_screen_name_no_option():
    content = "code;name;price;unit;status;size\n1;A;1;;;\n2;B;1;Bd;;\n3;C;1;kg;seasonal;\n4;D;1;kg;;2 kg"
    price_list = PriceList(Path("list.csv"), settings_of("eu"), data=content.encode())
    problems = price_list.compare([], ImportOptions()).problems
    assert [("--" in problem.cause, "--" in str(problem)) for problem in problems] == [(True, False)] * 4


@pytest.mark.parametrize(
    ("content", "remedy"),
    [
        ("code;price\n3001;0", "give a price, or take the product off sale"),
        ("code;price\n3001;\n4046;1", "fill it in, or delete the row"),
        ("code;price\n7;1", 'name it with --column "HEADER=name"'),
        ("code;unit\n3001;each", "add a column of prices"),
        ("code;price\n3001;4\n3001;5", "delete one of the rows"),
        (f"code;name\n3001;{'x' * 1001}", "shorten it"),
        ("code;shelf life\n3001;soon", '--column "shelf life=ignore"'),
        ("code;ean\n4046;123456789", '--column "ean=ignore"'),
        ("code;price;unit\n3001;4;lb", "the store's settings under Set-up"),
        ("code;price", "export the list again"),
        ('code;name;price\n1;"Leek;2\n2;Kale;3', "Correct the quotation marks"),
    ],
    ids=lambda text: text[:20],
)
def test_a_refusal_says_what_to_do(content, remedy):
    with pytest.raises(UserError, match=remedy):
        read_list(content, present=[APPLE, AVOCADO])
