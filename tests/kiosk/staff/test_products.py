from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import pytest

from kiosk.errors import UserError
from kiosk.office.office import Office
from kiosk.selling.markdowns import Markdown, MarkdownTarget
from kiosk.selling.pricing import Load, price
from kiosk.selling.units import Per
from kiosk.staff.markdowns import MarkdownStep, add_markdown
from kiosk.staff.parsing import parse_reduction, parse_time
from kiosk.storage.alerts import read_open_alerts
from kiosk.storage.catalog import edit_markdowns, read_markdowns, read_products, read_selling_products
from testkit.products import APPLE, AVOCADO, BANANA, add_products, with_settings

NOW = datetime.now(UTC)
SOON, LATER = NOW + timedelta(hours=1), NOW + timedelta(hours=2)


def mark_down(office, target, steps, ends, daily):
    return add_markdown(office.store, target, [MarkdownStep(*step) for step in steps], ends, daily, "test")


def apple_prices(store, *moments):
    return [str(read_selling_products(store, moment)[0].price) for moment in moments]


def test_coming_prices_hold_in_the_order_of_their_times_whatever_was_typed_first(office, store):
    for starts, amount in (LATER, "3.00"), (SOON, "2.00"), (None, "1.00"):
        office.products.change(APPLE.code, starts, price=Decimal(amount))
    assert apple_prices(store, NOW, SOON, LATER) == ["1.00", "2.00", "3.00"]
    assert office.refresh().scheduled_prices[APPLE.code].amount == 2
    office.products.undo()
    office.products.undo()
    assert apple_prices(store, NOW, SOON, LATER) == ["3.99", "3.99", "3.00"]


def test_undo_leaves_what_others_changed_meanwhile(office, store):
    office.products.change(APPLE.code, price=Decimal("4.50"))
    add_products(store, replace(APPLE, name="Red apples", price=Decimal("4.50")))
    office.products.undo()
    assert read_products(store)[0] == replace(APPLE, name="Red apples")


def test_an_edit_is_checked_as_an_import_is(office):
    for values, cause in ({"till_code": "1234567"}, "does not fit"), ({"tare_grams": Decimal(20_000)}, "tare"):
        with pytest.raises(UserError, match=cause):
            office.products.change(APPLE.code, **values)
    with pytest.raises(UserError, match="belongs to Apples"):
        office.products.add(replace(BANANA, code="03001"))


@pytest.mark.parametrize(
    ("typed", "expected"),
    [("7折", 30), ("8.5折", 15), ("85折", 15), ("30%", 30), ("-25 %", 25), ("３０％", 30), ("2,49", Decimal("2.49"))],
)
def test_reductions(store, typed, expected):
    assert repr(parse_reduction(typed, store.settings)) == repr(expected)


@pytest.mark.parametrize("typed", ["", "0%", "95%", "0.7折", "12.5%", "0", "1.250"])
def test_unclear_reductions(store, typed):
    with pytest.raises(ValueError, match=r"percentage|price"):
        parse_reduction(typed, store.settings)


def test_times():
    assert list(map(parse_time, ("7", "730", "19:30", "19.30", "24"))) == [
        time(7),
        time(7, 30),
        *[time(19, 30)] * 2,
        time(0),
    ]
    with pytest.raises(ValueError, match="19:30"):
        parse_time("25:00")


def test_steps_recur_on_the_shop_s_clock_follow_the_price_and_end_by_themselves(make_store):
    store = make_store(
        products=[replace(APPLE, category="Fruit"), BANANA], edit=with_settings(store={"time_zone": "Europe/Berlin"})
    )
    office = Office(store)
    office.set_first_pin("1234")
    mark_down(office, MarkdownTarget(category="Fruit"), [(time(19), 30), (time(21), 50)], time(22), daily=True)
    for day, offset in (date(2030, 1, 10), 1), (date(2030, 7, 10), 2):
        moments = (
            datetime.combine(day, time(hour - offset, minute), UTC)
            for hour, minute in ((18, 59), (19, 0), (21, 0), (22, 0))
        )
        assert apple_prices(store, *moments) == ["3.99", "2.79", "1.99", "3.99"]
    office.products.change(APPLE.code, price=Decimal("5.00"))
    apple, banana = read_selling_products(store, datetime(2030, 1, 10, 18, tzinfo=UTC))
    assert (apple.price, apple.usual_price, banana) == (Decimal("3.50"), Decimal("5.00"), BANANA)


def test_once_means_once_even_over_midnight(store):
    night = Markdown("a", time(22), time(2), date(2030, 1, 1), APPLE.code, amount=Decimal(2), per="kg")
    edit_markdowns(store, "test", [night])
    start = datetime(2030, 1, 1, tzinfo=store.settings.store.time_zone)
    hours = (start + timedelta(hours=each) for each in (1, 22, 25, 26, 46))
    assert apple_prices(store, *hours) == ["3.99", "2.00", "2.00", "3.99", "3.99"]


