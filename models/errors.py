"""Errors whose message is fit to show a user."""

from pathlib import Path


class ModelError(Exception):
    """The model cannot be fetched, built or loaded."""


class DamagedModel(ModelError):
    def __init__(self, path: Path) -> None:
        super().__init__(f"{path} is damaged or missing. Import the model again, or choose another.")
        self.path = path


class PhotoError(Exception):
    """A file is not a usable photo."""
