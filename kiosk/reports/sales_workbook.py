"""A review and its sales as an xlsx workbook."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from kiosk.errors import say
from kiosk.reports import tables
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Review
from kiosk.reports.sale_rows import COLUMNS, Value
from kiosk.spreadsheets import MAX_SHEET_ROWS, CellValue, Heading, Sheet, render_xlsx

MOST_ROWS = MAX_SHEET_ROWS


def write_workbook(file: Path, review: Review, captions: Captions, rows: Iterable[tuple[Value, ...]]) -> None:
    said = captions.said
    sheets = [Sheet(said(say("Sales")), _overview_rows(review, captions), (48, 24, 24, 24), float_format="0.0%")]
    for table in tables.breakdowns(review):
        widths = [11 if title == "Code" else 30 if at < table.names else 16 for at, title in enumerate(table.header)]
        header = [said(title) for title in table.header]
        sheets.append(Sheet(said(table.title), _translate_rows(table, captions), widths, header, "0.0%"))
    header = [said(column[2]) for column in COLUMNS]
    sheets.append(Sheet(said(say("Each sale")), rows, [column[3] for column in COLUMNS], header))
    file.write_bytes(render_xlsx(sheets))


def _overview_rows(review: Review, captions: Captions) -> Iterator[Sequence[CellValue] | Heading]:
    yield Heading([f"{captions.wording.settings.store.name}: {captions.heading(review)}"])
    yield [captions.note(review)]
    for table in tables.overview(review, captions), tables.apart(review):
        yield []
        yield Heading([captions.said(title) for title in table.header])
        yield from _translate_rows(table, captions)


def _translate_rows(table: tables.Table, captions: Captions) -> Iterator[list[CellValue]]:
    for row in table.rows:
        yield [captions.said(value) if isinstance(value, str) else value for value in row]
