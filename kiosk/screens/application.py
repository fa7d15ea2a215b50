"""Starts and stops Qt."""

import gc
import os
import signal
import sys
from collections.abc import Callable
from enum import IntEnum

from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication

from kiosk.errors import UserError
from kiosk.screens.watchdog import feeding_timer


class Ending(IntEnum):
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


def favour_the_screen() -> None:
    """Painting takes the interpreter's lock many times. A full collection holds it for 100 ms, so those wait."""
    sys.setswitchinterval(0.0002)
    gc.set_threshold(2000, 10, 1 << 30)
    if gc.get_freeze_count():  # by an earlier window, whose remains would otherwise stay for good
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.unfreeze()
        gc.collect()
    gc.freeze()


def end(ending: Ending) -> None:
    QApplication.exit(ending)


def run_until_closed(is_alive: Callable[[], bool] = lambda: True) -> Ending:
    """Returns on Ctrl-C and SIGTERM too, so that a sale in hand is finished. `is_alive` is for the watchdog."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: end(Ending.QUIT))
    # Python runs signal handlers only while it is itself running.
    wake = QTimer(interval=200)
    wake.timeout.connect(lambda: None)
    wake.start()
    watchdog = feeding_timer(is_alive)
    favour_the_screen()
    code = QApplication.exec()
    watchdog.stop()
    if code not in list(Ending):
        raise UserError("The display has gone.")
    return Ending(code)
