"""Brings other processes' edits of the catalog to the kiosk, and knows each product's picture."""

from collections.abc import Callable
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.pictures import find_drawing
from kiosk.catalog.sellable import filter_sellable
from kiosk.catalog.shopper_catalog import ShopperCatalog, display_fingerprint
from kiosk.runtime.supervisor import Job, Supervisor
from kiosk.selling.events import CatalogChanged, Event
from kiosk.selling.product import Product
from kiosk.storage.catalog import catalog_fingerprint, end_unusable_markdowns, read_selling_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.photos import best_photos_file, find_best_photos, find_picture
from kiosk.storage.store import Store

INTERVAL = 0.5


class CatalogWatcher:
    def __init__(self, store: Store, post: Callable[[Event], None]) -> None:
        self.showcase = ShopperCatalog([], store.settings.store)
        self._store = store
        self._post = post
        self._photos: dict[str, Path] = {}
        self._catalog_stamp = self._photos_stamp = ""
        self._looks = 0
        self._saved_stamp = ""

    def picture_of(self, product: Product) -> Path | None:
        if chosen := find_picture(self._store, product.picture):
            return chosen
        photo = self._photos.get(product.code)
        drawing = find_drawing(kind_of(product, self._store.settings.store.language))
        # The demo's photos are only of its drawings.
        return (drawing or photo) if self._store.is_demo else (photo or drawing)

    def refresh_photos(self) -> None:
        best = best_photos_file(self._store)
        stamp = f"{changes_fingerprint(self._store, 'examples')} {best.exists() and best.stat().st_mtime}"
        if stamp != self._photos_stamp:
            self._photos = find_best_photos(self._store)
            self._photos_stamp = stamp

    def refresh(self) -> None:
        store = self._store
        if (stamp := catalog_fingerprint(store)) != self._catalog_stamp:
            products = tuple(each for each in read_selling_products(store) if each.on_sale)
            if store.settings.hub.url:
                products = tuple(filter_sellable(store.settings, products))
            if (looks := display_fingerprint(products)) != self._looks:
                self.showcase, self._looks = ShopperCatalog(products, store.settings.store), looks
            self._post(CatalogChanged(products, self.showcase.families))
            self._catalog_stamp = stamp
            store.clock.save()
            end_unusable_markdowns(store)

    def follow(self) -> None:
        """Refresh, and move the edits out of the write-ahead log, where damage would bring the old prices back."""
        self.refresh()
        if self._saved_stamp != self._catalog_stamp and self._store.database.checkpoint():
            self._saved_stamp = self._catalog_stamp

    def start(self, supervisor: Supervisor) -> None:
        supervisor.poll(Job("Catalog"), self.follow, INTERVAL, on_db_change=True)
        supervisor.poll(Job("Pictures"), self.refresh_photos, INTERVAL, on_db_change=True)
