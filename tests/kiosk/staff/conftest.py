import pytest

from kiosk.office.office import Office


@pytest.fixture
def office(store):
    office = Office(store)
    office.set_first_pin("1234")
    return office
