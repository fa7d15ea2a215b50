from contextlib import ExitStack

import pytest

from tests.clerk import Clerk
from tests.screens.legibility import faults_of
from tests.shop import Shop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    with ExitStack() as stack:
        yield lambda **options: Shop(stack, make_store, tmp_path, **options)


@pytest.fixture
def measured(monkeypatch):
    """Fails the test if a staff page that it passed was not legible or could not be tapped."""
    faults, seen, tap = set(), set(), Clerk.tap

    def tap_and_measure(clerk, widget):
        tap(clerk, widget)
        if clerk.shell.isVisible() and (key := (type(clerk.page), clerk.page.title, clerk.message)) not in seen:
            seen.add(key)
            faults.update(faults_of(clerk.shell, monkeypatch, ("Another", "其他", "weighing", "/")))

    monkeypatch.setattr(Clerk, "tap", tap_and_measure)
    yield
    assert faults == set()
