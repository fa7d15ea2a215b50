"""The frame around every staff page: the way back, messages, alerts, and logging out."""

import time
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QRect, Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication, QInputMethodEvent, QKeyEvent, QKeySequence

from kiosk.errors import UserError
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset, place
from kiosk.screens.kit.buttons import Button, Look
from kiosk.screens.kit.screen import Screen
from kiosk.screens.kit.touch import Touchable
from kiosk.screens.kit.widgets import Text
from kiosk.screens.setup.wizard import WizardPage
from kiosk.screens.staff.alerts import AlertsPage, alert_title
from kiosk.screens.staff.home import HomePage
from kiosk.screens.staff.jobs import Jobs
from kiosk.screens.staff.login import FirstPinPage, LoginPage
from kiosk.screens.staff.page import Action, Question, StaffPage
from kiosk.wording import STAFF_LANGUAGES, Wording, language_name, staff_wording

if TYPE_CHECKING:
    from kiosk.office.office import Office
    from kiosk.storage.alerts import Alert

POLL_MILLISECONDS = 1000
NOTICEABLE_MILLISECONDS = 400


class StaffScreen(Screen):
    left = Signal()
    alerted = Signal()

    def __init__(self, office: "Office", language: str | None = None, sets_up: bool = False) -> None:
        super().__init__()
        self.office, self.sets_up = office, sets_up
        self.language = staff_wording(office.settings, language).language
        self.alerts: list[Alert] = []
        self.progress = ""  # set by a job, from its own thread
        self.is_busy = False
        self.jobs = Jobs(self)
        self._pages: list[StaffPage] = []
        self._message: tuple[str, bool] | None = None
        self._active_at = 0.0
        self._page_box = QRect()

        self.back = Button(self, self.go_back, "back")
        self.title = Text(self, 36, bold=True, align="left")
        self.alert = Button(self, lambda: self.open(AlertsPage(self)), "bell", Look.HINT, 20)
        self.other_language = Button(self, self._switch_language, size=22)
        self.log_out = Button(self, lambda: self._leave_by(self.end), "lock", size=22)
        self.strip = Text(self, 24, theme.SOFT_INK, align="left")
        self._waiting = Text(self, 34, theme.CARD, bold=True, fill=theme.DEEP_GREEN)
        self._waiting.hide()
        self._poll = QTimer(self, interval=POLL_MILLISECONDS)
        self._poll.timeout.connect(self._follow_store)
        self.setAttribute(Qt.WidgetAttribute.WA_InputMethodEnabled, office.counter is None)

    @property
    def wording(self) -> Wording:
        return Wording(self.office.settings, self.language, for_staff=True)

    @property
    def page(self) -> StaffPage:
        return self._pages[-1]

    def begin(self) -> None:
        self._poll.start()
        try:
            self._open_first_page()
        except UserError as error:  # the database is damaged, so nobody can log in
            self.open(Question(self, "", self.wording.said(error)))
        try:
            self.alerts = self.office.alerts()
        except UserError as error:
            self.tell(error, True)
        self.redraw()

    def _open_first_page(self) -> None:
        if self.office.walk_in():  # or a manager has come from the kiosk to set it up
            self.open(Question(self, "", self.wording.tr("One moment…")))
            self.work(lambda: None, lambda _: self.admit())
        else:
            self.open(LoginPage(self) if self.office.people() else FirstPinPage(self))

    def admit(self) -> None:
        """Someone has logged in."""
        self._close_all()
        self.open(HomePage(self))
        if self.sets_up and self.office.is_manager:
            self.open(WizardPage(self))

    def end(self) -> None:
        self.stop()
        self.left.emit()

    def stop(self) -> None:
        self._poll.stop()
        self._close_all()
        self.jobs.wait()
        self._set_busy(False)
        self.office.log_out()

    def open(self, page: StaffPage) -> None:
        if self._pages:
            self.page.hide()
        self._pages.append(page)
        self._show_top()

    def go_back(self) -> None:
        if not self.is_busy:
            self._leave_by(self.close_page)

    def close_page(self) -> None:
        if len(self._pages) > 1:
            self._close_top()
            self._show_top()
        elif self.office.counter:
            self.end()

    def close_then(self, act: Callable[[], object]) -> None:
        self.close_page()
        act()
        self.redraw()

    def tell(self, message: object, is_trouble: bool = False) -> None:
        """Until the page changes."""
        self._message = self.wording.said(message).replace("\n", " "), is_trouble
        self.redraw()

    def keep_awake(self) -> None:
        self._active_at = time.monotonic()

    def work(self, job: Callable[[], Any], done: Callable[[Any], object] = lambda result: None) -> None:
        """Nothing can be tapped meanwhile. A failure is told, and the page stays."""
        if self.is_busy:
            return

        def whole() -> object:
            result = job()
            if self.office.person:
                self.office.refresh()
            return result

        def finish(then: Callable[[], object]) -> None:
            self._set_busy(False)
            if self._pages:
                then()
                self.redraw()

        self._set_busy(True)
        self.jobs.start(
            whole, lambda result: finish(lambda: done(result)), lambda error: finish(lambda: self.tell(error, True))
        )

    def counting(self, items: Iterator[Any], total: int) -> Iterator[Any]:
        """Shows how far a job is."""
        for number, item in enumerate(items, 1):
            self.progress = f"{number}/{total}"
            yield item

    def redraw(self) -> None:
        if not self._pages:
            return
        page, tr, person = self.page, self.wording.tr, self.office.person
        page.refresh()
        self.title.set(page.title)
        message, is_trouble = self._message or (page.note, None)
        self.strip.set(message, {None: theme.SOFT_INK, False: theme.GREEN, True: theme.RED}[is_trouble])
        self.back.set(tr("Back"))
        self.back.setEnabled(len(self._pages) > 1 or self.office.counter is not None)
        self.other_language.set(language_name(self._other_language()))
        self.log_out.set(tr("Log out"))
        self.log_out.setVisible(person is not None)
        self.alert.set(alert_title(self.wording, self.alerts[0]) if self.alerts else "")
        if bool(self.alerts) == self.alert.isHidden():
            self.alert.setVisible(bool(self.alerts))
            self.arrange(self.rect())

    def arrange(self, box: QRect) -> None:
        gap, is_narrow = self.px(10), box.height() > box.width()
        bar, heading, strip, self._page_box = down(
            inset(box, self.px(14)), theme.finger(self, 68), self.px(56) * is_narrow, self.px(58), 1.0, gap=gap // 2
        )
        alert = 0 if self.alert.isHidden() else self.px(250)
        back, title, *others = across(bar, self.px(150), 1.0, alert, self.px(130), self.px(170), gap=gap)
        place(
            (self.back, self.title, self.alert, self.other_language, self.log_out),
            (back, heading if is_narrow else title, *others),
        )
        place((self.strip, self._waiting), (strip, centred(box, self.px(560), self.px(160))))
        for page in self._pages:
            page.setGeometry(self._page_box)

    def typed(self, character: str) -> None:
        self._message = None
        self.page.type(character)

    def entered(self) -> bool:
        return self.page.enter()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        self.keep_awake()
        if event.matches(QKeySequence.StandardKey.Paste):
            self._type_all(QGuiApplication.clipboard().text())
        elif self._pages and not self.is_busy:
            super().keyPressEvent(event)

    def inputMethodEvent(self, event: QInputMethodEvent) -> None:
        self._type_all(event.commitString())

    def _type_all(self, text: str) -> None:
        for character in filter(str.isprintable, text[:200] if self._pages and not self.is_busy else ""):
            self.typed(character)

    def _leave_by(self, leave: Callable[[], None]) -> None:
        if unsaved := self.page.unsaved:
            tr = self.wording.tr
            answers = Action(tr("Stay here"), lambda: None), Action(tr("Drop them"), leave, Look.ALARM)
            self.open(Question(self, self.page.title, unsaved, *answers))
        else:
            leave()

    def _show_top(self) -> None:
        self._message = None
        self.keep_awake()
        self.arrange(self.rect())
        self.redraw()
        self.page.show()
        self.setFocus()

    def _close_top(self) -> None:
        page = self._pages.pop()
        page.leave()
        page.hide()
        page.deleteLater()

    def _close_all(self) -> None:
        while self._pages:
            self._close_top()

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy, self.progress = is_busy, ""
        Touchable.are_held = is_busy
        self.keep_awake()
        self._waiting.hide()
        if is_busy:
            self._message = None
            QTimer.singleShot(NOTICEABLE_MILLISECONDS, self, self._show_waiting)

    def _show_waiting(self) -> None:
        self._waiting.set(f"{self.wording.tr('One moment…')} {self.progress}".strip())
        self._waiting.setVisible(self.is_busy)
        self._waiting.raise_()

    def _follow_store(self) -> None:
        idle = time.monotonic() - max(self._active_at, Touchable.last_tap_time())
        if self.is_busy:
            self._show_waiting()
        elif idle > self.page.patience and self.office.needs_pin():  # a login page too, which then forgets half a PIN
            self.end()
        elif not self.jobs.pending:
            office, page, before = self.office, self.page, self.office.person and self.office.snapshot
            self.jobs.start(
                lambda: (office.alerts(), office.person and office.refresh(), page.has_news()),
                lambda found: self._note_news(found[0], found[1] is not before or found[2]),
                lambda error: self.tell(error, True),
            )

    def _note_news(self, alerts: "list[Alert]", has_changed: bool) -> None:
        if set(alerts) - set(self.alerts):
            self.alerted.emit()
        if has_changed or alerts != self.alerts:
            self.alerts = alerts
            self.redraw()

    def _other_language(self) -> str:
        return STAFF_LANGUAGES[(STAFF_LANGUAGES.index(self.language) + 1) % len(STAFF_LANGUAGES)]

    def _switch_language(self) -> None:
        self.language, self._message = self._other_language(), None
        self.redraw()
