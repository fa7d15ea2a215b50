"""The platter as it was at each sale. These photos stay on the scale, and expire."""

import shutil
from datetime import date, timedelta
from pathlib import Path

from kiosk.storage.store import Store

LIFE = timedelta(days=30)


def sale_photo(store: Store, sale_id: str, day: date) -> Path:
    return _folder(store) / day.isoformat() / f"{sale_id}.jpg"


def save_sale_photo(store: Store, sale_id: str, day: date, jpeg: bytes) -> None:
    path = sale_photo(store, sale_id, day)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(jpeg)


def sale_photos(store: Store) -> list[Path]:
    return list(_folder(store).glob("????-??-??/*.jpg"))


def expire_sale_photos(store: Store, today: date) -> None:
    for day in _folder(store).glob("????-??-??"):
        if day.name <= (today - LIFE).isoformat():
            shutil.rmtree(day)


def _folder(store: Store) -> Path:
    return store.folder / "photos" / "sales"
