import pytest

from kiosk.staff.session import StaffSession


@pytest.fixture
def session(store):
    """A staff session in which the store's first manager, whose PIN is 1234, is logged in."""
    session = StaffSession(store)
    session.set_first_pin("1234")
    return session
