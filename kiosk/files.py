"""Writes a file whole or not at all, even if the power fails or the USB stick is pulled at once.

A file whose name came from a user is written with `saving`, which refuses to destroy anything.
The program's own files are written with `replacing`.
"""

import errno
import os
import sys
import uuid
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from kiosk.errors import UserError, say

PRIVATE = 0o600
DRAFTS = ".greengrocer-*.draft"

# A folder that holds any of these is a store, even if it has lost the others.
STORE_MARKERS = ("store.sqlite", "ledger.head", "clock.state")
# The names in a store's folder that are the store's own, with all that is inside them.
STORE_NAMES = (
    "store*.sqlite*",
    "settings.toml",
    "ledger.head",
    "*.state",
    "*.lock",
    "photos",
    "models",
    "cache",
    "replaced-*[0-9]",
    ".*",
)


@contextmanager
def saving(path: Path, is_same_type: Callable[[Path], bool], mode: int = 0o666) -> Iterator[Path]:
    """Write a file that a user named: yield an empty draft to fill, which then takes the place of `path`.

    Raises UserError, before anything is written, if `path` belongs to any store, or if it holds
    something that `is_same_type` does not accept as an earlier file of the type being written.
    That function is called only for a regular file that is not empty. It must judge by content,
    since a backup, a model and a workbook are all zip files. It may raise a UserError of its own.

    The draft's name has no useful suffix, so name the format: `image.save(draft, "PNG")`.
    """
    refuse_store_path(path)
    if path.is_dir():
        raise UserError(say("{path} is a folder. Name a file.", path=path))
    if path.exists() and not _is_replaceable(path, is_same_type):
        raise UserError(say("{path} is a file of another type, and was left as it is. Name another file.", path=path))
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    with replacing(target, mode) as draft:
        yield draft


def refuse_store_path(path: Path) -> None:
    """Raise UserError if a file or folder is one of a store's own, or lies in one, whether or not it exists.

    `saving` calls this. Call it yourself before making a folder that a user named.
    """
    # As written too, since a store's photos or models may be a link to another disk.
    for spelling in (os.path.abspath(path), os.path.realpath(path)):  # noqa: PTH100
        full_path = Path(spelling)
        for entry in (full_path, *full_path.parents):
            is_own_name = any(fnmatchcase(entry.name.lower(), pattern) for pattern in STORE_NAMES)
            if is_own_name and any((entry.parent / marker).exists() for marker in STORE_MARKERS):
                raise UserError(
                    say("{path} belongs to the store in {store}. Name another place.", path=path, store=entry.parent)
                )


def _is_replaceable(path: Path, is_same_type: Callable[[Path], bool]) -> bool:
    return path.is_file() and (path.stat().st_size == 0 or is_same_type(path))


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def is_png(path: Path) -> bool:
    return first_bytes(path, 8) == b"\x89PNG\r\n\x1a\n"


def zip_members(path: Path) -> list[str]:
    """Return the names in a zip file, or none if it is not a readable one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []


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
    """Write a file whole or not at all, making its folder if need be."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as draft:
        draft.write_bytes(data)


def disk_full(place: Path) -> OSError:
    """Return the error of a full disk, for a write that is refused because it would not fit."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(place))


@contextmanager
def naming_full_disk(place: Path) -> Iterator[None]:
    """Report a full disk as that of `place`. The error itself names no file, or a draft that is gone by then."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise OSError(error.errno, error.strerror, str(place)) from None


def readable_path(path: Path, code_page: str) -> Path:
    """Return a path to show or to store as text. A name that is not Unicode is read in the store's code page."""
    parts = []
    for part in path.parts:
        try:
            part.encode()
        except UnicodeEncodeError:
            part = os.fsencode(part).decode(code_page, errors="replace")
        parts.append(part)
    return Path(*parts)
