"""The input of a training, and the split of its photos into a trained and a held-out set.

Photos are split in groups. Near-duplicates are one group, and so are the shots of one batch. If a group lay on
both sides, the network would be scored on photos that it has almost seen.
"""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.backbone import Floats, parallel_map
from models.classifier.classifier import Appearance
from models.classifier.descriptors import Descriptors
from models.classifier.image_text import TextVectors
from models.images import Pixels, decode_photo, resize
from models.recogniser import Recogniser
from models.siglip.encoders import ImageEncoder
from models.training_record import LabelGroup, ProductLabel

HELD_OUT_SHARE = 0.2
MIN_PHOTOS_TO_HOLD_OUT = 3  # of one class
# Near-duplicates exceed both of these cosines. Either test alone would join all the photos of a product.
DUPLICATE_DESCRIPTOR_COSINE = 0.88
DUPLICATE_THUMBNAIL_COSINE = 0.87
THUMBNAIL_SIDE = 12


@dataclass(frozen=True)
class PhotoFile:
    """A photo on disk. The file must stay there until the training ends."""

    id: str
    file: Path

    def load(self) -> Pixels:
        return decode_photo(self.file.read_bytes())


@dataclass(frozen=True)
class ProductPhoto(PhotoFile):
    """A photo of one product."""

    product: str
    batch: str = ""  # shared by the photos of one teaching or weighing; empty if not known
    source: str = ""  # the folder that it was labelled in; empty for the store's own


@dataclass(frozen=True)
class MixedPhoto(PhotoFile):
    """A photo of several products on one platter."""

    products: tuple[str, ...]


@dataclass(frozen=True)
class UnlabelledPhoto:
    """A photo of the platter that nobody has labelled. It stays in memory, so no copy outlives a sale photo's days."""

    id: str
    jpeg: bytes = field(repr=False)

    def load(self) -> Pixels:
        return decode_photo(self.jpeg)


Photo = ProductPhoto | UnlabelledPhoto


@dataclass(frozen=True, kw_only=True)
class Teacher:
    """The second network. A training learns from it, and never changes it."""

    encoder: ImageEncoder
    load_text_vectors: Callable[[Collection[str]], TextVectors]
    kind_names: Sequence[str]  # in English, of all kinds of produce
    # Loads its descriptors of the photos for which the store already has them.
    load_cached_descriptors: Callable[[], Mapping[str, Descriptors]]


@dataclass(frozen=True, kw_only=True)
class TrainJob:
    """All that a training needs to know of a store."""

    photos: Sequence[ProductPhoto]
    appearances: Sequence[Appearance]  # every class that the recogniser ranks, with photos or without
    labels: Sequence[ProductLabel]  # of the products that have photos
    produce_rows: Sequence[int]
    # Fits the live recogniser as it would be, had the photos with these IDs never been taught.
    fit_live_without: Callable[[Collection[str]], Recogniser]
    # The IDs of photos that the live network was trained on. Held out, they would give it an unfair lead.
    live_trained_on: Collection[str]
    # Loads the pretrained network's descriptors of the photos for which the store already has them.
    load_cached_descriptors: Callable[[], Mapping[str, Descriptors]]
    teacher: Teacher
    unlabelled_photos: Sequence[UnlabelledPhoto] = ()  # in the order in which they were taken
    label_groups: Sequence[LabelGroup] = ()
    mixed_photos: Sequence[MixedPhoto] = ()
    recipes: Mapping[str, Sequence[str]] = field(default_factory=dict)  # by product; empty for a dish without one
    english_ingredients: Mapping[str, str] = field(default_factory=dict)  # of those whose English name is known

    @cached_property
    def appearance_of(self) -> dict[str, Appearance]:
        """Each product's appearance, by its code."""
        return {code: appearance for appearance in self.appearances for code in appearance.products}

    def class_of(self, product: str) -> str:
        """Return a product's class. Products that look the same are one class, named by the first one's code."""
        return self.appearance_of[product].products[0]

    def kind_of(self, product: str) -> str:
        """Return the kind that a product shares with other varieties, or its class if it has none."""
        return self.appearance_of[product].kind or self.class_of(product)

    def group_by_class(self, photos: Sequence[ProductPhoto]) -> dict[str, list[ProductPhoto]]:
        photos_by_class = defaultdict(list)
        for photo in photos:
            photos_by_class[self.class_of(photo.product)].append(photo)
        return photos_by_class


