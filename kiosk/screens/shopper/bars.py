"""What stays on the screen whatever the page: the header above it, and the bar of buttons below it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum

from PySide6.QtCore import QRect
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QPaintEvent
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from kiosk.i18n import language_name
from kiosk.screens.shopper.page import PageContext, Prompt
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button, ButtonStyle
from kiosk.screens.widgets.display import LiveView, Panel, Text, draw_box, painting
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage

FIRST_ROW_BUTTONS = 4  # when the bar has two rows


class WeightCard(Panel):
    """Shows the net weight in large figures, and any tare."""

    fill = theme.DEEP_GREEN

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.weight = Text(self, 110, theme.CARD, bold=True, align="right")
        self.remark = Text(self, 26, theme.PALE_GREEN, align="right")
        self._caption = Text(self, 26, theme.PALE_GREEN, align="left")

    def present(self, context: PageContext) -> None:
        view = context.view
        localizer = context.localizer
        tr = localizer.tr
        self._caption.set(tr("Net") if view.is_net or view.tare else tr("Weight"))
        figures = "– – –" if view.net is None else localizer.weight(view.net)
        self.weight.set(figures.replace(" ", "\N{NO-BREAK SPACE}"), theme.CARD if view.steady else theme.PALE_GREEN)
        if view.tare:
            self.remark.set(tr("Tare {weight}", weight=localizer.weight(view.tare)))
        elif view.is_loaded and not view.steady:
            self.remark.set(tr("weighing…"))
        else:
            self.remark.set("")

    def arrange(self, box: QRect) -> None:
        room = centred(inset(box, self.px(22), self.px(12)), box.width(), self.px(190))
        top_line, weight = split_rows(room, 1.0, 2.5)
        place((self._caption, self.remark), split_columns(top_line, 1.0, 1.7))
        # Low enough for the widest weight to fit, so that the figures keep their size.
        self.weight.setGeometry(centred(weight, weight.width(), weight.width() * 10 // 41))


class Header(Panel):
    """Shows the weight, the camera's picture and what to do next. Its only button, the lock, is for staff."""

    def __init__(
        self, parent: QWidget, newest_frame: Callable[[], Frame | None], has_camera: bool, on_lock: Callable[[], None]
    ) -> None:
        super().__init__(parent)
        self.card = WeightCard(self)
        self.heading = Text(self, 42, bold=True, align="left")
        self.hint = Text(self, 24, theme.SOFT_INK, align="left")
        self.camera = LiveView(self, newest_frame)
        self.staff = Button(self, on_lock, "lock", ButtonStyle.QUIET, size=0)
        self._has_camera = has_camera
        self._banner = QRect()  # behind the heading and the hint
        self._is_warning = False

    def present(self, context: PageContext, page_prompt: Prompt, is_page_opened: bool) -> None:
        """Bring the header up to date. `is_page_opened` says that the shopper went to this page by a tap."""
        view = context.view
        is_shown_by_page = view.stage is Stage.STOPPED
        would_cover_typing = is_page_opened and view.notice is Notice.VOIDED
        notice = None if is_shown_by_page or would_cover_typing else view.notice
        self._show_prompt(context, self._choose_prompt(context, page_prompt, notice), is_warning=notice is not None)
        self.staff.set(context.localizer.tr("Staff"))
        self.card.present(context)
        if view.suggestions:
            self.camera.show_newest_frame()  # so that the empty platter never shows beside the goods' tiles

    def show_staff_alert(self, has_alert: bool) -> None:
        """Turn the lock amber while staff have an alert."""
        self.staff.set(self.staff.caption, ButtonStyle.WARNING if has_alert else ButtonStyle.QUIET)

    def arrange(self, box: QRect) -> None:
        gap = self.px(14)
        if box.height() > self.px(230):
            top, message = split_rows(box, 1.0, self.px(116), gap=gap)
            if top.height() > self.px(400):
                camera, card = split_rows(top, 1.0, self.px(200), gap=gap)
            else:
                camera_width = min(top.height() * 4 // 3, top.width() * 2 // 5) if self._has_camera else 0
                card, camera = split_columns(top, 1.0, camera_width, gap=gap)
        else:
            camera_width = box.height() * 6 // 5 if self._has_camera else 0
            card, camera, message = split_columns(box, self.px(350), camera_width, 1.0, gap=gap)
        place((self.card, self.camera), (card, camera))

        lock_size = theme.touch_size(self, 64)
        self._banner, lock = split_columns(message, 1.0, lock_size)
        lines = split_rows(inset(self._banner, self.px(14), self.px(8)), 1.6, 1.0 if self.hint.text else 0)
        place((self.heading, self.hint), lines)
        self.staff.setGeometry(centred(lock, lock_size, lock_size))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_warning:
            with painting(self) as painter:
                draw_box(painter, self._banner, self.px(20), theme.AMBER)

    def _choose_prompt(self, context: PageContext, page_prompt: Prompt, notice: Notice | None) -> Prompt:
        """Return the lines to show. What is in progress goes before a notice, and that before the page's own lines."""
        view = context.view
        localizer = context.localizer
        tr = localizer.tr
        if view.stage is Stage.PRINTING:
            return Prompt(tr("Printing…"))
        if view.pending_code:
            return Prompt(tr("Waiting for the weight to settle…"))
        prompt = Prompt(localizer.notice(notice)) if notice else page_prompt
        if view.calling:
            return Prompt(prompt.heading, tr("Staff have been called."))
        if notice or prompt.hint:
            return prompt
        if view.sees_bag and view.can_tare and not view.has_packaging and localizer.settings.rules.bag_grams:
            return Prompt(prompt.heading, tr("In a bag? Tap the bag below, and it is not charged."))
        if self._has_camera and view.lacks_recognition:
            return Prompt(prompt.heading, tr("The camera cannot help just now."))
        return prompt

    def _show_prompt(self, context: PageContext, prompt: Prompt, is_warning: bool) -> None:
        if prompt.heading != self.heading.text:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, prompt.heading))
        needs_layout = is_warning != self._is_warning or bool(prompt.hint) != bool(self.hint.text)
        store_name = context.localizer.settings.store.name
        self.heading.set(prompt.heading or store_name, theme.DEEP_AMBER if is_warning else theme.INK)
        self.hint.set(prompt.hint)
        self._is_warning = is_warning
        if needs_layout:
            self.arrange(self.rect())
            self.update()


