"""Writes CSV and xlsx files that a shop's spreadsheet opens right, with no text taken for a number or a formula."""

import csv
import io
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TYPE_CHECKING, Any, TextIO

from babel.numbers import get_decimal_symbol

from kiosk.files import report_full_disk

if TYPE_CHECKING:
    from _csv import Writer

CellValue = str | int | float | Decimal | date | time | None

MAX_SHEET_ROWS = 1_048_575  # not counting the header

_STARTS_FORMULA = ("=", "+", "-", "@")


def has_decimal_comma(locale: str) -> bool:
    return get_decimal_symbol(locale) == ","


def csv_writer(file: TextIO, locale: str) -> "Writer":
    """Return a CSV writer with the delimiter that spreadsheets expect in this locale."""
    return csv.writer(file, delimiter=";" if has_decimal_comma(locale) else ",")


def escape_formula(text: str) -> str:
    """Put an apostrophe before a text that a spreadsheet would run as a formula.

    One that has such an apostrophe already gets another, so that an import can tell them apart.
    """
    return f"'{text}" if text.lstrip("'").startswith(_STARTS_FORMULA) else text


@dataclass(frozen=True)
class Heading:
    """A row of titles in bold."""

    titles: Sequence[str]


@dataclass(frozen=True)
class Sheet:
    """One sheet of a workbook. A `Decimal` is shown with the places that it has, and a `str` stays text."""

    name: str
    rows: Iterable[Sequence[CellValue] | Heading]  # read once
    widths: Sequence[int]  # of the first columns, in characters
    header: Sequence[str] = ()  # stays in view, and can filter the rows
    float_format: str = "0.00"


def render_xlsx(sheets: Iterable[Sheet]) -> bytes:
    """Return the contents of an xlsx file with these sheets. It is built in memory, and needs no disk."""
    from xlsxwriter import Workbook

    packed = io.BytesIO()
    with Workbook(packed, {"in_memory": True}) as workbook:
        _SheetWriter(workbook).add_all(sheets)
    return packed.getvalue()


def render_large_xlsx(sheets: Iterable[Sheet]) -> bytes:
    """Like `render_xlsx`, for more rows than memory would hold. They pass through the temporary folder."""
    from xlsxwriter import Workbook
    from xlsxwriter.exceptions import FileCreateError

    # It is zipped in memory, because XlsxWriter leaves its zip file open when a write fails.
    packed = io.BytesIO()
    with report_full_disk(Path(gettempdir())), TemporaryDirectory() as scratch:
        workbook = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": False})
        try:
            _SheetWriter(workbook).add_all(sheets)
            workbook.close()
        except FileCreateError as error:
            cause = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # closes that zip file while `packed` is still open
            raise cause from None
        finally:
            for worksheet in workbook.worksheets():
                with suppress(OSError):  # on a full disk, the rows that are still buffered cannot be written
                    worksheet.row_data_fh.close()
    return packed.getvalue()


class _SheetWriter:
    """Adds sheets to an XlsxWriter workbook, which share its cell formats."""

    def __init__(self, workbook: Any) -> None:
        self._workbook = workbook
        self._bold = workbook.add_format({"bold": True})
        self._format = cache(lambda pattern: workbook.add_format({"num_format": pattern}))
        self._decimal_format = cache(lambda exponent: self._format(f"#,##{0:.{max(0, -exponent)}f}"))

    def add_all(self, sheets: Iterable[Sheet]) -> None:
        for sheet in sheets:
            self._add(sheet)

    def _add(self, sheet: Sheet) -> None:
        worksheet = self._workbook.add_worksheet(sheet.name)
        worksheet.fit_to_pages(1, 0)
        for column, width in enumerate(sheet.widths):
            worksheet.set_column(column, column, width)

        line = 0
        if sheet.header:
            worksheet.freeze_panes(1, 0)
            self._write_titles(worksheet, line, sheet.header)
            line += 1
        for row in sheet.rows:
            if isinstance(row, Heading):
                self._write_titles(worksheet, line, row.titles)
            else:
                self._write_values(worksheet, line, row, sheet.float_format)
            line += 1
        if sheet.header:
            worksheet.autofilter(0, 0, line - 1, len(sheet.header) - 1)

    def _write_titles(self, worksheet: Any, line: int, titles: Sequence[str]) -> None:
        for column, title in enumerate(titles):
            worksheet.write_string(line, column, title, self._bold)

    def _write_values(self, worksheet: Any, line: int, values: Sequence[CellValue], float_format: str) -> None:
        for column, value in enumerate(values):
            if isinstance(value, str):
                if value:
                    worksheet.write_string(line, column, value, self._format("@"))
            elif isinstance(value, Decimal):
                worksheet.write_number(line, column, value, self._decimal_format(value.as_tuple().exponent))
            elif isinstance(value, date):
                worksheet.write_datetime(line, column, value, self._format("yyyy-mm-dd"))
            elif isinstance(value, time):
                worksheet.write_datetime(line, column, value, self._format("hh:mm:ss"))
            elif isinstance(value, float):
                worksheet.write_number(line, column, value, self._format(float_format))
            elif value is not None:
                worksheet.write_number(line, column, value, self._format("#,##0"))
