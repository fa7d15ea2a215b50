import csv
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from kiosk.errors import UserError
from kiosk.hub.join import join_hub
from kiosk.screens.shopper.bars import BarKey
from kiosk.screens.widgets.buttons import ButtonStyle
from kiosk.selling.events import CheaperChoice, RecognitionResult
from kiosk.selling.units import Per
from kiosk.staff.permissions import Permission
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import products_with_own_price
from kiosk.storage.ledger.entries import record_sale
from kiosk.storage.pins import Person, Role, set_pin
from kiosk.storage.sale_photos import save_sale_photo
from models.images import encode_photo
from testkit.hub import price_of
from testkit.photos import save_scenes, scene
from testkit.products import APPLE, BANANA, CARROT, PRODUCTS, add_products, product, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales
from testkit.training import teach_folder

PROMISED = 30  # seconds


def says(clerk, words):
    return any(words in text for text in clerk.texts)


def test_from_the_takings_to_one_flagged_sale(clerk, store, measured, home):
    record_random_sales(store, 150, days=16)
    seen = RecognitionResult(((APPLE.code, 0.97),), False, False, "a model")
    cheat = replace(
        make_sale(CARROT, recognition=seen),
        offered=(APPLE.code,),
        seconds=4.2,
        cheaper_choice=CheaperChoice(APPLE, 0.97, Decimal("3.71")),
    )
    save_sale_photo(store, record_sale(store, cheat, datetime.now(UTC)), store.today(), encode_photo(scene("apple")))
    money, today = clerk.screen.localizer.money, store.today()

    clerk.press("Sales")
    assert says(clerk, money(review_sales(store, today, today).counted.total))
    clerk.tap(clerk.page.period)
    clerk.press("The last 7 days")
    week = review_sales(store, today - timedelta(days=6), today)
    assert money(week.counted.total) in (takings := clerk.page.cards[0].accessibleName())
    assert money(week.before.total) in takings
    QTest.mouseClick(chart := clerk.page.by_day, Qt.MouseButton.LeftButton, pos=QPoint(chart.width() - 25, 80))
    assert money(week.days[today].total) in chart.accessibleName()
    clerk.press("Earlier")
    assert clerk.page.review.counted == week.before
    clerk.press("Later", "Flagged", "Carrots")
    assert all(says(clerk, words) for words in ("Apples", "97.0%", "€3.71", "1.236 kg × €0.99/kg = €1.22"))
    assert clerk.page.photo.source.exists()
    clerk.press("Back", "Back", "Each sale", "Back", "Camera", "Back", "Totals", "By category", "B")
    assert (
        clerk.page.review.counted == review_sales(store, today - timedelta(days=6), today, product=BANANA.code).counted
    )
    clerk.tap(clerk.page.scope)
    clerk.press("Everything", "Top products", "Apples")
    for _ in range(2):
        clerk.press("Export", "A CSV file", "Home folder", "Take this folder")
    first, _ = home.iterdir()
    with first.open(encoding="utf-8-sig") as file:
        assert sum(Decimal(row["total"] or 0) for row in csv.DictReader(file)) == clerk.page.review.counted.total

    clerk.tap(clerk.page.period)
    clerk.press("Other days", "− year", "3", "+ month", "20")
    selection = clerk.page.review.selection
    assert (selection.first.day, selection.last.day, selection.product, clerk.page.review.counted.labels) == (
        3,
        20,
        APPLE.code,
        0,
    )


def test_a_manager_chooses_where_backups_go_and_checks_the_ledger(clerk, store, measured, home):
    record_random_sales(store, 3)
    raise_alert(store, AlertKind.BACKUP_FAILED, "No space left on device")
    clerk.until(lambda: clerk.screen.navigator.alerts)
    clerk.press("Backups", "The scale's own disk", "Home folder", "Take this folder")
    (backup,) = home.glob("*.zip")
    assert says(clerk, backup.name) and not clerk.screen.navigator.alerts
    clerk.press("Check the ledger")
    assert clerk.message.startswith(("The ledger is intact", "账本完好"))
    (store.folder / "ledger.head").unlink()
    clerk.press("Check the ledger")
    assert says(clerk, "ledger.head")


