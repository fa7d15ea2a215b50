"""Keeps the pretrained classes working on features that SGD has moved. Products without photos depend on them."""

from collections.abc import Mapping

import numpy as np

from models.backbone.session import Floats

ROWS, BIASES = "head.fc.weight", "head.fc.bias"
RIDGE = 100.0


def refitted_classes(weights: Mapping[str, Floats], before: Floats, after: Floats) -> dict[str, Floats]:
    """From the same views' features before and after. A ridge regression leads back, and is folded into the rows."""
    moved, identity = after - after.mean(0), np.eye(after.shape[1], dtype=np.float32)
    back = identity + np.linalg.solve(moved.T @ moved + RIDGE * identity, moved.T @ (before - before.mean(0) - moved))
    offset = before.mean(0) - after.mean(0) @ back
    return {ROWS: weights[ROWS] @ back.T, BIASES: weights[BIASES] + weights[ROWS] @ offset}
