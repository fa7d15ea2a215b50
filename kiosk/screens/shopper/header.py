"""The top of the screen: the weight, what to do next, and the camera's view. It holds nothing for a shopper to tap."""

from collections.abc import Callable

from PySide6.QtCore import QRect
from PySide6.QtGui import QAccessible, QAccessibleAnnouncementEvent, QPaintEvent
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset, place
from kiosk.screens.kit.buttons import Button, Look
from kiosk.screens.kit.widgets import LiveView, Panel, Text, draw_box, painting
from kiosk.screens.shopper.page import Context, Prompt
from kiosk.selling.notices import Notice
from kiosk.selling.view import Stage


class WeightCard(Panel):
    fill = theme.DEEP_GREEN

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.weight = Text(self, 110, theme.CARD, bold=True, align="right")
        self.remark = Text(self, 26, theme.PALE_GREEN, align="right")
        self._caption = Text(self, 26, theme.PALE_GREEN, align="left")

    def present(self, context: Context) -> None:
        view, wording, tr = context.view, context.wording, context.wording.tr
        self._caption.set(tr("Net") if view.is_net or view.tare else tr("Weight"))
        shown = "– – –" if view.net is None else wording.weight(view.net)
        self.weight.set(shown.replace(" ", "\u00a0"), theme.CARD if view.steady else theme.PALE_GREEN)
        if view.tare:
            self.remark.set(tr("Tare {weight}", weight=wording.weight(view.tare)))
        else:
            self.remark.set("" if view.steady or not view.is_loaded else tr("weighing…"))

    def arrange(self, box: QRect) -> None:
        room = centred(inset(box, self.px(22), self.px(12)), box.width(), self.px(190))
        words, weight = down(room, 1.0, 2.5)
        # Small enough for the widest weight, so that the figures keep their size.
        weight = centred(weight, weight.width(), weight.width() * 10 // 41)
        place((self._caption, self.remark, self.weight), (*across(words, 1.0, 1.7), weight))


class Header(Panel):
    def __init__(
        self, parent: QWidget, newest_frame: Callable[[], Frame | None], has_camera: bool, staff: Callable[[], None]
    ) -> None:
        super().__init__(parent)
        self.card = WeightCard(self)
        self.heading = Text(self, 42, bold=True, align="left")
        self.hint = Text(self, 24, theme.SOFT_INK, align="left")
        self.camera = LiveView(self, newest_frame)
        self.staff = Button(self, staff, "lock", Look.QUIET, size=0)
        self._has_camera = has_camera
        self._banner, self._is_warning = QRect(), False

    def present(self, context: Context, prompt: Prompt, has_moved_on: bool) -> None:
        view, wording, tr = context.view, context.wording, context.wording.tr
        has_bags = bool(wording.settings.rules.bag_grams)
        is_stale = has_moved_on and view.notice is Notice.VOIDED  # it would cover what is being typed
        notice = None if view.stage is Stage.STOPPED or is_stale else view.notice
        heading, hint = (wording.notice(notice), "") if notice else (prompt.heading, prompt.hint)
        if view.stage is Stage.PRINTING:
            heading, hint = tr("Printing…"), ""
        elif view.waiting_for:
            heading, hint = tr("Waiting for the weight to settle…"), ""
        elif view.calling:
            hint = tr("Staff have been called.")
        elif view.sees_bag and view.takes_tare and not view.has_packaging and has_bags and not notice:
            hint = hint or tr("In a bag? Tap the bag below, and it is not charged.")
        elif self._has_camera and view.is_blind and not notice:
            hint = hint or tr("The camera cannot help just now.")
        if heading != self.heading.text:
            QAccessible.updateAccessibility(QAccessibleAnnouncementEvent(self, heading))
        self.heading.set(heading or wording.settings.store.name, theme.DEEP_AMBER if notice else theme.INK)
        had_hint = bool(self.hint.text)
        self.hint.set(hint)
        if (bool(notice), bool(self.hint.text)) != (self._is_warning, had_hint):
            self._is_warning = bool(notice)
            self.arrange(self.rect())
            self.update()
        self.staff.set(tr("Staff"))
        self.card.present(context)
        if view.suggestions:
            self.camera.follow()  # never the empty platter beside the goods' tiles

    def mark_lock(self, has_alert: bool) -> None:
        self.staff.set(self.staff.caption, Look.HINT if has_alert else Look.QUIET)

    def arrange(self, box: QRect) -> None:
        gap, lock = self.px(14), theme.finger(self, 64)
        if box.height() > self.px(230):
            top, words = down(box, 1.0, self.px(116), gap=gap)
            camera = min(top.height() * 4 // 3, top.width() * 2 // 5) * self._has_camera
            card, view = across(top, 1.0, camera, gap=gap)
            if top.height() > self.px(400):
                view, card = down(top, 1.0, self.px(200), gap=gap)
        else:
            camera = box.height() * 6 // 5 * self._has_camera
            card, view, words = across(box, self.px(350), camera, 1.0, gap=gap)
        self._banner, staff = across(words, 1.0, lock)
        lines = down(inset(self._banner, self.px(14), self.px(8)), 1.6, 1.0 if self.hint.text else 0)
        place((self.card, self.camera, self.heading, self.hint), (card, view, *lines))
        self.staff.setGeometry(centred(staff, lock, lock))

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._is_warning:
            with painting(self) as painter:
                draw_box(painter, self._banner, self.px(20), theme.AMBER)
