"""What can be tapped. It ignores a touch that cannot have been meant for it."""

import time
from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from typing import ClassVar

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from kiosk.i18n import Localizer
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, place, split_columns, split_rows
from kiosk.screens.widgets.display import Panel, draw_box, painting
from kiosk.screens.widgets.icons import draw_icon
from kiosk.screens.widgets.text import MIN_FONT_SIZE, draw_text, fit_text

REACTION_TIME = 0.5  # seconds; nobody sees a new thing and taps it sooner
SAME_SPOT = 40


class Touchable(QAbstractButton):
    _last_tap: ClassVar[tuple[float, QPoint, int]] = (0, QPoint(), 0)  # when, where, and on which
    are_blocked: ClassVar[bool] = False  # all of them, while a job runs
    allows_double_tap = False  # a quick second tap on it is meant, as on a key

    def __init__(self, parent: QWidget, on_tap: Callable[[], object]) -> None:
        super().__init__(parent)
        self._changed_at = 0.0
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: on_tap())

    @staticmethod
    def forget_last_tap() -> None:
        Touchable._last_tap = Touchable._last_tap[0], QPoint(-SAME_SPOT, -SAME_SPOT), 0

    @staticmethod
    def last_tap_time() -> float:
        return Touchable._last_tap[0]

    def mark_changed(self) -> None:
        """It means something else now, and a finger may already be on its way."""
        self._changed_at = time.monotonic()

    def accepts_touch(self, spot: QPoint | None = None) -> bool:
        """`spot` is on the display; by default, its own middle."""
        now, (tapped_at, tapped_spot, tapped) = time.monotonic(), Touchable._last_tap
        near = ((spot or self.mapToGlobal(self.rect().center())) - tapped_spot).manhattanLength() < SAME_SPOT
        is_echo = near and now - tapped_at < REACTION_TIME and not (self.allows_double_tap and tapped == id(self))
        return not (is_echo or Touchable.are_blocked) and now - self._changed_at > REACTION_TIME

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.accepts_touch(event.globalPosition().toPoint()):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isDown():  # a finger that has slid off, or was ignored, does not come back
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.isDown():
            Touchable._last_tap = time.monotonic(), event.globalPosition().toPoint(), id(self)
        super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # the screen knows where the keys lead

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            self.paint(painter, self.rect())
            if self.hasFocus():
                draw_box(painter, self.rect(), theme.px(self, 16), None, theme.FOCUS, max(5, theme.px(self, 6)))

    def paint(self, painter: QPainter, box: QRect) -> None:
        raise NotImplementedError


# JOINED from kiosk/screens/kit/buttons.py:
# A button with a caption, an icon or both; and rows of keys.


CARET = "\u2006▏"
ERASE, SHIFT = "\b", "\x0e"


class ButtonStyle(Enum):
    """Fill, line and ink."""

    PLAIN = theme.CARD, theme.LINE, theme.INK
    PRIMARY = theme.GREEN, theme.GREEN, theme.CARD
    SELECTED = theme.PALE_GREEN, theme.GREEN, theme.DEEP_GREEN
    WARNING = theme.AMBER, "#d9a521", theme.DEEP_AMBER
    DANGER = theme.CARD, theme.LINE, theme.RED
    ALARM = theme.PALE_RED, theme.RED, theme.RED
    QUIET = None, None, theme.SOFT_INK
    DISABLED = theme.PAPER, theme.LINE, theme.FAINT_INK


class Button(Touchable):
    def __init__(
        self,
        parent: QWidget,
        on_tap: Callable[[], object],
        icon: str = "",
        style: ButtonStyle = ButtonStyle.PLAIN,
        size: int = 26,
        stacked: bool = False,
    ) -> None:
        """A `size` of 0 shows the icon alone; the caption is then only its accessible name."""
        super().__init__(parent, on_tap)
        self.caption, self.button_style = "", style
        self._icon, self._size, self._stacked = icon, size, stacked

    def set(self, caption: str, style: ButtonStyle | None = None, icon: str | None = None) -> None:
        wanted = caption, style or self.button_style, self._icon if icon is None else icon
        if wanted != (self.caption, self.button_style, self._icon):
            self.caption, self.button_style, self._icon = wanted
            self.setAccessibleName(caption)
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        fill, line, ink = (self.button_style if self.isEnabled() else ButtonStyle.DISABLED).value
        if self.isDown():
            fill = QColor(fill or theme.PAPER).darker(116).name()
        px = partial(theme.px, self)
        draw_box(painter, box, px(16), fill, line)
        size, side = max(MIN_FONT_SIZE, px(self._size)), max(26, px(32))
        if not self._size:
            draw_icon(painter, centred(box, side, side), self._icon, ink)
        elif self._icon and self._stacked:
            room = inset(box, 4, 3)
            size, lines = fit_text(self.caption, room.width(), room.height() - side, size, MIN_FONT_SIZE, True)
            height = round(len(lines) * size * 1.2)
            picture, words = split_rows(centred(room, room.width(), side + height + 2), 1.0, height, gap=2)
            draw_icon(painter, picture, self._icon, ink)
            draw_text(painter, words, self.caption, size, ink, True, "centre")
        else:
            room, side = inset(box, px(10), 4), side * bool(self._icon)
            if side:
                lines = fit_text(self.caption, room.width() - side - px(10), room.height(), size, MIN_FONT_SIZE, True)[
                    1
                ]
                width = max(round(width) for _, width in lines) + size // 3
                picture, room = split_columns(
                    centred(room, side + px(10) + width, room.height()), side, 1.0, gap=px(10)
                )
                draw_icon(painter, picture, self._icon, ink)
            draw_text(painter, room, self.caption, size, ink, True, "centre")


class Keyboard(Panel):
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
            button.allows_double_tap = True
            button.set(key)
        for key, button in self.keys.items():
            button.setVisible(key in wanted)
        self.arrange(self.rect())

    def translate(self, localizer: Localizer) -> None:
        for key, name in (ERASE, localizer.tr("Erase")), (SHIFT, localizer.tr("Shift")), (" ", localizer.tr("Space")):
            if key in self.keys:
                self.keys[key].set(name)

    def arrange(self, box: QRect) -> None:
        gap = 4 if box.height() < 72 * len(self._rows) else max(4, self.px(8))
        places: dict[str, QRect] = {}
        widest = max(map(len, self._rows), default=1)
        for row, line in zip(self._rows, split_rows(box, *[1.0] * len(self._rows), gap=gap), strict=True):
            margin = (box.width() + gap) * (widest - len(row)) // widest // 2
            cells = split_columns(inset(line, margin, 0), *[1.0] * len(row), gap=gap)
            for key, cell in zip(row, cells, strict=True):
                places[key] = places.get(key, cell).united(cell)
        place(map(self.keys.__getitem__, places), places.values())
