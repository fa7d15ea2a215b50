"""The tile of a product or of a kind: its widget, and how it is drawn."""

import re
import zlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QHideEvent, QPainter
from PySide6.QtWidgets import QWidget

from kiosk.screens.shopper.page import PageContext
from kiosk.screens.shopper.tile_content import TileContent, kind_content, offer_content
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, split_columns, split_rows
from kiosk.screens.widgets.buttons import Touchable
from kiosk.screens.widgets.display import draw_box
from kiosk.screens.widgets.images import draw_icon, draw_picture
from kiosk.screens.widgets.text import MIN_FONT_SIZE, Align, draw_text, fit_text, text_width
from kiosk.selling.events import Offer
from kiosk.selling.view import Suggestion

MIN_NAME_SIZE = 20  # pixels
MIN_PRICE_SIZE = 20
CJK_START = "\u2e80"


# --- The widget ---


class Tile(Touchable):
    """Shows one offer, or a kind that opens into several.

    It does not change under a finger, so a tap names exactly what the shopper saw. The screen presents it again after
    the release.
    """

    def __init__(
        self,
        parent: QWidget,
        choose: Callable[[Offer], None] | None = None,
        open_kind: Callable[[Suggestion], None] | None = None,
    ) -> None:
        super().__init__(parent, self._on_tap)
        self.offer: Offer | None = None  # None while it shows a kind
        self.kind: Suggestion | None = None
        self.content = TileContent("")
        self._choose = choose
        self._open_kind = open_kind
        self._is_pending = False  # its tap waits for the weight to settle
        self.setEnabled(choose is not None)

    def present(self, context: PageContext, offer: Offer, content: TileContent | None = None) -> None:
        """Show an offer, with its usual content unless another is given."""
        if self.isDown():
            return
        self.offer = offer
        self.kind = None
        is_pending = context.view.pending_code == offer.product.code
        self._show(context, content or offer_content(context, offer), is_pending)

    def present_suggestion(self, context: PageContext, suggestion: Suggestion, badge: str = "") -> None:
        """Show a suggestion's only product, or else its kind. A badge replaces the usual one."""
        if self.isDown():
            return
        if len(suggestion.products) == 1:
            offer = context.view.offer(suggestion.product.code)
            content = offer_content(context, offer)
            self.present(context, offer, replace(content, badge=badge or content.badge))
        else:
            self.offer = None
            self.kind = suggestion
            self._show(context, replace(kind_content(context, suggestion), badge=badge), is_pending=False)

    def stands_for(self, suggestion: Suggestion) -> bool:
        """Return whether a tap would do the same if the tile showed this suggestion."""
        if self.offer:
            return len(suggestion.products) == 1 and self.offer.product.has_same_terms(suggestion.product)
        return self.kind is not None and self.kind.codes == suggestion.codes

    def hideEvent(self, event: QHideEvent) -> None:
        self.setDown(False)  # the release may never reach a hidden tile, and must not choose anything

    def paint(self, painter: QPainter, box: QRect) -> None:
        radius = theme.px(self, 18)
        if self.content.opens:
            box = _draw_cards_behind(painter, self, box, radius)
        if self.isDown() or self._is_pending:
            draw_box(painter, box, radius, theme.CARD, theme.GREEN, 5)
        else:
            draw_box(painter, box, radius, theme.CARD, theme.LINE, 2)
        _draw_content(painter, self, box, self.content)

    def _show(self, context: PageContext, content: TileContent, is_pending: bool) -> None:
        if content == self.content and is_pending == self._is_pending:
            return
        self.content = content
        self._is_pending = is_pending
        old_price = context.localizer.tr("Was {price}", price=content.usual_price) if content.usual_price else ""
        texts = (content.name, content.unit_price, old_price, content.total, content.action)
        self.setAccessibleName(", ".join(text for text in texts if text))
        self.update()

    def _on_tap(self) -> None:
        if self._choose and self.offer:
            self._choose(self.offer)
        elif self._open_kind and self.kind:
            self._open_kind(self.kind)


def has_pressed_tile(page: QWidget) -> bool:
    """Return whether a finger is on one of a page's tiles."""
    return any(tile.isDown() for tile in page.findChildren(Tile))


# --- Drawing ---


@dataclass(frozen=True, kw_only=True)
class _TileLayout:
    """Where the parts of a tile go. A line that there is no room for has a height of 0."""

    is_tall: bool  # the picture is above the text, and not beside it
    scale: float  # of the font sizes
    picture: QRect
    name: QRect
    remark: QRect
    price: QRect
    total: QRect


