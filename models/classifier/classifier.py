"""A fitted classifier, and the evidence that it draws from a picture."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from models.backbone import Embedding, Floats
from models.cache import is_intact, write_cached
from models.classifier.descriptors import VIEWS_PER_PHOTO, Moments, make_descriptor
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
    def known_products(self) -> frozenset[str]:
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

    def same_appearance(self, product: str) -> tuple[str, ...]:
        """The products of its appearance, itself among them; none if it is not on sale."""
        return next((products for products in self.products if product in products), ())

    def evidence(self, embedding: Embedding) -> Evidence:
        classes = np.exp(embedding.logits - embedding.logits.max())
        classes /= classes.sum()
        similarity = np.zeros_like(self.photos)
        if len(self.directions):
            # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
            offset = make_descriptor(embedding.feature, embedding.mid_features) - self.centre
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


# JOINED from models/classifier/fit.py:
# The one function that fits a store's classifier. It is closed-form, and pure.


# The covariance is drawn towards a sphere: always a little, and more while there are few views.
LEAST_SHRINKAGE = 0.05
SPHERE_VIEWS = 300
# The centre is drawn towards zero, or two taught products would be exact opposites.
CENTRE_APPEARANCES = 5


@dataclass(frozen=True)
class Appearance:
    """One class of the recogniser."""

    products: tuple[str, ...]
    rows: Mapping[int, float]  # the backbone's own classes that show it, each with its claim from 0 to 1


def fit_classifier(
    appearances: Sequence[Appearance],
    produce_rows: Sequence[int],
    moments: Moments,
    shifts: Mapping[str, Floats] | None = None,
) -> Classifier:
    """`shifts` are what SGD has learned to add to the products' photos, summed over those photos."""
    claims = [(row, owner, claim) for owner, each in enumerate(appearances) for row, claim in each.rows.items()]
    rows, owners, shares = np.array(claims).reshape(-1, 3).T
    rows = rows.astype(np.int64)
    # Appearances that claim one class split it.
    shares = shares / np.maximum(1, np.bincount(rows, shares))[rows]

    taught = [[code for code in each.products if code in moments.photos] for each in appearances]
    photos = np.array([sum(moments.photos[code] for code in codes) for codes in taught], np.float32)
    centre, whitening, directions = _discriminant([codes for codes in taught if codes], moments, shifts or {})
    return Classifier(
        products=tuple(each.products for each in appearances),
        photos=photos,
        rows=rows,
        owners=owners.astype(np.int64),
        shares=shares.astype(np.float32),
        produce_rows=np.array(produce_rows, np.int64),
        centre=centre,
        whitening=whitening,
        directions=directions,
    )


def _discriminant(
    classes: list[list[str]], moments: Moments, shifts: Mapping[str, Floats]
) -> tuple[Floats, Floats, Floats]:
    """Shrinkage LDA: a space in which photos of one class scatter evenly, and the classes' directions in it."""
    if not classes or moments.scatter is None:
        return np.zeros(0, np.float32), np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32)
    # Products that are off sale still show how photos of one thing vary.
    others = sorted(moments.photos.keys() - {code for codes in classes for code in codes})
    groups = [*classes, *([code] for code in others)]
    sums = np.array([sum(moments.sums[code] for code in codes) for codes in groups], np.float32)
    views = VIEWS_PER_PHOTO * np.array([[sum(moments.photos[code] for code in codes)] for codes in groups], np.float32)
    means = sums / views

    within = moments.scatter.astype(np.float32)
    within -= means.T @ sums
    sphere = LEAST_SHRINKAGE + (1 - LEAST_SHRINKAGE) * SPHERE_VIEWS / (SPHERE_VIEWS + int(views.sum()))
    whitening = lda_whitening(within, sphere)

    means = means[: len(classes)]
    centre = means.sum(0) / (len(classes) + CENTRE_APPEARANCES)
    for mean, count, codes in zip(means, views, classes, strict=False):
        mean += VIEWS_PER_PHOTO * sum(shifts.get(code, 0) for code in codes) / count
    directions = (means - centre) @ whitening.T
    return centre, whitening, directions / np.linalg.norm(directions, axis=1, keepdims=True)


def lda_whitening(within: Floats, shrinkage: float) -> Floats:
    """Return the lower triangular W of shrinkage LDA, for which W.T @ W is the inverse of this covariance:

        (1 - shrinkage) * within / mean(diagonal(within)) + shrinkage * I

    `within` is the within-class scatter matrix, and is overwritten.
    """
    within *= (1 - shrinkage) * len(within) / max(np.trace(within), 1)
    within[np.diag_indices_from(within)] += shrinkage
    return _whitening(within)


def _whitening(covariance: Floats) -> Floats:
    """The inverse of its Cholesky factor, by halves. numpy's own calls use doubles and ignore the triangle."""
    half = len(covariance) // 2
    if half < 64:
        return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
    top = _whitening(covariance[:half, :half])
    link = covariance[half:, :half] @ top.T
    bottom = _whitening(covariance[half:, half:] - link @ link.T)
    whitening = np.zeros_like(covariance)
    whitening[:half, :half], whitening[half:, half:] = top, bottom
    whitening[half:, :half] = -bottom @ link @ top
    return whitening
