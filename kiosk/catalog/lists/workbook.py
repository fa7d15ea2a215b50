"""Reads a workbook on standard input, and writes its sheets to standard output as JSON.

It runs as a process of its own, with limited memory. The library allocates a whole sheet up to its farthest cell and
ends the process if it cannot, so one stray cell or damaged byte could otherwise end a kiosk.
"""

import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from io import BytesIO
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

MAX_MEMORY = 2**30  # bytes

Range = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, counted from 0


def main(max_rows: int, max_columns: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    workbook = CalamineWorkbook.from_filelike(BytesIO(sys.stdin.buffer.read()))
    sheets = []
    for about in workbook.sheets_metadata:
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
            try:
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=True)
                merges = sheet.merged_cell_ranges
            except MergedCellsNotSupported:  # in ods
                sheet = workbook.get_sheet_by_name(about.name, load_merged_cells=False)
                merges = []
            rows = _rows(sheet, merges, max_rows, max_columns)
            max_rows -= len(rows)
            sheets.append([about.name, rows])
    sys.stdout.write(json.dumps(sheets))


def _rows(sheet: CalamineSheet, merges: list[Range], max_rows: int, max_columns: int) -> list[tuple[int, list[str]]]:
    """Return the rows that are not blank, each with its number."""
    if sheet.start is None:
        return []
    numbered: Iterator[tuple[int, Any]] = enumerate(sheet.iter_rows(preserve_errors=True), 1)
    filled = ((line, row[:max_columns]) for line, row in numbered if row.count("") < len(row))
    rows = {line: list(map(_text, row)) for line, row in islice(filled, max_rows)}
    # A cell that is merged down over several rows, such as their unit, holds for each of them.
    for (top, left), (bottom, _) in merges:
        column = left - sheet.start[1]
        first = rows.get(top + 1, [])
        for line in range(top + 2, min(bottom, top + max_rows) + 2):
            if line in rows and 0 <= column < len(first):
                rows[line][column] = first[column]
    return list(rows.items())


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # all of an EAN's digits, and none of a formula's binary noise
    return value.value if isinstance(value, CellError) else str(value)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