def _draw_cards_behind(painter: QPainter, widget: QWidget, box: QRect, radius: int) -> QRect:
    """Draw the upper edges of two more cards, so that a tile looks like a stack. Return the box of the front card."""
    step = max(4, theme.px(widget, 7))
    for depth in 2, 1:
        card = box.adjusted(2 * depth * step, (2 - depth) * step, -2 * depth * step, 0)
        draw_box(painter, card, radius, theme.PALE_GREEN, theme.MID_GREEN, 2)
    return box.adjusted(0, 2 * step, 0, 0)


def _draw_content(painter: QPainter, widget: QWidget, box: QRect, content: TileContent) -> None:
    px = partial(theme.px, widget)
    room = inset(box, px(10) if box.height() > px(130) else 6)
    if box.height() > 0.74 * box.width():
        layout = _tall_layout(widget, box, room, content.has_total_line)
    else:
        layout = _wide_layout(widget, room)
    draw_tile_picture(painter, widget, layout.picture, content)
    _draw_names(painter, layout, content)
    _draw_unit_price(painter, layout, content)
    _draw_total(painter, widget, layout, content)


def _tall_layout(widget: QWidget, box: QRect, room: QRect, has_total_line: bool) -> _TileLayout:
    scale = min(theme.px(widget, 110), box.height() / 4.6, box.width() / 2.6) / 100
    name_height = max(46, round(78 * scale))
    remark_height = round(28 * scale) if scale > 0.75 else 0
    price_height = max(26, round(38 * scale))
    total_height = max(46, round(76 * scale)) if has_total_line else 0
    heights = (name_height, remark_height, price_height, total_height)
    picture, name, remark, price, total = split_rows(room, 1.0, *heights, gap=2)
    name.translate(0, 3)
    return _TileLayout(is_tall=True, scale=scale, picture=picture, name=name, remark=remark, price=price, total=total)


def _wide_layout(widget: QWidget, room: QRect) -> _TileLayout:
    picture_width = min(room.height(), round(room.width() * 0.38))
    picture, text = split_columns(room, picture_width, 1.0, gap=theme.px(widget, 10))
    picture = centred(picture, picture.width(), round(picture.width() * 1.25))
    scale = min(1.15, room.height() / 170, text.width() / 215)
    if room.height() < 96:
        name, remark, price, total = split_rows(text, 1.0, 0, 24, 0)
    else:
        remark_height = round(28 * scale) if room.height() > 190 else 0
        price_height = max(24, round(36 * scale))
        total_height = max(28, round(50 * scale))
        text = centred(text, text.width(), theme.px(widget, 260))
        name, remark, price, total = split_rows(text, 1.0, remark_height, price_height, total_height)
    return _TileLayout(is_tall=False, scale=scale, picture=picture, name=name, remark=remark, price=price, total=total)


def _draw_names(painter: QPainter, layout: _TileLayout, content: TileContent) -> None:
    """Draw the name and the remark. Without a line for the remark, the kind's name follows the name, if it fits."""
    align: Align = "centre" if layout.is_tall else "left"
    name_box = inset(layout.name, 2, 0)
    name = content.name
    if content.kind_name and not layout.remark.height():
        with_kind = f"{content.name} ({content.kind_name})"
        _size, lines = fit_text(with_kind, name_box.width(), name_box.height(), MIN_NAME_SIZE, MIN_NAME_SIZE, True)
        last_line, _width = lines[-1]
        if "…" not in last_line:
            name = with_kind
    draw_text(painter, name_box, name, 34 * layout.scale, theme.INK, bold=True, align=align, min_size=MIN_NAME_SIZE)
    if layout.remark.height():
        draw_text(painter, layout.remark, content.remark, 22 * layout.scale, theme.SOFT_INK, align=align)


def _draw_unit_price(painter: QPainter, layout: _TileLayout, content: TileContent) -> None:
    box = layout.price
    size = max(MIN_PRICE_SIZE, round(27 * layout.scale))
    if content.usual_price:
        _draw_marked_down_price(painter, box, content, size, is_centred=layout.is_tall)
        return
    if not layout.is_tall and not layout.total.height():  # the total has no line of its own, and shares this one
        total_width = draw_text(painter, box, content.total, 24, theme.GREEN, bold=True, align="right", min_size=22)
        box = box.adjusted(0, 0, -total_width - 6, 0)
    draw_text(painter, box, content.unit_price, size, theme.INK, align="centre" if layout.is_tall else "left")


