"""The watched folder imports each new list once and in order, and raises an alert for what it cannot import."""

import errno
import os
import time
from decimal import Decimal
from pathlib import Path

import pytest

from kiosk.catalog.import_export import (
    export_price_list,
    import_and_save_answers,
    locate_file,
    preview_import,
    save_price_list_settings,
)
from kiosk.catalog.lists.layout import Answers
from kiosk.catalog.lists.price_list import ImportOptions
from kiosk.catalog.watched_folder import WatchedFolder
from kiosk.hub.join import join_hub
from kiosk.i18n import staff_localizer
from kiosk.reports.figures import SalesSource
from kiosk.reports.sales_export import export_sales
from kiosk.staff.products import change_product
from kiosk.storage.alerts import AlertKind, raise_alert, read_open_alerts
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import read_recent_changes
from kiosk.storage.schema import imports
from kiosk.storage.selection import Selection
from testkit.hub import sync
from testkit.products import APPLE, with_settings
from testkit.sales import sell

GBK_NAME = os.fsdecode("价格表.csv".encode("gbk"))
LONG = 20  # polls, or a minute


@pytest.fixture
def till(store, tmp_path):
    folder = tmp_path / "till"
    folder.mkdir()
    save_price_list_settings(store, folder=str(folder))
    return folder


def save(file, price, second):
    file.write_text(f"code,price\n{APPLE.code},{price}")
    os.utime(file, (second, second))


def read_log(store):
    return read_recent_changes(store, 100)


def preview(store, file, **answers):
    return preview_import(store, file, Answers(**answers), ImportOptions())


def poll_price(watcher, store, times=2):
    """Poll the folder, and return the price of apples."""
    for _ in range(times):
        watcher.poll()
    return str(read_products(store)[0].price)


def test_each_new_file_is_imported_once_it_is_whole_and_only_once(store, till):
    save(till / "b.csv", "7.00", 1)
    save(till / "a.csv", "2.00", 2)
    watcher = WatchedFolder(store)
    assert poll_price(watcher, store) == "2.00"
    assert "7" not in {str(change.after.get("amount"))[0] for change in read_log(store)}
    save(till / "a.csv", "2.9", 3)
    assert poll_price(watcher, store, 1) == "2.00"
    save(till / "a.csv", "2.99", 4)
    assert poll_price(watcher, store) == "2.99"
    assert read_log(store)[0].author == "watched folder: a.csv"
    change_product(store, APPLE.code, "Kim", price=APPLE.price)
    assert poll_price(WatchedFolder(store), store) == "3.99"


def test_staff_are_alerted_until_the_file_is_fixed(store, till):
    watcher = WatchedFolder(store)
    save(till / "a.csv", "0", 1)
    assert poll_price(watcher, store) == "3.99"
    assert [(alert.kind, alert.detail) for alert in read_open_alerts(store)] == [
        ("import_refused", str(till / "a.csv"))
    ]
    save(till / "a.csv", "2.00", 2)
    assert (poll_price(watcher, store), read_open_alerts(store)) == ("2.00", [])
    till.rename(till.with_name("gone"))
    poll_price(watcher, store)
    assert [alert.kind for alert in read_open_alerts(store)] == ["folder_lost"]
    till.mkdir()
    poll_price(watcher, store)
    assert read_open_alerts(store) == []


def test_an_import_leaves_the_sold_out_switch_alone(store, till):
    change_product(store, APPLE.code, "Kim", sold_out=True)
    save(till / "a.csv", "2.00", 1)
    assert (poll_price(WatchedFolder(store), store), read_products(store)[0].sold_out) == ("2.00", True)


def test_a_price_column_is_never_missed_or_guessed(store, till):
    (till / "a.csv").write_text("code;EK;Verkauf neu\n3001;0,80;2,59\n")
    assert (poll_price(WatchedFolder(store), store), len(read_open_alerts(store))) == ("3.99", 1)
    save_price_list_settings(store, columns={"EK": "price", "Verkauf neu": "price"})
    assert "both named as the price" in str(preview(store, till / "a.csv").question)
    changes = preview(store, till / "a.csv", columns={"Verkauf neu": "price"}).changes
    assert str(changes.changed[0].price) == "2.59"


