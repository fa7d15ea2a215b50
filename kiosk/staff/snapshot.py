"""The catalog as the staff screens show it. A snapshot is read on the worker thread, and pages draw from it."""

from dataclasses import dataclass
from pathlib import Path

from kiosk.catalog.appearances import compute_coverage, find_drawing, kind_of
from kiosk.catalog.search import ProductSearch, display_fingerprint
from kiosk.recognition.live_model import count_known_photos
from kiosk.selling.markdowns import Markdown
from kiosk.selling.product import Product
from kiosk.storage.catalog import (
    ScheduledPrice,
    catalog_fingerprint,
    read_markdowns,
    read_products,
    read_scheduled_prices,
)
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.photos import Example, ExampleSource, find_best_photos, find_picture, read_examples
from kiosk.storage.store import Store

MAX_SHORT_CODE = 9999


@dataclass(frozen=True)
class CatalogIndex:
    """The search index, pictures and photo counts of a snapshot. They are slow to build, and outlast a new price."""

    fingerprint: str
    search: ProductSearch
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
    scheduled_prices: dict[str, ScheduledPrice]  # the next of each product, by code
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
    examples_fingerprint = changes_fingerprint(store, "examples", "model_choices") + store.settings.store.language
    products_fingerprint = catalog_fingerprint(store)
    markdowns = read_markdowns(store)
    fingerprint = f"{examples_fingerprint} {products_fingerprint} {markdowns}"
    if previous and previous.fingerprint == fingerprint:
        return previous
    products = read_products(store)
    index_fingerprint = f"{examples_fingerprint} {display_fingerprint(products)}"
    if previous and previous.index.fingerprint == index_fingerprint:
        index = previous.index
    else:
        index = _build_index(store, products, index_fingerprint)
    return CatalogSnapshot(
        fingerprint=fingerprint,
        products={product.code: product for product in products},
        scheduled_prices=read_scheduled_prices(store),
        markdowns=markdowns,
        index=index,
    )


def _build_index(store: Store, products: list[Product], fingerprint: str) -> CatalogIndex:
    language = store.settings.store.language
    photo_counts = count_known_photos(store)
    best_photo_by_code = find_best_photos(store)
    on_sale = [product for product in products if product.on_sale]

    def picture_of(product: Product) -> Path | None:
        return (
            find_picture(store, product.picture)
            or best_photo_by_code.get(product.code)
            or find_drawing(kind_of(product, language))
        )

    return CatalogIndex(
        fingerprint=fingerprint,
        search=ProductSearch([(product, None) for product in products], reads_chinese=False),
        categories=list(dict.fromkeys(product.category for product in on_sale if product.category)),
        pictures={product.code: picture_of(product) for product in products},
        photo_counts=photo_counts,
        need_photos=[
            found.product.code for found in compute_coverage(on_sale, language, photo_counts) if not found.recognised
        ],
        doubtful=read_examples(store, source=ExampleSource.DOUBTFUL),
    )
