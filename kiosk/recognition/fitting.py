"""Gives a recogniser the heads of its model version, for the products that this store sells."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import timedelta
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from filelock import FileLock

from kiosk.catalog.appearances import backbone_class_weights, group_by_appearance, kind_of, produce_class_indices
from kiosk.catalog.kinds.disk_cache import kinds_checksum
from kiosk.recognition.cache_database import has_room_for_cache, open_or_rebuild
from kiosk.recognition.feature_cache import ExampleLabel, FeatureCache
from kiosk.recognition.live_model import (
    count_photos_with_version,
    live_version,
    matching_product_codes,
    model_only_examples,
)
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.ledger.queries import Tallies
from kiosk.storage.ledger.selection import Purpose, Selection
from kiosk.storage.photos import (
    ExampleSource,
    best_photos_file,
    example_photo,
    read_best_examples,
    read_examples,
    read_labels_in_use,
    save_best_examples,
)
from kiosk.storage.store import Store
from models.backbone import THREADS, Backbone, Embedding, Floats, parallel_map
from models.cache import file_fingerprint
from models.classifier.classifier import Appearance, Classifier, fit_classifier
from models.classifier.descriptors import FEATURE_VERSION, Descriptors, Moments, embed_views
from models.errors import PhotoError
from models.heads.grid import HeadSession
from models.heads.ingredients import IngredientDetector
from models.heads.mixed import MixedDetector, WindowDetector
from models.images import decode_photo, read_photo_file
from models.recogniser import Recogniser
from models.training_record import INGREDIENT_HEAD_FILE, MIXED_HEAD_FILE, HeadsRecord
from models.versions import LEARNED_FILE, ModelVersion


def codes_for_heads(store: Store, version: ModelVersion, products: Sequence[Product]) -> set[str]:
    """Not those whose photos have all been forgotten since the training."""
    if not version.record:
        return set()
    forgotten = {photo.product for photo in version.photos} - count_photos_with_version(store, version).keys()
    return matching_product_codes(store, version, products) - forgotten


def with_heads(store: Store, plain: Recogniser) -> Recogniser:
    version, classifier, products = plain.backbone.version, plain.classifier, read_products(store)
    heads, codes = version.record.heads if version.record else HeadsRecord(), codes_for_heads(store, version, products)
    warns = store.settings.camera.warn_of_mixed
    return replace(
        plain,
        window_detector=WindowDetector(version, classifier) if warns else None,
        mixed_detector=MixedDetector(
            HeadSession(version.verified_path(MIXED_HEAD_FILE)), heads.things, classifier, codes
        )
        if heads.things and warns
        else None,
        ingredient_detector=IngredientDetector(
            HeadSession(version.verified_path(INGREDIENT_HEAD_FILE)), heads.dishes, classifier, codes
        )
        if heads.dishes
        else None,
        prepared_products={each.code for each in products if len(each.ingredients) > 1},
    )


# JOINED from kiosk/learning/fitting.py:
# Keeps a store's classifier in step with its products and examples. Only new photos are embedded.


log = logging.getLogger(__name__)

Item = TypeVar("Item")
# Wraps an iterator of known length, to show progress or to stop the job by raising.
Progress = Callable[[Iterator[Any], int], Iterator[Any]]

PHOTOS_PER_COMMIT = 250
BEST_OF = 30  # the newest taught photos, of which one goes on the product's tile
RECENT = timedelta(days=14)


def no_progress(items: Iterator[Item], total: int) -> Iterator[Item]:
    return items


def batched(items: Iterator[Item], size: int) -> Iterator[list[Item]]:
    return iter(lambda: list(islice(items, size)), [])


def build_appearances(products: Iterable[Product], language: str) -> list[Appearance]:
    return [
        Appearance(
            tuple(product.code for product in group),
            {row: claim for each in group for row, claim in backbone_class_weights(kind_of(each, language)).items()},
        )
        for group in group_by_appearance(products, language)
    ]


def fit_products(
    products: Sequence[Product], language: str, moments: Moments, shifts: Mapping[str, Floats] | None = None
) -> Classifier:
    return fit_classifier(
        build_appearances((each for each in products if each.on_sale), language),
        produce_class_indices(),
        moments,
        shifts,
    )


def cache_name(version: ModelVersion) -> str:
    return f"{version.cache_key}-{FEATURE_VERSION}"


class Fitter:
    def __init__(self, store: Store, backbone: Backbone) -> None:
        self.store = store
        self.backbone = backbone
        self._folder = store.folder / "cache" / cache_name(backbone.version)
        self._classifier_file = self._folder / "classifier.safetensors"
        self.lock = FileLock(store.folder / "learning.lock")
        self._unsaved: tuple[Classifier, str] | None = None  # the last one, if the disk had no room for it

    @classmethod
    def for_live_model(cls, store: Store, threads: int = THREADS) -> "Fitter":
        """On the model version that serves the store."""
        return cls(store, Backbone(live_version(store), threads))

    def fingerprint(self) -> str:
        """Differs whenever the classifier would."""
        changes = changes_fingerprint(self.store, "products", "examples")
        return f"{changes} {self.backbone.version.name} {self.store.settings.store.language} {kinds_checksum()}"

    def files_fingerprint(self) -> str:
        """Differs after any write to the saved classifier or the list of best photos, which may be damage."""
        return f"{file_fingerprint(self._classifier_file)} {file_fingerprint(best_photos_file(self.store))}"

    def build_recogniser(self, progress: Progress = no_progress) -> Recogniser:
        return self.make_recogniser(self.update_classifier(progress))

    def make_recogniser(self, classifier: Classifier) -> Recogniser:
        return with_heads(self.store, Recogniser(self.backbone, classifier, self.recent_sales()))

    def load_saved(self) -> tuple[Classifier, str] | None:
        """Return the last one fitted, up to date or not, with its stamp."""
        return self._unsaved or Classifier.load(self._classifier_file)

    def update_classifier(
        self, progress: Progress = no_progress, embedded: Callable[[str, Embedding], None] | None = None
    ) -> Classifier:
        """Return an up-to-date classifier. Any of the store's caches that is stale or damaged is made again."""
        if (saved := self.load_saved()) and self._is_current(saved[1]):
            return saved[0]

        def refit(features: FeatureCache) -> tuple[Classifier, set[ExampleLabel]]:
            labels = self._catch_up(features, progress, embedded)
            language = self.store.settings.store.language
            classifier = fit_products(read_products(self.store), language, features.moments, self._shifts(labels))
            return classifier, labels - features.labels()

        with self.lock:
            stamp = self.fingerprint()  # before reading, so that an edit meanwhile leaves it stale
            classifier, left_out = self.with_feature_cache(refit)
            stamp = self._with_left_out(stamp, [example for example, _ in left_out])
            is_saved = has_room_for_cache(self._classifier_file) and classifier.save(self._classifier_file, stamp)
            self._unsaved = None if is_saved else (classifier, stamp)
        return classifier

    def build_recogniser_without(
        self, examples: Collection[str], appearances: Sequence[Appearance], progress: Progress
    ) -> Recogniser:
        """Return the recogniser as it would be, had these photos never been taught. Nothing is changed."""

        def refit(features: FeatureCache) -> Classifier:
            labels = self._catch_up(features, progress, None)
            features.moments.add(list(features.views(examples).values()), -1)
            shifts = self._shifts({label for label in labels if label[0] not in examples})
            return fit_classifier(appearances, produce_class_indices(), features.moments, shifts)

        with self.lock:
            return Recogniser(self.backbone, self.with_feature_cache(refit))

    def recent_sales(self) -> Counter[str]:
        with self.store.database.read() as connection:
            sums = Tallies(connection).sum_counted(Selection(self.store.today() - RECENT), "product", "purpose")
        return Counter({row.product: row.labels for row in sums if row.purpose == Purpose.SHOPPER})

    def with_feature_cache(self, work: Callable[[FeatureCache], Item]) -> Item:
        """Call `work` with the feature cache, and again with an empty one if that proves damaged."""
        return open_or_rebuild(self._folder / "features.sqlite", lambda database: work(FeatureCache(database)))

    def _is_current(self, saved_stamp: str) -> bool:
        _, _, left_out = saved_stamp.partition("\n")
        if saved_stamp != self._with_left_out(self.fingerprint(), json.loads(left_out or "{}")):
            return False
        return bool(self._unsaved) or read_best_examples(self.store) is not None

    def _with_left_out(self, stamp: str, examples: Iterable[str]) -> str:
        """Add the state of the photos that could not be read, so that a photo which is put back is learned."""
        files = {example: file_fingerprint(example_photo(self.store, example)) for example in sorted(examples)}
        return f"{stamp}\n{json.dumps(files)}"

    def _catch_up(
        self, features: FeatureCache, progress: Progress, embedded: Callable[[str, Embedding], None] | None
    ) -> set[ExampleLabel]:
        """Returns what is in use."""
        borrowed = model_only_examples(self.store, self.backbone.version)
        own, cached = read_labels_in_use(self.store), features.labels()
        wanted = own | {(each.id, each.product) for each in borrowed}
        for gone in batched((example for example, _ in cached - wanted), 10 * PHOTOS_PER_COMMIT):
            features.remove(gone)

        def embed(label: ExampleLabel) -> tuple[str, str, Descriptors] | None:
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
        for batch in batched(filter(None, progress(parallel_map(embed, new), len(new))), PHOTOS_PER_COMMIT):
            features.add(batch)
        self._choose_best_photos(features, {product for _, product in wanted ^ cached})
        return wanted

    def _add_from_version(
        self, features: FeatureCache, missing: set[ExampleLabel], own: set[ExampleLabel]
    ) -> set[ExampleLabel]:
        """A trained version brings the features of its photos. Returns those that are still missing."""
        version = self.backbone.version
        rows = {photo.id: row for row, photo in enumerate(version.photos)}
        usable = missing if version.record and version.record.descriptors == FEATURE_VERSION else missing - own
        if brought := sorted(label for label in usable if label[0] in rows):
            views = version.load_tensors(LEARNED_FILE)["views"]
            for batch in batched(iter(brought), 10 * PHOTOS_PER_COMMIT):
                features.add([(example, product, views[rows[example]]) for example, product in batch])
        return missing.difference(brought)

    def _shifts(self, labels: set[ExampleLabel]) -> dict[str, Floats]:
        """What SGD learned of a product fades as the photos that it learned from are forgotten."""
        version = self.backbone.version
        if not version.record:
            return {}
        left = Counter(photo.product for photo in version.photos if (photo.id, photo.product) in labels)
        return {each.code: left[each.code] * row for each, row in zip(version.record.labels, self._rows, strict=True)}

    @cached_property
    def _rows(self) -> Floats:
        return self.backbone.version.load_tensors(LEARNED_FILE)["shifts"]

    def _choose_best_photos(self, features: FeatureCache, changed: set[str]) -> None:
        saved = read_best_examples(self.store)
        best = dict(saved or {})
        for product in features.moments.photos if saved is None else changed:
            taught = read_examples(self.store, product, ExampleSource.TAUGHT)[-BEST_OF:]
            best[product] = features.most_typical(product, [each.id for each in taught]) or ""
        if best != saved:
            save_best_examples(self.store, best)
