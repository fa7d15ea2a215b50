"""Adds up the figures of a selection of sales, from the ledger's tallies.

Every view of sales shows a `SalesReport`, and adds up nothing of its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from datetime import date
from decimal import Decimal
from operator import attrgetter
from typing import Any, NamedTuple

from kiosk.errors import UserError
from kiosk.i18n import Localizer
from kiosk.selling.units import DISPLAY_DECIMALS
from kiosk.storage.catalog import read_product_names, read_products
from kiosk.storage.database import ReadableDatabase
from kiosk.storage.ledger_queries import Tallies, TallyRow, read_tally_values
from kiosk.storage.selection import COUNTED, Purpose, SaleStatus, Selection
from kiosk.storage.store import Store

PIECES = "each"  # as the ledger's unit
UNITS = ("kg", "lb", PIECES)
_ZERO_QUANTITIES = {unit: Decimal(0).scaleb(-places) for unit, places in (*DISPLAY_DECIMALS.items(), (PIECES, 0))}
_SHORT_ID_LENGTH = 8


class ScaleInfo(NamedTuple):
    """A scale's name and branch, as reports show them."""

    name: str
    branch: str


def scale_info(scales: dict[str, ScaleInfo], scale_id: str) -> ScaleInfo:
    """Look a scale up. An unknown one is named by its id: a clone's ledger begins with another scale's sales."""
    return scales.get(scale_id) or ScaleInfo(scale_id[:_SHORT_ID_LENGTH], "")


class SalesSource:
    """The sales that a report is about: here a store's own. An office uses the subclass in hub/sales_source.py."""

    is_chain_wide = False

    def __init__(self, store: Store) -> None:
        self.store = store
        self.database: ReadableDatabase = store.database  # the one that holds the sales

    def read_scales(self) -> dict[str, ScaleInfo]:
        """Return the scales whose sales these are, by their id."""
        store = self.store
        if store.scale_name:  # it has joined a hub
            return {store.scale_id: ScaleInfo(store.scale_name, branch=store.branch_id)}
        shop_name = store.settings.store.name
        return {store.scale_id: ScaleInfo(shop_name, branch=shop_name)}

    def product_names(self) -> dict[str, tuple[str, str]]:
        """Return each product's name and second name, by its code."""
        return read_product_names(self.store)

    def categories(self) -> list[str]:
        """Return the categories in which something was sold."""
        return read_tally_values(self.database, "category")

    def find_product_code(self, wanted: str) -> str:
        """Return the code of the product with this code or name."""
        from kiosk.catalog.lookup import ProductIndex

        if wanted in self.product_names():
            return wanted
        return ProductIndex(read_products(self.store)).find(wanted).code

    def find_scales(self, wanted: str) -> tuple[str, ...]:
        """Return the id of the scale with this name or id, or the ids of all scales of this branch."""
        found = []
        names: set[str] = set()
        for scale_id, scale in self.read_scales().items():
            names.update(scale)
            if wanted.casefold() in (scale_id.casefold(), scale.name.casefold(), scale.branch.casefold()):
                found.append(scale_id)
        if not found:
            raise UserError(f'There is no scale or branch "{wanted}". There is: {", ".join(sorted(names))}.')
        return tuple(found)

    def find_category(self, wanted: str) -> str:
        """Return the category with this name, in any case."""
        categories = self.categories()
        if wanted in categories:
            return wanted
        for category in categories:
            if category.casefold() == wanted.casefold():
                return category
        names = ", ".join(filter(None, categories)) or "none"
        raise UserError(f'Nothing was sold in a category "{wanted}". There is: {names}.')


@dataclass
class Figures:
    """The sums over some labels."""

    labels: int = 0
    total: Decimal = Decimal(0)
    at_stake: Decimal = Decimal(0)  # what the shop may have lost on flagged sales
    seen: int = 0  # labels whose goods the camera saw
    top1_hits: int = 0  # those of them for which the first tile was chosen
    top4_hits: int = 0  # or any of the four
    timed: int = 0  # labels whose weighing was timed
    seconds: Decimal = Decimal(0)  # that those took in all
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
    """The figures of one product, category or scale."""

    key: str  # its code, name or id
    name: str
    figures: Figures


@dataclass(frozen=True)
class SalesSummary:
    """The figures of some sales by what became of their labels, and by product."""

    counted: Figures  # printed, or not known to have failed; less voids
    unknown: Figures  # part of those counted
    failed: Figures
    voided: Figures
    products: list[ReportLine]  # the largest takings first; one that was sold in two units has two lines


@dataclass(frozen=True)
class SalesReport(SalesSummary):
    """All figures of a selection. The inherited ones are those of shoppers' sales."""

    selection: Selection
    scope: list[str]  # the names of the scales, category and product that it is narrowed to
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
    """Return a quantity with the scale's usual decimals, or more where it has more."""
    return quantity.normalize() + _ZERO_QUANTITIES[unit]


def units_of(all_figures: Iterable[Figures | None]) -> list[str]:
    """Return the units that occur in any of these figures, in the order of `UNITS`."""
    used: set[str] = set()
    for figures in filter(None, all_figures):
        used.update(figures.quantities)
    return [unit for unit in UNITS if unit in used]


