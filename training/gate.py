"""The gate, which decides whether a trained model may go live.

The trained recogniser and the live one are scored on the same held-out photos, each without the second network. The
trained one fails if its top-1 is lower, if one product's top-4 falls far, if it loses in any `GateCheck`, or if some
photos' labels look random.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import fmean

import numpy as np

from models.classifier.descriptors import Descriptors
from models.training_record import (
    Comparison,
    Confusion,
    GateCheck,
    GateFailure,
    GateResult,
    MetricCounter,
    ProductResult,
    ProductScore,
)
from training.data.dataset import DataSplit, TrainJob, unit_features
from training.evaluate import Predictions, Scores

MAX_TOP4_DROP = 0.2  # of any one product
MIN_PHOTOS_FOR_DROP = 5  # held out; with fewer, a product's drop does not count

CHECK_FAILURES = {
    GateCheck.BAGGED: GateFailure.WORSE_IN_BAGS,
    GateCheck.WITHOUT_PHOTOS: GateFailure.WORSE_WITHOUT_PHOTOS,
    GateCheck.UNLABELLED: GateFailure.WORSE_ON_UNLABELLED,
}

# How many photos of one source are checked for random labels.
MIN_LABELS_CHECKED = 6
MAX_LABELS_CHECKED = 1000
SUFFICIENT_AGREEMENT = 0.9  # labels that agree this often with their neighbours' always pass

MAX_CONFUSIONS = 8
EXAMPLES_PER_CONFUSION = 3


def run_gate(
    job: TrainJob,
    split: DataSplit,
    *,
    trained: Scores,
    live: Scores,
    pretrained: Scores,
    live_name: str,
    descriptors: Mapping[str, Descriptors],
) -> GateResult:
    """Return the gate's result. `descriptors` are the pretrained network's, by photo ID."""
    failures = {}
    if sources := find_random_label_sources(job, split, descriptors):
        failures[GateFailure.RANDOM_LABELS] = tuple(sources)
    if split.held_out:
        failures |= find_regressions(trained.counter, live.counter)

    checks = {}
    for check, hits in trained.hits.items():
        # The live network may have been trained on the kinds that stand for products without photos.
        rival = pretrained if check is GateCheck.WITHOUT_PHOTOS else live
        checks[check] = _compare(rival.hits[check], hits)
        if is_loss(rival.hits[check], hits):
            failures[CHECK_FAILURES[check]] = ()

    products = []
    for name, photos in job.group_by_class(job.photos).items():
        score = _score(name, trained.counter, live.counter) if split.held_out else None
        products.append(ProductResult(codes=job.appearance_of[name].products, photos=len(photos), score=score))
    return GateResult(
        compared_with=live_name,
        held_out=trained.counter.photos.total(),
        live=live.counter.metrics(),
        trained=trained.counter.metrics(),
        products=tuple(products),
        confusions=_worst_confusions(job, split, trained.predictions),
        objections=failures,
        checks=checks,
        answered_alone=_compare(live.answered_alone, trained.answered_alone),
    )


def is_loss(hits_before: Sequence[bool], hits_after: Sequence[bool]) -> bool:
    """Return whether more pictures were lost than won, by over one standard error.

    Any change to a network moves a few close calls each way, so a smaller difference shows nothing.
    """
    changed = sum(before != after for before, after in zip(hits_before, hits_after, strict=True))
    return sum(hits_before) - sum(hits_after) > math.sqrt(changed)


def _compare(before: Sequence[bool], after: Sequence[bool]) -> Comparison:
    return Comparison(photos=len(after), before=fmean(before), after=fmean(after))


def find_regressions(trained: MetricCounter, live: MetricCounter) -> dict[GateFailure, tuple[str, ...]]:
    """Return the ways in which the trained recogniser is worse, each with the classes that it concerns."""
    failures: dict[GateFailure, tuple[str, ...]] = {}
    if trained.top1_hits.total() < live.top1_hits.total():
        failures[GateFailure.LOWER_TOP1] = ()
    dropped = []
    for name, photo_count in trained.photos.items():
        drop = (live.top4_hits[name] - trained.top4_hits[name]) / photo_count
        if photo_count >= MIN_PHOTOS_FOR_DROP and drop > MAX_TOP4_DROP:
            dropped.append(name)
    if dropped:
        failures[GateFailure.PRODUCT_FELL] = tuple(dropped)
    return failures


def find_random_label_sources(job: TrainJob, split: DataSplit, descriptors: Mapping[str, Descriptors]) -> list[str]:
    """Return the sources whose labels have nothing to do with their photos.

    Comparing two recognisers cannot show that: on such labels both only guess, and either may guess better. Instead
    each photo is compared with its nearest neighbour outside its own group. A source fails if their labels agree
    hardly more often than by chance.
    """
    photos = sorted([*split.trained, *split.held_out], key=lambda photo: photo.id)
    if not photos:
        return []
    features = unit_features(photos, descriptors)
    classes = np.array([job.class_of(photo.product) for photo in photos])
    groups = np.array([split.groups[photo.id] for photo in photos])
    class_sizes = Counter(classes)
    group_sizes = Counter(groups)

    rows_by_source: dict[str, list[int]] = defaultdict(list)
    for row, photo in enumerate(photos):
        class_has_other_groups = class_sizes[classes[row]] > group_sizes[groups[row]]
        if class_has_other_groups and len(rows_by_source[photo.source]) < MAX_LABELS_CHECKED:
            rows_by_source[photo.source].append(row)

    def chance_of_agreement(row: int) -> float:
        group_size = group_sizes[groups[row]]
        return (class_sizes[classes[row]] - group_size) / (len(photos) - group_size)

    def looks_random(rows: list[int]) -> bool:
        similarity = np.where(groups[rows, None] == groups, -1, features[rows] @ features.T)
        agreement = np.mean(classes[similarity.argmax(1)] == classes[rows])
        chance = fmean(map(chance_of_agreement, rows))
        standard_error = (chance * (1 - chance) / len(rows)) ** 0.5
        margin = max((1 - chance) / 4, 3 * standard_error)
        return bool(agreement < min(SUFFICIENT_AGREEMENT, chance + margin))

    return [source for source, rows in rows_by_source.items() if len(rows) >= MIN_LABELS_CHECKED and looks_random(rows)]


def _score(name: str, trained: MetricCounter, live: MetricCounter) -> ProductScore | None:
    """Return one class's metrics, or None if none of its photos was held out."""
    if not trained.photos[name]:
        return None
    return ProductScore(
        held_out=trained.photos[name],
        precision=trained.precision(name),
        recall=trained.recall(name),
        top4=trained.top4(name),
        live_recall=live.recall(name),
        live_top4=live.top4(name),
    )


def _worst_confusions(job: TrainJob, split: DataSplit, predictions: Predictions) -> tuple[Confusion, ...]:
    """Return the most frequent pairs of a true class and a wrong first prediction."""
    mistakes = defaultdict(list)
    for photo, predicted in zip(split.held_out, predictions, strict=True):
        truth = job.class_of(photo.product)
        if truth != predicted[0]:
            mistakes[truth, predicted[0]].append(photo.id)

    trained_photos = job.group_by_class(split.trained)
    confusions = []
    for (truth, guess), photo_ids in mistakes.items():
        examples = trained_photos.get(guess, [])[:EXAMPLES_PER_CONFUSION]
        example_ids = tuple(photo.id for photo in examples)
        confusions.append(Confusion(product=truth, taken_for=guess, photos=tuple(photo_ids), other_photos=example_ids))
    confusions.sort(key=lambda confusion: -len(confusion.photos))
    return tuple(confusions[:MAX_CONFUSIONS])
