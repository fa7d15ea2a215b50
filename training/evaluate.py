"""Scores checkpoints on the pictures that SGD has not seen, and picks the best.

A checkpoint is run as the kiosk would run it alone: in ONNX Runtime, with a classifier fitted again on the fixed views.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import NamedTuple

import numpy as np

from models.backbone import Backbone, Embedding, Floats
from models.classifier.classifier import Classifier, fit_classifier
from models.classifier.descriptors import DESCRIPTOR_LENGTH, VIEWS_PER_PHOTO, Descriptors, Moments, make_descriptor
from models.classifier.scoring import is_in_doubt
from models.convnext import Branch
from models.recogniser import Recogniser
from models.training_record import CurvePoint, GateCheck, MetricCounter
from training.arrays import Arrays, collate
from training.data.activations import PretrainedContext, fixed_view, pooled_outputs, to_descriptors
from training.data.dataset import DataSplit, Photo, ProductPhoto, TrainJob
from training.distillation import Distillation
from training.progress import ProgressMeter, TrainPhase

TOP_K = 4  # the tiles that a shopper is offered
BAGGED_VIEW = VIEWS_PER_PHOTO - 1

Predictions = list[list[str]]  # the best classes for each photo, in order
RunBranch = Callable[[Arrays], Arrays]  # maps a view's activations to one branch's `feature` and `texture`


class HeldOutView(NamedTuple):
    """One of a photo's fixed views, and the class that it shows."""

    photo: Photo
    view_index: int
    truth: str


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A checkpoint's weights, with the outputs that are needed to score it."""

    weights: Mapping[str, Floats]  # only those that differ from the pretrained ones
    shifts: Floats  # of the mean of each class that has photos; zero unless the classifier was trained
    similarity_offset: float = 0  # for its `Classifier`
    descriptors: Descriptors  # of the fixed views of each trained photo
    # These have a row for each held-out view.
    features: Floats
    mid_features: Floats
    name_features: Floats  # by the branch that gives the logits

    def to_arrays(self) -> Arrays:
        """Return the content of a checkpoint's file. Names that begin with a slash are not weights."""
        return {
            "/shifts": self.shifts,
            "/similarity_offset": np.array([self.similarity_offset]),
            "/views": self.descriptors,
            "/features": self.features,
            "/textures": self.mid_features,
            "/name_features": self.name_features,
            **self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Candidate":
        return cls(
            weights={name: array for name, array in arrays.items() if not name.startswith("/")},
            shifts=arrays["/shifts"],
            similarity_offset=arrays["/similarity_offset"].item(),
            descriptors=arrays["/views"],
            features=arrays["/features"],
            mid_features=arrays["/textures"],
            name_features=arrays["/name_features"],
        )


@dataclass(frozen=True, kw_only=True)
class Scores:
    """How one recogniser does on the held-out views."""

    predictions: Predictions  # for the labelled held-out photos
    counter: MetricCounter  # of those, or else of the kinds of the unlabelled ones
    hits: dict[GateCheck, list[bool]]  # for each view, whether the first suggestion is of the right kind
    answered_alone: list[bool]  # for each photo as it is, whether it leaves no doubt for the second network


class Evaluator:
    """Makes candidates of one training's checkpoints, and scores them.

    `stage_cost` is the work of passing one view through the trained stages, in the meter's units.
    """

    def __init__(
        self,
        job: TrainJob,
        split: DataSplit,
        distillation: Distillation,
        pretrained: PretrainedContext,
        meter: ProgressMeter,
        stage_cost: float,
    ) -> None:
        self._job = job
        self._split = split
        self._pretrained = pretrained
        self._meter = meter
        self._stage_cost = stage_cost
        # The check of products without photos is taught all but the reserved kinds, or else nothing.
        reserved_photos = set(distillation.reserved)
        self._unreserved_rows = [
            row for row, photo in enumerate(split.trained) if reserved_photos and photo not in reserved_photos
        ]

        self._labelled = [HeldOutView(photo, 0, job.class_of(photo.product)) for photo in split.held_out]
        unlabelled = [HeldOutView(photo, 0, truth) for photo, truth in distillation.held_out_unlabelled]
        reserved = [HeldOutView(photo, 0, job.class_of(photo.product)) for photo in distillation.reserved]
        named = [view for view in self._labelled if job.appearance_of[view.truth].class_claims]
        checks = {
            GateCheck.BAGGED: [view._replace(view_index=BAGGED_VIEW) for view in self._labelled or unlabelled],
            GateCheck.WITHOUT_PHOTOS: reserved or named,  # a store with few kinds cannot spare one
            GateCheck.UNLABELLED: unlabelled,
        }
        self._checks = {check: views for check, views in checks.items() if views}
        self._views = list(dict.fromkeys([*self._labelled, *(view for views in checks.values() for view in views)]))
        self._plain_views = self._labelled + unlabelled

    def pretrained_candidate(self, descriptors: Descriptors) -> Candidate:
        """Return the candidate of iteration 0, given the pretrained network's descriptors of the trained photos."""
        return self._create_candidate({}, descriptors, self._build_branch({}, Branch.PHOTOS))

    def backbone_candidate(self, weights: Mapping[str, Floats], baseline: Candidate) -> Candidate:
        """Return the candidate whose trained stages have these weights. `baseline` is that of iteration 0."""
        run_photos = self._build_branch(weights, Branch.PHOTOS)
        descriptors = self._embed_photos(run_photos, self._split.trained, TrainPhase.EVALUATING)
        candidate = self._create_candidate(weights, descriptors, run_photos)
        # Training makes all goods more similar to the taught photos, which would push untaught products aside.
        rise = self._similarity_to_other_kinds(candidate) - self._similarity_to_other_kinds(baseline)
        return replace(candidate, similarity_offset=max(0.0, rise))

    def _similarity_to_other_kinds(self, candidate: Candidate) -> float:
        """Return the mean, over the held-out photos, of the highest similarity to the photos of another kind."""
        classifier = self.fit_recogniser(candidate).classifier
        kinds = np.array([self._job.kind_of(codes[0]) for codes in classifier.products])
        plain_views = set(self._plain_views)
        highest = []
        for view, feature, mid_features in zip(self._views, candidate.features, candidate.mid_features, strict=True):
            if view in plain_views:
                similarity = classifier.lda.similarity(make_descriptor(feature, mid_features))
                highest.append(similarity[kinds != self._job.kind_of(view.truth)].max(initial=0))
        return fmean(highest)

    def held_out_descriptors(self, weights: Mapping[str, Floats]) -> Descriptors:
        """Return the descriptors of the held-out photos' fixed views, by trained stages with these weights."""
        run_photos = self._build_branch(weights, Branch.PHOTOS)
        return self._embed_photos(run_photos, self._split.held_out, TrainPhase.EXPORTING)

    def fit_recogniser(self, candidate: Candidate, backbone: Backbone | None = None) -> Recogniser:
        """Return a recogniser that is taught the trained photos and no others.

        Without the candidate's own `backbone`, it can only rank embeddings that are given to it.
        """
        classifier = fit_trained(
            self._job, self._split.trained, candidate.descriptors, candidate.shifts, candidate.similarity_offset
        )
        return Recogniser(backbone or self._pretrained.backbone, classifier)

    def score(self, candidate: Candidate, recogniser: Recogniser | None = None) -> Scores:
        """Score a candidate's outputs with its own classifier, or with that of another recogniser on its network."""
        embeddings = self._pretrained.to_embeddings(candidate.features, candidate.mid_features, candidate.name_features)
        photos = [self._split.trained[row] for row in self._unreserved_rows]
        descriptors = candidate.descriptors[self._unreserved_rows]
        classifier = fit_trained(self._job, photos, descriptors, similarity_offset=candidate.similarity_offset)
        without_reserved = Recogniser(self._pretrained.backbone, classifier)
        return self._score_embeddings(recogniser or self.fit_recogniser(candidate), embeddings, without_reserved)

    def score_recogniser(self, recogniser: Recogniser) -> Scores:
        """Run a recogniser's whole network on the held-out views, and score it on the products that it is taught."""

        def embed(view: HeldOutView) -> Embedding:
            return recogniser.backbone.embed(fixed_view(view.photo.load(), view.view_index))

        return self._score_embeddings(recogniser, self._meter.map(TrainPhase.EVALUATING, embed, self._views))

    def _score_embeddings(
        self, recogniser: Recogniser, embeddings: Iterator[Embedding], without_reserved: Recogniser | None = None
    ) -> Scores:
        job = self._job
        by_name = set(self._checks.get(GateCheck.WITHOUT_PHOTOS, ()))
        taught = {}
        untaught = {}
        in_doubt = {}
        for view, embedding in zip(self._views, embeddings, strict=True):
            (taught[view],) = predict(job, recogniser, [embedding])
            in_doubt[view] = bool(is_in_doubt(recogniser.classifier.evidence(embedding)))
            if without_reserved and view in by_name:
                (untaught[view],) = predict(job, without_reserved, [embedding])

        hits = {}
        for check, views in self._checks.items():
            predicted = untaught if check is GateCheck.WITHOUT_PHOTOS else taught
            if predicted:  # without `without_reserved`, that check is left out
                hits[check] = [job.kind_of(predicted[view][0]) == job.kind_of(view.truth) for view in views]

        counter = MetricCounter()
        name_of = job.class_of if self._labelled else job.kind_of
        for view in self._labelled or self._plain_views:
            counter.add(name_of(view.truth), [name_of(name) for name in taught[view]])
        return Scores(
            predictions=[taught[view] for view in self._labelled],
            counter=counter,
            hits=hits,
            answered_alone=[not in_doubt[view] for view in self._plain_views],
        )

    def _create_candidate(
        self, weights: Mapping[str, Floats], descriptors: Descriptors, run_photos: RunBranch
    ) -> Candidate:
        run_names = self._build_branch(weights, Branch.NAMES)

        def embed(view: HeldOutView) -> Arrays:
            activations = self._pretrained.cache.one_view(view.photo, view.view_index)
            name_feature = run_names(activations)["feature"].copy()
            return pooled_outputs(run_photos(activations)) | {"name_feature": name_feature}

        outputs = collate(self._meter.map(TrainPhase.EVALUATING, embed, self._views, self._stage_cost))
        class_count = len(self._job.group_by_class(self._split.trained))
        return Candidate(
            weights=weights,
            shifts=np.zeros((class_count, DESCRIPTOR_LENGTH), np.float32),
            descriptors=descriptors,
            features=outputs["feature"],
            mid_features=outputs["texture"],
            name_features=outputs["name_feature"],
        )

    def _build_branch(self, weights: Mapping[str, Floats], branch: Branch) -> RunBranch:
        if not branch.has_own_weights(weights):
            return lambda activations: activations  # which hold the pretrained network's outputs
        stages = self._pretrained.graph.build_trained_stages(
            branch.select_weights({**self._pretrained.weights, **weights})
        )
        return lambda activations: stages(activations["inputs"])

    def _embed_photos(self, run_photos: RunBranch, photos: Sequence[ProductPhoto], phase: TrainPhase) -> Descriptors:
        """Return the descriptors of the photos' fixed views, from their cached activations."""

        def embed(photo: ProductPhoto) -> Descriptors:
            return to_descriptors([run_photos(view) for view in self._pretrained.cache.all_views(photo)])

        return stack_descriptors(self._meter.map(phase, embed, photos, VIEWS_PER_PHOTO * self._stage_cost))


def stack_descriptors(descriptors: Iterable[Descriptors]) -> Descriptors:
    """Return one array of the descriptors of some photos, or of none."""
    return np.array(list(descriptors), np.int8).reshape(-1, VIEWS_PER_PHOTO, DESCRIPTOR_LENGTH)


def class_rows(job: TrainJob, photos: Sequence[ProductPhoto]) -> dict[str, int]:
    """Return each product's row among the directions of a classifier that is taught these photos."""
    pictured = job.group_by_class(photos)
    classes = [appearance.products for appearance in job.appearances if appearance.products[0] in pictured]
    return {code: row for row, codes in enumerate(classes) for code in codes}


def fit_trained(
    job: TrainJob,
    photos: Sequence[ProductPhoto],
    descriptors: Descriptors,
    shifts: Floats | None = None,
    similarity_offset: float = 0,
) -> Classifier:
    """Return a classifier that is taught these photos. `shifts` has a row for each of their classes."""
    moments = Moments()
    moments.add([(photo.product, views) for photo, views in zip(photos, descriptors, strict=True)])
    summed_shifts = None
    if shifts is not None:
        row_of = class_rows(job, photos)
        summed_shifts = {code: count * shifts[row_of[code]] for code, count in moments.photos.items()}
    return fit_classifier(job.appearances, job.produce_rows, moments, summed_shifts, similarity_offset)


def predict(job: TrainJob, recogniser: Recogniser, embeddings: Iterable[Embedding]) -> Predictions:
    """Return the classes of the products that the recogniser would offer for each embedding."""
    predictions = []
    for embedding in embeddings:
        offered = recogniser.rank(embedding).ranking[:TOP_K]
        predictions.append([job.class_of(code) for code, _ in offered])
    return predictions


def to_curve_point(scores: Scores, iteration: int, loss: float | None) -> CurvePoint:
    checks = {check: fmean(hits) for check, hits in scores.hits.items()}
    return CurvePoint(iteration=iteration, loss=loss, checks=checks, **scores.counter.metrics().model_dump())


def best_checkpoint(curve: Sequence[CurvePoint]) -> CurvePoint:
    """Return the point after iteration 0 with the best sum of precision, recall and the checks' figures.

    Of equals it is the earliest, which has drifted least from what the pretrained network knows.
    """
    trained = [point for point in curve if point.iteration > 0]
    return max(trained, key=lambda point: round(point.precision + point.recall + sum(point.checks.values()), 9))
