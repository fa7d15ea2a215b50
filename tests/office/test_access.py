from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from kiosk.errors import UserError
from kiosk.office.office import Office
from kiosk.storage.pins import Person, Refusal, log_in, set_pin
from kiosk.storage.store import Store
from tests.helpers import APPLE

NOW = datetime.now(UTC)


def test_five_wrong_tries_lock_even_the_right_pin_out_across_a_restart(office, store):
    assert [log_in(store, "manager", "0000", NOW).locked_for for _ in range(5)] == [None] * 4 + [timedelta(minutes=1)]
    with closing(Store(store.folder)) as restarted:
        assert log_in(restarted, "manager", "1234", NOW + timedelta(seconds=50)) == Refusal(timedelta(seconds=10))
        assert log_in(restarted, "manager", "0000", NOW + timedelta(minutes=1)) == Refusal(timedelta(minutes=2))
        assert isinstance(log_in(restarted, "manager", "1234", NOW + timedelta(minutes=3)), Person)
        assert log_in(restarted, "manager", "0000", NOW + timedelta(minutes=3)) == Refusal()


def test_a_new_pin_from_the_shell_lifts_the_lock(office, store):
    for _ in range(5):
        log_in(store, "manager", "0000")
    set_pin(store, "9999")
    assert isinstance(log_in(store, "manager", "9999"), Person)


def test_roles(office, store):
    office.set_person("Clerk", False, "5678")
    with pytest.raises(UserError, match="at least one manager"):
        office.remove_person("manager")
    clerk = Office(store)
    assert not clerk.walk_in()
    for forbidden in lambda: clerk.products.change(APPLE.code, sold_out=True), lambda: clerk.set_first_pin("1111"):
        with pytest.raises(UserError, match="Log in"):
            forbidden()
    with pytest.raises(UserError, match="wrong"):
        clerk.log_in("Clerk", "1234")
    clerk.log_in("Clerk", "5678")
    for forbidden in lambda: clerk.set_person("Clerk", True, "5678"), lambda: clerk.installer.set(label={"dpi": 300}):
        with pytest.raises(UserError, match="Only a manager"):
            forbidden()
