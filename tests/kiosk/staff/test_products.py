"""Edits of single products: scheduled prices, checks, and undo."""

from dataclasses import replace
from datetime import UTC, datetime, time, timedelta
from decimal import Decimal

import pytest

from kiosk.errors import UserError
from kiosk.staff.products import add_product, change_product, next_occurrence
from kiosk.storage.catalog import read_products, read_selling_products
from testkit.products import APPLE, BANANA, add_products, with_settings

NOW = datetime.now(UTC)
SOON = NOW + timedelta(hours=1)
LATER = NOW + timedelta(hours=2)


def apple_prices(store, *moments):
    return [str(read_selling_products(store, moment)[0].price) for moment in moments]


def set_apple_price(session, amount, starts=None):
    """Change the price as the screens do, so that it can be undone."""
    session.remember_undo(change_product(session.store, APPLE.code, session.author, starts, price=Decimal(amount)))


def test_scheduled_prices_apply_in_the_order_of_their_times_whatever_was_typed_first(session, store):
    set_apple_price(session, "3.00", LATER)
    set_apple_price(session, "2.00", SOON)
    set_apple_price(session, "1.00")
    assert apple_prices(store, NOW, SOON, LATER) == ["1.00", "2.00", "3.00"]
    assert session.refresh().scheduled_prices[APPLE.code].amount == 2
    session.undo()
    session.undo()
    assert apple_prices(store, NOW, SOON, LATER) == ["3.99", "3.99", "3.00"]


def test_undo_leaves_what_others_changed_meanwhile(session, store):
    set_apple_price(session, "4.50")
    add_products(store, replace(APPLE, name="Red apples", price=Decimal("4.50")))
    session.undo()
    assert read_products(store)[0] == replace(APPLE, name="Red apples")


def test_undo_never_overwrites_a_newer_price(session, store):
    set_apple_price(session, "4.50")
    add_products(store, replace(APPLE, price=Decimal("2.19")))
    with pytest.raises(UserError, match="changed again"):
        session.undo()
    assert apple_prices(store, NOW) == ["2.19"]


def test_the_next_person_cannot_undo_an_edit(session):
    set_apple_price(session, "4.50")
    assert session.can_undo
    session.log_out()
    assert not session.can_undo


@pytest.mark.parametrize(
    ("values", "cause"), [({"till_code": "1234567"}, "does not fit"), ({"tare_grams": Decimal(20_000)}, "tare")]
)
def test_an_edit_is_checked_as_an_import_is(store, values, cause):
    with pytest.raises(UserError, match=cause):
        change_product(store, APPLE.code, "Kim", **values)


def test_a_new_product_may_not_take_a_code_with_a_leading_zero_added(store):
    with pytest.raises(UserError, match="belongs to Apples"):
        add_product(store, replace(BANANA, code="03001"), "Kim")


def test_an_office_follows_a_change_of_time_zone(session, store):
    file = store.paths.settings
    move_to_tokyo = with_settings(store={"time_zone": "Asia/Tokyo"})
    file.write_text(move_to_tokyo(file.read_text()))
    session.refresh()
    assert next_occurrence(store, time(13)).astimezone(UTC).hour == 4
