"""Faults as a shopper and staff meet them, on the running kiosk."""

import gc
import weakref
from dataclasses import replace
from datetime import time, timedelta
from decimal import Decimal

import pytest
import time_machine
from PySide6.QtCore import QTimer

from kiosk import app
from kiosk.cli.selling import run
from kiosk.runtime import monitors
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.screens import application
from kiosk.screens.application import ExitAction, exit_event_loop
from kiosk.screens.shopper.bars import BarKey
from kiosk.selling.markdowns import Markdown
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import edit_markdowns
from kiosk.storage.pins import set_pin
from testkit.products import AVOCADO, BANANA, add_products, with_settings
from testkit.sales import ledger_rows


def open_count_page(shop):
    """Choose the avocado by its number, and return the page that asks how many."""
    shop.key_in(AVOCADO.code)
    shop.tap(shop.screen.number.confirm)
    return shop.screen.count


def alerts_of(shop):
    return [(alert.kind, alert.subject) for alert in read_open_alerts(shop.store)]


def test_the_count_page_shows_and_charges_a_price_that_changes_while_it_is_open(open_shop):
    shop = open_shop()
    page = open_count_page(shop)
    add_products(shop.store, replace(AVOCADO, price=Decimal("0.49")))
    shop.until(lambda: page.tile.content.total == "€0.49")
    shop.tap(page.confirm)
    shop.wait_for_label()
    assert shop.totals == [Decimal("0.49")]


def test_the_count_page_does_not_sell_what_has_sold_out(open_shop):
    shop = open_shop()
    page = open_count_page(shop)
    add_products(shop.store, replace(AVOCADO, sold_out=True))
    shop.wait_for_words("This product is not on sale.")
    assert not page.confirm.isEnabled()


def test_no_old_price_is_charged_even_when_the_screen_has_stopped_following_the_catalog(open_shop, monkeypatch):
    shop = open_shop()
    page = open_count_page(shop)
    monkeypatch.setattr("kiosk.runtime.catalog_watcher.catalog_fingerprint", lambda _: 1 / 0)
    add_products(shop.store, replace(AVOCADO, price=Decimal("0.49")))
    shop.tap(page.confirm)
    shop.wait(lambda view: view.notice is Notice.PRICE_CHANGED)
    assert (page.tile.content.total, shop.totals) == ("€0.49", [])
    shop.until(lambda: alerts_of(shop) == [("job_stopped", "Catalog")])
    shop.clerk.log_in()
    assert "New prices do not reach the screen" in shop.clerk.texts


def test_residue_has_a_zero_key_and_comes_off_as_a_shown_tare(open_shop):
    shop = open_shop(protocol="toledo8217")
    shop.scale.kilograms = "0.010"
    shop.wait_for_words("Please wipe the platter.")
    assert shop.screen.invitation.zero.isVisible()
    shop.put("1.010")
    shop.wait_for_words("Tare 0.010")
    shop.choose(BANANA.code)
    shop.wait_for_label()
    assert (shop.totals, ledger_rows(shop.store)[0].details["tare"]) == ([BANANA.price], "0.010")


def test_bananas_tared_as_a_container_are_questioned_and_flagged(open_shop):
    shop = open_shop(camera="banana")
    shop.put("1.900")
    shop.go(BarKey.CONTAINER)
    shop.tap(shop.screen.container.fill_here)
    shop.wait_for_words("The camera sees Bananas.")
    shop.tap(shop.screen.container_question.empty)
    shop.wait(lambda view: view.stage is Stage.FILLING)
    shop.put("2.000")
    shop.choose(BANANA.code)
    shop.wait_for_label()
    flag = ledger_rows(shop.store)[1]
    assert (flag.outcome, flag.details["at_stake"]) == ("produce_as_container", "10.11")


@pytest.mark.parametrize(("taps", "total"), [((), "5.32"), (("Price on the labels",), "2.66")])
def test_packs_get_a_markdown_only_if_staff_choose_it(open_shop, taps, total):
    markdown = Markdown("a", time(0), time(0), product=BANANA.code, percent=50)
    shop = open_shop(before_start=lambda store: edit_markdowns(store, "test", [markdown]))
    shop.clerk.log_in()
    shop.clerk.press("Pre-packing", "Product", "Bananas", *taps, "Start")
    shop.scale.kilograms = "1.000"
    shop.wait_for_label()
    assert shop.totals == [Decimal(total)]


def test_a_clock_that_falls_back_dates_no_label_early_and_staff_set_it(open_shop, measured):
    shop = open_shop()
    before = shop.store.now()
    with time_machine.travel(before - timedelta(days=2000)):
        shop.until(lambda: alerts_of(shop) == [("wrong_clock", "")])
        shop.tap(open_count_page(shop).confirm)
        shop.wait_for_label()
        assert before <= ledger_rows(shop.store)[0].time < before + timedelta(minutes=2)

        shop.clerk.log_in()
        shop.clerk.press("The clock is wrong")
        shop.clerk.tap(shop.clerk.page.rows.cells[0])
        shop.clerk.press("Set the time", "Another date and time")
        shop.clerk.enter("2099-1-31", "8:30")
        shop.clerk.press("Yes")
        assert (f"{shop.store.local(shop.store.now()):%F %R}", alerts_of(shop)) == ("2099-01-31 08:30", [])


def test_a_device_whose_fault_lasts_has_an_alert_until_it_works_again(open_shop, monkeypatch):
    monkeypatch.setattr(monitors, "DEVICE_DELAY", 0)
    monkeypatch.setattr(monitors, "MONITOR_INTERVAL", 0.05)
    shop = open_shop()
    shop.printer.fault = "paper_out"
    shop.until(lambda: alerts_of(shop) == [("device_fault", "PAPER_OUT")])
    shop.printer.fault = None
    shop.until(lambda: not alerts_of(shop))


def test_going_to_the_set_up_and_back_leaves_nothing_of_the_last_kiosk(make_store, qapp, monkeypatch, request):
    store = make_store(edit=with_settings(scale={"port": "loop://"}, printer={"png_folder": "labels"}))
    set_pin(store, "1234")
    watchers = []  # weak references to the catalog watcher of each kiosk that is started
    live_counts = []
    actions = iter([ExitAction.SET_UP, ExitAction.SELL] * 2 + [ExitAction.QUIT])
    run_until_closed = application.run_until_closed

    def make_tracked_watcher(*arguments):
        watcher = CatalogWatcher(*arguments)
        watchers.append(weakref.ref(watcher))
        return watcher

    def leave():
        live_counts.append(sum(watcher() is not None for watcher in watchers))
        exit_event_loop(next(actions))

    def run_briefly(is_alive):
        QTimer.singleShot(50, leave)
        return run_until_closed(is_alive)

    monkeypatch.setattr(app, "CatalogWatcher", make_tracked_watcher)
    monkeypatch.setattr(application, "run_until_closed", run_briefly)
    monkeypatch.setattr(application.signal, "signal", lambda *_: None)
    monkeypatch.setattr(application.sys, "setswitchinterval", lambda _: None)
    thresholds = gc.get_threshold()
    request.addfinalizer(gc.unfreeze)
    request.addfinalizer(lambda: gc.set_threshold(*thresholds))

    run(windowed=True, folder=store.folder)
    assert live_counts == [1, 0, 1, 0, 1]
