"""Lists as shopkeepers type them and office programs export them are read rightly, or refused."""

from decimal import Decimal

import pytest

from kiosk.catalog.cells import parse_amount
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import product

KNOWN = [product("1", "Leek", "2.00", "kg"), product("2", "Figs", "5.00", "kg")]


def withdrawn_names(content):
    return [gone.name for gone in read_list(content, present=KNOWN).withdrawn]


def added_units(content, region="eu"):
    return [new.piece or new.per for new in read_list(content, region).added]


@pytest.mark.parametrize(
    ("title", "sold", "not_sold"),
    [
        ("Mise en sommeil", "Non", "Oui"),
        ("Geblokkeerd", "Nee", "Ja"),
        ("Löschkennzeichen", "", "X"),
        ("Delisted", "NULL", "Y"),
        ("enabled", "t", "f"),
        ("Availability", "Available", "Not available"),
        ("Action", "Update", "Delete"),
        ("Notes", "do not delete", "Discontinued, see 3"),
        ("Notes", "local", "停售"),
        ("Visibility in catalog;Published", "visible;1", "visible;-1"),
        ("Clover ID;Price Type;Hidden", "A;Fixed;No", "B;Fixed;Yes"),
    ],
)
def test_a_column_takes_a_row_off_sale(title, sold, not_sold):
    assert withdrawn_names(f"code;name;price;{title}\n1;Leek;2.10;{sold}\n2;Figs;5.00;{not_sold}") == ["Figs"]


@pytest.mark.parametrize("rows", ["DISCONTINUED\n2;Figs;5.00", "2;Figs - DO NOT USE;5.00", "2;Figs (停售);5.00"])
def test_a_heading_or_a_name_takes_a_row_off_sale(rows):
    assert withdrawn_names(f"code;name;price\n1;Leek;2.10\n{rows}") == ["Figs"]


def test_the_first_heading_counts_too():
    assert withdrawn_names("code;name;price\nDiscontinued\n2;Figs;5.00\nGreens\n1;Leek;2.10") == ["Figs"]


@pytest.mark.parametrize("top", ["* = discontinued\ncode;name;price", "code;name;price\n* discontinued"])
def test_a_legend_takes_nothing_off_sale(top):
    assert withdrawn_names(f"{top}\n1;Leek;2.10") == []


def test_a_product_that_is_sold_under_a_marked_name_stays_on_sale():
    figs = product("2", "Figs (discontinued)", "5.00", "kg")
    assert read_list("code;name;price\n2;Figs (discontinued);5.00", present=[figs]).unchanged == [figs]


@pytest.mark.parametrize(
    ("text", "unit"),
    [
        ("Sold individually", "each"),
        ("Salads - sold by the head", "head"),
        ("vendu à l'unité", "each"),
        ("Stückware", "Stück"),
        ("按把卖，新到", "把"),
    ],
)
@pytest.mark.parametrize("rows", ["{}\n2;Cos;1.20;", "2;Cos;1.20;{}"], ids=["heading", "remark"])
def test_a_phrase_names_the_unit(rows, text, unit):
    content = "Prices per kg\ncode;name;price;notes\n1;Leek;2.10;\n3;Kale;3.10;local\n4;Beet;1.10;new\n"
    assert added_units(content + rows.format(text))[-1] == unit


@pytest.mark.parametrize("text", ["bought by the box", "packed in bag"])
def test_another_phrase_with_a_piece_word_names_no_unit_and_as_a_heading_puts_it_in_doubt(text):
    content = "Prices per kg\ncode;name;price;notes\n1;Leek;2.10;local\n3;Kale;3.10;new\n"
    assert added_units(f"{content}2;Cos;1.20;{text}")[-1] == "kg"
    with pytest.raises(UserError, match="give this row its own unit"):
        read_list(f"{content}{text}\n2;Cos;1.20;")


