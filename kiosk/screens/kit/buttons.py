"""A button with a caption, an icon or both; and rows of keys."""

from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial

from PySide6.QtCore import QRect
from PySide6.QtGui import QColor, QPainter
from PySide6.QtWidgets import QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.boxes import across, centred, down, inset, place
from kiosk.screens.kit.icons import draw_icon
from kiosk.screens.kit.lettering import SMALLEST, draw_text, fit
from kiosk.screens.kit.touch import Touchable
from kiosk.screens.kit.widgets import Panel, draw_box
from kiosk.wording import Wording

CARET = "\u2006▏"
ERASE, SHIFT = "\b", "\x0e"


class Look(Enum):
    """Fill, line and ink."""

    PLAIN = theme.CARD, theme.LINE, theme.INK
    MAIN = theme.GREEN, theme.GREEN, theme.CARD
    CHOSEN = theme.PALE_GREEN, theme.GREEN, theme.DEEP_GREEN
    HINT = theme.AMBER, "#d9a521", theme.DEEP_AMBER
    DANGER = theme.CARD, theme.LINE, theme.RED
    ALARM = theme.PALE_RED, theme.RED, theme.RED
    QUIET = None, None, theme.SOFT_INK
    OFF = theme.PAPER, theme.LINE, theme.FAINT_INK


class Button(Touchable):
    def __init__(
        self,
        parent: QWidget,
        tapped: Callable[[], object],
        icon: str = "",
        look: Look = Look.PLAIN,
        size: int = 26,
        stacked: bool = False,
    ) -> None:
        """A `size` of 0 shows the icon alone; the caption is then only its accessible name."""
        super().__init__(parent, tapped)
        self.caption, self.look = "", look
        self._icon, self._size, self._stacked = icon, size, stacked

    def set(self, caption: str, look: Look | None = None, icon: str | None = None) -> None:
        wanted = caption, look or self.look, self._icon if icon is None else icon
        if wanted != (self.caption, self.look, self._icon):
            self.caption, self.look, self._icon = wanted
            self.setAccessibleName(caption)
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        fill, line, ink = (self.look if self.isEnabled() else Look.OFF).value
        if self.isDown():
            fill = QColor(fill or theme.PAPER).darker(116).name()
        px = partial(theme.px, self)
        draw_box(painter, box, px(16), fill, line)
        size, side = max(SMALLEST, px(self._size)), max(26, px(32))
        if not self._size:
            draw_icon(painter, centred(box, side, side), self._icon, ink)
        elif self._icon and self._stacked:
            room = inset(box, 4, 3)
            size, lines = fit(self.caption, room.width(), room.height() - side, size, SMALLEST, True)
            height = round(len(lines) * size * 1.2)
            picture, words = down(centred(room, room.width(), side + height + 2), 1.0, height, gap=2)
            draw_icon(painter, picture, self._icon, ink)
            draw_text(painter, words, self.caption, size, ink, True, "centre")
        else:
            room, side = inset(box, px(10), 4), side * bool(self._icon)
            if side:
                lines = fit(self.caption, room.width() - side - px(10), room.height(), size, SMALLEST, True)[1]
                width = max(round(width) for _, width in lines) + size // 3
                picture, room = across(centred(room, side + px(10) + width, room.height()), side, 1.0, gap=px(10))
                draw_icon(painter, picture, self._icon, ink)
            draw_text(painter, room, self.caption, size, ink, True, "centre")


class Keys(Panel):
    """Each character of a row is a key. One that stands several times is that much larger."""

    def __init__(self, parent: QWidget, typed: Callable[[str], object], size: int = 34) -> None:
        super().__init__(parent)
        self.keys: dict[str, Button] = {}
        self._typed, self._size = typed, size
        self._rows: Sequence[str] = ()

    def set(self, rows: Sequence[str]) -> None:
        if rows == self._rows:
            return
        self._rows, wanted = rows, "".join(rows)
        for key in sorted(set(wanted) - self.keys.keys()):
            icon = {ERASE: "erase", SHIFT: "shift", " ": "space"}.get(key, "")
            button = self.keys[key] = Button(self, partial(self._typed, key), icon, size=0 if icon else self._size)
            button.repeats = True
            button.set(key)
        for key, button in self.keys.items():
            button.setVisible(key in wanted)
        self.arrange(self.rect())

    def translate(self, wording: Wording) -> None:
        for key, name in (ERASE, wording.tr("Erase")), (SHIFT, wording.tr("Shift")), (" ", wording.tr("Space")):
            if key in self.keys:
                self.keys[key].set(name)

    def arrange(self, box: QRect) -> None:
        gap = 4 if box.height() < 72 * len(self._rows) else max(4, self.px(8))
        places: dict[str, QRect] = {}
        widest = max(map(len, self._rows), default=1)
        for row, line in zip(self._rows, down(box, *[1.0] * len(self._rows), gap=gap), strict=True):
            margin = (box.width() + gap) * (widest - len(row)) // widest // 2
            cells = across(inset(line, margin, 0), *[1.0] * len(row), gap=gap)
            for key, cell in zip(row, cells, strict=True):
                places[key] = places.get(key, cell).united(cell)
        place(map(self.keys.__getitem__, places), places.values())
