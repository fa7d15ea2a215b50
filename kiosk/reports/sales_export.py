"""Saves a selection of sales as CSV (a row for each sale), HTML (the report) or xlsx (both).

Summing a column of the rows gives the report's figure.
"""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from decimal import Decimal
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from kiosk.errors import UserError
from kiosk.files import is_sales_page, is_sales_sheet
from kiosk.i18n import Localizer
from kiosk.messages import _, ngettext
from kiosk.reports import tables
from kiosk.reports.captions import Captions
from kiosk.reports.figures import (
    PIECES,
    SalesReport,
    SalesSource,
    ScaleInfo,
    build_report_from,
    display_quantity,
    scale_info,
)
from kiosk.settings.schema import Settings
from kiosk.spreadsheets import (
    MAX_SHEET_ROWS,
    CellValue,
    Heading,
    Sheet,
    csv_writer,
    escape_formula,
    has_decimal_comma,
    render_large_xlsx,
)
from kiosk.storage.hash_chain import select_head
from kiosk.storage.ledger_queries import ListedSale, Tallies, read_sales
from kiosk.storage.selection import SaleFilter, Selection
from kiosk.storage.user_files import save_user_file

SUFFIXES = (".xlsx", ".csv", ".html", ".htm")

# Widths in a workbook, in characters.
_OVERVIEW_WIDTHS = (48, 24, 24, 24)
_CODE_WIDTH = 11
_NAME_WIDTH = 30
_FIGURE_WIDTH = 16
_SHARE_FORMAT = "0.0%"

_SaleRow = tuple[CellValue, ...]


class _CsvType(Enum):
    """How a column is adapted for a spreadsheet that opens the CSV file."""

    TEXT = auto()  # must not be taken for a number or a formula
    NUMBER = auto()  # gets the locale's decimal mark
    AS_IS = auto()


class _Column(NamedTuple):
    csv_name: str
    csv_type: _CsvType
    title: str  # in a workbook
    width: int


# `files.is_sales_sheet` recognises an export by the first six names and the last two titles.
_COLUMNS = (
    _Column("day", _CsvType.AS_IS, _("Day"), 11),
    _Column("time", _CsvType.AS_IS, _("Time"), 9),
    _Column("scale", _CsvType.TEXT, _("Scale"), 16),
    _Column("branch", _CsvType.TEXT, _("Branch"), 16),
    _Column("code", _CsvType.TEXT, _("Code"), 8),
    _Column("name", _CsvType.TEXT, _("Product"), 28),
    _Column("category", _CsvType.TEXT, _("Category"), 14),
    _Column("status", _CsvType.TEXT, _("Label"), 9),
    _Column("purpose", _CsvType.TEXT, _("Purpose"), 9),
    _Column("total", _CsvType.NUMBER, _("Takings"), 10),
    _Column("currency", _CsvType.TEXT, _("Currency"), 9),
    _Column("kg", _CsvType.NUMBER, "kg", 9),
    _Column("lb", _CsvType.NUMBER, "lb", 7),
    _Column("pieces", _CsvType.NUMBER, _("Pieces"), 8),
    _Column("not_counted", _CsvType.NUMBER, _("Not counted"), 12),
    _Column("on_label", _CsvType.AS_IS, _("On the label"), 12),
    _Column("price", _CsvType.NUMBER, _("Price"), 9),
    _Column("per", _CsvType.AS_IS, _("Per"), 6),
    _Column("usual_price", _CsvType.NUMBER, _("Usual price"), 11),
    _Column("tare", _CsvType.NUMBER, _("Tare"), 8),
    _Column("barcode", _CsvType.TEXT, _("Barcode"), 16),
    _Column("flag", _CsvType.TEXT, _("Flagged"), 15),
    _Column("at_stake", _CsvType.NUMBER, _("At stake"), 9),
    _Column("offered", _CsvType.TEXT, _("The camera offered"), 26),
    _Column("seconds", _CsvType.NUMBER, _("Seconds"), 9),
    _Column("utc_offset", _CsvType.TEXT, "UTC", 11),
    _Column("id", _CsvType.AS_IS, "ID", 38),
)


def export_sales(
    source: SalesSource, selection: Selection, localizer: Localizer, file: Path, is_plain: bool = False
) -> SalesReport:
    """Save sales in the format that the file's name asks for, and return their report.

    A CSV file that `is_plain` is for programs, and has every value as it is.
    """
    suffix = file.suffix.lower()
    if suffix not in SUFFIXES:
        raise UserError(_("{path} must end in .csv, .xlsx or .html.", path=file))
    scales = source.read_scales()
    captions = Captions(localizer)
    settings = source.store.settings

    # One snapshot, so that figures and rows agree while selling goes on.
    with source.database.read() as connection, closing(read_sales(connection, selection)) as sales:
        report = build_report_from(Tallies(connection), source, scales, selection, localizer)
        rows = _to_rows(_check_total(sales, report), settings, scales)
        if suffix == ".csv":
            with save_user_file(file, is_sales_sheet) as draft:
                _write_csv(draft, rows, locale=None if is_plain else settings.store.locale)
        elif suffix == ".xlsx":
            _check_fits_on_sheet(report)
            with save_user_file(file, is_sales_sheet) as draft:
                draft.write_bytes(render_large_xlsx(_to_sheets(report, captions, rows)))
        else:
            from kiosk.reports.html_report import render_sales_page  # late, as Jinja is slow to import

            head = None if source.is_chain_wide else select_head(connection)
            with closing(read_sales(connection, selection, SaleFilter.FLAGGED, newest_first=True)) as flagged:
                page = render_sales_page(report, captions, flagged, scales, head, source.store.now())
            with save_user_file(file, is_sales_page) as draft:
                draft.write_text(page, "utf-8")
    return report


