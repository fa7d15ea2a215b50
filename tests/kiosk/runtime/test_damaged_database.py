"""A changed byte in store.sqlite is never sold as a price, and whoever meets it is told to restore a backup."""

import random
import shutil
import sqlite3
import uuid
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest

from hardware.printers.printer import PrinterStatus, PrintResult
from kiosk.backup.archive import write_backup
from kiosk.errors import UserError
from kiosk.runtime.catalog_watcher import CatalogWatcher
from kiosk.runtime.checkout import Checkout
from kiosk.selling.events import SaleNotRecorded, Sell
from kiosk.selling.markdowns import Markdown
from kiosk.setup.doctor import check_database
from kiosk.staff.session import StaffSession
from kiosk.storage.alerts import AlertKind, raise_alert
from kiosk.storage.catalog import edit_markdowns, edit_products, read_selling_product, read_selling_products
from kiosk.storage.database import StorageError
from kiosk.storage.pins import log_in, read_people, set_pin
from kiosk.storage.schema import metadata
from kiosk.storage.store import Store
from testkit.damage import flip_bit, overwrite
from testkit.pc_clock import simulated_pc_clock
from testkit.products import APPLE, BANANA, CARROT, TOMATO, add_products
from testkit.sales import ledger_rows, make_sale, sell

PAGE_BYTES = 4096
ADVICE = r"store\.sqlite.*restore FILE"


class FakePrinter:
    """A printer that is always ready, and keeps its labels."""

    def __init__(self):
        self.labels = []

    def status(self):
        return PrinterStatus.READY

    def print(self, label, name):
        self.labels.append(label)
        return PrintResult.PRINTED


@pytest.fixture
def repeatable(monkeypatch):
    """Fix the time, the ids and the salts, so that a database has the same bytes in every run."""
    rng = random.Random(16)
    monkeypatch.setattr("uuid.uuid4", lambda: uuid.UUID(bytes=rng.randbytes(16), version=4))
    monkeypatch.setattr("secrets.token_bytes", rng.randbytes)
    with simulated_pc_clock(datetime(2030, 1, 31, 12, tzinfo=UTC)):
        yield


@pytest.fixture
def busy_store(repeatable, store):
    """A store with old prices, a price of its own, a coming price and a markdown."""
    for cents in range(40):
        add_products(store, replace(APPLE, price=APPLE.price + Decimal(cents) / 100))
    add_products(store, replace(TOMATO, till_code="7654", tare_grams=Decimal("123.5")))
    edit_products(store, lambda _: [replace(CARROT, price=Decimal("0.79"))], "test", branch=store.branch_id)
    tomorrow = store.now() + timedelta(days=1)
    edit_products(store, lambda _: [replace(APPLE, price=Decimal("9.99"))], "test", starts=tomorrow)
    edit_markdowns(store, "test", [Markdown("evening", time(0), time(0), product=BANANA.code, percent=37)])
    set_pin(store, "1234")
    raise_alert(store, AlertKind.FOLDER_LOST, "/media/till")
    sell(store, APPLE, None)
    return store


def flip_bit_in_value(store, btree, value):
    """Change the last bit of a value, in the first page of a table or an index, with no connection open."""
    store.close()
    with closing(sqlite3.connect(store.database.path)) as connection:
        (page,) = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = ?", [btree]).fetchone()
    start = store.database.path.read_bytes().index(value, (page - 1) * PAGE_BYTES, page * PAGE_BYTES)
    flip_bit(store.database.path, start + len(value) - 1)


def millionths(amount):
    """Return the bytes in which SQLite stores a price."""
    return int(amount.scaleb(6)).to_bytes(3, "big")


@pytest.mark.parametrize("place", ["{}", "ix_{}_copy"])
@pytest.mark.parametrize(
    ("table", "value"),
    [
        ("prices", millionths(BANANA.price)[:2]),
        ("prices", b"each"),
        ("products", b"123.5"),
        ("products", b"7654"),
        ("products", APPLE.code.encode()),
        ("markdowns", BANANA.code.encode() + bytes([37])),
    ],
    ids=["amount", "per", "tare", "till code", "code", "percent"],
)
def test_a_changed_value_is_neither_read_nor_backed_up(busy_store, tmp_path, table, value, place):
    flip_bit_in_value(busy_store, place.format(table), value)
    with pytest.raises(StorageError, match=ADVICE):
        read_selling_products(busy_store)
    with pytest.raises(UserError, match="damaged"):
        write_backup(busy_store, tmp_path / "backup.zip")
    assert "damaged" in check_database(busy_store).detail


def test_a_changed_store_id_does_not_hide_the_stores_own_prices(busy_store):
    flip_bit_in_value(busy_store, "identity", busy_store.branch_id.encode())
    with pytest.raises(StorageError, match=ADVICE):
        Store(busy_store.folder)


def test_damage_after_the_start_refuses_the_sale(store):
    flip_bit_in_value(store, "prices", millionths(BANANA.price)[:2])
    events = []
    printer = FakePrinter()
    with pytest.raises(StorageError, match=ADVICE):
        Checkout(store, printer, events.append).fulfil(Sell(make_sale(BANANA)))
    assert (events, printer.labels, ledger_rows(store)) == ([SaleNotRecorded()], [], [])


def test_a_changed_time_in_the_ledger_begins_no_price_early(store):
    sell(store, APPLE, None)
    edit_products(store, lambda _: [replace(APPLE, price=Decimal("9.99"))], "test", store.now() + timedelta(days=1))
    last = ledger_rows(store)[-1].time
    store.close()
    offset = store.database.path.read_bytes().index(f"{last:%Y-%m-%d %H:%M:%S.%f}".encode())
    overwrite(store.database.path, str(last.year + 1).encode(), offset)
    store.paths.clock_state.unlink()
    with closing(Store(store.folder)) as opened:
        assert read_selling_product(opened, APPLE.code, opened.now()).price == APPLE.price


