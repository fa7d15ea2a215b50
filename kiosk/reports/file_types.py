"""Tells an exported report by its content, so that only one of its own type replaces it.

The marks are those that every release so far has written, in any language.
"""

import zipfile
import zlib
from pathlib import Path

from kiosk.files import first_bytes, zip_members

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
