"""What the screens show when the settings or the database are damaged."""

import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from kiosk.cli.selling import run
from kiosk.errors import UserError
from kiosk.screens import application
from kiosk.screens.robot import ScreenRobot
from kiosk.screens.window import FailureWindow
from kiosk.selling.notices import Notice
from kiosk.storage.pins import Role
from testkit.damage import DAMAGE, overwrite
from testkit.products import BANANA

SQLITE_PAGE_BYTES = 4096


def wipe(store, table):
    """Overwrite the page of a table or an index under a running kiosk."""
    with store.database.read() as connection:
        page = connection.exec_driver_sql(f"SELECT rootpage FROM sqlite_master WHERE name = '{table}'").scalar_one()
    ScreenRobot(None).until(store.database.checkpoint)
    overwrite(store.database.path, bytes(SQLITE_PAGE_BYTES), (page - 1) * SQLITE_PAGE_BYTES)
    store.close()  # or SQLite would go on reading its intact copy in memory


@pytest.mark.parametrize(("name", "remedy"), [("settings.toml", "out of a backup"), ("store.sqlite", "restore FILE")])
def test_under_systemd_a_window_says_why_the_kiosk_cannot_start(store, qapp, monkeypatch, name, remedy):
    def read_and_close():
        for window in QApplication.topLevelWidgets():
            if isinstance(window, FailureWindow):
                shown.extend(ScreenRobot(window).texts)
        QApplication.exit()

    shown = []
    store.close()
    DAMAGE["cut"](store.folder / name)
    monkeypatch.setenv("NOTIFY_SOCKET", str(store.folder / "none"))
    monkeypatch.setattr(application, "has_display", lambda: True)
    QTimer.singleShot(0, read_and_close)
    with pytest.raises(UserError):
        run(folder=store.folder)
    heading, cause = shown
    assert heading.splitlines() == ["Scale unavailable. Please ask our staff.", "电子秤暂不可用，请联系店员。"]
    assert name in cause
    assert remedy in cause


def test_damaged_prices_stop_the_sale_and_staff_are_told(open_shop):
    shop = open_shop()
    shop.put("1.000")
    wipe(shop.store, "prices")
    shop.choose(BANANA.code)
    shop.wait(lambda view: view.notice is Notice.NOT_RECORDED)
    assert shop.totals == []
    shop.clerk.log_in()
    assert "restore FILE" in shop.clerk.message


def test_damaged_alerts_do_not_keep_staff_out(open_shop):
    shop = open_shop()
    wipe(shop.store, "ix_alerts_closed")
    shop.kiosk.window.show_staff()
    assert "restore FILE" in shop.clerk.message
    shop.clerk.enter("1234")
    assert shop.clerk.screen.session.person.role is Role.MANAGER


def test_damaged_pins_let_nobody_in_and_the_screen_returns_to_shoppers(open_shop):
    shop = open_shop()
    wipe(shop.store, "pins")
    shop.kiosk.window.show_staff()
    assert "restore FILE" in shop.clerk.page.text.text
    shop.clerk.page.idle_timeout = 0
    shop.until(lambda: not shop.kiosk.window.shows_staff)
