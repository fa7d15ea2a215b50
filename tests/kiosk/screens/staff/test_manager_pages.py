"""The manager's pages, through the real widgets: sales, backups, and the scales of a hub."""

import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from kiosk.hub.join import join_hub
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.staff.manager.dashboard import open_dashboard
from kiosk.screens.staff.navigator import StaffPage
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.events import CheaperChoice, RecognitionResult
from kiosk.selling.units import Per
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import products_with_own_price
from kiosk.storage.ledger import record_sale
from kiosk.storage.pins import Person, Role, set_pin
from kiosk.storage.sale_photos import save_sale_photo
from models.images import encode_photo
from testkit.hub import price_of
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales
from testkit.training import teach_folder

# Syncing and learning run at a low priority, so a busy machine can hold them up for minutes. The tests wait for each
# result, and this only ends one that is stuck.
SYNC_TIMEOUT = 300  # seconds


def review_last_week(store, **narrowed_to):
    today = store.today()
    return review_sales(store, today - timedelta(days=6), today, **narrowed_to)


def show_last_week(clerk):
    clerk.tap(clerk.page.period)
    clerk.press("The last 7 days")


def test_the_dashboard_shows_the_takings_of_the_period_chosen(clerk, store, measured):
    record_random_sales(store, 150, days=16)
    money = clerk.screen.localizer.money
    today = store.today()
    week = review_last_week(store)
    clerk.press("Sales")
    assert clerk.sees(money(review_sales(store, today, today).counted.total))

    show_last_week(clerk)
    takings = clerk.page.cards[0].accessibleName()
    assert money(week.counted.total) in takings
    assert money(week.before.total) in takings

    chart = clerk.page.by_day
    last_bar = QPoint(chart.width() - 25, 80)
    QTest.mouseClick(chart, Qt.MouseButton.LeftButton, pos=last_bar)
    assert money(week.days[today].total) in chart.accessibleName()

    clerk.press("Earlier")
    assert clerk.page.report.counted == week.before
    clerk.press("Later")
    assert clerk.page.report.counted == week.counted


def test_a_flagged_sale_shows_its_photo_and_what_the_camera_saw(clerk, store, measured):
    seen = RecognitionResult(((APPLE.code, 0.97),), False, False, "a model")
    apples_as_carrots = replace(
        make_sale(CARROT, recognition=seen),
        tiles=((APPLE.code,),),
        seconds=4.2,
        cheaper_choice=CheaperChoice(APPLE, 0.97, Decimal("3.71")),
    )
    sale_id = record_sale(store, apples_as_carrots, datetime.now(UTC))
    save_sale_photo(store, sale_id, store.today(), encode_photo(scene("apple")))
    clerk.press("Sales", "Flagged", "Carrots")
    for words in ("Apples", "97.0%", "€3.71", "1.236 kg × €0.99/kg = €1.22"):
        assert clerk.sees(words)
    assert clerk.page.photo.source.exists()


def test_a_sale_from_a_kinds_list_names_its_tile(clerk, store):
    seen = RecognitionResult(((APPLE.code, 0.5), (BANANA.code, 0.25), (CARROT.code, 0.125)), model="a model")
    tiles = ((APPLE.code, "1", BANANA.code), (CARROT.code,))
    record_sale(store, replace(make_sale(BANANA, recognition=seen), tiles=tiles), datetime.now(UTC))
    clerk.press("Sales", "Each sale", "Bananas")
    tr = clerk.page.localizer.tr
    for share in "50.0%", "25.0%":
        assert clerk.sees(tr("One of {count} in tile {number}, {share} likely", count=3, number=1, share=share))
    assert clerk.sees(tr("Tile {number}, {share} likely", number=2, share="12.5%"))


def test_a_breakdown_narrows_the_dashboard_and_its_export(clerk, store, measured, home):
    record_random_sales(store, 60, days=7)
    clerk.press("Sales")
    show_last_week(clerk)
    clerk.press("Each sale", "Back", "Camera", "Back")  # so that these pages are measured too
    clerk.press("Totals", "By category", "B")
    assert clerk.page.report.counted == review_last_week(store, product=BANANA.code).counted

    clerk.tap(clerk.page.scope)
    clerk.press("Everything", "Top products", "Apples")
    for _export in range(2):
        clerk.press("Export", "A CSV file", "Home folder", "Take this folder")
    first, _second = home.iterdir()
    with first.open(encoding="utf-8-sig") as file:
        assert sum(Decimal(row["total"] or 0) for row in csv.DictReader(file)) == clerk.page.report.counted.total

    clerk.tap(clerk.page.period)
    clerk.press("Other days", "− year", "3", "+ month", "20")
    selection = clerk.page.report.selection
    assert (selection.first.day, selection.last.day, selection.product) == (3, 20, APPLE.code)
    assert clerk.page.report.counted.labels == 0


def test_a_manager_chooses_where_backups_go_and_checks_the_ledger(clerk, store, measured, home):
    record_random_sales(store, 3)
    raise_alert(store, AlertKind.BACKUP_FAILED, "No space left on device")
    clerk.until(lambda: clerk.screen.navigator.alerts)
    clerk.press("Backups", "The scale's own disk", "Home folder", "Take this folder")
    (backup,) = home.glob("*.zip")
    assert clerk.sees(backup.name)
    assert not clerk.screen.navigator.alerts
    clerk.press("Check the ledger")
    assert clerk.message.startswith(("The ledger is intact", "账本完好"))
    store.paths.ledger_head.unlink()
    clerk.press("Check the ledger")
    assert clerk.sees("ledger.head")


