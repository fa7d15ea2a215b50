"""Writes a file whole or not at all, even if the power fails or the USB stick is pulled at once.

A file whose name came from a user is written with `saving`, which refuses to destroy anything.
The program's own files are written with `replacing`.
"""

import errno
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path

from kiosk.errors import UserError
from kiosk.messages import _
from models.files import atomic_write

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
def save_user_file(path: Path, is_same_type: Callable[[Path], bool], mode: int = 0o666) -> Iterator[Path]:
    """Write a file that a user named: yield an empty draft to fill, which then takes the place of `path`.

    Raises UserError, before anything is written, if `path` belongs to any store, or if it holds
    something that `is_same_type` does not accept as an earlier file of the type being written.
    That function is called only for a regular file that is not empty. It must judge by content,
    since a backup, a model and a workbook are all zip files. It may raise a UserError of its own.

    The draft's name has no useful suffix, so name the format: `image.save(draft, "PNG")`.
    """
    refuse_store_path(path)
    if path.is_dir():
        raise UserError(_("{path} is a folder. Name a file.", path=path))
    if path.exists() and not _is_replaceable(path, is_same_type):
        raise UserError(_("{path} is a file of another type, and was left as it is. Name another file.", path=path))
    target = Path(os.path.realpath(path)) if path.is_symlink() else path
    if not target.parent.is_dir():
        raise UserError(_("There is no folder {folder}.", folder=target.parent))
    with atomic_write(target, mode) as draft:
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
                    _("{path} belongs to the store in {store}. Name another place.", path=path, store=entry.parent)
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


def disk_full_error(place: Path) -> OSError:
    """Return the error of a full disk, for a write that is refused because it would not fit."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(place))


@contextmanager
def report_full_disk(place: Path) -> Iterator[None]:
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


# JOINED from kiosk/reports/file_types.py:
# Tells an exported report by its content, so that only one of its own type replaces it.
#
# The marks are those that every release so far has written, in any language.


_HEAD_BYTES = 16_384
_CSV_HEADER = b"day,time,scale,branch,code,name,"


def is_sales_sheet(path: Path) -> bool:
    """Whether it is a CSV or xlsx from `sales export`."""
    head = first_bytes(path, _HEAD_BYTES).removeprefix(b"\xef\xbb\xbf")
    return head.replace(b";", b",").startswith(_CSV_HEADER) or _is_sales_workbook(path)


def is_sales_page(path: Path) -> bool:
    return _is_page_with(path, b"@page { margin: 15mm }\nbody { font: 15px/1.4 system-ui")


def is_training_page(path: Path) -> bool:
    return _is_page_with(path, b"\n.verdict p:first-child {")


def _is_sales_workbook(path: Path) -> bool:
    """Its last sheet lists each sale, and the last two titles there are never translated."""
    sheets = [name for name in zip_members(path) if name.startswith("xl/worksheets/sheet")]
    if not sheets:
        return False
    try:
        with zipfile.ZipFile(path) as archive, archive.open(sheets[-1]) as sheet:
            head = sheet.read(_HEAD_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        return False
    return b"<t>UTC</t>" in head and b"<t>ID</t>" in head


def _is_page_with(path: Path, style: bytes) -> bool:
    head = first_bytes(path, _HEAD_BYTES).replace(b"\r\n", b"\n")
    return head.lstrip().startswith(b"<!DOCTYPE html>") and style in head
