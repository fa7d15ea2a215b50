"""Two kinds of goods on one platter, by the trained SSGRL head."""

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
from models.heads.grid import GRID_SIZE, HeadSession, middle_of, sigmoid
from models.training_record import MultiLabelHeadsRecord
from models.versions import GRAPH_FILE, ModelVersion

CONSIDERED = 8
# Two labels are in one place if they share this much attention, or its middles are this near, in platters.
SHARED, NEAR = 0.1, 0.25


@dataclass(frozen=True, eq=False)
class Found:
    appearances: tuple[int, ...]  # it is one of these
    probability: float
    weights: Floats  # its map


def suppress_overlaps(logits: Floats, attention: Floats) -> list[tuple[int, float]]:
    """Labels and probabilities, best first. Two labels on one spot are doubt about one thing, and count once."""

    def are_apart(one: Floats, other: Floats) -> bool:
        return bool(np.minimum(one, other).sum() < SHARED and np.linalg.norm(middle_of(one) - middle_of(other)) >= NEAR)

    kept: list[int] = []
    for label in np.argsort(-logits)[:CONSIDERED].tolist():
        if all(are_apart(attention[label], attention[other]) for other in kept):
            kept.append(label)
    return list(zip(kept, sigmoid(logits[kept]).tolist(), strict=True))


class MixedDetector:
    def __init__(
        self, session: HeadSession, record: MultiLabelHeadsRecord, classifier: Classifier, codes: Collection[str]
    ) -> None:
        """Only `codes` mean the same goods in this store as in the record."""
        self._session, self._least = session, record.warns_above
        place = {code: at for at, products in enumerate(classifier.products) for code in products if code in codes}
        self._appearances = [tuple({place[code] for code in each.codes if code in place}) for each in record.labels]
        families = classifier.families
        self.knows = np.isin(families, families[[at for each in self._appearances for at in each]])

    def detect(self, grid: Floats) -> list[Found]:
        outputs = self._session(grid)
        return [
            Found(self._appearances[label], probability, outputs["attention"][label])
            for label, probability in suppress_overlaps(outputs["logits"], outputs["attention"])
            if probability > self._least and self._appearances[label]
        ]


# JOINED from models/heads/regions.py:
# Two kinds of produce on one platter, without training: the backbone's own classifier, on nine windows of its grid.


LEAST, LEAST_PRODUCE = 0.65, 0.05
RIVALS = 128  # of the whole picture's classes; they stand in for all 21,841
_STARTS = np.array(list(product((0, 2, 4), repeat=2)))
_PLACES = np.indices((GRID_SIZE, GRID_SIZE)).reshape(2, -1).T
_WINDOWS = ((_STARTS[:, None] <= _PLACES) & (_STARTS[:, None] + 3 > _PLACES)).all(-1).astype(np.float32)
_ARE_APART = _WINDOWS @ _WINDOWS.T == 0


def class_weights_path(version: ModelVersion) -> Path:
    return cache_folder() / f"{version.cache_key}.classes.npy"


class WindowDetector:
    def __init__(self, version: ModelVersion, classifier: Classifier) -> None:
        self._classes = _ClassWeights(version)
        self._rows, first = np.unique(classifier.rows, return_index=True)
        self._own = self._classes.read(self._rows)
        self._families, self._family_of_row = np.unique(
            classifier.families[classifier.owners[first]], return_inverse=True
        )
        self._members = classifier.families
        self._has_classes = np.isin(np.arange(len(classifier.products)), classifier.owners)
        produce = np.union1d(classifier.produce_rows, self._rows)
        self._produce = produce, self._classes.read(produce)

    def detect(self, grid: Floats, logits: Floats) -> list[Found]:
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
        pooled = np.einsum("wp,pc->wc", maps, grid.reshape(GRID_SIZE * GRID_SIZE, -1))
        pooled = (pooled - pooled.mean(1, keepdims=True)) / pooled.std(1, keepdims=True)
        rivals = np.setdiff1d(np.argpartition(-logits, RIVALS)[:RIVALS], rows, assume_unique=True)
        parts = own, self._classes.read(rivals)
        scores = np.hstack([np.vecdot(pooled[:, None], each[:, :-1]) + each[:, -1] for each in parts])
        odds = np.exp(scores - scores.max(1, keepdims=True))
        probabilities: Floats = odds[:, : len(rows)] / odds.sum(1, keepdims=True)
        return probabilities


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
