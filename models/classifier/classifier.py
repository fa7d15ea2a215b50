"""A fitted classifier, and the evidence that it draws from a picture."""

import json
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from models.backbone.session import Embedding, Floats
from models.cache import is_intact, write_cached
from models.classifier.moments import describe
from models.classifier.scoring import Evidence

# Plastic bag, cellophane, cling film, plastic wrap and plastic film, in the backbone's own classes.
FILM_ROWS = [9309, 5485, 10047, 9312, 6856]
_BAND = 128  # rows of the whitening read at a time, to skip its zeros


@dataclass(frozen=True, eq=False)
class Classifier:
    products: tuple[tuple[str, ...], ...]  # of each appearance
    photos: Floats  # of each appearance
    # Appearance owners[i] has shares[i] of the backbone's class rows[i].
    rows: NDArray[np.int64]
    owners: NDArray[np.int64]
    shares: Floats
    produce_rows: NDArray[np.int64]  # every class that is produce, on sale here or not
    centre: Floats
    whitening: Floats  # lower triangular
    directions: Floats  # of each appearance that has photos

    @cached_property
    def known(self) -> frozenset[str]:
        """The products that it can recognise: by their own classes, or by photos."""
        appearances = {*self.owners.tolist(), *np.flatnonzero(self.photos).tolist()}
        return frozenset(code for each in appearances for code in self.products[each])

    @cached_property
    def families(self) -> NDArray[np.int64]:
        """A number for each appearance, shared by those that claim the same classes, as varieties of one kind do."""
        families = np.arange(len(self.products))
        while True:
            of_row, before = np.full(self.rows.max(initial=0) + 1, len(families)), families.copy()
            np.minimum.at(of_row, self.rows, families[self.owners])
            np.minimum.at(families, self.owners, of_row[self.rows])
            if (families == before).all():
                return families

    def looking_like(self, product: str) -> tuple[str, ...]:
        """The products of its appearance, itself among them; none if it is not on sale."""
        return next((products for products in self.products if product in products), ())

    def evidence(self, embedding: Embedding) -> Evidence:
        classes = np.exp(embedding.logits - embedding.logits.max())
        classes /= classes.sum()
        similarity = np.zeros_like(self.photos)
        if len(self.directions):
            # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
            offset = describe(embedding.feature, embedding.texture) - self.centre
            ends = range(_BAND, len(offset) + _BAND, _BAND)
            place = np.concatenate([np.vecdot(self.whitening[end - _BAND : end, :end], offset[:end]) for end in ends])
            similarity[self.photos > 0] = np.vecdot(self.directions, place) / np.linalg.norm(place)
        return Evidence(
            mass=np.bincount(self.owners, classes[self.rows] * self.shares, len(self.products)),
            similarity=similarity,
            produce=classes[self.produce_rows].sum(keepdims=True),
            film=classes[FILM_ROWS].sum(keepdims=True),
            photos=self.photos,
            has_classes=np.bincount(self.owners, minlength=len(self.products)) > 0,
        )

    def save(self, path: Path, stamp: str) -> bool:
        """Save it to a cache, and return whether that worked."""
        arrays = {each.name: getattr(self, each.name) for each in fields(self) if each.name != "products"}
        return write_cached(path, save(arrays, {"stamp": stamp, "products": json.dumps(self.products)}))

    @classmethod
    def load(cls, path: Path) -> "tuple[Classifier, str] | None":
        """Return the saved classifier with its stamp, or None if the file is missing or damaged."""
        if not is_intact(path):
            return None
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            names = file.keys()
            products = tuple(map(tuple, json.loads(metadata["products"])))
            return cls(products, **{name: file.get_tensor(name) for name in names}), metadata["stamp"]
