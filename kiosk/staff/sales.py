"""Lists and exports sales for the manager's pages. The figures themselves come from `kiosk.reports`."""

from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from kiosk.i18n import Localizer
from kiosk.reports.figures import SalesSource, ScaleInfo, scale_info
from kiosk.reports.sales_export import export_sales
from kiosk.storage.ledger_queries import ListedSale, read_flags, read_sales
from kiosk.storage.selection import SaleFilter, Selection
from kiosk.storage.store import Store


@dataclass(frozen=True)
class SaleList:
    """The latest sales of a selection."""

    sales: list[ListedSale]  # newest first
    has_more: bool
    scales: dict[str, ScaleInfo]  # by id

    def scale_name(self, sale: ListedSale) -> str:
        return scale_info(self.scales, sale.scale).name


def latest_sales(source: SalesSource, selection: Selection, only: SaleFilter | None, limit: int) -> SaleList:
    """Return up to `limit` of the selection's sales, newest first."""
    with source.database.read() as connection, closing(read_sales(connection, selection, only, True)) as sales:
        found = list(islice(sales, limit + 1))
    return SaleList(found[:limit], has_more=len(found) > limit, scales=source.read_scales())


def flags_of_sale(source: SalesSource, sale: ListedSale) -> list[tuple[str, dict[str, Any]]]:
    """Return the reason and the details of each flag on a sale."""
    with source.database.read() as connection:
        return read_flags(connection, sale.id)


def photo_of_sale(store: Store, sale: ListedSale) -> Path | None:
    """Return a sale's photo, unless it has expired or was taken on another scale."""
    file = store.paths.sale_photo(sale.id, sale.day)
    return file if file.exists() else None


def export_to_folder(
    source: SalesSource, selection: Selection, localizer: Localizer, folder: Path, suffix: str
) -> Path:
    """Export sales to a new file that is named after their days, and return it."""
    days = sorted({str(day) for day in (selection.first, selection.last) if day})
    stem = "-".join(["sales", *days])
    file = folder / f"{stem}{suffix}"
    number = 1
    while file.exists():
        number += 1
        file = folder / f"{stem} ({number}){suffix}"
    export_sales(source, selection, localizer, file)
    return file
