"""What a product's tile says, and how that is drawn."""

import re
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset
from kiosk.screens.kit.icons import draw_icon
from kiosk.screens.kit.images import draw_picture
from kiosk.screens.kit.lettering import Align, draw_text, fit, width_of
from kiosk.screens.kit.widgets import draw_box

SMALLEST_NAME, SMALLEST_PRICE = 20, 18


@dataclass(frozen=True)
class Face:
    name: str
    remark: str = ""  # its name in another language, or its tare
    unit_price: str = ""
    usual_price: str = ""  # struck through
    total: str = ""
    action: str = ""  # in place of a total: what a tap leads to
    badge: str = ""  # what tells it from its look-alikes
    picture: Path | None = None
    gloss: str = ""  # what it is, for a shopper who cannot read its name
    keeps_room: bool = True  # for a total that may come


def draw_face(painter: QPainter, widget: QWidget, box: QRect, face: Face) -> None:
    px = partial(theme.px, widget)
    is_tall = box.height() > 0.74 * box.width()
    room = inset(box, px(10) if box.height() > px(130) else 6)
    if is_tall:
        unit = min(px(110), box.height() / 4.6, box.width() / 2.6) / 100
        remark = round(28 * unit) if unit > 0.75 else 0
        sizes = (
            max(46, round(78 * unit)),
            remark,
            max(26, round(38 * unit)),
            max(46, round(76 * unit)) * face.keeps_room,
        )
        picture, *lines = down(room, 1.0, *sizes, gap=2)
        lines[0].translate(0, 3)
    else:
        picture, words = across(room, min(room.height(), round(room.width() * 0.38)), 1.0, gap=px(10))
        picture = centred(picture, picture.width(), round(picture.width() * 1.25))
        unit = min(1.15, room.height() / 170, words.width() / 215)
        if room.height() < 96:
            lines = down(words, 1.0, 0, 24, 0)
        else:
            remark = round(28 * unit) if room.height() > 190 else 0
            lines = down(
                centred(words, words.width(), px(260)),
                1.0,
                remark,
                max(24, round(36 * unit)),
                max(28, round(50 * unit)),
            )
    name, remark_line, price, total = lines
    align: Align = "centre" if is_tall else "left"
    draw_picture_of(painter, widget, picture, face)
    glossed = f"{face.name} ({face.gloss})"
    fitted = face.gloss and fit(glossed, name.width() - 4, name.height(), SMALLEST_NAME, SMALLEST_NAME, True)[1]
    has_room = fitted and not remark_line.height() and "…" not in fitted[-1][0]
    words_shown = glossed if has_room else face.name
    draw_text(painter, inset(name, 2, 0), words_shown, 34 * unit, theme.INK, True, align, SMALLEST_NAME)
    if remark_line.height():
        draw_text(painter, remark_line, face.remark, 22 * unit, theme.SOFT_INK, False, align)
    if not (is_tall or total.height() or face.usual_price):  # no line of its own
        taken = draw_text(painter, price, face.total, 24, theme.GREEN, True, "right", 22)
        price.setWidth(price.width() - taken - 6)
    _draw_prices(painter, price, face, max(SMALLEST_PRICE + 2, round(27 * unit)), is_tall)
    colour = theme.RED if face.usual_price else theme.GREEN
    if is_tall:
        draw_box(
            painter, total.adjusted(0, 3, 0, 0), px(12), colour if face.total else theme.TINT if face.action else None
        )
        draw_text(painter, inset(total, 6, 2), face.total, 46 * unit, theme.CARD, True, "centre", 26)
        draw_text(painter, inset(total, 6, 2), face.action, 26 * unit, theme.DEEP_GREEN, True, "centre")
    elif total.height():
        draw_text(painter, total, face.total, 44 * unit, colour, True, least=24)
        draw_text(painter, total, face.action, 22 * unit, theme.GREEN, True)


def draw_picture_of(painter: QPainter, widget: QWidget, box: QRect, face: Face) -> None:
    radius = theme.px(widget, 12)
    draw_box(painter, box, radius, theme.TINT)
    if not (face.picture and draw_picture(painter, widget, box, face.picture, radius)):
        _draw_monogram(painter, box, face.name, radius)
    if face.badge and box.width() > 70:
        size = max(16, min(theme.px(widget, 24), box.width() // 8))
        width = min(box.width() - 8, round(width_of(face.badge, size, True)) + size + 2)
        pill = QRect(box.x() + 4, box.y() + 4, width, size * 8 // 5)
        draw_box(painter, pill, radius - 3, theme.DEEP_GREEN)
        draw_text(painter, inset(pill, 4, 2), face.badge, size, theme.CARD, True, "centre")


def _draw_monogram(painter: QPainter, box: QRect, name: str, radius: int) -> None:
    hue, side = (zlib.crc32(name.encode()) % 9 * 22 + 345) % 360, min(box.width(), box.height())
    pale, middle, ink = (QColor.fromHsl(hue, *tone).name() for tone in ((130, 228), (115, 205), (150, 48)))
    draw_box(painter, box, radius, pale)
    disc = centred(box, side * 3 // 4, side * 3 // 4)
    draw_box(painter, disc, disc.width() // 2, middle)
    draw_icon(painter, QRect(disc.right() - side // 5, disc.y() - side // 30, side // 4, side // 4), "leaf", ink)
    words = re.findall(r"[^\W_]+", name)
    letters = next((word for word in words if len(word) > 3 and word.lower() != "organic"), "".join(words))
    initials = letters[:1] if letters[:1] > "\u2e80" else letters[:2].title()
    draw_text(painter, inset(disc, side // 12), initials, side * 0.34, ink, True, "centre")


def _draw_prices(painter: QPainter, box: QRect, face: Face, size: int, is_centred: bool) -> None:
    """A usual price stands struck through before the one that holds."""
    if not face.usual_price:
        draw_text(painter, box, face.unit_price, size, theme.INK, False, "centre" if is_centred else "left")
        return
    for smaller in range(size, 15, -1):
        widths = (
            round(width_of(face.usual_price, max(16, smaller - 5))),
            round(width_of(face.unit_price, smaller, True)),
        )
        if sum(widths) + 10 <= box.width():
            break
    left = (box.width() - sum(widths) - 10) // 2 if is_centred else 0
    _, old, new = across(box, max(0, left), widths[0] + 8, 1.0)
    draw_text(painter, old, face.usual_price, max(16, smaller - 5), theme.SOFT_INK)
    painter.fillRect(old.x(), old.center().y(), widths[0], 2, QColor(theme.SOFT_INK))
    draw_text(painter, new, face.unit_price, smaller, theme.RED, True)
