"""A product's tile: picture, name, unit price, and the price of this load."""

import zlib
from collections.abc import Sequence
from pathlib import Path

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy, QWidget

from kiosk.screens import theme
from kiosk.screens.context import Choose, Context
from kiosk.screens.images import square_image
from kiosk.screens.widgets import CENTRE, draw_picture, draw_text
from kiosk.selling.events import Offer
from kiosk.selling.pricing import TareSource


class Tile(QAbstractButton):
    def __init__(self, choose: Choose | None = None) -> None:
        super().__init__()
        self.offer: Offer | None = None
        self.texts = ("", "", "", "")  # name, second name, unit price, total
        self._picture: Path | None = None
        self._waiting = False
        policy = QSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        policy.setRetainSizeWhenHidden(True)
        self.setSizePolicy(policy)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setEnabled(choose is not None)
        self.clicked.connect(lambda: choose and self.offer and choose(self.offer))

    def present(self, context: Context, offer: Offer | None) -> None:
        if self.offer and (offer is None or offer.product != self.offer.product):
            self.setDown(False)  # the finger came down on something else
        self.offer = offer
        self.setVisible(offer is not None)
        if offer is None:
            return
        wording, product = context.wording, offer.product
        total = wording.money(offer.quote.total) if offer.quote else ""
        unit_price, quote = wording.unit_price(product), offer.quote
        if quote and quote.tare and quote.tare_source is TareSource.PRODUCT:
            unit_price += "\n" + wording.tr("Tare {weight}", weight=wording.weight(quote.tare))
        texts = (*wording.names(product), unit_price, total)
        shown = texts, context.picture_of(product), context.view.waiting_for == product.code
        if shown != (self.texts, self._picture, self._waiting):
            self.texts, self._picture, self._waiting = shown
            self.setAccessibleName(", ".join(filter(None, texts)))
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        card = QRectF(self.rect()).adjusted(2, 2, -2, -2)
        unit = min(card.height(), card.width() / 1.65) / 100
        lit = self.isDown() or self._waiting or self.hasFocus()
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(QPen(QColor(theme.GREEN if lit else theme.LINE), 4 if lit else 2))
            painter.setBrush(QColor(theme.CARD))
            painter.drawRoundedRect(card, 8 * unit, 8 * unit)

            side = min(88 * unit, card.width() * 0.46)
            frame = QRectF(card.left() + 6 * unit, card.center().y() - side / 2, side, side)
            self._paint_picture(painter, frame)

            left, top = frame.right() + 6 * unit, card.center().y() - 44 * unit
            name, second_name, unit_price, total = self.texts
            for text, start, height, size, colour, bold in (
                (name, -2, 31 if second_name else 45, 13.5, theme.INK, True),
                (second_name, 32, 13, 9.5, theme.SOFT_INK, False),
                (unit_price, 46, 20, 11, theme.SOFT_INK, False),
                (total, 67, 23, 20, theme.GREEN, True),
            ):
                box = QRectF(left, top + start * unit, card.right() - left - 5 * unit, height * unit)
                draw_text(painter, box, text, size * unit, colour, bold)

    def _paint_picture(self, painter: QPainter, frame: QRectF) -> None:
        side, name = frame.width(), self.texts[0]
        inset = side * 0.06 if self._picture and self._picture.suffix == ".svg" else 0
        image = self._picture and square_image(self._picture, round((side - 2 * inset) * self.devicePixelRatioF()))
        painter.setPen(Qt.PenStyle.NoPen)
        painter.setBrush(QColor(theme.TINT) if image else QColor.fromHsl(zlib.crc32(name.encode()) % 360, 110, 222))
        painter.drawRoundedRect(frame, side / 14, side / 14)
        if image:
            draw_picture(painter, frame.adjusted(inset, inset, -inset, -inset), image, side / 14)
        else:
            initials = "".join(filter(str.isalnum, name))[:2].title()
            draw_text(painter, frame, initials, side * 0.36, theme.DEEP_GREEN, True, CENTRE)


class TileGrid(QWidget):
    def __init__(self, rows: int, columns: int, choose: Choose) -> None:
        super().__init__()
        self.tiles = [Tile(choose) for _ in range(rows * columns)]
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setSpacing(12)
        for index, tile in enumerate(self.tiles):
            grid.addWidget(tile, *divmod(index, columns))
            grid.setRowStretch(index // columns, 1)
            grid.setColumnStretch(index % columns, 1)

    def present(self, context: Context, offers: Sequence[Offer]) -> None:
        for index, tile in enumerate(self.tiles):
            tile.present(context, offers[index] if index < len(offers) else None)
