"""Finds two or more kinds of goods on one platter.

`MixedDetector` runs the trained SSGRL head, and knows only the goods that it was trained on. `WindowDetector` needs no
training: it runs the backbone's own classifier on nine windows of the grid. `Recogniser` combines the two.
"""

import threading
import weakref
import zlib
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.backbone import Floats
from models.cache import cache_folder, create_cached, is_intact
from models.classifier.classifier import Classifier
from models.heads.grid import CELL_COLUMNS, CELL_ROWS, GRID_SIZE, HeadSession, centroid, sigmoid
from models.training_record import MultiLabelHeadsRecord
from models.versions import GRAPH_FILE, ModelVersion


@dataclass(frozen=True, eq=False)
class Detection:
    """One kind of goods, found somewhere on the platter."""

    appearances: tuple[int, ...]  # it is one of these
    probability: float
    heatmap: Floats


# With the trained head

MAX_CANDIDATE_LABELS = 8
# Two labels lie apart if they share less attention than this, and their centroids are this far apart.
MAX_SHARED_ATTENTION = 0.1
MIN_CENTROID_DISTANCE = 0.25  # of the platter's width


class MixedDetector:
    """The mixed-platter head, with its labels matched to a classifier's appearances."""

    def __init__(
        self, session: HeadSession, record: MultiLabelHeadsRecord, classifier: Classifier, codes: Collection[str]
    ) -> None:
        """`codes` are the products that mean the same goods in this store as in the record."""
        self._session = session
        self._threshold = record.warns_above
        appearance_of_product: dict[str, int] = {}
        for appearance, products in enumerate(classifier.products):
            appearance_of_product |= {code: appearance for code in products if code in codes}
        self._appearances_of_label = []
        trained: list[int] = []
        for label in record.labels:
            appearances = {appearance_of_product[code] for code in label.codes if code in appearance_of_product}
            self._appearances_of_label.append(tuple(appearances))
            trained += appearances
        # For each appearance, whether the head has learned it or another variety of its kind.
        self.is_trained_on = np.isin(classifier.families, classifier.families[trained])

    def detect(self, grid: Floats) -> list[Detection]:
        """Return the goods that the head finds, the likeliest first."""
        outputs = self._session(grid)
        return [
            Detection(self._appearances_of_label[label], probability, outputs["attention"][label])
            for label, probability in suppress_overlaps(outputs["logits"], outputs["attention"])
            if probability > self._threshold and self._appearances_of_label[label]
        ]


def suppress_overlaps(logits: Floats, attention: Floats) -> list[tuple[int, float]]:
    """Return labels and their probabilities, the best first, after non-maximum suppression.

    Two labels on one spot are two guesses at the same goods, so only the better one is kept.
    """
    labels: list[int] = []
    for label in np.argsort(-logits)[:MAX_CANDIDATE_LABELS].tolist():
        if all(_lie_apart(attention[label], attention[other]) for other in labels):
            labels.append(label)
    return list(zip(labels, sigmoid(logits[labels]).tolist(), strict=True))


def _lie_apart(heatmap: Floats, other: Floats) -> bool:
    return bool(
        np.minimum(heatmap, other).sum() < MAX_SHARED_ATTENTION
        and np.linalg.norm(centroid(heatmap) - centroid(other)) >= MIN_CENTROID_DISTANCE
    )


# Without training

MIN_WINDOW_PROBABILITY = 0.65
MIN_PRODUCE_PROBABILITY = 0.05
RIVAL_CLASSES = 128  # the whole picture's best classes, which stand in for all 21,841 in a window's softmax
WINDOW_SIZE = 3  # cells
WINDOW_STRIDE = 2


def _window_masks() -> Floats:
    """Return a heatmap for each window, with 1 in the window's cells and 0 elsewhere."""
    starts = range(0, GRID_SIZE - WINDOW_SIZE + 1, WINDOW_STRIDE)
    masks = []
    for top, left in product(starts, repeat=2):
        in_rows = np.isin(CELL_ROWS, range(top, top + WINDOW_SIZE))
        in_columns = np.isin(CELL_COLUMNS, range(left, left + WINDOW_SIZE))
        masks.append(in_rows & in_columns)
    return np.array(masks, np.float32)


_WINDOWS = _window_masks()
_ARE_DISJOINT = _WINDOWS @ _WINDOWS.T == 0  # for each pair of windows


