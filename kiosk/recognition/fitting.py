"""Keeps a store's classifier up to date with its products and examples, and builds the recogniser around it.

Only new photos are embedded: the descriptors of the others, and their running sums, are in the feature cache. The
fitted classifier is saved with a fingerprint of what it was fitted to, so that every process can tell whether it is
stale. One process at a time may fit, under the store's learning lock.
"""

import json
import logging
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import timedelta
from functools import cached_property
from typing import TypeVar

from filelock import FileLock

from kiosk.catalog.appearances import backbone_class_weights, group_by_appearance, kind_of, produce_class_indices
from kiosk.catalog.kinds.disk_cache import kinds_checksum
from kiosk.recognition.cache_database import has_room_for_cache, open_or_rebuild
from kiosk.recognition.feature_cache import PHOTOS_PER_COMMIT, ROWS_PER_COMMIT, ExampleLabel, FeatureCache
from kiosk.recognition.live_model import live_version, model_only_examples, product_codes_for_heads
from kiosk.recognition.progress import Progress, batched, no_progress
from kiosk.recognition.second_network import SecondNetworkFitter
from kiosk.selling.product import Product
from kiosk.storage.catalog import read_products
from kiosk.storage.changes import changes_fingerprint
from kiosk.storage.ledger_queries import Tallies
from kiosk.storage.photos import (
    ExampleSource,
    read_best_examples,
    read_examples,
    read_labels_in_use,
    save_best_examples,
)
from kiosk.storage.selection import Purpose, Selection
from kiosk.storage.store import Store
from models.backbone import THREADS, Backbone, Embedding, Floats, parallel_map
from models.cache import file_fingerprint
from models.classifier.classifier import Appearance, Classifier, fit_classifier
from models.classifier.descriptors import FEATURE_VERSION, Descriptors, Moments, embed_views
from models.classifier.image_text import kind_prompts, name_prompts
from models.errors import ModelError, PhotoError
from models.heads.grid import HeadSession
from models.heads.ingredients import IngredientDetector
from models.heads.mixed import MixedDetector, ProduceCheck
from models.images import load_photo
from models.recogniser import Recogniser, SecondNetwork
from models.training_record import INGREDIENT_HEAD_FILE, MIXED_HEAD_FILE, HeadsRecord
from models.versions import LEARNED_FILE, ModelVersion

log = logging.getLogger(__name__)

Item = TypeVar("Item")
# Is called, on a worker thread, with the id and the embedding of each example that is newly embedded.
EmbeddingListener = Callable[[str, Embedding], None]

BEST_PHOTO_CANDIDATES = 30  # the newest taught photos, of which one goes on the product's tile
RECENT_SALES_PERIOD = timedelta(days=14)


def build_appearances(products: Iterable[Product], language: str) -> list[Appearance]:
    """Group the products that look the same, and describe each group to both networks."""
    appearances = []
    for group in group_by_appearance(products, language):
        kinds = list(filter(None, (kind_of(product, language) for product in group)))
        class_weights: dict[int, float] = {}
        for kind in kinds:
            class_weights |= backbone_class_weights(kind)
        prompts: dict[str, float] = {}
        for name in filter(None, (group[0].name, group[0].second_name)):
            prompts |= name_prompts(name)
        if kinds:
            names = kinds[0].names
            prompts |= kind_prompts(names["en"][0], names["de"][:1] + names["fr"][:1])
        codes = tuple(product.code for product in group)
        appearances.append(Appearance(codes, class_weights, kind=kinds[0].family if kinds else "", prompts=prompts))
    return appearances


def appearances_on_sale(products: Sequence[Product], language: str) -> list[Appearance]:
    """Return the appearances of those of the products that are on sale."""
    return build_appearances([product for product in products if product.on_sale], language)


def cache_name(version: ModelVersion) -> str:
    """Return the name of the folder, in a store's cache, that holds a version's features and classifier."""
    return f"{version.cache_key}-{FEATURE_VERSION}"


