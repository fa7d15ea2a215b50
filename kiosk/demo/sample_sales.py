"""Made-up sales of the last weeks, marked as samples, so that the manager's screens show something."""

import random
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from hardware.printers.printer import PrintResult
from hardware.simulators import INTERVAL_GRAMS
from kiosk.demo.goods import DemoGoods, load_drawn_goods
from kiosk.selling.events import CheaperChoice, RecognitionResult, Sale
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger import LedgerEntry, append_entries, make_result_entries, make_sale_entries, make_void_entries
from kiosk.storage.ledger_queries import last_sample_time
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.selection import DAY, Purpose
from kiosk.storage.store import Store
from models.images import encode_photo

DAYS = 28
SALES_PER_DAY = 70
WEEKEND_FACTOR = 1.4
SALES_WITH_PHOTO = 12  # of the last sales, and as many of the last flagged ones
TILE_COUNT = 4
CHEAPER_CHOICE_RATE = 0.012
VOID_RATE = 0.012

# Relative frequencies.
_HOUR_WEIGHTS = {
    7: 3,
    8: 7,
    9: 10,
    10: 11,
    11: 8,
    12: 5,
    13: 4,
    14: 4,
    15: 5,
    16: 8,
    17: 12,
    18: 11,
    19: 7,
    20: 4,
    21: 2,
}
_PRINT_RESULT_WEIGHTS = {PrintResult.PRINTED: 985, PrintResult.FAILED: 9, PrintResult.UNKNOWN: 6}


@dataclass(frozen=True)
class _SampleSale:
    """A made-up sale's goods and its ledger entries, of which the first is the sale itself."""

    goods: DemoGoods
    entries: list[LedgerEntry]

    @property
    def is_flagged(self) -> bool:
        return any(entry["kind"] == "flag" for entry in self.entries)


def add_sample_sales(store: Store) -> None:
    """Add made-up sales from the last such sale until now, for at most DAYS days."""
    products = {product.code: product for product in read_products(store) if product.on_sale}
    stock = [goods for goods in load_drawn_goods() if goods.code in products]
    if not stock:
        return
    rng = random.Random()
    # A few goods sell much better than the rest. The factor 7 scatters them over the price list.
    popularity = [1 / (3 + index * 7 % len(stock)) for index in range(len(stock))]
    samples = []
    entries = []
    for moment in _missing_sale_times(store):
        (goods,) = rng.choices(stock, popularity)
        if sale := _invent_sale(store, goods, products, rng):
            sample = _SampleSale(goods, _make_entries(store, sale, moment, rng))
            samples.append(sample)
            entries += sample.entries
    if entries:
        append_entries(store, entries)

    flagged = [sample for sample in samples if sample.is_flagged]
    for sample in samples[-SALES_WITH_PHOTO:] + flagged[-SALES_WITH_PHOTO:]:
        sale_entry = sample.entries[0]
        day = store.local(sale_entry["time"]).date()
        save_sale_photo(store, sale_entry["uuid"], day, encode_photo(sample.goods.scene(rng)))


def _missing_sale_times(store: Store) -> list[datetime]:
    now = store.now()
    earliest = now - DAYS * DAY
    since = max(last_sample_time(store) or earliest, earliest)
    times = []
    for days_ago in range(DAYS, -1, -1):
        times += _sale_times_on(store, store.today() - days_ago * DAY)
    return [moment for moment in times if since < moment <= now]


def _sale_times_on(store: Store, day: date) -> list[datetime]:
    """Return the times of a day's sales. They are the same at every call, so that a day can be filled in parts."""
    rng = random.Random(day.toordinal())
    count = SALES_PER_DAY * rng.uniform(0.8, 1.2)
    if day.isoweekday() >= 6:
        count *= WEEKEND_FACTOR
    hours = rng.choices(list(_HOUR_WEIGHTS), list(_HOUR_WEIGHTS.values()), k=round(count))
    midnight = datetime.combine(day, time(), store.settings.store.time_zone)
    return sorted(midnight + timedelta(hours=hour + rng.random()) for hour in hours)


def _invent_sale(store: Store, goods: DemoGoods, products: dict[str, Product], rng: random.Random) -> Sale | None:
    """Return a sale of the goods, or None if they cannot be priced. A few shoppers pick a cheaper product."""
    actual = products[goods.code or ""]
    grams = INTERVAL_GRAMS * round(goods.grams * rng.uniform(0.3, 1.1) / INTERVAL_GRAMS)
    load = Load(Decimal(grams).scaleb(-3))
    comparable = [product for product in products.values() if product.per == actual.per]
    cheapest = min(comparable, key=lambda product: product.price)
    quote = price(store.settings.rules, actual, load, goods.pieces)
    cheapest_quote = price(store.settings.rules, cheapest, load, goods.pieces)
    if not (isinstance(quote, Quote) and isinstance(cheapest_quote, Quote)):
        return None

    candidates = [product for product in products.values() if product != actual]
    suggestions = rng.sample(candidates, min(TILE_COUNT, len(candidates)))
    if rng.random() < CHEAPER_CHOICE_RATE and quote.total > 2 * cheapest_quote.total:
        confidence = 0.96
        cheaper_choice = CheaperChoice(actual, confidence, quote.total - cheapest_quote.total)
        chosen = cheapest
        quote = cheapest_quote
        suggestions.insert(0, actual)
    else:
        confidence = rng.uniform(0.6, 0.98)
        cheaper_choice = None
        chosen = actual
        (place,) = rng.choices([0, 1, None], [90, 8, 2])  # of the right product among the suggestions
        if place is not None:
            suggestions.insert(place, actual)

    offered = tuple(product.code for product in suggestions[:TILE_COUNT])
    ranking = tuple((code, confidence * (1 - confidence) ** rank) for rank, code in enumerate(offered))
    seconds = rng.uniform(1.5, 5)
    if chosen.code not in offered:
        seconds += 7  # for searching
    return Sale(
        sale_seq=0,
        product=chosen,
        quote=quote,
        tiles=tuple((code,) for code in offered),
        recognition=RecognitionResult(ranking, model="sample"),
        seconds=seconds,
        cheaper_choice=cheaper_choice,
    )


def _make_entries(store: Store, sale: Sale, moment: datetime, rng: random.Random) -> list[LedgerEntry]:
    """Return a sale's entries, marked as a sample: the sale, any flags, the print's result, and now and then a void."""
    sale_entry, *flags = make_sale_entries(store, sale, moment)
    (result,) = rng.choices(list(_PRINT_RESULT_WEIGHTS), list(_PRINT_RESULT_WEIGHTS.values()))
    later = make_result_entries(sale_entry["uuid"], result)
    if result is PrintResult.PRINTED and rng.random() < VOID_RATE:
        later += make_void_entries(sale_entry["uuid"])
    return [sale_entry | {"outcome": Purpose.SAMPLE.value}, *flags, *(entry | {"time": moment} for entry in later)]
