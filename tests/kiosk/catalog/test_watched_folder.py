import errno
import os
import time
from decimal import Decimal
from pathlib import Path

import pytest

from kiosk.catalog.lists.layout import Answers
from kiosk.catalog.lists.price_list import ImportOptions
from kiosk.catalog.watched_folder import WatchedFolder
from kiosk.hub.join import join_hub
from kiosk.i18n import staff_localizer
from kiosk.reports.sales_export import export_sales
from kiosk.reports.source import SalesSource
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import read_recent_changes
from kiosk.storage.ledger.selection import Selection
from kiosk.storage.schema import imports
from testkit.hub import sync
from testkit.products import APPLE, with_settings
from testkit.sales import sell

GBK_NAME = os.fsdecode("价格表.csv".encode("gbk"))
LONG = 20  # looks, or a minute


@pytest.fixture
def till(office, tmp_path):
    (folder := tmp_path / "till").mkdir()
    office.price_lists.choose(folder=str(folder))
    return folder


def save(file, price, second):
    file.write_text(f"code,price\n{APPLE.code},{price}")
    os.utime(file, (second, second))


def preview(office, file, **answers):
    return office.price_lists.preview(file, Answers(**answers), ImportOptions())


def look(watcher, store, times=2):
    for _ in range(times):
        watcher.poll()
    return str(read_products(store)[0].price)


def test_each_new_file_is_imported_once_it_is_whole_and_only_once(office, store, till):
    save(till / "b.csv", "7.00", 1)
    save(till / "a.csv", "2.00", 2)
    watcher = WatchedFolder(store)
    assert look(watcher, store) == "2.00"
    assert "7" not in {str(each.after.get("amount"))[0] for each in office.products.log()}
    save(till / "a.csv", "2.9", 3)
    assert look(watcher, store, 1) == "2.00"
    save(till / "a.csv", "2.99", 4)
    assert look(watcher, store) == "2.99"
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
    desk.choose(columns={"EK": "price", "Verkauf neu": "price"})
    assert "both named as the price" in str(preview(office, till / "a.csv").question)
    changes = preview(office, till / "a.csv", columns={"Verkauf neu": "price"}).changes
    assert str(changes.changed[0].price) == "2.59"


@pytest.fixture
def watcher(store, till):
    """One that has seen the folder empty."""
    watcher = WatchedFolder(store)
    watcher.poll()
    return watcher


@pytest.fixture
def unreadable(monkeypatch):
    """The names of the files whose reading fails, as on a share that has dropped."""
    names = set()
    real_open = Path.open

    def failing_open(path, *arguments, **options):
        if path.name in names:
            raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing_open)
    return names


def alerted(office):
    return [Path(alert.detail).name for alert in office.alerts()]


def imported(office):
    authors = [change.author for change in reversed(office.products.log())]
    return [author.removeprefix("watched folder: ") for author in authors if author.startswith("watched")]


def correct_by_hand(office):
    office.products.change(APPLE.code, price=Decimal("5.00"))


def test_a_damaged_workbook_does_not_block_the_next_list(office, store, till, watcher, tmp_path):
    office.price_lists.export(tmp_path / "whole.xlsx")
    data = bytearray((tmp_path / "whole.xlsx").read_bytes())
    data[data.index(b"xl/workbook.xml") + len("xl/workbook.xml")] = 0xFF
    (till / "a.xlsx").write_bytes(data)
    save(till / "b.csv", "2.00", time.time())
    assert (look(watcher, store), alerted(office)) == ("2.00", ["a.xlsx"])
    assert "not a readable workbook" in preview(office, till / "a.xlsx").refusal


def test_a_name_in_gbk_is_imported_and_reaches_the_hub(chain, make_store):

    store = make_store(edit=with_settings(store={"code_page": "gb18030"}, price_list={"folder": "till"}))
    join_hub(store, chain.url, "One")
    (store.folder / "till").mkdir()
    save(store.folder / "till" / GBK_NAME, "2.00", 1)
    assert look(WatchedFolder(store), store) == "2.00"
    sync(store)
    assert read_recent_changes(chain.add("Two"), 1)[0].author == "watched folder: 价格表.csv (One)"


def test_a_refused_list_with_a_name_in_gbk_can_be_found_from_its_alert(office, store, till, watcher):
    save(till / GBK_NAME, "0", 1)
    save(till / "b.csv", "2.00", 2)
    assert look(watcher, store) == "2.00"
    (alert,) = office.alerts()
    (problem,) = preview(office, office.price_lists.locate(Path(alert.detail))).changes.problems
    assert problem.cause == "the price is zero"
    save(till / GBK_NAME, "3.00", 3)
    assert (look(watcher, store), office.alerts()) == ("3.00", [])


