"""Sample sales, written straight into a ledger."""

import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import sqlalchemy as sa

from hardware.printers.printer import PrintResult
from kiosk.hub.sales_source import open_sales_source
from kiosk.reports.figures import build_report
from kiosk.selling.events import CheaperChoice, Pack, RecognitionResult, Sale
from kiosk.selling.pricing import Load, price
from kiosk.storage.ledger import (
    append_entries,
    local_day,
    make_result_entries,
    make_sale_entries,
    make_void_entries,
    record_print_result,
    record_sale,
)
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.schema import ledger
from kiosk.storage.selection import Selection
from models.images import encode_photo
from testkit.products import PRODUCTS, RULES, TRUFFLE

# Most labels print.
PRINT_RESULTS = [*PrintResult, *[PrintResult.PRINTED] * 5]


def make_sale(product, kilograms="1.236", count=None, recognition=None):
    """Return a sale of the product, priced under the sample rules."""
    quote = price(RULES, product, Load(Decimal(kilograms)), count)
    return Sale(sale_seq=0, product=product, quote=quote, language="en", recognition=recognition)


def ledger_rows(store):
    with store.database.read() as connection:
        return connection.execute(sa.select(ledger).order_by(ledger.c.id)).all()


def review_sales(store, *days, **filters):
    """Return the sales report of a selection."""
    with open_sales_source(store) as source:
        return build_report(source, Selection(*days, **filters))


def sell(store, product, pixels, result=PrintResult.PRINTED, minutes_ago=5):
    """Record a sale of 500 g with its print result and its photo, and return the sale's id."""
    moment = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    sale_id = record_sale(store, make_sale(product, "0.500"), moment)
    record_print_result(store, sale_id, result)
    if pixels is not None:
        save_sale_photo(store, sale_id, local_day(store, moment), encode_photo(pixels))
    return sale_id


def record_random_sales(store, count, seed=0, days=3):
    """Record sales of every sort over the last days.

    Returns (sale, local time, status) for each, so that a test can add them up by itself.
    """
    rng = random.Random(seed)
    entries = []
    recorded = []
    for _ in range(count):
        product = rng.choice(PRODUCTS[:5])
        moment = datetime.now(UTC) - timedelta(days=rng.uniform(0, days))
        sale = _random_sale(product, rng)
        new_entries = make_sale_entries(store, sale, moment)
        sale_id = new_entries[0]["uuid"]
        result = rng.choice(PRINT_RESULTS)
        new_entries += make_result_entries(sale_id, result)
        status = result.replace("sent", "unknown")
        if result is not PrintResult.FAILED and rng.random() < 0.15:
            new_entries += make_void_entries(sale_id)
            status = "voided"
        entries += new_entries
        recorded.append((sale, store.local(moment), status))
    append_entries(store, entries)
    return recorded


def _random_sale(product, rng):
    tiles = ()
    recognition = None
    if rng.random() < 0.8:
        codes = [listed.code for listed in rng.sample(PRODUCTS, 4)]
        tiles = (tuple(codes[:2]), (codes[2],), (codes[3],))
        recognition = RecognitionResult(tuple((code, 0.25) for code in codes), False, False, "a model")
    in_category = replace(product, category=product.name[0])
    return replace(
        make_sale(in_category, f"{rng.uniform(0.2, 3):.3f}", rng.randint(1, 9)),
        tiles=tiles,
        recognition=recognition,
        seconds=rng.choice([None, 500, *range(1, 9)]),
        cheaper_choice=CheaperChoice(TRUFFLE, 0.95, Decimal("12.34")) if rng.random() < 0.15 else None,
        pack=Pack() if rng.random() < 0.1 else None,
    )
