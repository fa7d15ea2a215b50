"""The column that shoppers pay is chosen by its meaning, or asked about. No word that bears on a price is dropped."""

import re

import pytest

from kiosk.catalog.lists.layout import ColumnQuestion
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import APPLE

OTHER_AND_SELLING = [
    ("Price (cost)", "Price"),
    ("Preis (EK)", "Preis (VK)"),
    ("Preis netto", "Preis brutto"),
    ("Einkaufspreis", "Verkaufspreis"),
    ("进价", "售价"),
    ("会员价", "零售价"),
    ("Old price", "New price"),
    ("Member price", "Retail price"),
    ("Prix d'achat HT", "Prix de vente TTC"),
    ("Precio de coste", "PVP"),
    ("Inkoopprijs", "Verkoopprijs"),
    ("Cena zakupu", "Cena sprzedaży"),
    ("Price excl. VAT", "Price incl. VAT"),
    ("Price (£)", "Price (€)"),
    ("standard_price", "list_price"),
    ("Tax rate", "Price"),
    ("原价", "现价"),
]


@pytest.mark.parametrize(("other", "selling"), OTHER_AND_SELLING)
def test_the_selling_price_is_taken_in_either_order(other, selling):
    for header, cells in (f"{other};{selling}", "1,20;2,49"), (f"{selling};{other}", "2,49;1,20"):
        assert brief(read_list(f"code;name;unit;{header}\n1;Leek;kg;{cells}").added) == ["1 Leek 2.49/kg"]


@pytest.mark.parametrize(
    ("header", "cells", "cause"),
    [
        ("Price North;Price South", "2,00;3,00", "Which of these do shoppers pay"),
        ("Price;Sale price", "2,00;1,50", "Which of these do shoppers pay"),
        ("Price;Price", "2,00;1,50", "Which of these do shoppers pay"),
        ("Base price;List price", "1,00;2,00", "Which of these do shoppers pay"),
        ("Preis;Brutto", "2,00;2,14", "Which of these do shoppers pay"),
        ("Price;Valid from", "2,00;2040-01-01", "apply at once"),
        ("Price (net)", "2,00", "a net price is not what shoppers pay"),
        ("Einkaufspreis", "2,00", "not the usual selling price"),
        ("Cost", "2,00", "No column is known as the price"),
        ("Cost price;Eladási ár", "1,00;2,00", "not the usual selling price"),
        ("Price (Tuesdays)", "2,00", '"tuesdays" in the column'),
        ("Price;Cost", "1,00;2,00", "below those under"),
        ("Price;Notes", "ask;2,00", "are not prices"),
        ("Preis;MwSt;Endbetrag", "2,33;0,16;2,49", '"Endbetrag" looks like "Preis" plus tax'),
        ("Price;Tax", "1,33;excl.", 'The column "Tax" says "excl."'),
        ("Preis;MwSt.", "1,33;zzgl. 7 %", 'says "zzgl. 7 %"'),
        ("Prix;Base", "1,33;HT", 'says "HT"'),
        ("Qty;Price", "2,5;3,99", "may be for the amounts under"),
        ("Price;On sale", "1,33;no", 'Does "On sale" say which products are sold?'),
        ("Price;Date;Total", "2,00;2030-01-31;4,00", "a list of sales"),
    ],
)
def test_a_doubtful_price_is_asked_about(header, cells, cause):
    with pytest.raises(UserError, match=f"{re.escape(cause)}.*--column"):
        read_list(f"code;name;unit;{header}\n1;Leek;kg;{cells}")


