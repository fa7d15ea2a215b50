"""Shrinkage LDA, fitted in closed form to the running sums of a store's photos.

It gives a space in which the photos of each appearance scatter evenly. A picture's *similarity* to an appearance is
the cosine, in that space, between its descriptor and the mean of the appearance's photos.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone import Floats
from models.classifier.descriptors import Descriptors, Moments

# The covariance is shrunk towards the identity: always a little, and halfway further at this many views.
MIN_SHRINKAGE = 0.05
HALF_SHRINKAGE_VIEWS = 300
# The centre is drawn towards zero, as if by this many more appearances. Else two products would be exact opposites.
CENTRE_PSEUDO_COUNT = 5

_WHITENING_BAND = 128  # rows of the whitening that are multiplied at a time
_MIN_CHOLESKY_BLOCK = 64


@dataclass(frozen=True, eq=False)
class Lda:
    """A fitted LDA space, in which a descriptor d lies at whitening @ (d - centre)."""

    photos: Floats  # how many each appearance has
    centre: Floats
    whitening: Floats  # lower triangular
    directions: Floats  # a unit vector for each appearance that has photos

    def similarity(self, descriptor: Descriptors | Floats) -> Floats:
        """Return the descriptor's similarity to each appearance. It is 0 for those without photos."""
        similarity = np.zeros_like(self.photos)
        if len(self.directions):
            whitened = self._whiten(descriptor - self.centre)
            similarity[self.photos > 0] = np.vecdot(self.directions, whitened) / np.linalg.norm(whitened)
        return similarity

    def _whiten(self, vector: Floats) -> Floats:
        """Return `whitening @ vector`, band by band, so as to skip the zeros above the diagonal."""
        bands = []
        for start in range(0, len(vector), _WHITENING_BAND):
            end = start + _WHITENING_BAND
            # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
            bands.append(np.vecdot(self.whitening[start:end, :end], vector[:end]))
        return np.concatenate(bands)


def fit_lda(
    appearances: Sequence[Sequence[str]],
    moments: Moments,
    shifts: Mapping[str, Floats] | None = None,
    projection: Floats | None = None,
) -> Lda:
    """Fit the space for appearances that are each a list of product codes.

        within    = sum over views of (view - class mean)(view - class mean)ᵀ
        shrinkage = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + views)
        centre    = sum of the class means / (classes + CENTRE_PSEUDO_COUNT)
        direction = whitening @ (class mean + mean shift - centre), scaled to length 1

    `shifts` are what SGD has learned to add to each product's descriptors, summed over the product's photos. With a
    `projection`, the space is that of `projection @ descriptor`.
    """
    taught = [[code for code in codes if code in moments.photos] for codes in appearances]
    photos = np.array([moments.count_photos(codes) for codes in taught], np.float32)
    classes = [codes for codes in taught if codes]
    if not classes or moments.scatter is None:
        return Lda(photos, np.zeros(0, np.float32), np.zeros((0, 0), np.float32), np.zeros((0, 0), np.float32))

    # Products that are off sale are no class, but their photos still show how those of one product vary.
    off_sale = sorted(set(moments.photos).difference(*classes))
    groups = classes + [[code] for code in off_sale]
    sums = np.array([moments.sum_views(codes) for codes in groups], np.float64)
    photo_counts = np.array([[moments.count_photos(codes)] for codes in groups])
    view_counts = moments.views_per_photo * photo_counts
    # In doubles, as the difference is zero where each product has one view.
    within = (moments.scatter - (sums / view_counts).T @ sums).astype(np.float32)
    means = (sums / view_counts)[: len(classes)].astype(np.float32)
    if projection is not None:
        within = projection @ within @ projection.T
        means = means @ projection.T

    total_views = int(view_counts.sum())
    shrinkage = MIN_SHRINKAGE + (1 - MIN_SHRINKAGE) * HALF_SHRINKAGE_VIEWS / (HALF_SHRINKAGE_VIEWS + total_views)
    whitening = lda_whitening(within, shrinkage)
    centre = means.sum(0) / (len(classes) + CENTRE_PSEUDO_COUNT)
    if shifts:
        for index, codes in enumerate(classes):
            means[index] += sum(shifts.get(code, 0) for code in codes) / photo_counts[index]
    directions = (means - centre) @ whitening.T
    return Lda(photos, centre, whitening, directions / np.linalg.norm(directions, axis=1, keepdims=True))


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
