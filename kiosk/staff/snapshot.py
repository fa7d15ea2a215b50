"""The catalog as the staff screens show it. A snapshot is read on the worker thread, and pages draw from it."""

from dataclasses import dataclass
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.coverage import coverage
from kiosk.catalog.pictures import drawing_of
from kiosk.catalog.search import Search
from kiosk.catalog.showcase import looks_of
from kiosk.learning.live import known_photos
from kiosk.selling.markdowns import Markdown
from kiosk.selling.product import Product
from kiosk.storage.catalog import ComingPrice, catalog_stamp, coming_prices, read_products
from kiosk.storage.changes import last_change
from kiosk.storage.examples import Example, Source, read_examples
from kiosk.storage.markdowns import read_markdowns
from kiosk.storage.pictures import best_photos, chosen_picture
from kiosk.storage.store import Store

MAX_SHORT_CODE = 9999


@dataclass(frozen=True)
class CatalogIndex:
    """The part of a snapshot that is slow to build. A change of price leaves it as it is."""

    fingerprint: str
    search: Search
    categories: list[str]
    pictures: dict[str, Path | None]  # by code
    photo_counts: dict[str, int]  # by code
    need_photos: list[str]  # the codes on sale that the camera cannot recognise
    doubtful: list[Example]  # the photos that staff should review


@dataclass(frozen=True)
class CatalogSnapshot:
    """A store's products, scheduled prices and markdowns at one moment."""

    fingerprint: str
    products: dict[str, Product]  # by code
    scheduled_prices: dict[str, ComingPrice]  # the next of each product, by code
    markdowns: list[Markdown]
    index: CatalogIndex

    def next_free_code(self) -> str:
        """Suggest a code for a new product: the first free one after the highest short code."""
        taken = {int(code) for code in self.products}
        code = max((code for code in taken if code < MAX_SHORT_CODE), default=0) + 1
        while code in taken:
            code += 1
        return str(code)

    def find(self, query: str = "", category: str | None = None) -> list[str]:
        """Return the codes that match a query, whether on sale or not. Without a query, return those on sale."""
        if query:
            codes = self.index.search.find(query, pinyin_first=True)
        else:
            codes = [code for code, product in self.products.items() if product.on_sale]
        if category is None:
            return codes
        return [code for code in codes if self.products[code].category == category]


def take_snapshot(store: Store, previous: CatalogSnapshot | None) -> CatalogSnapshot:
    """Read the catalog. Return `previous` itself if nothing has changed since."""
    examples_fingerprint = last_change(store, "examples", "model_choices") + store.settings.store.language
    catalog_fingerprint = catalog_stamp(store)
    markdowns = read_markdowns(store)
    fingerprint = f"{examples_fingerprint} {catalog_fingerprint} {markdowns}"
    if previous and previous.fingerprint == fingerprint:
        return previous
    products = read_products(store)
    index_fingerprint = f"{examples_fingerprint} {looks_of(products)}"
    if previous and previous.index.fingerprint == index_fingerprint:
        index = previous.index
    else:
        index = _build_index(store, products, index_fingerprint)
    return CatalogSnapshot(
        fingerprint=fingerprint,
        products={product.code: product for product in products},
        scheduled_prices=coming_prices(store),
        markdowns=markdowns,
        index=index,
    )


def _build_index(store: Store, products: list[Product], fingerprint: str) -> CatalogIndex:
    language = store.settings.store.language
    photo_counts = known_photos(store)
    best_photo_by_code = best_photos(store)
    on_sale = [product for product in products if product.on_sale]

    def picture_of(product: Product) -> Path | None:
        return (
            chosen_picture(store, product.picture)
            or best_photo_by_code.get(product.code)
            or drawing_of(kind_of(product, language))
        )

    return CatalogIndex(
        fingerprint=fingerprint,
        search=Search([(product, None) for product in products], reads_chinese=False),
        categories=list(dict.fromkeys(product.category for product in on_sale if product.category)),
        pictures={product.code: picture_of(product) for product in products},
        photo_counts=photo_counts,
        need_photos=[found.product.code for found in coverage(on_sale, language, photo_counts) if not found.recognised],
        doubtful=read_examples(store, source=Source.DOUBTFUL),
    )
