"""The demo store: made like any other, from a price list and a short teaching."""

import logging
import random
import tempfile
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import count
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.catalog.lookup import ProductIndex
from kiosk.demo.goods import PRICE_LIST, DemoGoods, load_drawn_goods
from kiosk.errors import UserError
from kiosk.files import refuse_store_path
from kiosk.recognition.fitting import Fitter, Progress
from kiosk.recognition.folders import find_photos, label_photos, photos_by_subfolder
from kiosk.recognition.teaching import teach
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.store import DATABASE_FILE, Store, is_missing_or_empty
from models.images import encode_photo

log = logging.getLogger(__name__)

AUTHOR = "demo"
FROM_PHOTOS = "Your photos"  # the category of products that are on sale only with --photos
# The rest are known by their names alone.
TAUGHT = ("00101", "00102", "00103", "00104", "00105")
SHOTS = 4


def open_demo_store(folder: Path) -> Store:
    if is_missing_or_empty(folder):
        refuse_store_path(folder)
        store = Store.create(folder, new_settings_text("cn", "Greengrocer 演示 Demo"), is_demo=True)
    elif (folder / DATABASE_FILE).exists():
        store = Store(folder)
    else:
        raise UserError(f"{folder} holds other files. The demo needs an empty folder.")
    if not store.is_demo:
        store.close()
        raise UserError(f"{folder} is a real store, and the demo would record made-up sales. Name an empty folder.")

    def restock(present: list[Product]) -> list[Product]:
        if not present:
            return PriceList(PRICE_LIST, store.settings).compare(present, ImportOptions()).added
        return [replace(each, on_sale=False) for each in present if each.category == FROM_PHOTOS]

    edit_products(store, restock, AUTHOR)
    return store


def teach_drawings(fitter: Fitter, progress: Progress) -> None:
    if changes_fingerprint(fitter.store, "examples"):
        return
    log.info("Teaching the demo store its look-alikes")
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        for goods in load_drawn_goods():
            if goods.code in TAUGHT:
                (folder := Path(scratch, goods.code)).mkdir()
                for shot in range(SHOTS):
                    (folder / f"{shot}.jpg").write_bytes(encode_photo(goods.scene(chance)))
        teach(fitter, label_photos(Path(scratch), read_products(fitter.store)), AUTHOR, progress)


def photographed_goods(store: Store, folder: Path) -> list[DemoGoods]:
    """A subfolder is the product that it names. If the store has none such, it gets one, at a made-up price."""
    products, language = read_products(store), store.settings.store.language
    index, by_kind = ProductIndex(products), {kind_of(each, language): each for each in reversed(products)}
    taken = {int(each.code) for each in products}
    free_codes = (f"{number:05}" for number in count(1001) if number not in taken)
    goods, needed = [], []
    for child, photos in photos_by_subfolder(folder).items():
        product = by_kind.get(kind) if (kind := match_kind(child.name, language)) else None
        with suppress(UserError):
            product = index.find(child.name)
        if product is None:
            code = next(free_codes)
            amount = Decimal(298 + int(code) % 7 * 100).scaleb(-2)
            product = Product(code, child.name, amount, Per.JIN, category=FROM_PHOTOS)
        needed.append(replace(product, on_sale=True))
        goods.append(DemoGoods(name=child.name, code=product.code, pictures=tuple(photos)))
    goods += [
        DemoGoods(name=path.name, code=None, pictures=(path,)) for path in find_photos(folder) if path.parent == folder
    ]
    if not goods:
        raise UserError(f"{folder} holds no photos.")
    edit_products(store, lambda _: list(dict.fromkeys(needed)), AUTHOR)
    return goods
