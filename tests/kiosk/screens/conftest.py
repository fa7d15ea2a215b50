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
    with ExitStack() as stack:
        yield lambda **options: MockShop(stack, make_store, tmp_path, **options)


@pytest.fixture
def measured(monkeypatch):
    """Fails the test if a staff page that it passed was not legible or could not be tapped."""
    faults, seen, tap = set(), set(), Clerk.tap

    def tap_and_measure(clerk, widget):
        tap(clerk, widget)
        if clerk.screen.isVisible() and (key := (type(clerk.page), clerk.page.title, clerk.message)) not in seen:
            seen.add(key)
            faults.update(find_legibility_faults(clerk.screen, monkeypatch, ("Another", "其他", "weighing", "/")))

    monkeypatch.setattr(Clerk, "tap", tap_and_measure)
    yield
    assert faults == set()


@pytest.fixture
def home(tmp_path, monkeypatch):
    (folder := tmp_path / "home").mkdir()
    monkeypatch.setattr(Path, "home", lambda: folder)
    return folder


@pytest.fixture
def open_office(qapp):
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
    set_pin(store, "1234")
    clerk = open_office(store, request.param[1])
    clerk.press(*["中文"] * (request.param[0] == "zh"))
    clerk.log_in()
    return clerk
