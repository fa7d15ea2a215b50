"""Fills the template of a report that is one HTML file. Every value is escaped."""

from collections.abc import Callable, Iterable, Mapping
from itertools import islice
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from kiosk.messages import _
from kiosk.reports import charts, tables
from kiosk.reports.captions import AT_STAKE, FLAG_TITLES, Captions
from kiosk.reports.figures import SalesReport
from kiosk.reports.source import ScaleInfo, scale_info
from kiosk.storage.clock import system_time
from kiosk.storage.ledger.hash_chain import LedgerHead
from kiosk.storage.ledger.queries import ListedSale


def render_template(template: str, filters: Mapping[str, Callable[..., object]], **values: Any) -> str:
    environment = Environment(
        loader=PackageLoader(__package__, "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= filters
    return environment.get_template(template).render(**values)


# JOINED from kiosk/reports/sales_page.py:
# A review as one HTML file, to print or to keep. It needs no network and has no script.


MOST_FLAGGED = 100


def sales_page(
    review: SalesReport,
    captions: Captions,
    flagged: Iterable[ListedSale],
    places: dict[str, ScaleInfo],
    head: LedgerHead | None,
) -> str:
    localizer = captions.localizer
    drawn = [charts.takings_by_hour(review, captions)]
    if len((by_day := charts.takings_by_day(review, captions)).bars) > 1:
        drawn = [by_day, *drawn, *[charts.camera_by_day(review, captions)] * bool(review.counted.seen)]
    footer = [_("Written {time}.", time=localizer.date_and_time(system_time()))]
    if head and head.entry:
        footer.append(_("The ledger then ended with entry {entry}, whose hash is {hash}.", **head._asdict()))
    return render_template(
        "sales.html",
        {"said": localizer.translate, "cell": captions.cell},
        language=localizer.language,
        title=f"{localizer.settings.store.name}: {captions.heading(review)}",
        note=captions.note(review),
        first=[tables.overview(review, captions), tables.apart(review)],
        charts=drawn if review.counted.labels else [],
        rest=[*tables.breakdowns(review), *[_flagged(review, captions, flagged, places)] * bool(review.flagged.labels)],
        footer=footer,
    )


def _flagged(
    review: SalesReport, captions: Captions, sales: Iterable[ListedSale], places: dict[str, ScaleInfo]
) -> tables.Table:
    as_money = captions.localizer.settings.rules.as_money
    rows = [
        [
            f"{captions.cell(sale.day)} {sale.time:%H:%M}",
            scale_info(places, sale.scale).name,
            sale.details["name"],
            FLAG_TITLES.get(sale.flag, sale.flag),
            as_money(sale.total),
            as_money(sale.at_stake),
        ]
        for sale in islice(sales, MOST_FLAGGED)
    ]
    title = _("Flagged") if len(rows) == review.flagged.labels else _("The last {count} flagged", count=len(rows))
    return tables.Table(title, [_("Time"), _("Scale"), _("Product"), "", review.currency, AT_STAKE], rows, 4)
