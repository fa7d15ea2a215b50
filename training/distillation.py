"""Gives each photo the targets of SGD, by asking the teacher: both networks together, as a kiosk runs them.

The teacher sees a photo once, as it is. The backbone is then trained to give the same answer for harder views of it.
A photo has two targets, one for each `Branch` of the backbone:

    kinds     the probability of each kind, and last of anything that the backbone's own classes cannot name
    classes   the probability of each appearance that has photos

Only unlabelled photos have `kinds`, as only they are sure to show this shop's platter and bags. Labelled ones may come
from a phone or a supplier. Training the names on such photos costs 14 points of top-1 in real bags.

Two sets of photos are kept from SGD for the gate. One is a fifth of the unlabelled photos. The other is all photos of
a few *reserved* kinds, which stand for the products that have no photos.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.backbone import Floats, parallel_map
from models.classifier.classifier import Classifier
from models.classifier.descriptors import DESCRIPTOR_SCALE, Descriptors, Moments, round_to_bytes
from models.classifier.image_text import fit_image_text, required_texts
from models.classifier.scoring import Evidence, log_probabilities, reduce_by_kind
from models.convnext import Branch
from training.arrays import Arrays, collate
from training.config import Layers
from training.data.activations import PretrainedContext, pooled_outputs
from training.data.dataset import HELD_OUT_SHARE, DataSplit, Photo, ProductPhoto, TrainJob, UnlabelledPhoto
from training.progress import ProgressMeter, TrainPhase

TEACHER_COST = 3  # of one photo, in the progress meter's units
LABEL_SHARE = 0.5  # of a labelled photo's targets; the rest is the teacher's answer
# A kiosk's probabilities are too sharp to show which classes resemble a labelled photo, so this softens them.
SIMILARITY_SCALE = 15
# The reserved kinds have at most these shares of the labelled photos, and of their kinds.
MAX_RESERVED_PHOTOS = 0.1
MAX_RESERVED_KINDS = 0.25


@dataclass(frozen=True, kw_only=True)
class Distillation:
    """The photos that SGD trains on, with their targets, and those that are kept from it."""

    photos: Sequence[Photo]
    targets: Arrays  # a row for each photo
    branches: Sequence[Branch] = ()  # those that are trained
    held_out_unlabelled: Sequence[tuple[UnlabelledPhoto, str]] = ()  # each with the class that the teacher gives it
    reserved: Sequence[ProductPhoto] = ()


def labels_as_targets(split: DataSplit, classifier: Classifier) -> Distillation:
    """Return the labelled photos with their labels alone, for training the classifier."""
    is_label = np.array([_is_label(classifier, photo) for photo in split.trained], np.float32)
    return Distillation(photos=split.trained, targets={"classes": is_label[:, classifier.lda.photos > 0]})


def ask_teacher(
    job: TrainJob,
    split: DataSplit,
    classifier: Classifier,
    layers: Layers,
    pretrained: PretrainedContext,
    meter: ProgressMeter,
) -> Distillation:
    """Return the photos and targets for training the backbone. `classifier` is taught the split's trained photos."""
    photos: list[Photo] = [*split.trained, *job.unlabelled_photos]
    targets = []
    classes = []
    for photo, evidence in zip(photos, _collect_evidence(job, photos, classifier, pretrained, meter), strict=True):
        if isinstance(photo, ProductPhoto):
            targets.append(_labelled_targets(classifier, photo, evidence))
            classes.append(job.class_of(photo.product))
        else:
            probabilities = np.exp(log_probabilities(evidence))
            targets.append(_unlabelled_targets(classifier, probabilities))
            classes.append(_likeliest_class(classifier, probabilities))

    kinds = [job.kind_of(name) for name in classes]
    reserved_kinds = choose_reserved_kinds(job, split, Counter(kinds))
    held_out_rows = _hold_out_unlabelled(photos, kinds)
    rows = [row for row, kind in enumerate(kinds) if kind not in reserved_kinds and row not in held_out_rows]
    unlabelled = enumerate(job.unlabelled_photos, len(split.trained))
    return Distillation(
        photos=[photos[row] for row in rows],
        targets=collate(targets[row] for row in rows),
        branches=_choose_branches(job, layers),
        held_out_unlabelled=[(photo, classes[row]) for row, photo in unlabelled if row in held_out_rows],
        reserved=[photo for photo in (*split.trained, *split.held_out) if job.kind_of(photo.product) in reserved_kinds],
    )


def _choose_branches(job: TrainJob, layers: Layers) -> list[Branch]:
    """Return the branches that have photos to learn from, or both if they must follow a stage that they share."""
    has_photos = {Branch.NAMES: job.unlabelled_photos, Branch.PHOTOS: job.photos}
    return [branch for branch in Branch if has_photos[branch] or layers.stages > 1]


