"""What the classifier keeps of a taught photo.

A photo is drawn as four *views*. The backbone's features of each view are rounded to a *descriptor* of 1,536 bytes.
The second network sees only the whole photo, and its descriptor has 768 bytes. The fit needs only running sums of the
descriptors, the *moments*. They are whole numbers, so forgetting a photo restores them exactly, and their size does
not grow with the number of photos.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.backbone import Backbone, Embedding, Floats
from models.classifier.augment import add_bag, crop, find_goods_centre, place_on_platter, relight
from models.images import INPUT_SIZE, Pixels, network_input

Descriptors = NDArray[np.int8]  # one row a view

FEATURE_VERSION = 1  # raise it when preprocessing, views or descriptors change; caches are then made again
VIEWS_PER_PHOTO = 4
DESCRIPTOR_LENGTH = 1536
DESCRIPTOR_SCALE = 256
MID_FEATURE_LIMIT = 2  # a few of those channels are huge whatever the picture
_MAX_EXACT_ROWS = 1024  # float32 sums of this many products of two bytes are exact


def make_views(photo: Pixels) -> list[Pixels]:
    """Return the whole photo, a closer look, a still closer one in other light, and the goods in a bag on a platter.

    A photo always gives the same views, so that a store can be fitted again to the same result. Any change to the
    order of the random draws, here or in `augment`, needs a new FEATURE_VERSION.
    """
    whole = network_input(photo)
    rng = np.random.default_rng(zlib.crc32(whole.tobytes()))
    goods_centre = find_goods_centre(whole)

    def mirrored_crop(min_share: float, max_share: float) -> Pixels:
        centre = goods_centre + rng.uniform(-0.08, 0.08, 2)
        return np.fliplr(crop(photo, centre, rng.uniform(min_share, max_share)))

    def rotate(pixels: Pixels) -> Pixels:
        quarter_turns = int(rng.integers(1, 4))
        return np.ascontiguousarray(np.rot90(pixels, quarter_turns))

    radius = rng.uniform(30, 70)
    position = rng.uniform(radius, INPUT_SIZE - radius, 2)
    on_platter = place_on_platter(rotate(mirrored_crop(0.3, 0.6)), position, radius, rng)
    close = np.ascontiguousarray(mirrored_crop(0.75, 0.9))
    closer = relight(rotate(mirrored_crop(0.5, 0.7)), rng)
    bagged = add_bag(on_platter, position, radius, rng)
    return [whole, close, closer, bagged]


def make_descriptor(feature: Floats, mid_features: Floats) -> Descriptors:
    """Scale both features to length DESCRIPTOR_SCALE, join them, and round them to bytes."""
    parts = [feature, np.clip(mid_features, -MID_FEATURE_LIMIT, MID_FEATURE_LIMIT)]
    return round_to_bytes(np.concatenate([part / np.linalg.norm(part) for part in parts]))


def round_to_bytes(vector: Floats) -> Descriptors:
    """Return the descriptor of a vector whose parts have length 1."""
    descriptor: Descriptors = np.clip(np.rint(DESCRIPTOR_SCALE * vector), -127, 127).astype(np.int8)
    return descriptor


def embed_views(backbone: Backbone, photo: Pixels) -> tuple[Descriptors, Embedding]:
    """Return the descriptors of a photo's views, and the embedding of the whole photo."""
    embeddings = [backbone.embed(view) for view in make_views(photo)]
    descriptors = [make_descriptor(embedding.feature, embedding.mid_features) for embedding in embeddings]
    return np.stack(descriptors), embeddings[0]


@dataclass
class Moments:
    """The running sums of a store's descriptors. A photo is given as its product's code and its views."""

    views_per_photo: int = VIEWS_PER_PHOTO
    scatter: NDArray[np.int64] | None = None  # the sum of every view's outer product with itself
    sums: dict[str, NDArray[np.int64]] = field(default_factory=dict)  # of each product's views
    photos: dict[str, int] = field(default_factory=dict)  # how many each product has

    def add(self, photos: Sequence[tuple[str, Descriptors]]) -> None:
        self._accumulate(photos, sign=1)

    def remove(self, photos: Sequence[tuple[str, Descriptors]]) -> None:
        self._accumulate(photos, sign=-1)

    def count_photos(self, products: Iterable[str]) -> int:
        return sum(self.photos[code] for code in products)

    def sum_views(self, products: Iterable[str]) -> NDArray[np.int64]:
        total: NDArray[np.int64] = np.sum([self.sums[code] for code in products], axis=0)
        return total

    def _accumulate(self, photos: Sequence[tuple[str, Descriptors]], sign: int) -> None:
        if not photos:
            return
        rows = np.concatenate([views for _, views in photos])
        if self.scatter is None:
            length = rows.shape[1]
            self.scatter = np.zeros((length, length), np.int64)
        for start in range(0, len(rows), _MAX_EXACT_ROWS):
            chunk = rows[start : start + _MAX_EXACT_ROWS].astype(np.float32)
            self.scatter += ((sign * chunk).T @ chunk).astype(np.int32)
        for product, views in photos:
            self.sums[product] = self.sums.get(product, 0) + sign * views.sum(0, np.int64)
            self.photos[product] = self.photos.get(product, 0) + sign
            if not self.photos[product]:
                del self.photos[product]
                del self.sums[product]
