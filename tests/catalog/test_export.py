import csv
from dataclasses import replace
from decimal import Decimal

import openpyxl
import pytest

from kiosk.errors import UserError
from kiosk.office.price_lists import PriceListDesk
from kiosk.storage.catalog import read_products
from tests.helpers import product, setting

AWKWARD = [
    product("00101", "苹果 €", "1250.00", "500g", second_name="Äpfel", category="Obst; lose", shelf_life_days=0),
    product("2", "=1+1", "3.00", "each", ean="0012345678905", note="-20%", origin="@home"),
    product("3", 'Mushrooms, "brown"', "4.30", "100g", tare_grams=Decimal("4.5359237"), till_code="0077"),
    product("4", "'=kept", "0.10", tare_grams=Decimal("1.236"), gtin="99521234500011"),
]


@pytest.mark.parametrize("locale", ["en_IE", "de_DE"])
@pytest.mark.parametrize("name", ["list.csv", "list.tsv", "list.xlsx"])
def test_an_export_round_trips(make_store, tmp_path, name, locale):
    edit = setting(store={"locale": locale})
    full, empty = (
        make_store(products=[*AWKWARD, replace(AWKWARD[0], code="9", on_sale=False)], edit=edit),
        make_store(products=[], edit=edit),
    )
    assert PriceListDesk(full, str).export(tmp_path / name) == 4
    desk = PriceListDesk(empty, str)
    assert desk.read(tmp_path / name).ignored_columns == []
    desk.apply(desk.read(tmp_path / name), False)
    assert sorted(read_products(empty), key=str) == sorted(AWKWARD, key=str)


def test_a_spreadsheet_finds_readable_text_and_no_formula(make_store, tmp_path):
    desk = PriceListDesk(make_store(products=AWKWARD), str)
    desk.export(tmp_path / "a.csv")
    desk.export(tmp_path / "a.xlsx")
    assert (tmp_path / "a.csv").read_bytes().startswith(b"\xef\xbb\xbfcode,name,price,per,")
    cells = [cell for row in csv.reader((tmp_path / "a.csv").read_text().splitlines()) for cell in row]
    assert {"苹果 €", "'=1+1"} <= set(cells)
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@"))]
    sheet = {cell.value: cell.data_type for row in openpyxl.load_workbook(tmp_path / "a.xlsx").active for cell in row}
    assert [sheet[each] for each in ("=1+1", "00101", "0012345678905", "苹果 €", 4.3)] == list("ssssn")
    with pytest.raises(UserError, match="must end in"):
        desk.export(tmp_path / "a.pdf")
