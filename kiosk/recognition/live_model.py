"""Says which model version serves a store, and which of that version's products and photos count in the store.

A trained version may come from another store, where a code means other goods. It may also hold the descriptors of
photos that this store never had. Those are its *model-only* examples, and they count for as long as it is live.
"""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.cells import fold
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.model_choices import read_model_choices
from kiosk.storage.photos import Example, ExampleSource, count_photos, read_example_ids_ever_stored
from kiosk.storage.store import Store
from models.cache import file_fingerprint
from models.errors import DamagedModelError, ModelError
from models.pretrained import PRETRAINED_NAME, pretrained_version
from models.versions import MANIFEST_FILE, ModelVersion

log = logging.getLogger(__name__)

MODEL_ONLY_BATCH = "model"


def live_version(store: Store) -> ModelVersion:
    """Return the version that serves the store: the latest choice that is intact, or else the pretrained one."""
    return live_trained_version(store) or pretrained_version()


def live_trained_version(store: Store, verify_weights: bool = True) -> ModelVersion | None:
    """Return the version that serves the store, or None if that is the pretrained one."""
    for name in read_model_choices(store):
        if name == PRETRAINED_NAME:
            break
        try:
            return _open_trained(store.paths.model_version(name), verify_weights)
        except ModelError as error:
            _warn_once(f"Model {name} is not used, and the one before it serves. {error}")
    return None


def damaged_model_file(store: Store) -> Path | None:
    """Return the file that keeps the chosen model from serving, if any does."""
    choices = read_model_choices(store)
    if not choices or choices[0] == PRETRAINED_NAME:
        return None
    folder = store.paths.model_version(choices[0])
    try:
        _open_trained(folder, verify_weights=True)
    except DamagedModelError as error:
        return error.path
    except ModelError:
        return folder / MANIFEST_FILE
    return None


def versions_fingerprint(store: Store) -> str:
    """Return a text that differs whenever another model may serve: after a choice, damage or a repair."""
    return " ".join(
        f"{name} {_folder_fingerprint(store.paths.model_version(name))}" for name in read_model_choices(store)
    )


def _open_trained(folder: Path, verify_weights: bool) -> ModelVersion:
    version = ModelVersion.open(folder)
    if not version.record:
        raise DamagedModelError(folder / MANIFEST_FILE)
    version.load_photos()
    if verify_weights:
        damaged_file = _find_damaged_file(folder, _folder_fingerprint(folder))
        if damaged_file:
            raise DamagedModelError(damaged_file)
    return version


@lru_cache(8)
def _find_damaged_file(folder: Path, fingerprint: str) -> Path | None:
    """Verify a version. The weights are large, so the answer is cached until the folder's fingerprint changes."""
    try:
        ModelVersion.open(folder).verify()
    except DamagedModelError as error:
        return error.path
    return None


def _folder_fingerprint(folder: Path) -> str:
    return " ".join(file_fingerprint(file) for file in sorted(folder.glob("*")))


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


# What a version knows that counts in this store


def matching_product_codes(store: Store, version: ModelVersion, products: Iterable[Product]) -> set[str]:
    """Return the codes that mean the same goods here as in the version: those with the same name or the same kind."""
    if not version.record:
        return set()
    labels = {label.code: label for label in version.record.labels}

    def is_same_goods(product: Product) -> bool:
        label = labels[product.code]
        if fold(label.name) in (fold(product.name), fold(product.second_name)):
            return True
        kind = kind_of(product, store.settings.store.language)
        return kind is not None and kind.id == label.kind

    return {product.code for product in products if product.code in labels and is_same_goods(product)}


def product_codes_for_heads(store: Store, version: ModelVersion, products: Sequence[Product]) -> set[str]:
    """Return the matching codes, without the products whose photos have all been forgotten since the training."""
    if not version.record:
        return set()
    forgotten = {photo.product for photo in version.photos} - count_photos_with_version(store, version).keys()
    return matching_product_codes(store, version, products) - forgotten


def model_only_examples(store: Store, version: ModelVersion | None) -> list[Example]:
    """Return the version's photos that this store never had: those of a training folder, or of another kiosk."""
    if not (version and version.record):
        return []
    own_ids = read_example_ids_ever_stored(store)
    photos = [photo for photo in version.photos if photo.id not in own_ids]
    if not photos:
        return []
    codes = matching_product_codes(store, version, read_products(store))
    now = store.now()
    return [
        Example(id=photo.id, product=photo.product, source=ExampleSource.TAUGHT, batch=MODEL_ONLY_BATCH, time=now)
        for photo in photos
        if photo.product in codes
    ]


def count_known_photos(store: Store) -> dict[str, int]:
    """Return how many photos the live recogniser has of each product."""
    return count_photos_with_version(store, live_trained_version(store, verify_weights=False))


def count_photos_with_version(store: Store, version: ModelVersion | None) -> dict[str, int]:
    """Return how many photos the recogniser would have of each product if this version were live."""
    counts = Counter(count_photos(store))
    counts.update(example.product for example in model_only_examples(store, version))
    return dict(counts)
