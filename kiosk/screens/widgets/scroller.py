"""A scrolling grid for touch screens."""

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

MIN_DRAG_DISTANCE = 24  # pixels; a trembling finger moves less
GLIDE_SECONDS = 0.3
SPEED_WINDOW_SECONDS = 0.15  # a flick's speed is measured over its end
MIN_FLICK_SECONDS = 0.05
WHEEL_NOTCH = 120  # in Qt's units
MIN_ROOMY_HEIGHT = 300  # pixels


class Scroller(Panel, Generic[Cell]):
    """A grid of any number of items, scrolled by dragging or by page buttons.

    There are cells only for the items in sight. They are made by `make_cell`, and used again as the grid scrolls. They
    are about `cell_width` by `cell_height`, and fill the room in whole rows.
    """

    def __init__(
        self, parent: QWidget, make_cell: Callable[[QWidget], Cell], cell_width: int, cell_height: int
    ) -> None:
        super().__init__(parent)
        self.viewport = QWidget(self)
        self.viewport.installEventFilter(self)
        self.previous = Button(self, lambda: self.scroll_pages(-1), "up", size=0)
        self.next = Button(self, lambda: self.scroll_pages(1), "down", size=0)
        self.previous.allows_double_tap = True
        self.next.allows_double_tap = True
        self._page_number = Text(self, 20, theme.SOFT_INK)
        self._make_cell = make_cell
        self._cell_width = cell_width
        self._cell_height = cell_height
        self._cells: list[Cell] = []
        self._bind: Callable[[Cell, int], object] = lambda cell, index: None
        self._item_by_cell: dict[int, int] = {}  # both by index
        self._item_count = 0
        self._rows = 1  # in sight
        self._columns = 1
        self._row_pitch = 1.0  # pixels
        self._top_row = 0.0
        self._drag_trail: deque[tuple[float, float]] = deque(maxlen=6)  # the finger's last times and heights
        self._is_dragging = False
        self._glide = QVariantAnimation(self)
        self._glide.setDuration(round(1000 * GLIDE_SECONDS))
        self._glide.setEasingCurve(QEasingCurve.Type.OutCubic)
        self._glide.valueChanged.connect(self._scroll_to)

    @property
    def cells(self) -> list[Cell]:
        """The cells that are wholly in sight, in reading order."""
        room = self.viewport.rect()
        shown = [cell for cell in self._cells if not cell.isHidden() and room.contains(cell.geometry())]
        return sorted(shown, key=lambda cell: (cell.y(), cell.x()))

    def show_items(self, localizer: Localizer, count: int, bind: Callable[[Cell, int], object]) -> None:
        """Show `count` items. `bind` is called with a cell and an item's index whenever the item comes into sight."""
        self._item_count = count
        self._bind = bind
        self._item_by_cell = {}
        self.previous.set(localizer.tr("Previous page"))
        self.next.set(localizer.tr("Next page"))
        self._scroll_to(self._top_row)

    def set_cell_size(self, width: int, height: int) -> None:
        self._cell_width = width
        self._cell_height = height
        self.arrange(self.rect())

    def scroll_to_top(self) -> None:
        """Make the next `show_items` start at the first item."""
        self._glide.stop()
        self._top_row = 0

    def scroll_pages(self, pages: int) -> None:
        self._glide.stop()
        self._scroll_to(round(self._top_row) + pages * self._rows)

    def arrange(self, box: QRect) -> None:
        gap = self.px(10)
        self._place_buttons(box, gap)
        self._columns = max(1, round(self.viewport.width() / self.px(self._cell_width)))
        cell_height = theme.touch_size(self, self._cell_height)
        if box.height() > MIN_ROOMY_HEIGHT:  # a small screen then gets fewer cells, and not smaller ones
            cell_height = max(cell_height, self._cell_height)
        self._rows = max(1, (box.height() + gap) // (cell_height + gap))
        self._row_pitch = (box.height() + gap) / self._rows
        while len(self._cells) < (self._rows + 1) * self._columns:  # one more row shows during a drag
            self._add_cell()
        self._scroll_to(round(self._top_row))

    def wheelEvent(self, event: QWheelEvent) -> None:
        self._scroll_to(round(self._top_row) - round(event.angleDelta().y() / WHEEL_NOTCH))

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Turn a finger that moves over the cells into scrolling."""
        if not isinstance(event, QMouseEvent):
            return False
        y = event.globalPosition().y()
        if event.type() in (QEvent.Type.MouseButtonPress, QEvent.Type.MouseButtonDblClick):
            self._on_press(y)
            return self._is_dragging or watched is self.viewport
        if self._drag_trail and event.type() is QEvent.Type.MouseMove:
            self._on_move(watched, y)
        elif self._is_dragging and event.type() is QEvent.Type.MouseButtonRelease:
            self._start_glide(y)
        return False

    def _place_buttons(self, box: QRect, gap: int) -> None:
        side = theme.touch_size(self, 68)
        if box.height() < 2 * theme.MIN_TOUCH_SIZE + gap:  # too low for one above the other
            place((self.viewport, self.previous, self.next), split_columns(box, 1.0, side, side, gap=gap))
            self._page_number.resize(0, 0)
        else:
            room, bar = split_columns(box, 1.0, side, gap=gap)
            number_height = max(gap, min(self.px(44), box.height() - 2 * theme.MIN_TOUCH_SIZE))
            self.viewport.setGeometry(room)
            place((self.previous, self._page_number, self.next), split_rows(bar, 1.0, number_height, 1.0))

    def _add_cell(self) -> None:
        cell = self._make_cell(self.viewport)
        self._cells.append(cell)
        cell.installEventFilter(self)
        for button in cell.findChildren(QAbstractButton):
            button.installEventFilter(self)

    def _on_press(self, y: float) -> None:
        # A finger that stops a glide must not choose anything, so it counts as dragging already.
        self._is_dragging = self._glide.state() is QVariantAnimation.State.Running
        self._glide.stop()
        self._drag_trail.clear()
        self._drag_trail.append((time.monotonic(), y))

    def _on_move(self, watched: QObject, y: float) -> None:
        now = time.monotonic()
        _last_time, last_y = self._drag_trail[-1]
        if abs(y - last_y) > MIN_DRAG_DISTANCE:
            self._is_dragging = True
        if self._is_dragging:
            if isinstance(watched, QAbstractButton):
                watched.setDown(False)
            self._scroll_to(self._top_row - (y - last_y) / self._row_pitch)
            self._drag_trail.append((now, y))

    def _start_glide(self, y: float) -> None:
        """Glide on at the speed with which the finger left, and stop on a whole row."""
        now = time.monotonic()
        recent = ((when, where) for when, where in self._drag_trail if now - when < SPEED_WINDOW_SECONDS)
        start_time, start_y = next(recent, (now, y))
        speed = (start_y - y) / max(now - start_time, MIN_FLICK_SECONDS)
        self._glide.setStartValue(float(self._top_row))
        self._glide.setEndValue(float(round(self._top_row + speed * GLIDE_SECONDS / self._row_pitch)))
        self._glide.start()
        self._is_dragging = False
        self._drag_trail.clear()

    def _scroll_to(self, top_row: float) -> None:
        page_count = max(1, ceil(self._item_count / (self._rows * self._columns)))
        max_top_row = (page_count - 1) * self._rows
        self._top_row = min(max(0, top_row), max_top_row)
        self._place_cells()
        has_pages = page_count > 1
        page = min(page_count, ceil(round(self._top_row) / self._rows) + 1)
        self._page_number.set(f"{page}/{page_count}" if has_pages and self._page_number.height() > 20 else "")
        self.previous.setEnabled(self._top_row > 0)
        self.previous.setVisible(has_pages)
        self.next.setEnabled(self._top_row < max_top_row)
        self.next.setVisible(has_pages)

    def _place_cells(self) -> None:
        gap = self.px(10)
        columns = self._columns
        row_box = QRect(0, 0, self.viewport.width(), round(self._row_pitch) - gap - 1)
        column_boxes = split_columns(row_box, *[1.0] * columns, gap=gap)
        first_item = int(self._top_row) * columns
        end_item = min(self._item_count, (ceil(self._top_row) + self._rows) * columns)
        # An item's cell is found by the remainder, so that it keeps that cell while it is in sight.
        item_by_cell = {item % len(self._cells): item for item in range(first_item, end_item)} if self._cells else {}
        for cell_index, cell in enumerate(self._cells):
            item = item_by_cell.get(cell_index)
            if item is not None:
                row, column = divmod(item, columns)
                cell.setGeometry(column_boxes[column].translated(0, round((row - self._top_row) * self._row_pitch)))
                if self._item_by_cell.get(cell_index) != item:
                    self._bind(cell, item)
                cell.show()
            elif self._is_dragging:
                cell.move(0, -2 * cell.height())  # a hidden cell would lose the finger
            else:
                cell.hide()
        self._item_by_cell = item_by_cell
