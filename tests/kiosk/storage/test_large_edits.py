import sqlite3
import subprocess
import time
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from decimal import Decimal

import pytest

from kiosk.storage import edit_queue
from kiosk.storage.catalog import edit_products, read_products, read_scheduled_prices
from kiosk.storage.store import Store
from testkit.command import Command
from testkit.products import APPLE, BANANA, PRODUCTS, add_products, product

MANY = [product(str(10_000 + number), f"Goods {number}", "1.25", tare_grams=Decimal(2)) for number in range(600)]


@pytest.mark.slow
def test_a_long_import_never_holds_the_write_lock_for_more_than_a_batch(store, tmp_path):
    """Another writer gets its turn at many points, and is never kept from it for a large part of the list."""
    rows = 10_000
    (file := tmp_path / "list.csv").write_text(
        "code,name,price,per\n" + "".join(f"{10_000 + number},Bananas,1.25,kg\n" for number in range(rows))
    )
    counts = [len(PRODUCTS)]
    with (
        subprocess.Popen([Command.program, "catalog", "import", file, "--store", store.folder]) as importing,
        closing(sqlite3.connect(store.database.path, timeout=60, isolation_level=None)) as sale,
    ):
        while importing.poll() is None:
            sale.execute("BEGIN IMMEDIATE")
            counts += sale.execute("SELECT count(*) FROM products").fetchone()
            sale.execute("COMMIT")
            time.sleep(0.01)
    assert counts[-1] == len(PRODUCTS) + rows
    assert len(set(counts)) > rows / edit_queue.BATCH_SIZE / 10


def test_an_edit_that_was_cut_off_is_finished_before_anyone_reads_it(store, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(edit_queue, "PAUSE_EVERY", 0.001)
        patch.setattr(edit_queue.time, "sleep", lambda _: (_ for _ in ()).throw(KeyboardInterrupt))
        add_products(store, *MANY)
    with closing(Store(store.folder)) as restarted:
        assert set(read_products(restarted)) == {*PRODUCTS, *MANY}


def test_a_large_edit_keeps_its_start_and_the_prices_that_come_later(store):
    add_products(store, *MANY)
    soon, later = store.now() + timedelta(hours=1), store.now() + timedelta(hours=2)
    for starts, amount in (later, "3.00"), (soon, "2.00"):
        edit_products(store, lambda present, to=amount: [replace(p, price=Decimal(to)) for p in present], "", starts)
    assert {str(coming.amount) for coming in read_scheduled_prices(store).values()} == {"2.00"}
    assert {str(found.price) for found in read_products(store, later)} == {"3.00"}


def test_an_edit_made_meanwhile_is_not_lost(store):
    def rename(present):
        if APPLE in present:
            add_products(store, replace(APPLE, origin="Kent"))
        return [replace(found, name="Renamed") for found in present if found.code in (APPLE.code, BANANA.code)]

    edit_products(store, rename, "test")
    assert read_products(store)[0] == replace(APPLE, name="Renamed", origin="Kent")