def test_commands_pass_on_no_changed_price(store, greengrocer):
    flip_bit_in_value(store, "prices", millionths(BANANA.price)[:2])
    label = "label", "--product", BANANA.code, "--weight", "1kg", "--out", "label.png"
    for command in ("catalog", "list"), ("catalog", "export", "prices.csv"), label:
        assert "store.sqlite is damaged" in greengrocer.refusal(*command, "--store", store.folder)


def outcome_of_selling(folder, expected):
    """Start, read each price, sell, and do what staff do first. Return "sold" or "refused"; a wrong price fails."""
    try:
        with closing(Store(folder)) as store:
            events = []
            CatalogWatcher(store, events.append).refresh()
            assert list(events[0].products) == expected
            for product in expected:
                assert read_selling_product(store, product.code, store.now()) == product
            printer = FakePrinter()
            Checkout(store, printer, events.append).fulfil(Sell(make_sale(expected[0])))
            assert len(printer.labels) == 1
            assert [person.name for person in read_people(store)] == ["manager"]
            session = StaffSession(store)
            session.refresh()
            session.read_alerts()
    except UserError as error:
        assert "store.sqlite" in str(error)
        assert "restore FILE" in str(error)
        return "refused"
    return "sold"


def store_wrong_type(file, table, column, value):
    """Write a value into every row of a column, even if it is the row's id, which SQLite keeps a number."""
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        triggers = connection.execute("SELECT name FROM sqlite_master WHERE type = 'trigger'").fetchall()
        for (name,) in triggers:
            connection.execute(f"DROP TRIGGER {name}")
        if metadata.tables[table].c[column] is metadata.tables[table].autoincrement_column:
            drop_key = "UPDATE sqlite_master SET sql = replace(sql, 'PRIMARY KEY (id)', 'CHECK (1)') WHERE name = ?"
            connection.execute("PRAGMA writable_schema=ON")
            connection.execute(drop_key, [table])
            connection.execute("PRAGMA writable_schema=RESET")
            connection.execute(f"REINDEX {table}")
        connection.execute(f'UPDATE OR IGNORE {table} SET "{column}" = ?', [value])


def test_text_in_place_of_a_count_of_wrong_pins_names_the_file_and_the_remedy(busy_store):
    busy_store.close()
    store_wrong_type(busy_store.database.path, "pins", "failures", "x")
    with pytest.raises(StorageError, match=ADVICE):
        log_in(busy_store, "manager", "1234")


@pytest.mark.parametrize(
    ("table", "column", "value"),
    [("ledger", "id", "x"), ("ledger", "hash", b"x"), ("alerts", "kind", b"x"), ("products", "shelf_life_days", "x")],
)
def test_a_value_of_the_wrong_type_names_the_file_and_the_remedy(busy_store, table, column, value):
    expected = read_selling_products(busy_store)
    busy_store.close()
    store_wrong_type(busy_store.database.path, table, column, value)
    assert outcome_of_selling(busy_store.folder, expected) == "refused"


def sort_pages(file):
    """Put a database's indexes in the order of their names, since a migration creates some in any order."""
    query = "SELECT name, sql FROM sqlite_master WHERE type = 'index' AND sql IS NOT NULL ORDER BY name"
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        for name, definition in connection.execute(query).fetchall():
            connection.execute(f"DROP INDEX {name}")
            connection.execute(definition)
        connection.execute("VACUUM")


def damage_at_random(file, rng):
    """Change a bit, a byte or a sector, at a place that is in use. Return what was done."""
    data = file.read_bytes()
    offset = rng.randrange(len(data))
    while not any(data[offset : offset + 4]):
        offset = rng.randrange(len(data))
    flipped = bytes([data[offset] ^ (1 << rng.randrange(8))])
    new = rng.choice([flipped, flipped, rng.randbytes(1), bytes(512), rng.randbytes(512)])
    overwrite(file, new, offset - offset % len(new))
    return offset, new[:2], len(new)


def damage_repeatedly(store, name, count, seed, keep_wal):
    """Damage one file in many fresh copies of the store, and yield each outcome with the damage that led to it."""
    expected = read_selling_products(store)
    if keep_wal:  # as after a power cut
        CatalogWatcher(store, lambda _: None).refresh_and_checkpoint()
        for _ in range(3):
            sell(store, APPLE, None)
    else:
        store.close()
        sort_pages(store.database.path)
    intact = shutil.copytree(store.folder, store.folder.with_name("intact"))
    store.close()

    rng = random.Random(seed)
    for _ in range(count):
        shutil.rmtree(store.folder)
        shutil.copytree(intact, store.folder)
        damage = damage_at_random(store.folder / name, rng)
        try:
            yield outcome_of_selling(store.folder, expected), damage
        except Exception as error:
            yield repr(error), damage


def test_no_damage_to_the_database_sells_at_a_wrong_price(busy_store):
    outcomes = dict(damage_repeatedly(busy_store, "store.sqlite", 100, seed=16, keep_wal=False))
    assert outcomes.keys() == {"sold", "refused"}


def test_no_damage_to_the_log_brings_an_old_price_back(busy_store):
    outcomes = dict(damage_repeatedly(busy_store, "store.sqlite-wal", 15, seed=16, keep_wal=True))
    assert outcomes.keys() == {"sold"}
