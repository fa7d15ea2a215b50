"""Pictures in and out of Qt."""

import time
from pathlib import Path

import numpy as np
from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QBrush, QImage, QPainter, QPixmap, QPixmapCache, QTransform
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget

from hardware.cameras.source import Pixels
from kiosk.screens.kit.boxes import centred

LOADING_A_TURN = 0.005  # seconds; a page of new pictures must not hold up a finger
CACHE_KILOBYTES = 40_000


class _Turn:
    spent = 0.0

    @classmethod
    def spend(cls, seconds: float) -> None:
        if not cls.spent:
            QTimer.singleShot(0, lambda: setattr(cls, "spent", 0.0))
        cls.spent += seconds


def draw_picture(painter: QPainter, widget: QWidget, box: QRect, path: Path, radius: int) -> bool:
    """A drawing whole, a photo to the box's edges. False if it cannot be read. It may be drawn a moment later."""
    if path.suffix == ".svg":
        side = round(min(box.width(), box.height()) * 0.9)
        box = centred(box, side, side)
    size = box.size() * widget.devicePixelRatioF()
    key, pixmap = f"{path} {size.toTuple()}", QPixmap()
    if not QPixmapCache.find(key, pixmap):
        if _Turn.spent > LOADING_A_TURN:
            QTimer.singleShot(1, widget, widget.update)
            return True
        start = time.perf_counter()
        pixmap = QPixmap.fromImage(load_image(path, size))
        _Turn.spend(time.perf_counter() - start)
        QPixmapCache.setCacheLimit(CACHE_KILOBYTES)
        QPixmapCache.insert(key, pixmap)
    if not pixmap.isNull():
        draw_rounded(painter, box, pixmap, radius)
    return not pixmap.isNull()


def draw_rounded(painter: QPainter, box: QRect, picture: QPixmap | QImage, radius: int) -> None:
    brush = QBrush(picture)
    stretch = box.width() / picture.width(), box.height() / picture.height()
    brush.setTransform(QTransform().translate(box.x(), box.y()).scale(*stretch))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    painter.drawRoundedRect(QRectF(box), radius, radius)


def load_image(path: Path, size: QSize) -> QImage:
    """A drawing, or the middle of a photo. Null if it cannot be read."""
    if path.suffix == ".svg":
        return rendered(QSvgRenderer(str(path)), size.width())
    if (photo := QImage(str(path))).isNull():
        return photo
    fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    photo = photo.scaled(size, fill, Qt.TransformationMode.SmoothTransformation)
    return photo.copy(centred(photo.rect(), size.width(), size.height()))


def rendered(drawing: QSvgRenderer, side: int) -> QImage:
    image = QImage(max(1, side), max(1, side), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        drawing.render(painter)
    return image


def rgba_pixels(path: Path, side: int) -> Pixels:
    image = load_image(path, QSize(side, side)).convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits(), np.uint8).reshape(side, side, 4)


def to_image(pixels: Pixels) -> QImage:
    height, width = pixels.shape[:2]
    return QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