def test_sales_are_for_managers_and_an_alert_marks_the_lock(open_shop):
    shop = open_shop()
    set_pin(shop.store, "5678", Person("Kim", Role.STAFF))
    raise_alert(shop.store, AlertKind.BACKUP_FAILED, "No space left on device")
    shop.until(lambda: shop.screen.header.staff.look is ButtonStyle.WARNING)
    shop.clerk.log_in("5678", "Kim")
    assert (bool(shop.clerk.find("The backup failed")), shop.clerk.find("Sales"), shop.clerk.find("Backups")) == (
        True,
        None,
        None,
    )
    with pytest.raises(UserError, match="manager"):
        shop.clerk.screen.session.authorize(Permission.VIEW_SALES)


def test_a_price_and_a_taught_product_reach_a_running_scale_and_its_sale_the_office(
    chain, open_shop, open_office, measured, tmp_path
):
    shop = open_shop(camera="kohlrabi", before_start=lambda store: join_hub(store, chain.url, "Scale 1", "Harbour"))
    shop.until(lambda: chain.ask("SELECT 1 FROM changes"))
    office = chain.office()
    set_pin(office, "1234")
    (manager := open_office(office)).log_in()

    add_products(office, novelty := product("5000", "Zorblat", "2.00"))
    save_scenes(tmp_path / "photos" / novelty.code, "kohlrabi", range(1, 5))
    teach_folder(office, tmp_path / "photos")
    manager.press("Scales", "Scale 1", "Branch prices: Harbour", "A product", "Bananas")
    manager.enter("4.00")
    shop.until(
        lambda: (
            novelty.code in shop.kiosk.inference.recogniser.classifier.known_products
            and shop.screen.view.products[BANANA.code].price == 4
        ),
        PROMISED,
    )
    assert price_of(office, BANANA) == "5.32"

    assert shop.put("0.500").suggestions[0].product == novelty
    shop.choose(novelty.code)
    shop.wait_for_label()
    shop.go(BarKey.CALL)
    shop.printer.fault = "paper_out"
    manager.press("Back", "Back")
    manager.until(lambda: says(manager, "A shopper is calling · Out of labels"), PROMISED)
    manager.press("Scale 1", "Sales")
    assert "€1.00" in manager.page.cards[0].accessibleName()
    manager.until(lambda: manager.screen.navigator.alerts)
    manager.tap(manager.screen.alert)
    manager.press("Scale 1: A shopper is calling", "Resolved")
    shop.wait(lambda view: not view.calling, PROMISED)


def test_a_scale_sets_only_its_own_branchs_prices_and_in_the_unit_shown(chain, open_office):
    scale = chain.add("One", products=PRODUCTS)
    chain.add("Two", "Harbour")
    set_pin(scale, "1234")
    (manager := open_office(scale)).log_in()
    manager.press("Scales")
    manager.until(lambda: says(manager, "Harbour"))
    manager.press("Two")
    assert not says(manager, "Branch prices")

    manager.press("Back", "One", "Branch prices: High Street", "A product", "Bananas")
    assert says(manager, "Now €5.32/kg")
    add_products(scale, replace(BANANA, price=Decimal("0.55"), per=Per.HECTOGRAM))
    manager.until(lambda: says(manager, "Now €0.55/100"))
    manager.enter("0.60")
    assert says(manager, "has changed meanwhile")
    assert products_with_own_price(scale, "High Street") == set()


# JOINED from tests/screens/test_take_over.py:


def test_a_manager_is_told_of_a_copys_edits_before_it_takes_over(make_store, open_office, measured, tmp_path):
    store = make_store(edit=with_settings(hub={"url": f"postgresql:///hub?host={tmp_path}"}))
    set_pin(store, "1234")
    store.mark_copy()
    add_products(store, replace(APPLE, on_sale=False))
    clerk = open_office(store)
    clerk.log_in()
    clerk.press("Backups")
    clerk.press("This store is a copy")
    assert any("1 edits made in this copy will go to every scale" in text for text in clerk.texts)
    clerk.press("No")
    assert store.is_copy
    clerk.press("This store is a copy", "Take over")
    assert not store.is_copy
    assert "Restart" in clerk.message
    assert not clerk.find("This store is a copy")
