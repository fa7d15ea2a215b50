"""Shows why the kiosk cannot start, on a machine that has no console to read it from."""

from PySide6.QtCore import QRect, QTimer
from PySide6.QtWidgets import QApplication

from kiosk.i18n import Localizer
from kiosk.messages import STAFF_LANGUAGES, _
from kiosk.screens.application import start_qt
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import inset, place, split_rows
from kiosk.screens.widgets.display import Panel, Text
from kiosk.settings.file import edit_settings_text, new_settings_text

SECONDS = 30.0  # after which the program ends, and systemd tries again


class FailureWindow(Panel):
    """Says it in each language of the staff screens, as the store's own may be unreadable."""

    fill = theme.AMBER

    def __init__(self, cause: str) -> None:
        super().__init__(None)
        self.heading = Text(self, 44, theme.DEEP_AMBER, bold=True)
        self.heading.set(_in_each_language(_("Scale unavailable. Please ask our staff."), "\n"))
        self.cause = Text(self, 32, fill=theme.CARD, align="left")
        self.cause.set(_in_each_language(cause, "\n\n"))

    def arrange(self, box: QRect) -> None:
        place((self.heading, self.cause), split_rows(inset(box, self.px(40)), 1.0, 2.5, gap=self.px(20)))


def _in_each_language(message: str, separator: str) -> str:
    settings, _ = edit_settings_text(
        new_settings_text("eu", "Greengrocer"), {}
    )  # only figures and dates depend on them
    texts = (Localizer(settings, language, for_staff=True).translate(message) for language in STAFF_LANGUAGES)
    return separator.join(dict.fromkeys(texts))


def show_failure(cause: str) -> None:
    start_qt()
    window = FailureWindow(cause)
    window.setGeometry(window.screen().geometry())
    window.showFullScreen()
    QTimer.singleShot(round(1000 * SECONDS), QApplication.quit)
    QApplication.exec()
