"""A price list is understood, or refused. No word that bears on a price is dropped."""

import re
from pathlib import Path

import pytest

from kiosk.catalog.lists.layout import ColumnQuestion
from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list, settings_of
from testkit.products import APPLE, AVOCADO, product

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
        ("Price;Valid from", "2,00;2040-01-01", "holds at once"),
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
def test_a_line_above_the_header_is_heeded(line):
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


@pytest.mark.parametrize("name", ["Potatoes 2.5 kg bag", "Strawberries (500g)", "土豆5斤装", "草莓250g装"])
def test_a_pack_is_not_assumed_to_be_priced_by_weight(name):
    content = f"code;name;price\n1;{name};3,99"
    with pytest.raises(UserError, match="may be for the pack and not per kg; give this row its own unit"):
        read_list(content, per="kg")
    assert brief(read_list(f"{content}/each", per="kg").added) == [f"1 {name} 3.99/each"]
    assert brief(read_list(content, present=[product("1", name, "3.00")]).changed) == [f"1 {name} 3.99/kg"]


def test_a_total_that_has_a_code_is_not_dropped_silently():
    content = "code;name;price;per\n101;Apples;3,99;kg\n104;Total;2,00;"
    with pytest.raises(UserError, match="line 3: this may be a row of totals"):
        read_list(content, per="kg")
    assert brief(read_list(content, present=[product("104", "Total", "1.90")]).changed) == ["104 Total 2.00/kg"]


@pytest.mark.parametrize("title", ["Cost", "Einkaufspreis"])
def test_a_lone_cost_is_not_suggested_as_the_price(title):
    with pytest.raises(ColumnQuestion, match='--column "HEADER=price"') as refusal:
        read_list(f"code;name;unit;{title}\n1;Leek;kg;1,20")
    assert refusal.value.cost_columns == {3}


def test_the_staff_screen_s_causes_name_no_option():
    content = "code;name;price;unit;status;size\n1;A;1;;;\n2;B;1;Bd;;\n3;C;1;kg;seasonal;\n4;D;1;kg;;2 kg"
    price_list = PriceList(Path("list.csv"), settings_of("eu"), data=content.encode())
    problems = price_list.compare([], ImportOptions()).problems
    assert [("--" in problem.cause, "--" in str(problem)) for problem in problems] == [(True, False)] * 4


@pytest.mark.parametrize("names", [["Яблоки"], ["Груши", "Репа"], ["ЯБЛОКИ"], ["репа «Белая»"]])
def test_cyrillic_is_not_read_as_chinese(names):
    rows = "".join(f"{code},{name},5.80,kg\n" for code, name in enumerate(names, 1))
    with pytest.raises(UserError, match="UTF-8"):
        read_list(f"code,name,price,per\n{rows}".encode("cp1251"), "cn")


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


def test_a_mistyped_answer_about_the_price_is_refused():
    with pytest.raises(UserError, match='no column "Membre price"'):
        read_list("code;Price;Member price\n3001;4,00;3,50", present=[APPLE], columns={"Membre price": "price"})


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


def test_a_shelf_life_in_hours():
    assert read_list("code,name,price,per,shelf life (hours)\n1,A,1.00,kg,48").added[0].shelf_life_days == 2


@pytest.mark.parametrize(
    ("region", "name", "cause"),
    [
        ("eu", b"#N/A", "error of a formula"),
        ("eu", b"#REF!", "error of a formula"),
        ("eu", b"1300001", "only a number"),
        ("eu", "菠菜".encode("gbk"), "garbled"),
        ("eu", "梨".encode("gbk"), "garbled"),
        ("eu", "Яблоки".encode("cp1251"), "garbled"),
        ("eu", "Möhren".encode().decode("cp1252").encode(), "garbled"),
        ("cn", "Möhren".encode("cp1252"), "garbled"),
    ],
)
def test_a_name_that_is_none_is_refused(region, name, cause):
    with pytest.raises(UserError, match=f"line 2: .*{cause}"):
        read_list(b"code,name,price,per\n1," + name + b",1.00,kg\n2,Leek,1.00,kg", region)


@pytest.mark.parametrize(
    "name", ["Größe ½", "Açaí", "Pääryna", "«Pêche» à l'eau", "Œuf", "鳳梨 Gold", "Fuji蘋果", "7up", "#1 Yams"]
)
def test_but_unusual_names_pass(name):
    assert read_list(f"code;name;price;per\n1;{name};1;kg").added[0].name == name


def test_a_noncharacter_is_dropped():
    assert read_list("code,name,price,per\n1,Le\ufffeek\uffff,1.00,kg").added[0].name == "Leek"


def test_each_header_of_a_file_holds_for_the_rows_below_it():
    content = "code;name;cost;price per kg\n1;Leek;1;2\nHerbs\ncode;name;price per bunch;cost\n2;Dill;0,90;0,40"
    assert brief(read_list(content).added) == ["1 Leek 2.00/kg", "2 Dill 0.90/bunch"]


def test_a_row_of_units_is_part_of_the_header_and_a_total_is_no_product():
    (leek,) = read_list("code;name;price;tare (g)\n;;€/100g;g\n1;Leek;0,30;4\nTotal;;0,30;4").added
    assert (brief([leek]), leek.tare_grams) == (["1 Leek 0.30/100g"], 4)
    with pytest.raises(UserError, match="not in EUR"):
        read_list("code;name;price;unit\n;;$;\n1;Leek;0,30;kg")


def test_one_unit_for_a_whole_file_gives_way_to_a_row_s_own():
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


@pytest.mark.parametrize("row", ["3001;15,96;kg", "3001;0,99;kg", "3001;3,99;100g", "4046;149;each"])
def test_a_price_that_leaps_is_held(row):
    with pytest.raises(UserError, match=r"would leap from (.|\n)*--accept-leaps"):
        read_list(f"code;price;unit\n{row}", present=[APPLE, AVOCADO])


@pytest.mark.parametrize("row", ["3001;15,95;kg", "3001;1,00;kg", "3001;0,40;100g"])
def test_a_smaller_change_is_not(row):
    assert len(read_list(f"code;price;unit\n{row}", present=[APPLE]).changed) == 1


def test_a_cause_that_many_rows_share_is_said_once():
    with pytest.raises(UserError, match="line 2 and 99 more: the unit is missing") as refusal:
        read_list("code,name,price\n" + "".join(f"{code},Leek,1.50\n" for code in range(1, 101)))
    assert len(str(refusal.value).splitlines()) == 2
