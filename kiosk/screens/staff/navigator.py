"""The base class of staff pages, and the navigator that stacks them and runs their jobs.

A page draws itself in `refresh`, from the session's snapshot and its own fields. To change anything, or to read
anything slow, it hands a job and the permission that it needs to `Navigator.run`. An action that is no job, such as
leaving the program, goes through `Navigator.call`.
"""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from PySide6.QtCore import QObject, QRect, Qt, Signal
from PySide6.QtWidgets import QWidget

from kiosk.errors import UserError, describe_error
from kiosk.i18n import Localizer
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle, Touchable
from kiosk.screens.widgets.display import Panel
from kiosk.staff.permissions import Permission
from kiosk.staff.session import StaffSession
from kiosk.storage.alerts import Alert

log = logging.getLogger(__name__)

Result = TypeVar("Result")

MAX_ACTIONS = 4
JOB_WAIT_TIMEOUT = 3.0  # seconds


@dataclass(frozen=True)
class Action:
    """A button at the bottom of a page."""

    caption: str
    on_tap: Callable[[], object]
    style: ButtonStyle = ButtonStyle.PLAIN
    icon: str = ""
    enabled: bool = True


class StaffPage(Panel):
    """One page inside the staff screens' frame: a body above a row of actions."""

    idle_timeout = 120.0  # seconds without a touch before staff are logged out

    def __init__(self, navigator: "Navigator") -> None:
        super().__init__(navigator.container)
        self.navigator = navigator
        self.session = navigator.session
        self.title = ""
        self.note = ""  # shown under the title while there is no message
        self.unsaved_warning = ""  # if set, staff must confirm before they leave the page
        self.buttons = [Button(self, partial(self._trigger_action, slot)) for slot in range(MAX_ACTIONS)]
        self._actions: Sequence[Action] = ()
        self.set_actions()
        self.hide()

    @property
    def localizer(self) -> Localizer:
        return self.navigator.localizer

    def refresh(self) -> None:
        """Set the title, the note, the actions and the body. This is called after every tap and every job."""
        raise NotImplementedError

    def lay_out(self, box: QRect) -> None:
        """Place the body's widgets in the room above the actions."""

    def on_character(self, character: str) -> None:
        """Take a character from the keyboard, on the screen or real."""

    def on_enter(self) -> bool:
        """Trigger the main action, and return whether there is one."""
        for action in self._actions:
            if action.style is ButtonStyle.PRIMARY and action.enabled:
                action.on_tap()
                return True
        return False

    def poll(self) -> bool:
        """Return whether the page needs redrawing. This is called every second, on the worker thread."""
        return False

    def on_close(self) -> None:
        """Release what the page holds. This is called once, however the page is closed."""

    def set_actions(self, *actions: Action) -> None:
        """Show these actions as the page's buttons."""
        has_new_count = len(actions) != len(self._actions)
        self._actions = actions
        for slot, button in enumerate(self.buttons):
            button.setVisible(slot < len(actions))
        for button, action in zip(self.buttons, actions, strict=False):
            button.set(action.caption, action.style, action.icon)
            button.setEnabled(action.enabled)
        if has_new_count:
            self.arrange(self.rect())

    def arrange(self, box: QRect) -> None:
        count = len(self._actions)
        gap = self.px(10)
        body, bar = split_rows(box, 1.0, theme.touch_size(self, 76) if count else 0, gap=gap)
        bar = centred(bar, max(self.px(520), count * self.px(340)), bar.height())
        place(self.buttons, split_columns(bar, *[1.0] * count, gap=gap))
        self.lay_out(body)

    def _trigger_action(self, slot: int) -> None:
        self._actions[slot].on_tap()


class JobRunner(QObject):
    """Runs one job at a time on a worker thread, and calls back on the screen's thread."""

    _finished = Signal(object)

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.pending = 0
        self._lock = threading.Lock()
        self._finished.connect(self._call_back, Qt.ConnectionType.QueuedConnection)

    def start(
        self, job: Callable[[], object], on_done: Callable[[Any], object], on_error: Callable[[str], object]
    ) -> None:
        """Run `job`. Then call `on_done` with its result, or `on_error` with the message of its exception."""

        def run() -> None:
            with self._lock:
                try:
                    callback = partial(on_done, job())
                except Exception as error:
                    if not isinstance(error, UserError | ValueError | OSError):
                        log.exception("A job of the staff screens failed")
                    callback = partial(on_error, describe_error(error))
                self._finished.emit(callback)

        self.pending += 1
        threading.Thread(target=run, name="Staff", daemon=True).start()

    def wait(self) -> None:
        """Wait a few seconds for the running job.

        A search of the ports or a long teaching is not waited for, as what they have written is valid at any moment.
        """
        if self._lock.acquire(timeout=JOB_WAIT_TIMEOUT):
            self._lock.release()

    def _call_back(self, callback: Callable[[], object]) -> None:
        self.pending -= 1
        callback()


