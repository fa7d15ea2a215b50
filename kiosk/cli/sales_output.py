"""A review and a list of sales, for a terminal or as JSON."""

from decimal import Decimal
from typing import Any

from kiosk.cli.common import format_count, print_table
from kiosk.i18n import staff_localizer
from kiosk.reports import tables
from kiosk.reports.captions import Captions
from kiosk.reports.figures import Figures, SalesReport, SalesSummary, display_quantity
from kiosk.reports.source import ScaleInfo, scale_info
from kiosk.settings.schema import Settings
from kiosk.storage.ledger.queries import ListedSale
from kiosk.storage.sale_photos import sale_photo
from kiosk.storage.store import Store

Json = dict[str, Any]

_TABLES = {
    "product": tables.products,
    "category": tables.categories,
    "scale": tables.scales,
    "day": tables.days,
    "hour": tables.hours,
}


def print_review(review: SalesReport, settings: Settings, by: str) -> None:
    captions = Captions(staff_localizer(settings, "en"))

    def show(table: tables.Table) -> None:
        if table.rows:
            print_table(table.header, [list(map(captions.cell, row)) for row in table.rows], table.names)
            print()

    print(f"{settings.store.name}: {captions.heading(review)}\n")
    for table in _TABLES[by](review), tables.overview(review, captions), tables.apart(review):
        show(table)
    if by == "product" and review.prepacks.products:
        print("Pre-packed by staff, and not counted:\n")
        show(tables.products(review, review.prepacks))
    labels, total = format_count(review.counted.labels, "label"), review.counted.total
    print(f"{labels} for {total} {review.currency}. {captions.note(review)}")


def review_json(review: SalesReport) -> Json:
    selection, earlier = review.selection, review.selection.shift(-1)
    before = review.before and earlier and {"from": earlier.first, "to": earlier.last, **_figures(review.before)}
    return _summary(review, review.currency) | {
        "from": selection.first,
        "to": selection.last,
        "before": before,
        "flagged": _flagged(review.flagged) | {"reasons": {key: _flagged(each) for key, each in review.flags.items()}},
        "samples": _money(review.samples),
        "prepacks": _summary(review.prepacks, review.currency) | {"prepacks": None},
        "categories": [{"category": line.name, **_figures(line.figures)} for line in review.categories],
        "scales": [{"scale": line.name, "id": line.key, **_figures(line.figures)} for line in review.scales],
        "days": [{"day": day, **_figures(each)} for day, each in review.days.items()],
        "hours": [{"hour": hour, **_money(each)} for hour, each in review.hours.items()],
    }


def sale_json(store: Store, sale: ListedSale, places: dict[str, ScaleInfo], names: dict[str, tuple[str, str]]) -> Json:
    details, as_money, photo = sale.details, store.settings.rules.as_money, sale_photo(store, sale.id, sale.day)
    offered = [{"code": code, "name": names.get(code, [code])[0], "probability": p} for code, p in details["offered"]]
    return {
        "id": sale.id,
        "time": sale.time.isoformat(timespec="seconds"),
        "scale": scale_info(places, sale.scale).name,
        "code": sale.product,
        **{key: details[key] for key in ("name", "price", "per", "tare", "barcode", "seconds", "model")},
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


def print_sales(sales: list[Json]) -> None:
    rows = [
        (
            each["time"][:19].replace("T", " "),
            *(each[key] for key in ("scale", "code", "name", "quantity", "unit", "total")),
            " ".join(filter(None, (each["status"], each["purpose"]))),
            f"{each['flag'].replace('_', ' ')}, {each['at_stake']} at stake" if each["flag"] else "",
            ", ".join(tile["name"] for tile in each["offered"]),
        )
        for each in sales
    ]
    print_table(("Time", "Scale", "Code", "Chosen", "Quantity", "", "Total", "Label", "Flag", "Offered"), rows)


def _summary(summary: SalesSummary, currency: str) -> Json:
    products = [
        {
            "code": line.key,
            "name": line.name,
            "quantity": quantity,
            "unit": unit,
            **_money(line.figures),
            **_camera(line.figures),
        }
        for line in summary.products
        for unit, quantity in line.figures.quantities.items()
    ]
    apart = {"unknown": summary.unknown, "failed": summary.failed, "voided": summary.voided}
    return {
        **_figures(summary.counted),
        "currency": currency,
        **{key: _money(apart[key]) for key in apart},
        "products": products,
    }


def _money(figures: Figures) -> dict[str, int | Decimal]:
    return {"labels": figures.labels, "total": figures.total}


def _flagged(figures: Figures) -> Json:
    return {**_money(figures), "at_stake": figures.at_stake}


def _camera(figures: Figures) -> Json:
    seconds = figures.seconds_per_weighing
    return {"seen": figures.seen, "top1": figures.top1, "top4": figures.top4, "seconds": seconds and float(seconds)}


def _figures(figures: Figures) -> Json:
    return {**_money(figures), "quantities": figures.quantities, **_camera(figures)}
