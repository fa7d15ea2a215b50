"""Runs one head."""

from pathlib import Path

from models.backbone.session import Floats, open_session
from models.errors import ModelError, ModelProblem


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
