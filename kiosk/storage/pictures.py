"""The pictures on tiles: those that staff chose, and each product's best taught photo."""

import hashlib
import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from kiosk.files import write_durably
from kiosk.storage.database import StorageError
from kiosk.storage.examples import example_photo, is_sound_photo, taught_examples
from kiosk.storage.store import Store
from models.cache import read_cached, write_cached


def picture_file(store: Store, name: str) -> Path:
    return store.folder / "photos" / "pictures" / name


def chosen_picture(store: Store, name: str) -> Path | None:
    """Return a picture's file, unless it is damaged, missing, or still on its way from another scale."""
    file = picture_file(store, name)
    with suppress(OSError):
        if name and name == _name_of(file.read_bytes()):
            return file
    return None


def _name_of(jpeg: bytes) -> str:
    return f"{hashlib.sha256(jpeg).hexdigest()}.jpg"


def save_picture(store: Store, jpeg: bytes) -> str:
    """Returns its name. A picture never changes under its name, so screens may keep it."""
    name = _name_of(jpeg)
    write_durably(picture_file(store, name), jpeg)
    return name


@contextmanager
def discarding_new_pictures(store: Store) -> Iterator[None]:
    """If the block fails, as on a full disk, delete the pictures that it saved."""
    folder = picture_file(store, "")
    before = set(folder.glob("*.jpg"))
    try:
        yield
    except (OSError, StorageError):
        for file in set(folder.glob("*.jpg")) - before:
            file.unlink()
        raise


def best_photos_file(store: Store) -> Path:
    return store.folder / "cache" / "best-photos.json"


def read_best_examples(store: Store) -> dict[str, str] | None:
    """Return each product's best example, or None if that must be worked out again."""
    cached = read_cached(best_photos_file(store))
    return None if cached is None else dict(json.loads(cached))


def save_best_examples(store: Store, best: Mapping[str, str]) -> None:
    write_cached(best_photos_file(store), json.dumps(best).encode())


def best_photos(store: Store) -> dict[str, Path]:
    """Return each product's best sound photo. Photos of sales are never shown to other shoppers."""
    best = read_best_examples(store) or {}
    photos = {}
    for product, taught in taught_examples(store).items():
        candidates = [best[product], *taught] if best.get(product) in taught else taught
        files = (example_photo(store, example) for example in candidates)
        if file := next((file for file in files if is_sound_photo(file, quick=True)), None):
            photos[product] = file
    return photos