@pytest.fixture
def watcher(store, till):
    """Return a watcher that has seen the folder empty."""
    watcher = WatchedFolder(store)
    watcher.poll()
    return watcher


@pytest.fixture
def unreadable(monkeypatch):
    """Return the set of the names of files whose reading fails, as on a share that has dropped."""
    names = set()
    real_open = Path.open

    def failing_open(path, *arguments, **options):
        if path.name in names:
            raise OSError(errno.EIO, os.strerror(errno.EIO), str(path))
        return real_open(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", failing_open)
    return names


def alerted(store):
    return [Path(alert.detail).name for alert in read_open_alerts(store)]


def imported(store):
    authors = [change.author for change in reversed(read_log(store))]
    return [author.removeprefix("watched folder: ") for author in authors if author.startswith("watched")]


def correct_by_hand(store):
    change_product(store, APPLE.code, "Kim", price=Decimal("5.00"))


def test_a_damaged_workbook_does_not_block_the_next_list(store, till, watcher, tmp_path):
    export_price_list(store, tmp_path / "whole.xlsx")
    data = bytearray((tmp_path / "whole.xlsx").read_bytes())
    data[data.index(b"xl/workbook.xml") + len("xl/workbook.xml")] = 0xFF
    (till / "a.xlsx").write_bytes(data)
    save(till / "b.csv", "2.00", time.time())
    assert (poll_price(watcher, store), alerted(store)) == ("2.00", ["a.xlsx"])
    assert "not a readable workbook" in preview(store, till / "a.xlsx").refusal


def test_a_name_in_gbk_is_imported_and_reaches_the_hub(chain, make_store):
    store = make_store(edit=with_settings(store={"code_page": "gb18030"}, price_list={"folder": "till"}))
    join_hub(store, chain.url, "One")
    (store.folder / "till").mkdir()
    save(store.folder / "till" / GBK_NAME, "2.00", 1)
    assert poll_price(WatchedFolder(store), store) == "2.00"
    sync(store)
    assert read_recent_changes(chain.add("Two"), 1)[0].author == "watched folder: 价格表.csv (One)"


def test_a_refused_list_with_a_name_in_gbk_can_be_found_from_its_alert(store, till, watcher):
    save(till / GBK_NAME, "0", 1)
    save(till / "b.csv", "2.00", 2)
    assert poll_price(watcher, store) == "2.00"
    (alert,) = read_open_alerts(store)
    (problem,) = preview(store, locate_file(store, Path(alert.detail))).changes.problems
    assert problem.cause.startswith("the price is zero")
    save(till / GBK_NAME, "3.00", 3)
    assert (poll_price(watcher, store), read_open_alerts(store)) == ("3.00", [])


def test_a_name_in_gbk_is_imported_by_hand(store, greengrocer, tmp_path):
    save(tmp_path / GBK_NAME, "2.00", 1)
    assert greengrocer.json("catalog", "import", GBK_NAME, "--store", store.folder)[0]["changed"] == 1


def test_a_passing_read_error_is_tried_again_in_order(store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.add("a.csv")
    assert (poll_price(watcher, store, 3), read_open_alerts(store)) == ("3.99", [])
    unreadable.clear()
    (till / "a.csv").chmod(0o644)
    assert (poll_price(watcher, store), imported(store)) == ("2.00", ["a.csv", "b.csv"])


def test_a_lasting_read_error_has_an_alert_until_it_ends(store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.update(["a.csv", "b.csv"])
    assert (poll_price(watcher, store, LONG), alerted(store)) == ("3.99", ["a.csv", "b.csv"])
    unreadable.clear()
    assert (poll_price(watcher, store), imported(store), alerted(store)) == ("2.00", ["a.csv", "b.csv"], [])


def test_a_list_that_stays_unreadable_is_overtaken_for_good(store, till, watcher, unreadable):
    save(till / "a.csv", "1.00", 1)
    save(till / "b.csv", "2.00", 2)
    unreadable.add("a.csv")
    assert poll_price(watcher, store, LONG) == "2.00"
    unreadable.clear()
    assert (poll_price(watcher, store), alerted(store)) == ("2.00", ["a.csv"])


def test_each_refused_list_keeps_its_alert_until_it_is_fixed_or_removed(store, till, watcher):
    for second, name in enumerate(["a.csv", "b.csv", "c.csv"]):
        save(till / name, "0", second)
    poll_price(watcher, store)
    assert alerted(store) == ["a.csv", "b.csv", "c.csv"]
    save(till / "b.csv", "2.00", 4)
    (till / "c.csv").unlink()
    assert (poll_price(watcher, store), alerted(store)) == ("2.00", ["a.csv"])


def test_a_refused_list_is_tried_again_when_saved_again_unless_a_later_one_came(store, till, watcher):
    for name, header in ("a.csv", "Alt"), ("b.csv", "Anders"):
        (till / name).write_text(f"code;EK;{header}\n3001;0,80;2,59\n")
        poll_price(watcher, store)
    save_price_list_settings(store, columns={"Anders": "price"})
    (till / "b.csv").touch()
    poll_price(watcher, store)
    save_price_list_settings(store, columns={"Alt": "price"})
    correct_by_hand(store)
    (till / "a.csv").touch()
    assert (poll_price(watcher, store), imported(store)) == ("5.00", ["b.csv"])


@pytest.mark.parametrize(
    ("answered", "columns", "later"),
    [
        ("code;Price;Sale price\n3001;4,10;3,50", {"Price": "price"}, "code;Price;Retail price\n3001;1,50;4,29"),
        ("code;Price;Sale price\n3001;4,10;3,50", {"Price": "price"}, "Prices excl. VAT\ncode;Price\n3001;3,83"),
        ("3001;4,10;2,10", {"1": "code", "2": "price"}, "Kód;Nákupní;Prodejní\n3001;2,10;4,29"),
    ],
)
def test_an_answer_about_one_list_does_not_silence_another(store, till, watcher, tmp_path, answered, columns, later):
    (tmp_path / "first.csv").write_text(answered)
    import_and_save_answers(
        store, preview(store, tmp_path / "first.csv", columns=columns).price_list, ImportOptions(), "Kim"
    )
    (till / "a.csv").write_text(later)
    assert (poll_price(watcher, store), alerted(store)) == ("4.10", ["a.csv"])


def test_an_answer_holds_for_the_next_list_of_its_kind(store, till, watcher, tmp_path):
    content = "Wholesale market, week {}\ncode;Price;Retail price\n3001;{};5,00"
    (tmp_path / "first.csv").write_text(content.format(9, "4,10"))
    price_list = preview(store, tmp_path / "first.csv", columns={"Price": "price"}).price_list
    import_and_save_answers(store, price_list, ImportOptions(), "Kim")
    (till / "a.csv").write_text(content.format(10, "4,20"))
    assert (poll_price(watcher, store), alerted(store)) == ("4.20", [])


def prices(store):
    return {product.code: str(product.price) for product in read_products(store) if product.on_sale}


def test_good_rows_go_live_and_an_alert_lists_the_rest(store, till, watcher):
    save_price_list_settings(store, replace=True)
    (till / "monday.csv").write_text("code,price\n3001,0.39\n4011,5.50\n4562,free\n")
    poll_price(watcher, store)
    assert prices(store) == {"3001": "3.99", "4011": "5.50", "4562": "0.99"}
    (alert,) = read_open_alerts(store)
    assert (alert.kind, *alert.detail.splitlines()) == (
        "rows_held",
        str(till / "monday.csv"),
        "line 2: the price of 3001 Apples would leap from 3.99/kg to 0.39/kg",
        'line 4: "free" is not a price in EUR; write one amount in that currency, in figures',
    )


def test_held_rows_have_one_alert_until_a_list_fixes_them(store, till, watcher):
    def arrive(name, rows):
        for old in till.iterdir():
            old.unlink()
        (till / name).write_text(f"code,price\n{rows}")
        poll_price(watcher, store)
        return [Path(alert.detail.splitlines()[0]).name for alert in read_open_alerts(store)]

    assert arrive("monday.csv", "3001,0.39\n4011,5.50") == ["monday.csv"]
    assert arrive("tuesday.csv", "3001,0.39\n4011,5.60") == ["tuesday.csv"]
    assert arrive("bananas.csv", "4011,5.70") == ["tuesday.csv"]
    assert arrive("wednesday.csv", "3001,3.90") == []


def test_a_list_whose_rows_mostly_leap_adds_no_product_either(store, till, watcher):
    before = prices(store)
    in_cents = "".join(f"{code},Old,{price.replace('.', '')},kg\n" for code, price in before.items())
    (till / "a.csv").write_text(f"code,name,price,per\n{in_cents}77,Leek,249,kg".replace(",", ";"))
    poll_price(watcher, store)
    assert (prices(store), alerted(store)) == (before, ["a.csv"])


def test_a_broken_link_or_a_subfolder_raises_no_alert(store, till, watcher):
    (till / "vanished.csv").symlink_to(till / "nowhere")
    (till / "folder.csv").mkdir()
    save(till / "a.csv", "2.00", 1)
    assert (poll_price(watcher, store), read_open_alerts(store)) == ("2.00", [])


@pytest.mark.parametrize("times", [(4e9, 5), (9, 0), (7, 7)], ids=["future", "past", "frozen"])
@pytest.mark.parametrize("polls_between", [0, 1])
def test_lists_keep_their_order_whatever_their_times(store, till, watcher, times, polls_between):
    save(till / "z.csv", "7.00", 5)
    poll_price(watcher, store)
    save(till / "b.csv", "3.00", times[0])
    poll_price(watcher, store, polls_between)
    time.sleep(0.02)  # the disk's own times are coarse
    save(till / "a.csv", "2.00", times[1])
    assert (poll_price(watcher, store), imported(store)) == ("2.00", ["z.csv", "b.csv", "a.csv"])


def test_a_change_that_keeps_the_size_and_the_time_is_imported(store, till, watcher):
    save(till / "a.csv", "1.00", 1)
    poll_price(watcher, store)
    save(till / "a.csv", "2.00", 1)
    assert poll_price(WatchedFolder(store), store) == "2.00"


def test_a_touched_or_renamed_list_is_not_applied_again(store, till, watcher):
    save(till / "a.csv", "2.00", 1)
    poll_price(watcher, store)
    correct_by_hand(store)
    (till / "a.csv").touch()
    assert poll_price(watcher, store) == "5.00"
    (till / "a.csv").rename(till / "old.csv")
    assert poll_price(WatchedFolder(store), store) == "5.00"


def test_a_new_list_may_repeat_an_earlier_one(store, till, watcher):
    for second, price in enumerate(["2.00", "1.00", "2.00"]):
        save(till / f"{second}.csv", price, second)
        assert poll_price(watcher, store) == price


def test_the_stamps_and_alerts_of_release_0_4_0_hold(store, till):
    save(till / "a.csv", "2.00", 1)
    save(till / "b.csv", "0", 2)
    rows = [{"file": str(file), "stamp": f"{file.stat().st_size} {file.stat().st_mtime_ns}"} for file in till.iterdir()]
    with store.database.write() as connection:
        connection.execute(imports.insert(), [*rows, {"file": str(till), "stamp": ""}])
    raise_alert(store, AlertKind.IMPORT_REFUSED, str(till / "b.csv"))
    watcher = WatchedFolder(store)
    assert poll_price(watcher, store) == "3.99"
    (till / "a.csv").touch()
    assert (poll_price(watcher, store), alerted(store)) == ("3.99", ["b.csv"])
    save(till / "b.csv", "1.00", 3)
    assert (poll_price(watcher, store), alerted(store)) == ("1.00", [])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_an_export_into_the_folder_is_not_taken_for_the_tills_list(store, till, watcher, suffix):
    sell(store, APPLE, None)
    export_price_list(store, till / f"prices.{suffix}")
    export_sales(SalesSource(store), Selection(), staff_localizer(store.settings, "zh"), till / f"sales.{suffix}")
    correct_by_hand(store)
    assert (poll_price(watcher, store), read_open_alerts(store)) == ("5.00", [])


def test_an_export_that_was_edited_there_is_imported(store, till, watcher):
    export_price_list(store, till / "prices.csv")
    poll_price(watcher, store)
    (till / "prices.csv").write_text((till / "prices.csv").read_text().replace("3.99", "2.00"))
    assert poll_price(watcher, store) == "2.00"
