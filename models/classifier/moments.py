"""All that the classifier needs of a store's photos: sums that a photo is added to or taken from.

They are whole numbers, so forgetting a photo restores them exactly, and their size does not grow
with the number of photos.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from models.backbone.session import Floats

Descriptors = NDArray[np.int8]  # one row a view

RECIPE = 1  # raise it when preprocessing, views or descriptors change; caches are then made anew
TEXTURE_LIMIT = 2  # a few of its channels are huge whatever the picture
SCALE = 256
_EXACT_ROWS = 1024  # float32 sums of this many products of two bytes are exact


def describe(feature: Floats, texture: Floats) -> Descriptors:
    parts = feature, np.clip(texture, -TEXTURE_LIMIT, TEXTURE_LIMIT)
    joined = np.concatenate([part / np.linalg.norm(part) for part in parts])
    descriptor: Descriptors = np.clip(np.rint(SCALE * joined), -127, 127).astype(np.int8)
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
