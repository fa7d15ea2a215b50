"""A review as one HTML file, to print or to keep. It needs no network and has no script."""

from collections.abc import Iterable
from itertools import islice

from kiosk.errors import say
from kiosk.reports import charts, tables
from kiosk.reports.books import Place, place_of
from kiosk.reports.captions import AT_STAKE, FLAGS, Captions
from kiosk.reports.figures import Review
from kiosk.reports.pages import fill
from kiosk.storage.clock import system_time
from kiosk.storage.ledger.head import Head
from kiosk.storage.ledger.sale_list import ListedSale

MOST_FLAGGED = 100


def sales_page(
    review: Review, captions: Captions, flagged: Iterable[ListedSale], places: dict[str, Place], head: Head | None
) -> str:
    wording = captions.wording
    drawn = [charts.takings_by_hour(review, captions)]
    if len((by_day := charts.takings_by_day(review, captions)).bars) > 1:
        drawn = [by_day, *drawn, *[charts.camera_by_day(review, captions)] * bool(review.counted.looked)]
    footer = [say("Written {time}.", time=wording.moment(system_time()))]
    if head and head.entry:
        footer.append(say("The ledger then ended with entry {entry}, whose hash is {hash}.", **head._asdict()))
    return fill(
        "sales.html",
        {"said": wording.said, "cell": captions.cell},
        language=wording.language,
        title=f"{wording.settings.store.name}: {captions.heading(review)}",
        note=captions.note(review),
        first=[tables.overview(review, captions), tables.apart(review)],
        charts=drawn if review.counted.labels else [],
        rest=[*tables.breakdowns(review), *[_flagged(review, captions, flagged, places)] * bool(review.flagged.labels)],
        footer=footer,
    )


def _flagged(review: Review, captions: Captions, sales: Iterable[ListedSale], places: dict[str, Place]) -> tables.Table:
    as_money = captions.wording.settings.rules.as_money
    rows = [
        [
            f"{captions.cell(sale.day)} {sale.time:%H:%M}",
            place_of(places, sale.scale).name,
            sale.details["name"],
            FLAGS.get(sale.flag, sale.flag),
            as_money(sale.total),
            as_money(sale.at_stake),
        ]
        for sale in islice(sales, MOST_FLAGGED)
    ]
    title = say("Flagged") if len(rows) == review.flagged.labels else say("The last {count} flagged", count=len(rows))
    return tables.Table(title, [say("Time"), say("Scale"), say("Product"), "", review.currency, AT_STAKE], rows, 4)
