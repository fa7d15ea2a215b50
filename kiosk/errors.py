"""The error that users are shown, and how any error is put into words for them."""

import errno

from kiosk.messages import _
from models.errors import TranslatableError

# The system's errors that staff meet most often, as with a full, locked or pulled USB stick.
_OS_ERRORS = {
    errno.ENOSPC: _("No space left on device"),
    errno.EROFS: _("Read-only file system"),
    errno.EACCES: _("Permission denied"),
    errno.ENOENT: _("No such file or directory"),
    errno.EIO: _("Input/output error"),
}


class UserError(Exception):
    """A fault that the user can correct. Its message names the cause, and is shown without a traceback."""


def describe_error(error: Exception) -> str:
    """Return an error's message for a user, as a translatable one wherever that is possible."""
    if isinstance(error, TranslatableError) and error.problem:
        return _(error.problem.value, **error.values)
    if isinstance(error, OSError) and error.strerror:
        cause = _OS_ERRORS.get(error.errno or 0, error.strerror)
        return _("{file}: {cause}", file=error.filename, cause=cause) if error.filename else cause
    return str(error)