class WindowDetector:
    """Finds kinds of produce by the backbone's own classes, in windows of its grid.

    It tells families apart, not varieties: see `Classifier.families`.
    """

    def __init__(self, version: ModelVersion, classifier: Classifier) -> None:
        self._classifier = classifier
        self._class_weights = _ClassWeights(version)
        self._catalog_rows, first_claims = np.unique(classifier.rows, return_index=True)
        self._catalog_weights = self._class_weights.read(self._catalog_rows)
        self._produce_rows = np.union1d(classifier.produce_rows, self._catalog_rows)
        self._produce_weights = self._class_weights.read(self._produce_rows)
        family_of_row = classifier.families[classifier.owners[first_claims]]
        self._families, self._family_index_of_row = np.unique(family_of_row, return_inverse=True)

    def detect(self, grid: Floats, logits: Floats) -> list[Detection]:
        """Return the families that are clearly seen in windows that do not overlap, the likeliest first."""
        if len(self._families) < 2:
            return []
        p_classes = self._classify(_WINDOWS, grid, logits, self._catalog_rows, self._catalog_weights)
        p_families = np.stack([np.bincount(self._family_index_of_row, p_window) for p_window in p_classes])
        best_family = p_families.argmax(1)
        confidence = p_families.max(1)

        chosen_windows: list[int] = []
        detections = []
        for window in np.argsort(-confidence).tolist():
            family = best_family[window]
            is_new = all(family != best_family[other] and _ARE_DISJOINT[window, other] for other in chosen_windows)
            if confidence[window] > MIN_WINDOW_PROBABILITY and is_new:
                chosen_windows.append(window)
                appearances = np.flatnonzero(self._classifier.families == self._families[family])
                # Squaring sharpens the heatmap.
                heatmap = np.einsum("w,wp->p", p_families[:, family] ** 2, _WINDOWS) ** 2
                detections.append(Detection(tuple(appearances.tolist()), float(confidence[window]), heatmap))
        return detections

    def contradicts(self, detection: Detection, grid: Floats, logits: Floats) -> bool:
        """Return whether a head found produce where the backbone sees none. The head may have learned a plate."""
        if not self._classifier.has_classes[detection.appearances[0]]:
            return False
        p_produce = self._classify(detection.heatmap[None], grid, logits, self._produce_rows, self._produce_weights)
        return bool(p_produce.sum() < MIN_PRODUCE_PROBABILITY)

    def _classify(
        self, heatmaps: Floats, grid: Floats, logits: Floats, rows: NDArray[np.int64], weights: Floats
    ) -> Floats:
        """Return the probabilities of the classes in `rows`, with the grid pooled under each heatmap."""
        # einsum and vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
        pooled = np.einsum("wp,pc->wc", heatmaps, grid.reshape(GRID_SIZE**2, -1))
        pooled = (pooled - pooled.mean(1, keepdims=True)) / pooled.std(1, keepdims=True)

        def apply(class_weights: Floats) -> Floats:
            matrix = class_weights[:, :-1]
            biases = class_weights[:, -1]
            class_logits: Floats = np.vecdot(pooled[:, None], matrix) + biases
            return class_logits

        best_rows = np.argpartition(-logits, RIVAL_CLASSES)[:RIVAL_CLASSES]
        rival_rows = np.setdiff1d(best_rows, rows, assume_unique=True)
        scores = np.hstack([apply(weights), apply(self._class_weights.read(rival_rows))])
        odds = np.exp(scores - scores.max(1, keepdims=True))
        probabilities: Floats = odds[:, : len(rows)] / odds.sum(1, keepdims=True)
        return probabilities


def class_weights_path(version: ModelVersion) -> Path:
    """Return the cached file of the backbone's own classifier."""
    return cache_folder() / f"{version.cache_key}.classes.npy"


class _ClassWeights:
    """The backbone's own classifier: a row for each class, with the final norm's scale folded in and the bias last.

    The rows take 34 MB and a frame needs few of them, so they are read from a cached file when they are needed. Each
    is checked against the checksum that it had when the whole file was intact. A memory map could not be checked, and
    would kill the process if the file were cut short. All rows are held in memory only if the file cannot be written,
    or is damaged while it is open.
    """

    def __init__(self, version: ModelVersion) -> None:
        self._version = version
        self._lock = threading.Lock()  # threads share the position in the file
        self._in_memory: NDArray[np.float16] | None = None
        path = class_weights_path(version)
        if not self._open(path):
            weights = _extract_class_weights(version)
            with suppress(OSError), create_cached(path) as temp, temp.open("wb") as file:
                np.save(file, weights)
            if not self._open(path):
                self._in_memory = weights

    def read(self, rows: NDArray[np.int64]) -> Floats:
        """Return the weights of these classes."""
        with self._lock:
            if self._in_memory is None:
                with suppress(OSError):
                    data = [self._read_row(row) for row in rows.tolist()]
                    if [zlib.crc32(row) for row in data] == self._checksums[rows].tolist():
                        return np.frombuffer(b"".join(data), np.float16).reshape(-1, self._width).astype(np.float32)
                self._in_memory = _extract_class_weights(self._version)
            return self._in_memory[rows].astype(np.float32)

    def _open(self, path: Path) -> bool:
        """Open the cached file and note each row's checksum. Return whether the file is intact."""
        if not is_intact(path):
            return False
        self._file = path.open("rb", buffering=0)  # it stays open, as the cache may be deleted at any time
        weakref.finalize(self, self._file.close)
        np.lib.format.read_magic(self._file)
        (row_count, self._width), _, _ = np.lib.format.read_array_header_1_0(self._file)
        self._header_bytes = self._file.tell()
        self._checksums = np.fromiter((zlib.crc32(self._read_row(row)) for row in range(row_count)), np.uint32)
        return True

    def _read_row(self, row: int) -> bytes:
        row_bytes = self._width * np.float16().itemsize
        self._file.seek(self._header_bytes + row * row_bytes)
        return self._file.read(row_bytes)


def _extract_class_weights(version: ModelVersion) -> NDArray[np.float16]:
    """Read the rows of `_ClassWeights` out of the version's graph."""
    import onnx

    graph = onnx.load(version.verified_path(GRAPH_FILE)).graph
    constants = {constant.name: constant for constant in graph.initializer}
    nodes = {node.name: node for node in graph.node}

    def parameters(node_name: str) -> list[Floats]:
        _data, *names = nodes[node_name].input
        return [onnx.numpy_helper.to_array(constants[name]) for name in names]

    scale, shift = parameters("head.norm")
    (matrix,) = parameters("head.fc")
    (biases,) = parameters("head.fc.add")
    return np.column_stack([matrix.T * scale, shift @ matrix + biases]).astype(np.float16, order="C")