def test_a_name_in_gbk_is_imported_by_hand(store, greengrocer, tmp_path):
    save(tmp_path / GBK_NAME, "2.00", 1)
    assert greengrocer.json("catalog", "import", GBK_NAME, "--store", store.folder)[0]["changed"] == 1


def test_a_passing_read_error_is_tried_again_in_order(office, store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.add("a.csv")
    assert (look(watcher, store, 3), office.alerts()) == ("3.99", [])
    unreadable.clear()
    (till / "a.csv").chmod(0o644)
    assert (look(watcher, store), imported(office)) == ("2.00", ["a.csv", "b.csv"])


def test_a_lasting_read_error_has_an_alert_until_it_ends(office, store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.update(["a.csv", "b.csv"])
    assert (look(watcher, store, LONG), alerted(office)) == ("3.99", ["a.csv", "b.csv"])
    unreadable.clear()
    assert (look(watcher, store), imported(office), alerted(office)) == ("2.00", ["a.csv", "b.csv"], [])


def test_a_list_that_stays_unreadable_is_overtaken_for_good(office, store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.add("a.csv")
    assert look(watcher, store, LONG) == "2.00"
    unreadable.clear()
    assert (look(watcher, store), alerted(office)) == ("2.00", ["a.csv"])


def test_each_refused_list_keeps_its_alert_until_it_is_mended_or_removed(office, store, till, watcher):
    for second, name in enumerate(["a.csv", "b.csv", "c.csv"]):
        save(till / name, "0", second)
    look(watcher, store)
    assert alerted(office) == ["a.csv", "b.csv", "c.csv"]
    save(till / "b.csv", "2.00", 4)
    (till / "c.csv").unlink()
    assert (look(watcher, store), alerted(office)) == ("2.00", ["a.csv"])


def test_a_refused_list_is_tried_again_when_saved_again_unless_a_later_one_came(office, store, till, watcher):
    for name, header in ("a.csv", "Alt"), ("b.csv", "Anders"):
        (till / name).write_text(f"code;EK;{header}\n3001;0,80;2,59\n")
        look(watcher, store)
    office.price_lists.choose(columns={"Anders": "price"})
    (till / "b.csv").touch()
    look(watcher, store)
    office.price_lists.choose(columns={"Alt": "price"})
    correct_by_hand(office)
    (till / "a.csv").touch()
    assert (look(watcher, store), imported(office)) == ("5.00", ["b.csv"])


@pytest.mark.parametrize(
    ("answered", "columns", "later"),
    [
        ("code;Price;Sale price\n3001;4,10;3,50", {"Price": "price"}, "code;Price;Retail price\n3001;1,50;4,29"),
        ("code;Price;Sale price\n3001;4,10;3,50", {"Price": "price"}, "Prices excl. VAT\ncode;Price\n3001;3,83"),
        ("3001;4,10;2,10", {"1": "code", "2": "price"}, "Kód;Nákupní;Prodejní\n3001;2,10;4,29"),
    ],
)
def test_an_answer_about_one_list_does_not_silence_another(
    office, store, till, watcher, tmp_path, answered, columns, later
):
    (tmp_path / "first.csv").write_text(answered)
    office.price_lists.apply_and_remember(
        preview(office, tmp_path / "first.csv", columns=columns).price_list, ImportOptions()
    )
    (till / "a.csv").write_text(later)
    assert (look(watcher, store), alerted(office)) == ("4.10", ["a.csv"])


def test_but_it_holds_for_the_next_list_of_that_kind(office, store, till, watcher, tmp_path):
    content = "Wholesale market, week {}\ncode;Price;Retail price\n3001;{};5,00"
    (tmp_path / "first.csv").write_text(content.format(9, "4,10"))
    price_list = preview(office, tmp_path / "first.csv", columns={"Price": "price"}).price_list
    office.price_lists.apply_and_remember(price_list, ImportOptions())
    (till / "a.csv").write_text(content.format(10, "4,20"))
    assert (look(watcher, store), alerted(office)) == ("4.20", [])


def prices(store):
    return {product.code: str(product.price) for product in read_products(store) if product.on_sale}


def test_good_rows_go_live_and_an_alert_lists_the_rest(office, store, till, watcher):
    office.price_lists.choose(replace=True)
    (till / "monday.csv").write_text("code,price\n3001,0.39\n4011,5.50\n4562,free\n")
    look(watcher, store)
    assert prices(store) == {"3001": "3.99", "4011": "5.50", "4562": "0.99"}
    (alert,) = office.alerts()
    assert (alert.kind, *alert.detail.splitlines()) == (
        "rows_held",
        str(till / "monday.csv"),
        "line 2: the price of 3001 Apples would leap from 3.99/kg to 0.39/kg",
        'line 4: "free" is not a price in EUR',
    )


def test_held_rows_have_one_alert_until_a_list_mends_them(office, store, till, watcher):
    def arrive(name, rows):
        for old in till.iterdir():
            old.unlink()
        (till / name).write_text(f"code,price\n{rows}")
        look(watcher, store)
        return [Path(alert.detail.splitlines()[0]).name for alert in office.alerts()]

    assert arrive("monday.csv", "3001,0.39\n4011,5.50") == ["monday.csv"]
    assert arrive("tuesday.csv", "3001,0.39\n4011,5.60") == ["tuesday.csv"]
    assert arrive("bananas.csv", "4011,5.70") == ["tuesday.csv"]
    assert arrive("wednesday.csv", "3001,3.90") == []


def test_a_list_whose_rows_mostly_leap_adds_no_product_either(office, store, till, watcher):
    before = prices(store)
    in_cents = "".join(f"{code},Old,{price.replace('.', '')},kg\n" for code, price in before.items())
    (till / "a.csv").write_text(f"code,name,price,per\n{in_cents}77,Leek,249,kg".replace(",", ";"))
    look(watcher, store)
    assert (prices(store), alerted(office)) == (before, ["a.csv"])


def test_what_is_no_file_is_no_lost_folder(office, store, till, watcher):
    (till / "vanished.csv").symlink_to(till / "nowhere")
    (till / "folder.csv").mkdir()
    save(till / "a.csv", "2.00", 1)
    assert (look(watcher, store), office.alerts()) == ("2.00", [])


@pytest.mark.parametrize("times", [(4e9, 5), (9, 0), (7, 7)], ids=["future", "past", "frozen"])
@pytest.mark.parametrize("looks_between", [0, 1])
def test_lists_keep_their_order_whatever_their_times(office, store, till, watcher, times, looks_between):
    save(till / "z.csv", "7.00", 5)
    look(watcher, store)
    save(till / "b.csv", "3.00", times[0])
    look(watcher, store, looks_between)
    time.sleep(0.02)  # the disk's own times are coarse
    save(till / "a.csv", "2.00", times[1])
    assert (look(watcher, store), imported(office)) == ("2.00", ["z.csv", "b.csv", "a.csv"])


def test_a_change_that_keeps_the_size_and_the_time_is_imported(store, till, watcher):
    save(till / "a.csv", "1.00", 1)
    look(watcher, store)
    save(till / "a.csv", "2.00", 1)
    assert look(WatchedFolder(store), store) == "2.00"


def test_a_touched_or_renamed_list_is_not_applied_again(office, store, till, watcher):
    save(till / "a.csv", "2.00", 1)
    look(watcher, store)
    correct_by_hand(office)
    (till / "a.csv").touch()
    assert look(watcher, store) == "5.00"
    (till / "a.csv").rename(till / "old.csv")
    assert look(WatchedFolder(store), store) == "5.00"


def test_a_new_list_may_repeat_an_earlier_one(store, till, watcher):
    for second, price in enumerate(["2.00", "1.00", "2.00"]):
        save(till / f"{second}.csv", price, second)
        assert look(watcher, store) == price


def test_the_stamps_and_alerts_of_release_0_4_0_hold(office, store, till):
    save(till / "a.csv", "2.00", 1)
    save(till / "b.csv", "0", 2)
    rows = [{"file": str(file), "stamp": f"{file.stat().st_size} {file.stat().st_mtime_ns}"} for file in till.iterdir()]
    with store.database.write() as connection:
        connection.execute(imports.insert(), [*rows, {"file": str(till), "stamp": ""}])
    raise_alert(store, AlertKind.IMPORT_REFUSED, str(till / "b.csv"))
    watcher = WatchedFolder(store)
    assert look(watcher, store) == "3.99"
    (till / "a.csv").touch()
    assert (look(watcher, store), alerted(office)) == ("3.99", ["b.csv"])
    save(till / "b.csv", "1.00", 3)
    assert (look(watcher, store), alerted(office)) == ("1.00", [])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_into_the_folder_is_not_taken_for_the_tills_list(office, store, till, watcher, suffix):
    sell(store, APPLE, None)
    office.price_lists.export(till / f"prices.{suffix}")
    export_sales(SalesSource(store), Selection(), staff_localizer(store.settings, "zh"), till / f"sales.{suffix}")
    correct_by_hand(office)
    assert (look(watcher, store), office.alerts()) == ("5.00", [])


def test_an_export_that_was_edited_there_is_imported(office, store, till, watcher):
    office.price_lists.export(till / "prices.csv")
    look(watcher, store)
    (till / "prices.csv").write_text((till / "prices.csv").read_text().replace("3.99", "2.00"))
    assert look(watcher, store) == "2.00"
