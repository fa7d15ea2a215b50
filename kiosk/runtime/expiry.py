"""Deletes photos of sales when their time is up, with or without a camera or a model."""

import threading
from datetime import UTC, datetime

from kiosk.learning.from_sales import expire_doubtful
from kiosk.storage.ledger import local_day
from kiosk.storage.sale_photos import expire_sale_photos
from kiosk.storage.store import Store

INTERVAL = 3600


def keep_expiring(store: Store, stop: threading.Event) -> None:
    while not stop.is_set():
        now = datetime.now(UTC)
        expire_sale_photos(store, local_day(store, now))
        expire_doubtful(store, now)
        stop.wait(INTERVAL)
