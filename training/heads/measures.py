"""The measures of the three papers. Labels are a row a photo and a column a label, of booleans."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def mean_average_precision(scores: Array, labels: Array) -> float:
    hits = np.take_along_axis(labels, np.argsort(-scores, 0, kind="stable"), 0)[:, labels.any(0)]
    precisions = hits.cumsum(0) / np.arange(1, len(hits) + 1)[:, None]
    return float(((precisions * hits).sum(0) / hits.sum(0)).mean())


def f1_scores(guessed: Array, labels: Array) -> dict[str, float]:
    """The macro mean is over labels that are there or were guessed."""
    right, named = 2 * (guessed & labels).sum(0), guessed.sum(0) + labels.sum(0)
    return {
        "micro_f1": float(right.sum() / named.sum()),
        "macro_f1": float((right[named > 0] / named[named > 0]).mean()),
    }


def top_share(scores: Array, classes: Array, count: int) -> float:
    return float((np.argsort(-scores, 1)[:, :count] == classes[:, None]).any(1).mean())


def hamming(queries: Array, stored: Array) -> Array:
    """Between the signs of two sets of codes."""
    distances: Array = (queries.shape[1] - np.where(queries > 0, 1, -1) @ np.where(stored > 0, 1, -1).T) // 2
    return distances


def retrieval(distances: Array, query_labels: Array, stored_labels: Array, depth: int = 20) -> dict[str, float]:
    """NDCG and ACG are of the first `depth` results. A result counts by the labels that it shares with the query."""
    shared = query_labels.astype(int) @ stored_labels.T.astype(int)
    found = np.take_along_axis(shared, np.argsort(distances, 1, kind="stable"), 1)[shared.any(1)]
    ranks, hits = np.arange(1, found.shape[1] + 1), found > 0

    def gain(rows: Array) -> Array:
        gains: Array = ((2.0**rows - 1) / np.log(1 + ranks))[:, :depth].sum(1)
        return gains

    def over_hits(rows: Array) -> float:
        return float(((rows.cumsum(1) / ranks * hits).sum(1) / hits.sum(1)).mean())

    return {
        "ndcg": float((gain(found) / gain(-np.sort(-found, 1))).mean()),
        "acg": float(found[:, :depth].mean()),
        "map": over_hits(hits),
        "weighted_map": over_hits(found),
    }