@dataclass(frozen=True)
class DataSplit:
    """The photos that SGD trains on, and those that are held out to evaluate it."""

    trained: Sequence[ProductPhoto]
    held_out: Sequence[ProductPhoto]
    groups: Mapping[str, int]  # the number of each photo's group, by photo ID

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the photos, their labels and their sides."""
        trained = [(photo.id, photo.product) for photo in self.trained]
        held_out = [(photo.id, photo.product) for photo in self.held_out]
        return hashlib.sha256(repr([trained, held_out]).encode()).hexdigest()


def balanced_subset(job: TrainJob, max_photos: int) -> list[ProductPhoto]:
    """Return at most so many of the job's photos, taken from the classes in turn, and sorted by ID."""
    photos_by_class = job.group_by_class(sorted(job.photos, key=lambda photo: photo.id))
    rounds = zip_longest(*photos_by_class.values())
    interleaved = [photo for photo in chain.from_iterable(rounds) if photo]
    return sorted(interleaved[:max_photos], key=lambda photo: photo.id)


def split_photos(
    job: TrainJob, photos: Sequence[ProductPhoto], descriptors: Mapping[str, Descriptors], seed: int
) -> DataSplit:
    """Hold out about a fifth of each class's photos, in whole groups."""
    rng = np.random.default_rng(seed)
    groups: dict[str, int] = {}
    held_out_ids: set[str] = set()
    for _, class_photos in sorted(job.group_by_class(photos).items()):
        features = unit_features(class_photos, descriptors)
        group_of = _group_photos(class_photos, features)
        group_by_id = {photo.id: int(group) for photo, group in zip(class_photos, group_of, strict=True)}
        if len(class_photos) >= MIN_PHOTOS_TO_HOLD_OUT:
            seen_by_live = {group for photo_id, group in group_by_id.items() if photo_id in job.live_trained_on}
            chosen = _choose_held_out_groups(group_of, features, seen_by_live, rng)
            held_out_ids |= {photo_id for photo_id, group in group_by_id.items() if group in chosen}
        offset = len(groups)  # keeps the numbers of different classes apart
        groups |= {photo_id: offset + group for photo_id, group in group_by_id.items()}
    return DataSplit(
        trained=[photo for photo in photos if photo.id not in held_out_ids],
        held_out=[photo for photo in photos if photo.id in held_out_ids],
        groups=groups,
    )


def unit_features(photos: Sequence[ProductPhoto], descriptors: Mapping[str, Descriptors]) -> Floats:
    """Return a row of length one for each photo: the descriptor of its first view, which is the photo as it is."""
    return _normalise_rows([descriptors[photo.id][0] for photo in photos])


def _normalise_rows(rows: Sequence[NDArray[np.generic]]) -> Floats:
    matrix = np.array(rows, np.float32)
    units: Floats = matrix / np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-6)
    return units


def _thumbnail(photo: ProductPhoto) -> Floats:
    small = resize(photo.load(), THUMBNAIL_SIDE, THUMBNAIL_SIDE).astype(np.float32)
    centred: Floats = (small - small.mean((0, 1))).ravel()
    return centred


def _group_photos(photos: Sequence[ProductPhoto], features: Floats) -> NDArray[np.int64]:
    """Return each photo's group, which is numbered by the index of one of its photos."""
    thumbnails = _normalise_rows(list(parallel_map(_thumbnail, photos)))
    batches = np.array([photo.batch for photo in photos])
    group_of = np.arange(len(photos))
    for index, batch in enumerate(batches):
        same_goods = features @ features[index] > DUPLICATE_DESCRIPTOR_COSINE
        same_picture = thumbnails @ thumbnails[index] > DUPLICATE_THUMBNAIL_COSINE
        linked = same_goods & same_picture
        if batch:
            linked |= batches == batch
        group_of[np.isin(group_of, group_of[linked])] = group_of[index]
    return group_of


def _choose_held_out_groups(
    group_of: NDArray[np.int64], features: Floats, seen_by_live: Collection[int], rng: np.random.Generator
) -> list[int]:
    """Return a random group of one class, and the groups most like it.

    Together they stand for another day's goods, as photos that were drawn singly would not.
    """
    photo_count = len(group_of)
    sizes = np.bincount(group_of)
    eligible = [int(group) for group in np.flatnonzero(sizes) if sizes[group] <= photo_count / 2]
    eligible = [group for group in eligible if group not in seen_by_live] or eligible
    if not eligible:
        return []

    target_size = HELD_OUT_SHARE * photo_count
    small_enough = np.flatnonzero(sizes[eligible] <= max(sizes[eligible].min(), 1.5 * target_size))
    centroids = _normalise_rows([features[group_of == group].sum(0) for group in eligible])
    similarity = centroids @ centroids[rng.choice(small_enough)]

    chosen: list[int] = []
    for index in np.argsort(-similarity, kind="stable"):
        group = eligible[index]
        if not chosen or sizes[chosen].sum() + sizes[group] / 2 <= target_size:
            chosen.append(group)
    return chosen