@pytest.mark.parametrize(
    "line",
    [
        *("All prices excl. VAT", "Alle Preise zzgl. 7% MwSt.", "Prices do not include VAT", "Nettopreisliste"),
        *("Einkaufspreisliste KW 12", "蔬菜批发价格表", "Member prices", "Old prices", "Prices in cents"),
    ],
)
def test_a_note_against_the_prices_is_asked_about(line):
    with pytest.raises(UserError, match="Do shoppers pay the prices"):
        read_list(f"{line}\ncode;name;unit;price\n1;Leek;kg;249")
    with pytest.raises(UserError, match="Do shoppers pay the prices"):
        read_list(f"code;name;unit;price\n1;Leek;kg;249\n;{line}")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("Währung: CHF\nNr;Name;Preis;Einheit\n1;A;2;kg", "this store sells in EUR"),
        ("code;name;price;unit;Cur\n1;A;2;kg;CHF", "do not pay this price"),
        (";;;Einkauf;Verkauf\nNr;Name;Einheit;Preis;Betrag\n1;A;kg;1,33;2,49", "not the usual selling price"),
        ("Nr;Name;Einheit;Preis\n;;;ohne MwSt.\n1;A;kg;1,33", "a net price"),
        ("Nr;PLU-Waage;Name;Preis;Einheit\n1;101;A;2,59;kg", "the number that the till knows"),
        ("code;name;price;per;;code;name;price;per\n1;A;2;kg;;2;B;3;kg", "side by side"),
        ("Prices per piece\ncode;price\n3001;1,99", "this product's is per kg"),
        ("Prices per 100 g\ncode;price;unit\n3001;1,99;kg", "both per kg and per 100g"),
        ("code;price;Weight\n3001;1,99;250 g", 'may be for "250 g"'),
        ("code;price;size\n3001;1,99;2.5kg bag", 'may be for "2.5kg bag"'),
        ("code;name;price/kg\n3001;Pilze je 100g;1,99", "both per kg and per 100g"),
        ("code;Rate;MRP\n3001;7;4,29", "Which of these"),
        ("code;Preis;neu\n3001;3,99;4,29", "Which of these"),
        ("code;Price;VAT;Total\n3001;3,99;0,28;4,27", "Which of these"),
        ("code;Regular price;Sales price\n3001;3,99;2,99", "Which of these"),
    ],
)
def test_what_stands_around_a_price_may_put_it_in_doubt(content, cause):
    with pytest.raises(UserError, match=re.escape(cause)):
        read_list(content, present=[APPLE])


@pytest.mark.parametrize(
    "content",
    [
        "Pos.;Artikelnummer;Bezeichnung;Einheit;Preis;Regal\n1;7;Leek;kg;2,49;3",
        "code;name;unit;price;Waste rate;Price updated;Size\n7;Leek;kg;2,49;0,1;04.01.2027;88",
        "code;name;unit;price;Status;Available;Available (kg)\n7;Leek;kg;2,49;In stock;12;0",
        ";;;Einkauf;Verkauf\nNr;Name;Einheit;Preis;Preis\n7;Leek;kg;1,33;2,49",
        "Price list;;;4 January\ncode;name;unit;price\n;Greens\n7;Leek;kg;2,49",
        "code;name;unit;price;State\n7;Leek;kg;2,49;active\n8;Kale;kg;1;discontinued",
        "code;name;unit;price;Tax;Pack;Rating;On sale\n7;Leek;kg;2,49;incl.;net bag;4,5;yes",
        "code;name;price;unit;qty\n7;Leek;2,49;kg;17",
        "code;name;unit;price;是否禁用\n7;Leek;kg;2,49;否\n8;Kale;kg;1;是",
        "code;name;unit;price;Active\n7;Leek;kg;2,49;✓\n8;Kale;kg;1;x",
    ],
)
def test_other_columns_and_rows_raise_no_question(content):
    assert brief(read_list(content).added) == ["7 Leek 2.49/kg"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"Endbetrag": "price", "On sale": "status"}, ["1 Leek 2.49/kg"]),
        ({"Preis": "price", "On sale": "ignore"}, ["1 Leek 2.33/kg", "2 Kale 1.00/kg"]),
    ],
)
def test_answers_settle_tax_and_on_sale(columns, expected):
    content = "code;name;unit;Preis;Endbetrag;On sale\n1;Leek;kg;2,33;2,49;yes\n2;Kale;kg;1,00;1,07;no"
    assert brief(read_list(content, columns=columns).added) == expected


def test_a_price_before_tax_is_right_where_the_till_adds_the_tax():
    assert brief(read_list("code,name,unit,price,tax\n1,Leek,lb,2.33,excl.", "us").added) == ["1 Leek 2.33/lb"]


@pytest.mark.parametrize("title", ["Cost", "Einkaufspreis"])
def test_a_lone_cost_is_not_suggested_as_the_price(title):
    with pytest.raises(ColumnQuestion, match='--column "HEADER=price"') as refusal:
        read_list(f"code;name;unit;{title}\n1;Leek;kg;1,20")
    assert refusal.value.cost_columns == {3}


def test_a_mistyped_answer_about_the_price_is_refused():
    with pytest.raises(UserError, match='no column "Membre price"'):
        read_list("code;Price;Member price\n3001;4,00;3,50", present=[APPLE], columns={"Membre price": "price"})


def test_each_header_of_a_file_holds_for_the_rows_below_it():
    content = "code;name;cost;price per kg\n1;Leek;1;2\nHerbs\ncode;name;price per bunch;cost\n2;Dill;0,90;0,40"
    assert brief(read_list(content).added) == ["1 Leek 2.00/kg", "2 Dill 0.90/bunch"]
