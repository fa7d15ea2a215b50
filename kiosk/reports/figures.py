"""The figures of a selection of sales. Every view shows these, and adds up nothing of its own."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from typing import Any, TypeVar

from kiosk.i18n import Localizer
from kiosk.reports.source import SalesSource, ScaleInfo, scale_info
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.storage.ledger.queries import Tallies, TallyRow
from kiosk.storage.ledger.selection import COUNTED, Purpose, SaleStatus, Selection

UNITS = ("kg", "lb", "each")
_ZEROS = {unit: Decimal(0).scaleb(-places) for unit, places in (*DISPLAY_DECIMALS.items(), ("each", 0))}


@dataclass
class Figures:
    labels: int = 0
    total: Decimal = Decimal(0)
    at_stake: Decimal = Decimal(0)
    seen: int = 0  # labels whose goods the camera saw
    top1_hits: int = 0  # of those, with its first tile chosen
    top4_hits: int = 0  # or any of its four
    timed: int = 0
    seconds: Decimal = Decimal(0)
    quantities: dict[str, Decimal] = field(default_factory=dict)  # by unit, as they cannot be added together

    def add(self, other: "Figures") -> None:
        self.labels += other.labels
        self.total += other.total
        self.at_stake += other.at_stake
        self.seen += other.seen
        self.top1_hits += other.top1_hits
        self.top4_hits += other.top4_hits
        self.timed += other.timed
        self.seconds += other.seconds
        for unit, quantity in other.quantities.items():
            self.quantities[unit] = self.quantities.get(unit, 0) + quantity

    @property
    def top1(self) -> float | None:
        return self.top1_hits / self.seen if self.seen else None

    @property
    def top4(self) -> float | None:
        return self.top4_hits / self.seen if self.seen else None

    @property
    def seconds_per_weighing(self) -> Decimal | None:
        return round(self.seconds / self.timed, 1) if self.timed else None


@dataclass(frozen=True)
class ReportLine:
    key: str
    name: str
    figures: Figures


@dataclass(frozen=True)
class SalesSummary:
    counted: Figures  # printed, or not known to have failed; less voids
    unknown: Figures  # part of those counted
    failed: Figures
    voided: Figures
    products: list[ReportLine]  # the largest takings first; one that was sold in two units has two lines


@dataclass(frozen=True)
class SalesReport(SalesSummary):
    selection: Selection
    scope: list[str]  # the names of what it is narrowed to
    currency: str
    before: Figures | None  # of the period before, where the period has both ends
    flagged: Figures
    flags: dict[str, Figures]  # by reason
    samples: Figures  # part of those counted
    prepacks: SalesSummary  # apart from all else, as a pack may never be bought
    categories: list[ReportLine]
    scales: list[ReportLine]
    days: dict[date, Figures]  # only those with labels
    hours: dict[int, Figures]


def display_quantity(quantity: Decimal, unit: str) -> Decimal:
    """With the scale's usual decimals, or more where it has more."""
    return quantity.normalize() + _ZEROS[unit]


def units_of(figures: Iterable[Figures | None]) -> list[str]:
    used = {unit for each in figures if each for unit in each.quantities}
    return [unit for unit in UNITS if unit in used]


# JOINED from kiosk/reports/review.py:
# Adds a selection's figures up from the tallies.


Key = TypeVar("Key", bound=Hashable)
Part = tuple[TallyRow, Figures]


def build_report(books: SalesSource, selection: Selection, localizer: Localizer | None = None) -> SalesReport:
    """`wording` chooses between products' two names."""
    places = books.read_scales()
    with books.database.read() as connection:
        return build_report_from(Tallies(connection), books, places, selection, localizer)


