"""The stores and backups in `releases/`, each as its release wrote it, open whole."""

import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from itertools import pairwise
from pathlib import Path

import pytest
import time_machine

from kiosk.backup.audit import audit_store
from kiosk.backup.nightly import NightlyBackups
from kiosk.backup.restore import restore_backup
from kiosk.i18n import staff_localizer
from kiosk.reports.figures import SalesSource
from kiosk.reports.sales_export import export_sales
from kiosk.storage.catalog import read_products, read_selling_products
from kiosk.storage.hash_chain import entry_hash
from kiosk.storage.photos import read_examples
from kiosk.storage.pins import LoginRefusal, Person, Role, has_manager_pin, log_in
from kiosk.storage.selection import Selection
from kiosk.storage.store import Store
from testkit.pc_clock import simulated_pc_clock
from testkit.products import BANANA
from testkit.sales import ledger_rows, review_sales, sell

RELEASES = Path(__file__).parent / "releases"
WRITTEN = datetime(2027, 1, 4, 15, tzinfo=UTC)  # an hour after release 0.4.0 wrote 0004


def read_columns(file):
    """Return the names of the columns of each table of a database."""
    query = "SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'alembic_version'"
    columns = {}
    with closing(sqlite3.connect(file)) as connection:
        for (table,) in connection.execute(query).fetchall():
            columns[table] = [name for (name,) in connection.execute("SELECT name FROM pragma_table_info(?)", [table])]
    return columns


def read_rows(file, columns):
    """Return the rows of each table, with only these columns."""
    rows = {}
    with closing(sqlite3.connect(file)) as connection:
        for table, names in columns.items():
            quoted_names = ", ".join(f'"{name}"' for name in names)
            rows[table] = connection.execute(f"SELECT {quoted_names} FROM {table}").fetchall()
    return rows


def unpack(release, folder):
    """Make a store from a fixture, which holds its database as SQL."""
    shutil.copytree(release, folder, ignore=shutil.ignore_patterns("store.sql", "backup.zip"), dirs_exist_ok=True)
    with closing(sqlite3.connect(folder / "store.sqlite")) as connection:
        connection.executescript((release / "store.sql").read_text())


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_an_upgrade_keeps_every_value_and_a_copy_of_the_old_database(release, tmp_path):
    unpack(release, tmp_path)
    columns = read_columns(tmp_path / "store.sqlite")
    before = read_rows(tmp_path / "store.sqlite", columns)
    with closing(Store(tmp_path)) as store:
        assert read_rows(store.paths.database, columns) == before
    old_database = tmp_path / f"store-{release.name}.sqlite"
    assert read_columns(old_database) == columns
    assert read_rows(old_database, columns) == before


@pytest.mark.parametrize("release", sorted(RELEASES.iterdir()), ids=lambda path: path.name)
def test_selling_goes_on_after_an_upgrade(release, tmp_path):
    unpack(release, tmp_path)
    with closing(Store(tmp_path)) as store:
        assert has_manager_pin(store)
        assert {product.code: product.price for product in read_products(store)}["4046"] == Decimal("1.59")
        sell(store, BANANA, None)
        assert review_sales(store).counted.labels == 3
        assert audit_store(store).breaks == []
        for name in "sales.xlsx", "sales.html":
            report = export_sales(SalesSource(store), Selection(), staff_localizer(store.settings), tmp_path / name)
            assert report.voided.labels
        rows = ledger_rows(store)
    assert [row.hash for row in rows] == [entry_hash(row._asdict()) for row in rows]
    assert all(later.previous_hash == earlier.hash for earlier, later in pairwise(rows))


@pytest.mark.parametrize("is_restored", [False, True])
@time_machine.travel(WRITTEN)
def test_a_store_and_a_backup_of_0_4_0_are_whole(is_restored, tmp_path):
    if is_restored:
        restore_backup(RELEASES / "0004/backup.zip", tmp_path)
    else:
        unpack(RELEASES / "0004", tmp_path)

    def price(code, later):
        return next(str(found.price) for found in read_selling_products(store, WRITTEN + later) if found.code == code)

    with closing(Store(tmp_path)) as store:
        assert store.is_copy == is_restored
        assert [store.paths.example_photo(example.id).exists() for example in read_examples(store)] == [True] * 3
        assert len(store.paths.find_sale_photos()) == 2
        assert log_in(store, "manager", "739104") == Person("manager", Role.MANAGER)
        assert log_in(store, "Kim", "2580") == Person("Kim", Role.STAFF)
        assert log_in(store, "Kim", "739104") == LoginRefusal()
        # 3001 has a markdown of 20% from 18:00.
        assert [price("3001", timedelta(hours=hours)) for hours in (0, 4)] == ["3.99", "3.19"]
        # 4562 has a price that is scheduled for 10 January.
        assert [price("4562", timedelta(days=days)) for days in (0, 6)] == ["0.99", "7.00"]
        figures = review_sales(store)
        assert (figures.counted.total, figures.voided.labels) == (Decimal("4.66"), 1)
        assert audit_store(store).breaks == []


@time_machine.travel(WRITTEN)
def test_a_store_of_0_4_0_stays_the_original_when_its_backup_replaces_it(tmp_path):
    unpack(RELEASES / "0004", tmp_path)
    restore_backup(RELEASES / "0004/backup.zip", tmp_path, replace=True)
    with closing(Store(tmp_path)) as store:
        assert not store.is_copy


def test_backups_that_0_4_0_dated_ahead_are_rotated_out(tmp_path):
    unpack(RELEASES / "0004", tmp_path)
    with simulated_pc_clock(WRITTEN, tick=True) as pc, closing(Store(tmp_path)) as store:
        (tmp_path / "backups").mkdir()
        for day in range(1, 8):
            name = f"greengrocer-{store.scale_id[:8]}-2028-01-0{day}.zip"
            shutil.copy(RELEASES / "0004/backup.zip", tmp_path / "backups" / name)
        written = set()
        for _ in range(7):
            written.add(NightlyBackups(store).back_up())
            pc.wait(timedelta(days=1))
    assert set(tmp_path.glob("backups/*.zip")) == written
