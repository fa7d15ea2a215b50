"""Keeps a store's classifier in step with its products and examples. Only new photos are embedded."""

import logging
import zlib
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from filelock import FileLock

from kiosk.catalog import kinds
from kiosk.catalog.appearances import claimed_rows, group_by_appearance, kind_of, produce_rows
from kiosk.reports.summary import COUNTED
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import last_change
from kiosk.storage.database import StorageError
from kiosk.storage.examples import Source, example_photo, labels_in_use, read_examples
from kiosk.storage.feature_cache import FeatureCache
from kiosk.storage.ledger import local_day
from kiosk.storage.pictures import read_best_examples, save_best_examples
from kiosk.storage.sales import sum_sales
from kiosk.storage.store import Store
from models.backbone.preprocess import Pixels, decode_photo, read_photo_file
from models.backbone.session import Backbone, Embedding, in_parallel
from models.classifier.classifier import Classifier
from models.classifier.fit import Appearance, fit
from models.classifier.moments import RECIPE, Descriptors, Moments, describe
from models.classifier.views import views_of
from models.errors import PhotoError
from models.recogniser import Recogniser

log = logging.getLogger(__name__)

Item = TypeVar("Item")
# Wraps an iterator of known length, to show progress or to stop the job by raising.
Progress = Callable[[Iterator[Any], int], Iterator[Any]]

PHOTOS_A_COMMIT = 250
BEST_OF = 30  # the newest taught photos, of which one goes on the product's tile
RECENT = timedelta(days=14)


def silently(items: Iterator[Item], total: int) -> Iterator[Item]:
    return items


def batches(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    return iter(lambda: list(islice(items, size)), [])


def embed_views(backbone: Backbone, photo: Pixels) -> tuple[Descriptors, Embedding]:
    """Also gives the embedding of the photo as it is."""
    embeddings = [backbone.embed(view) for view in views_of(photo)]
    return np.stack([describe(each) for each in embeddings]), embeddings[0]


def fit_products(products: Sequence[Product], language: str, moments: Moments) -> Classifier:
    appearances = [
        Appearance(
            tuple(product.code for product in group),
            {row: claim for each in group for row, claim in claimed_rows(kind_of(each, language)).items()},
        )
        for group in group_by_appearance((each for each in products if each.on_sale), language)
    ]
    return fit(appearances, produce_rows(), moments)


class Fitter:
    def __init__(self, store: Store, backbone: Backbone) -> None:
        self.store = store
        self.backbone = backbone
        self._folder = store.folder / "cache" / f"{backbone.version.key}-{RECIPE}"
        self._classifier_file = self._folder / "classifier.safetensors"
        self.lock = FileLock(store.folder / "learning.lock")

    def stamp(self) -> str:
        """Differs whenever the classifier would."""
        changes = last_change(self.store, "products", "examples")
        return f"{changes} {self.store.settings.store.language} {_kinds_checksum()}"

    def recogniser(self, progress: Progress = silently) -> Recogniser:
        return Recogniser(self.backbone, self.classifier(progress), self.recent_sales())

    def saved(self) -> tuple[Classifier, str] | None:
        """The last one fitted, up to date or not, with its stamp."""
        return Classifier.load(self._classifier_file)

    def classifier(
        self, progress: Progress = silently, embedded: Callable[[str, Embedding], None] | None = None
    ) -> Classifier:
        if (saved := self.saved()) and saved[1] == self.stamp():
            return saved[0]
        with self.lock, closing(self.open_cache()) as features:
            stamp = self.stamp()  # before reading, so that an edit meanwhile leaves it stale
            self._catch_up(features, progress, embedded)
            classifier = fit_products(read_products(self.store), self.store.settings.store.language, features.moments)
            classifier.save(self._classifier_file, stamp)
        return classifier

    def recent_sales(self) -> Counter[str]:
        sales: Counter[str] = Counter()
        for row in sum_sales(self.store, local_day(self.store, datetime.now(UTC) - RECENT), None):
            sales[row.code] += row.labels if row.status in COUNTED and not row.is_pack else 0
        return sales

    def open_cache(self) -> FeatureCache:
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / "features.sqlite"
        try:
            return FeatureCache(path)
        except StorageError as error:
            log.warning("Making the feature cache anew: %s", error)
            for file in self._folder.glob(f"{path.name}*"):
                file.unlink()
            return FeatureCache(path)

    def _catch_up(
        self, features: FeatureCache, progress: Progress, embedded: Callable[[str, Embedding], None] | None
    ) -> None:
        wanted, cached = labels_in_use(self.store), features.labels()
        for gone in batches((example for example, _ in cached - wanted), 10 * PHOTOS_A_COMMIT):
            features.remove(gone)

        def embed(label: tuple[str, str]) -> tuple[str, str, Descriptors] | None:
            example, product = label
            path = example_photo(self.store, example)
            try:
                views, embedding = embed_views(self.backbone, decode_photo(read_photo_file(path)))
            except PhotoError as error:
                log.warning("Left out %s, a photo of product %s: %s", path, product, error)
                return None
            if embedded:
                embedded(example, embedding)
            return example, product, views

        new = sorted(wanted - cached)
        for batch in batches(filter(None, progress(in_parallel(embed, new), len(new))), PHOTOS_A_COMMIT):
            features.add(batch)
        self._choose_best_photos(features, {product for _, product in wanted ^ cached})

    def _choose_best_photos(self, features: FeatureCache, changed: set[str]) -> None:
        best = read_best_examples(self.store)
        for product in changed:
            taught = read_examples(self.store, product, Source.TAUGHT)[-BEST_OF:]
            best[product] = features.most_typical(product, [each.id for each in taught]) or ""
        if changed:
            save_best_examples(self.store, best)


@cache
def _kinds_checksum() -> int:
    """An upgrade may match names differently."""
    files = sorted(Path(kinds.__file__).parent.rglob("*.*"))
    return zlib.crc32(b"".join(file.read_bytes() for file in files if file.suffix in (".py", ".toml")))
