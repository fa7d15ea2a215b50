"""Fits a store's classifier on the second network: to its products' names, and to its examples' photos.

The fit takes a fraction of a second once the texts and the photos are embedded, so only those are cached.
"""

from collections.abc import Collection
from enum import Enum, auto
from itertools import islice

import numpy as np

from kiosk.catalog.kinds.table import all_kinds
from kiosk.messages import _
from kiosk.recognition.cache_database import CacheDatabase, open_or_rebuild
from kiosk.recognition.feature_cache import PHOTOS_PER_COMMIT, ROWS_PER_COMMIT, ExampleLabel, FeatureCache
from kiosk.recognition.live_model import live_trained_version, model_only_examples
from kiosk.recognition.progress import Progress, batched
from kiosk.recognition.text_vectors import load_text_vectors
from kiosk.storage.photos import read_labels_in_use
from kiosk.storage.store import Store
from models.backbone import parallel_map
from models.classifier.classifier import Classifier
from models.classifier.descriptors import Descriptors, Moments, round_to_bytes
from models.classifier.image_text import TextVectors, fit_image_text, required_texts
from models.errors import PhotoError
from models.images import load_photo
from models.recogniser import SecondNetwork
from models.siglip.encoders import ImageEncoder
from models.siglip.files import NAME

KIOSK_MAX_PHOTOS = 20  # at a time, so that a store's whole past does not hold up what is taught now


class SecondNetworkState(Enum):
    """Whether a kiosk uses the second network, or else why not."""

    OFF = auto()
    FETCHING = auto()
    PREPARING = auto()  # it is being loaded, or is reading the products' names
    TOO_SLOW = auto()
    SERVING = auto()


# What a screen says while the first network serves alone.
STATE_NOTICES = {
    SecondNetworkState.FETCHING: _("The second network (1.5 GB) has not arrived yet. Suggestions will then be better."),
    SecondNetworkState.PREPARING: _("The second network is reading the products' names."),
    SecondNetworkState.TOO_SLOW: _("This PC is too slow for the second network, so photos matter more."),
}


def kind_names() -> list[str]:
    """Return the English name of every kind of produce."""
    return [kind.names["en"][0] for kind in all_kinds().values()]


class SecondNetworkFitter:
    """Fits one store's classifier on one encoder.

    One that works `in_kiosk` never takes long. It embeds only a few photos in each update, and leaves `update_texts`
    to another thread.
    """

    def __init__(self, store: Store, encoder: ImageEncoder, in_kiosk: bool = False) -> None:
        self.in_kiosk = in_kiosk
        self.has_photos_left = False  # after the last update
        self._store = store
        self._encoder = encoder
        self._features_file = store.paths.feature_cache(NAME)
        self._text_vectors: TextVectors = {}
        self._missing_count = 0  # of photos, before the last update

    def has_texts(self, classifier: Classifier) -> bool:
        """Return whether `update_texts` has nothing to do."""
        return required_texts(classifier, kind_names()) <= self._text_vectors.keys()

    def update_texts(self, classifier: Classifier, progress: Progress) -> None:
        """Load or make the vectors of the texts that describe these products. It needs no lock."""
        texts = required_texts(classifier, kind_names())
        known = self._text_vectors
        vectors = {text: known[text] for text in texts & known.keys()}
        if missing := texts - known.keys():
            vectors |= load_text_vectors(missing, progress)
        self._text_vectors = vectors

    def update_photos(self, progress: Progress, only: Collection[str] | None = None) -> Moments:
        """Bring the cache of descriptors up to date, and return their sums. The caller holds the learning lock.

        With `only`, no examples but those with these ids are embedded.
        """

        def update(database: CacheDatabase) -> Moments:
            features = FeatureCache(database, views_per_photo=1)
            wanted = read_labels_in_use(self._store) | self._folder_examples()
            cached = features.labels()
            for batch in batched(cached - wanted, ROWS_PER_COMMIT):
                features.remove([example_id for example_id, _product in batch])
            missing = sorted(wanted - cached)
            if only is not None:
                missing = [(example_id, product) for example_id, product in missing if example_id in only]
            self._embed_examples(features, missing, progress)
            return features.moments

        return open_or_rebuild(self._features_file, update)

    def cached_descriptors(self, example_ids: Collection[str]) -> dict[str, Descriptors]:
        """Return the descriptors of those of these examples that have been embedded."""

        def read(database: CacheDatabase) -> dict[str, Descriptors]:
            cached = FeatureCache(database, views_per_photo=1).views(example_ids)
            return {example_id: descriptors for example_id, (_product, descriptors) in cached.items()}

        return open_or_rebuild(self._features_file, read)

    def fit(self, classifier: Classifier, moments: Moments) -> SecondNetwork:
        """Return the second network for the appearances of this classifier."""
        return SecondNetwork(self._encoder, fit_image_text(classifier, kind_names(), self._text_vectors, moments))

    def _folder_examples(self) -> set[ExampleLabel]:
        """Return the live model's own photos whose files are here, which are those of the folders it was trained on."""
        store = self._store
        examples = model_only_examples(store, live_trained_version(store, verify_weights=False))
        return {(example.id, example.product) for example in examples if store.paths.example_photo(example.id).exists()}

    def _embed_examples(self, features: FeatureCache, labels: list[ExampleLabel], progress: Progress) -> None:
        """Embed these examples' photos, and cache the results. The backbone's fit reports those that are unreadable."""

        def embed(label: ExampleLabel) -> tuple[str, str, Descriptors] | None:
            example_id, product = label
            try:
                photo = load_photo(self._store.paths.example_photo(example_id))
            except PhotoError:
                return None
            return example_id, product, round_to_bytes(self._encoder.embed(photo))[np.newaxis]

        readable = filter(None, progress(parallel_map(embed, labels), len(labels)))
        limit = KIOSK_MAX_PHOTOS if self.in_kiosk else None
        count = 0
        for batch in batched(islice(readable, limit), PHOTOS_PER_COMMIT):
            features.add(batch)
            count += len(batch)
        # A cache that cannot be written keeps nothing, and another update would only embed the same photos again.
        self.has_photos_left = count == limit and len(labels) != self._missing_count
        self._missing_count = len(labels)
