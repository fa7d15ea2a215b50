"""The top of the screen: the weight, what to do next, and the camera's view. It holds nothing for a shopper to tap."""

from collections.abc import Callable, Mapping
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


class WeightCard(Panel):
    fill = theme.DEEP_GREEN

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.weight = Text(self, 110, theme.CARD, bold=True, align="right")
        self.remark = Text(self, 26, theme.PALE_GREEN, align="right")
        self._caption = Text(self, 26, theme.PALE_GREEN, align="left")

    def present(self, context: PageContext) -> None:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        self._caption.set(tr("Net") if view.is_net or view.tare else tr("Weight"))
        shown = "– – –" if view.net is None else localizer.weight(view.net)
        self.weight.set(shown.replace(" ", "\u00a0"), theme.CARD if view.steady else theme.PALE_GREEN)
        if view.tare:
            self.remark.set(tr("Tare {weight}", weight=localizer.weight(view.tare)))
        else:
            self.remark.set("" if view.steady or not view.is_loaded else tr("weighing…"))

    def arrange(self, box: QRect) -> None:
        room = centred(inset(box, self.px(22), self.px(12)), box.width(), self.px(190))
        words, weight = split_rows(room, 1.0, 2.5)
        # Small enough for the widest weight, so that the figures keep their size.
        weight = centred(weight, weight.width(), weight.width() * 10 // 41)
        place((self._caption, self.remark, self.weight), (*split_columns(words, 1.0, 1.7), weight))


class Header(Panel):
    def __init__(
        self, parent: QWidget, newest_frame: Callable[[], Frame | None], has_camera: bool, staff: Callable[[], None]
    ) -> None:
        super().__init__(parent)
        self.card = WeightCard(self)
        self.heading = Text(self, 42, bold=True, align="left")
        self.hint = Text(self, 24, theme.SOFT_INK, align="left")
        self.camera = LiveView(self, newest_frame)
        self.staff = Button(self, staff, "lock", ButtonStyle.QUIET, size=0)
        self._has_camera = has_camera
        self._banner, self._is_warning = QRect(), False

    def present(self, context: PageContext, prompt: Prompt, has_moved_on: bool) -> None:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        has_bags = bool(localizer.settings.rules.bag_grams)
        is_stale = has_moved_on and view.notice is Notice.VOIDED  # it would cover what is being typed
        notice = None if view.stage is Stage.STOPPED or is_stale else view.notice
        heading, hint = (localizer.notice(notice), "") if notice else (prompt.heading, prompt.hint)
        if view.stage is Stage.PRINTING:
            heading, hint = tr("Printing…"), ""
        elif view.pending_code:
            heading, hint = tr("Waiting for the weight to settle…"), ""
        elif view.calling:
            hint = tr("Staff have been called.")
        elif view.sees_bag and view.can_tare and not view.has_packaging and has_bags and not notice:
            hint = hint or tr("In a bag? Tap the bag below, and it is not charged.")
        elif self._has_camera and view.lacks_recognition and not notice:
            hint = hint or tr("The camera cannot help just now.")
        if heading != self.heading.text:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, heading))
        self.heading.set(heading or localizer.settings.store.name, theme.DEEP_AMBER if notice else theme.INK)
        had_hint = bool(self.hint.text)
        self.hint.set(hint)
        if (bool(notice), bool(self.hint.text)) != (self._is_warning, had_hint):
            self._is_warning = bool(notice)
            self.arrange(self.rect())
            self.update()
        self.staff.set(tr("Staff"))
        self.card.present(context)
        if view.suggestions:
            self.camera.show_newest_frame()  # never the empty platter beside the goods' tiles

    def mark_lock(self, has_alert: bool) -> None:
        self.staff.set(self.staff.caption, ButtonStyle.WARNING if has_alert else ButtonStyle.QUIET)

    def arrange(self, box: QRect) -> None:
        gap, lock = self.px(14), theme.touch_size(self, 64)
        if box.height() > self.px(230):
            top, words = split_rows(box, 1.0, self.px(116), gap=gap)
            camera = min(top.height() * 4 // 3, top.width() * 2 // 5) * self._has_camera
            card, view = split_columns(top, 1.0, camera, gap=gap)
            if top.height() > self.px(400):
                view, card = split_rows(top, 1.0, self.px(200), gap=gap)
        else:
            camera = box.height() * 6 // 5 * self._has_camera
            card, view, words = split_columns(box, self.px(350), camera, 1.0, gap=gap)
        self._banner, staff = split_columns(words, 1.0, lock)
        lines = split_rows(inset(self._banner, self.px(14), self.px(8)), 1.6, 1.0 if self.hint.text else 0)
        place((self.card, self.camera, self.heading, self.hint), (card, view, *lines))
        self.staff.setGeometry(centred(staff, lock, lock))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_warning:
            with painting(self) as painter:
                draw_box(painter, self._banner, self.px(20), theme.AMBER)


# JOINED from kiosk/screens/shopper/bar.py:
# The buttons that are always there, along the bottom.


class BarKey(Enum):
    """Each with its icon."""

    BACK = "back"
    BROWSE = "grid"
    SEARCH = "search"
    NUMBER = "keypad"
    BAG = "bag"
    CONTAINER = "jar"
    LANGUAGE = "globe"
    LOWER = "reach"
    CALL = "bell"


class ButtonBar(Panel):
    def __init__(self, parent: QWidget, ways: Mapping[BarKey, Callable[[], object]]) -> None:
        super().__init__(parent)
        self.buttons = {way: Button(self, ways[way], way.value, size=20, stacked=True) for way in BarKey if way in ways}
        self.rows = 1

    def present(self, context: PageContext, opened: BarKey | None, can_go_back: bool, is_low: bool) -> None:
        view, tr = context.view, context.localizer.tr
        sells = view.allows_choosing
        unsure = view.unsure and view.stage is Stage.CHOOSING and not opened
        has_container = bool(view.container_grams)
        # Caption; whether it can be tapped, is on, and is the likely next step.
        states = {
            BarKey.BACK: (tr("Back"), can_go_back, False, False),
            BarKey.BROWSE: (tr("All products"), sells, False, False),
            BarKey.SEARCH: (tr("Search"), sells, False, unsure),
            BarKey.NUMBER: (tr("Number"), sells, False, False),
            BarKey.BAG: (
                tr("In a bag"),
                view.can_tare and sells and not has_container,
                view.in_bag,
                view.sees_bag and not view.has_packaging,
            ),
            BarKey.CONTAINER: (tr("Container"), sells, has_container, False),
            BarKey.LANGUAGE: (language_name(context.localizer.language), True, False, False),
            BarKey.LOWER: (tr("Raise") if is_low else tr("Lower"), True, is_low, False),
            BarKey.CALL: (tr("Cancel call") if view.calling else tr("Call staff"), True, False, view.calling),
        }
        for way, button in self.buttons.items():
            caption, enabled, is_on, is_likely = states[way]
            button.set(
                caption,
                ButtonStyle.SELECTED
                if is_on or way is opened
                else ButtonStyle.WARNING
                if is_likely
                else ButtonStyle.PLAIN,
            )
            button.setEnabled(enabled)

    def arrange(self, box: QRect) -> None:
        buttons, gap = list(self.buttons.values()), self.px(8)
        for row, line in zip(
            (buttons[:4], buttons[4:]) if self.rows == 2 else (buttons,),
            split_rows(box, *[1.0] * self.rows, gap=gap),
            strict=True,
        ):
            place(row, split_columns(line, *[1.0] * len(row), gap=gap))
