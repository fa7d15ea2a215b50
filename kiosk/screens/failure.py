"""Shows why the kiosk cannot start, on a machine that has no console to read it from."""

from PySide6.QtCore import QRect, QTimer
from PySide6.QtWidgets import QApplication

from kiosk.screens.application import start_qt
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import inset
from kiosk.screens.kit.widgets import Panel, Text

SECONDS = 30.0  # after which the program ends, and systemd tries again


class FailureWindow(Panel):
    fill = theme.AMBER

    def __init__(self, cause: str) -> None:
        super().__init__(None)
        self.text = Text(self, 34, theme.DEEP_AMBER, bold=True)
        self.text.set(cause)

    def arrange(self, box: QRect) -> None:
        self.text.setGeometry(inset(box, self.px(60)))


def show_failure(cause: str) -> None:
    start_qt()
    window = FailureWindow(cause)
    window.setGeometry(window.screen().geometry())
    window.showFullScreen()
    QTimer.singleShot(round(1000 * SECONDS), QApplication.quit)
    QApplication.exec()