class BarKey(Enum):
    """The buttons of the bar, from left to right. Each value is the name of an icon."""

    BACK = "back"
    BROWSE = "grid"
    SEARCH = "search"
    NUMBER = "keypad"
    BAG = "bag"
    CONTAINER = "jar"
    LANGUAGE = "globe"
    LOWER = "reach"
    CALL = "bell"


@dataclass(frozen=True)
class _KeyState:
    caption: str
    is_enabled: bool = True
    is_on: bool = False
    is_highlighted: bool = False  # as the likely next step


class ButtonBar(Panel):
    """The buttons along the bottom. It has one for each key that it is given an action for."""

    def __init__(self, parent: QWidget, actions: Mapping[BarKey, Callable[[], object]]) -> None:
        super().__init__(parent)
        self.buttons = {
            key: Button(self, actions[key], key.value, size=20, stacked=True) for key in BarKey if key in actions
        }
        self.rows = 1

    def present(self, context: PageContext, open_key: BarKey | None, can_go_back: bool, is_lowered: bool) -> None:
        """Bring the buttons up to date. `open_key` is the one whose page is showing."""
        states = _key_states(context, open_key, can_go_back, is_lowered)
        for key, button in self.buttons.items():
            state = states[key]
            if state.is_on or key is open_key:
                style = ButtonStyle.SELECTED
            elif state.is_highlighted:
                style = ButtonStyle.WARNING
            else:
                style = ButtonStyle.PLAIN
            button.set(state.caption, style)
            button.setEnabled(state.is_enabled)

    def arrange(self, box: QRect) -> None:
        gap = self.px(8)
        buttons = list(self.buttons.values())
        rows = [buttons[:FIRST_ROW_BUTTONS], buttons[FIRST_ROW_BUTTONS:]] if self.rows == 2 else [buttons]
        for row, line in zip(rows, split_rows(box, *[1.0] * len(rows), gap=gap), strict=True):
            place(row, split_columns(line, *[1.0] * len(row), gap=gap))


def _key_states(
    context: PageContext, open_key: BarKey | None, can_go_back: bool, is_lowered: bool
) -> dict[BarKey, _KeyState]:
    view = context.view
    tr = context.localizer.tr
    can_choose = view.allows_choosing
    has_container = bool(view.container_grams)
    suggests_search = view.unsure and view.stage is Stage.CHOOSING and open_key is None
    # Translators: Moves everything to the lower half of the screen.
    lower_caption = tr("Lower")
    # Translators: Moves it back.
    raise_caption = tr("Raise")
    return {
        BarKey.BACK: _KeyState(tr("Back"), is_enabled=can_go_back),
        BarKey.BROWSE: _KeyState(tr("All products"), is_enabled=can_choose),
        BarKey.SEARCH: _KeyState(tr("Search"), is_enabled=can_choose, is_highlighted=suggests_search),
        # Translators: The bottom buttons have room for two short words.
        BarKey.NUMBER: _KeyState(tr("Number"), is_enabled=can_choose),
        BarKey.BAG: _KeyState(
            tr("In a bag"),
            is_enabled=view.can_tare and can_choose and not has_container,
            is_on=view.in_bag,
            is_highlighted=view.sees_bag and not view.has_packaging,
        ),
        BarKey.CONTAINER: _KeyState(tr("Container"), is_enabled=can_choose, is_on=has_container),
        BarKey.LANGUAGE: _KeyState(language_name(context.localizer.language)),
        BarKey.LOWER: _KeyState(raise_caption if is_lowered else lower_caption, is_on=is_lowered),
        BarKey.CALL: _KeyState(tr("Cancel call") if view.calling else tr("Call staff"), is_highlighted=view.calling),
    }
