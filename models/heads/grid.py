"""Where on the platter a head is looking. A map has one weight for each of the grid's 49 places."""

from pathlib import Path

import numpy as np

from models.backbone import Floats, open_session
from models.errors import ModelError, ModelProblem

GRID_SIZE = 7
Box = tuple[float, float, float, float]  # left, top, right, bottom, from 0 to 1

_MIDDLES = (np.indices((GRID_SIZE, GRID_SIZE)).reshape(2, -1)[::-1] + 0.5) / GRID_SIZE  # x and y of each place


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(logits / 2)) / 2
    return probabilities


def middle_of(weights: Floats) -> Floats:
    """x and y"""
    middle: Floats = _MIDDLES @ weights / weights.sum()
    return middle


def bounding_box(weights: Floats) -> Box:
    shares = weights * (weights >= 0.15 * weights.max())
    middle = middle_of(shares)
    reach = 1.2 * np.sqrt(np.square(_MIDDLES - middle[:, None]) @ shares / shares.sum()) + 0.8 / GRID_SIZE
    left, top, right, bottom = np.clip([*(middle - reach), *(middle + reach)], 0, 1).tolist()
    return left, top, right, bottom


# JOINED from models/heads/session.py:
# Runs one head.


class HeadSession:
    def __init__(self, graph: Path) -> None:
        try:
            self._session = open_session(graph, 1)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(ModelProblem.HEAD_DOES_NOT_RUN, path=graph, cause=str(error)) from None
        self._names = [each.name for each in self._session.get_outputs()]

    def __call__(self, grid: Floats) -> dict[str, Floats]:
        found = self._session.run(None, {"grid": grid[None]})
        return {name: each[0] for name, each in zip(self._names, found, strict=True)}
