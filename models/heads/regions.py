"""Two kinds of produce on one platter, without training: the backbone's own classifier, on nine windows of its grid."""

from contextlib import suppress
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.backbone.session import Floats
from models.cache import cache_folder, caching, is_intact
from models.classifier.classifier import Classifier
from models.heads.maps import SIDE
from models.heads.mixed import Found
from models.versions import GRAPH, ModelVersion

LEAST, LEAST_PRODUCE = 0.65, 0.05
RIVALS = 128  # of the whole picture's classes; they stand in for all 21,841
_STARTS = np.array(list(product((0, 2, 4), repeat=2)))
_PLACES = np.indices((SIDE, SIDE)).reshape(2, -1).T
_WINDOWS = ((_STARTS[:, None] <= _PLACES) & (_STARTS[:, None] + 3 > _PLACES)).all(-1).astype(np.float32)
_ARE_APART = _WINDOWS @ _WINDOWS.T == 0


def classes_file(version: ModelVersion) -> Path:
    return cache_folder() / f"{version.key}.classes.npy"


class Regions:
    def __init__(self, version: ModelVersion, classifier: Classifier) -> None:
        self._classes = _classes(version)
        self._rows, first = np.unique(classifier.rows, return_index=True)
        self._own = self._classes[self._rows].astype(np.float32)
        self._families, self._family_of_row = np.unique(
            classifier.families[classifier.owners[first]], return_inverse=True
        )
        self._members = classifier.families
        self._has_classes = np.isin(np.arange(len(classifier.products)), classifier.owners)
        produce = np.union1d(classifier.produce_rows, self._rows)
        self._produce = produce, self._classes[produce].astype(np.float32)

    def find(self, grid: Floats, logits: Floats) -> list[Found]:
        if len(self._families) < 2:
            return []
        probabilities = self._probabilities(_WINDOWS, grid, logits, self._rows, self._own)
        shares = np.stack([np.bincount(self._family_of_row, each) for each in probabilities])
        best, sureness = shares.argmax(1), shares.max(1)
        windows: list[int] = []
        for window in np.argsort(-sureness).tolist():
            if sureness[window] > LEAST and all(best[window] != best[w] and _ARE_APART[window, w] for w in windows):
                windows.append(window)
        return [
            Found(
                tuple(np.flatnonzero(self._members == self._families[best[each]]).tolist()),
                float(sureness[each]),
                np.einsum("w,wp->p", shares[:, best[each]] ** 2, _WINDOWS) ** 2,
            )
            for each in windows
        ]

    def denies(self, found: Found, grid: Floats, logits: Floats) -> bool:
        """Whether it is said to be produce, where the backbone sees none: a head may have learned a plate."""
        if not self._has_classes[found.appearances[0]]:
            return False
        return bool(self._probabilities(found.weights[None], grid, logits, *self._produce).sum() < LEAST_PRODUCE)

    def _probabilities(
        self, maps: Floats, grid: Floats, logits: Floats, rows: NDArray[np.int64], own: Floats
    ) -> Floats:
        """Of these classes, under each map."""
        # einsum, not @: BLAS's threads would go on spinning, and slow the next frame.
        pooled = np.einsum("wp,pc->wc", maps, grid.reshape(SIDE * SIDE, -1))
        pooled = (pooled - pooled.mean(1, keepdims=True)) / pooled.std(1, keepdims=True)
        rivals = np.setdiff1d(np.argpartition(-logits, RIVALS)[:RIVALS], rows, assume_unique=True)
        parts = own, self._classes[rivals].astype(np.float32)
        scores = np.hstack([np.vecdot(pooled[:, None], each[:, :-1]) + each[:, -1] for each in parts])
        odds = np.exp(scores - scores.max(1, keepdims=True))
        probabilities: Floats = odds[:, : len(rows)] / odds.sum(1, keepdims=True)
        return probabilities


def _classes(version: ModelVersion) -> NDArray[np.float16]:
    """Return a row a class, with its bias last and the final norm's scale folded in."""
    path = classes_file(version)
    if is_intact(path):
        # Not memory-mapped: later damage would change the answers, and a cut would kill the process.
        classes: NDArray[np.float16] = np.load(path)
        return classes

    import onnx

    graph = onnx.load(version.file(GRAPH)).graph
    constants = {constant.name: constant for constant in graph.initializer}
    nodes = {node.name: node for node in graph.node}
    scale, shift, rows, biases = (
        onnx.numpy_helper.to_array(constants[name])
        for node in ("head.norm", "head.fc", "head.fc.add")
        for name in nodes[node].input[1:]
    )
    classes = np.column_stack([rows.T * scale, shift @ rows + biases]).astype(np.float16, order="C")
    with suppress(OSError), caching(path) as draft, draft.open("wb") as file:
        np.save(file, classes)
    return classes
