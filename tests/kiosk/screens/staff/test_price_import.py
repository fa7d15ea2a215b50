"""Importing and exporting price lists on the staff screens."""

import os
import shutil
from decimal import Decimal

import pytest

from kiosk.catalog.import_export import price_list_settings, save_price_list_settings
from kiosk.catalog.watched_folder import WatchedFolder
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import set_pin
from testkit.products import with_settings
from testkit.till_samples import NAMES, SAMPLES, on_sale

pytestmark = pytest.mark.slow


def open_list(clerk, name):
    clerk.press("Price lists", "Import a price list", "Home folder", name)


def price_of(store, code):
    return next(product.price for product in read_products(store) if product.code == code)


@pytest.mark.parametrize("sample", SAMPLES, ids=NAMES)
def test_each_till_s_export_is_imported_and_its_answers_are_saved(sample, shared, make_store, open_office, home):
    store = sample.store(make_store)
    set_pin(store, "1234")
    clerk = open_office(store)
    if sample.region == "cn":
        clerk.press("English")
    clerk.log_in()
    shutil.copyfile(shared / "catalogs/tills" / sample.file, home / sample.file)
    open_list(clerk, sample.file)
    assert clerk.page.buttons[2].isEnabled() != bool(sample.asks)
    clerk.press(*(f"Column {key}" if key.isdecimal() else key for key in sample.columns))
    if sample.per:
        clerk.press("What unit are the prices for?", f"Price per {sample.per}")
    clerk.press("Import")
    assert on_sale(store) == sample.on_sale

    # The till's next list needs no answers.
    clerk.press("Import a price list", "Home folder", sample.file)
    assert f"0 to add, 0 to change, {len(sample.on_sale)} unchanged" in clerk.page.note


@pytest.mark.usefixtures("measured")
def test_a_second_price_column_is_confirmed_and_saved_only_by_the_import(clerk, store, home):
    (home / "till.csv").write_text("货号,零售价,会员价\n3001,4.20,3.80\n")
    settings = store.paths.settings.read_text()
    open_list(clerk, "till.csv")
    clerk.press("Columns", "会员价", "price", "No")
    assert clerk.items[-1].remark.endswith("3.99 → 4.20")
    clerk.press("Columns", "会员价", "price", "Yes")
    assert clerk.items[-1].remark.endswith("3.99 → 3.80")
    clerk.press("Back")
    assert store.paths.settings.read_text() == settings

    clerk.press("Import a price list", "Home folder", "till.csv", "Columns", "会员价", "price", "Yes", "Import")
    assert price_list_settings(store).columns == (("会员价", "price"),)
    clerk.press("Import a price list", "Home folder", "till.csv", "Columns", "零售价", "price", "Yes", "Import")
    assert price_list_settings(store).columns == (("零售价", "price"),)
    assert price_of(store, "3001") == Decimal("4.20")


@pytest.mark.usefixtures("measured")
def test_a_cost_column_is_taken_as_the_price_only_after_a_warning(clerk, store, home):
    (home / "till.csv").write_text("货号,进货价\n3001,2.10\n")
    open_list(clerk, "till.csv")
    assert [(item.title, item.is_warning) for item in clerk.items] == [("进货价", True)]
    clerk.press("进货价", "No")
    assert not clerk.find("Import")
    clerk.press("进货价", "Yes", "Import")
    assert price_of(store, "3001") == Decimal("2.10")


@pytest.mark.usefixtures("measured")
def test_a_column_of_packs_is_asked_about_once_for_the_watched_folder_too(clerk, store, home):
    content = "code,name,Pack,price,unit\n3001,Apples,,4.20,kg\n77,Lemons,12,{},each\n"
    (home / "till.csv").write_text(content.format("0.45"))
    open_list(clerk, "till.csv")
    assert not clerk.find("Import")
    clerk.tap(clerk.page.rows.cells[0])
    clerk.press("Yes", "Import")
    assert price_of(store, "77") == Decimal("0.45")

    save_price_list_settings(store, folder=str(home))
    (home / "till.csv").write_text(content.format("0.49"))
    watcher = WatchedFolder(store)
    watcher.poll()
    watcher.poll()
    assert price_of(store, "77") == Decimal("0.49")


@pytest.mark.usefixtures("measured")
def test_staff_accept_one_held_leap_from_its_alert(clerk, store, home):
    save_price_list_settings(store, folder=str(home))
    (home / "till.csv").write_text("code,price\n3001,39.90\n4011,0.53\n4562,1.09\n4664,0\n")
    watcher = WatchedFolder(store)
    watcher.poll()
    watcher.poll()
    clerk.until(clerk.screen.alert.isVisible)
    clerk.tap(clerk.screen.alert)
    clerk.tap(clerk.page.rows.cells[0])
    assert "line 2: the price of 3001 Apples would leap from 3.99/kg to 39.90/kg" in clerk.texts
    clerk.press("Show why")
    assert "€3.99/kg → €39.90/kg" in [item.value for item in clerk.items]
    clerk.press("3001 Apples", "Yes", "Import the rest", "Yes")
    prices = {code: str(price_of(store, code)) for code in ("3001", "4011", "4562", "4664")}
    assert prices == {"3001": "39.90", "4011": "5.32", "4562": "1.09", "4664": "2.30"}
    assert read_open_alerts(store) == []


@pytest.mark.usefixtures("measured")
def test_an_export_for_another_scale_names_what_it_leaves_out(clerk, home):
    clerk.press("Price lists", "Export for another scale", "Toledo MGV", "Home folder", "Take this folder")
    assert [item.title for item in clerk.items] == ["4664 Tomatoes"]
    assert len((home / "ITENSMGV.TXT").read_bytes().splitlines()) == 6


def test_show_why_opens_a_list_whose_name_is_in_gbk(make_store, open_office, home):
    store = make_store(edit=with_settings(store={"code_page": "gb18030"}, price_list={"folder": str(home)}))
    (home / os.fsdecode("价格表.csv".encode("gbk"))).write_text("code,price\n3001,0\n")
    watcher = WatchedFolder(store)
    watcher.poll()
    watcher.poll()
    set_pin(store, "1234")
    clerk = open_office(store)
    clerk.log_in()
    clerk.until(clerk.screen.alert.isVisible)
    clerk.tap(clerk.screen.alert)
    clerk.tap(clerk.page.rows.cells[0])
    clerk.press("Show why")
    assert clerk.page.title == "价格表.csv"
    assert clerk.items[0].title.startswith("line 2: the price is zero")
