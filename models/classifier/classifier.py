"""A store's classifier, and the closed-form fit that makes one.

It draws two kinds of evidence from a picture:

- By name. Each appearance claims some of the backbone's 21,841 ImageNet classes, and gets their probability.
- By photos. Shrinkage LDA gives a space in which the photos of each appearance scatter evenly. The similarity is the
  cosine, in that space, between the picture's descriptor and the mean of the appearance's photos.

`scoring` turns the evidence into probabilities.
"""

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

# The covariance is shrunk towards the identity: always a little, and halfway further at this many views.
MIN_SHRINKAGE = 0.05
HALF_SHRINKAGE_VIEWS = 300
# The centre is drawn towards zero, as if by this many more appearances. Else two products would be exact opposites.
CENTRE_PSEUDO_COUNT = 5

_WHITENING_BAND = 128  # rows of the whitening that are multiplied at a time
_MIN_CHOLESKY_BLOCK = 64


@dataclass(frozen=True)
class Appearance:
    """One class of the recogniser: a product, or several that look the same."""

    products: tuple[str, ...]  # their codes
    class_claims: Mapping[int, float]  # the backbone's classes that show it, each with a claim from 0 to 1


@dataclass(frozen=True, eq=False)
class Classifier:
    """A fitted classifier. The fields' names are the tensors' names in its cached file."""

    products: tuple[tuple[str, ...], ...]  # the product codes of each appearance
    photos: Floats  # how many each appearance has

    # A sparse matrix: the appearance owners[i] gets shares[i] of the probability of the backbone's class rows[i].
    rows: NDArray[np.int64]
    owners: NDArray[np.int64]
    shares: Floats
    produce_rows: NDArray[np.int64]  # every class that is produce, on sale here or not

    # The LDA space, in which a descriptor d lies at whitening @ (d - centre).
    centre: Floats
    whitening: Floats  # lower triangular
    directions: Floats  # a unit vector for each appearance that has photos

    @cached_property
    def known_products(self) -> frozenset[str]:
        """The products that it can recognise, by their classes or by photos."""
        known: set[str] = set()
        for appearance in np.flatnonzero(self.has_classes | (self.photos > 0)):
            known.update(self.products[appearance])
        return frozenset(known)

    @cached_property
    def has_classes(self) -> NDArray[np.bool_]:
        """Whether each appearance claims any of the backbone's classes."""
        return np.bincount(self.owners, minlength=len(self.products)) > 0

    @cached_property
    def families(self) -> NDArray[np.int64]:
        """A number for each appearance, shared by those that claim the same classes, as varieties of one kind do."""
        # Connected components: the lowest number spreads from appearances to classes and back, until nothing changes.
        families = np.arange(len(self.products))
        while True:
            previous = families.copy()
            family_of_row = np.full(self.rows.max(initial=0) + 1, len(families))
            np.minimum.at(family_of_row, self.rows, families[self.owners])
            np.minimum.at(families, self.owners, family_of_row[self.rows])
            if (families == previous).all():
                return families

    def same_appearance(self, product: str) -> tuple[str, ...]:
        """Return the products that look like this one, itself among them. There are none if it is not on sale."""
        return next((codes for codes in self.products if product in codes), ())

    def evidence(self, embedding: Embedding) -> Evidence:
        """Return what the backbone's classes and the taught photos say of a picture."""
        probabilities = np.exp(embedding.logits - embedding.logits.max())
        probabilities /= probabilities.sum()
        similarity = np.zeros_like(self.photos)
        if len(self.directions):
            whitened = self._whiten(make_descriptor(embedding.feature, embedding.mid_features) - self.centre)
            similarity[self.photos > 0] = np.vecdot(self.directions, whitened) / np.linalg.norm(whitened)
        return Evidence(
            p_classes=np.bincount(self.owners, probabilities[self.rows] * self.shares, len(self.products)),
            similarity=similarity,
            p_produce=probabilities[self.produce_rows].sum(keepdims=True),
            p_film=probabilities[FILM_ROWS].sum(keepdims=True),
            photos=self.photos,
            has_classes=self.has_classes,
        )

    def _whiten(self, vector: Floats) -> Floats:
        """Return `whitening @ vector`, band by band, so as to skip the zeros above the diagonal."""
        bands = []
        for start in range(0, len(vector), _WHITENING_BAND):
            end = start + _WHITENING_BAND
            # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
            bands.append(np.vecdot(self.whitening[start:end, :end], vector[:end]))
        return np.concatenate(bands)

    def save(self, path: Path, fingerprint: str) -> bool:
        """Save it to a cache, with the fingerprint of what it was fitted to. Return whether that worked."""
        tensors = {field.name: getattr(self, field.name) for field in fields(self) if field.name != "products"}
        metadata = {"stamp": fingerprint, "products": json.dumps(self.products)}
        return write_cached(path, save(tensors, metadata))

    @classmethod
    def load(cls, path: Path) -> "tuple[Classifier, str] | None":
        """Return the saved classifier and its fingerprint, or None if the file is missing or damaged."""
        if not is_intact(path):
            return None
        with safe_open(path, "numpy") as file:
            metadata = file.metadata()
            names = file.keys()
            tensors = {name: file.get_tensor(name) for name in names}
        products = tuple(tuple(codes) for codes in json.loads(metadata["products"]))
        return cls(products, **tensors), metadata["stamp"]