def test_the_unit_of_a_heading_ends_at_the_next():
    table = "code;name;price\nHerbs (per bunch)\n1;Dill;1.20\nFruit\n2;Figs;5.00"
    assert added_units(f"Prices per kg\n{table}") == ["bunch", "kg"]
    with pytest.raises(UserError, match="line 5: the unit is missing"):
        read_list(table)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("code;price;notes\n1;4.00;2 for", "may be for several"),
        ("code;price;remarque\n1;4.00;les 2", "may be for several"),
        ("code;for;price\n1;3;6.00", 'amounts under "for"'),
        ("code;pack;price\n1;3kg box;6.00", 'may be for "3kg box"'),
        ("code;name;€/kg\n3;Radieschen Bund;1,20", "may be for the pack"),
        ("Alle prijzen exclusief btw\ncode;prijs\n1;1,90", "The file says"),
        ("Listino ingrosso\ncode;prezzo\n1;1,10", "The file says"),
        ("Invoice 2231\ncode;price\n1;1.10", "The file says"),
        ("code;name;price\n1;Leek;1.90\nPrinted Monday;;All prices excl. VAT", "The file says"),
        ("code;price\n1;2.10 CAD", "not a price in EUR; write one amount in that currency"),
        ("code;price\n1;2⁹⁹", "not a price in EUR"),
        ("code;price\n1;2.5①", "not a price in EUR"),
        ("code;price (£)\n1;2.10", "Use a list in EUR"),
        ("code;price;now\n1;2.10;1.80", "Which of these"),
        ("code;was;now\n1;12;7", "No column is known as the price"),
        ("code;Montant TTC;quantité\n1;4,20;2", "No column is known as the price"),
        ("code;date;Montant TTC\n1;2030-01-31;4,20", "a list of sales"),
        ("code;Std. Preis\n1;1,10", "No column is known as the price"),
        ("code;name;EK €/kg\n1;Leek;1,10", "No column is known as the price"),
        ("code;price;price level 1\n1;1.10;2.10", "Which of these"),
        ("code;price;deleted_at\n1;2.10;2026-11-02", "is not understood"),
        ("Nr;name;price\n1;Figs;5.00\n2;Leek;2.00", "may only count the rows"),
    ],
)
def test_a_price_that_may_be_another_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        read_list(content, present=KNOWN)


@pytest.mark.parametrize(
    ("title", "cells"),
    [
        ("Min qty", "10"),
        ("Min. Quantity (kg)", "2,5"),
        ("MOQ", "10+"),
        ("Min qty;On hand", "10;42"),
        ("ab Menge", "5 kg"),
        ("ab Menge;Bestand", "5;40"),
    ],
)
def test_a_price_that_may_hold_only_from_a_quantity_is_asked_about(title, cells):
    content = f"code;price;{title}\n1;1.80;{cells}"
    with pytest.raises(UserError, match=r"may hold only from the quantities.*=ignore"):
        read_list(content, present=KNOWN)
    assert read_list(content, present=KNOWN, columns={"3": "ignore"}).changed


@pytest.mark.parametrize(("title", "cells"), [("Min qty", "1.00"), ("ab Menge", "0,5"), ("Min stock", "10")])
def test_a_minimum_of_one_or_a_reorder_level_needs_no_answer(title, cells):
    assert brief(read_list(f"code;price;{title}\n1;1.80;{cells}", present=KNOWN).changed) == ["1 Leek 1.80/kg"]


@pytest.mark.parametrize("name", ["Lettuce head", "Radishes bunch", "香菜(把)"])
def test_a_name_that_ends_in_a_piece_word_needs_its_own_unit_under_a_price_per_kg(name):
    content = f"code;name;Price/kg\n1;{name};1.20"
    piece = product("1", name, "1.10", "each")
    for rows, present in (content, []), (content, [piece]), ("code;Price/kg\n1;1.20", [piece]):
        with pytest.raises(UserError, match='writing "/each" or "/kg" after its price'):
            read_list(rows, present=present)
    assert added_units(f"{content}/each") + added_units(f"{content}/kg") == ["each", "kg"]
    assert brief(read_list(content, present=[product("1", name, "1.10", "kg")]).changed) == [f"1 {name} 1.20/kg"]


