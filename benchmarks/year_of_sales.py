"""Make a store with a year of made-up sales, as a kiosk would have written them."""

import json
import random
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

from benchmarks.data import many_products
from kiosk.selling.events import RecognitionResult, Sale
from kiosk.selling.pricing import Load, price
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.hash_chain import HASHED_COLUMNS, entry_hash, select_head, write_head
from kiosk.storage.ledger import LedgerEntry, make_sale_entries, make_void_entries
from kiosk.storage.paths import StorePaths
from kiosk.storage.schema import EXACT_DECIMAL_PLACES, EntryKind, FlagReason
from kiosk.storage.selection import SaleStatus
from kiosk.storage.store import Store
from kiosk.storage.tallies import recount_tallies

FIRST_DAY = date(2026, 1, 1)
LAST_DAY = date(2026, 12, 31)
OPENING_HOUR = 7
HOURS_OPEN = 14
PRODUCT_COUNT = 300
CATEGORY_COUNT = 12
MAX_DISTINCT_SALES = 50_000  # the year repeats these, as pricing a million would take minutes

FAILED_SHARE = 0.005
VOIDED_SHARE = 0.01
MIXED_SHARE = 0.01


def make_sales(store: Store, count: int, seed: int = 0) -> list[Sale]:
    """Return sales of products whose popularity follows Zipf's law. Nine in ten are of the first tile."""
    rng = random.Random(seed)
    products = read_products(store)
    popularity = [1 / rank for rank in range(1, len(products) + 1)]
    sales = []
    for product in rng.choices(products, popularity, k=count):
        tiles = [other.code for other in rng.sample(products, 4)]
        chosen_tile = 0 if rng.random() < 0.9 else 2
        tiles[chosen_tile] = product.code
        ranking = tuple((code, rng.random()) for code in tiles)
        kilograms = Decimal(rng.randint(100, 2500)).scaleb(-3)
        sales.append(
            Sale(
                sale_seq=0,
                product=product,
                quote=price(store.settings.rules, product, Load(kilograms), count=1),
                language="en",
                tiles=tuple((code,) for code in tiles),
                recognition=RecognitionResult(ranking=ranking, model="convnext-tiny-in22k"),
                seconds=rng.uniform(1, 9),
            )
        )
    return sales


def open_store_with_sales(folder: Path, sale_count: int) -> Store:
    """Open the store in a folder, making it with that many sales if there is none."""
    if StorePaths(folder).database.exists():
        return Store(folder)
    store = Store.create(folder, new_settings_text("eu", "Benchmark"))
    products = [
        replace(product, category=f"Shelf {int(product.code) % CATEGORY_COUNT}")
        for product in many_products(PRODUCT_COUNT)
    ]
    edit_products(store, lambda _present: products, "benchmark")
    sales = make_sales(store, min(sale_count, MAX_DISTINCT_SALES))
    templates = [make_sale_entries(store, sale, store.now())[0] for sale in sales]
    store.close()  # the bulk insert needs the file to itself
    _bulk_insert(store.paths.database, _make_rows(store, templates, sale_count))
    with store.database.write() as connection:
        recount_tallies(connection)
        write_head(folder, select_head(connection))
    return store


def _bulk_insert(database: Path, rows: Iterator[LedgerEntry]) -> None:
    """Insert ledger rows without a journal, indexes or the tallies' trigger, and then make the indexes again."""
    columns = [*HASHED_COLUMNS, "hash"]
    insert = f"INSERT INTO ledger ({', '.join(columns)}) VALUES ({', '.join(f':{name}' for name in columns)})"
    with closing(sqlite3.connect(database, isolation_level=None)) as connection:
        connection.executescript("PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-2000000")
        indexes = dict(connection.execute("SELECT name, sql FROM sqlite_master WHERE name LIKE 'ix_ledger%'"))
        connection.execute("BEGIN")
        connection.execute("DROP TRIGGER tally")
        for name in indexes:
            connection.execute(f"DROP INDEX {name}")
        connection.executemany(insert, rows)
        for definition in indexes.values():
            connection.execute(definition)
        connection.execute("COMMIT")


def _make_rows(store: Store, templates: list[LedgerEntry], sale_count: int) -> Iterator[LedgerEntry]:
    """Yield the hash-chained rows of sales that are spread evenly over the year's opening hours."""
    rng = random.Random(1)
    new_year = datetime.combine(FIRST_DAY, time(), UTC)
    day_count = (LAST_DAY - FIRST_DAY).days + 1
    blank_row = dict.fromkeys(HASHED_COLUMNS) | {"store": store.branch_id, "scale": store.scale_id}
    previous_hash = ""
    for number in range(sale_count):
        day, share_of_day = divmod(day_count * number / sale_count, 1)
        moment = new_year + timedelta(days=day, hours=OPENING_HOUR + HOURS_OPEN * share_of_day)
        sale = rng.choice(templates) | {"uuid": str(uuid.uuid4())}
        for entry in (sale, *_make_later_entries(sale["uuid"], rng)):
            row = blank_row | {"uuid": str(uuid.uuid4())} | entry
            row.update(time=moment, day=moment.date(), previous_hash=previous_hash)
            row["hash"] = entry_hash(row)
            previous_hash = row["hash"]
            yield _as_stored(row)


def _make_later_entries(sale_id: str, rng: random.Random) -> list[LedgerEntry]:
    """Return a sale's print result, and now and then a void or a flag."""
    if rng.random() < FAILED_SHARE:
        return [{"kind": EntryKind.PRINT_RESULT, "sale": sale_id, "outcome": SaleStatus.FAILED}]
    entries = [{"kind": EntryKind.PRINT_RESULT, "sale": sale_id, "outcome": SaleStatus.PRINTED}]
    if rng.random() < VOIDED_SHARE:
        entries += make_void_entries(sale_id)
    elif rng.random() < MIXED_SHARE:
        entries.append({"kind": EntryKind.FLAG, "sale": sale_id, "outcome": FlagReason.MIXED_PLATTER})
    return entries


def _as_stored(row: LedgerEntry) -> LedgerEntry:
    """Return a row with its values as the schema's types would write them."""
    stored = row | {"time": f"{row['time']:%Y-%m-%d %H:%M:%S.%f}", "day": row["day"].isoformat()}
    if row["kind"] == EntryKind.SALE:
        stored["total"] = int(row["total"].scaleb(EXACT_DECIMAL_PLACES))
        stored["quantity"] = int(row["quantity"].scaleb(EXACT_DECIMAL_PLACES))
        stored["details"] = json.dumps(row["details"])
    return stored
