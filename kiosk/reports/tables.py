"""A review as tables, for paper, a workbook and the command line."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from kiosk.messages import _, join_messages
from kiosk.reports.captions import (
    AT_STAKE,
    FLAG_TITLES,
    LABELS,
    LIST_TITLES,
    SECONDS,
    TAKINGS,
    TOP1,
    TOP4,
    UNIT_NAMES,
    Captions,
    Cell,
    change_of,
)
from kiosk.reports.figures import Figures, SalesReport, SalesSummary, units_of
from kiosk.storage.ledger.selection import SaleFilter


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    names: int = 1  # how many columns name a row; the rest are figures


def overview(review: SalesReport, captions: Captions) -> Table:
    now, before, earlier = review.counted, review.before, review.selection.shift(-1)

    def row(name: str, *values: Cell) -> list[Cell]:
        if not before:
            return [name, values[0]]
        new, old = values
        return [
            name,
            *values,
            change_of(new, old) if isinstance(new, int | Decimal) and isinstance(old, int | Decimal) else None,
        ]

    both = now, before or now
    rows = [
        row(_in_currency(TAKINGS, review), *(each.total for each in both)),
        row(LABELS, *(each.labels for each in both)),
    ]
    rows += [row(UNIT_NAMES[unit], *(each.quantities.get(unit, 0) for each in both)) for unit in units_of(both)]
    if any(each.seen for each in both):
        rows += [row(TOP1, *(each.top1 for each in both)), row(TOP4, *(each.top4 for each in both))]
    if any(each.timed for each in both):
        rows.append(row(SECONDS, *(each.seconds_per_weighing for each in both)))
    against = [captions.period(earlier), _("Change")] if earlier else []
    return Table(_("Sales"), ["", captions.period(review.selection), *against], rows)


def apart(review: SalesReport) -> Table:
    counted, uncounted = _("counted"), _("not counted")
    rows: list[list[Cell]] = [
        [join_messages(", ", [LIST_TITLES[only], is_counted]), figures.labels, figures.total, None]
        for only, is_counted, figures in (
            (SaleFilter.UNKNOWN, counted, review.unknown),
            (SaleFilter.FAILED, uncounted, review.failed),
            (SaleFilter.VOIDED, uncounted, review.voided),
            (SaleFilter.PREPACKS, uncounted, review.prepacks.counted),
        )
        if figures.labels or only is not SaleFilter.PREPACKS
    ]
    flags = {
        join_messages(": ", [LIST_TITLES[SaleFilter.FLAGGED], FLAG_TITLES.get(key, key)]): each
        for key, each in review.flags.items()
    }
    rows += [[name, each.labels, each.total, each.at_stake] for name, each in flags.items()]
    return Table(_("Shown apart"), ["", LABELS, _in_currency(_("Amount"), review), AT_STAKE], rows)


def products(review: SalesReport, summary: SalesSummary | None = None) -> Table:
    lines = [([line.key, line.name], line.figures) for line in (summary or review).products]
    return _breakdown(
        review, LIST_TITLES[SaleFilter.PREPACKS] if summary else _("By product"), [_("Code"), _("Product")], lines
    )


def categories(review: SalesReport) -> Table:
    lines = [([line.name or _("No category")], line.figures) for line in review.categories]
    return _breakdown(review, _("By category"), [_("Category")], lines)


def scales(review: SalesReport) -> Table:
    return _breakdown(review, _("By scale"), [_("Scale")], [([line.name], line.figures) for line in review.scales])


def days(review: SalesReport) -> Table:
    return _breakdown(review, _("By day"), [_("Day")], [([day], each) for day, each in review.days.items()])


def hours(review: SalesReport) -> Table:
    lines = [([f"{hour:02}:00"], each) for hour, each in review.hours.items()]
    return _breakdown(review, _("By hour"), [_("Hour")], lines)


def breakdowns(review: SalesReport) -> list[Table]:
    """Those that say something."""
    tables = [products(review), days(review), hours(review), products(review, review.prepacks)]
    tables[1:1] = [each for each in (categories(review), scales(review)) if len(each.rows) > 1]
    return [each for each in tables if each.rows]


def _breakdown(
    review: SalesReport, title: str, header: list[str], lines: Sequence[tuple[Sequence[Cell], Figures]]
) -> Table:
    units, has_camera = units_of(each for _, each in lines), any(each.seen or each.timed for _, each in lines)
    rows = [
        [*names, each.labels, *map(each.quantities.get, units), each.total]
        + [each.top1, each.top4, each.seconds_per_weighing] * has_camera
        for names, each in lines
    ]
    figures = [LABELS, *(UNIT_NAMES[unit] for unit in units), review.currency, *[TOP1, TOP4, SECONDS] * has_camera]
    return Table(title, header + figures, rows, len(header))


def _in_currency(title: str, review: SalesReport) -> str:
    return join_messages(", ", [title, review.currency])