def build_report(source: SalesSource, selection: Selection, localizer: Localizer | None = None) -> SalesReport:
    """Add up a selection of sales. `localizer` chooses between each product's two names."""
    scales = source.read_scales()
    with source.database.read() as connection:
        return build_report_from(Tallies(connection), source, scales, selection, localizer)


def build_report_from(
    tallies: Tallies,
    source: SalesSource,
    scales: dict[str, ScaleInfo],
    selection: Selection,
    localizer: Localizer | None,
) -> SalesReport:
    """Do as `build_report`, within a snapshot that the caller holds."""
    names = _display_names(source, localizer)
    as_money = source.store.settings.rules.as_money

    def to_parts(rows: Iterable[TallyRow]) -> list[_Part]:
        return [_Part(row, _to_figures(row, as_money)) for row in rows]

    all_sales = to_parts(tallies.sum_all(selection, "product", "category", "unit", "purpose", "status", "flag"))
    prepacks = [part for part in all_sales if part.row.purpose == Purpose.PREPACK]
    sold = [part for part in all_sales if part.row.purpose != Purpose.PREPACK]
    counted = [part for part in sold if part.row.status in COUNTED]
    flagged = [part for part in sold if part.row.flag]
    samples = [part for part in counted if part.row.purpose == Purpose.SAMPLE]
    by_day = to_parts(tallies.sum_counted(selection, "day", "scale", "unit"))
    by_hour = sorted(tallies.sum_counted(selection, "hour"))

    zero = as_money(Decimal(0))
    before = None
    if earlier := selection.shift(-1):
        before = _sum(to_parts(tallies.sum_counted(earlier, "unit")), zero)
    category_lines = [ReportLine(name, name, figures) for name, figures in _group(counted, "category").items()]
    scale_lines = [
        ReportLine(scale_id, scale_info(scales, scale_id).name, figures)
        for scale_id, figures in _group(by_day, "scale").items()
    ]
    return SalesReport(
        **vars(_summarise(sold, names, zero)),
        selection=selection,
        scope=_describe_scope(selection, scales, names),
        currency=source.store.settings.store.currency,
        before=before,
        flagged=_sum(flagged, zero),
        flags=_group(flagged, "flag"),
        samples=_sum(samples, zero),
        prepacks=_summarise(prepacks, names, zero),
        categories=_sort_by_takings(category_lines),
        scales=_sort_by_takings(scale_lines),
        days=_group(by_day, "day"),
        hours={row.hour: Figures(row.labels, as_money(row.total)) for row in by_hour},
    )


class _Part(NamedTuple):
    """A row of the tallies, with its sums as figures."""

    row: TallyRow
    figures: Figures


def _to_figures(row: TallyRow, as_money: Callable[[Decimal], Decimal]) -> Figures:
    return Figures(
        labels=row.labels,
        total=as_money(row.total),
        at_stake=as_money(row.at_stake),
        seen=row.looked,
        top1_hits=row.first,
        top4_hits=row.among,
        timed=row.timed,
        seconds=row.seconds,
        quantities={row.unit: display_quantity(row.quantity, row.unit)},
    )


def _sum(parts: Iterable[_Part], zero: Decimal) -> Figures:
    """Add figures up. `zero` has the currency's decimals, which an empty sum must show too."""
    total = Figures(total=zero, at_stake=zero)
    for part in parts:
        total.add(part.figures)
    return total


def _group(parts: Iterable[_Part], *columns: str) -> dict[Any, Figures]:
    """Add figures up by the value of one column, or by a tuple of several. The keys are sorted."""
    key_of = attrgetter(*columns)
    groups: dict[Any, Figures] = defaultdict(Figures)
    for part in parts:
        groups[key_of(part.row)].add(part.figures)
    return dict(sorted(groups.items()))


def _summarise(parts: list[_Part], names: dict[str, str], zero: Decimal) -> SalesSummary:
    def sum_status(status: SaleStatus) -> Figures:
        return _sum((part for part in parts if part.row.status == status), zero)

    counted = [part for part in parts if part.row.status in COUNTED]
    by_product = _group(counted, "product", "unit")
    lines = [ReportLine(code, names.get(code, code), figures) for (code, _unit), figures in by_product.items()]
    return SalesSummary(
        counted=_sum(counted, zero),
        unknown=sum_status(SaleStatus.UNKNOWN),
        failed=sum_status(SaleStatus.FAILED),
        voided=sum_status(SaleStatus.VOIDED),
        products=_sort_by_takings(lines),
    )


def _sort_by_takings(lines: Iterable[ReportLine]) -> list[ReportLine]:
    return sorted(lines, key=lambda line: -line.figures.total)


def _display_names(source: SalesSource, localizer: Localizer | None) -> dict[str, str]:
    prefers_second = localizer is not None and localizer.prefers_second_name
    return {
        code: second if prefers_second and second else name for code, (name, second) in source.product_names().items()
    }


def _describe_scope(selection: Selection, scales: dict[str, ScaleInfo], names: dict[str, str]) -> list[str]:
    chosen = [scale_info(scales, scale_id) for scale_id in selection.scales or ()]
    scope = [chosen[0].name] if len(chosen) == 1 else sorted({scale.branch for scale in chosen})
    if selection.category:
        scope.append(selection.category)
    if selection.product:
        scope.append(names.get(selection.product, selection.product))
    return [name for name in scope if name]
