"""The kiosk's window: the shopper's screen, or the staff's behind a PIN."""

from PySide6.QtCore import QEvent, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.screen import ShopperScreen
from kiosk.screens.staff.screen import StaffScreen
from kiosk.screens.widgets import theme


class KioskWindow(QWidget):
    def __init__(self, shopper: ShopperScreen | None, staff: StaffScreen) -> None:
        """Without a shopper's screen it is the office, or the set-up."""
        super().__init__()
        self.shopper, self.staff = shopper, staff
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
        """From now on the only way to the desktop is a manager's PIN."""
        self._is_locked = True
        self.setWindowFlags(Qt.WindowType.FramelessWindowHint | Qt.WindowType.WindowStaysOnTopHint)
        self.setGeometry(self.screen().geometry())  # for a session without a window manager
        self.showFullScreen()
        self.activateWindow()
        QTimer.singleShot(300, self, self._hold_display)

    def show_staff(self) -> None:
        if not self.shows_staff:
            self.shows_staff = True
            self.staff.show()
            self.staff.begin()
            if self.shopper:
                self.shopper.hide()
            self.staff.setFocus()

    def resizeEvent(self, event: QResizeEvent) -> None:
        for screen in filter(None, (self.shopper, self.staff)):
            screen.setGeometry(self.rect())

    def closeEvent(self, event: QCloseEvent) -> None:
        if self._is_locked and self.staff.office.needs_pin():
            event.ignore()
            self.show_staff()

    def changeEvent(self, event: QEvent) -> None:
        if self._is_locked and event.type() in (QEvent.Type.WindowStateChange, QEvent.Type.ActivationChange):
            QTimer.singleShot(300, self, self._hold_display)

    def _hold_display(self) -> None:
        # Wayland lets no window take the keys, and some compositors call their full screen maximised.
        is_wayland, states = QGuiApplication.platformName() == "wayland", Qt.WindowState
        if not self.isVisible():
            return
        if self.windowState() not in (states.WindowFullScreen, is_wayland and states.WindowMaximized):
            self.showFullScreen()
        if not is_wayland:
            self.windowHandle().setKeyboardGrabEnabled(True)  # or the desktop's shortcuts would work
            self.windowHandle().setMouseGrabEnabled(True)

    def _show_shopper(self) -> None:
        if self.shopper:
            self.shows_staff = False
            self.staff.hide()
            self.shopper.show()
            self.shopper.setFocus()
