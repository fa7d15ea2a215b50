from contextlib import closing
from decimal import Decimal
from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest

from kiosk.app import open_devices, running_office
from kiosk.screens.staff.setup import wizard
from kiosk.setup.installer import Installer
from kiosk.storage.catalog import read_products
from kiosk.storage.pins import Person, Role
from kiosk.storage.store import Store
from testkit.clerk import Clerk
from testkit.mocks.cables import PtyCable, TcpCable
from testkit.mocks.printers import Tspl
from testkit.mocks.scales import MockScale
from testkit.photos import scan
from testkit.products import with_settings
from testkit.shop import write_camera_video

pytestmark = pytest.mark.slow


@pytest.mark.usefixtures("measured")
def test_from_an_empty_store_to_one_that_sells(make_store, tmp_path, qapp, monkeypatch):
    store, scale, printer, endings = make_store(products=[]), MockScale("st-gs"), Tspl(), []
    monkeypatch.setattr(Installer, "serial_ports", lambda _: [str(tmp_path / "ttyScale")])
    monkeypatch.setattr(
        Installer, "cameras", lambda _: [write_camera_video(tmp_path / "camera.avi", "banana")["source"]]
    )
    monkeypatch.setattr(Path, "home", lambda: tmp_path)
    monkeypatch.setattr(wizard, "exit_event_loop", endings.append)
    (tmp_path / "prices.csv").write_text("PLU;Artikel;Preis;Einheit\n4011;Bananen;1,99;kg\n")
    with (
        closing(PtyCable(scale.exchange, tmp_path / "ttyScale")),
        closing(TcpCable(printer.exchange)) as cable,
        running_office(store, start_setup=True) as window,
    ):
        window.resize(1024, 768)
        window.show()
        clerk = Clerk(window)
        clerk.press("Next")
        clerk.enter("12")
        assert "4 to 12 digits" in clerk.message
        clerk.enter("4711", "4711")
        clerk.press("Begin", "Country", "Germany", "Next")

        clerk.press("Port", "ttyScale", "Capacity (Max)")
        clerk.enter("6")
        clerk.press("Interval (e), the smallest")
        clerk.enter("5")
        scale.kilograms = "0.512"
        clerk.press("Check with a load")
        assert "its interval is another" in clerk.message
        clerk.press("Interval (e), the smallest")
        clerk.enter("2")
        clerk.press("Check with a load")
        assert ("Does the scale's own display show 0,512 kg?" in clerk.texts, store.settings.scale.port) == (True, "")
        clerk.press("Yes", "Next")

        clerk.press("Connection", "Network address")
        clerk.enter(f"127.0.0.1:{cable.port}")
        clerk.press(
            "Printer language", "TSPL (TSC, Xprinter, Gprinter)", "Label size", "60×40 mm", "Print a test label"
        )
        assert (clerk.message, printer.labels[0].size) == ("A test label was printed.", (480, 320))

        clerk.press("Next", "Weighed goods")
        clerk.enter("2211114002395")
        assert "check digit is wrong" in clerk.message
        clerk.enter("2211114002394", "1111")
        clerk.press("Its total price")
        clerk.enter("2.39")
        assert any("The till should show item 1111: 49,38" in text for text in clerk.texts)
        assert (scan(printer.labels[1])[:6], scan(printer.labels[1])[7:12]) == ("221111", "04938")
        clerk.press("Yes", "Next", "camera.avi")

        picker = clerk.page.picker
        QTest.mousePress(picker, Qt.MouseButton.LeftButton, pos=picker.image_box.center())
        QTest.mouseMove(picker, picker.image_box.topLeft() - QPoint(5, 5))
        QTest.mouseRelease(picker, Qt.MouseButton.LeftButton)
        clerk.press(
            "Save", "Next", "Import a price list", "Home folder", "prices.csv", "Import", "Next", "Start selling"
        )
        window.hide()

    with closing(Store(store.folder)) as reopened:
        settings = reopened.settings
        assert ([each.name for each in endings], read_products(reopened)[0].price) == (["SELL"], Decimal("1.99"))
        assert open_devices(reopened).camera
    assert (settings.store.language, settings.store.time_zone.key, settings.label.barcode) == (
        "de",
        "Europe/Berlin",
        "22IIIIVPPPPPC",
    )
    assert (settings.scale.capacity, settings.scale.interval) == (6000, 2)
    assert settings.camera.platter == pytest.approx((0, 0, 0.5, 0.5), abs=0.01)
    assert "# printed on labels" in (store.folder / "settings.toml").read_text()


def test_a_pc_that_is_still_on_utc_is_offered_its_country_s_zones(make_store, qapp):
    store = make_store(edit=with_settings(store={"time_zone": "Etc/UTC"}))
    with running_office(store, start_setup=True, person=Person("Kim", Role.MANAGER)) as window:
        window.show()
        clerk = Clerk(window)
        clerk.until(lambda: "Begin" in clerk.texts)
        clerk.press("Begin")
        assert any("Choose the shop's" in text for text in clerk.texts)
        clerk.press("Time zone", "Europe/Amsterdam")
        window.hide()
    assert store.settings.store.time_zone.key == "Europe/Amsterdam"
