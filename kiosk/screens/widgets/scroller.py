"""Any number of cells, by dragging or by page buttons. Only those in sight exist."""

import time
from collections import deque
from collections.abc import Callable
from math import ceil
from typing import Generic, TypeVar

from PySide6.QtCore import QEasingCurve, QEvent, QObject, QRect, QVariantAnimation
from PySide6.QtGui import QMouseEvent, QWheelEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from kiosk.i18n import Localizer
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import place, split_columns, split_rows
from kiosk.screens.widgets.buttons import Button
from kiosk.screens.widgets.display import Panel, Text

Cell = TypeVar("Cell", bound=QWidget)

DRAG = 24  # pixels; a trembling finger moves less
GLIDE = 0.3  # seconds


class Scroller(Panel, Generic[Cell]):
    def __init__(self, parent: QWidget, make: Callable[[QWidget], Cell], width: int, height: int) -> None:
        """Cells are about `width` by `height`, and fill the room in whole rows."""
        super().__init__(parent)
        self.viewport = QWidget(self)
        self.viewport.installEventFilter(self)
        self.previous = Button(self, lambda: self.scroll_pages(-1), "up", size=0)
        self.next = Button(self, lambda: self.scroll_pages(1), "down", size=0)
        self.previous.allows_double_tap = self.next.allows_double_tap = True
        self._number = Text(self, 20, theme.SOFT_INK)
        self._make, self._wanted = make, (width, height)
        self._cells: list[Cell] = []
        self._bind: Callable[[Cell, int], object] = lambda cell, index: None
        self._count, self._rows, self._columns, self._pitch = 0, 1, 1, 1.0
        self._bound: dict[int, int] = {}  # the item that each cell shows
        self._top = 0.0  # in rows
        self._trail: deque[tuple[float, float]] = deque(maxlen=6)  # when and where the finger was
        self._dragging = False
        self._glide = QVariantAnimation(self)
        self._glide.setDuration(round(1000 * GLIDE))
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._scroll_to)

    @property
    def cells(self) -> list[Cell]:
        """Those wholly in sight, in reading order."""
        room = self.viewport.rect()
        shown = (each for each in self._cells if not each.isHidden() and room.contains(each.geometry()))
        return sorted(shown, key=lambda each: (each.y(), each.x()))

    def show_items(self, localizer: Localizer, count: int, bind: Callable[[Cell, int], object]) -> None:
        self._count, self._bind, self._bound = count, bind, {}
        self.previous.set(localizer.tr("Previous page"))
        self.next.set(localizer.tr("Next page"))
        self._scroll_to(self._top)

    def scroll_to_top(self) -> None:
        self._glide.stop()
        self._top = 0

    def scroll_pages(self, pages: int) -> None:
        self._glide.stop()
        self._scroll_to(round(self._top) + pages * self._rows)

    def arrange(self, box: QRect) -> None:
        gap, side = self.px(10), theme.touch_size(self, 68)
        if box.height() < 2 * theme.MIN_TOUCH_SIZE + gap:
            place((self.viewport, self.previous, self.next), split_columns(box, 1.0, side, side, gap=gap))
            self._number.resize(0, 0)
        else:
            room, bar = split_columns(box, 1.0, side, gap=gap)
            middle = max(gap, min(self.px(44), box.height() - 2 * theme.MIN_TOUCH_SIZE))
            place((self.viewport, self.previous, self._number, self.next), (room, *split_rows(bar, 1.0, middle, 1.0)))
        self._columns = max(1, round(self.viewport.width() / self.px(self._wanted[0])))
        height = theme.touch_size(self, self._wanted[1])
        if box.height() > 300:  # where there is room, a small screen gets fewer cells and not smaller ones
            height = max(height, self._wanted[1])
        self._rows = max(1, (box.height() + gap) // (height + gap))
        self._pitch = (box.height() + gap) / self._rows
        while len(self._cells) < (self._rows + 1) * self._columns:
            self._cells.append(cell := self._make(self.viewport))
            cell.installEventFilter(self)
            for each in cell.findChildren(QAbstractButton):
                each.installEventFilter(self)
        self._scroll_to(round(self._top))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._scroll_to(round(self._top) - round(event.angleDelta().y() / 120))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if not isinstance(event, QMouseEvent):
            return False
        now, y = time.monotonic(), event.globalPosition().y()
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            # A finger that stops the glide chooses nothing.
            self._dragging = self._glide.state() is QVariantAnimation.State.Running
            self._glide.stop()
            self._trail.clear()
            self._trail.append((now, y))
            return self._dragging or watched is self.viewport
        if self._trail and event.type() is QEvent.Type.MouseMove:
            self._dragging = self._dragging or abs(y - self._trail[-1][1]) > DRAG
            if self._dragging:
                if isinstance(watched, QAbstractButton):
                    watched.setDown(False)
                self._scroll_to(self._top - (y - self._trail[-1][1]) / self._pitch)
                self._trail.append((now, y))
        elif self._dragging and event.type() is QEvent.Type.MouseButtonRelease:
            then, there = next((each for each in self._trail if now - each[0] < 0.15), (now, y))
            flung = (there - y) / max(now - then, 0.05) * GLIDE / self._pitch
            self._glide.setStartValue(float(self._top))
            self._glide.setEndValue(float(round(self._top + flung)))
            self._glide.start()
            self._dragging = False
            self._trail.clear()
        return False

    def _scroll_to(self, top: float) -> None:
        rows, columns, gap = self._rows, self._columns, self.px(10)
        pages = max(1, ceil(self._count / (rows * columns)))
        self._top = top = min(max(0, top), (pages - 1) * rows)
        places = split_columns(
            QRect(0, 0, self.viewport.width(), round(self._pitch) - gap - 1), *[1.0] * columns, gap=gap
        )
        # By the remainder, so that an item keeps its cell while it is in sight.
        indexes = range(int(top) * columns, min(self._count, (ceil(top) + rows) * columns))
        showing = {index % len(self._cells): index for index in indexes} if self._cells else {}
        for number, cell in enumerate(self._cells):
            if (index := showing.get(number)) is not None:
                cell.setGeometry(places[index % columns].translated(0, round((index // columns - top) * self._pitch)))
                if self._bound.get(number) != index:
                    self._bind(cell, index)
                cell.show()
            elif self._dragging:
                cell.move(0, -2 * cell.height())  # hidden, it would lose the finger
            else:
                cell.hide()
        self._bound = showing
        self._number.set(
            f"{min(pages, ceil(round(top) / rows) + 1)}/{pages}" if pages > 1 and self._number.height() > 20 else ""
        )
        for button, possible in (self.previous, top > 0), (self.next, top < (pages - 1) * rows):
            button.setEnabled(possible)
            button.setVisible(pages > 1)
