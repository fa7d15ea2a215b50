"""Colours and sizes. Sizes are pixels on a 1280×800 screen, and grow with the window."""

from PySide6.QtGui import QFont
from PySide6.QtWidgets import QWidget

DESIGN_WIDTH = 1280
DESIGN_HEIGHT = 800
MIN_ZOOM = 0.5
MIN_TOUCH_SIZE = 64  # the shortest side of anything that is tapped, on any screen
FONTS = ["Noto Sans CJK SC", "Noto Sans", "Microsoft YaHei", "PingFang SC", "DejaVu Sans"]

PAPER = "#f3f1ea"
CARD = "#ffffff"
TINT = "#eef3e8"
LINE = "#d6d3c6"
INK = "#1d2a22"
SOFT_INK = "#4d5a51"
FAINT_INK = "#a5aaa2"  # only for what cannot be tapped now
GREEN = "#1f6b43"
DEEP_GREEN = "#143d2a"
PALE_GREEN = "#c4e2cc"
MID_GREEN = "#8fc4a0"
AMBER = "#ffe3a3"
DEEP_AMBER = "#5c3b00"
RED = "#b3261e"
PALE_RED = "#fde3e0"
FOCUS = "#0b57d0"


def set_zoom(screen: QWidget) -> None:
    """Fit a screen's zoom to its size. The zoom is kept as the font's size in percent, so children inherit it."""
    short, long = sorted((screen.width(), screen.height()))
    font = QFont(FONTS)
    font.setPixelSize(max(1, round(100 * min(long / DESIGN_WIDTH, short / DESIGN_HEIGHT))))
    screen.setFont(font)


def zoom_of(widget: QWidget) -> float:
    return max(MIN_ZOOM, widget.font().pixelSize() / 100)


def px(widget: QWidget, size: float) -> int:
    """Convert a size on the 1280×800 design to pixels on the widget's screen."""
    return round(size * zoom_of(widget))


def touch_size(widget: QWidget, size: float = 72) -> int:
    """Convert a size as `px` does, but keep it large enough to tap."""
    return max(MIN_TOUCH_SIZE, px(widget, size))
