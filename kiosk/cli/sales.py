"""sales report, list, export, verify and recount."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import date
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from kiosk.cli.common import JsonOption, StoreOption, command_group, format_count, note, open_store, print_json
from kiosk.errors import UserError
from kiosk.storage.ledger.selection import SaleFilter, Selection

if TYPE_CHECKING:
    from kiosk.reports.source import SalesSource

LISTED = 50

commands = command_group("The ledger: this scale's, or in a hub's office the whole chain's.")


class By(StrEnum):
    PRODUCT = "product"
    CATEGORY = "category"
    SCALE = "scale"
    DAY = "day"
    HOUR = "hour"


def _day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UserError(f'"{text}" is not a day written like 2027-01-31.') from None


First = Annotated[date | None, typer.Option("--from", parser=_day, metavar="DAY", help="The first day.")]
Last = Annotated[date | None, typer.Option("--to", parser=_day, metavar="DAY", help="The last day, included.")]
Scale = Annotated[str | None, typer.Option(metavar="NAME", help="Only this scale, or this branch.")]
Product = Annotated[str | None, typer.Option(metavar="CODE", help="Only this product, by its code or name.")]
Category = Annotated[str | None, typer.Option(metavar="NAME", help="Only this category.")]


@commands.command()
def report(
    first: First = None,
    last: Last = None,
    scale: Scale = None,
    product: Product = None,
    category: Category = None,
    by: Annotated[By, typer.Option(help="What the table lists.")] = By.PRODUCT,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the labels of a period, by the store's own days. Without dates, all of them."""
    from kiosk.cli.sales_output import print_review, review_json
    from kiosk.reports.figures import build_report

    with _selected(folder, first, last, scale, product, category) as (books, selection):
        figures = build_report(books, selection)
    if as_json:
        print_json(review_json(figures))
    else:
        print_review(figures, books.store.settings, by)


@commands.command("list")
def list_(
    first: First = None,
    last: Last = None,
    scale: Scale = None,
    product: Product = None,
    category: Category = None,
    only: Annotated[SaleFilter | None, typer.Option(help="Only these.")] = None,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="At most so many.")] = LISTED,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each sale, the newest first, with what the camera offered."""
    from kiosk.cli.sales_output import print_sales, sale_json
    from kiosk.storage.ledger.queries import read_sales

    with _selected(folder, first, last, scale, product, category) as (books, selection):
        places, names = books.read_scales(), books.product_names()
        with books.database.read() as connection, closing(read_sales(connection, selection, only, True)) as sales:
            described = (sale_json(books.store, each, places, names) for each in islice(sales, count))
            if as_json:
                for each in described:
                    print_json(each)
            else:
                print_sales(list(described))
            if next(sales, None):
                note(f"These are the last {count:,}. --count shows more, and `sales export` saves all.")


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="Ending in .csv (each sale), .html (the report) or .xlsx (both).")],
    first: First = None,
    last: Last = None,
    scale: Scale = None,
    product: Product = None,
    category: Category = None,
    plain: Annotated[bool, typer.Option("--plain", help="CSV for programs, with no care for spreadsheets.")] = False,
    language: Annotated[str | None, typer.Option(metavar="en|zh", help="Default: the store's.")] = None,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Save the sales for a spreadsheet, or as a report to print."""
    from kiosk.i18n import staff_localizer
    from kiosk.messages import STAFF_LANGUAGES
    from kiosk.reports.sales_export import export_sales

    if language not in (None, *STAFF_LANGUAGES):
        raise UserError(f"--language is {' or '.join(STAFF_LANGUAGES)}.")
    with _selected(folder, first, last, scale, product, category) as (books, selection):
        figures = export_sales(books, selection, staff_localizer(books.store.settings, language), file, plain)
    labels, total = figures.counted.labels, figures.counted.total
    if as_json:
        print_json({"labels": labels, "total": total, "currency": figures.currency, "file": file})
    else:
        print(f"Saved {file}: {format_count(labels, 'label')} for {total} {figures.currency}.")


@commands.command()
def verify(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Check that no entry was altered or removed. If one was, the first is named."""
    from kiosk.backup.audit import describe_break
    from kiosk.hub.audit import audit
    from kiosk.reports.figures import build_report

    with _selected(folder) as (books, everything):
        verdict = audit(books)
        sums = None if verdict.breaks else build_report(books, everything).counted
    for message in verdict.notes:
        note(message)
    if as_json:
        breaks = [asdict(each) | {"message": describe_break(each)} for each in verdict.breaks]
        figures = {"labels": sums.labels, "total": sums.total} if sums else {"labels": None, "total": None}
        found = {"ok": not breaks, "entries": verdict.entries, "head": verdict.head.hash}
        print_json(found | figures | {"breaks": breaks, "notes": verdict.notes})
    if verdict.breaks:
        raise UserError("\n  ".join(["The ledger does not verify.", *map(describe_break, verdict.breaks)]))
    if sums and not as_json:
        entries = f"{verdict.entries:,} {'entry' if verdict.entries == 1 else 'entries'}"
        print(f"The ledger is whole: {entries}, and {format_count(sums.labels, 'label')} for {sums.total}.")


@commands.command()
def recount(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Work the totals out anew from the ledger, if `verify` finds them wrong. Stop the kiosk first."""
    from kiosk.backup.audit import BreakKind, describe_break
    from kiosk.hub.audit import audit
    from kiosk.reports.source import SalesSource
    from kiosk.storage.ledger.tallies import recount_tallies

    with open_store(folder) as store:
        if store.settings.hub.office:
            raise UserError("A hub's totals are worked out anew by `greengrocer hub init URL --recount`.")
        with store.lock_kiosk():
            if broken := [
                each for each in audit(SalesSource(store)).breaks if each.problem is not BreakKind.MISCOUNTED
            ]:
                raise UserError(
                    f"Nothing was counted, as the entries themselves are in doubt. {describe_break(broken[0])}"
                )
            with store.database.write() as connection:
                recount_tallies(connection)
    if as_json:
        print_json({"recounted": True})
    else:
        print("The totals were worked out anew.")


@contextmanager
def _selected(
    folder: Path | None,
    first: date | None = None,
    last: date | None = None,
    scale: str | None = None,
    product: str | None = None,
    category: str | None = None,
) -> Iterator["tuple[SalesSource, Selection]"]:
    from kiosk.hub.sales_source import open_sales_source

    if first and last and first > last:
        raise UserError(f"--from {first} is after --to {last}.")
    with open_store(folder) as store, open_sales_source(store) as books:
        scales = None if scale is None else books.find_scales(scale)
        code = None if product is None else books.find_product_code(product)
        yield books, Selection(first, last, scales, code, None if category is None else books.find_category(category))
