"""The error that users are shown as it is, and sentences that the staff screens can translate."""

from collections.abc import Iterable


class UserError(Exception):
    """Something the user can mend. The message names the cause."""


class Message(str):
    """English text that remembers its template and values."""

    template: str
    values: dict[str, object]

    def __str__(self) -> "Message":
        return self  # so that str(error) keeps it


def say(template: str, **values: object) -> Message:
    message = Message(template.format(**values))
    message.template, message.values = template, values
    return message


def joined(separator: str, parts: Iterable[str]) -> Message:
    values = {f"part{number}": part for number, part in enumerate(parts) if part}
    template = separator.join(f"{{{name}}}" for name in values)
    return say(template, **values)


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}" if error.filename else error.strerror
    return str(error)
