"""Loads and draws photos, drawings and icons, and converts between arrays and Qt's images."""

from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import NamedTuple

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
DRAWING_SHARE = 0.9  # of its box's shorter side


class _LoadRequest(NamedTuple):
    path: Path
    size: QSize
    widgets: list[QWidget]  # to repaint when it is loaded


# A drawing can take 20 ms to load, so each picture gets a turn of the event loop to itself. Both are by cache key.
_load_queue: dict[str, _LoadRequest] = {}
_unreadable: set[str] = set()


def draw_picture(painter: QPainter, widget: QWidget, box: QRect, path: Path, radius: int) -> bool:
    """Draw an SVG drawing whole, or a photo cropped to fill the box. Return False if the file is unreadable.

    A picture that is not in the cache is queued, and the widget is repainted when it has been loaded.
    """
    if path.suffix == ".svg":
        side = round(min(box.width(), box.height()) * DRAWING_SHARE)
        box = centred(box, side, side)
    size = box.size() * widget.devicePixelRatioF()
    key = f"{path} {size.toTuple()} {_modified_time(path)}"  # so that a file that is replaced is read again
    pixmap = QPixmap()
    if QPixmapCache.find(key, pixmap):
        draw_rounded(painter, box, pixmap, radius)
    elif key not in _unreadable:
        if not _load_queue:
            QTimer.singleShot(0, _load_next)
        _load_queue.setdefault(key, _LoadRequest(path, size, [])).widgets.append(widget)
    return key not in _unreadable


def is_loading_pictures() -> bool:
    return bool(_load_queue)


def _load_next() -> None:
    key = next(iter(_load_queue))
    request = _load_queue.pop(key)
    if _load_queue:
        QTimer.singleShot(1, _load_next)
    waiting = [widget for widget in request.widgets if isValid(widget) and widget.isVisible()]
    if not waiting:
        return
    QPixmapCache.setCacheLimit(CACHE_KILOBYTES)
    image = load_image(request.path, request.size)
    if image.isNull() or not QPixmapCache.insert(key, QPixmap.fromImage(image)):
        _unreadable.add(key)
    for widget in waiting:
        widget.update()


def _modified_time(path: Path) -> int | None:
    try:
        return path.stat().st_mtime_ns
    except OSError:
        return None


def draw_rounded(painter: QPainter, box: QRect, picture: QPixmap | QImage, radius: int) -> None:
    """Draw a picture stretched to the box, with rounded corners."""
    transform = QTransform().translate(box.x(), box.y())
    transform.scale(box.width() / picture.width(), box.height() / picture.height())
    brush = QBrush(picture)
    brush.setTransform(transform)
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(brush)
    painter.drawRoundedRect(QRectF(box), radius, radius)


def load_image(path: Path, size: QSize) -> QImage:
    """Load a drawing, or the middle of a photo, at this size. The image is null if it is unreadable or too large."""
    if path.suffix == ".svg":
        return render_svg(QSvgRenderer(str(path)), size.width())
    fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    reader = QImageReader(str(path))
    stored_pixels = reader.size().width() * reader.size().height()
    scaled_size = reader.size().scaled(size, fill)  # for a thin strip, this is far larger than `size`
    if max(stored_pixels, scaled_size.width() * scaled_size.height()) > MAX_PIXELS:
        return QImage()
    if stored_pixels > MAX_FULL_SIZE_PIXELS:
        reader.setScaledSize(scaled_size)
    photo = reader.read()
    if photo.isNull():
        return photo
    photo = photo.scaled(size, fill, Qt.TransformationMode.SmoothTransformation)
    return photo.copy(centred(photo.rect(), size.width(), size.height()))


def render_svg(drawing: QSvgRenderer, side: int) -> QImage:
    """Render a drawing as a square image with a transparent background."""
    image = QImage(max(1, side), max(1, side), QImage.Format.Format_ARGB32_Premultiplied)
    image.fill(Qt.GlobalColor.transparent)
    with QPainter(image) as painter:
        drawing.render(painter)
    return image


def rgba_pixels(path: Path, side: int) -> Pixels:
    """Load a picture file as a square RGBA array."""
    image = load_image(path, QSize(side, side)).convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits(), np.uint8).reshape(side, side, 4)


def to_image(pixels: Pixels) -> QImage:
    """Copy an RGB array into a Qt image."""
    height, width = pixels.shape[:2]
    return QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()


def draw_icon(painter: QPainter, box: QRect, name: str, colour: str) -> None:
    """Draw one of the line icons in `_ICON_PATHS`, as large as fits in the box."""
    side = min(box.width(), box.height())
    device_side = round(side * painter.device().devicePixelRatioF())
    painter.drawImage(centred(box, side, side), _render_icon(name, colour, device_side))