class Navigator(QObject):
    """What a page may ask of the frame around it: to open and close pages, show a message, and run a job.

    The frame, `StaffScreen`, follows the signals and draws the title, the message and the alerts.
    """

    page_changed = Signal()
    redrawn = Signal()
    busy_changed = Signal()
    logged_in = Signal()

    def __init__(self, container: QWidget, session: StaffSession, language: str) -> None:
        super().__init__(container)
        self.container = container
        self.session = session
        self.language = language
        self.pages: list[StaffPage] = []  # the last one is shown
        self.alerts: list[Alert] = []
        self.message = ""  # lasts until the page changes
        self.is_error = False  # whether the message is one
        self.jobs = JobRunner(self)
        self.is_busy = False
        self.progress = ""  # shown while a job runs, which may set it from its own thread
        self.last_active = 0.0

    @property
    def localizer(self) -> Localizer:
        return Localizer(self.session.settings, self.language, for_staff=True)

    @property
    def page(self) -> StaffPage:
        return self.pages[-1]

    # Pages

    def open(self, page: StaffPage) -> None:
        """Show a page on top of the present one."""
        if self.pages:
            self.page.hide()
        self.pages.append(page)
        self._show_top_page()

    def close_page(self) -> None:
        """Go back to the page below, if there is one."""
        if len(self.pages) > 1:
            self._remove_top_page()
            self._show_top_page()

    def close_then(self, callback: Callable[[], object]) -> None:
        """Close the page, and then act on what was chosen or typed on it."""
        self.close_page()
        callback()
        self.redraw()

    def close_all(self) -> None:
        while self.pages:
            self._remove_top_page()

    def redraw(self) -> None:
        if self.pages:
            self.page.refresh()
            self.redrawn.emit()

    def type_character(self, character: str) -> None:
        """Clear the message, and pass a typed character to the page."""
        self.message = ""
        self.page.on_character(character)

    def keep_awake(self) -> None:
        """Put off the automatic logout, as a touch does."""
        self.last_active = time.monotonic()

    def _show_top_page(self) -> None:
        self.message = ""
        self.keep_awake()
        self.page_changed.emit()
        self.redraw()
        self.page.show()
        self.container.setFocus()

    def _remove_top_page(self) -> None:
        page = self.pages.pop()
        page.on_close()
        page.hide()
        page.deleteLater()

    # Messages

    def show_message(self, message: object) -> None:
        self._set_message(message, is_error=False)

    def show_saved(self, file: Path) -> None:
        """Say where a file has been saved."""
        self.show_message(self.localizer.tr("Saved as {file}", file=file))

    def show_error(self, error: object) -> None:
        self._set_message(error, is_error=True)

    def _set_message(self, message: object, is_error: bool) -> None:
        self.message = self.localizer.translate(message).replace("\n", " ")
        self.is_error = is_error
        self.redraw()

    # Jobs

    def run(
        self, permission: Permission, job: Callable[[], Result], on_done: Callable[[Result], object] | None = None
    ) -> None:
        """Run a job on the worker thread if the session permits it, and then call `on_done` with its result.

        Nothing can be tapped meanwhile. A refusal or a failure is shown as an error, and the page stays.
        """

        def authorized_job() -> Result:
            self.session.authorize(permission)
            return job()

        self._start_job(authorized_job, on_done)

    def call(self, permission: Permission, action: Callable[[], object]) -> None:
        """Call `action` at once on the screen's thread if the session permits it, and otherwise show the refusal.

        Unlike `run`, this reads no database, so a manager can still leave a kiosk whose database has failed.
        """
        try:
            self.session.authorize(permission)
        except UserError as error:
            self.show_error(error)
        else:
            action()

    def log_in(self, attempt: Callable[[], None]) -> None:
        """Run one of the session's ways to log in, which are the only jobs that need no permission."""
        self._start_job(attempt, lambda _result: self.logged_in.emit())

    def track_progress(self, items: Iterator[Any], total: int) -> Iterator[Any]:
        """Yield a job's items, and show how many of them are done."""
        for number, item in enumerate(items, 1):
            self.progress = f"{number}/{total}"
            yield item

    def stop(self) -> None:
        """Close every page, and wait briefly for a running job."""
        self.close_all()
        self.jobs.wait()
        self._set_busy(False)

    def _start_job(self, job: Callable[[], Result], on_done: Callable[[Result], object] | None) -> None:
        if self.is_busy:
            return

        def run_and_refresh() -> Result:
            result = job()
            if self.session.person:
                self.session.refresh()
            return result

        def finish(callback: Callable[[Any], object] | None, outcome: object) -> None:
            self._set_busy(False)
            if callback and self.pages:  # there are none after a logout
                callback(outcome)
            self.redraw()

        self._set_busy(True)
        self.jobs.start(run_and_refresh, partial(finish, on_done), partial(finish, self.show_error))

    def _set_busy(self, is_busy: bool) -> None:
        self.is_busy = is_busy
        self.progress = ""
        Touchable.are_blocked = is_busy
        if is_busy:
            self.message = ""
        self.keep_awake()
        self.busy_changed.emit()
