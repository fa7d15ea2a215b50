"""One row a sale, for a spreadsheet. Summing a column of it gives the report's figure."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from datetime import date, time
from decimal import Decimal
from pathlib import Path

from kiosk.errors import UserError
from kiosk.files import is_sales_page, is_sales_sheet, save_user_file
from kiosk.i18n import Localizer
from kiosk.messages import _
from kiosk.reports import tables
from kiosk.reports.captions import Captions
from kiosk.reports.figures import SalesReport, build_report_from, display_quantity
from kiosk.reports.source import SalesSource, ScaleInfo, scale_info
from kiosk.settings.schema import Settings
from kiosk.spreadsheets import (
    MAX_SHEET_ROWS,
    CellValue,
    Heading,
    Sheet,
    csv_writer,
    escape_formula,
    has_decimal_comma,
    render_xlsx,
)
from kiosk.storage.ledger.hash_chain import select_head
from kiosk.storage.ledger.queries import ListedSale, Tallies, read_sales
from kiosk.storage.ledger.selection import SaleFilter, Selection

Value = str | int | float | Decimal | date | time | None

# Each column's name in a CSV file, its type, and its title and width in a workbook.
COLUMNS: tuple[tuple[str, type, str, int], ...] = (
    ("day", date, _("Day"), 11),
    ("time", time, _("Time"), 9),
    ("scale", str, _("Scale"), 16),
    ("branch", str, _("Branch"), 16),
    ("code", str, _("Code"), 8),
    ("name", str, _("Product"), 28),
    ("category", str, _("Category"), 14),
    ("status", str, _("Label"), 9),
    ("purpose", str, _("Purpose"), 9),
    ("total", Decimal, _("Takings"), 10),
    ("currency", str, _("Currency"), 9),
    ("kg", Decimal, "kg", 9),
    ("lb", Decimal, "lb", 7),
    ("pieces", Decimal, _("Pieces"), 8),
    ("not_counted", Decimal, _("Not counted"), 12),
    ("on_label", str, _("On the label"), 12),
    ("price", Decimal, _("Price"), 9),
    ("per", str, _("Per"), 6),
    ("usual_price", Decimal, _("Usual price"), 11),
    ("tare", Decimal, _("Tare"), 8),
    ("barcode", str, _("Barcode"), 16),
    ("flag", str, _("Flagged"), 15),
    ("at_stake", Decimal, _("At stake"), 9),
    ("offered", str, _("The camera offered"), 26),
    ("seconds", float, _("Seconds"), 9),
    ("utc_offset", str, "UTC", 11),
    ("id", str, "ID", 38),
)


def sale_rows(
    sales: Iterable[ListedSale], settings: Settings, places: dict[str, ScaleInfo]
) -> Iterator[tuple[Value, ...]]:
    coin, currency = settings.rules.as_money(Decimal(0)), settings.store.currency
    for sale in sales:
        details, unit, counts = sale.details, sale.unit, sale.counts
        total, quantity = sale.total.quantize(coin), display_quantity(sale.quantity, unit)
        usual, tare = details.get("usual_price"), details["tare"]
        yield (
            sale.day,
            sale.time.time().replace(microsecond=0),
            *scale_info(places, sale.scale),
            sale.product,
            details["name"],
            details.get("category"),
            sale.status,
            sale.purpose,
            total if counts else None,
            currency,
            quantity if counts and unit == "kg" else None,
            quantity if counts and unit == "lb" else None,
            quantity if counts and unit == "each" else None,
            None if counts else total,
            f"{quantity} {unit}",
            Decimal(details["price"]),
            details["per"],
            usual and Decimal(usual),
            tare and Decimal(tare),
            details["barcode"],
            sale.flag,
            sale.at_stake.quantize(coin) if sale.flag else None,
            " ".join([code for code, _ in details["offered"]]),
            details["seconds"],
            sale.time.tzname(),
            sale.id,
        )


# JOINED from kiosk/reports/sales_csv.py:
# Sales as CSV, row by row.


_TEXTS = [at for at, (name, kind, _, _) in enumerate(COLUMNS) if kind is str and name not in ("id", "on_label", "per")]
_NUMBERS = [at for at, (_, kind, _, _) in enumerate(COLUMNS) if kind in (Decimal, float)]


def write_csv(file: Path, rows: Iterable[tuple[Value, ...]], locale: str | None) -> None:
    """For the spreadsheet of a shop in that locale; without one, for programs, with every value as it is."""
    with file.open("w", encoding="utf-8-sig" if locale else "utf-8", newline="") as text:
        writer = csv_writer(text, locale) if locale else csv.writer(text)
        writer.writerow(name for name, *_ in COLUMNS)
        writer.writerows(_for_spreadsheet(rows, has_decimal_comma(locale)) if locale else rows)


def _for_spreadsheet(rows: Iterable[tuple[Value, ...]], decimal_comma: bool) -> Iterator[list[Value]]:
    for row in map(list, rows):
        for at in _TEXTS:
            if text := row[at]:
                # Without the tab, which it does not show, a spreadsheet makes 101 of 00101, and 2.3E+12 of a barcode.
                row[at] = f"\t{text}" if text[0].isdigit() else escape_formula(text)  # type: ignore[index, arg-type]
        for at in _NUMBERS if decimal_comma else ():
            if row[at] is not None:
                row[at] = str(row[at]).replace(".", ",")
        yield row


# JOINED from kiosk/reports/sales_workbook.py:
# A review and its sales as an xlsx workbook.


MOST_ROWS = MAX_SHEET_ROWS


def write_workbook(file: Path, review: SalesReport, captions: Captions, rows: Iterable[tuple[Value, ...]]) -> None:
    said = captions.translate
    sheets = [Sheet(said(_("Sales")), _overview_rows(review, captions), (48, 24, 24, 24), float_format="0.0%")]
    for table in tables.breakdowns(review):
        widths = [11 if title == "Code" else 30 if at < table.names else 16 for at, title in enumerate(table.header)]
        header = [said(title) for title in table.header]
        sheets.append(Sheet(said(table.title), _translate_rows(table, captions), widths, header, "0.0%"))
    header = [said(column[2]) for column in COLUMNS]
    sheets.append(Sheet(said(_("Each sale")), rows, [column[3] for column in COLUMNS], header))
    file.write_bytes(render_xlsx(sheets))


def _overview_rows(review: SalesReport, captions: Captions) -> Iterator[Sequence[CellValue] | Heading]:
    yield Heading([f"{captions.localizer.settings.store.name}: {captions.heading(review)}"])
    yield [captions.note(review)]
    for table in tables.overview(review, captions), tables.apart(review):
        yield []
        yield Heading([captions.translate(title) for title in table.header])
        yield from _translate_rows(table, captions)


def _translate_rows(table: tables.Table, captions: Captions) -> Iterator[list[CellValue]]:
    for row in table.rows:
        yield [captions.translate(value) if isinstance(value, str) else value for value in row]


# JOINED from kiosk/reports/export.py:
# Saves a selection of sales in the format that a file's name asks for.


FORMATS = (".xlsx", ".csv", ".html", ".htm")


def export_sales(
    books: SalesSource, selection: Selection, localizer: Localizer, file: Path, is_plain: bool = False
) -> SalesReport:
    """Figures and rows are of one moment, so they agree while selling goes on."""
    if (suffix := file.suffix.lower()) not in FORMATS:
        raise UserError(_("{path} must end in .csv, .xlsx or .html.", path=file))
    places, captions, settings = books.read_scales(), Captions(localizer), books.store.settings
    with books.database.read() as connection, closing(read_sales(connection, selection)) as sales:
        figures = build_report_from(Tallies(connection), books, places, selection, localizer)
        rows = sale_rows(_agreeing(sales, figures), settings, places)
        if suffix == ".csv":
            with save_user_file(file, is_sales_sheet) as draft:
                write_csv(draft, rows, None if is_plain else settings.store.locale)
        elif suffix == ".xlsx":
            parts = (part for each in (figures, figures.prepacks) for part in (each.counted, each.failed, each.voided))
            if (count := sum(each.labels for each in parts)) > MOST_ROWS:
                raise UserError(_("{count} sales do not fit on a sheet. Take fewer days, or CSV.", count=f"{count:,}"))
            with save_user_file(file, is_sales_sheet) as draft:
                write_workbook(draft, figures, captions, rows)
        else:
            from kiosk.reports.html_report import sales_page

            with closing(read_sales(connection, selection, SaleFilter.FLAGGED, newest_first=True)) as flagged:
                head = None if books.hub else select_head(connection)
                page = sales_page(figures, captions, flagged, places, head)
            with save_user_file(file, is_sales_page) as draft:
                draft.write_text(page, "utf-8")
    return figures


def _agreeing(sales: Iterable[ListedSale], figures: SalesReport) -> Iterator[ListedSale]:
    total = Decimal(0)
    for sale in sales:
        if sale.counts:
            total += sale.total
        yield sale
    if total != figures.counted.total:
        raise UserError(_("The sales do not add up to their totals. Check the ledger, as with `sales verify`."))
