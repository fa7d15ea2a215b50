"""Price lists are read as people save them, and each bad row is named with its cause."""

from decimal import Decimal

import pytest

from kiosk.catalog.lists import sheets
from kiosk.errors import UserError
from testkit.price_lists import brief, read_list
from testkit.products import APPLE, BANANA, PRODUCTS, TOMATO, product


@pytest.mark.parametrize(
    "content",
    [
        "code,name,price,per\n4011,Pêche,2.49,kg\n",
        "Code;Nom;Prix;Unité\r\n4011;Pêche;2,49;kg\r\n".encode("cp1252"),
        "\ufeffsep=;\nPLU;Artikel;Preis (€/kg)\n4011; Pêche ;2,49 €\n;;\n",
        "Prices, week 12\n\nSKU\tDescription\tPrice per kg\tSupplier\n4011\tPêche\tEUR 2.49\tAcme\n".encode("utf-16"),
        'Código,Nombre,Precio\r="4011",Pe\u0302che,"2,49 €/kg"\r',
        "code, name, price, unit\nFruit,,,\n4011.0, Pêche, ２．４９, per KG\ncode, name, price, unit\n",
        "id,plu,name,price,per\n1,4011,Pêche,2.4900,kilo\n2,4011,Pêche,2.49,kg\n",
    ],
)
def test_files_as_people_save_them(content):
    assert brief(read_list(content).added) == ["4011 Pêche 2.49/kg"]


def test_chinese_list_in_gbk():
    content = "今日菜价\n编码,品名,售价,单位,皮重(g),保质期(天)\n007,莲藕,￥6.8,元/斤,4,3天\n008,柚子,12,个,,\n"
    assert read_list(content.encode("gbk"), "cn").added == [
        product("007", "莲藕", "6.80", "500g", tare_grams=Decimal(4), shelf_life_days=3),
        product("008", "柚子", "12.00", "each", piece="个"),
    ]


@pytest.mark.parametrize(
    ("typed", "amount"),
    [
        ("3", "3.00"),
        ("4.3", "4.30"),
        (",5", "0.50"),
        ("2,-", "2.00"),
        ("1.250,00", "1250.00"),
        ("1,250.5", "1250.50"),
        ("1 250", "1250.00"),
        ("0.890", "0.89"),
    ],
)
def test_a_price_is_read_with_any_separators(typed, amount):
    assert str(read_list(f"code;name;price;per\n1;A;{typed};kg").added[0].price) == amount


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("1;A;1.250;kg", "could be 1250 or about 1"),
        ("1;A;0,00;kg", "zero"),
        ("1;A;-1;kg", "negative"),
        ("1;A;1.2345;kg", "more than 2 decimals"),
        ("1;A;$1.99;kg", "not a price in EUR"),
        ("1;A;1.99$;kg", "not a price in EUR"),
        ("1;A;1.2.3;kg", "not a price"),
        ("1;A;1 99;kg", "not a price"),
        ("1;A;2 for 3;kg", "not a price"),
        ("1;A;NaN;kg", "not a price"),
        ("1;A;1.99/100g;kg", "both per 100g and per kg"),
        ("1;A;1.99;lb", "weighs in kg"),
        ("1;A;1.99;", "unit is missing"),
        ("1;A;1;99;kg", "more cells than headers"),
        ("123456;A;1;kg", "does not fit the 5 item digits"),
        ("1234567890120;A;1;kg", "does not fit"),
        ("1;A;1200;each", "one piece does not fit"),
        ("A1;A;1;kg", "must be digits"),
        ('1;"A;1;kg\n2;B;1;kg', "quotation mark"),
    ],
)
def test_bad_rows_are_named(row, cause):
    with pytest.raises(UserError, match=f"line 2: .*{cause}"):
        read_list(f"code;name;price;per\n{row}\n9;Good;1;kg\n")


@pytest.mark.parametrize(
    ("region", "rows"),
    [
        ("eu", "3,Plums,kg,2,49"),
        ("us", "3,Plums,lb,2,49"),
        ("eu", "3,Plums,kg,2,49\n4,Figs,kg,1.50,7"),
        ("eu", "3,Plums,kg,2,49,\n4,Figs,kg,1.50,7"),
        ("us", "3,Truffle,lb,$1,250.00"),
    ],
)
def test_a_price_that_spills_into_the_next_column_is_refused(region, rows):
    with pytest.raises(UserError, match=r"line 2: .* may be one price or two cells"):
        read_list(f"code,name,per,price,category\n{rows}", region)


def test_a_whole_price_may_stand_before_a_number():
    plums = read_list("code,name,per,price,shelf life\n3,Plums,kg,2,14\n4,Figs,kg,1.50,7").added[0]
    assert (plums.price, plums.shelf_life_days) == (2, 14)


def test_codes_that_the_till_cannot_tell_apart_are_one_product():
    with pytest.raises(UserError, match="line 3: the code 001 is also on line 2"):
        read_list("code,name,price,per\n1,A,1,kg\n001,B,2,kg")
    assert brief(read_list("code,price\n101,2", present=[product("00101", "Leek", "1")]).changed) == [
        "00101 Leek 2.00/kg"
    ]


