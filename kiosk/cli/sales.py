"""The `sales` commands: report, list, export, verify and recount."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from datetime import date, datetime
from enum import StrEnum
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from kiosk.cli.common import (
    JsonOption,
    StoreOption,
    command_group,
    format_count,
    note,
    open_store,
    print_json,
    print_table,
)
from kiosk.errors import UserError
from kiosk.storage.selection import SaleFilter, Selection

if TYPE_CHECKING:
    from kiosk.reports.figures import Figures, SalesReport, SalesSource, SalesSummary, ScaleInfo
    from kiosk.reports.tables import ReportTable
    from kiosk.settings.schema import Settings
    from kiosk.storage.ledger_queries import ListedSale
    from kiosk.storage.store import Store

DEFAULT_LIST_LENGTH = 50

Json = dict[str, Any]

commands = command_group("The ledger: this scale's, or in a hub's office the whole chain's.")


class GroupBy(StrEnum):
    """What the rows of `sales report` stand for."""

    PRODUCT = "product"
    CATEGORY = "category"
    SCALE = "scale"
    DAY = "day"
    HOUR = "hour"


def _parse_day(text: str) -> date:
    try:
        return date.fromisoformat(text)
    except ValueError:
        raise UserError(f'"{text}" is not a day written like 2027-01-31.') from None


FromOption = Annotated[date | None, typer.Option("--from", parser=_parse_day, metavar="DAY", help="The first day.")]
ToOption = Annotated[
    date | None, typer.Option("--to", parser=_parse_day, metavar="DAY", help="The last day, included.")
]
ScaleOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this scale, or this branch.")]
ProductOption = Annotated[str | None, typer.Option(metavar="CODE", help="Only this product, by its code or name.")]
CategoryOption = Annotated[str | None, typer.Option(metavar="NAME", help="Only this category.")]


@commands.command()
def report(
    first: FromOption = None,
    last: ToOption = None,
    scale: ScaleOption = None,
    product: ProductOption = None,
    category: CategoryOption = None,
    by: Annotated[GroupBy, typer.Option(help="What the table lists.")] = GroupBy.PRODUCT,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Add up the labels of a period, by the store's own days. Without dates, all of them."""
    from kiosk.reports.figures import build_report

    with _open_selection(folder, first, last, scale, product, category) as (source, selection):
        sales_report = build_report(source, selection)
    if as_json:
        print_json(_report_json(sales_report))
    else:
        _print_report(sales_report, source.store.settings, by)


