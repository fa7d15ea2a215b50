"""Starts and stops Qt."""

import os
import signal
import sys

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication


def has_display() -> bool:
    if platform := os.environ.get("QT_QPA_PLATFORM"):
        return not platform.startswith(("offscreen", "minimal"))
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


def start_qt() -> None:
    if QApplication.instance() is None:
        QApplication(["greengrocer"] if has_display() else ["greengrocer", "-platform", "offscreen"])


def run_until_closed() -> None:
    """Returns on Ctrl-C and SIGTERM too, so that a sale in hand is finished."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: QApplication.exit())
    # Python runs signal handlers only while it is itself running.
    wake = QTimer(interval=200)
    wake.timeout.connect(lambda: None)
    wake.start()
    QApplication.exec()
