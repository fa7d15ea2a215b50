"""The watchdog's messages to systemd, heard on a socket of the test's own."""

import select
import socket

from kiosk.runtime import loop
from kiosk.screens import application


def test_systemd_is_fed_only_while_the_screen_and_the_selling_loop_run(open_shop, tmp_path, monkeypatch):
    monkeypatch.setenv("NOTIFY_SOCKET", f"@{tmp_path.name}")
    monkeypatch.setattr(application, "WATCHDOG_INTERVAL_MS", 10)
    monkeypatch.setattr(loop, "LIVENESS_TIMEOUT", 0.5)
    shop = open_shop()
    step = loop.step
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(f"\0{tmp_path.name}")

        def receives(message):
            return select.select([systemd], [], [], 0)[0] and systemd.recv(100) == message

        timer = application.start_watchdog(shop.kiosk.is_alive)
        assert select.select([systemd], [], [], 0.1)[0] == []  # the screen's thread is not running its events
        shop.until(lambda: receives(b"READY=1\nWATCHDOG=1"))

        monkeypatch.setattr(loop, "step", lambda *_: 1 / 0)
        shop.until(lambda: receives(b"READY=1"))

        monkeypatch.setattr(loop, "step", step)
        shop.until(lambda: receives(b"READY=1\nWATCHDOG=1"))
        timer.stop()
