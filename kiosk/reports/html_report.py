"""Renders a sales report as one HTML file, to print or to keep. It needs no network and has no script."""

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from kiosk.messages import _, ngettext
from kiosk.reports import charts, tables
from kiosk.reports.captions import AT_STAKE, FLAG_TITLES, Captions
from kiosk.reports.figures import SalesReport, ScaleInfo, scale_info
from kiosk.storage.hash_chain import LedgerHead
from kiosk.storage.ledger_queries import ListedSale

MAX_FLAGGED_ROWS = 100

_TEMPLATE = Path(__file__).with_name("sales.html")


def render_template(template: Path, filters: Mapping[str, Callable[..., object]], **values: Any) -> str:
    """Fill a Jinja template, with every value escaped."""
    environment = Environment(
        loader=FileSystemLoader(template.parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(template.name).render(**values)


def render_sales_page(
    report: SalesReport,
    captions: Captions,
    flagged_sales: Iterable[ListedSale],
    scales: dict[str, ScaleInfo],
    head: LedgerHead | None,
    now: datetime,
) -> str:
    """Return the page. Its footer names the ledger's `head`, so that a printout shows a later cut."""
    localizer = captions.localizer
    breakdowns = tables.breakdowns(report)
    if report.flagged.labels:
        breakdowns.append(_flagged_table(report, captions, flagged_sales, scales))
    footer = [_("Written {time}.", time=localizer.date_and_time(now))]
    if head and head.entry:
        footer.append(
            _("The ledger then ended with entry {entry}, whose hash is {hash}.", entry=head.entry, hash=head.hash)
        )
    return render_template(
        _TEMPLATE,
        {"translate": localizer.translate, "cell": captions.cell},
        language=localizer.language,
        title=captions.title(report),
        note=captions.note(report),
        summaries=[tables.overview(report, captions), tables.special_cases(report)],
        charts=_choose_charts(report, captions),
        breakdowns=breakdowns,
        footer=footer,
    )


def _choose_charts(report: SalesReport, captions: Captions) -> list[charts.Chart]:
    if not report.counted.labels:
        return []
    by_day = charts.takings_by_day(report, captions)
    by_hour = charts.takings_by_hour(report, captions)
    if len(by_day.bars) <= 1:
        return [by_hour]
    if report.counted.seen:
        return [by_day, by_hour, charts.camera_by_day(report, captions)]
    return [by_day, by_hour]


def _flagged_table(
    report: SalesReport, captions: Captions, sales: Iterable[ListedSale], scales: dict[str, ScaleInfo]
) -> tables.ReportTable:
    as_money = captions.localizer.settings.rules.as_money
    name_titles = [_("Time"), _("Scale"), _("Product"), ""]
    rows = [
        [
            f"{captions.cell(sale.day)} {sale.time:%H:%M}",
            scale_info(scales, sale.scale).name,
            sale.details["name"],
            FLAG_TITLES.get(sale.flag, sale.flag),
            as_money(sale.total),
            as_money(sale.at_stake),
        ]
        for sale in islice(sales, MAX_FLAGGED_ROWS)
    ]
    title = _("Flagged")
    if len(rows) != report.flagged.labels:
        title = ngettext("The last {count} flagged sale", "The last {count} flagged sales", len(rows))
    return tables.ReportTable(title, [*name_titles, report.currency, AT_STAKE], rows, name_columns=len(name_titles))
