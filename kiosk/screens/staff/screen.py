"""The frame around every staff page: the way back, the message, the alert, the language, and logging out."""

import time
from collections.abc import Callable

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent, QKeySequence

from kiosk.errors import UserError
from kiosk.i18n import Localizer, language_name, staff_localizer
from kiosk.messages import STAFF_LANGUAGES
from kiosk.screens.staff.alerts import AlertsPage, alert_heading
from kiosk.screens.staff.common_pages import QuestionPage
from kiosk.screens.staff.editors import MAX_TEXT_LENGTH
from kiosk.screens.staff.home import HomePage
from kiosk.screens.staff.login import FirstPinPage, LoginPage
from kiosk.screens.staff.navigator import Action, Navigator, StaffPage
from kiosk.screens.staff.setup.wizard import WizardPage
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle, Touchable
from kiosk.screens.widgets.display import Text
from kiosk.screens.widgets.screen import Screen
from kiosk.staff.permissions import Permission
from kiosk.staff.session import StaffSession
from kiosk.storage.alerts import Alert
from kiosk.storage.pins import read_people

POLL_MILLISECONDS = 1000
BUSY_NOTICE_DELAY_MILLISECONDS = 400


class StaffScreen(Screen):
    """Draws the bar above the navigator's page, polls the store for changes, and logs out staff who have gone."""

    left = Signal()  # staff have logged out, or have gone back from the first page
    alerted = Signal()  # a new alert has come

    def __init__(self, session: StaffSession, language: str | None = None, start_setup: bool = False) -> None:
        """With `start_setup`, a manager who logs in is led to the set-up."""
        super().__init__()
        self.session = session
        self._start_setup = start_setup
        self.navigator = Navigator(self, session, staff_localizer(session.settings, language).language)
        self.navigator.page_changed.connect(lambda: self.arrange(self.rect()))
        self.navigator.redrawn.connect(self._redraw_frame)
        self.navigator.busy_changed.connect(self._on_busy_changed)
        self.navigator.logged_in.connect(self._open_home)

        self.back = Button(self, self.go_back, "back")
        self.title = Text(self, 36, bold=True, align="left")
        self.alert = Button(
            self, lambda: self.navigator.open(AlertsPage(self.navigator)), "bell", ButtonStyle.WARNING, size=20
        )
        self.other_language = Button(self, self._switch_language, size=22)
        self.log_out = Button(self, lambda: self._confirm_leaving(self.end), "lock", size=22)
        self.message_line = Text(self, 24, theme.SOFT_INK, align="left")  # the message, or else the page's note
        self._busy_notice = Text(self, 34, theme.CARD, bold=True, fill=theme.DEEP_GREEN)
        self._busy_notice.hide()
        self._poll_timer = QTimer(self, interval=POLL_MILLISECONDS)
        self._poll_timer.timeout.connect(self._on_poll_timer)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled, session.kiosk is None)

    @property
    def localizer(self) -> Localizer:
        return self.navigator.localizer

    @property
    def page(self) -> StaffPage:
        return self.navigator.page

    @property
    def is_busy(self) -> bool:
        return self.navigator.is_busy

    # Coming and going

    def begin(self) -> None:
        """Show the login page, and start polling."""
        navigator = self.navigator
        self._poll_timer.start()
        try:
            self._open_first_page()
        except UserError as error:  # the database is damaged, so nobody can log in
            navigator.open(QuestionPage(navigator, "", self.localizer.translate(error)))
        try:
            navigator.alerts = self.session.read_alerts()
        except UserError as error:
            navigator.show_error(error)
        navigator.redraw()

    def end(self) -> None:
        """Log out, and tell the window."""
        self.stop()
        self.left.emit()

    def stop(self) -> None:
        """Log out without telling the window, as when the program ends."""
        self._poll_timer.stop()
        self.navigator.stop()
        self.session.log_out()

    def go_back(self) -> None:
        if not self.is_busy:
            self._confirm_leaving(self._leave_page)

    def _open_first_page(self) -> None:
        navigator = self.navigator
        self.session.log_in_to_demo()
        if self.session.person:  # in the demo, or as a manager who has come from the kiosk to set it up
            navigator.open(QuestionPage(navigator, "", self.localizer.tr("One moment…")))
            navigator.log_in(lambda: None)  # this reads the catalog off the screen's thread
        elif read_people(self.session.store):
            navigator.open(LoginPage(navigator))
        else:
            navigator.open(FirstPinPage(navigator))

    def _open_home(self) -> None:
        navigator = self.navigator
        navigator.close_all()
        navigator.open(HomePage(navigator, self._start_setup))
        if self._start_setup and self.session.is_allowed(Permission.SET_UP):
            navigator.open(WizardPage(navigator, starts_selling=True))

    def _leave_page(self) -> None:
        if len(self.navigator.pages) > 1:
            self.navigator.close_page()
        elif self.session.kiosk:
            self.end()

    def _confirm_leaving(self, leave: Callable[[], None]) -> None:
        """Call `leave`, after asking if the page has something unsaved."""
        if not self.page.unsaved_warning:
            leave()
            return
        tr = self.localizer.tr
        stay = Action(tr("Stay here"), lambda: None)
        discard = Action(tr("Discard them"), leave, ButtonStyle.ALARM)
        self.navigator.open(QuestionPage(self.navigator, self.page.title, self.page.unsaved_warning, stay, discard))

    # Drawing

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        is_portrait = box.height() > box.width()  # the title then has a line of its own
        bar, title_line, strip, page_box = split_rows(
            inset(box, self.px(14)),
            theme.touch_size(self, 68),
            self.px(56) if is_portrait else 0,
            self.px(58),
            1.0,
            gap=gap // 2,
        )
        alert_width = 0 if self.alert.isHidden() else self.px(250)
        back, title, *right = split_columns(bar, self.px(150), 1.0, alert_width, self.px(130), self.px(170), gap=gap)
        self.back.setGeometry(back)
        self.title.setGeometry(title_line if is_portrait else title)
        place((self.alert, self.other_language, self.log_out), right)
        self.message_line.setGeometry(strip)
        self._busy_notice.setGeometry(centred(box, self.px(560), self.px(160)))
        for page in self.navigator.pages:
            page.setGeometry(page_box)

    def _redraw_frame(self) -> None:
        navigator = self.navigator
        tr = self.localizer.tr
        self.title.set(self.page.title)
        if navigator.message:
            self.message_line.set(navigator.message, theme.RED if navigator.is_error else theme.GREEN)
        else:
            self.message_line.set(self.page.note, theme.SOFT_INK)
        self.back.set(tr("Back"))
        self.back.setEnabled(len(navigator.pages) > 1 or self.session.kiosk is not None)
        self.other_language.set(language_name(self._next_language()))
        self.log_out.set(tr("Log out"))
        self.log_out.setVisible(self.session.person is not None)
        has_alerts = bool(navigator.alerts)
        self.alert.set(alert_heading(self.localizer, navigator.alerts[0]) if has_alerts else "")
        if has_alerts == self.alert.isHidden():
            self.alert.setVisible(has_alerts)
            self.arrange(self.rect())

    def _on_busy_changed(self) -> None:
        self._busy_notice.hide()
        if self.is_busy:
            QTimer.singleShot(BUSY_NOTICE_DELAY_MILLISECONDS, self, self._update_busy_notice)

    def _update_busy_notice(self) -> None:
        text = self.localizer.tr("One moment…")
        self._busy_notice.set(f"{text} {self.navigator.progress}".strip())
        self._busy_notice.setVisible(self.is_busy)
        self._busy_notice.raise_()

    def _next_language(self) -> str:
        index = STAFF_LANGUAGES.index(self.navigator.language)
        return STAFF_LANGUAGES[(index + 1) % len(STAFF_LANGUAGES)]

    def _switch_language(self) -> None:
        self.navigator.language = self._next_language()
        self.navigator.message = ""
        self.navigator.redraw()

    # A real keyboard

    def on_character(self, character: str) -> None:
        self.navigator.type_character(character)

    def on_enter(self) -> bool:
        return self.page.on_enter()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.navigator.keep_awake()
        if event.matches(QKeySequence.StandardKey.Paste):
            self._type_text(QGuiApplication.clipboard().text())
        elif self._accepts_keys():
            super().keyPressEvent(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._type_text(event.commitString())

    def _accepts_keys(self) -> bool:
        return bool(self.navigator.pages) and not self.is_busy

    def _type_text(self, text: str) -> None:
        if self._accepts_keys():
            for character in filter(str.isprintable, text[:MAX_TEXT_LENGTH]):
                self.on_character(character)

    # Polling

    def _on_poll_timer(self) -> None:
        idle_seconds = time.monotonic() - max(self.navigator.last_active, Touchable.last_tap_time())
        if self.is_busy:
            self._update_busy_notice()
        elif idle_seconds > self.page.idle_timeout and self.session.needs_pin():
            self.end()  # on the login page too, which then forgets a half-typed PIN
        elif not self.navigator.jobs.pending:
            self._poll_store()

    def _poll_store(self) -> None:
        """Read the alerts and the catalog on the worker thread, and redraw if anything has changed."""
        session = self.session
        page = self.page
        old_snapshot = session.snapshot if session.person else None

        def read() -> tuple[list[Alert], bool, bool]:
            alerts = session.read_alerts()
            snapshot = session.refresh() if session.person else None
            has_page_changed = page.poll()
            needs_redraw = has_page_changed or snapshot is not old_snapshot
            return alerts, needs_redraw, session.is_login_revoked()

        self.navigator.jobs.start(read, lambda result: self._show_changes(*result), self.navigator.show_error)

    def _show_changes(self, alerts: list[Alert], needs_redraw: bool, is_login_revoked: bool) -> None:
        if is_login_revoked:
            self.end()
            return
        navigator = self.navigator
        if set(alerts) - set(navigator.alerts):
            self.alerted.emit()
        if needs_redraw or alerts != navigator.alerts:
            navigator.alerts = alerts
            navigator.redraw()
