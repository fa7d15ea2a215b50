"""Where on the platter a head is looking. A map has one weight for each of the grid's 49 places."""

import numpy as np

from models.backbone.session import Floats

SIDE = 7
Box = tuple[float, float, float, float]  # left, top, right, bottom, from 0 to 1

_MIDDLES = (np.indices((SIDE, SIDE)).reshape(2, -1)[::-1] + 0.5) / SIDE  # x and y of each place


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(logits / 2)) / 2
    return probabilities


def middle_of(weights: Floats) -> Floats:
    """x and y"""
    middle: Floats = _MIDDLES @ weights / weights.sum()
    return middle


def box_of(weights: Floats) -> Box:
    shares = weights * (weights >= 0.15 * weights.max())
    middle = middle_of(shares)
    reach = 1.2 * np.sqrt(np.square(_MIDDLES - middle[:, None]) @ shares / shares.sum()) + 0.8 / SIDE
    left, top, right, bottom = np.clip([*(middle - reach), *(middle + reach)], 0, 1).tolist()
    return left, top, right, bottom
