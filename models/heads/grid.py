"""What all heads share: running one on the backbone's grid, and the geometry of the heatmaps that they give.

A heatmap says where on the platter a head is looking. It has one weight for each of the grid's 49 cells, row by row.
"""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models.backbone import Floats, open_session
from models.errors import ModelError, ModelProblem

Box = tuple[float, float, float, float]  # left, top, right and bottom, from 0 to 1

GRID_SIZE = 7
CELL_ROWS, CELL_COLUMNS = np.divmod(np.arange(GRID_SIZE**2), GRID_SIZE)
_CELL_CENTRES = (np.stack([CELL_COLUMNS, CELL_ROWS]) + 0.5) / GRID_SIZE  # x and y, from 0 to 1

# A box reaches this many standard deviations from the centroid, and this many cells more.
_BOX_DEVIATIONS = 1.2
_BOX_MARGIN_CELLS = 0.8
_BOX_MIN_WEIGHT = 0.15  # of the strongest cell's; weaker cells are ignored


@dataclass(frozen=True, eq=False)
class Detection:
    """One kind of goods, found somewhere on the platter."""

    appearances: tuple[int, ...]  # it is one of these
    probability: float
    heatmap: Floats


class HeadSession:
    """A head's ONNX graph, loaded to run on one thread."""

    def __init__(self, graph: Path) -> None:
        try:
            self._session = open_session(graph, threads=1)
        except Exception as error:  # ONNX Runtime's errors share no other base
            raise ModelError(ModelProblem.HEAD_DOES_NOT_RUN, path=graph, cause=str(error)) from None
        self._output_names = [output.name for output in self._session.get_outputs()]

    def __call__(self, grid: Floats) -> dict[str, Floats]:
        """Return the head's outputs for one picture, by name."""
        batches = self._session.run(None, {"grid": grid[None]})
        return {name: batch[0] for name, batch in zip(self._output_names, batches, strict=True)}


def sigmoid(logits: Floats) -> Floats:
    probabilities: Floats = (1 + np.tanh(logits / 2)) / 2  # which cannot overflow
    return probabilities


def centroid(heatmap: Floats) -> Floats:
    """Return the x and y of a heatmap's centre of mass, from 0 to 1."""
    centre: Floats = _CELL_CENTRES @ heatmap / heatmap.sum()
    return centre


def bounding_box(heatmap: Floats) -> Box:
    """Return a box around a heatmap's strong cells."""
    strong = np.where(heatmap >= _BOX_MIN_WEIGHT * heatmap.max(), heatmap, 0)
    centre = centroid(strong)
    deviation = np.sqrt(np.square(_CELL_CENTRES - centre[:, None]) @ strong / strong.sum())
    half_size = _BOX_DEVIATIONS * deviation + _BOX_MARGIN_CELLS / GRID_SIZE
    left, top = np.clip(centre - half_size, 0, 1).tolist()
    right, bottom = np.clip(centre + half_size, 0, 1).tolist()
    return left, top, right, bottom