def choose_reserved_kinds(job: TrainJob, split: DataSplit, photos_by_kind: Counter[str]) -> set[str]:
    """Return the rarest kinds that have labelled photos, and that the backbone knows by name. They lose the least."""
    labelled = Counter(job.kind_of(photo.product) for photo in split.trained)
    named = {appearance.kind for appearance in job.appearances if appearance.class_claims}
    rarest_first = sorted(named & labelled.keys(), key=lambda kind: (photos_by_kind[kind], kind))
    reserved: set[str] = set()
    photo_count = 0
    for kind in rarest_first[: int(MAX_RESERVED_KINDS * len(labelled))]:
        photo_count += labelled[kind]
        if photo_count > MAX_RESERVED_PHOTOS * labelled.total():
            break
        reserved.add(kind)
    return reserved


def _hold_out_unlabelled(photos: Sequence[Photo], kinds: Sequence[str]) -> set[int]:
    """Return the rows of the latest unlabelled photos of each kind, which are the least like the rest."""
    rows_by_kind = defaultdict(list)
    for row, photo in enumerate(photos):
        if isinstance(photo, UnlabelledPhoto):
            rows_by_kind[kinds[row]].append(row)
    held_out: set[int] = set()
    for rows in rows_by_kind.values():
        count = int(HELD_OUT_SHARE * len(rows))
        held_out.update(rows[len(rows) - count :])
    return held_out


def _collect_evidence(
    job: TrainJob, photos: Sequence[Photo], classifier: Classifier, pretrained: PretrainedContext, meter: ProgressMeter
) -> Iterator[Evidence]:
    """Yield both networks' evidence for each photo. The second is taught the labelled ones, as the backbone is."""
    descriptors = _teacher_descriptors(job, photos, meter)
    moments = Moments(views_per_photo=1)
    moments.add([(photo.product, descriptors[photo.id]) for photo in photos if isinstance(photo, ProductPhoto)])
    text_vectors = job.teacher.load_text_vectors(required_texts(classifier, job.teacher.kind_names))
    image_text = fit_image_text(classifier, job.teacher.kind_names, text_vectors, moments)

    outputs = collate(parallel_map(lambda photo: pooled_outputs(pretrained.cache.one_view(photo)), photos))
    embeddings = pretrained.to_embeddings(outputs["feature"], outputs["texture"], name_features=outputs["feature"])
    for photo, embedding in zip(photos, embeddings, strict=True):
        image_vector = descriptors[photo.id][0].astype(np.float32) / DESCRIPTOR_SCALE
        yield replace(classifier.evidence(embedding), image_text=image_text.evidence(image_vector))


def _teacher_descriptors(job: TrainJob, photos: Sequence[Photo], meter: ProgressMeter) -> dict[str, Descriptors]:
    """Return the second network's descriptors by photo ID."""

    def embed(photo: Photo) -> Descriptors:
        return round_to_bytes(job.teacher.encoder.embed(photo.load()))[np.newaxis]

    descriptors = dict(job.teacher.load_cached_descriptors())
    missing = [photo for photo in photos if photo.id not in descriptors]
    meter.add_remaining(TEACHER_COST * len(missing))
    for photo, descriptor in zip(missing, meter.map(TrainPhase.EMBEDDING, embed, missing, TEACHER_COST), strict=True):
        descriptors[photo.id] = descriptor
    return descriptors


def _labelled_targets(classifier: Classifier, photo: ProductPhoto, evidence: Evidence) -> Arrays:
    """Mix a photo's label with the classes whose photos the teacher finds it like."""
    assert evidence.image_text
    similarity = (evidence.similarity + evidence.image_text.similarity) / 2
    odds = np.exp(SIMILARITY_SCALE * similarity) * evidence.is_taught
    probabilities = LABEL_SHARE * _is_label(classifier, photo) + (1 - LABEL_SHARE) * odds / odds.sum()
    return {
        "kinds": np.zeros(classifier.kinds.max() + 2, np.float32),
        "classes": probabilities[classifier.lda.photos > 0].astype(np.float32),
    }


def _unlabelled_targets(classifier: Classifier, probabilities: Floats) -> Arrays:
    """Turn the teacher's probability of each appearance into a photo's targets."""
    p_kinds = reduce_by_kind(np.add, probabilities * classifier.has_classes, classifier.kinds)
    return {
        "kinds": np.append(p_kinds, max(0, 1 - p_kinds.sum())).astype(np.float32),
        "classes": probabilities[classifier.lda.photos > 0].astype(np.float32),
    }


def _is_label(classifier: Classifier, photo: ProductPhoto) -> Floats:
    """Return 1 for the photo's appearance, and 0 for the others."""
    return np.array([photo.product in codes for codes in classifier.products], np.float32)


def _likeliest_class(classifier: Classifier, probabilities: Floats) -> str:
    """Return the likeliest class of the likeliest kind."""
    best_kind = np.bincount(classifier.kinds, probabilities).argmax()
    best = np.where(classifier.kinds == best_kind, probabilities, -1).argmax()
    return classifier.products[best][0]
