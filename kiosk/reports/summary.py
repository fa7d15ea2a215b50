"""The figures of a period. Printed and unknown labels count; failed and voided ones stand apart."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from decimal import Decimal

from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.storage.sales import SalesSum, SaleStatus, sum_sales
from kiosk.storage.store import Store

COUNTED = (SaleStatus.PRINTED, SaleStatus.UNKNOWN)


@dataclass(frozen=True)
class Figures:
    labels: int
    total: Decimal


@dataclass(frozen=True)
class ProductFigures(Figures):
    code: str
    name: str
    quantity: Decimal
    unit: str


@dataclass(frozen=True)
class Summary(Figures):
    currency: str
    unknown: Figures  # part of the total
    failed: Figures
    voided: Figures
    products: list[ProductFigures]  # largest takings first
    prepacks: "Summary | None" = None  # apart from all the above, as a pack may never be bought


def summarise(store: Store, first: date | None = None, last: date | None = None) -> Summary:
    sums = sum_sales(store, first, last)
    packs = _summary(store, [row for row in sums if row.is_pack])
    return replace(_summary(store, [row for row in sums if not row.is_pack]), prepacks=packs)


def _summary(store: Store, sums: list[SalesSum]) -> Summary:
    as_money = store.settings.rules.as_money

    def add_up(rows: Iterable[SalesSum], *statuses: SaleStatus) -> tuple[int, Decimal]:
        rows = [row for row in rows if row.status in statuses]
        return sum(row.labels for row in rows), as_money(sum((row.total for row in rows), Decimal(0)))

    by_product = defaultdict(list)
    for row in sums:
        if row.status in COUNTED:
            by_product[row.code, row.name, row.unit].append(row)
    products = [
        ProductFigures(*add_up(rows, *COUNTED), code, name, _quantity(rows, unit), unit)
        for (code, name, unit), rows in by_product.items()
    ]
    return Summary(
        *add_up(sums, *COUNTED),
        store.settings.store.currency,
        Figures(*add_up(sums, SaleStatus.UNKNOWN)),
        Figures(*add_up(sums, SaleStatus.FAILED)),
        Figures(*add_up(sums, SaleStatus.VOIDED)),
        sorted(products, key=lambda product: -product.total),
    )


def _quantity(rows: list[SalesSum], unit: str) -> Decimal:
    decimals = next((places for name, places in DISPLAY_DECIMALS.items() if name == unit), 0)
    return sum((row.quantity for row in rows), Decimal(0)).normalize() + Decimal(0).scaleb(-decimals)
