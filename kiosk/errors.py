"""The error that users are shown, and how any error is put into words for them."""

from kiosk.messages import _
from models.errors import TranslatableError


class UserError(Exception):
    """A fault that the user can correct. Its message names the cause, and is shown without a traceback."""


def describe_error(error: Exception) -> str:
    """Return an error's message for a user. It is translatable if the error's own was."""
    if isinstance(error, TranslatableError) and error.problem:
        return _(error.problem.value, **error.values)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