def build_report_from(
    tallies: Tallies,
    books: SalesSource,
    places: dict[str, ScaleInfo],
    selection: Selection,
    localizer: Localizer | None,
) -> SalesReport:
    by_product = tallies.sum_all(selection, "product", "category", "unit", "purpose", "status", "flag")
    by_day = tallies.sum_counted(selection, "day", "scale", "unit")
    by_hour = tallies.sum_counted(selection, "hour")
    before = tallies.sum_counted(earlier, "unit") if (earlier := selection.shift(-1)) else None
    is_second = localizer and localizer.prefers_second_name
    names = {code: (is_second and second) or name for code, (name, second) in books.product_names().items()}

    adder = _Adder(books.store.settings.rules.as_money, names)
    everything, days = adder.parts(by_product), adder.parts(by_day)
    sold = [part for part in everything if part[0].purpose != Purpose.PREPACK]
    counted = [part for part in sold if part[0].status in COUNTED]
    flagged = [part for part in sold if part[0].flag]
    return SalesReport(
        **vars(adder.summary(sold)),
        selection=selection,
        scope=_scope(selection, places, names),
        currency=books.store.settings.store.currency,
        before=None if before is None else adder.total(adder.parts(before)),
        flagged=adder.total(flagged),
        flags=adder.grouped(flagged, lambda row: row.flag),
        samples=adder.total(part for part in counted if part[0].purpose == Purpose.SAMPLE),
        prepacks=adder.summary([part for part in everything if part[0].purpose == Purpose.PREPACK]),
        categories=_ranked(
            ReportLine(key, key, each) for key, each in adder.grouped(counted, lambda r: r.category).items()
        ),
        scales=_ranked(
            ReportLine(key, scale_info(places, key).name, each)
            for key, each in adder.grouped(days, lambda r: r.scale).items()
        ),
        days=adder.grouped(days, lambda row: row.day),
        hours={row.hour: Figures(row.labels, adder.as_money(row.total)) for row in sorted(by_hour)},
    )


class _Adder:
    def __init__(self, as_money: Callable[[Decimal], Decimal], names: dict[str, str]) -> None:
        self.as_money, self._names = as_money, names

    def parts(self, rows: Iterable[TallyRow]) -> list[Part]:
        def figures(row: TallyRow) -> Figures:
            money = self.as_money(row.total), self.as_money(row.at_stake)
            quantities = {row.unit: display_quantity(row.quantity, row.unit)}
            return Figures(row.labels, *money, row.looked, row.first, row.among, row.timed, row.seconds, quantities)

        return [(row, figures(row)) for row in rows]

    def total(self, parts: Iterable[Part]) -> Figures:
        total = Figures(0, self.as_money(Decimal(0)), self.as_money(Decimal(0)))
        for _, figures in parts:
            total.add(figures)
        return total

    def grouped(self, parts: Iterable[Part], key_of: Callable[[TallyRow], Key]) -> dict[Key, Figures]:
        groups: dict[Any, Figures] = defaultdict(Figures)
        for row, figures in parts:
            groups[key_of(row)].add(figures)
        return dict(sorted(groups.items()))

    def summary(self, parts: list[Part]) -> SalesSummary:
        counted = [part for part in parts if part[0].status in COUNTED]
        products = self.grouped(counted, lambda row: (row.product, row.unit))
        unknown, failed, voided = (
            self.total(part for part in parts if part[0].status == status)
            for status in (SaleStatus.UNKNOWN, SaleStatus.FAILED, SaleStatus.VOIDED)
        )
        lines = _ranked(ReportLine(code, self._names.get(code, code), each) for (code, _), each in products.items())
        return SalesSummary(self.total(counted), unknown, failed, voided, lines)


def _ranked(lines: Iterable[ReportLine]) -> list[ReportLine]:
    return sorted(lines, key=lambda line: -line.figures.total)


def _scope(selection: Selection, places: dict[str, ScaleInfo], names: dict[str, str]) -> list[str]:
    chosen = [scale_info(places, each) for each in selection.scales or ()]
    where = sorted({each.branch if len(chosen) > 1 else each.name for each in chosen})
    product = selection.product and names.get(selection.product, selection.product)
    return list(filter(None, (*where, selection.category, product)))
