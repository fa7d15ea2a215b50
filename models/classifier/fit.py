"""The one function that fits a store's classifier. It is closed-form, and pure."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone.session import Floats
from models.classifier.classifier import Classifier
from models.classifier.moments import Moments
from models.classifier.views import VIEWS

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


def fit(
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
    views = VIEWS * np.array([[sum(moments.photos[code] for code in codes)] for codes in groups], np.float32)
    means = sums / views

    within = moments.scatter.astype(np.float32)
    within -= means.T @ sums
    sphere = LEAST_SHRINKAGE + (1 - LEAST_SHRINKAGE) * SPHERE_VIEWS / (SPHERE_VIEWS + int(views.sum()))
    whitening = lda_whitening(within, sphere)

    means = means[: len(classes)]
    centre = means.sum(0) / (len(classes) + CENTRE_APPEARANCES)
    for mean, count, codes in zip(means, views, classes, strict=False):
        mean += VIEWS * sum(shifts.get(code, 0) for code in codes) / count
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
