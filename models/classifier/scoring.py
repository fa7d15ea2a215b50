"""The formula that turns the networks' evidence into calibrated probabilities: first of the kind, then of the variety.

    P(appearance) = softmax(kind scores, and the score of other things) * softmax(variety scores within the kind)

    kind score    = max over its varieties of (faded name + match(0)) + count_exponent * log(number of varieties)
    variety score = variety_name_weight * faded name + match(margin) + (1 if it has photos)
    faded name    = name / (1 + fade * match(0))
    match(margin) = softplus(match_scale * (resemblance - margin)), or 0 without photos

`name` is what the appearance's name says of the picture: 0 for the best, and negative for the others. `resemblance`
is how much more the picture is like the appearance's photos than unrelated goods would be. Siblings resemble
each other more than that, so `margin` is variety_margin while the kind has a variety without photos, and else 0.

A match is never negative, and both scores rise with it. So photos, however poor, can only raise their product among
its untaught siblings, and its kind among the untaught kinds. `fade` lets a good match make up for a misleading
name, and is much larger for a product of no known kind, whose name may say nothing.

The weights are fitted by benchmarks/calibrate.py. The last axis of an array runs over appearances. Axes before it,
if there are any, run over pictures.
"""

from dataclasses import dataclass
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

EPSILON = 1e-6  # keeps logarithms finite
BAG_THRESHOLD = 0.005  # goods are taken to be in a bag when plastic film is more probable than this
# The backbone is in doubt unless its best appearance is this probable: in a store without photos, where it is often
# sure and wrong, and in one that is fully taught. Between them, it goes by the share of taught appearances.
MIN_UNTAUGHT_PROBABILITY = 0.999
MIN_TAUGHT_PROBABILITY = 0.9


@dataclass(frozen=True, eq=False)
class ImageTextEvidence:
    """What the second network knows of a picture."""

    cosines: Array  # with each appearance's text vector
    other_cosines: Array  # with the text vector of each of the other things that may lie on a platter
    is_taught: Array  # whether it has seen photos of each appearance
    similarity: Array  # to each appearance's photos


@dataclass(frozen=True, eq=False)
class Evidence:
    """What is known of a picture. "Classes" are the backbone's own, from ImageNet-22k."""

    kinds: Array  # the number of each appearance's kind
    has_classes: Array  # whether each appearance claims any
    p_classes: Array  # for each appearance, the probability of the classes that it claims
    p_produce: Array  # the probability of any class that is produce
    p_film: Array  # the probability of the classes of plastic film
    is_taught: Array  # whether each appearance has photos
    similarity: Array  # to each appearance's photos
    image_text: ImageTextEvidence | None = None  # if the second network was run


@dataclass(frozen=True)
class ScoringWeights:
    """The constants of the formula."""

    text_scale: float = 115
    class_weight: float = 0.744
    class_weight_alone: float = 1.12  # without the second network
    log_other_share: float = -5.63  # of the classes that are not produce, for each thing that is not
    other_bias: float = 0.856
    count_exponent: float = 0.5
    backbone_baseline: float = 0.593  # the similarity of unrelated goods while one appearance is taught
    baseline_decay: float = 0.347  # the power of the number of taught appearances by which that falls
    image_text_baseline: float = 0.609  # the similarity of unrelated goods
    match_scale: float = 25.3
    fade: float = 0.25
    kindless_fade: float = 20.1
    variety_margin: float = 0.436  # a sibling resembles a variety's photos by this much
    variety_name_weight: float = 2.1


WEIGHTS = ScoringWeights()


