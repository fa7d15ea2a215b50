"""What can be tapped. It ignores a touch that cannot have been meant for it."""

import time
from collections.abc import Callable
from typing import ClassVar

from PySide6.QtCore import QPoint, QRect, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PySide6.QtWidgets import QAbstractButton, QWidget

from kiosk.screens.kit import theme
from kiosk.screens.kit.widgets import draw_box, painting

REACTION = 0.5  # seconds; nobody sees a new thing and taps it sooner
SAME_SPOT = 40


class Touchable(QAbstractButton):
    _last_tap: ClassVar[tuple[float, QPoint, int]] = (0, QPoint(), 0)  # when, where, and on which
    are_held: ClassVar[bool] = False  # all of them, while a job runs
    repeats = False  # a quick second tap on it is meant, as on a key

    def __init__(self, parent: QWidget, tapped: Callable[[], object]) -> None:
        super().__init__(parent)
        self._changed_at = 0.0
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(lambda: tapped())

    @staticmethod
    def forget_last_tap() -> None:
        Touchable._last_tap = Touchable._last_tap[0], QPoint(-SAME_SPOT, -SAME_SPOT), 0

    @staticmethod
    def last_tap_time() -> float:
        return Touchable._last_tap[0]

    def note_change(self) -> None:
        """It means something else now, and a finger may already be on its way."""
        self._changed_at = time.monotonic()

    def takes_touch(self, spot: QPoint | None = None) -> bool:
        """`spot` is on the display; by default, its own middle."""
        now, (tapped_at, tapped_spot, tapped) = time.monotonic(), Touchable._last_tap
        near = ((spot or self.mapToGlobal(self.rect().center())) - tapped_spot).manhattanLength() < SAME_SPOT
        is_echo = near and now - tapped_at < REACTION and not (self.repeats and tapped == id(self))
        return not (is_echo or Touchable.are_held) and now - self._changed_at > REACTION

    def mousePressEvent(self, event: QMouseEvent) -> None:
        if self.takes_touch(event.globalPosition().toPoint()):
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
