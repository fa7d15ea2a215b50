"""Asks a shopper to weigh two kinds of goods apart, and shows where each lies."""

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset, place
from kiosk.screens.kit.buttons import Button
from kiosk.screens.kit.images import to_image
from kiosk.screens.kit.lettering import draw_text
from kiosk.screens.kit.widgets import Picture, Text, draw_box, painting
from kiosk.screens.shopper.page import Actions, Context, Page, Prompt
from kiosk.selling.events import MixedAccepted, Part

COLOURS = "#1857b8", "#a3186e", "#0b6b4f", "#8a4a00"


class MarkedPhoto(Picture):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.parts: tuple[Part, ...] = ()

    def paintEvent(self, event: QPaintEvent) -> None:
        super().paintEvent(event)
        photo, line, side = QRectF(self.image_box), theme.px(self, 6), theme.px(self, 44)
        with painting(self) as painter:
            for number, (part, colour) in enumerate(zip(self.parts, COLOURS, strict=False), 1):
                left, top, right, bottom = part.box
                x, y = photo.x() + left * photo.width(), photo.y() + top * photo.height()
                box = inset(
                    QRectF(x, y, (right - left) * photo.width(), (bottom - top) * photo.height()).toRect(), line
                )
                _outline(painter, box, "white", line + 4, side)
                _outline(painter, box, colour, line, side)
                draw_box(painter, badge := QRect(box.x(), box.y(), side, side), side // 2, colour)
                draw_text(painter, badge, str(number), theme.px(self, 28), theme.CARD, True, "centre")


def _outline(painter: QPainter, box: QRect, colour: str, width: int, radius: int) -> None:
    painter.setPen(QPen(QColor(colour), width))
    painter.setBrush(QColor("transparent"))
    painter.drawRoundedRect(box, radius / 2, radius / 2)


class MixedPage(Page):
    fill = theme.CARD

    def __init__(self, parent: QWidget, actions: Actions) -> None:
        super().__init__(parent, actions)
        self.photo = MarkedPhoto(self)
        self.names = [Text(self, 40, bold=True, align="left") for _ in COLOURS]
        self.go_on = Button(self, lambda: actions.post(MixedAccepted(self._load)), "next", size=26)
        self._load = -1

    def present(self, context: Context) -> Prompt:
        view, wording, tr = context.view, context.wording, context.wording.tr
        parts = tuple(each for each in view.mixed.parts if each.product in view.products) if view.mixed else ()
        if view.mixed and (view.load, parts) != (self._load, self.photo.parts):
            self._load, self.photo.parts = view.load, parts
            self.photo.set(None if view.mixed.photo is None else to_image(view.mixed.photo))
            self.go_on.note_change()  # a finger may have been on its way to a tile
        for number, (text, colour) in enumerate(zip(self.names, COLOURS, strict=True)):
            text.setVisible(number < len(parts))
            if number < len(parts):
                text.set(f"{number + 1}  {wording.names(view.products[parts[number].product])[0]}", colour)
        self.go_on.set(tr("Go on anyway"))
        return Prompt(tr("Please weigh these one at a time"), tr("Take one kind off the scale."))

    def arrange(self, box: QRect) -> None:
        room, gap = centred(inset(box, self.px(16)), self.px(1200), box.height()), self.px(20)
        photo, words = (down if box.height() > 0.9 * box.width() else across)(room, 1.0, 1.0, gap=gap)
        names, button = down(words, 1.0, theme.finger(self, 76), gap=gap // 2)
        place(self.names, down(centred(names, names.width(), self.px(320)), *[1.0] * len(self.names)))
        place((self.photo, self.go_on), (photo, centred(button, self.px(520), button.height())))
