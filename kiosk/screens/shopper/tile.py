"""What a product's tile says, and how that is drawn."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from PySide6.QtCore import QRect, Qt
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from kiosk.catalog.shopper_catalog import distinguishing_words
from kiosk.screens.shopper.page import PageContext
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, split_columns, split_rows
from kiosk.screens.widgets.buttons import Touchable
from kiosk.screens.widgets.display import draw_box
from kiosk.screens.widgets.icons import draw_icon
from kiosk.screens.widgets.images import draw_picture
from kiosk.screens.widgets.text import Align, draw_text, fit_text, text_width
from kiosk.selling.events import Offer
from kiosk.selling.pricing import TareSource
from kiosk.selling.product import Product
from kiosk.selling.units import Per

SMALLEST_NAME, SMALLEST_PRICE = 20, 18


@dataclass(frozen=True)
class TileContent:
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


def draw_face(painter: QPainter, widget: QWidget, box: QRect, face: TileContent) -> None:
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
        picture, *lines = split_rows(room, 1.0, *sizes, gap=2)
        lines[0].translate(0, 3)
    else:
        picture, words = split_columns(room, min(room.height(), round(room.width() * 0.38)), 1.0, gap=px(10))
        picture = centred(picture, picture.width(), round(picture.width() * 1.25))
        unit = min(1.15, room.height() / 170, words.width() / 215)
        if room.height() < 96:
            lines = split_rows(words, 1.0, 0, 24, 0)
        else:
            remark = round(28 * unit) if room.height() > 190 else 0
            lines = split_rows(
                centred(words, words.width(), px(260)),
                1.0,
                remark,
                max(24, round(36 * unit)),
                max(28, round(50 * unit)),
            )
    name, remark_line, price, total = lines
    align: Align = "centre" if is_tall else "left"
    draw_tile_picture(painter, widget, picture, face)
    glossed = f"{face.name} ({face.gloss})"
    fitted = face.gloss and fit_text(glossed, name.width() - 4, name.height(), SMALLEST_NAME, SMALLEST_NAME, True)[1]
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
        draw_text(painter, total, face.total, 44 * unit, colour, True, min_size=24)
        draw_text(painter, total, face.action, 22 * unit, theme.GREEN, True)


def draw_tile_picture(painter: QPainter, widget: QWidget, box: QRect, face: TileContent) -> None:
    radius = theme.px(widget, 12)
    draw_box(painter, box, radius, theme.TINT)
    if not (face.picture and draw_picture(painter, widget, box, face.picture, radius)):
        _draw_monogram(painter, box, face.name, radius)
    if face.badge and box.width() > 70:
        size = max(16, min(theme.px(widget, 24), box.width() // 8))
        width = min(box.width() - 8, round(text_width(face.badge, size, True)) + size + 2)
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


def _draw_prices(painter: QPainter, box: QRect, face: TileContent, size: int, is_centred: bool) -> None:
    """A usual price stands struck through before the one that holds."""
    if not face.usual_price:
        draw_text(painter, box, face.unit_price, size, theme.INK, False, "centre" if is_centred else "left")
        return
    for smaller in range(size, 15, -1):
        widths = (
            round(text_width(face.usual_price, max(16, smaller - 5))),
            round(text_width(face.unit_price, smaller, True)),
        )
        if sum(widths) + 10 <= box.width():
            break
    left = (box.width() - sum(widths) - 10) // 2 if is_centred else 0
    _, old, new = split_columns(box, max(0, left), widths[0] + 8, 1.0)
    draw_text(painter, old, face.usual_price, max(16, smaller - 5), theme.SOFT_INK)
    painter.fillRect(old.x(), old.center().y(), widths[0], 2, QColor(theme.SOFT_INK))
    draw_text(painter, new, face.unit_price, smaller, theme.RED, True)


# JOINED from kiosk/screens/shopper/tile.py:
# A product's tile. Under a finger it keeps what it shows, and a tap names exactly that.


class Tile(Touchable):
    def __init__(self, parent: QWidget, choose: Callable[[Offer], None] | None = None) -> None:
        super().__init__(parent, self._tapped)
        self.offer: Offer | None = None
        self.content = TileContent("")
        self._choose = choose
        self._waiting = False
        self._postponed: tuple[PageContext, Offer, TileContent | None] | None = None
        self.setEnabled(choose is not None)
        self.released.connect(self._catch_up, Qt.ConnectionType.QueuedConnection)  # after the click

    def present(self, context: PageContext, offer: Offer, face: TileContent | None = None) -> None:
        self._postponed = (context, offer, face) if self.isDown() else None
        if self._postponed:
            return
        self.offer = offer
        shown = face or face_of(context, offer), context.view.pending_code == offer.product.code
        if shown != (self.content, self._waiting):
            self.content, self._waiting = face, _ = shown
            was = face.usual_price and context.localizer.tr("Was {price}", price=face.usual_price)
            self.setAccessibleName(", ".join(filter(None, (face.name, face.unit_price, was, face.total, face.action))))
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        lit = self.isDown() or self._waiting
        draw_box(painter, box, theme.px(self, 18), theme.CARD, theme.GREEN if lit else theme.LINE, 5 if lit else 2)
        draw_face(painter, self, box, self.content)

    def _catch_up(self) -> None:
        if self._postponed:
            self.present(*self._postponed)

    def _tapped(self) -> None:
        if self._choose and self.offer:
            self._choose(self.offer)


def face_of(context: PageContext, offer: Offer) -> TileContent:
    localizer, product, quote = context.localizer, offer.product, offer.quote
    name, remark = localizer.names(product)
    store, kind = localizer.settings.store, context.showcase.kinds.get(product.code)
    has_own_name = localizer.language == store.language or (
        product.second_name and localizer.language == store.second_language
    )
    gloss = kind.names[localizer.language][0] if kind and not has_own_name and localizer.language in kind.names else ""
    remark = gloss or remark
    if quote and quote.tare and quote.tare_source is TareSource.PRODUCT:
        remark = localizer.tr("Tare {weight}", weight=localizer.weight(quote.tare))
    return TileContent(
        name,
        remark,
        localizer.unit_price(product),
        localizer.money(product.usual_price) if product.usual_price else "",
        localizer.money(quote.total) if quote else "",
        localizer.tr("How many?") if product.per is Per.EACH and offer.count is None else "",
        _badge(context, product),
        context.picture_of(product),
        gloss,
    )


def face_of_group(context: PageContext, offer: Offer) -> TileContent:
    """For a tile that stands for a product and its look-alikes."""
    group = look_alikes(context, offer.product.code)
    action = context.localizer.tr("{count} to choose from", count=len(group))
    face = face_of(context, context.view.offer(group[0].code))
    return replace(face, unit_price="", usual_price="", total="", action=action, badge="")


def look_alikes(context: PageContext, code: str) -> list[Product]:
    """With the product itself."""
    products = context.view.products
    return [products[each] for each in context.showcase.look_alikes.get(code, (code,)) if each in products]


def _badge(context: PageContext, product: Product) -> str:
    others = [each for each in look_alikes(context, product.code)[:9] if each.code != product.code]
    name, names = context.localizer.names(product)[0], [context.localizer.names(each)[0] for each in others]
    if name not in names:
        return distinguishing_words(name, names)
    return product.origin or context.localizer.tr("No. {code}", code=product.code)
