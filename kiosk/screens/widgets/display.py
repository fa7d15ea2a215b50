"""The widgets that show something and cannot be tapped: panels, text, pictures and the camera's view."""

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
from kiosk.screens.widgets.images import draw_icon, draw_picture, draw_rounded, to_image
from kiosk.screens.widgets.text import Align, draw_text

PREVIEW_MILLISECONDS = 100


@contextmanager
def painting(widget: QWidget) -> Iterator[QPainter]:
    """Open a painter on a widget, with smooth edges."""
    with QPainter(widget) as painter:
        painter.setRenderHints(QPainter.RenderHint.Antialiasing | QPainter.RenderHint.SmoothPixmapTransform)
        yield painter


def draw_box(
    painter: QPainter, box: QRect, radius: int, fill: str | None, line: str | None = None, line_width: int = 2
) -> None:
    """Draw a rounded box with a fill colour, an outline colour, or both."""
    edge = line_width / 2 if line else 0
    painter.setPen(QPen(QColor(line), line_width) if line else Qt.PenStyle.NoPen)
    painter.setBrush(QColor(fill) if fill else Qt.BrushStyle.NoBrush)
    painter.drawRoundedRect(QRectF(box).adjusted(edge, edge, -edge, -edge), radius - edge, radius - edge)


class Panel(QWidget):
    """A container that places its children itself. It has a rounded background if `fill` is a colour."""

    fill: str | None = None

    def arrange(self, box: QRect) -> None:
        """Place the children. This is called whenever the size changes."""

    def px(self, size: float) -> int:
        return theme.px(self, size)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.arrange(self.rect())

    def paintEvent(self, event: QPaintEvent) -> None:
        if self.fill:
            with painting(self) as painter:
                draw_box(painter, self.rect(), self.px(20), self.fill)


class Text(QWidget):
    """Plain text that shrinks to fit, on a rounded background if `fill` is a colour."""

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
        self.text = ""
        self.colour = colour
        self._size = size
        self._bold = bold
        self._align = align
        self._fill = fill

    def set(self, text: str, colour: str | None = None) -> None:
        colour = colour or self.colour
        if text != self.text or colour != self.colour:
            self.text = text
            self.colour = colour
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
    """Shows a picture file, cropped to fill the widget, or an image from memory, whole."""

    def __init__(self, parent: QWidget | None = None, source: Path | QImage | None = None) -> None:
        super().__init__(parent)
        self.source = source

    def set(self, source: Path | QImage | None) -> None:
        if source is not self.source:
            self.source = source
            self.update()

    @property
    def image_box(self) -> QRect:
        """The part of the widget that the picture covers."""
        size = self.source.size() if isinstance(self.source, QImage) else self.size()
        return centred(self.rect(), *size.scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio).toTuple())

    def paintEvent(self, event: QPaintEvent) -> None:
        with painting(self) as painter:
            if isinstance(self.source, Path):
                draw_picture(painter, self, self.rect(), self.source, theme.px(self, 16))
            elif self.source:
                draw_rounded(painter, self.image_box, self.source, theme.px(self, 16))


class LiveView(Picture):
    """Shows the camera's newest frame while it is visible."""

    def __init__(self, parent: QWidget, newest_frame: Callable[[], Frame | None]) -> None:
        super().__init__(parent)
        self._newest_frame = newest_frame
        self._pixels: Pixels | None = None
        timer = QTimer(self, interval=PREVIEW_MILLISECONDS)
        timer.timeout.connect(self.show_newest_frame)
        timer.start()

    def show_newest_frame(self) -> None:
        frame = self._newest_frame() if self.isVisible() else None
        pixels = frame.pixels if frame else None
        if pixels is not self._pixels:
            self._pixels = pixels
            self.set(None if pixels is None else to_image(self._shrink_to_fit(pixels)))

    def _shrink_to_fit(self, pixels: Pixels) -> Pixels:
        height, width = pixels.shape[:2]
        zoom = min(1, self.width() / width, self.height() / height)
        new_width = max(1, round(width * zoom))
        new_height = max(1, round(height * zoom))
        twice_the_size = cv2.resize(pixels, (2 * new_width, 2 * new_height))  # two steps give a smoother picture
        return cast(Pixels, cv2.resize(twice_the_size, (new_width, new_height)))


class IconBadge(QWidget):
    """Shows an icon on a coloured disc."""

    def __init__(self, parent: QWidget, icon: str = "") -> None:
        super().__init__(parent)
        self._icon = icon
        self._ink = theme.GREEN
        self._fill = theme.TINT

    def set(self, icon: str, ink: str, fill: str) -> None:
        if (icon, ink, fill) != (self._icon, self._ink, self._fill):
            self._icon = icon
            self._ink = ink
            self._fill = fill
            self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        side = min(self.width(), self.height())
        disc = centred(self.rect(), side, side)
        with painting(self) as painter:
            draw_box(painter, disc, side // 2, self._fill)
            draw_icon(painter, inset(disc, side // 5), self._icon, self._ink)
