"""Tells systemd that the screen's thread and the selling loop are alive, where systemd asks to be told."""

import os
import socket
from collections.abc import Callable
from contextlib import suppress

from PySide6.QtCore import QTimer

MILLISECONDS = 2000


def feeding_timer(is_alive: Callable[[], bool]) -> QTimer:
    """Return a timer that feeds the watchdog while the event loop runs and `is_alive` says so."""
    timer = QTimer(interval=MILLISECONDS)
    if address := os.environ.get("NOTIFY_SOCKET"):

        def feed() -> None:
            # Ready either way: until then, systemd's watchdog does not run.
            message = b"READY=1\nWATCHDOG=1" if is_alive() else b"READY=1"
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
                systemd.sendto(message, socket.MSG_DONTWAIT, address.replace("@", "\0", address[0] == "@"))

        timer.timeout.connect(feed)
        timer.start()
        QTimer.singleShot(0, timer, feed)
    return timer