def test_only_the_rows_and_columns_given_change():
    changes = read_list("code,price\n4664,2.50\n4011,5.32\n", present=PRODUCTS)
    assert changes.changed == [product("4664", "Tomatoes", "2.50", tare_grams=TOMATO.tare_grams)]
    assert (changes.added, changes.unchanged, changes.withdrawn) == ([], [BANANA], [])
    (gone,) = read_list("code,price\n4011,5.32\n", present=[APPLE, BANANA], withdraw=True).withdrawn
    assert (gone.code, gone.on_sale) == (APPLE.code, False)
    with pytest.raises(UserError, match="a price is needed"):
        read_list("code,per\n4011,100g\n", present=PRODUCTS)


def test_a_tare_is_never_guessed():
    assert read_list("code,name,price,per,tare (kg)\n1,A,1,kg,0.012").added[0].tare_grams == 12
    with pytest.raises(UserError, match="needs a unit"):
        read_list("code,name,price,per,tare\n1,A,1,kg,0.012")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "no header"),
        (b"1,Apple,2.99,kg", "no header row. Say by their position"),
        (bytes(range(256)) * 9, "no header|line"),
        (b"code,name,price,per\n", "no products"),
        (b"code,name,price,Price\n1,A,1,2", "Which of these do shoppers pay"),
        (b"PK\x03\x04broken", "not a readable workbook"),
        (b"\xd0\xcf\x11\xe0", "not a readable workbook"),
        (b"," * (sheets.MAX_BYTES + 1), "over 10 MB"),
        (b"code,price\n" + b"1,1\n" * 50_001, "over 50,000 rows"),
    ],
    ids=range(9),
)
def test_a_file_that_is_not_a_price_list_is_refused(content, cause):
    with pytest.raises(UserError, match=cause):
        read_list(content)


@pytest.mark.parametrize(
    ("file", "region", "expected"),
    [
        ("ningbo-gbk.csv", "cn", "15.80/500g 9.90/500g 7.96/kg 3.50/500g 4.00/500g 5.50/each"),
        ("berlin-cp1252.csv", "eu", "1.99/kg 2.49/kg 1.20/kg 0.89/100g 1.49/each 1250.00/kg"),
        ("ohio-utf16.txt", "us", "0.59/lb 1.99/each 1.50/lb"),
    ],
)
def test_sample_lists(shared, file, region, expected):
    added = read_list((shared / "catalogs" / file).read_bytes(), region).added
    assert [f"{new.price}/{new.per}" for new in added] == expected.split()
    assert {"广东菜心（特价）", 'Champignons "braun"; lose', "Jalapeño Peppers"} & {new.name for new in added}


def test_one_message_lists_every_bad_line(shared):
    with pytest.raises(UserError) as refusal:
        read_list((shared / "catalogs/broken.csv").read_bytes())
    assert [line.split(":")[0].strip() for line in str(refusal.value).splitlines()[1:6]] == [
        f"line {n}" for n in range(3, 8)
    ]


def test_origin_note_and_barcodes():
    content = "code,name,price,per,origin,label note,note,till code,ean,gtin\n"
    content += "1,Mango,1.49,each,Peru,Ripe,bought cheap,77,9521234500018,99521234500011"
    (mango,) = read_list(content).added
    assert (mango.origin, mango.note, mango.till_code) == ("Peru", "Ripe", "77")
    assert (mango.ean, mango.gtin) == ("9521234500018", "99521234500011")


@pytest.mark.parametrize(
    ("column", "row", "cause"),
    [
        ("ean", "1,Mango,1.49,each,1234567890120", "check digit"),
        ("gtin", "1,Mango,1.49,kg,1234567890120", "check digit"),
        ("origin", "1234567890120,Mango,1.49,each,", "check digit is wrong"),
        ("gtin", "1,Mango,1.49,kg,2312345004994", "GTIN"),
        ("ean", "1,Mango,1.49,each,9.52123E+12", "line 2"),
        ("ean", "1,Mango,1.49,each,2300002009994", "begins like 23IIIIIPPPPPC"),
        ("till code", "1,Mango,1.49,kg,123456", "till code 123456 does not fit"),
        ("label note", "1,Mango,1.49,kg," + "May contain nuts. " * 40, "too long"),
        ("ean", "1,Mango,1.49,each,9521234500018\n2,Kiwi,0.49,each,9521234500018", "the till would take"),
    ],
)
def test_what_would_go_wrong_on_a_label_or_at_the_till_is_reported(column, row, cause):
    with pytest.raises(UserError, match=cause):
        read_list(f"code,name,price,per,{column}\n{row}")


def test_short_codes_of_a_till_are_not_eans():
    assert read_list("编码,品名,售价,单位,条码\n1,莲藕,6.8,斤,2300001", "cn").added[0].ean == ""


@pytest.mark.parametrize("typed", ["9.521.234.500.018", "9,521,234,500,018", "9 521234 500018", "9521234500018.0"])
def test_an_ean_as_it_is_printed_or_as_a_spreadsheet_shows_it(typed):
    assert read_list(f"code;name;price;per;ean\n1;Mango;1,49;each;{typed}").added[0].ean == "9521234500018"
