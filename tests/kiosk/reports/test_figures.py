"""The figures, against sums that the test makes by itself."""

from collections import Counter
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal

import pytest

from hardware.printers.printer import PrintResult
from kiosk.i18n import staff_localizer
from kiosk.reports import charts
from kiosk.reports.captions import Captions
from kiosk.storage.ledger.entries import record_print_result, record_sale, record_void
from kiosk.storage.ledger.queries import read_sales
from kiosk.storage.ledger.selection import SaleFilter, Selection
from testkit.products import AVOCADO, BANANA, with_settings
from testkit.sales import make_sale, record_random_sales, review_sales

NOW = datetime.now(UTC)


def listed(store, selection, only=None):
    with store.database.read() as connection:
        return list(read_sales(connection, selection, only))


def test_printed_and_unknown_count_less_voids(store):
    for result in PrintResult.PRINTED, PrintResult.FAILED, PrintResult.UNKNOWN:
        record_print_result(store, record_sale(store, make_sale(BANANA), NOW), result)
    record_print_result(store, voided := record_sale(store, make_sale(BANANA, "1.000"), NOW), PrintResult.PRINTED)
    record_void(store, voided)
    record_print_result(store, record_sale(store, make_sale(AVOCADO, count=10), NOW), PrintResult.PRINTED)
    review = review_sales(store)
    parts = review.counted, review.unknown, review.failed, review.voided
    assert [f"{each.labels} {each.total}" for each in parts] == ["3 28.06", "1 6.58", "1 6.58", "1 5.32"]
    assert {unit: str(amount) for unit, amount in review.counted.quantities.items()} == {"each": "10", "kg": "2.472"}
    assert [line.name for line in review.products] == ["Avocado", "Bananas"]
    assert review.flags["wrong_item"].at_stake == Decimal("5.32")


def test_every_figure_of_every_selection(make_store):
    store = make_store(edit=with_settings(store={"time_zone": "Asia/Kathmandu"}))
    happened, today = record_random_sales(store, 600, days=6), store.today()
    days = today - timedelta(days=2), today - timedelta(days=1)
    for selection in Selection(), Selection(*days), Selection(product=BANANA.code), Selection(*days, category="A"):
        mine = [
            (sale, time, status)
            for sale, time, status in happened
            if (selection.first or date.min) <= time.date() <= (selection.last or date.max)
            and selection.product in (None, sale.product.code)
            and selection.category in (None, sale.product.category)
        ]
        sold = [each for each in mine if not each[0].pack]
        counted = [(sale, time) for sale, time, status in sold if status in ("printed", "unknown")]
        review = review_sales(store, **vars(selection))
        assert review.counted.total == sum(sale.quote.total for sale, _ in counted) > 0
        assert review.counted.quantities["kg"] == sum(sale.quote.net or 0 for sale, _ in counted)
        assert review.counted.quantities.get("each", 0) == sum(sale.quote.count or 0 for sale, _ in counted)
        assert {day: each.labels for day, each in review.days.items()} == Counter(time.date() for _, time in counted)
        assert {hour: each.labels for hour, each in review.hours.items()} == Counter(time.hour for _, time in counted)
        for lines in review.products, review.categories, review.scales:
            assert sum(line.figures.total for line in lines) == review.counted.total
        assert sum(each.total for each in review.hours.values()) == review.counted.total

        seen = [sale for sale, _ in counted if sale.recognition]
        assert review.counted.top1 == sum(sale.offered[0] == sale.product.code for sale in seen) / len(seen)
        assert review.counted.top4 == sum(sale.product.code in sale.offered for sale in seen) / len(seen)
        seconds = [Decimal(sale.seconds) for sale, _ in counted if sale.seconds and sale.seconds < 120]
        assert review.counted.seconds_per_weighing == round(sum(seconds) / len(seconds), 1)

        stakes = [
            sale.quote.total if status == "voided" else sale.cheaper_choice.at_stake
            for sale, _, status in sold
            if sale.cheaper_choice or status == "voided"
        ]
        assert (review.flagged.labels, review.flagged.at_stake) == (len(stakes), sum(stakes))
        assert sum(each.at_stake for each in listed(store, selection, SaleFilter.FLAGGED)) == sum(stakes)
        assert [each.time for each in listed(store, selection)] == sorted(time for _, time, _ in mine)
        for only in SaleFilter.VOIDED, SaleFilter.FAILED, SaleFilter.UNKNOWN:
            totals = [sale.quote.total for sale, _, status in sold if status == only]
            assert (
                getattr(review, only).total == sum(each.total for each in listed(store, selection, only)) == sum(totals)
            )
        assert len(listed(store, selection, SaleFilter.PREPACKS)) == len(mine) - len(sold)
    assert review_sales(store, *days).before == review_sales(store, *(day - timedelta(days=2) for day in days)).counted


@pytest.mark.parametrize(
    ("day", "hours"),
    [
        (date(2030, 3, 31), {0: 1, 1: 1, **dict.fromkeys(range(3, 24), 1)}),
        (date(2030, 10, 27), dict.fromkeys(range(24), 1) | {2: 2}),
    ],
)
def test_days_and_hours_follow_daylight_saving(make_store, day, hours):
    store = make_store(edit=with_settings(store={"time_zone": "Europe/Berlin"}))
    for hour in range(-4, 28):
        record_sale(store, make_sale(BANANA), datetime(*day.timetuple()[:3], 0, 30, tzinfo=UTC) + timedelta(hours=hour))
    review = review_sales(store, day, day)
    assert {hour: each.labels for hour, each in review.hours.items()} == hours
    assert review.counted.labels == sum(hours.values())


@pytest.mark.parametrize(
    ("period", "before"),
    [
        ("2028-03-01 2028-03-31", "2028-02-01 2028-02-29"),
        ("2028-01-01 2028-12-31", "2027-01-01 2027-12-31"),
        ("2028-03-01 2028-03-07", "2028-02-23 2028-02-29"),
        ("0001-01-01 9999-12-31", None),
    ],
)
def test_the_period_before(period, before):
    earlier = Selection(*map(date.fromisoformat, period.split())).shift(-1)
    assert (earlier and f"{earlier.first} {earlier.last}") == before


@pytest.mark.parametrize(("first", "bars"), [(date(2030, 12, 1), 31), (date(2030, 1, 1), 12), (date.min, 1)])
def test_a_chart_has_a_bar_a_day_a_month_or_a_year(store, first, bars):
    record_sale(store, make_sale(BANANA), datetime(2030, 12, 15, 12, tzinfo=UTC))
    chart = charts.takings_by_day(
        review_sales(store, first, date(2030, 12, 31)), Captions(staff_localizer(store.settings))
    )
    assert (len(chart.bars), chart.gridlines[-1], sum(bar.height for bar in chart.bars)) == (bars, (1, "8"), 6.58 / 8)
