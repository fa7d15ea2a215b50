"""Made-up sales of the last weeks, marked as samples, so that the manager's screens show something."""

import random
from collections.abc import Iterator, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal

from hardware.printers.printer import PrintResult
from kiosk.demo.goods import DemoGoods, load_drawn_goods
from kiosk.selling.events import CheaperChoice, RecognitionResult, Sale
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.ledger.entries import (
    LedgerEntry,
    append_entries,
    make_result_entries,
    make_sale_entries,
    make_void_entries,
)
from kiosk.storage.ledger.queries import last_sample_time
from kiosk.storage.ledger.selection import DAY, Purpose
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.store import Store
from models.images import encode_photo

DAYS = 28
SALES_A_DAY = 70
PICTURED = 12  # of the last sales, and as many of the last flagged ones
_BY_HOUR = dict(zip(range(7, 22), (3, 7, 10, 11, 8, 5, 4, 4, 5, 8, 12, 11, 7, 4, 2), strict=True))
_RESULTS = {PrintResult.PRINTED: 985, PrintResult.FAILED: 9, PrintResult.UNKNOWN: 6}


def add_sample_sales(store: Store) -> None:
    """From the last one until now."""
    now, chance = store.now(), random.Random()
    since = max(last_sample_time(store) or now - DAYS * DAY, now - DAYS * DAY)
    products = {each.code: each for each in read_products(store) if each.on_sale}
    if not (stock := [each for each in load_drawn_goods() if each.code in products]):
        return
    entries, made = list[LedgerEntry](), list[tuple[DemoGoods, list[LedgerEntry]]]()
    for moment in (each for back in range(DAYS, -1, -1) for each in _moments(store, store.today() - back * DAY)):
        (goods,) = chance.choices(stock, [1 / (3 + rank * 7 % len(stock)) for rank in range(len(stock))])
        if since < moment <= now and (sale := _made_up(store, goods, products, chance)):
            entries += (own := _entries(store, sale, moment, chance))
            made.append((goods, own))
    if entries:
        append_entries(store, entries)
    flagged = [each for each in made if any(entry["kind"] == "flag" for entry in each[1])]
    for goods, (sold, *_) in made[-PICTURED:] + flagged[-PICTURED:]:
        save_sale_photo(store, sold["uuid"], store.local(sold["time"]).date(), encode_photo(goods.scene(chance)))


def _moments(store: Store, day: date) -> Iterator[datetime]:
    chance = random.Random(day.toordinal())
    count = round(SALES_A_DAY * chance.uniform(0.8, 1.2) * (1.4 if day.weekday() > 4 else 1))
    hours = sorted(hour + chance.random() for hour in chance.choices(list(_BY_HOUR), list(_BY_HOUR.values()), k=count))
    return (datetime.combine(day, time(), store.settings.store.time_zone) + timedelta(hours=each) for each in hours)


def _made_up(store: Store, goods: DemoGoods, products: dict[str, Product], chance: random.Random) -> Sale | None:
    rules, seen = store.settings.rules, products[goods.code or ""]
    load = Load(Decimal(2 * round(goods.grams * chance.uniform(0.3, 1.1))).scaleb(-3))
    others = chance.sample([each for each in products.values() if each != seen], min(4, len(products) - 1))
    tiles: Sequence[Product] = chance.choices(([seen, *others], [*others[:1], seen, *others[1:]], others), (90, 8, 2))[
        0
    ]
    chosen, doubt = seen, None
    cheapest = min((each for each in products.values() if each.per == seen.per), key=lambda each: each.price)
    honest, cheap = (price(rules, each, load, goods.pieces) for each in (seen, cheapest))
    if not (isinstance(honest, Quote) and isinstance(cheap, Quote)):
        return None
    if chance.random() < 0.012 and honest.total > 2 * cheap.total:
        chosen, tiles, doubt = cheapest, [seen, *others], CheaperChoice(seen, 0.96, honest.total - cheap.total)
    sure = 0.96 if doubt else chance.uniform(0.6, 0.98)
    ranking = tuple((each.code, sure * (1 - sure) ** rank) for rank, each in enumerate(tiles[:4]))
    seconds = chance.uniform(1.5, 5) + 7 * (chosen not in tiles[:4])
    recognition, offered = RecognitionResult(ranking, False, False, "sample"), tuple(code for code, _ in ranking)
    return Sale(0, chosen, cheap if doubt else honest, "", offered, recognition, seconds, doubt)


def _entries(store: Store, sale: Sale, moment: datetime, chance: random.Random) -> list[LedgerEntry]:
    sold, *flags = make_sale_entries(store, sale, moment)
    (result,) = chance.choices(list(_RESULTS), list(_RESULTS.values()))
    later = make_result_entries(sold["uuid"], result)
    later += make_void_entries(sold["uuid"]) if result is PrintResult.PRINTED and chance.random() < 0.012 else []
    return [sold | {"outcome": Purpose.SAMPLE.value}, *flags, *(each | {"time": moment} for each in later)]