def test_a_markdown_that_makes_no_sense_is_refused(office):
    for steps, cause in (
        ([(None, Decimal(4))], "not lower"),
        ([(time(19), 10), (time(23), 20)], "23:00"),
        ([(time(19), 50), (time(20), 30)], "lower than the one before"),
    ):
        with pytest.raises(UserError, match=cause):
            mark_down(office, MarkdownTarget(APPLE.code, APPLE.per), steps, time(22), daily=False)
    assert office.refresh().markdowns == []


@pytest.mark.parametrize("has_pattern", [False, True])
def test_a_markdown_needs_a_barcode_with_the_price(make_store, has_pattern):
    label = {"barcode": "odoo-weight"} | ({"markdown_barcode": "24IIIIIPPPPPC"} if has_pattern else {})
    store = make_store(
        products=[replace(each, category="Fruit") for each in (APPLE, AVOCADO)], edit=with_settings(label=label)
    )
    office, all_day = Office(store), ([(time(0), 50)], time(0), True)
    office.set_first_pin("1234")
    if not has_pattern:
        with pytest.raises(UserError, match="charge in full"):
            mark_down(office, MarkdownTarget(APPLE.code, APPLE.per), *all_day)
    assert [each.code for each in mark_down(office, MarkdownTarget(category="Fruit"), *all_day)] == [APPLE.code] * (
        not has_pattern
    )
    quote = price(store.settings.rules, read_selling_products(store)[0], Load(Decimal("1.000")))
    assert (str(quote.total), quote.barcode[:12]) == (
        ("1.99", "240300100199") if has_pattern else ("3.99", "210300101000")
    )


def test_undo_never_overwrites_a_newer_price(office, store):
    office.products.change(APPLE.code, price=Decimal("4.50"))
    add_products(store, replace(APPLE, price=Decimal("2.19")))
    with pytest.raises(UserError, match="changed again"):
        office.products.undo()
    assert apple_prices(store, NOW) == ["2.19"]


def test_an_office_follows_the_kiosk_s_set_up(office, store):
    file = store.folder / "settings.toml"
    file.write_text(with_settings(store={"time_zone": "Asia/Tokyo"})(file.read_text()))
    office.refresh()
    assert office.products.next_at(time(13)).astimezone(UTC).hour == 4


def mark_down_all_day(store, amount, per):
    edit_markdowns(store, "test", [Markdown("a", time(0), time(0), None, APPLE.code, amount=Decimal(amount), per=per)])


@pytest.mark.parametrize(("per", "usual", "expected"), [("kg", "20.00", "16.10"), ("100g", "2.00", "1.61")])
def test_a_markdown_is_converted_when_the_product_s_unit_changes(store, per, usual, expected):
    add_products(store, replace(APPLE, price=Decimal("10.00"), per=Per.JIN))
    mark_down_all_day(store, "8.05", "500g")
    add_products(store, replace(APPLE, price=Decimal(usual), per=Per(per)))
    assert (apple_prices(store, NOW), read_open_alerts(store)) == ([expected], [])


def test_a_markdown_that_cannot_be_converted_is_ended_with_an_alert(store):
    mark_down_all_day(store, "2.00", "kg")
    add_products(store, replace(APPLE, per=Per.EACH))
    assert read_markdowns(store) == []
    assert [(alert.kind, alert.detail) for alert in read_open_alerts(store)] == [("markdown_unusable", "3001 Apples")]


def test_a_price_typed_for_one_unit_is_not_saved_for_another(office, store):
    add_products(store, replace(APPLE, per=Per.JIN))
    with pytest.raises(UserError, match="unit has changed"):
        mark_down(office, MarkdownTarget(APPLE.code, Per.KG), [(None, Decimal(2))], time(0), daily=False)


@pytest.mark.parametrize("day", [None, date(2030, 10, 26)], ids=["daily", "once"])
def test_a_markdown_stays_ended_when_the_clocks_go_back(make_store, day):
    store = make_store(edit=with_settings(store={"time_zone": "Europe/Berlin"}))
    edit_markdowns(store, "test", [Markdown("a", time(22), time(2, 30), day, APPLE.code, percent=50)])
    midnight = datetime(2030, 10, 27, tzinfo=UTC)  # 02:00 in Berlin, for the first time
    moments = [midnight + timedelta(minutes=minutes) for minutes in (29, 30, 59, 60, 89, 120)]
    assert apple_prices(store, *moments) == ["1.99", *["3.99"] * 5]


def test_a_markdown_stays_begun_when_the_clocks_go_back(make_store):
    store = make_store(edit=with_settings(store={"time_zone": "Europe/Berlin"}))
    edit_markdowns(store, "test", [Markdown("a", time(2, 30), time(6), None, APPLE.code, percent=50)])
    midnight = datetime(2030, 10, 27, tzinfo=UTC)
    moments = [midnight + timedelta(minutes=minutes) for minutes in (29, 30, 60, 89)]
    assert apple_prices(store, *moments) == ["3.99", *["1.99"] * 3]
