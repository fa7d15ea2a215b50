"""Finds two or more kinds of produce on one platter from their names alone, in the second network's regions.

Each region is compared with the text vector of every product. A region *rules out* a kind that fits it much worse
than its own best kind does. Goods that are merely hard to name make neighbouring regions disagree too, but by little.
So a platter is mixed only if two regions that do not overlap each rule out the other's kind.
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


class RegionKinds:
    """What each region of one picture shows. Its arrays run over regions, and then over the classifier's kinds."""

    def __init__(self, classifier: Classifier, texts: ImageTextClassifier, region_vectors: Floats) -> None:
        self._kinds = classifier.kinds
        # vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
        appearance_logits = WEIGHTS.text_scale * np.vecdot(region_vectors[:, None], texts.text_vectors)
        other_logits = WEIGHTS.text_scale * np.vecdot(region_vectors[:, None], texts.other_vectors)
        logits = reduce_by_kind(np.maximum, appearance_logits, classifier.kinds)
        log_totals = np.logaddexp.reduce(np.hstack([logits, other_logits]), axis=1, keepdims=True)
        self._probabilities: Array = np.exp(logits - log_totals)
        self._is_ruled_out: Array = logits < logits.max(1, keepdims=True) - RULED_OUT_MARGIN
        self._is_produce = reduce_by_kind(np.logical_or, classifier.has_classes, classifier.kinds)

    def detect(self, top_appearance: int) -> list[Detection]:
        """Return the kinds of produce that lie apart, the likeliest first, or nothing if there are not two.

        `top_appearance` is the best for the whole picture. Regions that it fits, as a salad's may, are one product.
        """
        best_kinds = self._probabilities.argmax(1)
        confidence = self._probabilities.max(1)
        is_clear = (confidence > MIN_PROBABILITY) & self._is_produce[best_kinds]
        rules_out_other = self._is_ruled_out[:, best_kinds]
        rules_out_top = self._is_ruled_out[:, self._kinds[top_appearance]]

        # For each pair of regions, whether they show different goods.
        are_different = rules_out_other & rules_out_other.T & ~_OVERLAPS
        are_different &= np.logical_and.outer(is_clear, is_clear)
        are_different &= np.logical_or.outer(rules_out_top, rules_out_top)

        chosen: list[int] = []
        for region in np.argsort(-confidence).tolist():
            if are_different[region].any() and are_different[region, chosen].all():
                chosen.append(region)
        return [self._detection(region, best_kinds[region]) for region in chosen]

    def _detection(self, region: int, kind: int) -> Detection:
        appearances = tuple(np.flatnonzero(self._kinds == kind).tolist())
        probabilities = self._probabilities[:, kind]
        # A cell counts by how surely all the regions around it show the kind. The power sharpens the heatmap.
        heatmap = (np.vecdot(REGION_HEATMAPS.T, probabilities) / REGION_HEATMAPS.sum(0)) ** 4
        return Detection(appearances, float(probabilities[region]), heatmap.astype(np.float32))