@lru_cache(maxsize=256)
def _render_icon(name: str, colour: str, side: int) -> QImage:
    pen = f'fill="none" stroke="{colour}" stroke-width="1.9" stroke-linecap="round" stroke-linejoin="round"'
    svg = f'<svg viewBox="0 0 24 24"><path {pen} d="{_ICON_PATHS[name]}"/></svg>'
    return render_svg(QSvgRenderer(svg.encode()), side)


def _circle(x: float, y: float, radius: float) -> str:
    return f"M{x - radius} {y}a{radius} {radius} 0 1 0 {2 * radius} 0a{radius} {radius} 0 1 0 {-2 * radius} 0"


# SVG path data, on a grid of 24×24.
_ICON_PATHS = {
    "back": "M15 4.5 7.5 12l7.5 7.5",
    "bag": "M5 8.5h14l1 12.5H4z M8.5 11.5V7a3.5 3.5 0 0 1 7 0v4.5",
    "bell": "M3.5 17.5h17 M5.5 17.5V11a6.5 6.5 0 0 1 13 0v6.5 M10 21h4 M12 2.5v2",
    "camera": "M3 7.5h4.5L9 5h6l1.5 2.5H21V19H3z" + _circle(12, 13, 3.3),
    "chart": "M3 20.5h18 M6.5 17v-5 M12 17V4.5 M17.5 17V9",
    "check": "M4.5 12.5l5 5 10-11",
    "clock": _circle(12, 12, 9) + "M12 6.5V12l3.5 2.5",
    "close": "M6 6l12 12 M18 6 6 18",
    "down": "M4.5 8.5 12 16l7.5-7.5",
    "erase": "M8.5 5H22v14H8.5L2 12z M12 9l6 6 M18 9l-6 6",
    "exit": "M13 4H4v16h9 M10 12h11 M17 8l4 4-4 4",
    "file": "M5.5 3H14l5 5v13H5.5z M14 3v5h5 M9 13h6.5 M9 17h6.5",
    "folder": "M3 5.5h6.5l2 2.5H21v11.5H3z",
    "globe": _circle(12, 12, 9) + "M3 12h18 M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
    "grid": "M4 4h6.5v6.5H4z M13.5 4H20v6.5h-6.5z M4 13.5h6.5V20H4z M13.5 13.5H20V20h-6.5z",
    "jar": "M7 3h10v3.5H7z M8 6.5C6 8 5 9 5 11v8.5Q5 21 6.5 21h11q1.5 0 1.5-1.5V11c0-2-1-3-3-4.5 M5 14h14",
    "keypad": "".join(_circle(x, y, 0.9) for x, y in product((6, 12, 18), (4, 9.5, 15))) + _circle(12, 20.5, 0.9),
    "label": "M3 5h18v14H3z M6.5 12.5V16 M9 12.5V16 M12 12.5V16 M6.5 8.7h11 M15.5 14.5h2",
    "leaf": "M5 19C3 10 9 4 20 4c0 11-6 17-15 15z M3 21 14 10",
    "lock": "M5.5 11h13v9.5h-13z M8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
    "moon": "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
    "next": "M9 4.5l7.5 7.5L9 19.5",
    "people": _circle(9, 8, 3.5) + "M2.5 20a6.5 6.5 0 0 1 13 0 M16 4.7a3.5 3.5 0 0 1 0 6.6 M18 14.5q3.5 2 3.5 5.5",
    "plus": "M12 5v14 M5 12h14",
    "reach": _circle(10, 3.7, 1.2) + "M10 8v6.5h6.5L19 20l2.2-.8 M10 10.7h5 M6.7 10.8a5.5 5.5 0 1 0 8.1 6.7",
    "scale": "M3 11h18 M12 11v3 M5.5 14h13l1.5 6.5H4z M10 17.3h4" + _circle(12, 6.7, 3.3),
    "search": _circle(10.5, 10.5, 6.5) + "M15.5 15.5 21 21",
    "shift": "M12 4l8 9h-4.5v7h-7v-7H4z",
    "sliders": "M3 7h9 M18 7h3 M3 17h3 M12 17h9" + _circle(15, 7, 2.7) + _circle(9, 17, 2.7),
    "space": "M4 11v5h16v-5",
    "tag": "M3.5 3.5H12l9 9-8.5 8.5-9-9z" + _circle(8, 8, 0.8),
    "tap": "M10 14V7.5a1.5 1.5 0 0 1 3 0V12l5 1q1.5.5 1.3 2.2L18.5 21h-8L6.5 16q-.5-2.5 3.5-.5M6.7 8.5a5 5 0 1 1 9.6 0",
    "undo": "M8 4 3.5 8.5 8 13 M3.5 8.5H14a5.75 5.75 0 0 1 0 11.5H9",
    "up": "M4.5 15.5 12 8l7.5 7.5",
    "warning": "M12 3.5 22 20.5H2z M12 10v4.5 M12 17.5v.1",
}
