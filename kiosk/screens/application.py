"""Starts Qt, runs its event loop, and feeds systemd's watchdog while that loop runs."""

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
from kiosk.messages import _

WATCHDOG_INTERVAL_MS = 2000
SIGNAL_POLL_INTERVAL_MS = 200
GIL_SWITCH_INTERVAL = 0.0002  # seconds; Python's default is 25 times as long
GC_THRESHOLDS = (2000, 10, 1 << 30)  # the last means that no full collection starts by itself


class ExitAction(IntEnum):
    """What the program does after the event loop has ended. The values are clear of Qt's own small exit codes."""

    QUIT = 0
    SET_UP = 100
    SELL = 101


def has_display() -> bool:
    """Return whether a window would be seen by anyone."""
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return not platform.startswith(("offscreen", "minimal"))
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def start_qt() -> None:
    """Create the Qt application if there is none yet. Without a display, it draws off screen."""
    if QApplication.instance() is None:
        QApplication(["greengrocer"] if has_display() else ["greengrocer", "-platform", "offscreen"])


def run_until_closed(is_alive: Callable[[], bool] = lambda: True) -> ExitAction:
    """Run the event loop, and return what to do next. The watchdog is fed only while `is_alive` says so.

    Ctrl-C and SIGTERM also end the loop in an orderly way, so that a sale in progress is finished.
    """
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda _number, _frame: exit_event_loop(ExitAction.QUIT))
    # Python runs signal handlers only while it is itself running.
    signal_timer = QTimer(interval=SIGNAL_POLL_INTERVAL_MS)
    signal_timer.timeout.connect(lambda: None)
    signal_timer.start()
    watchdog = start_watchdog(is_alive)
    tune_for_ui_latency()
    code = QApplication.exec()
    watchdog.stop()
    if code not in list(ExitAction):
        raise UserError(_("The connection to the display was lost."))
    return ExitAction(code)


def exit_event_loop(action: ExitAction) -> None:
    """Make `run_until_closed` return this action."""
    QApplication.exit(action)


def tune_for_ui_latency() -> None:
    """Set the interpreter up so that other threads do not stall the screen.

    Painting takes the GIL many times, so it is handed over sooner. A full garbage collection holds it for 100 ms, so
    those are left to `runtime.housekeeping`.
    """
    sys.setswitchinterval(GIL_SWITCH_INTERVAL)
    gc.set_threshold(*GC_THRESHOLDS)
    if gc.get_freeze_count():  # frozen for an earlier window, whose remains would otherwise stay for good
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.unfreeze()
        gc.collect()
    gc.freeze()


def start_watchdog(is_alive: Callable[[], bool]) -> QTimer:
    """Return a timer that feeds systemd's watchdog while the event loop runs and `is_alive` says so.

    Outside systemd, the timer does nothing.
    """
    timer = QTimer(interval=WATCHDOG_INTERVAL_MS)
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return timer
    if address.startswith("@"):  # systemd's way to write an abstract socket's name
        address = "\0" + address.removeprefix("@")

    def feed() -> None:
        # READY is sent either way: until then, systemd's watchdog does not run.
        message = b"READY=1\nWATCHDOG=1" if is_alive() else b"READY=1"
        with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
            systemd.sendto(message, socket.MSG_DONTWAIT, address)

    timer.timeout.connect(feed)
    timer.start()
    QTimer.singleShot(0, timer, feed)
    return timer
