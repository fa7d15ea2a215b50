import json
import random
import tomllib
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path

import sqlalchemy as sa
import zxingcpp
from PIL import Image

from hardware.printers.printer import PrintResult
from kiosk.catalog.pictures import DRAWINGS
from kiosk.demo.scene import platter_with
from kiosk.selling.barcodes import Barcodes, parse_patterns
from kiosk.selling.events import Sale
from kiosk.selling.pricing import Load, Rules, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.storage.catalog import edit_products
from kiosk.storage.ledger import local_day, record_print_result, record_sale
from kiosk.storage.sale_photos import save_sale_photo
from kiosk.storage.schema import ledger
from models.backbone.preprocess import encode_photo

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared"


def barcodes(layout, gtin=""):
    return Barcodes(parse_patterns(layout), parse_patterns(layout, for_pieces=True), gtin)


RULES = Rules(
    "kg", Decimal(15_000), Decimal(40), Decimal(10), 2, Decimal("0.01"), barcodes("23IIIIIPPPPPC"), Decimal(2000)
)


def product(code, name, amount, per="kg", **more):
    return Product(code, name, Decimal(amount), Per(per), **more)


APPLE = product("3001", "Apples", "3.99")
BANANA = product("4011", "Bananas", "5.32")
AVOCADO = product("4046", "Avocado", "1.49", "each")
CARROT = product("4562", "Carrots", "0.99")
TOMATO = product("4664", "Tomatoes", "2.30", tare_grams=Decimal(120))
TRUFFLE = product("7001", "Truffle", "1250.00")
ORGANIC_BANANA = product("94011", "Organic Bananas", "6.49")
PRODUCTS = (APPLE, BANANA, AVOCADO, CARROT, TOMATO, TRUFFLE, ORGANIC_BANANA)


def stock(store, *products):
    edit_products(store, lambda _: products, "test")


def sale_of(chosen, kilograms="1.236", count=None, sighting=None):
    return Sale(0, chosen, price(RULES, chosen, Load(Decimal(kilograms)), count), "en", (), sighting, None)


def ledger_rows(store):
    with store.database.read() as connection:
        return connection.execute(sa.select(ledger).order_by(ledger.c.id)).all()


def scene(drawing, seed=0, pieces=1, other=None):
    return platter_with(DRAWINGS / f"{drawing}.svg", pieces, random.Random(seed), other and DRAWINGS / f"{other}.svg")


def save_scenes(folder, drawing, seeds, pieces=1):
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{drawing}-{seed}.jpg" for seed in seeds]
    for path, seed in zip(paths, seeds, strict=True):
        Image.fromarray(scene(drawing, seed, pieces)).save(path, quality=92)
    return paths


def setting(**sections):
    """An edit of the text of settings.toml, such as setting(scale={"unit": "lb"})."""

    def edit(text):
        stored, lines = tomllib.loads(text), []
        for name in stored | sections:
            values = stored.get(name, {}) | sections.get(name, {})
            lines += [
                f"[{name}]",
                *(f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in values.items()),
            ]
        return "\n".join(lines)

    return edit


def scan(image):
    (barcode,) = zxingcpp.read_barcodes(image.convert("L"))
    return barcode.text


def sell(store, chosen, pixels, result=PrintResult.PRINTED, minutes_ago=5):
    moment = datetime.now(UTC) - timedelta(minutes=minutes_ago)
    sale_id = record_sale(store, sale_of(chosen, "0.500"), moment)
    record_print_result(store, sale_id, result)
    if pixels is not None:
        save_sale_photo(store, sale_id, local_day(store, moment), encode_photo(pixels))
    return sale_id