def test_a_title_alone_does_not_turn_a_known_piece_into_weighed_goods():
    avocado = product("1", "Avocado", "1.10", "each")
    with pytest.raises(UserError, match='writing "/each" or "/kg" after its price'):
        read_list("code;Price/kg\n1;1.20", present=[avocado])
    assert brief(read_list("code;Price/kg\n1;3.90/kg", present=[avocado]).changed) == ["1 Avocado 3.90/kg"]


def test_staff_can_confirm_that_names_have_changed_their_codes():
    changes = read_list("Nr;name;price\n1;Figs;5.00\n2;Leek;2.00", present=KNOWN, columns={"Nr": "code"})
    assert brief(changes.changed) == ["1 Figs 5.00/kg", "2 Leek 2.00/kg"]


@pytest.mark.parametrize(
    "content",
    [
        "code;name;€/kg\n1;Leek;2,49",
        "code;name;unit;Was;Now\n1;Leek;kg;2.99;2.49",
        "code;désignation;unité;Montant HT;Montant TTC\n1;Leek;kg;2,36;2,49",
        "code;name;prix\n1;Leek;2€49 le kilo",
        "code;name;PVP\n1;Leek;2'49 €/kg",
        "code;name;price;notes\n1;Leek;2.49/kg;2 for 4.00",
        "code;name;price;Taxable;Tax Class\n1;Leek;2.49/kg;no;Item",
        "Artikelnummer;Artikelname;Std. VK Brutto;Std. VK Netto;Verfügbar;Einheit\n1;Leek;2,49;2,33;12;kg",
        "Stock Code;Description;Sales Price;Unit of Sale\n1;Leek;2.49;Kg",
        "No.;Description;Base Unit of Measure;Unit Cost;Unit Price\n1;Leek;KG;1.10;2.49",
        "Symbol;Nazwa;J.m.;Cena netto;Cena brutto\n1;Leek;kg;2,37;2,49",
        "商品编码;品名;单位;参考进价;零售价;会员价1\n1;Leek;kg;1.1;2.49;2.3",
        "编号;品名;单位;昨日价;今日价\n1;Leek;kg;2.29;2.49",
        "code;name;price;per\n1;Leek;2.49;kg\n;Subtotal;2.49;\n;Total;2.49;\nPrinted on Monday;;Page 1 of 1;",
        "code;name;price;per\n1;Leek;2.49;kg\nTel 01234 567890",
    ],
)
def test_an_ordinary_list_needs_no_answer(content):
    assert brief(read_list(content).added) == ["1 Leek 2.49/kg"]


def test_pence_are_a_price_only_in_pounds():
    assert parse_amount("85p each", "GBP", 2) == (Decimal("0.85"), "each")
    with pytest.raises(UserError, match="not a price in EUR"):
        read_list("code;name;price;per\n1;Cos;85p;each")


def test_cents_are_a_price_in_dollars():
    assert brief(read_list("code,name,price\n1,Leek,99¢/lb", "us").added) == ["1 Leek 0.99/lb"]
    with pytest.raises(UserError, match="may be in cents"):
        read_list("code,name,price,per\n1,Leek,.99¢,lb", "us")


def test_a_chinese_price_may_count_its_unit():
    assert added_units("编码,品名,价格\n1,苹果,2.49元一斤\n2,生菜,1.2元一个", "cn") == ["500g", "个"]


def test_zettle_leaves_the_unit_of_pieces_empty():
    assert added_units("Name;Custom unit;SKU;Price;Variant id\nLeek;kg;1;2.49;a\nCos;;2;1.20;b") == ["kg", "each"]
