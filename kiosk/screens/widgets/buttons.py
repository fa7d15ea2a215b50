"""The widgets that can be tapped: their base class, the button, and the keyboard."""

import time
from collections.abc import Callable, Sequence
from enum import Enum
from functools import partial
from typing import ClassVar, NamedTuple

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from kiosk.i18n import Localizer
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset, split_columns, split_rows
from kiosk.screens.widgets.display import Panel, draw_box, painting
from kiosk.screens.widgets.images import draw_icon
from kiosk.screens.widgets.text import LINE_HEIGHT, MIN_FONT_SIZE, draw_text, fit_text

REACTION_TIME = 0.5  # seconds; nobody sees a new thing and taps it sooner
SAME_SPOT_DISTANCE = 40  # pixels
PRESSED_DARKNESS = 116  # percent

CARET = "\u2006▏"
ERASE = "\b"
SHIFT = "\x0e"
_KEY_ICONS = {ERASE: "erase", SHIFT: "shift", " ": "space"}


class _Tap(NamedTuple):
    time: float
    spot: QPoint  # on the display
    widget_id: int


class Touchable(QAbstractButton):
    """The base of everything that can be tapped. A subclass draws itself in `paint`.

    It ignores a touch that cannot have been meant for it: the second half of a double tap, and one that comes just
    after its meaning has changed.
    """

    are_blocked: ClassVar[bool] = False  # all of them, while a job runs
    allows_double_tap = False  # true where a quick second tap is meant, as on a key
    _last_tap: ClassVar[_Tap] = _Tap(0, QPoint(), 0)  # on any of them

    def __init__(self, parent: QWidget, on_tap: Callable[[], object]) -> None:
        super().__init__(parent)
        self._changed_at = 0.0
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: on_tap())

    @staticmethod
    def forget_last_tap() -> None:
        """Keep the next tap from counting as a double tap."""
        off_screen = QPoint(-SAME_SPOT_DISTANCE, -SAME_SPOT_DISTANCE)
        Touchable._last_tap = _Tap(Touchable._last_tap.time, off_screen, 0)

    @staticmethod
    def last_tap_time() -> float:
        return Touchable._last_tap.time

    def mark_changed(self) -> None:
        """Ignore touches for a moment, as a finger may be on its way to what the widget meant before."""
        self._changed_at = time.monotonic()

    def accepts_touch(self, spot: QPoint | None = None) -> bool:
        """Return whether a touch at this spot of the display would count now. By default it is the widget's middle."""
        now = time.monotonic()
        if Touchable.are_blocked or now - self._changed_at <= REACTION_TIME:
            return False
        last_tap = Touchable._last_tap
        if self.allows_double_tap and last_tap.widget_id == id(self):
            return True
        spot = spot or self.mapToGlobal(self.rect().center())
        is_same_spot = (spot - last_tap.spot).manhattanLength() < SAME_SPOT_DISTANCE
        return not (is_same_spot and now - last_tap.time < REACTION_TIME)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.accepts_touch(event.globalPosition().toPoint()):
            super().mousePressEvent(event)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        if self.isDown():  # a finger that has slid off, or was ignored, cannot press it again by moving
            super().mouseMoveEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if self.isDown():
            Touchable._last_tap = _Tap(time.monotonic(), event.globalPosition().toPoint(), id(self))
        super().mouseReleaseEvent(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        event.ignore()  # `Screen` handles all keys

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            self.paint(painter, self.rect())
            if self.hasFocus():
                ring_width = max(5, theme.px(self, 6))
                draw_box(painter, self.rect(), theme.px(self, 16), fill=None, line=theme.FOCUS, line_width=ring_width)

    def paint(self, painter: QPainter, box: QRect) -> None:
        raise NotImplementedError


class ButtonStyle(Enum):
    """A button's colours: those of its fill, its outline and its caption."""

    PLAIN = theme.CARD, theme.LINE, theme.INK
    PRIMARY = theme.GREEN, theme.GREEN, theme.CARD
    SELECTED = theme.PALE_GREEN, theme.GREEN, theme.DEEP_GREEN
    WARNING = theme.AMBER, "#d9a521", theme.DEEP_AMBER
    DANGER = theme.CARD, theme.LINE, theme.RED
    ALARM = theme.PALE_RED, theme.RED, theme.RED
    QUIET = None, None, theme.SOFT_INK
    DISABLED = theme.PAPER, theme.LINE, theme.FAINT_INK


class Button(Touchable):
    """A button with a caption, an icon or both.

    A font `size` of 0 shows the icon alone, and the caption is then only the accessible name. A `stacked` button has
    its icon above the caption, and not beside it.
    """

    def __init__(
        self,
        parent: QWidget,
        on_tap: Callable[[], object],
        icon: str = "",
        style: ButtonStyle = ButtonStyle.PLAIN,
        size: int = 26,
        stacked: bool = False,
    ) -> None:
        super().__init__(parent, on_tap)
        self.caption = ""
        self.button_style = style
        self._icon = icon
        self._size = size
        self._stacked = stacked

    def set(self, caption: str, style: ButtonStyle | None = None, icon: str | None = None) -> None:
        """Change the caption, and the style and the icon if they are given."""
        style = style or self.button_style
        icon = self._icon if icon is None else icon
        if (caption, style, icon) != (self.caption, self.button_style, self._icon):
            self.caption = caption
            self.button_style = style
            self._icon = icon
            self.setAccessibleName(caption)
            self.update()

    def paint(self, painter: QPainter, box: QRect) -> None:
        style = self.button_style if self.isEnabled() else ButtonStyle.DISABLED
        fill, line, ink = style.value
        if self.isDown():
            fill = QColor(fill or theme.PAPER).darker(PRESSED_DARKNESS).name()
        draw_box(painter, box, theme.px(self, 16), fill, line)
        font_size = max(MIN_FONT_SIZE, theme.px(self, self._size))
        icon_side = max(26, theme.px(self, 32))
        if not self._size:
            draw_icon(painter, centred(box, icon_side, icon_side), self._icon, ink)
        elif self._icon and self._stacked:
            self._paint_stacked(painter, inset(box, 4, 3), font_size, icon_side, ink)
        else:
            self._paint_in_line(painter, inset(box, theme.px(self, 10), 4), font_size, icon_side, ink)

    def _paint_stacked(self, painter: QPainter, room: QRect, font_size: int, icon_side: int, ink: str) -> None:
        max_height = room.height() - icon_side
        font_size, lines = fit_text(self.caption, room.width(), max_height, font_size, MIN_FONT_SIZE, bold=True)
        caption_height = round(len(lines) * font_size * LINE_HEIGHT)
        content = centred(room, room.width(), icon_side + caption_height + 2)
        icon_box, caption_box = split_rows(content, 1.0, caption_height, gap=2)
        draw_icon(painter, icon_box, self._icon, ink)
        draw_text(painter, caption_box, self.caption, font_size, ink, bold=True, align="centre")

    def _paint_in_line(self, painter: QPainter, room: QRect, font_size: int, icon_side: int, ink: str) -> None:
        caption_box = room
        if self._icon:
            gap = theme.px(self, 10)
            max_width = room.width() - icon_side - gap
            _size, lines = fit_text(self.caption, max_width, room.height(), font_size, MIN_FONT_SIZE, bold=True)
            caption_width = max(round(width) for _line, width in lines) + font_size // 3
            content = centred(room, icon_side + gap + caption_width, room.height())
            icon_box, caption_box = split_columns(content, icon_side, 1.0, gap=gap)
            draw_icon(painter, icon_box, self._icon, ink)
        draw_text(painter, caption_box, self.caption, font_size, ink, bold=True, align="centre")


class Keyboard(Panel):
    """A keyboard on the screen, which calls `on_character` at each tap."""

    def __init__(self, parent: QWidget, on_character: Callable[[str], object], size: int = 34) -> None:
        super().__init__(parent)
        self.keys: dict[str, Button] = {}  # by character; those that the layout lacks are hidden
        self._on_character = on_character
        self._size = size
        self._rows: Sequence[str] = ()

    def set(self, rows: Sequence[str]) -> None:
        """Show a layout. Each character of a row is a key, and one that is repeated is that much larger."""
        if rows == self._rows:
            return
        self._rows = rows
        characters = "".join(rows)
        for character in sorted(set(characters) - self.keys.keys()):
            self.keys[character] = self._make_key(character)
        for character, key in self.keys.items():
            key.setVisible(character in characters)
        self.arrange(self.rect())

    def translate(self, localizer: Localizer) -> None:
        """Set the accessible names of the keys that show an icon."""
        names = {ERASE: localizer.tr("Erase"), SHIFT: localizer.tr("Shift"), " ": localizer.tr("Space")}
        for character, name in names.items():
            if character in self.keys:
                self.keys[character].set(name)

    def arrange(self, box: QRect) -> None:
        is_cramped = box.height() < 72 * len(self._rows)
        gap = 4 if is_cramped else max(4, self.px(8))
        max_keys = max(map(len, self._rows), default=1)
        boxes: dict[str, QRect] = {}
        for row, row_box in zip(self._rows, split_rows(box, *[1.0] * len(self._rows), gap=gap), strict=True):
            margin = (box.width() + gap) * (max_keys - len(row)) // max_keys // 2  # centres a shorter row
            cells = split_columns(inset(row_box, margin, 0), *[1.0] * len(row), gap=gap)
            for character, cell in zip(row, cells, strict=True):
                boxes[character] = boxes.get(character, cell).united(cell)
        for character, key_box in boxes.items():
            self.keys[character].setGeometry(key_box)

    def _make_key(self, character: str) -> Button:
        icon = _KEY_ICONS.get(character, "")
        key = Button(self, partial(self._on_character, character), icon, size=0 if icon else self._size)
        key.allows_double_tap = True
        key.set(character)
        return key
