"""Starts and stops Qt."""

import gc
import os
import signal
import socket
import sys
from collections.abc import Callable
from contextlib import suppress
from enum import IntEnum

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from kiosk.errors import UserError


class ExitAction(IntEnum):
    QUIT = 0
    SET_UP = 100  # Qt's own codes are small
    SELL = 101


def has_display() -> bool:
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return not platform.startswith(("offscreen", "minimal"))
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def start_qt() -> None:
    if QApplication.instance() is None:
        QApplication(["greengrocer"] if has_display() else ["greengrocer", "-platform", "offscreen"])


def tune_for_ui_latency() -> None:
    """Painting takes the interpreter's lock many times. A full collection holds it for 100 ms, so those wait."""
    sys.setswitchinterval(0.0002)
    gc.set_threshold(2000, 10, 1 << 30)
    if gc.get_freeze_count():  # by an earlier window, whose remains would otherwise stay for good
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.unfreeze()
        gc.collect()
    gc.freeze()


def exit_event_loop(ending: ExitAction) -> None:
    QApplication.exit(ending)


def run_until_closed(is_alive: Callable[[], bool] = lambda: True) -> ExitAction:
    """Returns on Ctrl-C and SIGTERM too, so that a sale in hand is finished. `is_alive` is for the watchdog."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: exit_event_loop(ExitAction.QUIT))
    # Python runs signal handlers only while it is itself running.
    wake = QTimer(interval=200)
    wake.timeout.connect(lambda: None)
    wake.start()
    watchdog = start_watchdog(is_alive)
    tune_for_ui_latency()
    code = QApplication.exec()
    watchdog.stop()
    if code not in list(ExitAction):
        raise UserError("The display has gone.")
    return ExitAction(code)


# JOINED from kiosk/screens/watchdog.py:
# Tells systemd that the screen's thread and the selling loop are alive, where systemd asks to be told.


WATCHDOG_INTERVAL_MS = 2000


def start_watchdog(is_alive: Callable[[], bool]) -> QTimer:
    """Return a timer that feeds the watchdog while the event loop runs and `is_alive` says so."""
    timer = QTimer(interval=WATCHDOG_INTERVAL_MS)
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
