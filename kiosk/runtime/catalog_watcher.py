"""Follows the catalog in the database, so that edits by any process, and prices that begin, reach the kiosk."""

from collections.abc import Callable
from pathlib import Path

from kiosk.catalog.appearances import find_drawing, kind_of
from kiosk.catalog.search import ShopperCatalog, display_fingerprint
from kiosk.catalog.sellable import filter_sellable
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import CatalogChanged, Event
from kiosk.selling.product import Product
from kiosk.storage.catalog import catalog_fingerprint, end_unusable_markdowns, read_selling_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.photos import find_best_photos, find_picture
from kiosk.storage.store import Store

POLL_INTERVAL = 0.5  # seconds


class CatalogWatcher:
    """Posts `CatalogChanged` after every edit or change of price, and gives the shopper's screen lists and pictures."""

    def __init__(self, store: Store, post: Callable[[Event], None]) -> None:
        self.shopper_catalog = ShopperCatalog([], store.settings.store)  # replaced whole, so any thread may read it
        self._store = store
        self._post = post
        self._best_photos: dict[str, Path] = {}
        self._catalog_fingerprint = ""
        self._checkpointed_fingerprint = ""
        self._display_fingerprint = 0
        self._photos_fingerprint = ""

    def start(self, supervisor: Supervisor) -> None:
        supervisor.poll(Job("Catalog"), self.refresh_and_checkpoint, POLL_INTERVAL, on_db_change=True)
        supervisor.poll(Job("Pictures"), self.refresh_photos, POLL_INTERVAL, on_db_change=True)

    def refresh(self) -> None:
        """Read and post the products, if they or their prices have changed."""
        store = self._store
        fingerprint = catalog_fingerprint(store)
        if fingerprint == self._catalog_fingerprint:
            return
        products = tuple(product for product in read_selling_products(store) if product.on_sale)
        if store.settings.hub.url:  # another machine's settings may allow what this one cannot label
            products = tuple(filter_sellable(store.settings, products))
        self._update_shopper_catalog(products)
        self._post(CatalogChanged(products, self.shopper_catalog.families))
        self._catalog_fingerprint = fingerprint
        store.clock.save()
        end_unusable_markdowns(store)

    def refresh_and_checkpoint(self) -> None:
        """Refresh, and move the edits out of the write-ahead log, where damage would bring the old prices back."""
        self.refresh()
        if self._checkpointed_fingerprint != self._catalog_fingerprint and self._store.database.checkpoint():
            self._checkpointed_fingerprint = self._catalog_fingerprint

    def refresh_photos(self) -> None:
        """Find each product's most typical taught photo, if the examples or their ranking have changed."""
        ranking_file = self._store.paths.best_photos
        ranked_at = ranking_file.stat().st_mtime if ranking_file.exists() else None
        fingerprint = f"{changes_fingerprint(self._store, 'examples')} {ranked_at}"
        if fingerprint != self._photos_fingerprint:
            self._best_photos = find_best_photos(self._store)
            self._photos_fingerprint = fingerprint

    def picture_of(self, product: Product) -> Path | None:
        """Return a tile's picture: the one that staff chose, else the best taught photo, else a drawing."""
        if chosen := find_picture(self._store, product.picture):
            return chosen
        photo = self._best_photos.get(product.code)
        drawing = find_drawing(kind_of(product, self._store.settings.store.language))
        if self._store.is_demo:  # its photos are only of its drawings
            return drawing or photo
        return photo or drawing

    def _update_shopper_catalog(self, products: tuple[Product, ...]) -> None:
        """Rebuild the lists and the search index. That is slow, so a mere change of price skips it."""
        fingerprint = display_fingerprint(products)
        if fingerprint != self._display_fingerprint:
            self.shopper_catalog = ShopperCatalog(products, self._store.settings.store)
            self._display_fingerprint = fingerprint
