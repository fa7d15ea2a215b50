"""Finds two or more kinds of produce on one platter from their names alone, in the second network's regions.

Each region is compared with the text vector of every product. A region *rules out* a kind that fits it much worse
than its own best kind does. Goods that are merely hard to name make neighbouring regions disagree too, but by little.
So a platter is mixed only if two regions that do not overlap each rule out the other's kind.

The regions also check what the trained head finds, and add to it the produce that it has no photos of.
"""

import numpy as np

from models.backbone import Floats
from models.classifier.classifier import Classifier
from models.classifier.image_text import ImageTextClassifier
from models.classifier.scoring import WEIGHTS, Array, reduce_by_kind
from models.heads.grid import GRID_SIZE, Detection
from models.siglip.regions import PATCHES_PER_SIDE, REGION_MASKS

MIN_PROBABILITY = 0.5  # of a region's best kind, among all kinds and other things
RULED_OUT_MARGIN = 8  # logits below the region's best kind

_PATCHES_PER_CELL = PATCHES_PER_SIDE // GRID_SIZE
_CELL_BLOCKS = REGION_MASKS.reshape(-1, GRID_SIZE, _PATCHES_PER_CELL, GRID_SIZE, _PATCHES_PER_CELL)
REGION_HEATMAPS = _CELL_BLOCKS.mean((2, 4), np.float32).reshape(len(REGION_MASKS), -1)
_OVERLAPS = REGION_MASKS @ REGION_MASKS.T  # for each pair of regions


def to_heatmap(probabilities: Array) -> Floats:
    """Turn a probability for each region into a heatmap."""
    # A cell counts by how surely all the regions around it show the goods. The power sharpens the heatmap.
    heatmap: Floats = (np.vecdot(REGION_HEATMAPS.T, probabilities) / REGION_HEATMAPS.sum(0)).astype(np.float32) ** 4
    return heatmap


class RegionKinds:
    """What each region of one picture shows. Its arrays run over regions, and then over the classifier's kinds."""

    def __init__(self, classifier: Classifier, texts: ImageTextClassifier, region_vectors: Floats) -> None:
        self._kinds = classifier.kinds
        # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
        appearance_logits = WEIGHTS.text_scale * np.vecdot(region_vectors[:, None], texts.text_vectors)
        other_logits = WEIGHTS.text_scale * np.vecdot(region_vectors[:, None], texts.other_vectors)
        logits = reduce_by_kind(np.maximum, appearance_logits, classifier.kinds)
        log_totals = np.logaddexp.reduce(np.hstack([logits, other_logits]), axis=1, keepdims=True)
        self._logits = logits
        self._probabilities: Array = np.exp(logits - log_totals)
        self._is_ruled_out: Array = logits < logits.max(1, keepdims=True) - RULED_OUT_MARGIN
        self._is_produce = reduce_by_kind(np.logical_or, classifier.has_classes, classifier.kinds)
        # For each region: its best kind, that kind's probability, and whether the region clearly shows produce.
        self._best_kinds = self._probabilities.argmax(1)
        self._confidence = self._probabilities.max(1)
        self._is_clear = (self._confidence > MIN_PROBABILITY) & self._is_produce[self._best_kinds]

    def detect(self, top_appearance: int) -> list[Detection]:
        """Return the kinds of produce that lie apart, the likeliest first, or nothing if there are not two.

        `top_appearance` is the best for the whole picture. Regions that it fits, as a salad's may, are one product.
        """
        rules_out_other = self._is_ruled_out[:, self._best_kinds]
        rules_out_top = self._is_ruled_out[:, self._kinds[top_appearance]]

        # For each pair of regions, whether they show different goods.
        are_different = rules_out_other & rules_out_other.T & ~_OVERLAPS
        are_different &= np.logical_and.outer(self._is_clear, self._is_clear)
        are_different &= np.logical_or.outer(rules_out_top, rules_out_top)

        chosen: list[int] = []
        for region in np.argsort(-self._confidence).tolist():
            if are_different[region].any() and are_different[region, chosen].all():
                chosen.append(region)
        return [self._detection(region) for region in chosen]

    def tell_apart(self, one: Detection, other: Detection) -> bool:
        """Return whether the place of each detection fits its own kind better than the other's.

        Goods of no known kind always pass, as their names may say nothing.
        """
        kinds = [self._kind_of(one), self._kind_of(other)]
        if not self._is_produce[kinds].all():
            return True
        return all(
            self._logits[self._region_of(detection), kinds].argmax() == index
            for index, detection in enumerate((one, other))
        )

    def detect_beside(self, detection: Detection) -> list[Detection]:
        """Return the likeliest produce that lies apart from a detection and is plainly something else, if any does."""
        place = self._region_of(detection)
        is_other = self._is_clear & ~_OVERLAPS[place]
        is_other &= self._is_ruled_out[:, self._kind_of(detection)] & self._is_ruled_out[place, self._best_kinds]
        if not is_other.any():
            return []
        return [self._detection(int(np.where(is_other, self._confidence, 0).argmax()))]

    def _kind_of(self, detection: Detection) -> int:
        return int(self._kinds[detection.appearances[0]])

    @staticmethod
    def _region_of(detection: Detection) -> int:
        """Return the region that holds most of a detection's heatmap."""
        return int(np.vecdot(REGION_HEATMAPS, detection.heatmap).argmax())

    def _detection(self, region: int) -> Detection:
        kind = self._best_kinds[region]
        appearances = tuple(np.flatnonzero(self._kinds == kind).tolist())
        return Detection(appearances, float(self._confidence[region]), to_heatmap(self._probabilities[:, kind]))
