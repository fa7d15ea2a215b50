"""Which files of the watched folder have been tried, and which files this store exported itself.

A row's key is the path of a file, the path of a folder that has been looked at, or "export:" and the path of an export.
"""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import sqlalchemy as sa

from kiosk.storage.schema import imports
from kiosk.storage.store import Store

_EXPORT = "export:"


@dataclass(frozen=True)
class FileFingerprint:
    """The state in which a file was seen."""

    size: int
    modified: int  # nanoseconds
    digest: str = ""  # empty if the file could not be read, and in the stamps of release 0.4.0
    may_retry: bool = False  # it was refused, and no list has been imported since


def content_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def path_key(path: Path) -> str:
    """Return the path as text that a database takes, even if its name is not Unicode."""
    return str(path).encode(errors="backslashreplace").decode()


def read_tried_files(store: Store, folder: Path) -> dict[str, FileFingerprint]:
    """Return the stamps of a folder's files, by `key_of` each file."""
    query = sa.select(imports).where(imports.c.stamp != "", ~imports.c.file.startswith(_EXPORT))
    parent = Path(path_key(folder))
    with store.database.read() as connection:
        rows = connection.execute(query).all()
    return {row.file: _parsed(row.stamp) for row in rows if Path(row.file).parent == parent}


def mark_tried(store: Store, stamps: Mapping[str, FileFingerprint]) -> None:
    _put(store, {key: _text(stamp) for key, stamp in stamps.items()})


def is_new_folder(store: Store, folder: Path) -> bool:
    return _get(store, path_key(folder)) is None


def mark_folder_seen(store: Store, folder: Path) -> None:
    _put(store, {path_key(folder): ""})


def mark_exported(store: Store, file: Path, data: bytes) -> None:
    _put(store, {_export_key(file): content_digest(data)})


def is_own_export(store: Store, file: Path, digest: str) -> bool:
    """Whether this store exported the file, and nobody has edited it since."""
    return _get(store, _export_key(file)) == digest


def _export_key(file: Path) -> str:
    return _EXPORT + path_key(Path(os.path.realpath(file)))


def _text(stamp: FileFingerprint) -> str:
    return f"{stamp.size} {stamp.modified} {stamp.digest} {'retry' if stamp.may_retry else ''}"


def _parsed(text: str) -> FileFingerprint:
    size, modified, digest, retry, *_ = [*text.split(" "), "", ""]
    return FileFingerprint(int(size), int(modified), digest, bool(retry))


def _get(store: Store, key: str) -> str | None:
    with store.database.read() as connection:
        stamp: str | None = connection.scalar(sa.select(imports.c.stamp).where(imports.c.file == key))
    return stamp


def _put(store: Store, stamps: Mapping[str, str]) -> None:
    if not stamps:
        return
    with store.database.write() as connection:
        for key, stamp in stamps.items():
            connection.execute(imports.delete().where(imports.c.file == key))
            connection.execute(imports.insert(), {"file": key, "stamp": stamp})
