"""The top-level windows: the kiosk's own, and the one that says why the kiosk cannot start."""

from PySide6.QtCore import QEvent, QRect, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QApplication, QWidget

from kiosk.i18n import Localizer
from kiosk.messages import STAFF_LANGUAGES, _
from kiosk.screens.application import start_qt
from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.staff.screen import StaffScreen
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import inset, place, split_rows
from kiosk.screens.widgets.display import Panel, Text
from kiosk.settings.file import edit_settings_text, new_settings_text

GRAB_DELAY_MS = 300  # for the window manager to finish with the window first
FAILURE_TIMEOUT_MS = 30_000  # after which the program ends, and systemd tries again


class KioskWindow(QWidget):
    """Shows either the shopper's screen or the staff's. Without a shopper's screen, it is the office or the set-up."""

    def __init__(self, shopper: ShopperScreen | None, staff: StaffScreen) -> None:
        super().__init__()
        self.shopper = shopper
        self.staff = staff
        self.shows_staff = False
        self._is_locked = False
        self.setWindowTitle("Greengrocer")
        self.resize(theme.DESIGN_WIDTH, theme.DESIGN_HEIGHT)
        staff.setParent(self)
        if shopper:
            shopper.setParent(self)
            shopper.staff_requested.connect(self.show_staff)
            staff.left.connect(self._show_shopper)
            self._show_shopper()
        else:
            staff.left.connect(staff.begin)
            self.show_staff()

    def show_locked_full_screen(self) -> None:
        """Fill the display and hold the keyboard and mouse. The only way to the desktop is then a manager's PIN."""
        self._is_locked = True
        self.setWindowFlags(Qt.WindowType.FramelessWindowHint | Qt.WindowType.WindowStaysOnTopHint)
        self.setGeometry(self.screen().geometry())  # for a session without a window manager
        self.showFullScreen()
        self.activateWindow()
        QTimer.singleShot(GRAB_DELAY_MS, self, self._grab_display)

    def show_staff(self) -> None:
        if self.shows_staff:
            return
        self.shows_staff = True
        self.staff.show()
        self.staff.begin()
        if self.shopper:
            self.shopper.hide()
        self.staff.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.shopper:
            self.shopper.setGeometry(self.rect())
        self.staff.setGeometry(self.rect())

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_locked and self.staff.session.needs_pin():
            event.ignore()
            self.show_staff()

    def changeEvent(self, event: QEvent) -> None:
        if self._is_locked and event.type() in (QEvent.Type.WindowStateChange, QEvent.Type.ActivationChange):
            QTimer.singleShot(GRAB_DELAY_MS, self, self._grab_display)

    def _grab_display(self) -> None:
        """Return to full screen if the window has left it, and take all input."""
        if not self.isVisible():
            return
        is_wayland = QGuiApplication.platformName() == "wayland"
        full_screen_states = [Qt.WindowState.WindowFullScreen]
        if is_wayland:  # some compositors report their full screen as maximised
            full_screen_states.append(Qt.WindowState.WindowMaximized)
        if self.windowState() not in full_screen_states:
            self.showFullScreen()
        if not is_wayland:  # Wayland lets no window grab the input
            self.windowHandle().setKeyboardGrabEnabled(True)  # or the desktop's shortcuts would work
            self.windowHandle().setMouseGrabEnabled(True)

    def _show_shopper(self) -> None:
        if self.shopper:
            self.shows_staff = False
            self.staff.hide()
            self.shopper.show()
            self.shopper.setFocus()


class FailureWindow(Panel):
    """Says why the kiosk cannot start. It uses every staff language, as the store's settings may be unreadable."""

    fill = theme.AMBER

    def __init__(self, cause: str) -> None:
        super().__init__(None)
        self.heading = Text(self, 44, theme.DEEP_AMBER, bold=True)
        self.heading.set("\n".join(_translate_to_all(_("Scale unavailable. Please ask our staff."))))
        self.cause = Text(self, 32, fill=theme.CARD, align="left")
        self.cause.set("\n\n".join(_translate_to_all(cause)))

    def arrange(self, box: QRect) -> None:
        place((self.heading, self.cause), split_rows(inset(box, self.px(40)), 1.0, 2.5, gap=self.px(20)))


def _translate_to_all(message: str) -> list[str]:
    """Return the message in each staff language, without repeating one that has no translation."""
    # Any settings will do, as only figures and dates depend on them.
    settings, _text = edit_settings_text(new_settings_text("eu", "Greengrocer"), {})
    texts = (Localizer(settings, language, for_staff=True).translate(message) for language in STAFF_LANGUAGES)
    return list(dict.fromkeys(texts))


def show_failure(cause: str) -> None:
    """Fill the display with the cause for a while, on a machine that has no console to read it from."""
    start_qt()
    window = FailureWindow(cause)
    window.setGeometry(window.screen().geometry())
    window.showFullScreen()
    QTimer.singleShot(FAILURE_TIMEOUT_MS, QApplication.quit)
    QApplication.exec()
