"""Writes a file whole or not at all, even if the power fails or the USB stick is pulled at once."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from kiosk.errors import UserError, say

PRIVATE = 0o600
DRAFTS = ".greengrocer-*.draft"


@contextmanager
def drafted(folder: Path, mode: int = 0o666) -> Iterator[Path]:
    """An empty file, which is deleted unless it is renamed."""
    if not folder.is_dir():
        raise UserError(say("There is no folder {folder}.", folder=folder))
    draft = folder / DRAFTS.replace("*", uuid.uuid4().hex)
    try:
        draft.touch(mode)
        yield draft
    finally:
        if draft.exists():
            draft.unlink()


@contextmanager
def replacing(path: Path, mode: int = 0o666, durable: bool = True) -> Iterator[Path]:
    """Give an empty file to fill, which then takes the place of `path`. Unless `durable`, a power cut may undo it."""
    try:
        with drafted(path.parent, mode) as draft:
            yield draft
            if durable:
                flush(draft)
            draft.replace(path)
        if durable and sys.platform != "win32":
            flush(path.parent)
    except OSError as error:
        if error.strerror and (error.filename is None or Path(error.filename).match(DRAFTS)):
            error.filename = str(path)
        raise


def flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def write_durably(path: Path, data: bytes) -> None:
    """For a file that nothing refers to until it is written."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data)
    flush(path)