def _draw_marked_down_price(
    painter: QPainter, box: QRect, content: TileContent, max_size: int, is_centred: bool
) -> None:
    """Draw the usual price struck through, and then the present one, as large as both fit."""
    for new_size in range(max_size, MIN_FONT_SIZE - 1, -1):
        old_size = max(MIN_FONT_SIZE, new_size - 5)
        old_width = round(text_width(content.usual_price, old_size))
        new_width = round(text_width(content.unit_price, new_size, bold=True))
        spare_width = box.width() - old_width - new_width - 10
        if spare_width >= 0:
            break
    margin = max(0, spare_width // 2) if is_centred else 0
    _margin, old_box, new_box = split_columns(box, margin, old_width + 8, 1.0)
    draw_text(painter, old_box, content.usual_price, old_size, theme.SOFT_INK)
    painter.fillRect(old_box.x(), old_box.center().y(), old_width, 2, QColor(theme.SOFT_INK))
    draw_text(painter, new_box, content.unit_price, new_size, theme.RED, bold=True)


def _draw_total(painter: QPainter, widget: QWidget, layout: _TileLayout, content: TileContent) -> None:
    """Draw the total, or the action that stands in its place. On a tall tile, either looks like a button."""
    colour = theme.RED if content.usual_price else theme.GREEN
    scale = layout.scale
    if layout.is_tall:
        if content.total or content.action:
            fill = colour if content.total else theme.TINT
            draw_box(painter, layout.total.adjusted(0, 3, 0, 0), theme.px(widget, 12), fill)
        box = inset(layout.total, 6, 2)
        draw_text(painter, box, content.total, 46 * scale, theme.CARD, bold=True, align="centre", min_size=26)
        if content.opens:
            box = _draw_arrow(painter, box, round(30 * scale))
            if text_width(content.action, MIN_FONT_SIZE, bold=True) <= box.width():
                box = centred(box, box.width(), round(40 * scale))  # so that it shrinks, and does not wrap
        draw_text(painter, box, content.action, 26 * scale, theme.DEEP_GREEN, bold=True, align="centre")
    elif layout.total.height():
        box = layout.total
        draw_text(painter, box, content.total, 44 * scale, colour, bold=True, min_size=24)
        if content.opens:
            box = _draw_arrow(painter, box, round(26 * scale))
        draw_text(painter, box, content.action, 22 * scale, theme.GREEN, bold=True)


def _draw_arrow(painter: QPainter, box: QRect, size: int) -> QRect:
    """Draw an arrow at the right end of a box, and return the rest of the box."""
    size = max(MIN_FONT_SIZE, size)
    rest, arrow = split_columns(box, 1.0, size)
    draw_icon(painter, centred(arrow, size, size), "next", theme.DEEP_GREEN)
    return rest


def draw_tile_picture(painter: QPainter, widget: QWidget, box: QRect, content: TileContent) -> None:
    """Draw a product's picture, or its initials if it has none, with its badge in the corner."""
    radius = theme.px(widget, 12)
    draw_box(painter, box, radius, theme.TINT)
    has_picture = content.picture and draw_picture(painter, widget, box, content.picture, radius)
    if not has_picture:
        _draw_initials(painter, box, content.name, radius)
    if content.badge and box.width() > 70:
        size = max(MIN_FONT_SIZE, min(theme.px(widget, 24), box.width() // 8))
        width = min(box.width() - 8, round(text_width(content.badge, size, bold=True)) + size + 2)
        badge = QRect(box.x() + 4, box.y() + 4, width, size * 8 // 5)
        draw_box(painter, badge, radius - 3, theme.DEEP_GREEN)
        draw_text(painter, inset(badge, 4, 2), content.badge, size, theme.CARD, bold=True, align="centre")


def _draw_initials(painter: QPainter, box: QRect, name: str, radius: int) -> None:
    """Draw a name's initials on a disc with a leaf. The name picks one of nine hues, from red to green."""
    hue = (345 + 22 * (zlib.crc32(name.encode()) % 9)) % 360
    ink = QColor.fromHsl(hue, 150, 48).name()
    side = min(box.width(), box.height())
    disc = centred(box, side * 3 // 4, side * 3 // 4)
    leaf = QRect(disc.right() - side // 5, disc.y() - side // 30, side // 4, side // 4)
    draw_box(painter, box, radius, QColor.fromHsl(hue, 130, 228).name())
    draw_box(painter, disc, disc.width() // 2, QColor.fromHsl(hue, 115, 205).name())
    draw_icon(painter, leaf, "leaf", ink)
    draw_text(painter, inset(disc, side // 12), _initials(name), side * 0.34, ink, bold=True, align="centre")


def _initials(name: str) -> str:
    """Return the first two letters of a name's first telling word, or its first Chinese character."""
    words = re.findall(r"[^\W_]+", name)
    telling_words = [word for word in words if len(word) > 3 and word.lower() != "organic"]
    word = telling_words[0] if telling_words else "".join(words)
    return word[:1] if word[:1] > CJK_START else word[:2].title()
