"""Turns a CSV, TSV or xlsx file into numbered rows of text, from its header on."""

import csv
import io
import struct
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from itertools import islice
from pathlib import Path

from kiosk.errors import UserError, say
from kiosk.files import first_bytes

MOST_BYTES = 10_000_000
MOST_UNPACKED_BYTES = 100_000_000
MOST_ROWS = 50_000
MOST_COLUMNS = 100
MAX_SHEET_LINES = 1_048_576  # the most that a spreadsheet has, blank ones included
TITLE_ROWS = 30  # how far down the header may stand
_FIRST_SHEET = "xl/worksheets/sheet1.xml"
_ZIP_END = b"PK\x05\x06"  # begins the last record of a zip file, which has 22 bytes
_COUNT_IS_IN_ZIP64 = 0xFFFF

Row = tuple[int, list[str]]  # the line number that an editor shows, and the cells


class UnreadableSheet(UserError):
    """The file is damaged, too large, or in a format that is not read."""


def is_sheet(path: Path) -> bool:
    """By its name, and not one that a spreadsheet keeps beside an open file."""
    return path.suffix.lower() in (".csv", ".tsv", ".txt", ".xlsx", ".xls") and not path.name.startswith((".", "~"))


def sheet_bytes(path: Path) -> bytes:
    """Read a file, or enough of it for `read_sheet` to see that it is too large."""
    return first_bytes(path, MOST_BYTES + 1)


def read_sheet(
    path: Path, data: bytes, code_page: str, is_header: Callable[[list[str]], bool], max_rows: int = MOST_ROWS + 1
) -> tuple[list[Row], str]:
    """Return the header and the rows below it that are not blank, and the separator, if any.

    Without a header there are no rows. `path` is only for messages.
    """
    if len(data) > MOST_BYTES:
        raise UnreadableSheet(
            say(
                "{path} is over {most_bytes} MB, the limit for a price list.", path=path, most_bytes=MOST_BYTES // 10**6
            )
        )
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise UnreadableSheet(
            say("{path} is an old or password-protected Excel file. Save it as xlsx or CSV.", path=path)
        )
    # By either end, as one of them may be damaged.
    is_workbook = data.startswith(b"PK\x03\x04") or data[-22:].startswith(_ZIP_END)
    for rows, separator in _worksheets(path, data) if is_workbook else _tables(path, data, code_page):
        header = next((row for row in islice(rows, TITLE_ROWS) if is_header(row[1])), None)
        if header:
            filled = list(islice((row for row in rows if any(map(str.strip, row[1]))), max_rows))
            if len(filled) > MOST_ROWS:
                raise _too_many_rows(path)
            return [header, *filled], separator
    return [], ""


def _tables(path: Path, data: bytes, code_page: str) -> Iterable[tuple[Iterator[Row], str]]:
    """The text read with each separator in turn; the right one is that which shows a header."""
    from bs4 import UnicodeDammit

    text = UnicodeDammit(data, user_encodings=["utf-8", code_page]).unicode_markup or ""

    def rows(delimiter: str) -> Iterator[Row]:
        reader = csv.reader(io.StringIO(text, newline=None), delimiter=delimiter, skipinitialspace=True)
        line = 1
        try:
            for cells in reader:
                # An unclosed quote would swallow the rows below it without a word.
                if any(delimiter in cell.partition("\n")[2] for cell in cells):
                    raise csv.Error(say("a quotation mark is not closed"))
                yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            raise UnreadableSheet(
                say("{path}, line {line}: {error}. Nothing was changed.", path=path, line=line, error=str(error))
            ) from None

    return ((rows(delimiter), delimiter) for delimiter in "\t;,|，" if delimiter in text)


def _worksheets(path: Path, data: bytes) -> Iterable[tuple[Iterator[Row], str]]:
    import openpyxl
    from openpyxl.cell.read_only import EMPTY_CELL

    def rows(cells: Iterable[tuple[object, ...]]) -> Iterator[Row]:
        previous = None
        with _refusing_damage(path):
            for line, row in enumerate(cells, 1):
                if line > MAX_SHEET_LINES:
                    raise _too_many_rows(path)
                # openpyxl repeats one tuple for all the lines that a sheet leaves out, which may be a million.
                filled = 0 if row is previous else len(row)
                previous = row
                while filled and row[filled - 1] is EMPTY_CELL:
                    filled -= 1
                yield line, [_cell_text(cell) for cell in row[:filled]]

    with _refusing_damage(path):
        _check_workbook(path, data)
        workbook = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    with closing(workbook):
        for sheet in workbook.worksheets:
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # some programs state too few rows
                yield rows(sheet.iter_rows(max_col=MOST_COLUMNS)), ""


def _check_workbook(path: Path, data: bytes) -> None:
    """Refuse a damaged or oversized workbook before the slow work of parsing it.

    openpyxl would pass over a sheet that is lost or garbled, and the prices on the next sheet would be taken.
    """
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MOST_UNPACKED_BYTES:
            raise UnreadableSheet(
                say(
                    "{path} unpacks to over {most_unpacked_bytes} MB, the limit for a price list.",
                    path=path,
                    most_unpacked_bytes=MOST_UNPACKED_BYTES // 10**6,
                )
            )
        # A damaged entry of the zip's directory can hide those after it. Its end record says how many there are.
        (stated_count,) = struct.unpack_from("<H", data, data.rindex(_ZIP_END) + 10)
        if stated_count not in (len(members), _COUNT_IS_IN_ZIP64) or archive.testzip():
            raise zipfile.BadZipFile
        if _FIRST_SHEET in archive.namelist() and _count_rows(archive.read(_FIRST_SHEET)) > MOST_ROWS + TITLE_ROWS:
            raise _too_many_rows(path)


def _count_rows(sheet: bytes) -> int:
    """Count the rows of a sheet's XML that end in a filled cell, without parsing it."""
    with_value = sheet.count(b"</v></c></row>") - sheet.count(b"<v></v></c></row>")
    with_text = sheet.count(b"</t></is></c></row>") - sheet.count(b"<t></t></is></c></row>")
    return with_value + with_text


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except UnreadableSheet:
        raise
    except Exception as error:  # zipfile and openpyxl raise errors of almost any type for bad bytes
        raise UnreadableSheet(
            say("{path} is not a readable xlsx workbook. Save it again as xlsx or CSV.", path=path)
        ) from error


def _too_many_rows(path: Path) -> UnreadableSheet:
    return UnreadableSheet(
        say("{path} has over {most_rows:,} rows, the limit for a price list.", path=path, most_rows=MOST_ROWS)
    )


def _cell_text(cell: object) -> str:
    value, shown_as = getattr(cell, "value", None), getattr(cell, "number_format", None) or ""
    if isinstance(value, float):
        return f"{Decimal(f'{value:.12g}'):f}"  # without the binary noise of a formula
    if isinstance(value, int) and set(shown_as) == {"0"}:
        return str(value).zfill(len(shown_as))
    return "" if value is None else str(value)
