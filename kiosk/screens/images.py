"""Pictures in and out of Qt."""

from functools import lru_cache
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from hardware.cameras.source import Pixels


@lru_cache(maxsize=64)
def square_image(path: Path, side: int) -> QImage | None:
    """A drawing, or the middle of a photo."""
    if path.suffix == ".svg":
        image = QImage(side, side, QImage.Format.Format_ARGB32_Premultiplied)
        image.fill(Qt.GlobalColor.transparent)
        with QPainter(image) as painter:
            QSvgRenderer(str(path)).render(painter)
        return image
    if (photo := QImage(str(path))).isNull():
        return None
    fill = Qt.AspectRatioMode.KeepAspectRatioByExpanding
    photo = photo.scaled(side, side, fill, Qt.TransformationMode.SmoothTransformation)
    return photo.copy((photo.width() - side) // 2, (photo.height() - side) // 2, side, side)


def rgba_pixels(path: Path, side: int) -> Pixels:
    image = (square_image(path, side) or QImage()).convertToFormat(QImage.Format.Format_RGBA8888)
    return np.array(image.constBits(), np.uint8).reshape(side, side, 4)


def to_image(pixels: Pixels) -> QImage:
    height, width = pixels.shape[:2]
    return QImage(pixels.tobytes(), width, height, 3 * width, QImage.Format.Format_RGB888).copy()
