"""The set-up wizard, tapped through on mock devices."""

import re
from contextlib import ExitStack, closing
from decimal import Decimal
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from kiosk.app import open_devices, running_office
from kiosk.screens.application import ExitAction
from kiosk.screens.staff.setup import device_steps, wizard
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import Person, Role, set_pin
from kiosk.storage.store import Store
from testkit.clerk import Clerk
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Tspl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import with_settings
from testkit.shop import write_camera_video

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("measured")]

MANAGER = Person("Kim", Role.MANAGER)


@pytest.fixture
def stack():
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def open_wizard(make_store, qapp, stack):
    """Give a function that makes a store without products, opens its set-up, and returns the store and a clerk."""

    def open_wizard(person=MANAGER, **sections):
        # `with_settings` drops the comments of settings.toml, so it is used only where it is needed.
        store = make_store(products=[], edit=with_settings(**sections)) if sections else make_store(products=[])
        window = stack.enter_context(running_office(store, start_setup=True, person=person))
        stack.callback(window.hide)
        window.resize(1024, 768)
        window.show()
        clerk = Clerk(window)
        if person:
            clerk.until(lambda: "Set-up" in clerk.texts)
        return store, clerk

    yield open_wizard
    stack.close()  # before the store is closed


@pytest.fixture
def printer(stack):
    printer = Tspl()
    cable = stack.enter_context(closing(TcpCable(printer.exchange)))
    printer.address = f"127.0.0.1:{cable.port}"
    return printer


def saved_settings(store):
    with closing(Store(store.folder)) as reopened:
        return reopened.settings


def test_a_new_store_asks_for_a_pin_and_then_for_its_country(open_wizard):
    store, clerk = open_wizard(person=None)
    clerk.press("Next")
    clerk.enter("12")
    assert "4 to 12 digits" in clerk.message
    clerk.enter("4711", "4711")
    clerk.press("Begin", "Country", "Germany", "Next")
    assert "Check with a load" in clerk.texts
    shop = saved_settings(store).store
    assert (shop.language, shop.time_zone.key) == ("de", "Europe/Berlin")
    assert "# printed on labels" in store.paths.settings.read_text()


def test_a_pc_that_is_still_on_utc_is_offered_the_zones_of_its_country(open_wizard):
    store, clerk = open_wizard(store={"time_zone": "Etc/UTC"})
    clerk.press("Begin")
    assert any("Choose the shop's" in text for text in clerk.texts)
    clerk.press("Time zone", "Europe/Amsterdam")
    assert store.settings.store.time_zone.key == "Europe/Amsterdam"


def test_the_scale_is_saved_only_when_its_weight_is_confirmed(open_wizard, stack, tmp_path, monkeypatch):
    scale = MockScale("st-gs")
    scale.kilograms = "0.512"
    cable = stack.enter_context(closing(PtyCable(scale.exchange, tmp_path / "ttyScale")))
    monkeypatch.setattr(device_steps, "list_serial_ports", lambda: [str(cable.path)])
    store, clerk = open_wizard(store={"locale": "de_DE"})

    clerk.press("Scale", "Port", "ttyScale", "Capacity (Max)")
    clerk.enter("6")
    clerk.press("Smallest interval (e)")
    clerk.enter("5")
    clerk.press("Check with a load")
    assert clerk.message.startswith("0.512 kg is not a multiple of 5")

    clerk.press("Smallest interval (e)")
    clerk.enter("2")
    clerk.press("Check with a load")
    assert "Does the scale's own display show 0,512 kg?" in clerk.texts
    assert store.settings.scale.port == ""

    clerk.press("Yes")
    saved = saved_settings(store).scale
    assert (saved.port, saved.capacity, saved.interval) == (str(cable.path), 6000, 2)


def test_the_printer_prints_a_test_label_of_the_chosen_size(open_wizard, printer, monkeypatch):
    monkeypatch.setattr(device_steps, "list_serial_ports", list)
    _, clerk = open_wizard()
    clerk.press("Printer", "Connection", "Network address")
    clerk.enter(printer.address)
    clerk.press("Printer language", "TSPL (TSC, Xprinter, Gprinter)", "Label size", "60×40 mm", "Print a test label")
    assert clerk.message == "A test label was printed."
    assert printer.labels[0].size == (480, 320)


def test_the_barcode_is_found_from_a_label_that_the_till_accepts(open_wizard, printer):
    store, clerk = open_wizard(store={"locale": "de_DE"}, printer={"address": printer.address, "language": "tspl"})
    clerk.press("Barcode", "Weighed goods")
    clerk.enter("2211114002395")
    assert "check digit is wrong" in clerk.message
    clerk.enter("2211114002394", "1111")
    clerk.press("Its total price")
    clerk.enter("2.39")
    assert any("The till should show item 1111: 49,38" in text for text in clerk.texts)
    assert re.fullmatch(r"221111\d04938\d", scan(printer.labels[0]))
    clerk.press("Yes")
    assert saved_settings(store).label.barcode == "22IIIIVPPPPPC"


def test_the_platter_is_marked_in_the_picture_of_the_camera(open_wizard, tmp_path, monkeypatch):
    video = write_camera_video(tmp_path / "camera.avi", "banana")["source"]
    monkeypatch.setattr(device_steps, "list_cameras", lambda: [video])
    store, clerk = open_wizard(scale={"port": "scale"}, printer={"png_folder": "labels"})
    set_pin(store, "1234")
    clerk.press("Camera", "camera.avi")
    picker = clerk.page.picker
    QTest.mousePress(picker, Qt.MouseButton.LeftButton, pos=picker.image_box.center())
    QTest.mouseMove(picker, picker.image_box.topLeft() - QPoint(5, 5))
    QTest.mouseRelease(picker, Qt.MouseButton.LeftButton)
    clerk.press("Save")
    assert saved_settings(store).camera.platter == pytest.approx((0, 0, 0.5, 0.5), abs=0.01)
    assert open_devices(store).camera


def test_a_camera_that_cannot_be_opened_is_explained(open_wizard, tmp_path, monkeypatch):
    (tmp_path / "broken.avi").write_bytes(b"no video")
    monkeypatch.setattr(device_steps, "list_cameras", lambda: [str(tmp_path / "broken.avi")])
    _, clerk = open_wizard()
    clerk.press("Camera", "broken.avi")
    assert clerk.message.startswith("The camera cannot be opened. Plug it in again")


def test_the_last_step_imports_prices_and_selling_then_starts(open_wizard, tmp_path, monkeypatch):
    exits = []
    monkeypatch.setattr(wizard, "exit_event_loop", exits.append)
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    (tmp_path / "prices.csv").write_text("PLU;Artikel;Preis;Einheit\n4011;Bananen;1,99;kg\n")
    store, clerk = open_wizard(store={"locale": "de_DE"}, scale={"port": "scale"}, printer={"png_folder": "labels"})
    set_pin(store, "1234")
    clerk.press("Price list", "Import a price list", "Home folder", "prices.csv", "Import", "Next", "Start selling")
    assert exits == [ExitAction.SELL]
    assert read_products(store)[0].price == Decimal("1.99")
