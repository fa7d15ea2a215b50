"""The pages with a few large tiles: the camera's suggestions, and the polite question."""

from dataclasses import replace
from itertools import pairwise

from PySide6.QtCore import QRect, QRectF
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageCallbacks, PageContext, Prompt, ShopperPage
from kiosk.screens.shopper.tile import Tile, face_of, face_of_group, look_alikes
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, grid, inset, place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button
from kiosk.screens.widgets.display import Picture, Text, draw_box, painting
from kiosk.screens.widgets.images import to_image
from kiosk.screens.widgets.text import draw_text
from kiosk.selling.events import MixedAccepted, Offer, PlatterPart
from kiosk.selling.state import MAX_TILES

BOND = 4  # pixels of the band around look-alikes


class SuggestionsPage(ShopperPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.tiles = [Tile(self, self._choose) for _ in range(MAX_TILES)]
        self._stands_for_group: str | None = None
        self._alike: list[bool] = []  # each tile and the next

    def present(self, context: PageContext) -> Prompt:
        view, tr = context.view, context.localizer.tr
        codes = [offer.product.code for offer in view.suggestions]
        groups = [{each.code for each in look_alikes(context, code)} for code in codes]
        # No look-alike may be out of reach, or the shopper would take the one in sight for it.
        self._stands_for_group = codes[-1] if codes and not groups[-1] <= set(codes) else None
        for tile, offer in zip(self.tiles, view.suggestions, strict=False):
            if (
                self.isVisible()
                and tile.isVisible()
                and tile.offer
                and not tile.offer.product.has_same_terms(offer.product)
            ):
                tile.mark_changed()
            is_group = offer.product.code == self._stands_for_group
            tile.present(context, offer, face_of_group(context, offer) if is_group else None)
        for number, tile in enumerate(self.tiles):
            tile.setVisible(number < len(codes))
        if (alike := [first == second for first, second in pairwise(groups)]) != self._alike:
            self._alike = alike
            self.arrange(self.rect())
            self.update()
        if view.unsure:
            return Prompt(tr("Not sure. Is it one of these?"), tr("If not, tap Search."))
        return Prompt(tr("Tap your product"))

    def arrange(self, box: QRect) -> None:
        rows = 2 if box.height() > 0.62 * box.width() else 1
        places = grid(inset(box, BOND), rows, MAX_TILES // rows, self.px(14))
        if rows == 2 and self._alike[1:2] == [True]:
            places[2:] = places[:1:-1]  # so that the third stands under the second
        place(self.tiles, places)

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            for (first, second), alike in zip(pairwise(self.tiles), self._alike, strict=False):
                if alike:
                    both = inset(first.geometry().united(second.geometry()), -BOND)
                    draw_box(painter, both, self.px(18) + BOND, theme.MID_GREEN)

    def _choose(self, offer: Offer) -> None:
        if offer.product.code == self._stands_for_group:
            self.act.show_look_alikes(offer.product.code)
        else:
            self.act.choose(offer)


class QuestionPage(ShopperPage):
    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.seen, self.chosen = Tile(self, self._choose_seen), Tile(self, actions.choose)
        self._seen_is_group = False

    def present(self, context: PageContext) -> Prompt:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        if question := view.question:
            seen, chosen = view.offer(question.seen), view.offer(question.chosen, question.count)
            self._seen_is_group = len(look_alikes(context, question.seen)) > 1
            face = (face_of_group if self._seen_is_group else face_of)(context, seen)
            self.seen.present(context, seen, replace(face, badge=tr("The camera sees")))
            self.chosen.present(context, chosen, replace(face_of(context, chosen), badge=tr("You chose")))
        return Prompt(localizer.tr("Just to be sure: which is it?"), tr("You decide."))

    def arrange(self, box: QRect) -> None:
        height = min(box.height(), self.px(560))
        room = centred(box, min(self.px(760), height * 5 // 2), height)
        place((self.seen, self.chosen), split_columns(room, 1.0, 1.0, gap=self.px(24)))

    def _choose_seen(self, offer: Offer) -> None:
        if self._seen_is_group:
            self.act.show_look_alikes(offer.product.code)
        else:
            self.act.choose(offer)


# JOINED from kiosk/screens/shopper/mixed_page.py:
# Asks a shopper to weigh two kinds of goods apart, and shows where each lies.


COLOURS = "#1857b8", "#a3186e", "#0b6b4f", "#8a4a00"


class MarkedPhoto(Picture):
    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent)
        self.parts: tuple[PlatterPart, ...] = ()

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


class MixedPage(ShopperPage):
    fill = theme.CARD

    def __init__(self, parent: QWidget, actions: PageCallbacks) -> None:
        super().__init__(parent, actions)
        self.photo = MarkedPhoto(self)
        self.names = [Text(self, 40, bold=True, align="left") for _ in COLOURS]
        self.go_on = Button(self, lambda: actions.post(MixedAccepted(self._load)), "next", size=26)
        self._load = -1

    def present(self, context: PageContext) -> Prompt:
        view, localizer, tr = context.view, context.localizer, context.localizer.tr
        parts = tuple(each for each in view.mixed.parts if each.product in view.products) if view.mixed else ()
        if view.mixed and (view.load_seq, parts) != (self._load, self.photo.parts):
            self._load, self.photo.parts = view.load_seq, parts
            self.photo.set(None if view.mixed.photo is None else to_image(view.mixed.photo))
            self.go_on.mark_changed()  # a finger may have been on its way to a tile
        for number, (text, colour) in enumerate(zip(self.names, COLOURS, strict=True)):
            text.setVisible(number < len(parts))
            if number < len(parts):
                text.set(f"{number + 1}  {localizer.names(view.products[parts[number].product])[0]}", colour)
        self.go_on.set(tr("Go on anyway"))
        return Prompt(tr("Please weigh these one at a time"), tr("Take one kind off the scale."))

    def arrange(self, box: QRect) -> None:
        room, gap = centred(inset(box, self.px(16)), self.px(1200), box.height()), self.px(20)
        photo, words = (split_rows if box.height() > 0.9 * box.width() else split_columns)(room, 1.0, 1.0, gap=gap)
        names, button = split_rows(words, 1.0, theme.touch_size(self, 76), gap=gap // 2)
        place(self.names, split_rows(centred(names, names.width(), self.px(320)), *[1.0] * len(self.names)))
        place((self.photo, self.go_on), (photo, centred(button, self.px(520), button.height())))
