"""The error that users are shown as it is."""


class UserError(Exception):
    """Something the user can mend. The message names the cause."""