def test_sales_are_for_managers_and_an_alert_marks_the_lock(open_shop):
    shop = open_shop()
    set_pin(shop.store, "5678", Person("Kim", Role.STAFF))
    raise_alert(shop.store, AlertKind.BACKUP_FAILED, "No space left on device")
    shop.until(lambda: shop.screen.header.staff.button_style is ButtonStyle.WARNING)
    clerk = shop.clerk
    clerk.log_in("5678", "Kim")
    assert clerk.find("The backup failed")
    assert not clerk.find("Sales")
    assert not clerk.find("Backups")

    open_dashboard(clerk.screen.navigator)  # as a menu that forgot to hide it would
    clerk.wait_for_job()
    assert clerk.message == "Only a manager may do that."
    assert clerk.find("Teach")


def test_an_office_and_a_running_scale_exchange_prices_photos_sales_and_calls(
    chain, open_shop, open_office, measured, tmp_path, monkeypatch
):
    monkeypatch.setattr(StaffPage, "idle_timeout", 10 * SYNC_TIMEOUT)  # the manager must stay logged in meanwhile
    shop = open_shop(camera="kohlrabi", before_start=lambda store: join_hub(store, chain.url, "Scale 1", "Harbour"))
    shop.until(lambda: chain.query("SELECT 1 FROM changes"), SYNC_TIMEOUT)
    office = chain.office()
    set_pin(office, "1234")
    manager = open_office(office)
    manager.log_in()

    # A branch's price and a taught product go from the office to the scale.
    novelty = product("5000", "Zorblat", "2.00")
    add_products(office, novelty)
    save_scenes(tmp_path / "photos" / novelty.code, "kohlrabi", range(1, 5))
    teach_folder(office, tmp_path / "photos")
    manager.press("Scales")
    manager.until(lambda: manager.find("Scale 1"), SYNC_TIMEOUT)
    manager.press("Scale 1", "Branch prices: Harbour", "Choose a product", "Bananas")
    manager.enter("4.00")
    inference = shop.kiosk.inference
    shop.wait(lambda view: view.products[BANANA.code].price == 4, SYNC_TIMEOUT)
    shop.until(
        lambda: inference.recogniser and novelty.code in inference.recogniser.classifier.known_products, SYNC_TIMEOUT
    )
    assert price_of(office, BANANA) == "5.32"

    # A sale, a call and a fault go from the scale to the office.
    assert shop.put("0.500").suggestions[0].product == novelty
    shop.choose(novelty.code)
    shop.wait_for_label()
    shop.go(BarKey.CALL)
    shop.printer.fault = "paper_out"
    manager.press("Back", "Back")
    manager.until(lambda: manager.sees("A shopper is calling · Out of labels"), SYNC_TIMEOUT)
    manager.press("Scale 1", "Sales")
    manager.until(lambda: "€1.00" in manager.page.cards[0].accessibleName(), SYNC_TIMEOUT)

    # The office answers the call.
    manager.until(lambda: manager.screen.navigator.alerts, SYNC_TIMEOUT)
    manager.tap(manager.screen.alert)
    manager.press("Scale 1: A shopper is calling", "Resolved")
    shop.wait(lambda view: not view.calling, SYNC_TIMEOUT)


def test_a_scale_sets_only_its_own_branch_s_prices_and_in_the_unit_shown(chain, open_office):
    scale = chain.add("One", products=PRODUCTS)
    chain.add("Two", "Harbour")
    set_pin(scale, "1234")
    manager = open_office(scale)
    manager.log_in()
    manager.press("Scales")
    manager.until(lambda: manager.sees("Harbour"), SYNC_TIMEOUT)
    manager.press("Two")
    assert not manager.sees("Branch prices")

    manager.press("Back", "One", "Branch prices: High Street", "Choose a product", "Bananas")
    assert manager.sees("Now €5.32/kg")
    add_products(scale, replace(BANANA, price=Decimal("0.55"), per=Per.HECTOGRAM))
    manager.until(lambda: manager.sees("Now €0.55/100"))
    manager.enter("0.60")
    assert manager.sees("has changed meanwhile")
    assert products_with_own_price(scale, "High Street") == set()


def test_a_manager_is_told_of_a_copy_s_edits_before_it_takes_over(make_store, open_office, measured, tmp_path):
    store = make_store(edit=with_settings(hub={"url": f"postgresql:///hub?host={tmp_path}"}))
    set_pin(store, "1234")
    store.mark_copy()
    add_products(store, replace(APPLE, on_sale=False))
    clerk = open_office(store)
    clerk.log_in()
    clerk.press("Backups")
    clerk.press("This store is a copy")
    assert clerk.sees("The 1 edit made in this copy will go to every scale")
    clerk.press("No")
    assert store.is_copy
    clerk.press("This store is a copy", "Take over")
    assert not store.is_copy
    assert "Restart" in clerk.message
    assert not clerk.find("This store is a copy")
