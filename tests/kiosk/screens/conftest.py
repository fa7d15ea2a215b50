"""Fixtures that open a running kiosk or the staff screens."""

from contextlib import ExitStack
from pathlib import Path

import pytest

from kiosk.app import running_office
from kiosk.storage.pins import set_pin
from testkit.clerk import Clerk
from testkit.legibility import find_legibility_faults
from testkit.shop import MockShop


@pytest.fixture
def open_shop(make_store, tmp_path, qapp, backbone):
    """Return a function that starts a kiosk on mock devices. It takes the options of `MockShop`."""
    with ExitStack() as stack:
        yield lambda **options: MockShop(stack, make_store, tmp_path, **options)


@pytest.fixture
def measured(monkeypatch):
    """Fail the test if any staff page that it passes through is not legible or cannot be tapped."""
    faults = set()
    seen_pages = set()
    tap = Clerk.tap

    def tap_and_measure(clerk, widget):
        tap(clerk, widget)
        if not clerk.screen.isVisible():
            return
        page = (type(clerk.page), clerk.page.title, clerk.message)
        if page not in seen_pages:
            seen_pages.add(page)
            may_be_cut = ("Another", "其他", "weighing", "/")
            faults.update(find_legibility_faults(clerk.screen, monkeypatch, may_be_cut))

    monkeypatch.setattr(Clerk, "tap", tap_and_measure)
    yield
    assert faults == set()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Give the test an empty home folder, where the staff's file browser starts."""
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setattr(Path, "home", lambda: folder)
    return folder


@pytest.fixture
def open_office(qapp):
    """Return a function that opens the staff screens of a store without a kiosk, and gives their `Clerk`."""

    def open_office(store, size=(1024, 768)):
        window = stack.enter_context(running_office(store))
        stack.callback(window.hide)
        window.resize(*size)
        window.show()
        return Clerk(window)

    with ExitStack() as stack:
        yield open_office


@pytest.fixture(params=[("en", (1024, 768)), ("zh", (768, 1024))], ids=["en", "zh portrait"])
def clerk(request, store, open_office):
    """Return a manager who is logged in at the staff screens, once in each language."""
    language, size = request.param
    set_pin(store, "1234")
    clerk = open_office(store, size)
    if language == "zh":
        clerk.press("中文")
    clerk.log_in()
    return clerk
