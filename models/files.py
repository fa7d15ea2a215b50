"""Atomic writes: a file or a folder appears whole or not at all, even if the power fails or a USB stick is pulled.

They are here, in the lowest layer, because `models`, `training` and `kiosk` all write files.
"""

import os
import sys
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PRIVATE = 0o600  # the mode of a file that only its owner may read
TEMP_FILE_PATTERN = ".greengrocer-*.draft"


@contextmanager
def atomic_write(path: Path, mode: int = 0o666, durable: bool = True) -> Iterator[Path]:
    """Yield an empty file to fill, which then takes the place of `path`. Unless `durable`, a power cut may undo it.

    The file's name has no useful suffix, so name the format: `image.save(temp, "PNG")`.
    """
    try:
        with temp_file(path.parent, mode) as temp:
            yield temp
            if durable:
                fsync(temp)
            temp.replace(path)
        if durable and sys.platform != "win32":
            fsync(path.parent)
    except OSError as error:
        # The temporary file is gone by now, so the error names the file that was meant.
        if error.strerror and (error.filename is None or Path(error.filename).match(TEMP_FILE_PATTERN)):
            error.filename = str(path)
        raise


def write_file(path: Path, data: bytes) -> None:
    """Write a file atomically and durably, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_write(path) as temp:
        temp.write_bytes(data)


@contextmanager
def temp_file(folder: Path, mode: int = 0o666) -> Iterator[Path]:
    """Yield an empty file in `folder`, and delete it afterwards unless it has been renamed."""
    temp = folder / TEMP_FILE_PATTERN.replace("*", uuid.uuid4().hex)
    try:
        temp.touch(mode)
        yield temp
    finally:
        if temp.exists():
            temp.unlink()


@contextmanager
def temp_folder(parent: Path, prefix: str = ".") -> Iterator[Path]:
    """Yield an empty folder below `parent`, and delete it afterwards unless `publish_folder` has renamed it."""
    parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=prefix, dir=parent) as scratch:
        temp = Path(scratch, "version")
        temp.mkdir()
        yield temp


def publish_folder(temp: Path, folder: Path) -> None:
    """Write a folder's files to the disk, and then rename it to `folder`."""
    for path in temp.rglob("*"):
        if path.is_file():
            fsync(path)
    temp.rename(folder)


def fsync(path: Path) -> None:
    """Wait until a file's content, or a folder's list of names, is on the disk."""
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
