"""A row's price is read in the unit that the list means, converted exactly, or refused."""

import re

import pytest

from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import product


@pytest.mark.parametrize(
    ("region", "header", "cells", "expected"),
    [
        ("eu", "Preis in Cent;Einheit", "249;kg", "2.49/kg"),
        ("cn", "单价(分);单位", "249;斤", "2.49/500g"),
        ("eu", "Price per 250g", "0,60", "2.40/kg"),
        ("eu", "Price per 50 g", "0,33", "0.66/100g"),
        ("eu", "Preis (€ je 100g, brutto)", "0,89", "0.89/100g"),
        ("eu", "Preis;Preiseinheit;Einheit", "2,49;1;kg", "2.49/kg"),
        ("eu", "Kilopreis", "2,49", "2.49/kg"),
        ("eu", "Price per box", "3", "3.00/box"),
        ("eu", "Price", "1,20 €/Bund", "1.20/Bund"),
        ("eu", "Price;Unit", "8.9E-01;Stück", "0.89/Stück"),
        ("eu", "Price;Unit", "2;Unité(s)", "2.00/each"),
        ("eu", "Price;Unit", "2;Nos", "2.00/each"),
        ("eu", "Price/kg;Price each", ";0,79", "0.79/each"),
        ("us", "Price;Unit", "0.75;oz", "12.00/lb"),
        ("us", "Price;Unit", "1.50;BUNCH", "1.50/bunch"),
        ("cn", "售价;单位", "1.5;两", "15.00/500g"),
        ("cn", "售价", "2块/斤", "2.00/500g"),
        *(("cn", "售价;单位", f"14.58;{word}", f"14.58/{word}") for word in "盒根把枚块"),
    ],
)
def test_units_and_remarks_are_understood(region, header, cells, expected):
    assert brief(read_list(f"code;name;{header}\n1;A;{cells}", region).added) == [f"1 A {expected}"]


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("Price (£/kg)", "2,49", "not in EUR"),
        ("Price;Unit;Currency", "2,49;kg;CHF", "shoppers here do not pay this price"),
        ("Price;Unit;Price list", "2,49;kg;Standard Buying", "shoppers here do not pay this price"),
        ("Price/kg", "99 ct", "may be in cents"),
        ("Preis in Cent;Einheit", "2,49;kg", "not a whole number of cents"),
        ("Price per 300 g", "1,00", "no exact price per kg"),
        ("Price per oz", "1,00", "weighs in kg"),
        ("Price per 100g;Unit", "1,00;kg", "both per 100g and per kg"),
        ("Price;Size;Unit", "3,99;2,5;kg", "may be for the amounts under"),
        ("Preis;Menge;Einheit", "3,99;2,5;kg", "may be for the amounts under"),
        ("Preis;Preiseinheit;Einheit", "8,90;10;kg", "may be for the amounts under"),
        ("Price;Egység", "3,99;100 g", '--column "Egység=per"'),
        ("Price;Unit", "3,99;6 pcs", "--unit"),
        ("Price;Unit;Shelf life (hours)", "1;kg;36", "not a number of days"),
        ("Price;Unit;Shelf life (months)", "1;kg;2", '"months" in the column'),
        ("Price;Unit;Status", "1;kg;seasonal", '"seasonal" under "Status"'),
    ],
)
def test_what_is_not_exact_is_refused(header, cells, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        read_list(f"code;name;{header}\n1;A;{cells}")


def test_a_heading_gives_the_unit_of_the_rows_below_it():
    content = "code;name;price\nPrices per kg\n1;Leek;2,33\nPrices per piece\n2;Mango;1,49"
    assert brief(read_list(content).added) == ["1 Leek 2.33/kg", "2 Mango 1.49/each"]
    spinach = product("1", "菠菜", "5.80", "500g")
    assert brief(read_list("（元/公斤）\n编码,售价\n1,11.8", "cn", present=[spinach]).changed) == ["1 菠菜 11.80/kg"]


def test_a_name_a_remark_or_a_heading_may_end_in_the_unit():
    content = "code;name;price;remark\n1;Figs;2;6 per box\n2;Mango (each);1;ripe\n3;Dill;1;per bunch\n"
    content += "Nuts (per 100 g)\n4;Pecans;3;"
    assert brief(read_list(f"Prices per kg\n{content}").added) == [
        "1 Figs 2.00/kg",
        "2 Mango (each) 1.00/each",
        "3 Dill 1.00/bunch",
        "4 Pecans 3.00/100g",
    ]
    assert brief(read_list("单位：元/公斤\n编码,品名,售价\n1,菠菜,11.8", "cn").added) == ["1 菠菜 11.80/kg"]


def test_a_unit_in_a_row_outranks_that_for_the_whole_file():
    content = "code;name;price;unit\n1;Leek;2;\n2;Dill;1;bunch"
    assert brief(read_list(content, per="250 g").added) == ["1 Leek 8.00/kg", "2 Dill 1.00/bunch"]


@pytest.mark.parametrize("answers", [{"per": "weight"}, {"units": {"Bd": "heap"}}])
def test_an_answer_with_an_unknown_unit_is_refused(answers):
    with pytest.raises(UserError, match=r"--unit, --per: .* is not a unit such as kg"):
        read_list("code;name;price;unit\n1;Leek;2;kg", **answers)


def test_a_piece_keeps_its_word_until_it_is_weighed():
    dill = product("2", "Dill", "1.00", "each", piece="bunch")
    assert brief(read_list("code;price;unit\n2;1,10;each", present=[dill]).changed) == ["2 Dill 1.10/bunch"]
    assert read_list("code;price;unit\n2;2;kg", present=[dill]).changed[0].piece == ""


@pytest.mark.parametrize("name", ["Potatoes 2.5 kg bag", "Strawberries (500g)", "土豆5斤装", "草莓250g装"])
def test_a_pack_is_not_assumed_to_be_priced_by_weight(name):
    content = f"code;name;price\n1;{name};3,99"
    with pytest.raises(UserError, match="may be for the pack and not per kg; give this row its own unit"):
        read_list(content, per="kg")
    assert brief(read_list(f"{content}/each", per="kg").added) == [f"1 {name} 3.99/each"]
    assert brief(read_list(content, present=[product("1", name, "3.00")]).changed) == [f"1 {name} 3.99/kg"]


def test_a_row_of_units_is_part_of_the_header_and_a_total_is_no_product():
    (leek,) = read_list("code;name;price;tare (g)\n;;€/100g;g\n1;Leek;0,30;4\nTotal;;0,30;4").added
    assert (brief([leek]), leek.tare_grams) == (["1 Leek 0.30/100g"], 4)
    with pytest.raises(UserError, match="not in EUR"):
        read_list("code;name;price;unit\n;;$;\n1;Leek;0,30;kg")


def test_a_shelf_life_in_hours_becomes_days():
    assert read_list("code,name,price,per,shelf life (hours)\n1,A,1.00,kg,48").added[0].shelf_life_days == 2
