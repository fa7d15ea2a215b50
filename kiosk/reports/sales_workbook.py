"""A review and its sales as an xlsx workbook. Text is written as text, so it is never a number or a formula."""

import io
import traceback
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, time
from decimal import Decimal
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import Any

from xlsxwriter import Workbook
from xlsxwriter.exceptions import FileCreateError

from kiosk.errors import say
from kiosk.files import naming_full_disk
from kiosk.reports import tables
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Review
from kiosk.reports.sale_rows import COLUMNS, Value

MOST_ROWS = 1_048_575  # a sheet's, less its header


def write_workbook(file: Path, review: Review, captions: Captions, rows: Iterable[tuple[Value, ...]]) -> None:
    # It is zipped in memory, because XlsxWriter leaves its zip file open when a write fails.
    packed = io.BytesIO()
    with naming_full_disk(Path(gettempdir())), TemporaryDirectory() as scratch:
        workbook = Workbook(packed, {"constant_memory": True, "tmpdir": scratch, "use_zip64": False})
        try:
            _fill(workbook, review, captions, rows)
            workbook.close()
        except FileCreateError as error:
            cause = error.args[0]
            traceback.clear_frames(cause.__traceback__)  # closes that zip file while `packed` is still open
            raise cause from None
        finally:
            for sheet in workbook.worksheets():
                with suppress(OSError):  # on a full disk, the rows that are still buffered cannot be written
                    sheet.row_data_fh.close()
    file.write_bytes(packed.getbuffer())


def _fill(workbook: Any, review: Review, captions: Captions, rows: Iterable[tuple[Value, ...]]) -> None:
    sheets = _Sheets(workbook, captions)
    sheets.add_overview(review)
    for table in tables.breakdowns(review):
        widths = [11 if title == "Code" else 30 if at < table.names else 16 for at, title in enumerate(table.header)]
        sheets.add(table.title, table.header, widths, table.rows, "0.0%")
    sheets.add(say("Each sale"), [each[2] for each in COLUMNS], [each[3] for each in COLUMNS], rows, "0.00")


class _Sheets:
    def __init__(self, workbook: Any, captions: Captions) -> None:
        self._workbook, self._captions = workbook, captions
        self._bold = workbook.add_format({"bold": True})
        self._format = cache(lambda pattern: workbook.add_format({"num_format": pattern}))
        self._decimals = cache(lambda exponent: self._format(f"#,##{0:.{max(0, -exponent)}f}"))

    def add_overview(self, review: Review) -> None:
        captions = self._captions
        sheet = self._workbook.add_worksheet(captions.said(say("Sales")))
        sheet.fit_to_pages(1, 0)
        sheet.set_column(0, 0, 48)
        sheet.set_column(1, 3, 24)
        sheet.write_string(0, 0, f"{captions.wording.settings.store.name}: {captions.heading(review)}", self._bold)
        sheet.write_string(1, 0, captions.note(review))
        top = 3
        for table in tables.overview(review, captions), tables.apart(review):
            top = self._write(sheet, top, table.header, table.rows, "0.0%") + 2

    def add(
        self, title: str, header: Sequence[str], widths: Sequence[int], rows: Iterable[Sequence[Value]], floats: str
    ) -> None:
        sheet = self._workbook.add_worksheet(self._captions.said(title))
        sheet.fit_to_pages(1, 0)
        sheet.freeze_panes(1, 0)
        for column, width in enumerate(widths):
            sheet.set_column(column, column, width)
        sheet.autofilter(0, 0, self._write(sheet, 0, header, rows, floats), len(header) - 1)

    def _write(self, sheet: Any, top: int, header: Sequence[str], rows: Iterable[Sequence[Value]], floats: str) -> int:
        """Returns the last row."""
        said, text, line = self._captions.said, self._format("@"), top
        for column, title in enumerate(header):
            sheet.write_string(top, column, said(title), self._bold)
        for line, row in enumerate(rows, top + 1):
            for column, value in enumerate(row):
                if isinstance(value, str):
                    if value:
                        sheet.write_string(line, column, said(value), text)
                elif isinstance(value, Decimal):
                    sheet.write_number(line, column, value, self._decimals(value.as_tuple().exponent))
                elif isinstance(value, date | time):
                    sheet.write_datetime(
                        line, column, value, self._format("yyyy-mm-dd" if isinstance(value, date) else "hh:mm:ss")
                    )
                elif value is not None:
                    sheet.write_number(
                        line, column, value, self._format(floats if isinstance(value, float) else "#,##0")
                    )
        return line
