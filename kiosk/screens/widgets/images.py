"""Pictures in and out of Qt."""

from pathlib import Path

import numpy as np
from PySide6.QtCore import QRect, QRectF, QSize, Qt, QTimer
from PySide6.QtGui import QBrush, QImage, QImageReader, QPainter, QPixmap, QPixmapCache, QTransform
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtWidgets import QWidget
from shiboken6 import isValid

from hardware.cameras.source import Pixels
from kiosk.screens.widgets.boxes import centred

CACHE_KILOBYTES = 40_000
MAX_PIXELS = 65_000_000
MAX_FULL_SIZE_PIXELS = 4_000_000  # a larger photo is reduced while it is read

# A drawing can take 20 ms, so each picture gets a turn of the event loop to itself. By key: what to load, and for whom.
_wanted: dict[str, tuple[Path, QSize, list[QWidget]]] = {}
_unreadable: set[str] = set()


def is_loading_pictures() -> bool:
    return bool(_wanted)


def _load_next() -> None:
    path, size, widgets = _wanted.pop(key := next(iter(_wanted)))
    if _wanted:
        QTimer.singleShot(1, _load_next)
    if waiting := [each for each in widgets if isValid(each) and each.isVisible()]:
        QPixmapCache.setCacheLimit(CACHE_KILOBYTES)
        if (image := load_image(path, size)).isNull() or not QPixmapCache.insert(key, QPixmap.fromImage(image)):
            _unreadable.add(key)
        for widget in waiting:
            widget.update()


def draw_picture(painter: QPainter, widget: QWidget, box: QRect, path: Path, radius: int) -> bool:
    """A drawing whole, a photo to the box's edges. False if it cannot be read. It may be drawn a moment later."""
    if path.suffix == ".svg":
        side = round(min(box.width(), box.height()) * 0.9)
        box = centred(box, side, side)
    size = box.size() * widget.devicePixelRatioF()
    key = f"{path} {size.toTuple()} {_modified(path)}"  # a file that is mended is read again
    pixmap = QPixmap()
    if QPixmapCache.find(key, pixmap):
        draw_rounded(painter, box, pixmap, radius)
    elif key not in _unreadable:
        if not _wanted:
            QTimer.singleShot(0, _load_next)
        _wanted.setdefault(key, (path, size, []))[2].append(widget)
    return key not in _unreadable


def _modified(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def draw_rounded(painter: QPainter, box: QRect, picture: QPixmap | QImage, radius: int) -> None:
    brush = QBrush(picture)
    stretch = box.width() / picture.width(), box.height() / picture.height()
    brush.setTransform(QTransform().translate(box.x(), box.y()).scale(*stretch))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    painter.drawRoundedRect(QRectF(box), radius, radius)


def load_image(path: Path, size: QSize) -> QImage:
    """A drawing, or the middle of a photo. Null if it cannot be read, or is too large."""
    if path.suffix == ".svg":
        return render_svg(QSvgRenderer(str(path)), size.width())
    fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    reader = QImageReader(str(path))
    pixels = reader.size().width() * reader.size().height()
    filled = reader.size().scaled(size, fill)  # a thin strip grows
    if max(pixels, filled.width() * filled.height()) > MAX_PIXELS:
        return QImage()
    if pixels > MAX_FULL_SIZE_PIXELS:
        reader.setScaledSize(filled)
    if (photo := reader.read()).isNull():
        return photo
    photo = photo.scaled(size, fill, Qt.TransformationMode.SmoothTransformation)
    return photo.copy(centred(photo.rect(), size.width(), size.height()))


def render_svg(drawing: QSvgRenderer, side: int) -> QImage:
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
