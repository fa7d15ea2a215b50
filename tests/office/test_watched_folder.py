import os

import pytest

from kiosk.office.watched_folder import WatchedFolder
from kiosk.storage.catalog import read_products
from tests.helpers import APPLE


@pytest.fixture
def till(office, tmp_path):
    (folder := tmp_path / "till").mkdir()
    office.price_lists.choose(folder=str(folder))
    return folder


def save(file, price, second):
    file.write_text(f"code,price\n{APPLE.code},{price}")
    os.utime(file, (second, second))


def look(watcher, store, times=2):
    for _ in range(times):
        watcher.look()
    return str(read_products(store)[0].price)


def test_each_new_file_is_imported_once_it_is_whole_and_only_once(office, store, till):
    save(till / "b.csv", "9.00", 1)
    save(till / "a.csv", "2.00", 2)
    watcher = WatchedFolder(store)
    assert look(watcher, store) == "2.00"
    assert "9" not in {str(each.after.get("amount"))[0] for each in office.products.log()}
    save(till / "a.csv", "12.9", 3)
    assert look(watcher, store, 1) == "2.00"
    save(till / "a.csv", "12.99", 4)
    assert look(watcher, store) == "12.99"
    assert office.products.log()[0].author == "watched folder: a.csv"
    office.products.change(APPLE.code, price=APPLE.price)
    assert look(WatchedFolder(store), store) == "3.99"


def test_staff_are_alerted_until_the_file_is_mended(office, store, till):
    watcher = WatchedFolder(store)
    save(till / "a.csv", "0", 1)
    assert look(watcher, store) == "3.99"
    assert [(each.kind, each.detail) for each in office.alerts()] == [("import_refused", str(till / "a.csv"))]
    save(till / "a.csv", "2.00", 2)
    assert (look(watcher, store), office.alerts()) == ("2.00", [])
    till.rename(till.with_name("gone"))
    look(watcher, store)
    assert [each.kind for each in office.alerts()] == ["folder_lost"]
    till.mkdir()
    look(watcher, store)
    assert office.alerts() == []


def test_an_import_leaves_the_sold_out_switch_alone(office, store, till):
    office.products.change(APPLE.code, sold_out=True)
    save(till / "a.csv", "2.00", 1)
    assert (look(WatchedFolder(store), store), read_products(store)[0].sold_out) == ("2.00", True)


def test_a_price_column_is_never_missed_or_guessed(office, store, till):
    (till / "a.csv").write_text("code;EK;Verkauf neu\n3001;0,80;2,59\n")
    assert (look(WatchedFolder(store), store), len(office.alerts())) == ("3.99", 1)
    desk = office.price_lists
    desk.name_column("EK", "price")
    desk.name_column("Verkauf neu", "price")
    assert "both named as the price" in desk.preview(till / "a.csv", False).refusal
    desk.name_column("Verkauf neu", "price", beside=["EK"])
    assert str(desk.preview(till / "a.csv", False).changes.changed[0].price) == "2.59"
