"""Errors whose message is fit to show a user."""

from pathlib import Path


class ModelError(Exception):
    """The model cannot be fetched, built or loaded."""


class DamagedModel(ModelError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged. Delete {path.parent}. The pretrained model is built again when needed.")
        self.path = path


class PhotoError(Exception):
    """A file is not a usable photo."""
