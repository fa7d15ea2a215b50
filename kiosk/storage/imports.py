"""Remember which files of the watched folder have been tried, and which price lists this store exported itself.

The table `imports` holds three kinds of row:

    file                     stamp
    a file's path            its FileFingerprint when it was tried
    a folder's path          empty; the folder has been looked at
    "export:" and a path     the digest of what was exported there
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.schema import imports
from kiosk.storage.store import Store

_EXPORT_PREFIX = "export:"


@dataclass(frozen=True)
class FileFingerprint:
    """The state in which a file was seen."""

    size: int
    modified: int  # nanoseconds
    digest: str = ""  # empty if the file could not be read, and in what release 0.4.0 stored
    may_retry: bool = False  # it was refused, and no list has been imported since


def content_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def path_key(path: Path) -> str:
    """Return a path as text that a database takes, even if its name is not Unicode."""
    return str(path).encode(errors="backslashreplace").decode()


def read_tried_files(store: Store, folder: Path) -> dict[str, FileFingerprint]:
    """Return the fingerprints of a folder's tried files, by their `path_key`."""
    query = sa.select(imports).where(imports.c.stamp != "", ~imports.c.file.startswith(_EXPORT_PREFIX))
    parent = Path(path_key(folder))
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    return {row.file: _parse_fingerprint(row.stamp) for row in rows if Path(row.file).parent == parent}


def mark_tried(store: Store, fingerprints: Mapping[str, FileFingerprint]) -> None:
    """Save the fingerprints of files, which are given by their `path_key`."""
    _save_rows(store, {key: _format_fingerprint(fingerprint) for key, fingerprint in fingerprints.items()})


def is_new_folder(store: Store, folder: Path) -> bool:
    return _load_row(store, path_key(folder)) is None


def mark_folder_seen(store: Store, folder: Path) -> None:
    _save_rows(store, {path_key(folder): ""})


def mark_exported(store: Store, file: Path, data: bytes) -> None:
    _save_rows(store, {_export_key(file): content_digest(data)})


def is_own_export(store: Store, file: Path, digest: str) -> bool:
    """Return whether this store exported the file, and nobody has edited it since."""
    return _load_row(store, _export_key(file)) == digest


def _export_key(file: Path) -> str:
    return _EXPORT_PREFIX + path_key(Path(os.path.realpath(file)))


def _format_fingerprint(fingerprint: FileFingerprint) -> str:
    retry = "retry" if fingerprint.may_retry else ""
    return f"{fingerprint.size} {fingerprint.modified} {fingerprint.digest} {retry}"


def _parse_fingerprint(text: str) -> FileFingerprint:
    size, modified, *later_fields = text.split(" ")  # release 0.4.0 stored only the first two
    digest = later_fields[0] if later_fields else ""
    return FileFingerprint(int(size), int(modified), digest=digest, may_retry="retry" in later_fields)


def _load_row(store: Store, key: str) -> str | None:
    with store.database.read() as connection:
        value: str | None = connection.scalar(sa.select(imports.c.stamp).where(imports.c.file == key))
    return value


def _save_rows(store: Store, values: Mapping[str, str]) -> None:
    if not values:
        return
    with store.database.write() as connection:
        for key, value in values.items():
            connection.execute(imports.delete().where(imports.c.file == key))
            connection.execute(imports.insert(), {"file": key, "stamp": value})
