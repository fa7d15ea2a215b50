"""Errors whose message is fit to show a user."""


class ModelError(Exception):
    """The model cannot be fetched, built or loaded."""


class PhotoError(Exception):
    """A file is not a usable photo."""
