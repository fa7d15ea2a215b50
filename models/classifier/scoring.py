"""The rule that mixes the backbone's own classes with a store's photos into calibrated probabilities.

The last axis of an array runs over appearances; axes before it, if any, over pictures.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

FLOOR = 1e-6
UNKNOWN_SHARE = 0.001  # of the unclaimed classes, among all products with neither kind nor photos
BAG_FILM = 0.005


@dataclass(frozen=True, eq=False)
class Evidence:
    mass: Array  # probability of each appearance's classes
    similarity: Array  # cosine with each appearance's photos; 0 without photos
    produce: Array  # probability of any produce class
    film: Array  # probability of plastic film
    photos: Array
    has_classes: Array


@dataclass(frozen=True)
class Mixing:
    """Fitted by benchmarks/calibrate.py."""

    untaught_prior: float = 1.46  # the weight of the classes' log-probability with no photos
    taught_prior: float = 1.0  # and with many
    familiar_prior_loss: float = 1.62  # which falls as the picture is more like those photos
    log_unclaimed: float = -1.61  # a taught product of no kind has this share of the classes that no other claims
    sharpness: float = 34.3
    half_trust_photos: float = 1.33
    few_photos_gain: float = 0.268  # the mean of few photos is noisy, and so less similar to anything
    familiar_gain: float = 13.0
    familiar_offset: float = -3.92
    few_classes_loss: float = 0.377  # among few taught products, anything on the same platter seems similar


@dataclass(frozen=True)
class Belonging:
    """Fitted by benchmarks/calibrate.py."""

    produce: float = 1.49
    ours: float = 1.07
    film: float = 1.75
    offset: float = 5.84
    familiar: float = 23.9
    familiar_offset: float = -4.94


MIXING, BELONGING = Mixing(), Belonging()


def scores(evidence: Evidence, mixing: Mixing = MIXING) -> Array:
    """Log-odds of each appearance, given that the goods are one of them."""
    photos = evidence.photos
    unclaimed = np.maximum(1 - evidence.mass.sum(-1, keepdims=True), 0)
    kindless = ~evidence.has_classes
    unknown = max(1, int(np.count_nonzero(kindless & (photos == 0))))
    may_claim = kindless * np.where(photos, np.exp(mixing.log_unclaimed), UNKNOWN_SHARE / unknown)
    prior = np.log(evidence.mass + may_claim * (unclaimed + 0.01) + FLOOR)
    prior -= prior.max(-1, keepdims=True)

    similarity, familiarity = _similarity(evidence, mixing)
    # Taught products are ranked by their photos. As a group they go before the untaught ones only as
    # far as the picture is like anything taught, so that neither group crowds out the other.
    by_photos = mixing.sharpness * similarity + mixing.familiar_gain * familiarity + mixing.familiar_offset
    by_photos += mixing.taught_prior * np.exp(-mixing.familiar_prior_loss * familiarity) * prior
    trust = photos / (photos + mixing.half_trust_photos)
    return cast(Array, (1 - trust) * mixing.untaught_prior * prior + trust * by_photos)


def belonging(evidence: Evidence, weights: Belonging = BELONGING, mixing: Mixing = MIXING) -> Array:
    """Log-odds that the picture shows one of the products: by being produce, or like the photos."""
    as_produce = (
        weights.produce * np.log(evidence.produce + FLOOR)
        + weights.ours * np.log(evidence.mass.sum(-1, keepdims=True) + FLOOR)
        + weights.film * np.log1p(evidence.film / BAG_FILM)  # film takes probability from the goods in it
        + weights.offset
    )
    if not evidence.photos.any():
        return cast(Array, as_produce)
    as_taught = weights.familiar * _similarity(evidence, mixing)[1] + weights.familiar_offset
    return cast(Array, np.logaddexp(as_produce, as_taught))


def _similarity(evidence: Evidence, mixing: Mixing) -> tuple[Array, Array]:
    """Each appearance's similarity less the best one's, and how familiar the picture is."""
    photos = evidence.photos
    similarity = evidence.similarity * (1 + mixing.few_photos_gain / np.maximum(photos, 1))
    best = similarity.max(-1, keepdims=True)
    return similarity - best, best - mixing.few_classes_loss / max(1, int(np.count_nonzero(photos))) ** 0.5