class Fitter:
    """Fits one store's classifier on one backbone, and with `second` also on the second network."""

    def __init__(self, store: Store, backbone: Backbone, second: SecondNetworkFitter | None = None) -> None:
        self.store = store
        self.backbone = backbone
        self.second = second
        self.lock = FileLock(store.paths.learning_lock)
        self._features_file = store.paths.feature_cache(cache_name(backbone.version))
        self._classifier_file = store.paths.classifier_cache(cache_name(backbone.version))
        self._unsaved: tuple[Classifier, str] | None = None  # the last one fitted, if the disk had no room for it

    @classmethod
    def for_live_model(cls, store: Store, threads: int = THREADS) -> "Fitter":
        """Load the model version that serves the store, and return a fitter on it."""
        return cls(store, Backbone(live_version(store), threads))

    # Recognisers

    def build_recogniser(self, progress: Progress = no_progress) -> Recogniser:
        """Return the store's recogniser, after bringing its classifiers up to date."""
        classifier = self.update_classifier(progress)
        return self.make_recogniser(classifier, self.fit_second_network(classifier, progress))

    def fit_second_network(self, classifier: Classifier, progress: Progress = no_progress) -> SecondNetwork | None:
        """Return the second network for this classifier's products, or None if there is none or it fails."""
        if not (self.second and classifier.products):
            return None
        try:
            if not self.second.in_kiosk:
                self.second.update_texts(classifier, progress)
        except ModelError as error:
            log.warning("The first network serves alone. %s", error)
            return None
        with self.lock:
            moments = self.second.update_photos(progress)
        return self.second.fit(classifier, moments)

    def make_recogniser(self, classifier: Classifier, second_network: SecondNetwork | None = None) -> Recogniser:
        """Return a recogniser with these classifiers, the store's recent sales, and the model version's heads."""
        version = self.backbone.version
        heads = version.record.heads if version.record else HeadsRecord()
        products = read_products(self.store)
        codes = product_codes_for_heads(self.store, version, products)

        warns_of_mixed = self.store.settings.camera.warn_of_mixed
        mixed_detector = None
        produce_check = None
        if warns_of_mixed and heads.things:
            session = HeadSession(version.verified_path(MIXED_HEAD_FILE))
            mixed_detector = MixedDetector(session, heads.things, classifier, codes)
            produce_check = ProduceCheck(version, classifier)
        ingredient_detector = None
        if heads.dishes:
            session = HeadSession(version.verified_path(INGREDIENT_HEAD_FILE))
            ingredient_detector = IngredientDetector(session, heads.dishes, classifier, codes)

        return Recogniser(
            self.backbone,
            classifier,
            second_network,
            recent_sales=self.recent_sales(),
            warns_of_mixed=warns_of_mixed,
            mixed_detector=mixed_detector,
            produce_check=produce_check,
            ingredient_detector=ingredient_detector,
            prepared_products={product.code for product in products if len(product.ingredients) > 1},
        )

    def build_recogniser_without(
        self, example_ids: Collection[str], appearances: Sequence[Appearance], progress: Progress
    ) -> Recogniser:
        """Return the recogniser, without heads, as it would be had these photos never been taught."""

        def refit(features: FeatureCache) -> Classifier:
            labels = self._update_features(features, progress)
            features.moments.remove(list(features.views(example_ids).values()))  # in memory only
            remaining = {(example_id, product) for example_id, product in labels if example_id not in example_ids}
            return self._fit(appearances, features.moments, remaining)

        with self.lock:
            return Recogniser(self.backbone, self.with_feature_cache(refit))

    def recent_sales(self) -> Counter[str]:
        """Count each product's recent sales to shoppers."""
        selection = Selection(first=self.store.today() - RECENT_SALES_PERIOD)
        with self.store.database.read() as connection:
            rows = Tallies(connection).sum_counted(selection, "product", "purpose")
        return Counter({row.product: row.labels for row in rows if row.purpose == Purpose.SHOPPER})

    # The classifier

    def update_classifier(
        self, progress: Progress = no_progress, on_embedded: EmbeddingListener | None = None
    ) -> Classifier:
        """Return an up-to-date classifier. Any of the store's caches that is stale or damaged is made again."""
        if saved := self.load_saved():
            classifier, fingerprint = saved
            if self._is_current(fingerprint):
                return classifier

        def refit(features: FeatureCache) -> tuple[Classifier, list[str]]:
            labels = self._update_features(features, progress, on_embedded)
            appearances = appearances_on_sale(read_products(self.store), self.store.settings.store.language)
            classifier = self._fit(appearances, features.moments, labels)
            return classifier, [example_id for example_id, _ in labels - features.labels()]

        with self.lock:
            fingerprint = self.fingerprint()  # before reading, so that an edit meanwhile leaves the result stale
            classifier, unreadable = self.with_feature_cache(refit)
            fingerprint = self._add_photo_fingerprints(fingerprint, unreadable)
            is_saved = has_room_for_cache(self._classifier_file) and classifier.save(self._classifier_file, fingerprint)
            self._unsaved = None if is_saved else (classifier, fingerprint)
        return classifier

    def load_saved(self) -> tuple[Classifier, str] | None:
        """Return the classifier that was last fitted, stale or not, with its fingerprint."""
        return self._unsaved or Classifier.load(self._classifier_file)

    def fingerprint(self) -> str:
        """Return a text that differs whenever the classifier would."""
        changes = changes_fingerprint(self.store, "products", "examples")
        return f"{changes} {self.backbone.version.name} {self.store.settings.store.language} {kinds_checksum()}"

    def files_fingerprint(self) -> str:
        """Return a text that differs after any write, or damage, to the saved classifier or the list of best photos."""
        return f"{file_fingerprint(self._classifier_file)} {file_fingerprint(self.store.paths.best_photos)}"

    def _add_photo_fingerprints(self, fingerprint: str, unreadable: Iterable[str]) -> str:
        """Add a line on the photos that could not be read, so that one which is put back makes the classifier stale."""
        photos = {
            example_id: file_fingerprint(self.store.paths.example_photo(example_id))
            for example_id in sorted(unreadable)
        }
        return f"{fingerprint}\n{json.dumps(photos)}"

    def _is_current(self, saved_fingerprint: str) -> bool:
        _, _, photos_line = saved_fingerprint.partition("\n")
        unreadable = json.loads(photos_line or "{}")
        if saved_fingerprint != self._add_photo_fingerprints(self.fingerprint(), unreadable):
            return False
        # The list of best photos is made by the same fit, but a full disk had no room for it either.
        return bool(self._unsaved) or read_best_examples(self.store) is not None

    def _fit(self, appearances: Sequence[Appearance], moments: Moments, labels: set[ExampleLabel]) -> Classifier:
        """Fit a classifier to the sums of these examples, with what the version's training learned for it."""
        version = self.backbone.version
        if not version.record:
            return fit_classifier(appearances, produce_class_indices(), moments)
        # SGD's shift of a product's mean descriptor counts once for each of its trained photos that is still in use.
        counts = Counter(photo.product for photo in version.photos if (photo.id, photo.product) in labels)
        label_shifts = zip(version.record.labels, self._shift_per_photo, strict=True)
        shifts = {label.code: counts[label.code] * shift for label, shift in label_shifts}
        return fit_classifier(appearances, produce_class_indices(), moments, shifts, version.record.similarity_offset)

    @cached_property
    def _shift_per_photo(self) -> Floats:
        return self.backbone.version.load_tensors(LEARNED_FILE)["shifts"]

    # The feature cache

    def with_feature_cache(self, work: Callable[[FeatureCache], Item]) -> Item:
        """Call `work` with the feature cache, and again with an empty one if that proves damaged."""
        return open_or_rebuild(self._features_file, lambda database: work(FeatureCache(database)))

    def _update_features(
        self, features: FeatureCache, progress: Progress, on_embedded: EmbeddingListener | None = None
    ) -> set[ExampleLabel]:
        """Make the cache hold exactly the examples in use, but for unreadable photos. Return the examples in use."""
        model_only = model_only_examples(self.store, self.backbone.version)
        own = read_labels_in_use(self.store)
        wanted = own | {(example.id, example.product) for example in model_only}
        cached = features.labels()

        for batch in batched(cached - wanted, ROWS_PER_COMMIT):
            features.remove([example_id for example_id, _ in batch])
        missing = wanted - cached
        missing -= self._copy_from_version(features, missing, own)
        self._embed_examples(features, sorted(missing), progress, on_embedded)
        self._choose_best_photos(features, changed_products={product for _, product in wanted ^ cached})
        return wanted

    def _copy_from_version(
        self, features: FeatureCache, missing: set[ExampleLabel], own: set[ExampleLabel]
    ) -> set[ExampleLabel]:
        """Copy the descriptors that a trained version holds into the cache, and return which were copied."""
        version = self.backbone.version
        row_of_photo = {photo.id: row for row, photo in enumerate(version.photos)}
        copied = {(example_id, product) for example_id, product in missing if example_id in row_of_photo}
        if version.record and version.record.descriptors != FEATURE_VERSION:
            copied -= own  # outdated descriptors serve only where there is no photo to embed again
        if copied:
            views = version.load_tensors(LEARNED_FILE)["views"]
            for batch in batched(sorted(copied), ROWS_PER_COMMIT):
                features.add([(example_id, product, views[row_of_photo[example_id]]) for example_id, product in batch])
        return copied

    def _embed_examples(
        self,
        features: FeatureCache,
        labels: list[ExampleLabel],
        progress: Progress,
        on_embedded: EmbeddingListener | None,
    ) -> None:
        """Run the backbone on these examples' photos, and cache the results. Unreadable photos are left out."""

        def embed(label: ExampleLabel) -> tuple[str, str, Descriptors] | None:
            example_id, product = label
            path = self.store.paths.example_photo(example_id)
            try:
                views, embedding = embed_views(self.backbone, load_photo(path))
            except PhotoError as error:
                log.warning(
                    "Left out %s, a photo of product %s: %s. Teach it again, or forget it.", path, product, error
                )
                return None
            if on_embedded:
                on_embedded(example_id, embedding)
            return example_id, product, views

        results = progress(parallel_map(embed, labels), len(labels))
        for batch in batched(filter(None, results), PHOTOS_PER_COMMIT):
            features.add(batch)

    def _choose_best_photos(self, features: FeatureCache, changed_products: set[str]) -> None:
        """Choose the photo for each changed product's tile, or for every product's if the saved list is lost."""
        saved = read_best_examples(self.store)
        best = dict(saved or {})
        products = features.moments.photos.keys() if saved is None else changed_products
        for product in products:
            candidates = read_examples(self.store, product, ExampleSource.TAUGHT)[-BEST_PHOTO_CANDIDATES:]
            best[product] = features.find_typical_example(product, [example.id for example in candidates]) or ""
        if best != saved:
            save_best_examples(self.store, best)
