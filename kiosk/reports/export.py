"""Saves a selection of sales in the format that a file's name asks for."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from decimal import Decimal
from pathlib import Path

from kiosk.errors import UserError, say
from kiosk.files import saving
from kiosk.reports.books import Books
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Review
from kiosk.reports.file_types import is_sales_page, is_sales_sheet
from kiosk.reports.review import review_in
from kiosk.reports.sale_rows import sale_rows
from kiosk.reports.selection import Only, Selection
from kiosk.storage.ledger.head import last_entry
from kiosk.storage.ledger.sale_list import ListedSale, read_sales
from kiosk.storage.ledger.tallies import Tallies
from kiosk.wording import Wording

FORMATS = (".xlsx", ".csv", ".html", ".htm")


def export_sales(books: Books, selection: Selection, wording: Wording, file: Path, is_plain: bool = False) -> Review:
    """Figures and rows are of one moment, so they agree while selling goes on."""
    if (suffix := file.suffix.lower()) not in FORMATS:
        raise UserError(say("{path} must end in .csv, .xlsx or .html.", path=file))
    places, captions, settings = books.places(), Captions(wording), books.store.settings
    with books.database.read() as connection, closing(read_sales(connection, selection)) as sales:
        figures = review_in(Tallies(connection), books, places, selection, wording)
        rows = sale_rows(_agreeing(sales, figures), settings, places)
        if suffix == ".csv":
            from kiosk.reports.sales_csv import write_csv

            with saving(file, is_sales_sheet) as draft:
                write_csv(draft, rows, None if is_plain else settings.store.locale)
        elif suffix == ".xlsx":
            from kiosk.reports.sales_workbook import MOST_ROWS, write_workbook

            parts = (part for each in (figures, figures.prepacks) for part in (each.counted, each.failed, each.voided))
            if (count := sum(each.labels for each in parts)) > MOST_ROWS:
                raise UserError(
                    say("{count} sales do not fit on a sheet. Take fewer days, or CSV.", count=f"{count:,}")
                )
            with saving(file, is_sales_sheet) as draft:
                write_workbook(draft, figures, captions, rows)
        else:
            from kiosk.reports.sales_page import sales_page

            with closing(read_sales(connection, selection, Only.FLAGGED, newest_first=True)) as flagged:
                head = None if books.hub else last_entry(connection)
                page = sales_page(figures, captions, flagged, places, head)
            with saving(file, is_sales_page) as draft:
                draft.write_text(page, "utf-8")
    return figures


def _agreeing(sales: Iterable[ListedSale], figures: Review) -> Iterator[ListedSale]:
    total = Decimal(0)
    for sale in sales:
        if sale.counts:
            total += sale.total
        yield sale
    if total != figures.counted.total:
        raise UserError(say("The sales do not add up to their totals. Check the ledger, as with `sales verify`."))
