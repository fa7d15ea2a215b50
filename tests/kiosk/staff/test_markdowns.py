"""Markdowns as staff set them: when they apply, and which are refused."""

from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from kiosk.errors import UserError
from kiosk.selling.markdowns import Markdown, MarkdownTarget
from kiosk.selling.pricing import Load, price
from kiosk.selling.units import Per
from kiosk.staff.markdowns import MarkdownStep, add_markdown
from kiosk.staff.products import change_product
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import edit_markdowns, read_markdowns, read_selling_products
from testkit.products import APPLE, AVOCADO, BANANA, add_products, with_settings

NOW = datetime.now(UTC)
MIDNIGHT = time(0)
APPLES = MarkdownTarget(APPLE.code, APPLE.per)
FRUIT = MarkdownTarget(category="Fruit")
IN_BERLIN = with_settings(store={"time_zone": "Europe/Berlin"})
FIRST_TWO_O_CLOCK = datetime(2030, 10, 27, tzinfo=UTC)  # in Berlin, an hour before the clocks go back


def apple_prices(store, *moments):
    return [str(read_selling_products(store, moment)[0].price) for moment in moments]


def halve_all_day(store, target):
    """Return the codes that are left out."""
    left_out = add_markdown(store, target, [MarkdownStep(MIDNIGHT, 50)], ends=MIDNIGHT, daily=True, author="Kim")
    return [product.code for product in left_out]


def save_apple_markdown(store, starts=MIDNIGHT, ends=MIDNIGHT, **fields):
    edit_markdowns(store, "Kim", [Markdown("a", starts, ends, product=APPLE.code, **fields)])


def test_daily_steps_follow_the_shop_s_clock_and_the_usual_price(make_store):
    store = make_store(products=[replace(APPLE, category="Fruit"), BANANA], edit=IN_BERLIN)
    steps = [MarkdownStep(time(19), 30), MarkdownStep(time(21), 50)]
    add_markdown(store, FRUIT, steps, ends=time(22), daily=True, author="Kim")
    for day in (date(2030, 1, 10), date(2030, 7, 10)):  # winter time and summer time
        times = (time(18, 59), time(19), time(21), time(22))
        moments = [datetime.combine(day, local, store.settings.store.time_zone).astimezone(UTC) for local in times]
        assert apple_prices(store, *moments) == ["3.99", "2.79", "1.99", "3.99"]

    change_product(store, APPLE.code, "Kim", price=Decimal("5.00"))
    apple, banana = read_selling_products(store, datetime(2030, 1, 10, 18, tzinfo=UTC))
    assert (apple.price, apple.usual_price) == (Decimal("3.50"), Decimal("5.00"))
    assert banana == BANANA


def test_a_single_markdown_runs_over_midnight_and_does_not_recur(store):
    save_apple_markdown(store, time(22), time(2), day=date(2030, 1, 1), amount=Decimal(2), per="kg")
    start = datetime(2030, 1, 1, tzinfo=store.settings.store.time_zone)
    moments = [start + timedelta(hours=hours) for hours in (1, 22, 25, 26, 46)]
    assert apple_prices(store, *moments) == ["3.99", "2.00", "2.00", "3.99", "3.99"]


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([MarkdownStep(None, Decimal(4))], "not lower"),
        ([MarkdownStep(time(19), 10), MarkdownStep(time(23), 20)], "23:00"),
        ([MarkdownStep(time(19), 50), MarkdownStep(time(20), 30)], "lower than the one before"),
    ],
)
def test_a_markdown_that_makes_no_sense_is_refused(store, steps, cause):
    with pytest.raises(UserError, match=cause):
        add_markdown(store, APPLES, steps, ends=time(22), daily=False, author="Kim")
    assert read_markdowns(store) == []


def fruit_store(make_store, **label):
    """Return a store whose apples have a barcode with the weight and no price."""
    products = [replace(product, category="Fruit") for product in (APPLE, AVOCADO)]
    return make_store(products=products, edit=with_settings(label={"barcode": "odoo-weight", **label}))


def total_and_barcode_of_a_kilo(store):
    quote = price(store.settings.rules, read_selling_products(store)[0], Load(Decimal("1.000")))
    return str(quote.total), quote.barcode[:-1]  # without the check digit


def test_a_product_whose_barcode_has_no_price_is_not_marked_down(make_store):
    store = fruit_store(make_store)
    with pytest.raises(UserError, match="charge in full"):
        halve_all_day(store, APPLES)
    assert halve_all_day(store, FRUIT) == [APPLE.code]
    assert total_and_barcode_of_a_kilo(store) == ("3.99", "210300101000")


def test_a_barcode_for_markdowns_carries_their_price(make_store):
    store = fruit_store(make_store, markdown_barcode="24IIIIIPPPPPC")
    assert halve_all_day(store, FRUIT) == []
    assert total_and_barcode_of_a_kilo(store) == ("1.99", "240300100199")


@pytest.mark.parametrize(("per", "usual", "expected"), [("kg", "20.00", "16.10"), ("100g", "2.00", "1.61")])
def test_a_markdown_is_converted_when_the_product_s_unit_changes(store, per, usual, expected):
    add_products(store, replace(APPLE, price=Decimal("10.00"), per=Per.JIN))
    save_apple_markdown(store, amount=Decimal("8.05"), per="500g")
    add_products(store, replace(APPLE, price=Decimal(usual), per=Per(per)))
    assert apple_prices(store, NOW) == [expected]
    assert read_open_alerts(store) == []


def test_a_markdown_that_cannot_be_converted_is_ended_with_an_alert(store):
    save_apple_markdown(store, amount=Decimal("2.00"), per="kg")
    add_products(store, replace(APPLE, per=Per.EACH))
    assert read_markdowns(store) == []
    assert [(alert.kind, alert.detail) for alert in read_open_alerts(store)] == [("markdown_unusable", "3001 Apples")]


def test_a_price_typed_for_one_unit_is_not_saved_for_another(store):
    add_products(store, replace(APPLE, per=Per.JIN))
    with pytest.raises(UserError, match="unit has changed"):
        add_markdown(store, APPLES, [MarkdownStep(None, Decimal(2))], ends=MIDNIGHT, daily=False, author="Kim")


@pytest.mark.parametrize("day", [None, date(2030, 10, 26)], ids=["daily", "once"])
def test_a_markdown_stays_ended_when_the_clocks_go_back(make_store, day):
    store = make_store(edit=IN_BERLIN)
    save_apple_markdown(store, time(22), time(2, 30), day=day, percent=50)
    moments = [FIRST_TWO_O_CLOCK + timedelta(minutes=minutes) for minutes in (29, 30, 59, 60, 89, 120)]
    assert apple_prices(store, *moments) == ["1.99", "3.99", "3.99", "3.99", "3.99", "3.99"]


def test_a_markdown_stays_begun_when_the_clocks_go_back(make_store):
    store = make_store(edit=IN_BERLIN)
    save_apple_markdown(store, time(2, 30), time(6), percent=50)
    moments = [FIRST_TWO_O_CLOCK + timedelta(minutes=minutes) for minutes in (29, 30, 60, 89)]
    assert apple_prices(store, *moments) == ["3.99", "1.99", "1.99", "1.99"]
