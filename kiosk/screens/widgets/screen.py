"""A whole screen: it sets the zoom, and lets the keys reach all that a finger can."""

from PySide6.QtCore import QEvent, QPoint, QRect, Qt
from PySide6.QtGui import QColor, QKeyEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QWidget

from kiosk.screens.widgets import theme
from kiosk.screens.widgets.buttons import ERASE, Touchable
from kiosk.screens.widgets.display import Panel
from kiosk.screens.widgets.scroller import Scroller

Key = Qt.Key
_ARROWS = {Key.Key_Left: (-1, 0), Key.Key_Right: (1, 0), Key.Key_Up: (0, -1), Key.Key_Down: (0, 1)}


class Screen(Panel):
    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.setFocusPolicy(Qt.FocusPolicy.ClickFocus)
        self.resize(theme.DESIGN_WIDTH, theme.DESIGN_HEIGHT)

    @property
    def page(self) -> QWidget:
        raise NotImplementedError

    def on_character(self, character: str) -> None:
        raise NotImplementedError

    def on_enter(self) -> bool:
        """Enter, with nothing in focus. False if the page has no main button."""
        raise NotImplementedError

    def go_back(self) -> None:
        raise NotImplementedError

    def touchables(self) -> list[Touchable]:
        """Those that can be tapped now: the page's first, in reading order."""
        usable = (each for each in self.findChildren(Touchable) if each.isVisible() and each.isEnabled())
        whole = (each for each in usable if (parent := each.parentWidget()) and parent.rect().contains(each.geometry()))
        page_top = self.page.y()
        return sorted(whole, key=lambda each: ((spot := self._corner(each)).y() < page_top, spot.y(), spot.x()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        theme.set_zoom(self)
        super().resizeEvent(event)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(event.rect(), QColor(theme.PAPER))

    def focusNextPrevChild(self, forwards: bool) -> bool:
        """Never out of the screen; and never by itself, when the button in focus goes away."""
        self.setFocus()
        return True

    def event(self, event: QEvent) -> bool:
        if isinstance(event, QKeyEvent) and event.type() is QKeyEvent.Type.KeyPress:
            self.keyPressEvent(event)  # Tab too
            return event.isAccepted()
        return super().event(event)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, text = Key(event.key()), event.text()
        focused = next((each for each in self.findChildren(Touchable) if each.hasFocus()), None)
        if key in (Key.Key_Return, Key.Key_Enter) or (key is Key.Key_Space and focused):
            if event.isAutoRepeat():
                return
            if focused:
                focused.click()
            elif not self.on_enter():
                self._move_focus(None, Key.Key_Tab)
        elif key in _ARROWS or key in (Key.Key_Tab, Key.Key_Backtab):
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
        if not (targets := self.touchables()):
            return
        if focused not in targets or focused is None:
            target = targets[0]
        elif key in _ARROWS:
            target = self._nearest(focused, targets, *_ARROWS[key])
        else:
            target = targets[(targets.index(focused) + (1 if key is Key.Key_Tab else -1)) % len(targets)]
        target.setFocus(Qt.FocusReason.TabFocusReason)

    def _nearest(self, start: Touchable, targets: list[Touchable], right: int, lower: int) -> Touchable:
        origin, distances = QRect(self._corner(start), start.size()), {start: float("inf")}
        for each in targets:
            box = QRect(self._corner(each), each.size())
            beside = max(0, box.left() - origin.right(), origin.left() - box.right())
            apart = max(0, box.top() - origin.bottom(), origin.top() - box.bottom())
            way = box.center() - origin.center()
            if (beside if right else apart) and way.x() * right + way.y() * lower > 0:
                along, aside = (beside, apart) if right else (apart, beside)
                distances[each] = along + 5 * aside + way.manhattanLength() / 100
        return min(distances, key=lambda each: distances[each])

    def _corner(self, widget: QWidget) -> QPoint:
        return widget.mapTo(self, QPoint())