def log_probabilities(evidence: Evidence, weights: ScoringWeights = WEIGHTS) -> Array:
    """Return the log-probability of each appearance. What their probabilities lack to 1 is that of other things."""
    names, other_score = _score_names(evidence, weights)
    resemblance = _resemblance(evidence, weights)

    def match(margin: Array | float) -> Array:
        return np.where(evidence.is_taught, np.logaddexp(0, weights.match_scale * (resemblance - margin)), 0)

    kinds = evidence.kinds
    kind_match = match(0)
    fade = np.where(evidence.has_classes, weights.fade, weights.kindless_fade)
    faded_names = names / (1 + fade * kind_match)

    kind_scores = reduce_by_kind(np.maximum, faded_names + kind_match, kinds)
    kind_scores += weights.count_exponent * np.log(np.bincount(kinds))
    log_p_kinds = kind_scores - np.logaddexp(_log_sum_exp(kind_scores), other_score)

    has_untaught_variety = reduce_by_kind(np.logical_or, ~evidence.is_taught, kinds)[kinds]
    margins = np.where(has_untaught_variety, weights.variety_margin, 0)
    variety_scores = weights.variety_name_weight * faded_names + match(margins)
    variety_scores[..., evidence.is_taught] += 1  # among varieties that look the same, the taught one comes first
    log_p_varieties = variety_scores - reduce_by_kind(np.logaddexp, variety_scores, kinds)[..., kinds]
    return cast(Array, log_p_kinds[..., kinds] + log_p_varieties)


def is_in_doubt(evidence: Evidence, weights: ScoringWeights = WEIGHTS) -> Array:
    """Return whether the backbone's evidence leaves enough doubt for the second network to be run."""
    required = np.interp(evidence.is_taught.mean(), [0, 1], [MIN_UNTAUGHT_PROBABILITY, MIN_TAUGHT_PROBABILITY])
    return cast(Array, np.exp(log_probabilities(evidence, weights).max(-1)) < required)


def _score_names(evidence: Evidence, weights: ScoringWeights) -> tuple[Array, Array]:
    """Return each appearance's `name`, and the score of other things, both less the best appearance's.

        name = text_scale * cosine with its text vector + class_weight * log(probability of its classes)

    Other things, and products without classes, get a share of the classes that are not produce. That share falls in
    a bag, which takes probability away from the goods in it.
    """
    p_other = np.exp(weights.log_other_share) * np.maximum(1 - evidence.p_produce, 0)
    p_other = p_other / (1 + evidence.p_film / BAG_THRESHOLD)
    if texts := evidence.image_text:
        p_classes = np.where(evidence.has_classes, evidence.p_classes, p_other)
        names = weights.text_scale * texts.cosines + weights.class_weight * np.log(p_classes + EPSILON)
        other_score = _log_sum_exp(weights.text_scale * texts.other_cosines)
        other_score += weights.class_weight * np.log(p_other + EPSILON)
    else:
        names = weights.class_weight_alone * np.log(evidence.p_classes + EPSILON)
        other_score = weights.class_weight_alone * np.log(p_other + EPSILON)
    best = names.max(-1, keepdims=True)
    return names - best, other_score + weights.other_bias - best


def _resemblance(evidence: Evidence, weights: ScoringWeights) -> Array:
    """Return each appearance's similarity less its baseline, as the mean of the networks that have seen its photos.

    Among few taught appearances, the backbone finds anything on the same platter similar. Its baseline therefore
    falls with their number.
    """
    taught_count = max(1, int(np.count_nonzero(evidence.is_taught)))
    by_backbone: Array = evidence.similarity - weights.backbone_baseline / taught_count**weights.baseline_decay
    if not evidence.image_text:
        return by_backbone
    by_image_text = evidence.image_text.similarity - weights.image_text_baseline
    return np.where(evidence.image_text.is_taught, (by_backbone + by_image_text) / 2, by_backbone)


def reduce_by_kind(operation: np.ufunc, scores: Array, kinds: Array) -> Array:
    """Combine the scores of each kind's varieties into one."""
    order = np.argsort(kinds, kind="stable")
    starts = np.flatnonzero(np.diff(kinds[order], prepend=-1))
    return operation.reduceat(scores[..., order], starts, axis=-1)


def _log_sum_exp(scores: Array) -> Array:
    best = scores.max(-1, keepdims=True)
    return cast(Array, best + np.log(np.exp(scores - best).sum(-1, keepdims=True)))
