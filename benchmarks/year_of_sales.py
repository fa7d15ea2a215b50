"""A store with a year of made-up sales, as a kiosk would have written them."""

import json
import random
import sqlite3
import uuid
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from pathlib import Path

from benchmarks.data import many_products
from kiosk.selling.events import RecognitionResult, Sale
from kiosk.selling.pricing import Load, price
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.ledger.entries import HASHED_COLUMNS, entry_hash, make_sale_entries
from kiosk.storage.ledger.hash_chain import select_head, write_head
from kiosk.storage.ledger.tallies import recount_tallies
from kiosk.storage.store import DATABASE_FILE, Store

FIRST_DAY, LAST_DAY = date(2026, 1, 1), date(2026, 12, 31)
PRODUCTS = 300


def made_up_sales(store: Store, count: int, seed: int = 0) -> list[Sale]:
    """Of products whose popularity follows Zipf's law."""
    chance, products, sales = random.Random(seed), read_products(store), []
    for product in chance.choices(products, [1 / rank for rank in range(1, len(products) + 1)], k=count):
        tiles = [each.code for each in chance.sample(products, 4)]
        tiles[chance.choice([0] * 9 + [2])] = product.code
        seen = RecognitionResult(tuple((code, chance.random()) for code in tiles), False, False, "convnext-tiny-in22k")
        quote = price(store.settings.rules, product, Load(Decimal(chance.randint(100, 2500)).scaleb(-3)), 1)
        sales.append(Sale(0, product, quote, "en", tuple(tiles), seen, chance.uniform(1, 9)))
    return sales


def store_with(folder: Path, sales: int) -> Store:
    """The rows go in without indexes or trigger, which are then made as a migration would."""
    if (folder / DATABASE_FILE).exists():
        return Store(folder)
    store = Store.create(folder, new_settings_text("eu", "Benchmark"))
    products = [replace(each, category=f"Shelf {int(each.code) % 12}") for each in many_products(PRODUCTS)]
    edit_products(store, lambda _: products, "benchmark")
    store.close()
    with closing(sqlite3.connect(store.database.path, isolation_level=None)) as raw:
        indexes = raw.execute("SELECT name, sql FROM sqlite_master WHERE name LIKE 'ix_ledger%'").fetchall()
        raw.executescript(
            "PRAGMA journal_mode=OFF; PRAGMA synchronous=OFF; PRAGMA cache_size=-2000000; DROP TRIGGER tally"
        )
        raw.executescript("".join(f"DROP INDEX {name};" for name, _ in indexes) + "BEGIN")
        rows = _rows(store, sales)
        raw.executemany(
            f"INSERT INTO ledger ({', '.join(HASHED_COLUMNS)}, hash) VALUES ({'?, ' * len(HASHED_COLUMNS)}?)", rows
        )
        raw.executescript("".join(f"{making};" for _, making in indexes))
    with store.database.write() as connection:
        recount_tallies(connection)
        write_head(folder, select_head(connection))
    return store


def _rows(store: Store, count: int) -> Iterator[tuple]:
    chance, start, previous = random.Random(1), datetime.combine(FIRST_DAY, datetime.min.time(), UTC), ""
    patterns = [make_sale_entries(store, each, start)[0] for each in made_up_sales(store, min(count, 50_000))]
    texts = {id(each["details"]): json.dumps(each["details"]) for each in patterns}
    store.close()
    blank = dict.fromkeys(HASHED_COLUMNS) | {"store": store.id, "scale": store.scale_id}
    for number in range(count):
        day, part = divmod(365 * number / count, 1)
        moment, luck = start + timedelta(days=day, hours=7 + 14 * part), chance.random()
        entries = [sale := chance.choice(patterns) | {"uuid": str(uuid.uuid4())}]
        about = [("print_result", "failed" if luck < 0.005 else "printed")]
        about += [("void", "wrong_item"), ("flag", "wrong_item")] * (luck > 0.99) + [("flag", "mixed_platter")] * (
            0.5 < luck < 0.51
        )
        entries += [
            {"uuid": str(uuid.uuid4()), "kind": kind, "outcome": why, "sale": sale["uuid"]} for kind, why in about
        ]
        for entry in entries:
            row = blank | entry | {"time": moment, "day": moment.date(), "previous_hash": previous}
            previous = entry_hash(row)
            row |= {"time": moment.isoformat(" ", "microseconds")[:-6], "day": str(row["day"])}
            if entry is sale:
                row |= {name: int(row[name].scaleb(6)) for name in ("total", "quantity")}
                row["details"] = texts[id(row["details"])]
            yield *(row[name] for name in HASHED_COLUMNS), previous
