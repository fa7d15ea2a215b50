"""Widgets that only show."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast

import cv2
from PySide6.QtCore import QRect, QRectF, Qt, QTimer
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen, QResizeEvent
from PySide6.QtWidgets import QWidget

from hardware.cameras.camera import Frame
from hardware.cameras.source import Pixels
from kiosk.screens.widgets import theme
from kiosk.screens.widgets.boxes import centred, inset
from kiosk.screens.widgets.icons import draw_icon
from kiosk.screens.widgets.images import draw_picture, draw_rounded, to_image
from kiosk.screens.widgets.text import Align, draw_text

PREVIEW_MILLISECONDS = 100


@contextmanager
def painting(widget: QWidget) -> Iterator[QPainter]:
    with QPainter(widget) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        yield painter


def draw_box(
    painter: QPainter, box: QRect, radius: int, fill: str | None, line: str | None = None, line_width: int = 2
) -> None:
    edge = line_width / 2 if line else 0
    painter.setPen(QPen(QColor(line), line_width) if line else Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(box).adjusted(edge, edge, -edge, -edge), radius - edge, radius - edge)


class Panel(QWidget):
    """Places its children itself, whenever its size changes."""

    fill: str | None = None

    def arrange(self, box: QRect) -> None:
        pass

    def px(self, size: float) -> int:
        return theme.px(self, size)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange(self.rect())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.fill:
            with painting(self) as painter:
                draw_box(painter, self.rect(), self.px(20), self.fill)


class Text(QWidget):
    def __init__(
        self,
        parent: QWidget,
        size: int,
        colour: str = theme.INK,
        bold: bool = False,
        align: Align = "centre",
        fill: str | None = None,
    ) -> None:
        super().__init__(parent)
        self.text, self.colour = "", colour
        self._size, self._bold, self._align, self._fill = size, bold, align, fill

    def set(self, text: str, colour: str | None = None) -> None:
        if (text, colour or self.colour) != (self.text, self.colour):
            self.text, self.colour = text, colour or self.colour
            self.setAccessibleName(text)
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            box = inset(self.rect(), 0, self.height() // 9)  # room for descenders
            if self._fill:
                draw_box(painter, self.rect(), theme.px(self, 16), self._fill)
                box = inset(box, theme.px(self, 18), 0)
            draw_text(painter, box, self.text, theme.px(self, self._size), self.colour, self._bold, self._align)


class Picture(QWidget):
    """A file, or an image shown whole."""

    def __init__(self, parent: QWidget | None = None, shown: Path | QImage | None = None) -> None:
        super().__init__(parent)
        self.source = shown

    def set(self, shown: Path | QImage | None) -> None:
        if shown is not self.source:
            self.source = shown
            self.update()

    @property
    def image_box(self) -> QRect:
        size = self.source.size() if isinstance(self.source, QImage) else self.size()
        return centred(self.rect(), *size.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio).toTuple())

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            if isinstance(self.source, Path):
                draw_picture(painter, self, self.rect(), self.source, theme.px(self, 16))
            elif self.source:
                draw_rounded(painter, self.image_box, self.source, theme.px(self, 16))


class LiveView(Picture):
    def __init__(self, parent: QWidget, newest_frame: Callable[[], Frame | None]) -> None:
        super().__init__(parent)
        self._newest_frame = newest_frame
        self._pixels: Pixels | None = None
        timer = QTimer(self, interval=PREVIEW_MILLISECONDS)
        timer.timeout.connect(self.show_newest_frame)
        timer.start()

    def show_newest_frame(self) -> None:
        frame = self._newest_frame() if self.isVisible() else None
        if (pixels := frame.pixels if frame else None) is not self._pixels:
            self._pixels = pixels
            self.set(None if pixels is None else to_image(self._reduced(pixels)))

    def _reduced(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        zoom = min(1, self.width() / width, self.height() / height)
        size = max(1, round(width * zoom)), max(1, round(height * zoom))
        return cast(
            Pixels, cv2.resize(cv2.resize(pixels, (2 * size[0], 2 * size[1])), size)
        )  # in two steps, to be smooth


class IconBadge(QWidget):
    """An icon on a disc."""

    def __init__(self, parent: QWidget, icon: str = "") -> None:
        super().__init__(parent)
        self._look = icon, theme.GREEN, theme.TINT

    def set(self, icon: str, ink: str, fill: str) -> None:
        if (icon, ink, fill) != self._look:
            self._look = icon, ink, fill
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        icon, ink, fill = self._look
        side = min(self.width(), self.height())
        with painting(self) as painter:
            draw_box(painter, disc := centred(self.rect(), side, side), side // 2, fill)
            draw_icon(painter, inset(disc, side // 5), icon, ink)
