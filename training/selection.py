"""Scores each stop's candidate on the held-out photos, and keeps the best by macro precision and recall."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from models.backbone.session import Backbone, Embedding, Floats
from models.classifier.fit import fit
from models.classifier.moments import Moments
from models.recogniser import Recogniser
from models.record import Point
from training.candidates import Candidate
from training.data.split import by_class
from training.gate import tally_of, tiles_for
from training.job import Job, Split
from training.prior import BIASES, ROWS


class Examiner:
    def __init__(self, job: Job, split: Split, pretrained: Backbone, weights: Mapping[str, Floats]) -> None:
        self._job, self._split, self._pretrained = job, split, pretrained
        self._weights = weights
        taught = by_class(job, split.trained)
        self.classes = [each.products for each in job.appearances if each.products[0] in taught]
        self._row_of = {code: row for row, codes in enumerate(self.classes) for code in codes}

    def row_of(self, product: str) -> int | None:
        """Among the classifier's directions."""
        return self._row_of.get(product)

    def recogniser(self, candidate: Candidate, backbone: Backbone | None = None) -> Recogniser:
        """Taught the trained photos, and no others."""
        moments = Moments()
        moments.add([(photo.product, each) for photo, each in zip(self._split.trained, candidate.views, strict=True)])
        summed = {code: count * candidate.shifts[self._row_of[code]] for code, count in moments.photos.items()}
        classifier = fit(self._job.appearances, self._job.produce_rows, moments, summed)
        return Recogniser(backbone or self._pretrained, classifier)

    def point(self, candidate: Candidate, iteration: int, loss: float | None) -> Point:
        tiles = tiles_for(self._job, self.recogniser(candidate), self._embeddings(candidate))
        return Point(iteration=iteration, loss=loss, **tally_of(self._job, self._split, tiles).figures().model_dump())

    def _embeddings(self, candidate: Candidate) -> Iterable[Embedding]:
        weights = {**self._weights, **candidate.weights}
        for start in range(0, len(candidate.features), 256):
            features, textures = candidate.features[start : start + 256], candidate.textures[start : start + 256]
            yield from map(Embedding, features, textures, features @ weights[ROWS].T + weights[BIASES])


def best(curve: Sequence[Point]) -> Point:
    """Of equals the earliest, which has strayed least from what the pretrained network knows."""
    return max((each for each in curve if each.iteration), key=lambda each: np.round(each.precision + each.recall, 9))
