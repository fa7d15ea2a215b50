"""A sales report's figures, checked against sums that the test makes by itself."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from itertools import chain
from typing import NamedTuple

import pytest

from hardware.printers.printer import PrintResult
from kiosk.i18n import staff_localizer
from kiosk.reports import charts
from kiosk.reports.captions import Captions
from kiosk.storage.ledger import record_print_result, record_sale, record_void
from kiosk.storage.ledger_queries import read_sales
from kiosk.storage.selection import DAY, SaleFilter, Selection
from testkit.products import AVOCADO, BANANA, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales

NOW = datetime.now(UTC)


class Sold(NamedTuple):
    """What the test knows of a sale that it has recorded."""

    sale: object
    time: datetime
    status: str


def list_sales(store, selection, only=None):
    with store.database.read() as connection:
        return list(read_sales(connection, selection, only))


def record(store, sale, result):
    sale_id = record_sale(store, sale, NOW)
    record_print_result(store, sale_id, result)
    return sale_id


def test_printed_and_unknown_count_less_voids(store):
    for result in PrintResult.PRINTED, PrintResult.FAILED, PrintResult.UNKNOWN:
        record(store, make_sale(BANANA), result)
    record_void(store, record(store, make_sale(BANANA, "1.000"), PrintResult.PRINTED))
    record(store, make_sale(AVOCADO, count=10), PrintResult.PRINTED)
    report = review_sales(store)
    parts = report.counted, report.unknown, report.failed, report.voided
    assert [f"{part.labels} {part.total}" for part in parts] == ["3 28.06", "1 6.58", "1 6.58", "1 5.32"]
    assert {unit: str(amount) for unit, amount in report.counted.quantities.items()} == {"each": "10", "kg": "2.472"}
    assert [line.name for line in report.products] == ["Avocado", "Bananas"]
    assert report.flags["wrong_item"].at_stake == Decimal("5.32")


def test_every_figure_of_every_selection(make_store):
    store = make_store(edit=with_settings(store={"time_zone": "Asia/Kathmandu"}))
    history = [Sold(*recorded) for recorded in record_random_sales(store, 600, days=6)]
    today = store.today()
    days = today - 2 * DAY, today - DAY
    for selection in Selection(), Selection(*days), Selection(product=BANANA.code), Selection(*days, category="A"):
        selected = [sold for sold in history if is_selected(sold, selection)]
        by_shoppers = [sold for sold in selected if not sold.sale.pack]
        counted = [sold for sold in by_shoppers if sold.status in ("printed", "unknown")]
        report = review_sales(store, **vars(selection))
        check_takings(report, counted)
        check_camera(report, [sold.sale for sold in counted])
        check_special_cases(store, report, by_shoppers)
        assert [sale.time for sale in list_sales(store, selection)] == sorted(sold.time for sold in selected)
        assert len(list_sales(store, selection, SaleFilter.PREPACKS)) == len(selected) - len(by_shoppers)
    assert review_sales(store, *days).before == review_sales(store, today - 4 * DAY, today - 3 * DAY).counted


def is_selected(sold, selection):
    return (
        (selection.first or date.min) <= sold.time.date() <= (selection.last or date.max)
        and selection.product in (None, sold.sale.product.code)
        and selection.category in (None, sold.sale.product.category)
    )


def check_takings(report, counted):
    quotes = [sold.sale.quote for sold in counted]
    assert report.counted.total == sum(quote.total for quote in quotes) > 0
    assert report.counted.quantities["kg"] == sum(quote.net or 0 for quote in quotes)
    assert report.counted.quantities.get("each", 0) == sum(quote.count or 0 for quote in quotes)

    labels_by_day = {day: figures.labels for day, figures in report.days.items()}
    labels_by_hour = {hour: figures.labels for hour, figures in report.hours.items()}
    assert labels_by_day == Counter(sold.time.date() for sold in counted)
    assert labels_by_hour == Counter(sold.time.hour for sold in counted)
    for lines in report.products, report.categories, report.scales:
        assert sum(line.figures.total for line in lines) == report.counted.total
    assert sum(figures.total for figures in report.hours.values()) == report.counted.total


def check_camera(report, sales):
    seen = [sale for sale in sales if sale.recognition]
    assert report.counted.top1 == sum(sale.tiles[0][0] == sale.product.code for sale in seen) / len(seen)
    assert report.counted.top4 == sum(sale.product.code in chain(*sale.tiles) for sale in seen) / len(seen)
    seconds = [Decimal(sale.seconds) for sale in sales if sale.seconds and sale.seconds < 120]
    assert report.counted.seconds_per_weighing == round(sum(seconds) / len(seconds), 1)


def check_special_cases(store, report, by_shoppers):
    stakes = []
    for sold in by_shoppers:
        if sold.status == "voided":
            stakes.append(sold.sale.quote.total)
        elif sold.sale.cheaper_choice:
            stakes.append(sold.sale.cheaper_choice.at_stake)
    assert (report.flagged.labels, report.flagged.at_stake) == (len(stakes), sum(stakes))
    assert sum(sale.at_stake for sale in list_sales(store, report.selection, SaleFilter.FLAGGED)) == sum(stakes)

    for only in SaleFilter.VOIDED, SaleFilter.FAILED, SaleFilter.UNKNOWN:
        expected = sum(sold.sale.quote.total for sold in by_shoppers if sold.status == only)
        assert getattr(report, only).total == expected
        assert sum(sale.total for sale in list_sales(store, report.selection, only)) == expected


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        (date(2030, 3, 31), {0: 1, 1: 1, **dict.fromkeys(range(3, 24), 1)}),
        (date(2030, 10, 27), dict.fromkeys(range(24), 1) | {2: 2}),
    ],
)
def test_days_and_hours_follow_daylight_saving(make_store, day, hours):
    store = make_store(edit=with_settings(store={"time_zone": "Europe/Berlin"}))
    half_past_midnight = datetime(day.year, day.month, day.day, 0, 30, tzinfo=UTC)
    for hour in range(-4, 28):
        record_sale(store, make_sale(BANANA), half_past_midnight + timedelta(hours=hour))
    report = review_sales(store, day, day)
    assert {hour: figures.labels for hour, figures in report.hours.items()} == hours
    assert report.counted.labels == sum(hours.values())


@pytest.mark.parametrize(
    ("period", "before"),
    [
        ("2028-03-01 2028-03-31", "2028-02-01 2028-02-29"),
        ("2028-01-01 2028-12-31", "2027-01-01 2027-12-31"),
        ("2028-03-01 2028-03-07", "2028-02-23 2028-02-29"),
        ("0001-01-01 9999-12-31", None),
    ],
)
def test_the_period_before_has_as_many_days_or_whole_months(period, before):
    earlier = Selection(*map(date.fromisoformat, period.split())).shift(-1)
    assert (earlier and f"{earlier.first} {earlier.last}") == before


@pytest.mark.parametrize(("first", "bars"), [(date(2030, 12, 1), 31), (date(2030, 1, 1), 12), (date.min, 1)])
def test_a_chart_has_a_bar_a_day_a_month_or_a_year(store, first, bars):
    record_sale(store, make_sale(BANANA), datetime(2030, 12, 15, 12, tzinfo=UTC))
    report = review_sales(store, first, date(2030, 12, 31))
    chart = charts.takings_by_day(report, Captions(staff_localizer(store.settings)))
    assert len(chart.bars) == bars
    assert chart.gridlines[-1] == (1, "8")
    assert sum(bar.height for bar in chart.bars) == 6.58 / 8
