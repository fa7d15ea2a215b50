"""The two formulas that turn a classifier's evidence into calibrated probabilities.

    P(appearance) = softmax(appearance_logits) * sigmoid(in_catalog_logit)

Their weights are fitted by benchmarks/calibrate.py. The last axis of an array runs over appearances. Axes before it,
if there are any, run over pictures.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 1e-6  # keeps logarithms finite
UNCLAIMED_OFFSET = 0.01  # is added to the unclaimed probability, so that a product of no kind always has a chance
UNKNOWN_SHARE = 0.001  # of the unclaimed probability, for all products with neither a kind nor photos together
BAG_THRESHOLD = 0.005  # goods are taken to be in a bag when plastic film is more probable than this


@dataclass(frozen=True, eq=False)
class Evidence:
    """What a classifier knows of a picture. "Classes" are the backbone's own, from ImageNet-22k."""

    p_classes: Array  # for each appearance, the probability of the classes that show its kind
    similarity: Array  # for each appearance, the cosine with the mean of its photos; 0 without photos
    p_produce: Array  # the probability of any class that is produce
    p_film: Array  # the probability of the classes of plastic film
    photos: Array  # how many each appearance has
    has_classes: Array  # whether each appearance has a kind with classes


@dataclass(frozen=True)
class RankingWeights:
    """The weights of `appearance_logits`, which says what each does."""

    untaught_prior: float = 1.46
    taught_prior: float = 1.0
    prior_decay: float = 1.62
    log_unclaimed_share: float = -1.61
    similarity_scale: float = 34.3
    half_trust_photos: float = 1.33
    few_photos_gain: float = 0.268
    max_similarity_scale: float = 13.0
    taught_offset: float = -3.92
    few_classes_penalty: float = 0.377


@dataclass(frozen=True)
class InCatalogWeights:
    """The weights of `in_catalog_logit`, which says what each does."""

    produce: float = 1.49
    catalog_classes: float = 1.07
    film: float = 1.75
    produce_offset: float = 5.84
    max_similarity_scale: float = 23.9
    taught_offset: float = -4.94


RANKING_WEIGHTS = RankingWeights()
IN_CATALOG_WEIGHTS = InCatalogWeights()


def appearance_logits(evidence: Evidence, weights: RankingWeights = RANKING_WEIGHTS) -> Array:
    """Return the log-odds of each appearance, given that the goods are one of them.

        logit     = (1 - trust) * untaught_prior * prior + trust * by_photos
        trust     = photos / (photos + half_trust_photos)
        by_photos = similarity_scale * similarity_gap
                    + max_similarity_scale * max_similarity + taught_offset
                    + taught_prior * exp(-prior_decay * max_similarity) * prior

    `prior` is what the backbone's own classes say, and `trust` moves the weight from it to the photos as they
    accumulate. The first line of `by_photos` orders the taught appearances among themselves. The second is the same
    for all of them: it lifts them above the untaught ones if the picture resembles any taught photo, and lowers them
    if not, so that neither group crowds out the other. The third lets the prior count for less as the picture is
    more like the taught photos.
    """
    prior = _log_prior(evidence, weights)
    similarity_gap, max_similarity = _adjust_similarity(evidence, weights)
    by_photos = (
        weights.similarity_scale * similarity_gap
        + weights.max_similarity_scale * max_similarity
        + weights.taught_offset
    )
    by_photos += weights.taught_prior * np.exp(-weights.prior_decay * max_similarity) * prior
    trust = evidence.photos / (evidence.photos + weights.half_trust_photos)
    return cast(Array, (1 - trust) * weights.untaught_prior * prior + trust * by_photos)


def in_catalog_logit(
    evidence: Evidence,
    weights: InCatalogWeights = IN_CATALOG_WEIGHTS,
    ranking_weights: RankingWeights = RANKING_WEIGHTS,
) -> Array:
    """Return the log-odds that the picture shows one of the store's products.

        logit      = log(exp(as_produce) + exp(as_taught))
        as_produce = produce * log(p_produce) + catalog_classes * log(sum(p_classes))
                     + film * log(1 + p_film / BAG_THRESHOLD) + produce_offset
        as_taught  = max_similarity_scale * max_similarity + taught_offset

    So it is enough to look like produce of the store's kinds, or like a taught photo. Film counts in favour, as a bag
    takes probability away from the goods in it.
    """
    as_produce = (
        weights.produce * np.log(evidence.p_produce + EPSILON)
        + weights.catalog_classes * np.log(evidence.p_classes.sum(-1, keepdims=True) + EPSILON)
        + weights.film * np.log1p(evidence.p_film / BAG_THRESHOLD)
        + weights.produce_offset
    )
    if not evidence.photos.any():
        return cast(Array, as_produce)
    _, max_similarity = _adjust_similarity(evidence, ranking_weights)
    as_taught = weights.max_similarity_scale * max_similarity + weights.taught_offset
    return cast(Array, np.logaddexp(as_produce, as_taught))


def _log_prior(evidence: Evidence, weights: RankingWeights) -> Array:
    """Return the log-probability of each appearance's classes, relative to the best one's.

    An appearance without classes gets a share of the probability that no other claims: exp(log_unclaimed_share) if it
    is taught, and otherwise an equal part of UNKNOWN_SHARE.
    """
    p_unclaimed = np.maximum(1 - evidence.p_classes.sum(-1, keepdims=True), 0)
    is_taught = evidence.photos > 0
    unknown_count = max(1, int(np.count_nonzero(~evidence.has_classes & ~is_taught)))
    unclaimed_share = np.where(is_taught, np.exp(weights.log_unclaimed_share), UNKNOWN_SHARE / unknown_count)
    unclaimed_share[evidence.has_classes] = 0
    prior = np.log(evidence.p_classes + unclaimed_share * (p_unclaimed + UNCLAIMED_OFFSET) + EPSILON)
    return cast(Array, prior - prior.max(-1, keepdims=True))


def _adjust_similarity(evidence: Evidence, weights: RankingWeights) -> tuple[Array, Array]:
    """Return each appearance's `similarity_gap` and the picture's `max_similarity`.

        adjusted       = similarity * (1 + few_photos_gain / photos)
        similarity_gap = adjusted - max(adjusted)
        max_similarity = max(adjusted) - few_classes_penalty / sqrt(number of taught appearances)

    The gain is there because the mean of few photos is noisy, and so less similar to anything. The penalty is there
    because, among few taught products, anything on the same platter seems similar.
    """
    adjusted = evidence.similarity * (1 + weights.few_photos_gain / np.maximum(evidence.photos, 1))
    best = adjusted.max(-1, keepdims=True)
    taught_count = max(1, int(np.count_nonzero(evidence.photos)))
    return adjusted - best, best - weights.few_classes_penalty / taught_count**0.5
