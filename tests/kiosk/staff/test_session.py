"""Logging in, and what each role may do."""

from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from kiosk.errors import UserError
from kiosk.staff.permissions import ALLOWED_ROLES, Permission
from kiosk.staff.session import StaffSession
from kiosk.storage.pins import LoginRefusal, Person, Role, log_in, remove_person, set_pin
from kiosk.storage.store import Store

NOW = datetime.now(UTC)
FOR_MANAGERS_ONLY = {
    Permission.VIEW_SALES,
    Permission.MANAGE_SCALES,
    Permission.MANAGE_BACKUPS,
    Permission.MANAGE_PEOPLE,
    Permission.USE_REFUSED_MODEL,
    Permission.SET_UP,
    Permission.QUIT,
}


def test_five_wrong_tries_lock_even_the_right_pin_out_across_a_restart(session, store):
    locks = [log_in(store, "manager", "0000", NOW).locked_for for _try in range(5)]
    assert locks == [None, None, None, None, timedelta(minutes=1)]
    with closing(Store(store.folder)) as restarted:
        assert log_in(restarted, "manager", "1234", NOW + timedelta(seconds=50)) == LoginRefusal(timedelta(seconds=10))
        assert log_in(restarted, "manager", "0000", NOW + timedelta(minutes=1)) == LoginRefusal(timedelta(minutes=2))
        assert isinstance(log_in(restarted, "manager", "1234", NOW + timedelta(minutes=3)), Person)
        assert log_in(restarted, "manager", "0000", NOW + timedelta(minutes=3)) == LoginRefusal()


def test_a_new_pin_from_the_command_line_lifts_the_lock(session, store):
    for _ in range(5):
        log_in(store, "manager", "0000")
    set_pin(store, "9999")
    assert isinstance(log_in(store, "manager", "9999"), Person)


def refusals(session):
    """Return the message with which the session refuses each permission that it does not grant."""
    messages = {}
    for permission in Permission:
        try:
            session.authorize(permission)
        except UserError as error:
            messages[permission] = str(error)
    return messages


@pytest.mark.parametrize(
    ("role", "expected"),
    [
        (None, dict.fromkeys(Permission, "Log in first.")),
        (Role.STAFF, dict.fromkeys(FOR_MANAGERS_ONLY, "Only a manager may do that.")),
        (Role.MANAGER, {}),
    ],
    ids=["nobody", "staff", "manager"],
)
def test_each_role_has_the_permissions_that_the_manual_gives_it(store, role, expected):
    session = StaffSession(store)
    if role:
        session.person = Person("Kim", role)
    assert refusals(session) == expected


def test_a_permission_without_a_rule_is_refused_even_to_a_manager(session, monkeypatch):
    monkeypatch.delitem(ALLOWED_ROLES, Permission.EDIT_PRODUCTS)
    assert list(refusals(session)) == [Permission.EDIT_PRODUCTS]


def test_logging_out_ends_every_permission(session):
    session.log_out()
    assert list(refusals(session)) == list(Permission)


def test_the_last_manager_cannot_be_removed(session, store):
    set_pin(store, "5678", Person("Clerk", Role.STAFF))
    with pytest.raises(UserError, match="at least one manager"):
        remove_person(store, "manager")


def test_only_a_person_s_own_pin_logs_them_in(store):
    set_pin(store, "1234")
    set_pin(store, "5678", Person("Clerk", Role.STAFF))
    session = StaffSession(store)
    session.log_in_to_demo()
    with pytest.raises(UserError, match="Log in"):
        session.set_first_pin("1111")
    with pytest.raises(UserError, match="wrong"):
        session.log_in("Clerk", "1234")
    assert session.person is None
    session.log_in("Clerk", "5678")
    assert session.person == Person("Clerk", Role.STAFF)
