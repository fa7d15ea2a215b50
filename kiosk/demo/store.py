"""The demo store. It is made like any other, from a price list and a little teaching."""

import logging
import random
import tempfile
from contextlib import suppress
from dataclasses import replace
from decimal import Decimal
from itertools import count
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.fields import IGNORE
from kiosk.catalog.kinds.matching import match_kind
from kiosk.catalog.lists.layout import Answers
from kiosk.catalog.lists.price_list import ImportOptions, PriceList
from kiosk.catalog.lookup import ProductIndex
from kiosk.demo.goods import PRICE_LIST, DemoGoods, load_drawn_goods
from kiosk.errors import UserError
from kiosk.recognition.fitting import Fitter
from kiosk.recognition.folders import find_photos, label_photos, photos_by_subfolder
from kiosk.recognition.progress import Progress
from kiosk.recognition.teaching import teach
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.file import new_settings_text
from kiosk.storage.catalog import edit_products, read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.paths import StorePaths
from kiosk.storage.store import Store, is_missing_or_empty
from kiosk.storage.user_files import refuse_store_path
from models.images import encode_photo

log = logging.getLogger(__name__)

AUTHOR = "demo"
PHOTO_CATEGORY = "Your photos"  # its products are on sale only in a run with --photos
FIRST_PHOTO_CODE = 1001
TAUGHT_CODES = ("00101", "00102", "00103", "00104", "00105")  # look-alikes; the rest are known by their names alone
PHOTOS_PER_PRODUCT = 4


def open_demo_store(folder: Path) -> Store:
    """Open the demo store in a folder, or make it if the folder is empty. A real store is refused."""
    if is_missing_or_empty(folder):
        refuse_store_path(folder)
        store = Store.create(folder, new_settings_text("cn", "Greengrocer 演示 Demo"), is_demo=True)
    elif StorePaths(folder).database.exists():
        store = Store(folder)
    else:
        raise UserError(f"{folder} holds other files. The demo needs an empty folder.")
    if not store.is_demo:
        store.close()
        raise UserError(f"{folder} is a real store, and the demo would record made-up sales. Name an empty folder.")

    def reset_products(present: list[Product]) -> list[Product]:
        if not present:
            answers = Answers(columns={"pieces": IGNORE})  # how many are drawn, and not the size of a pack
            return PriceList(PRICE_LIST, store.settings, answers).compare(present, ImportOptions()).added
        return [replace(product, on_sale=False) for product in present if product.category == PHOTO_CATEGORY]

    edit_products(store, reset_products, AUTHOR)
    return store


def teach_drawings(fitter: Fitter, progress: Progress) -> None:
    """Teach the look-alikes from their drawings, unless the store has been taught before."""
    if changes_fingerprint(fitter.store, "examples"):
        return
    log.info("Teaching the demo store its look-alikes")
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        for goods in load_drawn_goods():
            if goods.code in TAUGHT_CODES:
                folder = Path(scratch, goods.code)
                folder.mkdir()
                for number in range(PHOTOS_PER_PRODUCT):
                    (folder / f"{number}.jpg").write_bytes(encode_photo(goods.scene(rng)))
        teach(fitter, label_photos(Path(scratch), read_products(fitter.store)), AUTHOR, progress)


def stock_photographed_goods(store: Store, folder: Path) -> list[DemoGoods]:
    """Return the goods in a folder of photos, and put their products on sale.

    A subfolder holds the product that it names, which is added at a made-up price if the store has none such.
    A photo outside the subfolders is goods of no known product.
    """
    products = read_products(store)
    language = store.settings.store.language
    index = ProductIndex(products)
    first_of_kind = {kind_of(product, language): product for product in reversed(products)}
    used_numbers = {int(product.code) for product in products}
    free_numbers = (number for number in count(FIRST_PHOTO_CODE) if number not in used_numbers)

    def product_named(name: str) -> Product:
        with suppress(UserError):
            return index.find(name)
        kind = match_kind(name, language)
        if kind and kind in first_of_kind:
            return first_of_kind[kind]
        number = next(free_numbers)
        made_up_price = Decimal("2.98") + number % 7
        return Product(f"{number:05}", name, made_up_price, Per.JIN, category=PHOTO_CATEGORY)

    goods = []
    on_sale = {}
    for subfolder, photos in photos_by_subfolder(folder).items():
        product = product_named(subfolder.name)
        on_sale[product.code] = replace(product, on_sale=True)
        goods.append(DemoGoods(name=subfolder.name, code=product.code, pictures=tuple(photos)))
    for photo in find_photos(folder):
        if photo.parent == folder:
            goods.append(DemoGoods.from_photo(photo))
    if not goods:
        raise UserError(f"{folder} holds no photos.")
    edit_products(store, lambda _present: list(on_sale.values()), AUTHOR)
    return goods
