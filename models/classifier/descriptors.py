"""All that the classifier needs of a store's photos: sums that a photo is added to or taken from.

They are whole numbers, so forgetting a photo restores them exactly, and their size does not grow
with the number of photos.
"""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.backbone import Backbone, Embedding, Floats
from models.classifier.augment import add_bag, crop, find_goods_centre, place_on_platter, relight
from models.images import INPUT_SIZE, Pixels, network_input

Descriptors = NDArray[np.int8]  # one row a view

FEATURE_VERSION = 1  # raise it when preprocessing, views or descriptors change; caches are then made anew
MID_FEATURE_LIMIT = 2  # a few of its channels are huge whatever the picture
DESCRIPTOR_SCALE = 256
_EXACT_ROWS = 1024  # float32 sums of this many products of two bytes are exact


def make_descriptor(feature: Floats, texture: Floats) -> Descriptors:
    parts = feature, np.clip(texture, -MID_FEATURE_LIMIT, MID_FEATURE_LIMIT)
    joined = np.concatenate([part / np.linalg.norm(part) for part in parts])
    descriptor: Descriptors = np.clip(np.rint(DESCRIPTOR_SCALE * joined), -127, 127).astype(np.int8)
    return descriptor


@dataclass
class Moments:
    scatter: NDArray[np.int64] | None = None  # the sum of every view's outer product with itself
    sums: dict[str, NDArray[np.int64]] = field(default_factory=dict)  # of each product's views
    photos: dict[str, int] = field(default_factory=dict)

    def add(self, photos: Sequence[tuple[str, Descriptors]], sign: int = 1) -> None:
        """Each photo is its product's code and its views. A sign of -1 takes them away."""
        if not photos:
            return
        rows = np.concatenate([views for _, views in photos])
        if self.scatter is None:
            self.scatter = np.zeros((rows.shape[1],) * 2, np.int64)
        for start in range(0, len(rows), _EXACT_ROWS):
            chunk = rows[start : start + _EXACT_ROWS].astype(np.float32)
            self.scatter += ((sign * chunk).T @ chunk).astype(np.int32)
        for product, views in photos:
            self.sums[product] = self.sums.get(product, 0) + sign * views.sum(0, np.int64)
            self.photos[product] = self.photos.get(product, 0) + sign
            if not self.photos[product]:
                del self.photos[product], self.sums[product]


# JOINED from models/classifier/views.py:
# The views of a taught photo: itself, two closer looks, and the goods in a bag on a bare platter.


VIEWS_PER_PHOTO = 4  # the last is the bagged one


def make_views(photo: Pixels) -> list[Pixels]:
    """Always the same for one photo, so that a store can be fitted again to the same result."""
    whole = network_input(photo)
    random = np.random.default_rng(zlib.crc32(whole.tobytes()))
    middle = find_goods_centre(whole)

    def closer(least: float, most: float) -> Pixels:
        return crop(photo, middle + random.uniform(-0.08, 0.08, 2), random.uniform(least, most))[:, ::-1]

    def turned(pixels: Pixels) -> Pixels:
        return np.ascontiguousarray(np.rot90(pixels, int(random.integers(1, 4))))

    radius = random.uniform(30, 70)
    centre = random.uniform(radius, INPUT_SIZE - radius, 2)
    laid = place_on_platter(turned(closer(0.3, 0.6)), centre, radius, random)
    return [
        whole,
        np.ascontiguousarray(closer(0.75, 0.9)),
        relight(turned(closer(0.5, 0.7)), random),
        add_bag(laid, centre, radius, random),
    ]


def embed_views(backbone: Backbone, photo: Pixels) -> tuple[Descriptors, Embedding]:
    """Also gives the embedding of the photo as it is."""
    embeddings = [backbone.embed(view) for view in make_views(photo)]
    return np.stack([make_descriptor(each.feature, each.mid_features) for each in embeddings]), embeddings[0]
