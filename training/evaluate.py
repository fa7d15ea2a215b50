"""Scores checkpoints on the held-out photos, and picks the best by macro precision and recall.

A checkpoint is run as the kiosk would run it: in ONNX Runtime, with a classifier fitted again on the fixed views.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from models.backbone import Backbone, Embedding, Floats, parallel_map
from models.classifier.classifier import fit_classifier
from models.classifier.descriptors import VIEWS_PER_PHOTO, Descriptors, Moments
from models.recogniser import Recogniser
from models.training_record import CurvePoint, MetricCounter
from training.arrays import Arrays, collate
from training.data.activations import FC_BIAS, FC_WEIGHT, PretrainedContext, Subgraph, to_descriptors
from training.data.dataset import DataSplit, ProductPhoto, TrainJob
from training.progress import ProgressMeter, TrainPhase

TOP_K = 4  # the tiles that a shopper is offered
RIDGE_PENALTY = 100.0
LOGITS_CHUNK_SIZE = 256  # photos at a time, as the pretrained network has some 22,000 classes

Predictions = list[list[str]]  # the best classes for each photo, in order


@dataclass(frozen=True, kw_only=True)
class Candidate:
    """A checkpoint's weights, with the outputs that are needed to score it."""

    weights: Mapping[str, Floats]  # only those that differ from the pretrained ones
    shifts: Floats  # of the mean of each class that has photos; zero unless the classifier was trained
    descriptors: Descriptors  # of the fixed views of each trained photo
    features: Floats  # of each held-out photo
    mid_features: Floats  # of each held-out photo

    def to_arrays(self) -> Arrays:
        """Return the content of a checkpoint's file. Names that begin with a slash are not weights."""
        return {
            "/shifts": self.shifts,
            "/views": self.descriptors,
            "/features": self.features,
            "/textures": self.mid_features,
            **self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> "Candidate":
        return cls(
            weights={name: array for name, array in arrays.items() if not name.startswith("/")},
            shifts=arrays["/shifts"],
            descriptors=arrays["/views"],
            features=arrays["/features"],
            mid_features=arrays["/textures"],
        )


class Evaluator:
    """Makes candidates of one training's checkpoints, and scores them.

    `stage_cost` is the work of passing one view through the trained stages, in the meter's units.
    """

    def __init__(
        self, job: TrainJob, split: DataSplit, pretrained: PretrainedContext, meter: ProgressMeter, stage_cost: float
    ) -> None:
        self._job = job
        self._split = split
        self._pretrained = pretrained
        self._meter = meter
        self._stage_cost = stage_cost
        trained_classes = job.group_by_class(split.trained)
        # The products of each class that has trained photos, in the order of the classifier's directions.
        self.classes = [
            appearance.products for appearance in job.appearances if appearance.products[0] in trained_classes
        ]
        self.class_row = {code: row for row, codes in enumerate(self.classes) for code in codes}

    def pretrained_candidate(self, descriptors: Mapping[str, Descriptors]) -> Candidate:
        """Return the candidate of iteration 0, given the pretrained network's descriptors by photo ID."""
        features = []
        mid_features = []
        for view in parallel_map(self._pretrained.cache.one_view, self._split.held_out):
            features.append(view["feature"].copy())  # a copy lets go of the photo's other activations
            mid_features.append(view["texture"].copy())
        trained = np.stack([descriptors[photo.id] for photo in self._split.trained])
        return Candidate(
            weights={},
            shifts=self._zero_shifts(trained),
            descriptors=trained,
            features=np.stack(features),
            mid_features=np.stack(mid_features),
        )

    def backbone_candidate(self, weights: Mapping[str, Floats]) -> Candidate:
        """Return the candidate whose trained stages have these weights."""
        stages = self._build_stages(weights)

        def embed(photo: ProductPhoto) -> Arrays:
            return stages(self._pretrained.cache.one_view(photo)["inputs"])

        trained = self._embed_views(stages, self._split.trained, TrainPhase.EVALUATING)
        held_out = collate(self._meter.map(TrainPhase.EVALUATING, embed, self._split.held_out, self._stage_cost))
        classes = refit_pretrained_classes(
            self._pretrained.weights,
            before=np.concatenate(trained["pretrained_features"]),
            after=np.concatenate(trained["features"]),
        )
        return Candidate(
            weights={**weights, **classes},
            shifts=self._zero_shifts(trained["descriptors"]),
            descriptors=trained["descriptors"],
            features=held_out["feature"],
            mid_features=held_out["texture"],
        )

    def held_out_descriptors(self, weights: Mapping[str, Floats]) -> Descriptors:
        """Return the descriptors of the held-out photos' fixed views, by trained stages with these weights."""
        return self._embed_views(self._build_stages(weights), self._split.held_out, TrainPhase.EXPORTING)["descriptors"]

    def fit_recogniser(self, candidate: Candidate, backbone: Backbone | None = None) -> Recogniser:
        """Return a recogniser that is taught the trained photos and no others.

        Without the candidate's own `backbone`, it can only rank embeddings that are given to it.
        """
        products = [photo.product for photo in self._split.trained]
        moments = Moments()
        moments.add(list(zip(products, candidate.descriptors, strict=True)))
        shifts = {code: count * candidate.shifts[self.class_row[code]] for code, count in moments.photos.items()}
        classifier = fit_classifier(self._job.appearances, self._job.produce_rows, moments, shifts)
        return Recogniser(backbone or self._pretrained.backbone, classifier)

    def score(self, candidate: Candidate, iteration: int, loss: float | None) -> CurvePoint:
        """Return the candidate's point on the training curve."""
        predictions = predict(self._job, self.fit_recogniser(candidate), self._held_out_embeddings(candidate))
        metrics = count_hits(self._job, self._split.held_out, predictions).metrics()
        return CurvePoint(iteration=iteration, loss=loss, **metrics.model_dump())

    def _zero_shifts(self, descriptors: Descriptors) -> Floats:
        return np.zeros((len(self.classes), descriptors.shape[-1]), np.float32)

    def _build_stages(self, weights: Mapping[str, Floats]) -> Subgraph:
        return self._pretrained.graph.build_trained_stages({**self._pretrained.weights, **weights})

    def _embed_views(self, stages: Subgraph, photos: Sequence[ProductPhoto], phase: TrainPhase) -> Arrays:
        """Run the trained stages on the cached activations of the photos' fixed views."""

        def embed(photo: ProductPhoto) -> Arrays:
            cached = self._pretrained.cache.all_views(photo)
            outputs = [stages(view["inputs"]) for view in cached]
            return {
                "descriptors": to_descriptors(outputs),
                "pretrained_features": np.stack([view["feature"] for view in cached]),
                "features": np.stack([output["feature"] for output in outputs]),
            }

        return collate(self._meter.map(phase, embed, photos, VIEWS_PER_PHOTO * self._stage_cost))

    def _held_out_embeddings(self, candidate: Candidate) -> Iterator[Embedding]:
        weights = {**self._pretrained.weights, **candidate.weights}
        for start in range(0, len(candidate.features), LOGITS_CHUNK_SIZE):
            chunk = slice(start, start + LOGITS_CHUNK_SIZE)
            logits = candidate.features[chunk] @ weights[FC_WEIGHT].T + weights[FC_BIAS]
            yield from map(Embedding, candidate.features[chunk], candidate.mid_features[chunk], logits)


def predict(job: TrainJob, recogniser: Recogniser, embeddings: Iterable[Embedding]) -> Predictions:
    """Return the classes of the products that the recogniser would offer for each embedding."""
    predictions = []
    for embedding in embeddings:
        offered = recogniser.rank(embedding).ranking[:TOP_K]
        predictions.append([job.class_of(code) for code, _ in offered])
    return predictions


def count_hits(job: TrainJob, photos: Sequence[ProductPhoto], predictions: Predictions) -> MetricCounter:
    """Count the hits and misses of each class."""
    counter = MetricCounter()
    for photo, predicted in zip(photos, predictions, strict=True):
        counter.add(job.class_of(photo.product), predicted)
    return counter


def best_checkpoint(curve: Sequence[CurvePoint]) -> CurvePoint:
    """Return the point after iteration 0 with the best sum of precision and recall.

    Of equals it is the earliest, which has drifted least from what the pretrained network knows.
    """
    trained = [point for point in curve if point.iteration > 0]
    return max(trained, key=lambda point: np.round(point.precision + point.recall, 9))


def refit_pretrained_classes(weights: Mapping[str, Floats], before: Floats, after: Floats) -> dict[str, Floats]:
    """Return weights that keep the pretrained network's own classes working on features that SGD has moved.

    Products without photos depend on those classes. `before` and `after` are the features of the same views. A ridge
    regression, drawn towards the identity, maps `after` back to `before`, and is folded into the classes' weights.
    """
    identity = np.eye(after.shape[1], dtype=np.float32)
    centred = after - after.mean(0)
    residual = before - before.mean(0) - centred
    mapping = identity + np.linalg.solve(centred.T @ centred + RIDGE_PENALTY * identity, centred.T @ residual)
    offset = before.mean(0) - after.mean(0) @ mapping
    return {
        FC_WEIGHT: weights[FC_WEIGHT] @ mapping.T,
        FC_BIAS: weights[FC_BIAS] + weights[FC_WEIGHT] @ offset,
    }
