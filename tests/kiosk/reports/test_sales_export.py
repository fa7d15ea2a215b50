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
from kiosk.reports.sales_export import export_sales
from kiosk.reports.source import SalesSource
from kiosk.selling.events import CheaperChoice
from kiosk.storage.ledger.entries import record_sale
from kiosk.storage.ledger.selection import Selection
from testkit.products import PRODUCTS, TRUFFLE, product, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales

NASTY = product("00101", '=1+1 <script>苹果 €"; {x}', "2.00", category="@cmd")


@pytest.fixture(params=["en_IE", "de_DE"])
def shop(make_store, request):
    store = make_store(
        products=[*PRODUCTS, NASTY], edit=with_settings(store={"locale": request.param, "name": "-A & <b>"})
    )
    record_random_sales(store, 80)
    record_sale(
        store, replace(make_sale(NASTY), cheaper_choice=CheaperChoice(TRUFFLE, 0.9, Decimal(5))), datetime.now(UTC)
    )
    return store


def exported(store, name, language=None, **options):
    export_sales(
        SalesSource(store), Selection(), staff_localizer(store.settings, language), store.folder / name, **options
    )
    return store.folder / name


def test_csv_opens_right_in_the_shops_spreadsheet(shop):
    is_german, counted = shop.settings.store.locale == "de_DE", review_sales(shop).counted
    file = exported(shop, "sales.CSV")
    assert file.read_bytes().startswith(b"\xef\xbb\xbf")
    with file.open(encoding="utf-8-sig", newline="") as text:
        rows = list(csv.DictReader(text, delimiter=";" if is_german else ","))
    sums = [sum(Decimal(row[name].replace(",", ".") or 0) for row in rows) for name in ("total", "kg", "pieces")]
    assert (len(rows), sums) == (81, [counted.total, counted.quantities["kg"], counted.quantities["each"]])
    assert [rows[-1][name] for name in ("code", "barcode", "name", "category", "total")] == [
        "\t00101",
        "\t2300101002476",
        f"'{NASTY.name}",
        "'@cmd",
        "2,47" if is_german else "2.47",
    ]
    assert not any(cell.startswith(("=", "+", "-", "@")) for row in rows for cell in row.values())
    with exported(shop, "plain.csv", is_plain=True).open(newline="") as text:
        *_, last = csv.DictReader(text)
    assert (last["code"], last["name"], last["total"]) == ("00101", NASTY.name, "2.47")


def test_a_workbook_has_text_for_codes_and_no_formula(shop):
    workbook, counted = openpyxl.load_workbook(exported(shop, "sales.xlsx")), review_sales(shop).counted
    assert not any(cell.data_type == "f" for sheet in workbook for row in sheet for cell in row)

    def column(sheet, title):
        return next(cells[1:] for cells in workbook[sheet].iter_cols(values_only=True) if cells[0] == title)

    assert [column("Each sale", title)[-1] for title in ("Code", "Barcode", "Product")] == [
        "00101",
        "2300101002476",
        NASTY.name,
    ]
    for sheet in "Each sale", "By product", "By day", "By hour", "By category":
        assert (
            sum(Decimal(str(each or 0)) for each in column(sheet, "Takings" if sheet == "Each sale" else "EUR"))
            == counted.total
        )
    assert Decimal(str(workbook["Sales"]["B5"].value)) == counted.total
    assert "销售明细" in openpyxl.load_workbook(exported(shop, "sales.xlsx", "zh")).sheetnames


def test_the_report_is_one_file_with_charts_and_users_text_stays_text(shop):
    page = BeautifulSoup(exported(shop, "sales.html").read_text(), "html.parser")
    assert (len(page("svg")), page(["script", "b", "link", "img"])) == (3, [])
    assert NASTY.name in page.text and "-A & <b>" in page.h1.text and "not a payment" in page.text
    assert page.table.find_all("td")[1].text.replace(",", "").replace(".", "") == str(
        review_sales(shop).counted.total
    ).replace(".", "")


def test_an_empty_period_exports_too(store):
    assert [exported(store, f"none.{suffix}").stat().st_size > 100 for suffix in ("csv", "xlsx", "html")] == [True] * 3


def test_a_refused_export_leaves_an_earlier_file_as_it_was(store, monkeypatch):
    record_random_sales(store, 5)
    monkeypatch.setattr(sales_export, "MOST_ROWS", 4)
    (store.folder / "sales.xlsx").write_text("earlier")
    for name, cause in (
        ("sales.xlsx", "5 sales do not fit"),
        ("sales.pdf", "must end in"),
        ("no/sales.csv", "no folder"),
    ):
        with pytest.raises(UserError, match=cause):
            exported(store, name)
    assert ((store.folder / "sales.xlsx").read_text(), list(store.folder.glob(".*"))) == ("earlier", [])


def test_csv_takes_no_more_memory_for_more_sales(store):
    peaks = []
    for seed, count in enumerate((1, 600, 2400)):
        record_random_sales(store, count, seed, days=0)
        tracemalloc.start()
        exported(store, "sales.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 2.5 * peaks[1]
