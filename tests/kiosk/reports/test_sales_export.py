"""Exports to CSV, xlsx and HTML add up to the report, and users' text stays text in them."""

import csv
import tracemalloc
from dataclasses import replace
from datetime import UTC, datetime
from decimal import Decimal

import openpyxl
import pytest
from bs4 import BeautifulSoup

from kiosk.errors import UserError
from kiosk.i18n import staff_localizer
from kiosk.reports import sales_export
from kiosk.reports.figures import SalesSource
from kiosk.reports.sales_export import export_sales
from kiosk.selling.events import CheaperChoice
from kiosk.storage.ledger import record_sale
from kiosk.storage.selection import Selection
from testkit.products import PRODUCTS, TRUFFLE, product, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales

NASTY = product("00101", '=1+1 <script>苹果 €"; {x}', "2.00", category="@cmd")


@pytest.fixture(params=["en_IE", "de_DE"])
def shop(make_store, request):
    settings = with_settings(store={"locale": request.param, "name": "-A & <b>"})
    store = make_store(products=[*PRODUCTS, NASTY], edit=settings)
    record_random_sales(store, 80)
    flagged_sale = replace(make_sale(NASTY), cheaper_choice=CheaperChoice(TRUFFLE, 0.9, Decimal(5)))
    record_sale(store, flagged_sale, datetime.now(UTC))
    return store


def exported(store, name, language=None, **options):
    """Export all sales, and return the file."""
    file = store.folder / name
    export_sales(SalesSource(store), Selection(), staff_localizer(store.settings, language), file, **options)
    return file


def test_csv_opens_right_in_the_shops_spreadsheet(shop):
    is_german = shop.settings.store.locale == "de_DE"
    file = exported(shop, "sales.CSV")
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    with file.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text, delimiter=";" if is_german else ","))

    def column_sum(name):
        return sum(Decimal(row[name].replace(",", ".") or 0) for row in rows)

    counted = review_sales(shop).counted
    assert len(rows) == 81
    assert column_sum("total") == counted.total
    assert column_sum("kg") == counted.quantities["kg"]
    assert column_sum("pieces") == counted.quantities["each"]

    nasty = rows[-1]
    assert (nasty["code"], nasty["barcode"]) == ("\t00101", "\t2300101002476")
    assert (nasty["name"], nasty["category"]) == (f"'{NASTY.name}", "'@cmd")
    assert nasty["total"] == ("2,47" if is_german else "2.47")
    for row in rows:
        assert not any(cell.startswith(("=", "+", "-", "@")) for cell in row.values())


def test_plain_csv_has_every_value_as_it_is(make_store):
    store = make_store(products=[NASTY], edit=with_settings(store={"locale": "de_DE"}))
    record_sale(store, make_sale(NASTY), datetime.now(UTC))
    with exported(store, "plain.csv", is_plain=True).open(newline="") as text:
        (row,) = csv.DictReader(text)
    assert (row["code"], row["name"], row["total"]) == ("00101", NASTY.name, "2.47")


def test_a_workbook_has_text_for_codes_and_no_formula(shop):
    workbook = openpyxl.load_workbook(exported(shop, "sales.xlsx"))
    for sheet in workbook:
        for row in sheet:
            assert not any(cell.data_type == "f" for cell in row)

    def column(sheet, title):
        return next(cells for header, *cells in workbook[sheet].iter_cols(values_only=True) if header == title)

    def column_sum(sheet, title):
        return sum(Decimal(str(value or 0)) for value in column(sheet, title))

    last_sale = [column("Each sale", title)[-1] for title in ("Code", "Barcode", "Product")]
    assert last_sale == ["00101", "2300101002476", NASTY.name]
    takings = review_sales(shop).counted.total
    assert column_sum("Each sale", "Takings") == takings
    for sheet in "By product", "By day", "By hour", "By category":
        assert column_sum(sheet, "EUR") == takings
    assert Decimal(str(workbook["Sales"]["B5"].value)) == takings


def test_a_workbook_can_be_in_chinese(store):
    assert "销售明细" in openpyxl.load_workbook(exported(store, "sales.xlsx", "zh")).sheetnames


def test_the_report_is_one_file_with_charts_and_users_text_stays_text(shop):
    page = BeautifulSoup(exported(shop, "sales.html").read_text(), "html.parser")
    assert len(page("svg")) == 3
    assert page(["script", "b", "link", "img"]) == []
    assert NASTY.name in page.text
    assert "-A & <b>" in page.h1.text
    assert "not a payment" in page.text

    def digits(number):
        return str(number).replace(",", "").replace(".", "")

    takings_cell = page.table.find_all("td")[1]
    assert digits(takings_cell.text) == digits(review_sales(shop).counted.total)


def test_an_empty_period_exports_too(store):
    for suffix in "csv", "xlsx", "html":
        assert exported(store, f"none.{suffix}").stat().st_size > 100


def test_a_refused_export_leaves_an_earlier_file_as_it_was(store, monkeypatch):
    record_random_sales(store, 5)
    monkeypatch.setattr(sales_export, "MAX_SHEET_ROWS", 4)
    (store.folder / "sales.xlsx").write_text("earlier")
    for name, cause in (
        ("sales.xlsx", "5 sales do not fit"),
        ("sales.pdf", "must end in"),
        ("no/sales.csv", "no folder"),
    ):
        with pytest.raises(UserError, match=cause):
            exported(store, name)
    assert (store.folder / "sales.xlsx").read_text() == "earlier"
    assert list(store.folder.glob(".*")) == []


def test_csv_takes_no_more_memory_for_more_sales(store):
    peaks = []
    for seed, count in enumerate((1, 600, 2400)):
        record_random_sales(store, count, seed, days=0)
        tracemalloc.start()
        exported(store, "sales.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2.5 * peaks[1]
