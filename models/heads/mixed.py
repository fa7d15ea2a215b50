"""Finds two or more kinds of goods on one platter with the trained SSGRL head.

`MixedDetector` runs the head, which knows only the goods that it was trained on. `ProduceCheck` asks the backbone's own
classes whether there is any produce where the head found some. `Recogniser` joins them with `regions`.
"""

import threading
import weakref
import zlib
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from models.backbone import Embedding, Floats
from models.cache import cache_folder, create_cached, is_intact
from models.classifier.classifier import Classifier
from models.heads.grid import GRID_SIZE, Detection, HeadSession, centroid, sigmoid
from models.training_record import MultiLabelHeadsRecord
from models.versions import GRAPH_FILE, ModelVersion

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


MIN_PRODUCE_PROBABILITY = 0.05
RIVAL_CLASSES = 128  # the whole picture's best classes, which stand in for all 21,841 in the softmax


class ProduceCheck:
    """Applies the backbone's own classes to the part of its grid that a detection covers."""

    def __init__(self, version: ModelVersion, classifier: Classifier) -> None:
        self._has_classes = classifier.has_classes
        self._class_weights = _ClassWeights(version)
        self._produce_rows = np.union1d(classifier.produce_rows, classifier.rows)
        self._produce_weights = self._class_weights.read(self._produce_rows)

    def contradicts(self, detection: Detection, embedding: Embedding) -> bool:
        """Return whether the head found produce where the backbone sees none. The head may have learned a plate."""
        if not self._has_classes[detection.appearances[0]]:
            return False
        # einsum and vecdot, not @: BLAS's threads would go on spinning, and slow the next frame.
        pooled = np.einsum("p,pc->c", detection.heatmap, embedding.grid.reshape(GRID_SIZE**2, -1))
        pooled = (pooled - pooled.mean()) / pooled.std()

        best_rows = np.argpartition(-embedding.logits, RIVAL_CLASSES)[:RIVAL_CLASSES]
        rival_rows = np.setdiff1d(best_rows, self._produce_rows, assume_unique=True)
        weights = np.vstack([self._produce_weights, self._class_weights.read(rival_rows)])
        logits = np.vecdot(weights[:, :-1], pooled) + weights[:, -1]
        odds = np.exp(logits - logits.max())
        return bool(odds[: len(self._produce_rows)].sum() < MIN_PRODUCE_PROBABILITY * odds.sum())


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
