"""An export opens right in a spreadsheet or another scale, and imports without a change."""

import csv
from dataclasses import replace
from decimal import Decimal

import openpyxl
import pytest

from kiosk.catalog.fields import FIELD_NAMES, format_field
from kiosk.catalog.import_export import (
    export_price_list,
    import_price_list,
    read_price_list,
)
from kiosk.catalog.lists.price_list import ImportOptions
from kiosk.errors import UserError
from kiosk.storage.catalog import read_products
from testkit.price_lists import brief, read_list
from testkit.products import product, with_settings

AWKWARD = [
    product("00101", "苹果 €", "1250.00", "500g", second_name="Äpfel", category="Obst; lose", shelf_life_days=0),
    product("2", "=1+1", "3.00", "each", ean="0012345678905", note="-20%", origin="@home", piece="posy"),
    product("3", 'Mushrooms, "brown"', "4.30", "100g", tare_grams=Decimal("4.5359237"), till_code="0077"),
    product("4", "'=kept", "0.10", tare_grams=Decimal("1.236"), gtin="99521234500011", recipe="leek; kale"),
]


@pytest.mark.parametrize("locale", ["en_IE", "de_DE"])
@pytest.mark.parametrize("name", ["list.csv", "list.tsv", "list.xlsx"])
def test_an_export_round_trips(make_store, tmp_path, name, locale):
    edit = with_settings(store={"locale": locale})
    full = make_store(products=[*AWKWARD, replace(AWKWARD[0], code="9", on_sale=False)], edit=edit)
    empty = make_store(products=[], edit=edit)
    assert export_price_list(full, tmp_path / name).count == 4
    price_list = read_price_list(empty, tmp_path / name)
    assert price_list.ignored_columns == []
    import_price_list(empty, price_list, ImportOptions(), "Kim")
    assert sorted(read_products(empty), key=str) == sorted(AWKWARD, key=str)


@pytest.mark.parametrize("field", FIELD_NAMES)
def test_the_round_trip_covers_every_field(field):
    assert any(format_field(awkward, field) for awkward in AWKWARD), f"Give a product in AWKWARD a {field}."


def test_every_exported_title_is_read_as_its_field(make_store, tmp_path):
    store = make_store(products=AWKWARD)
    export_price_list(store, tmp_path / "a.csv")
    (layout,) = read_price_list(store, tmp_path / "a.csv").layouts
    meanings = [layout.meaning(index) for index in range(len(layout.table.header))]
    assert meanings == list(FIELD_NAMES), "List each field's name under [titles] in words.toml."


def test_the_columns_of_an_xlsx_fit_their_texts(make_store, tmp_path):
    export_price_list(make_store(products=AWKWARD), tmp_path / "a.xlsx")
    names = openpyxl.load_workbook(tmp_path / "a.xlsx").active.column_dimensions["B"]
    assert names.width > max(len(awkward.name) for awkward in AWKWARD)


def test_a_spreadsheet_finds_readable_text_and_no_formula(make_store, tmp_path):
    store = make_store(products=AWKWARD)
    export_price_list(store, tmp_path / "a.csv")
    export_price_list(store, tmp_path / "a.xlsx")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfcode,name,price,per,")
    cells = [cell for row in csv.reader((tmp_path / "a.csv").read_text().splitlines()) for cell in row]
    assert {"苹果 €", "'=1+1"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    sheet = {cell.value: cell.data_type for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row}
    assert [sheet[value] for value in ("=1+1", "00101", "0012345678905", "苹果 €", 4.3)] == list("ssssn")
    with pytest.raises(UserError, match="must end in"):
        export_price_list(store, tmp_path / "a.pdf")


FOR_SCALES = [
    product("7", "=菠菜, 本地", "5.80", "500g", shelf_life_days=3),
    product("8", "蓝莓" * 13, "14.58", "each", till_code="0210", piece="盒"),
    product("9", "香菇", "1.29", "100g", tare_grams=Decimal(12)),
    product("10", "鸡蛋", "9.90", "each", ean="9521234500018"),
]


def test_a_dahua_scale_gets_prices_per_kg_under_till_codes(make_store, tmp_path):
    export = export_price_list(make_store("cn", FOR_SCALES), tmp_path / "dahua.csv", "dahua")
    assert (tmp_path / "dahua.csv").read_bytes().decode("gb18030").split("\r\n") == [
        "PLU NO,Name,Code,Price,Mode,Shelflife,Tare,Label NO,RemarkA,Shop NO",
        '7,"\'=菠菜, 本地",0000007,11.60,weight,3,0,0,,23',
        f"210,{'蓝莓' * 13},0000210,14.58,count,0,0,0,,23",
        "9,香菇,0000009,12.90,weight,0,0.012,0,,23",
        "",
    ]
    assert [(left.code, cause) for left, cause in export.left_out] == [("10", "the till knows it by its EAN")]
    read = read_list((tmp_path / "dahua.csv").read_bytes(), "cn").added
    assert [(new.code, str(new.price), new.per, new.tare_grams) for new in read] == [
        ("7", "11.60", "kg", 0),
        ("210", "14.58", "each", 0),
        ("9", "12.90", "kg", 12),
    ]


def test_mgv_gets_lines_of_one_width(make_store, tmp_path):
    store = make_store("cn", FOR_SCALES)
    for _ in range(2):  # tomorrow's replaces today's
        export = export_price_list(store, tmp_path / "ITENSMGV.TXT", "mgv")
    lines = (tmp_path / "ITENSMGV.TXT").read_bytes().splitlines()
    assert [(line[:18], len(line)) for line in lines] == [(b"010000007001160003", 68), (b"011000210001458000", 68)]
    assert [left.code for left, _ in export.left_out] == ["9", "10"]
    read = read_list((tmp_path / "ITENSMGV.TXT").read_bytes(), "cn").added
    assert brief(read) == ["7 =菠菜, 本地 11.60/kg", f"210 {'蓝莓' * 12}蓝 14.58/each"]
