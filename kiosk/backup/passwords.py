"""Keep the passwords of the hub and of a network camera out of backups that leave the store's disk.

Anyone who finds a USB stick can read it, whatever the files' modes. On its own disk, a backup is as private as
`settings.toml`.
"""

import re
from contextlib import suppress
from pathlib import Path

from kiosk.errors import UserError
from kiosk.settings.file import edit_settings_file, load_settings, write_settings
from kiosk.settings.schema import Settings

_LOGIN_PASSWORD = re.compile(r"^([^:/]+://[^:/]*):.*@")  # as in rtsp://user:password@host
_QUERY_PASSWORD = re.compile(r"\b(password|passwd|pwd)=[^&]*", re.IGNORECASE)


def read_settings_without_passwords(file: Path) -> str:
    """Return the text of a settings file, with the passwords taken out of its URLs."""
    changes = {}
    for (section, name), url in _list_urls(load_settings(file)).items():
        if url != _without_password(url):
            changes[section] = {name: _without_password(url)}
    _settings, text = edit_settings_file(file, changes)
    return text


def copy_passwords(source: Path, target: Path) -> None:
    """Complete the URLs in a restored settings file from the file that it replaces, if that can be read."""
    known_urls = {}
    with suppress(UserError, OSError):
        known_urls = _list_urls(load_settings(source))
    changes = {}
    for (section, name), url in _list_urls(load_settings(target)).items():
        known_url = known_urls.get((section, name), url)
        if url != known_url and url == _without_password(known_url):
            changes[section] = {name: known_url}
    if changes:
        _settings, text = edit_settings_file(target, changes)
        write_settings(target, text)


def lacks_hub_password(settings: Settings) -> bool:
    return bool(settings.hub.url) and settings.hub.url == _without_password(settings.hub.url)


def _list_urls(settings: Settings) -> dict[tuple[str, str], str]:
    """Return the settings that may hold a password, by their section and name."""
    return {("hub", "url"): settings.hub.url, ("camera", "source"): settings.camera.source}


def _without_password(url: str) -> str:
    return _QUERY_PASSWORD.sub(r"\1=", _LOGIN_PASSWORD.sub(r"\1@", url))
