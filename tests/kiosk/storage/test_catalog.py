"""Which price holds, and how edits of the catalog are saved, large ones too."""

import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest
import sqlalchemy as sa

from kiosk.errors import UserError
from kiosk.storage import edit_queue, schema
from kiosk.storage.catalog import catalog_fingerprint, edit_products, read_products, read_scheduled_prices
from kiosk.storage.store import Store
from testkit.command import Command
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, product

MANY = [product(str(10_000 + number), f"Goods {number}", "1.25", tare_grams=Decimal(2)) for number in range(600)]


def test_every_edit_is_logged_and_only_edits(store):
    fingerprint = catalog_fingerprint(store)
    add_products(store, *PRODUCTS)
    assert catalog_fingerprint(store) == fingerprint
    add_products(store, replace(APPLE, name="Red apples", price=Decimal("4.10")))
    assert catalog_fingerprint(store) != fingerprint
    with store.database.read() as connection:
        *_, renamed, repriced = connection.execute(sa.select(schema.changes).order_by(schema.changes.c.id))
    assert (renamed.before["name"], renamed.after["name"], renamed.author) == ("Apples", "Red apples", "test")
    assert (repriced.key, repriced.after["amount"]) == (APPLE.code, "4.10")


def test_a_price_holds_for_its_period_and_store(store):
    noon = datetime(2030, 1, 1, 12, tzinfo=UTC)
    row = {"product": APPLE.code, "per": "kg", "currency": "EUR", "starts": noon, "ends": noon + timedelta(hours=1)}
    with store.database.write() as connection:
        connection.execute(schema.prices.insert(), row | {"amount": Decimal("2.00"), "store": store.branch_id})
        connection.execute(schema.prices.insert(), row | {"amount": Decimal("1.00"), "store": "another"})
    prices = [str(read_products(store, noon + timedelta(minutes=later))[0].price) for later in (-1, 0, 59, 60)]
    assert prices == ["3.99", "2.00", "2.00", "3.99"]


def test_prices_are_never_read_in_another_currency(store):
    store.paths.settings.write_text(store.paths.settings.read_text().replace('"EUR"', '"JPY"'))
    with closing(Store(store.folder)) as reopened, pytest.raises(UserError, match="prices are in EUR"):
        read_products(reopened)


@pytest.mark.slow
def test_a_long_import_never_holds_the_write_lock_for_more_than_a_batch(store, tmp_path):
    """Another writer gets its turn at many points, and is never kept from it for a large part of the list."""
    rows = 10_000
    file = tmp_path / "list.csv"
    file.write_text("code,name,price,per\n" + "".join(f"{10_000 + number},Bananas,1.25,kg\n" for number in range(rows)))
    counts = [len(PRODUCTS)]
    with (
        subprocess.Popen([Command.program, "catalog", "import", file, "--store", store.folder]) as importing,
        closing(sqlite3.connect(store.paths.database, timeout=60, isolation_level=None)) as sale,
    ):
        while importing.poll() is None:
            sale.execute("BEGIN IMMEDIATE")
            counts += sale.execute("SELECT count(*) FROM products").fetchone()
            sale.execute("COMMIT")
            time.sleep(0.01)
    assert counts[-1] == len(PRODUCTS) + rows
    assert len(set(counts)) > rows / edit_queue.BATCH_SIZE / 10


def test_an_edit_that_was_cut_off_is_finished_before_anyone_reads_it(store, monkeypatch):
    def interrupt(_seconds):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(edit_queue, "PAUSE_EVERY", 0.001)
        patch.setattr(edit_queue.time, "sleep", interrupt)
        add_products(store, *MANY)
    with closing(Store(store.folder)) as restarted:
        assert set(read_products(restarted)) == {*PRODUCTS, *MANY}


def test_a_large_edit_keeps_its_start_and_the_prices_that_come_later(store):
    def schedule_price(amount, starts):
        edit_products(store, lambda present: [replace(old, price=Decimal(amount)) for old in present], "", starts)

    add_products(store, *MANY)
    soon = store.now() + timedelta(hours=1)
    later = soon + timedelta(hours=1)
    schedule_price("3.00", later)
    schedule_price("2.00", soon)
    assert {str(scheduled.amount) for scheduled in read_scheduled_prices(store).values()} == {"2.00"}
    assert {str(found.price) for found in read_products(store, later)} == {"3.00"}


def test_an_edit_made_meanwhile_is_not_lost(store):
    def rename(present):
        if APPLE in present:
            add_products(store, replace(APPLE, origin="Kent"))
        return [replace(found, name="Renamed") for found in present if found.code in (APPLE.code, BANANA.code)]

    edit_products(store, rename, "test")
    assert read_products(store)[0] == replace(APPLE, name="Renamed", origin="Kent")
