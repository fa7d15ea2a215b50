"""Brings other processes' edits of the catalog to the kiosk, and knows each product's picture."""

import threading
from collections.abc import Callable
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.pictures import drawing_of
from kiosk.selling.events import CatalogChanged, Event
from kiosk.selling.product import Product
from kiosk.storage.catalog import catalog_stamp, read_products
from kiosk.storage.changes import last_change
from kiosk.storage.examples import first_taught_photos
from kiosk.storage.store import Store

INTERVAL = 0.5


class CatalogWatch:
    def __init__(self, store: Store, post: Callable[[Event], None]) -> None:
        self._store = store
        self._post = post
        self._photos: dict[str, Path] = {}
        self._catalog_stamp = self._photos_stamp = ""

    def picture_of(self, product: Product) -> Path | None:
        photo = self._photos.get(product.code)
        drawing = drawing_of(kind_of(product, self._store.settings.store.language))
        # The demo's photos are only of its drawings.
        return (drawing or photo) if self._store.is_demo else (photo or drawing)

    def refresh(self) -> None:
        if (stamp := last_change(self._store, "examples")) != self._photos_stamp:
            self._photos, self._photos_stamp = first_taught_photos(self._store), stamp
        if (stamp := catalog_stamp(self._store)) != self._catalog_stamp:
            self._post(CatalogChanged(tuple(read_products(self._store))))
            self._catalog_stamp = stamp

    def run(self, stop: threading.Event) -> None:
        while not stop.wait(INTERVAL):
            self.refresh()