def fit_classifier(
    appearances: Sequence[Appearance],
    produce_rows: Sequence[int],
    moments: Moments,
    shifts: Mapping[str, Floats] | None = None,
) -> Classifier:
    """Fit a classifier to the running sums of a store's photos. This is a pure function.

    `shifts` are what SGD has learned to add to each product's descriptors, summed over the product's photos.
    """
    claims = []
    for owner, appearance in enumerate(appearances):
        claims += [(row, owner, claim) for row, claim in appearance.class_claims.items()]
    rows, owners, shares = np.array(claims).reshape(-1, 3).T
    rows = rows.astype(np.int64)
    # Appearances that claim one class split it.
    shares = shares / np.maximum(1, np.bincount(rows, shares))[rows]

    photo_counts = []
    taught_groups = []
    for appearance in appearances:
        taught = [code for code in appearance.products if code in moments.photos]
        photo_counts.append(moments.count_photos(taught))
        if taught:
            taught_groups.append(taught)
    centre, whitening, directions = _fit_lda(taught_groups, moments, shifts or {})
    return Classifier(
        products=tuple(appearance.products for appearance in appearances),
        photos=np.array(photo_counts, np.float32),
        rows=rows,
        owners=owners.astype(np.int64),
        shares=shares.astype(np.float32),
        produce_rows=np.array(produce_rows, np.int64),
        centre=centre,
        whitening=whitening,
        directions=directions,
    )


def _fit_lda(classes: list[list[str]], moments: Moments, shifts: Mapping[str, Floats]) -> tuple[Floats, Floats, Floats]:
    """Return the `centre`, `whitening` and `directions` for classes that are each a list of product codes.

    within    = sum over views of (view - class mean)(view - class mean)ᵀ
    shrinkage = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + views)
    centre    = sum of the class means / (classes + CENTRE_PSEUDO_COUNT)
    direction = whitening @ (class mean + mean shift - centre), scaled to length 1
    """
    if not classes or moments.scatter is None:
        return np.zeros(0, np.float32), np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32)
    # Products that are off sale are no class, but their photos still show how those of one product vary.
    off_sale = sorted(set(moments.photos).difference(*classes))
    groups = classes + [[code] for code in off_sale]
    sums = np.array([moments.sum_views(codes) for codes in groups], np.float32)
    view_counts = VIEWS_PER_PHOTO * np.array([[moments.count_photos(codes)] for codes in groups], np.float32)
    means = sums / view_counts

    within = moments.scatter.astype(np.float32)
    within -= means.T @ sums
    total_views = int(view_counts.sum())
    shrinkage = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + total_views)
    whitening = lda_whitening(within, shrinkage)

    means = means[: len(classes)]
    centre = means.sum(0) / (len(classes) + CENTRE_PSEUDO_COUNT)
    for index, codes in enumerate(classes):
        total_shift = sum(shifts.get(code, 0) for code in codes)
        means[index] += VIEWS_PER_PHOTO * total_shift / view_counts[index]
    directions = (means - centre) @ whitening.T
    return centre, whitening, directions / np.linalg.norm(directions, axis=1, keepdims=True)


def lda_whitening(within: Floats, shrinkage: float) -> Floats:
    """Return the lower triangular W of shrinkage LDA, for which W.T @ W is the inverse of this covariance:

        (1 - shrinkage) * within / mean(diagonal(within)) + shrinkage * I

    `within` is the within-class scatter matrix, and is overwritten.
    """
    within *= (1 - shrinkage) * len(within) / max(np.trace(within), 1)
    within[np.diag_indices_from(within)] += shrinkage
    return _inverse_cholesky(within)


def _inverse_cholesky(covariance: Floats) -> Floats:
    """Return the inverse of a matrix's Cholesky factor.

    It recurses on halves, as numpy's own calls would use doubles and ignore that the factor is triangular.
    """
    half = len(covariance) // 2
    if half < _MIN_CHOLESKY_BLOCK:
        return np.linalg.inv(np.linalg.cholesky(covariance)).astype(np.float32)
    top_left = _inverse_cholesky(covariance[:half, :half])
    off_diagonal = covariance[half:, :half] @ top_left.T  # of the factor itself
    schur_complement = covariance[half:, half:] - off_diagonal @ off_diagonal.T
    bottom_right = _inverse_cholesky(schur_complement)
    inverse = np.zeros_like(covariance)
    inverse[:half, :half] = top_left
    inverse[half:, half:] = bottom_right
    inverse[half:, :half] = -bottom_right @ off_diagonal @ top_left
    return inverse
