"""Keeps a store's classifier in step with its products and examples. Only new photos are embedded."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from filelock import FileLock

from kiosk.catalog.appearances import claimed_rows, group_by_appearance, kind_of, produce_rows
from kiosk.catalog.kinds.remembering import kinds_checksum
from kiosk.learning.heads import with_heads
from kiosk.learning.live import borrowed_examples, live_version
from kiosk.reports.selection import Purpose, Selection
from kiosk.selling.product import Product
from kiosk.storage.cache_database import has_room_for_cache, use_cache
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import last_change
from kiosk.storage.examples import Source, example_photo, labels_in_use, read_examples
from kiosk.storage.feature_cache import FeatureCache, Label
from kiosk.storage.ledger.tallies import Tallies
from kiosk.storage.pictures import best_photos_file, read_best_examples, save_best_examples
from kiosk.storage.store import Store
from models.backbone.preprocess import decode_photo, read_photo_file
from models.backbone.session import THREADS, Backbone, Embedding, Floats, in_parallel
from models.cache import file_stamp
from models.classifier.classifier import Classifier
from models.classifier.fit import Appearance, fit
from models.classifier.moments import RECIPE, Descriptors, Moments
from models.classifier.views import embed_views
from models.errors import PhotoError
from models.recogniser import Recogniser
from models.versions import LEARNED, ModelVersion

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


def appearances_of(products: Iterable[Product], language: str) -> list[Appearance]:
    return [
        Appearance(
            tuple(product.code for product in group),
            {row: claim for each in group for row, claim in claimed_rows(kind_of(each, language)).items()},
        )
        for group in group_by_appearance(products, language)
    ]


def fit_products(
    products: Sequence[Product], language: str, moments: Moments, shifts: Mapping[str, Floats] | None = None
) -> Classifier:
    return fit(appearances_of((each for each in products if each.on_sale), language), produce_rows(), moments, shifts)


def cache_name(version: ModelVersion) -> str:
    return f"{version.key}-{RECIPE}"


class Fitter:
    def __init__(self, store: Store, backbone: Backbone) -> None:
        self.store = store
        self.backbone = backbone
        self._folder = store.folder / "cache" / cache_name(backbone.version)
        self._classifier_file = self._folder / "classifier.safetensors"
        self.lock = FileLock(store.folder / "learning.lock")
        self._unsaved: tuple[Classifier, str] | None = None  # the last one, if the disk had no room for it

    @classmethod
    def live(cls, store: Store, threads: int = THREADS) -> "Fitter":
        """On the model version that serves the store."""
        return cls(store, Backbone(live_version(store), threads))

    def stamp(self) -> str:
        """Differs whenever the classifier would."""
        changes = last_change(self.store, "products", "examples")
        return f"{changes} {self.backbone.version.name} {self.store.settings.store.language} {kinds_checksum()}"

    def files_stamp(self) -> str:
        """Differs after any write to the saved classifier or the list of best photos, which may be damage."""
        return f"{file_stamp(self._classifier_file)} {file_stamp(best_photos_file(self.store))}"

    def recogniser(self, progress: Progress = silently) -> Recogniser:
        return self.serving(self.classifier(progress))

    def serving(self, classifier: Classifier) -> Recogniser:
        return with_heads(self.store, Recogniser(self.backbone, classifier, self.recent_sales()))

    def saved(self) -> tuple[Classifier, str] | None:
        """Return the last one fitted, up to date or not, with its stamp."""
        return self._unsaved or Classifier.load(self._classifier_file)

    def classifier(
        self, progress: Progress = silently, embedded: Callable[[str, Embedding], None] | None = None
    ) -> Classifier:
        """Return an up-to-date classifier. Any of the store's caches that is stale or damaged is made again."""
        if (saved := self.saved()) and self._is_current(saved[1]):
            return saved[0]

        def refit(features: FeatureCache) -> tuple[Classifier, set[Label]]:
            labels = self._catch_up(features, progress, embedded)
            language = self.store.settings.store.language
            classifier = fit_products(read_products(self.store), language, features.moments, self._shifts(labels))
            return classifier, labels - features.labels()

        with self.lock:
            stamp = self.stamp()  # before reading, so that an edit meanwhile leaves it stale
            classifier, left_out = self.use_features(refit)
            stamp = self._with_left_out(stamp, [example for example, _ in left_out])
            is_saved = has_room_for_cache(self._classifier_file) and classifier.save(self._classifier_file, stamp)
            self._unsaved = None if is_saved else (classifier, stamp)
        return classifier

    def without(self, examples: Collection[str], appearances: Sequence[Appearance], progress: Progress) -> Recogniser:
        """Return the recogniser as it would be, had these photos never been taught. Nothing is changed."""

        def refit(features: FeatureCache) -> Classifier:
            labels = self._catch_up(features, progress, None)
            features.moments.add(list(features.views(examples).values()), -1)
            shifts = self._shifts({label for label in labels if label[0] not in examples})
            return fit(appearances, produce_rows(), features.moments, shifts)

        with self.lock:
            return Recogniser(self.backbone, self.use_features(refit))

    def recent_sales(self) -> Counter[str]:
        with self.store.database.read() as connection:
            sums = Tallies(connection).of_counted(Selection(self.store.today() - RECENT), "product", "purpose")
        return Counter({row.product: row.labels for row in sums if row.purpose == Purpose.SHOPPER})

    def use_features(self, work: Callable[[FeatureCache], Item]) -> Item:
        """Call `work` with the feature cache, and again with an empty one if that proves damaged."""
        return use_cache(self._folder / "features.sqlite", lambda database: work(FeatureCache(database)))

    def _is_current(self, saved_stamp: str) -> bool:
        _, _, left_out = saved_stamp.partition("\n")
        if saved_stamp != self._with_left_out(self.stamp(), json.loads(left_out or "{}")):
            return False
        return bool(self._unsaved) or read_best_examples(self.store) is not None

    def _with_left_out(self, stamp: str, examples: Iterable[str]) -> str:
        """Add the state of the photos that could not be read, so that a photo which is put back is learned."""
        files = {example: file_stamp(example_photo(self.store, example)) for example in sorted(examples)}
        return f"{stamp}\n{json.dumps(files)}"

    def _catch_up(
        self, features: FeatureCache, progress: Progress, embedded: Callable[[str, Embedding], None] | None
    ) -> set[Label]:
        """Returns what is in use."""
        borrowed = borrowed_examples(self.store, self.backbone.version)
        own, cached = labels_in_use(self.store), features.labels()
        wanted = own | {(each.id, each.product) for each in borrowed}
        for gone in batches((example for example, _ in cached - wanted), 10 * PHOTOS_A_COMMIT):
            features.remove(gone)

        def embed(label: Label) -> tuple[str, str, Descriptors] | None:
            example, product = label
            path = example_photo(self.store, example)
            try:
                views, embedding = embed_views(self.backbone, decode_photo(read_photo_file(path)))
            except PhotoError as error:
                log.warning(
                    "Left out %s, a photo of product %s: %s. Teach it again, or forget it.", path, product, error
                )
                return None
            if embedded:
                embedded(example, embedding)
            return example, product, views

        new = sorted(self._add_from_version(features, wanted - cached, own))
        for batch in batches(filter(None, progress(in_parallel(embed, new), len(new))), PHOTOS_A_COMMIT):
            features.add(batch)
        self._choose_best_photos(features, {product for _, product in wanted ^ cached})
        return wanted

    def _add_from_version(self, features: FeatureCache, missing: set[Label], own: set[Label]) -> set[Label]:
        """A trained version brings the features of its photos. Returns those that are still missing."""
        version = self.backbone.version
        rows = {photo.id: row for row, photo in enumerate(version.photos)}
        usable = missing if version.record and version.record.descriptors == RECIPE else missing - own
        if brought := sorted(label for label in usable if label[0] in rows):
            views = version.tensors(LEARNED)["views"]
            for batch in batches(iter(brought), 10 * PHOTOS_A_COMMIT):
                features.add([(example, product, views[rows[example]]) for example, product in batch])
        return missing.difference(brought)

    def _shifts(self, labels: set[Label]) -> dict[str, Floats]:
        """What SGD learned of a product fades as the photos that it learned from are forgotten."""
        version = self.backbone.version
        if not version.record:
            return {}
        left = Counter(photo.product for photo in version.photos if (photo.id, photo.product) in labels)
        return {each.code: left[each.code] * row for each, row in zip(version.record.labels, self._rows, strict=True)}

    @cached_property
    def _rows(self) -> Floats:
        return self.backbone.version.tensors(LEARNED)["shifts"]

    def _choose_best_photos(self, features: FeatureCache, changed: set[str]) -> None:
        saved = read_best_examples(self.store)
        best = dict(saved or {})
        for product in features.moments.photos if saved is None else changed:
            taught = read_examples(self.store, product, Source.TAUGHT)[-BEST_OF:]
            best[product] = features.most_typical(product, [each.id for each in taught]) or ""
        if best != saved:
            save_best_examples(self.store, best)
