"""Tell a file's type by its content, report a full disk, and show a path that is not Unicode.

The `is_...` functions let `storage.user_files.save_user_file` replace only an earlier export of the same type. They
look for marks that every release has written, in any language.
"""

import codecs
import errno
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_SALES_CSV_HEADER = b"day,time,scale,branch,code,name,"
_SALES_PAGE_STYLE = b"@page { margin: 15mm }\nbody { font: 15px/1.4 system-ui"
_TRAINING_PAGE_STYLE = b"\n.verdict p:first-child {"
_SAMPLE_BYTES = 16_384  # of a report's beginning, in which its mark is sought


def first_bytes(path: Path, count: int) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def zip_members(path: Path) -> list[str]:
    """Return the names in a zip file, or none if it is not a readable one."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.namelist()
    except (zipfile.BadZipFile, NotImplementedError, ValueError):
        return []


def is_png(path: Path) -> bool:
    return first_bytes(path, len(_PNG_SIGNATURE)) == _PNG_SIGNATURE


def is_sales_sheet(path: Path) -> bool:
    """Return whether a file is a CSV or a workbook from `sales export`."""
    sample = first_bytes(path, _SAMPLE_BYTES).removeprefix(codecs.BOM_UTF8)
    return sample.replace(b";", b",").startswith(_SALES_CSV_HEADER) or _is_sales_workbook(path)


def is_sales_page(path: Path) -> bool:
    """Return whether a file is an HTML report of sales."""
    return _is_page_with_style(path, _SALES_PAGE_STYLE)


def is_training_page(path: Path) -> bool:
    """Return whether a file is an HTML report of a training."""
    return _is_page_with_style(path, _TRAINING_PAGE_STYLE)


def _is_sales_workbook(path: Path) -> bool:
    """Return whether a workbook's last sheet lists sales. Two of that sheet's titles are never translated."""
    sheets = [name for name in zip_members(path) if name.startswith("xl/worksheets/sheet")]
    if not sheets:
        return False
    try:
        with zipfile.ZipFile(path) as archive, archive.open(sheets[-1]) as sheet:
            sample = sheet.read(_SAMPLE_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError):
        return False
    return b"<t>UTC</t>" in sample and b"<t>ID</t>" in sample


def _is_page_with_style(path: Path, style: bytes) -> bool:
    sample = first_bytes(path, _SAMPLE_BYTES).replace(b"\r\n", b"\n")
    return sample.lstrip().startswith(b"<!DOCTYPE html>") and style in sample


def disk_full_error(path: Path) -> OSError:
    """Return the error of a full disk, for a write that is refused because it would not fit."""
    return OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))


@contextmanager
def report_full_disk(path: Path) -> Iterator[None]:
    """Name `path` in the error of a full disk. By itself it names no file, or a temporary one that is gone by then."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise OSError(error.errno, error.strerror, str(path)) from None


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
