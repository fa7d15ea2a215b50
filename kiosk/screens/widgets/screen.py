"""The base class of the shopper's screen and the staff's."""

from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from kiosk.screens.widgets import theme
from kiosk.screens.widgets.buttons import ERASE, Touchable
from kiosk.screens.widgets.display import Panel
from kiosk.screens.widgets.scroller import Scroller

Key = Qt.Key

_ARROW_DIRECTIONS = {
    Key.Key_Left: QPoint(-1, 0),
    Key.Key_Right: QPoint(1, 0),
    Key.Key_Up: QPoint(0, -1),
    Key.Key_Down: QPoint(0, 1),
}
SIDEWAYS_PENALTY = 5  # an arrow prefers a widget in line with it to a nearer one at the side


class Screen(Panel):
    """A whole screen. It sets the zoom for its widgets, and lets a keyboard reach all that a finger can."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.resize(theme.DESIGN_WIDTH, theme.DESIGN_HEIGHT)

    @property
    def page(self) -> QWidget:
        """The page that is shown now."""
        raise NotImplementedError

    def on_character(self, character: str) -> None:
        """Handle a printable character, or `ERASE`."""
        raise NotImplementedError

    def on_enter(self) -> bool:
        """Handle Enter while no widget has the focus. Return False if the page has no main button."""
        raise NotImplementedError

    def go_back(self) -> None:
        """Handle Escape."""
        raise NotImplementedError

    def touchables(self) -> list[Touchable]:
        """Return the widgets that can be tapped now, in reading order, but with those above the page last."""
        page_top = self.page.y()

        def order(widget: Touchable) -> tuple[bool, int, int]:
            box = self._box_of(widget)
            return box.y() < page_top, box.y(), box.x()

        return sorted(filter(_can_be_tapped, self.findChildren(Touchable)), key=order)

    def resizeEvent(self, event: QResizeEvent) -> None:
        theme.set_zoom(self)
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.PAPER))

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Keep Qt from moving the focus out of the screen, or to another button when the focused one goes away."""
        self.setFocus()
        return True

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QKeyEvent.Type.KeyPress:
            self.keyPressEvent(event)  # Qt would not pass Tab on
            return event.isAccepted()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key = Key(event.key())
        text = event.text()
        focused = next((widget for widget in self.findChildren(Touchable) if widget.hasFocus()), None)
        if key in (Key.Key_Return, Key.Key_Enter) or (key is Key.Key_Space and focused):
            if event.isAutoRepeat():
                return
            if focused:
                focused.click()
            elif not self.on_enter():
                self._move_focus(None, Key.Key_Tab)
        elif key in _ARROW_DIRECTIONS or key in (Key.Key_Tab, Key.Key_Backtab):
            self._move_focus(focused, key)
        elif key in (Key.Key_PageUp, Key.Key_PageDown):
            for scroller in self.page.findChildren(Scroller):
                scroller.scroll_pages(1 if key is Key.Key_PageDown else -1)
        elif key is Key.Key_Escape:
            self.go_back()
        elif key is Key.Key_Backspace or (text and text.isprintable()):
            self.setFocus()
            self.on_character(ERASE if key is Key.Key_Backspace else text)
        else:
            event.ignore()

    def _move_focus(self, focused: Touchable | None, key: Key) -> None:
        targets = self.touchables()
        if not targets:
            return
        if focused is None or focused not in targets:
            target = targets[0]
        elif key in _ARROW_DIRECTIONS:
            target = self._find_nearest(focused, targets, _ARROW_DIRECTIONS[key])
        else:
            step = 1 if key is Key.Key_Tab else -1
            target = targets[(targets.index(focused) + step) % len(targets)]
        target.setFocus(Qt.FocusReason.TabFocusReason)

    def _find_nearest(self, start: Touchable, targets: list[Touchable], direction: QPoint) -> Touchable:
        """Return the nearest target in an arrow's direction, or `start` if there is none."""
        origin = self._box_of(start)
        distances = {start: float("inf")}
        for target in targets:
            box = self._box_of(target)
            gap_x = max(0, box.left() - origin.right(), origin.left() - box.right())
            gap_y = max(0, box.top() - origin.bottom(), origin.top() - box.bottom())
            gap_ahead = gap_x if direction.x() else gap_y
            gap_sideways = gap_y if direction.x() else gap_x
            offset = box.center() - origin.center()
            if gap_ahead and QPoint.dotProduct(offset, direction) > 0:
                tie_breaker = offset.manhattanLength() / 100
                distances[target] = gap_ahead + SIDEWAYS_PENALTY * gap_sideways + tie_breaker
        return min(distances, key=lambda target: distances[target])

    def _box_of(self, widget: QWidget) -> QRect:
        return QRect(widget.mapTo(self, QPoint()), widget.size())


def _can_be_tapped(widget: Touchable) -> bool:
    """Return whether a widget is enabled and wholly in sight."""
    parent = widget.parentWidget()
    is_usable = widget.isVisible() and widget.isEnabled()
    return is_usable and parent is not None and parent.rect().contains(widget.geometry())
