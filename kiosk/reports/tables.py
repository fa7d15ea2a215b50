"""Lays out a sales report as tables, for the HTML page, the workbook and the command line."""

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
    TableCell,
    relative_change,
)
from kiosk.reports.figures import Figures, ReportLine, SalesReport, units_of
from kiosk.storage.selection import SaleFilter

CODE = _("Code")

_NamedFigures = tuple[Sequence[TableCell], Figures]  # the cells that name a row, and its figures


@dataclass(frozen=True)
class ReportTable:
    """A table whose texts are not yet translated, and whose numbers are not yet formatted."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[TableCell]]
    name_columns: int = 1  # how many columns name a row; the rest are figures


def overview(report: SalesReport, captions: Captions) -> ReportTable:
    """Return the main figures, beside those of the period before if there is one."""
    now = report.counted
    before = report.before or now

    def row(name: str, value: TableCell, earlier_value: TableCell) -> list[TableCell]:
        if not report.before:
            return [name, value]
        change = None
        if isinstance(value, int | Decimal) and isinstance(earlier_value, int | Decimal):
            change = relative_change(value, earlier_value)
        return [name, value, earlier_value, change]

    rows = [row(_with_currency(TAKINGS, report), now.total, before.total), row(LABELS, now.labels, before.labels)]
    for unit in units_of([now, before]):
        rows.append(row(UNIT_NAMES[unit], now.quantities.get(unit, 0), before.quantities.get(unit, 0)))
    if now.seen or before.seen:
        rows.append(row(TOP1, now.top1, before.top1))
        rows.append(row(TOP4, now.top4, before.top4))
    if now.timed or before.timed:
        rows.append(row(SECONDS, now.seconds_per_weighing, before.seconds_per_weighing))

    header = ["", captions.period(report.selection)]
    if earlier := report.selection.shift(-1):
        header += [captions.period(earlier), _("Change")]
    return ReportTable(_("Sales"), header, rows)


def special_cases(report: SalesReport) -> ReportTable:
    """Return the labels that may not have printed, were voided, were pre-packed or are flagged."""

    def row(kind: SaleFilter, remark: str, figures: Figures) -> list[TableCell]:
        return [join_messages(", ", [LIST_TITLES[kind], remark]), figures.labels, figures.total, None]

    not_counted = _("not counted")
    rows = [
        row(SaleFilter.UNKNOWN, _("counted"), report.unknown),
        row(SaleFilter.FAILED, not_counted, report.failed),
        row(SaleFilter.VOIDED, not_counted, report.voided),
    ]
    if report.prepacks.counted.labels:
        rows.append(row(SaleFilter.PREPACKS, not_counted, report.prepacks.counted))
    for reason, figures in report.flags.items():
        name = join_messages(": ", [LIST_TITLES[SaleFilter.FLAGGED], FLAG_TITLES.get(reason, reason)])
        rows.append([name, figures.labels, figures.total, figures.at_stake])
    return ReportTable(_("Special cases"), ["", LABELS, _with_currency(_("Amount"), report), AT_STAKE], rows)


def by_product(report: SalesReport) -> ReportTable:
    return _product_table(report, _("By product"), report.products)


def prepacks_by_product(report: SalesReport) -> ReportTable:
    return _product_table(report, LIST_TITLES[SaleFilter.PREPACKS], report.prepacks.products)


def by_category(report: SalesReport) -> ReportTable:
    lines = [([line.name or _("No category")], line.figures) for line in report.categories]
    return _breakdown(report, _("By category"), [_("Category")], lines)


def by_scale(report: SalesReport) -> ReportTable:
    lines = [([line.name], line.figures) for line in report.scales]
    return _breakdown(report, _("By scale"), [_("Scale")], lines)


def by_day(report: SalesReport) -> ReportTable:
    lines = [([day], figures) for day, figures in report.days.items()]
    return _breakdown(report, _("By day"), [_("Day")], lines)


def by_hour(report: SalesReport) -> ReportTable:
    lines = [([f"{hour:02}:00"], figures) for hour, figures in report.hours.items()]
    return _breakdown(report, _("By hour"), [_("Hour")], lines)


def breakdowns(report: SalesReport) -> list[ReportTable]:
    """Return every breakdown that is not empty. Those by category and scale need two rows to say anything."""
    tables = [by_product(report)]
    if len(report.categories) > 1:
        tables.append(by_category(report))
    if len(report.scales) > 1:
        tables.append(by_scale(report))
    tables += [by_day(report), by_hour(report), prepacks_by_product(report)]
    return [table for table in tables if table.rows]


def _product_table(report: SalesReport, title: str, products: list[ReportLine]) -> ReportTable:
    lines = [([line.key, line.name], line.figures) for line in products]
    return _breakdown(report, title, [CODE, _("Product")], lines)


def _breakdown(report: SalesReport, title: str, name_titles: list[str], lines: Sequence[_NamedFigures]) -> ReportTable:
    """Return a table with a row for each line, and only the columns that some line needs."""
    all_figures = [figures for _names, figures in lines]
    units = units_of(all_figures)
    has_camera = any(figures.seen or figures.timed for figures in all_figures)

    header = [*name_titles, LABELS, *(UNIT_NAMES[unit] for unit in units), report.currency]
    if has_camera:
        header += [TOP1, TOP4, SECONDS]
    rows = []
    for names, figures in lines:
        row = [*names, figures.labels, *map(figures.quantities.get, units), figures.total]
        if has_camera:
            row += [figures.top1, figures.top4, figures.seconds_per_weighing]
        rows.append(row)
    return ReportTable(title, header, rows, name_columns=len(name_titles))


def _with_currency(title: str, report: SalesReport) -> str:
    return join_messages(", ", [title, report.currency])