def _check_total(sales: Iterable[ListedSale], report: SalesReport) -> Iterator[ListedSale]:
    """Pass the sales through, and raise UserError at the end unless they add up to the report's takings."""
    total = Decimal(0)
    for sale in sales:
        if sale.counts:
            total += sale.total
        yield sale
    if total != report.counted.total:
        raise UserError(_("The sales do not add up to their totals. Check the ledger, as with `sales verify`."))


def _to_rows(sales: Iterable[ListedSale], settings: Settings, scales: dict[str, ScaleInfo]) -> Iterator[_SaleRow]:
    """Yield each sale's values, in the order of `_COLUMNS`."""
    zero = settings.rules.as_money(Decimal(0))  # it has the currency's decimals
    for sale in sales:
        details = sale.details
        scale = scale_info(scales, sale.scale)
        total = sale.total.quantize(zero)
        quantity = display_quantity(sale.quantity, sale.unit)
        is_counted = sale.counts
        counted_unit = sale.unit if is_counted else None
        yield (
            sale.day,
            sale.time.time().replace(microsecond=0),
            scale.name,
            scale.branch,
            sale.product,
            details["name"],
            details.get("category"),
            sale.status,
            sale.purpose,
            total if is_counted else None,
            settings.store.currency,
            quantity if counted_unit == "kg" else None,
            quantity if counted_unit == "lb" else None,
            quantity if counted_unit == PIECES else None,
            None if is_counted else total,
            f"{quantity} {sale.unit}",
            Decimal(details["price"]),
            details["per"],
            _optional_decimal(details.get("usual_price")),
            _optional_decimal(details["tare"]),
            details["barcode"],
            sale.flag,
            sale.at_stake.quantize(zero) if sale.flag else None,
            " ".join([code for code, _probability in details["offered"]]),
            details["seconds"],
            sale.time.tzname(),
            sale.id,
        )


def _optional_decimal(text: str | None) -> Decimal | None:
    return Decimal(text) if text else None


# CSV


def _write_csv(file: Path, rows: Iterable[_SaleRow], locale: str | None) -> None:
    """Write rows for the spreadsheet of a shop in that locale or, without one, for programs."""
    with file.open("w", encoding="utf-8-sig" if locale else "utf-8", newline="") as text:
        writer = csv_writer(text, locale) if locale else csv.writer(text)
        writer.writerow(column.csv_name for column in _COLUMNS)
        writer.writerows(_adapt_for_spreadsheet(rows, locale) if locale else rows)


def _adapt_for_spreadsheet(rows: Iterable[_SaleRow], locale: str) -> Iterator[list[CellValue]]:
    text_indexes = _column_indexes(_CsvType.TEXT)
    comma_indexes = _column_indexes(_CsvType.NUMBER) if has_decimal_comma(locale) else []
    for row in map(list, rows):
        for index in text_indexes:
            text = row[index]
            if text and isinstance(text, str):
                # Without the tab, which it does not show, a spreadsheet makes 101 of 00101, and 2.3E+12 of a barcode.
                row[index] = f"\t{text}" if text[0].isdigit() else escape_formula(text)
        for index in comma_indexes:
            if row[index] is not None:
                row[index] = str(row[index]).replace(".", ",")
        yield row


def _column_indexes(csv_type: _CsvType) -> list[int]:
    return [index for index, column in enumerate(_COLUMNS) if column.csv_type is csv_type]


# xlsx


def _check_fits_on_sheet(report: SalesReport) -> None:
    count = 0
    for summary in report, report.prepacks:
        count += summary.counted.labels + summary.failed.labels + summary.voided.labels
    if count > MAX_SHEET_ROWS:
        raise UserError(
            ngettext(
                "{count:,} sale does not fit on a sheet. Choose fewer days, or CSV.",
                "{count:,} sales do not fit on a sheet. Choose fewer days, or CSV.",
                count,
            )
        )


def _to_sheets(report: SalesReport, captions: Captions, rows: Iterable[_SaleRow]) -> Iterator[Sheet]:
    """Yield the overview, a sheet for each breakdown, and last the list of sales."""
    translate = captions.translate
    yield Sheet(translate(_("Sales")), _overview_rows(report, captions), _OVERVIEW_WIDTHS, float_format=_SHARE_FORMAT)
    for table in tables.breakdowns(report):
        yield Sheet(
            name=translate(table.title),
            rows=_translate_rows(table, captions),
            widths=_column_widths(table),
            header=[translate(title) for title in table.header],
            float_format=_SHARE_FORMAT,
        )
    yield Sheet(
        name=translate(_("Each sale")),
        rows=rows,
        widths=[column.width for column in _COLUMNS],
        header=[translate(column.title) for column in _COLUMNS],
    )


def _overview_rows(report: SalesReport, captions: Captions) -> Iterator[Sequence[CellValue] | Heading]:
    yield Heading([captions.title(report)])
    yield [captions.note(report)]
    for table in tables.overview(report, captions), tables.special_cases(report):
        yield []
        yield Heading([captions.translate(title) for title in table.header])
        yield from _translate_rows(table, captions)


def _translate_rows(table: tables.ReportTable, captions: Captions) -> Iterator[list[CellValue]]:
    for row in table.rows:
        yield [captions.translate(value) if isinstance(value, str) else value for value in row]


def _column_widths(table: tables.ReportTable) -> list[int]:
    widths = []
    for index, title in enumerate(table.header):
        if title == tables.CODE:
            widths.append(_CODE_WIDTH)
        elif index < table.name_columns:
            widths.append(_NAME_WIDTH)
        else:
            widths.append(_FIGURE_WIDTH)
    return widths
