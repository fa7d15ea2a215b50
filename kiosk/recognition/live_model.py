"""Which model version serves a store, and which of its photos still count."""

import logging
from collections.abc import Iterable
from functools import cache, lru_cache
from pathlib import Path

from kiosk.catalog.appearances import kind_of
from kiosk.catalog.cells import fold
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.model_choices import models_folder, read_model_choices
from kiosk.storage.photos import Example, ExampleSource, count_photos, read_example_ids_ever_stored
from kiosk.storage.store import Store
from models.cache import file_fingerprint
from models.errors import DamagedModelError, ModelError
from models.pretrained import PRETRAINED_NAME as PRETRAINED
from models.pretrained import pretrained_version
from models.versions import MANIFEST_FILE, ModelVersion

log = logging.getLogger(__name__)

BORROWED = "model"  # the batch of a photo that only the model version knows


def live_version(store: Store) -> ModelVersion:
    return live_trained_version(store) or pretrained_version()


def live_trained_version(store: Store, verify_weights: bool = True) -> ModelVersion | None:
    """The last one chosen that is sound; None for the pretrained one. Unless `thorough`, the weights are not read."""
    for name in read_model_choices(store):
        if name == PRETRAINED:
            break
        try:
            return _open_trained(models_folder(store) / name, verify_weights)
        except ModelError as error:
            _warn_once(f"Model {name} is not used, and the one before it serves. {error}")
    return None


def damaged_model_file(store: Store) -> Path | None:
    """Return the file that keeps the chosen model from serving, if any does."""
    choices = read_model_choices(store)
    if not choices or choices[0] == PRETRAINED:
        return None
    folder = models_folder(store) / choices[0]
    try:
        _open_trained(folder, thorough=True)
    except DamagedModelError as error:
        return error.path
    except ModelError:
        return folder / MANIFEST_FILE
    return None


def versions_fingerprint(store: Store) -> str:
    """Return a text that differs whenever another model may serve: after a choice, damage or a repair."""
    return " ".join(f"{name} {_folder_stamp(models_folder(store) / name)}" for name in read_model_choices(store))


def _open_trained(folder: Path, thorough: bool) -> ModelVersion:
    version = ModelVersion.open(folder)
    if not version.photos:
        raise DamagedModelError(folder / MANIFEST_FILE)
    if thorough and (file := _damaged_file(folder, _folder_stamp(folder))):
        raise DamagedModelError(file)
    return version


@lru_cache(8)
def _damaged_file(folder: Path, stamp: str) -> Path | None:
    """The weights are large, so they are read again only after the folder has changed."""
    try:
        ModelVersion.open(folder).verify()
    except DamagedModelError as error:
        return error.path
    return None


def _folder_stamp(folder: Path) -> str:
    return " ".join(map(file_fingerprint, sorted(folder.glob("*"))))


def matching_product_codes(store: Store, version: ModelVersion, products: Iterable[Product]) -> set[str]:
    """Of the version's labels, those that mean the same goods here. Another store may use a code for other goods."""
    language = store.settings.store.language
    labels = {label.code: label for label in version.record.labels} if version.record else {}

    def is_same(product: Product) -> bool:
        label, kind = labels[product.code], kind_of(product, language)
        return fold(label.name) in map(fold, (product.name, product.second_name)) or bool(
            kind and kind.id == label.kind
        )

    return {product.code for product in products if product.code in labels and is_same(product)}


def model_only_examples(store: Store, version: ModelVersion | None) -> list[Example]:
    """The version's photos that this store never had: those of a training folder, or of another kiosk."""
    if not (version and version.record):
        return []
    own = read_example_ids_ever_stored(store)
    others = [photo for photo in version.photos if photo.id not in own]
    codes, now = matching_product_codes(store, version, read_products(store)) if others else set(), store.now()
    return [
        Example(each.id, each.product, ExampleSource.TAUGHT, BORROWED, now) for each in others if each.product in codes
    ]


def count_known_photos(store: Store) -> dict[str, int]:
    """How many the recogniser has of each product."""
    return count_photos_with_version(store, live_trained_version(store, verify_weights=False))


def count_photos_with_version(store: Store, version: ModelVersion | None) -> dict[str, int]:
    counts = count_photos(store)
    for each in model_only_examples(store, version):
        counts[each.product] = counts.get(each.product, 0) + 1
    return counts


@cache
def _warn_once(message: str) -> None:
    log.warning(message)