@commands.command("list")
def list_sales(
    first: FromOption = None,
    last: ToOption = None,
    scale: ScaleOption = None,
    product: ProductOption = None,
    category: CategoryOption = None,
    only: Annotated[SaleFilter | None, typer.Option(help="Only these.")] = None,
    count: Annotated[int, typer.Option(min=1, metavar="N", help="At most so many.")] = DEFAULT_LIST_LENGTH,
    folder: StoreOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show each sale, the newest first, with what the camera offered."""
    from kiosk.storage.ledger_queries import read_sales

    with _open_selection(folder, first, last, scale, product, category) as (source, selection):
        scales = source.read_scales()
        names = {code: name for code, (name, _second_name) in source.product_names().items()}
        with (
            source.database.read() as connection,
            closing(read_sales(connection, selection, only, newest_first=True)) as sales,
        ):
            listed = (_sale_json(source.store, sale, scales, names) for sale in islice(sales, count))
            if as_json:
                for sale_json in listed:
                    print_json(sale_json)
            else:
                header = "Time", "Scale", "Code", "Chosen", "Quantity", "", "Total", "Label", "Flag", "Offered"
                print_table(header, map(_sale_row, listed))
            if next(sales, None):
                note(f"These are the last {count:,}. --count shows more, and `sales export` saves all.")


@commands.command()
def export(
    file: Annotated[Path, typer.Argument(help="Ending in .csv (each sale), .html (the report) or .xlsx (both).")],
    first: FromOption = None,
    last: ToOption = None,
    scale: ScaleOption = None,
    product: ProductOption = None,
    category: CategoryOption = None,
    plain: Annotated[bool, typer.Option("--plain", help="CSV for programs, with every value as it is.")] = False,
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
    with _open_selection(folder, first, last, scale, product, category) as (source, selection):
        localizer = staff_localizer(source.store.settings, language)
        sales_report = export_sales(source, selection, localizer, file, is_plain=plain)
    if as_json:
        print_json(_takings_json(sales_report.counted) | {"currency": sales_report.currency, "file": file})
    else:
        print(f"Saved {file}: {_describe_takings(sales_report)}.")


@commands.command()
def verify(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Check that no entry was altered or removed. If one was, the first is named."""
    from kiosk.backup.audit import describe_break
    from kiosk.hub.audit import audit_ledger
    from kiosk.hub.sales_source import open_hub_for_sales, sales_source
    from kiosk.reports.figures import build_report

    with open_store(folder) as store, open_hub_for_sales(store) as hub:
        result = audit_ledger(store, hub)
        counted = None if result.breaks else build_report(sales_source(store, hub), Selection()).counted
    for message in result.notes:
        note(message)
    if as_json:
        print_json(
            {
                "ok": not result.breaks,
                "entries": result.entries,
                "head": result.head.hash,
                "labels": counted.labels if counted else None,
                "total": counted.total if counted else None,
                "breaks": [asdict(found) | {"message": describe_break(found)} for found in result.breaks],
                "notes": result.notes,
            }
        )
    if result.breaks:
        raise UserError("\n  ".join(["The ledger does not verify.", *map(describe_break, result.breaks)]))
    if counted and not as_json:
        entries = "1 entry" if result.entries == 1 else f"{result.entries:,} entries"
        print(f"The ledger is whole: {entries}, and {format_count(counted.labels, 'label')} for {counted.total}.")


@commands.command()
def recount(folder: StoreOption = None, as_json: JsonOption = False) -> None:
    """Count the totals again from the ledger, if `verify` finds them wrong. Stop the kiosk first."""
    from kiosk.backup.audit import BreakKind, audit_store, describe_break
    from kiosk.storage.tallies import recount_tallies

    with open_store(folder) as store:
        if store.settings.hub.office:
            raise UserError("A hub's totals are counted again by `greengrocer hub init URL --recount`.")
        with store.lock_kiosk():
            for found in audit_store(store).breaks:
                if found.problem is not BreakKind.MISCOUNTED:
                    raise UserError(
                        f"Nothing was counted, as the entries themselves are in doubt. {describe_break(found)}"
                    )
            with store.database.write() as connection:
                recount_tallies(connection)
    if as_json:
        print_json({"recounted": True})
    else:
        print("The totals were counted again.")


@contextmanager
def _open_selection(
    folder: Path | None,
    first: date | None,
    last: date | None,
    scale: str | None,
    product: str | None,
    category: str | None,
) -> Iterator["tuple[SalesSource, Selection]"]:
    """Open the store's sales, and resolve the names that the options give."""
    from kiosk.hub.sales_source import open_sales_source

    if first and last and first > last:
        raise UserError(f"--from {first} is after --to {last}.")
    with open_store(folder) as store, open_sales_source(store) as source:
        selection = Selection(
            first=first,
            last=last,
            scales=None if scale is None else source.find_scales(scale),
            product=None if product is None else source.find_product_code(product),
            category=None if category is None else source.find_category(category),
        )
        yield source, selection


# Output for a terminal


def _print_report(report: "SalesReport", settings: "Settings", by: GroupBy) -> None:
    from kiosk.i18n import staff_localizer
    from kiosk.reports import tables
    from kiosk.reports.captions import Captions

    captions = Captions(staff_localizer(settings, "en"))
    make_breakdown = {
        GroupBy.PRODUCT: tables.by_product,
        GroupBy.CATEGORY: tables.by_category,
        GroupBy.SCALE: tables.by_scale,
        GroupBy.DAY: tables.by_day,
        GroupBy.HOUR: tables.by_hour,
    }[by]

    def show(table: "ReportTable") -> None:
        if table.rows:
            print_table(table.header, [list(map(captions.cell, row)) for row in table.rows], table.name_columns)
            print()

    print(f"{captions.title(report)}\n")
    show(make_breakdown(report))
    show(tables.overview(report, captions))
    show(tables.special_cases(report))
    if by is GroupBy.PRODUCT and report.prepacks.products:
        print("Pre-packed by staff, and not counted:\n")
        show(tables.prepacks_by_product(report))
    print(f"{_describe_takings(report)}. {captions.note(report)}")


def _describe_takings(report: "SalesReport") -> str:
    return f"{format_count(report.counted.labels, 'label')} for {report.counted.total} {report.currency}"


def _sale_row(sale: Json) -> list[object]:
    """Return the cells of `sales list` for a result of `_sale_json`."""
    flag = f"{sale['flag'].replace('_', ' ')}, {sale['at_stake']} at stake" if sale["flag"] else ""
    return [
        f"{datetime.fromisoformat(sale['time']):%Y-%m-%d %H:%M:%S}",
        sale["scale"],
        sale["code"],
        sale["name"],
        sale["quantity"],
        sale["unit"],
        sale["total"],
        " ".join(filter(None, (sale["status"], sale["purpose"]))),
        flag,
        ", ".join(tile["name"] for tile in sale["offered"]),
    ]


# Output as JSON


def _sale_json(store: "Store", sale: "ListedSale", scales: "dict[str, ScaleInfo]", names: dict[str, str]) -> Json:
    from kiosk.reports.figures import display_quantity, scale_info

    as_money = store.settings.rules.as_money
    photo = store.paths.sale_photo(sale.id, sale.day)
    offered = [
        {"code": code, "name": names.get(code, code), "probability": probability}
        for code, probability in sale.details["offered"]
    ]
    return {
        "id": sale.id,
        "time": sale.time.isoformat(timespec="seconds"),
        "scale": scale_info(scales, sale.scale).name,
        "code": sale.product,
        **{key: sale.details[key] for key in ("name", "price", "per", "tare", "barcode", "seconds", "model")},
        "quantity": display_quantity(sale.quantity, sale.unit),
        "unit": sale.unit,
        "total": as_money(sale.total),
        "status": sale.status,
        "purpose": sale.purpose or None,
        "flag": sale.flag or None,
        "at_stake": as_money(sale.at_stake) if sale.flag else None,
        "offered": offered,
        "photo": photo if photo.exists() else None,
    }


def _report_json(report: "SalesReport") -> Json:
    before = None
    earlier = report.selection.shift(-1)
    if report.before and earlier:
        before = {"from": earlier.first, "to": earlier.last, **_figures_json(report.before)}
    reasons = {reason: _flagged_json(figures) for reason, figures in report.flags.items()}
    return _summary_json(report, report.currency) | {
        "from": report.selection.first,
        "to": report.selection.last,
        "before": before,
        "flagged": _flagged_json(report.flagged) | {"reasons": reasons},
        "samples": _takings_json(report.samples),
        "prepacks": _summary_json(report.prepacks, report.currency) | {"prepacks": None},
        "categories": [{"category": line.name, **_figures_json(line.figures)} for line in report.categories],
        "scales": [{"scale": line.name, "id": line.key, **_figures_json(line.figures)} for line in report.scales],
        "days": [{"day": day, **_figures_json(figures)} for day, figures in report.days.items()],
        "hours": [{"hour": hour, **_takings_json(figures)} for hour, figures in report.hours.items()],
    }


def _summary_json(summary: "SalesSummary", currency: str) -> Json:
    products = []
    for line in summary.products:
        for unit, quantity in line.figures.quantities.items():
            product: Json = {"code": line.key, "name": line.name, "quantity": quantity, "unit": unit}
            products.append(product | _takings_json(line.figures) | _camera_json(line.figures))
    return {
        **_figures_json(summary.counted),
        "currency": currency,
        "unknown": _takings_json(summary.unknown),
        "failed": _takings_json(summary.failed),
        "voided": _takings_json(summary.voided),
        "products": products,
    }


def _figures_json(figures: "Figures") -> Json:
    return _takings_json(figures) | {"quantities": figures.quantities} | _camera_json(figures)


def _takings_json(figures: "Figures") -> Json:
    return {"labels": figures.labels, "total": figures.total}


def _flagged_json(figures: "Figures") -> Json:
    return _takings_json(figures) | {"at_stake": figures.at_stake}


def _camera_json(figures: "Figures") -> Json:
    seconds = figures.seconds_per_weighing
    return {"seen": figures.seen, "top1": figures.top1, "top4": figures.top4, "seconds": seconds and float(seconds)}
