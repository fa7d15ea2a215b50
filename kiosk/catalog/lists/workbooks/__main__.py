"""Read a workbook on standard input, and write its visible sheets to standard output as JSON."""

import json
import sys
from collections.abc import Iterator
from decimal import Decimal
from io import BytesIO
from itertools import islice
from typing import Any
from zipfile import ZipFile

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

from kiosk.catalog.lists.workbooks.formatting import Formatting
from kiosk.catalog.lists.workbooks.ods import read_ods
from kiosk.catalog.lists.workbooks.xls import XLS_SIGNATURE, read_xls
from kiosk.catalog.lists.workbooks.xlsx import read_xlsx

MAX_MEMORY = 2**30  # bytes


def main(max_rows: int, max_columns: int) -> None:
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (MAX_MEMORY, MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    data = sys.stdin.buffer.read()
    workbook = CalamineWorkbook.from_filelike(BytesIO(data))
    formattings = _read_formatting(data, max_rows, max_columns)
    sheets = []
    for metadata, formatting in zip(workbook.sheets_metadata, formattings, strict=True):
        if metadata.typ != SheetTypeEnum.WorkSheet or metadata.visible != SheetVisibleEnum.Visible:
            continue
        try:
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=True)
            formatting.merges += sheet.merged_cell_ranges
        except MergedCellsNotSupported:  # in ods
            sheet = workbook.get_sheet_by_name(metadata.name, load_merged_cells=False)
        content = _read_sheet(sheet, formatting, max_rows, max_columns)
        max_rows -= len(content["rows"])
        sheets.append(content)
    sys.stdout.write(json.dumps(sheets))


def _read_formatting(data: bytes, max_rows: int, max_columns: int) -> list[Formatting]:
    """Return the formatting of every sheet, in the workbook's order. Raise an error if the file is damaged."""
    if data.startswith(XLS_SIGNATURE):
        return read_xls(data)
    with ZipFile(BytesIO(data)) as archive:
        if "content.xml" in archive.namelist():
            return read_ods(archive, max_rows, max_columns)
        return read_xlsx(archive)


def _read_sheet(sheet: CalamineSheet, formatting: Formatting, max_rows: int, max_columns: int) -> dict[str, Any]:
    """Return the rows that are not blank, and their formatting. Lines count from 1, and columns from the first used."""
    rows: dict[int, list[Any]] = {}
    first_column = 0
    if sheet.start is not None:
        _, first_column = sheet.start  # calamine leaves out the empty columns before it
        numbered: Iterator[tuple[int, Any]] = enumerate(sheet.iter_rows(preserve_errors=True))
        filled = ((number, row[:max_columns]) for number, row in numbered if row.count("") < len(row))
        rows = dict(islice(filled, max_rows))
    _fill_merged_cells(rows, first_column, formatting)

    def value_at(number: int, column: int) -> object:
        row = rows.get(number, [])
        return row[column - first_column] if 0 <= column - first_column < len(row) else ""

    # A row that its filter would show was hidden by hand.
    for list_filter in formatting.list_filters:
        for number in list_filter.hidden_rows:
            if all(_to_text(value_at(number, column)) in shown for column, shown in list_filter.shown_values.items()):
                formatting.hidden_rows.add(number)

    return {
        "name": sheet.name,
        "rows": [(number + 1, list(map(_to_text, row))) for number, row in rows.items()],
        "labels": [
            (number + 1, column - first_column, label)
            for (number, column), label in formatting.labels.items()
            if type(value_at(number, column)) in (int, float)  # a number format does not apply to text
        ],
        "struck_cells": [
            (number + 1, column - first_column)
            for number, column in formatting.struck_cells
            if value_at(number, column) != ""
        ],
        "comments": [
            (number + 1, column - first_column, text) for (number, column), text in formatting.comments.items()
        ],
        "hidden_lines": [number + 1 for number in formatting.hidden_rows & rows.keys()],
        "hidden_columns": [column - first_column for column in formatting.hidden_columns],
        "has_strike_rule": formatting.has_strike_rule,
    }


def _fill_merged_cells(rows: dict[int, list[Any]], first_column: int, formatting: Formatting) -> None:
    """Copy a cell that is merged down over several rows, such as their unit, into each of them."""
    last_row = max(rows, default=0)
    for (top, left), (bottom, _) in formatting.merges:
        index = left - first_column
        if not 0 <= index < len(rows.get(top, [])):
            continue
        for number in rows.keys() & range(top + 1, min(bottom, last_row) + 1):
            rows[number][index] = rows[top][index]
            formatting.labels[number, left] = formatting.labels.get((top, left), "")
            if (top, left) in formatting.comments:
                formatting.comments[number, left] = formatting.comments[top, left]
            if (top, left) in formatting.struck_cells:
                formatting.struck_cells.add((number, left))


def _to_text(value: object) -> str:
    if isinstance(value, float):
        return f"{Decimal(f'{value:.15g}'):f}"  # all of an EAN's digits, and none of a formula's binary noise
    return value.value if isinstance(value, CellError) else str(value)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
