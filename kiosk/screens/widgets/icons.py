"""Line icons, on a grid of 24."""

from functools import lru_cache

from PySide6.QtCore import QRect
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer

from kiosk.screens.widgets.boxes import centred
from kiosk.screens.widgets.images import render_svg


def _ring(x: float, y: float, radius: float) -> str:
    return f"M{x - radius} {y}a{radius} {radius} 0 1 0 {2 * radius} 0a{radius} {radius} 0 1 0 {-2 * radius} 0"


_PATHS = {
    "back": "M15 4.5 7.5 12l7.5 7.5",
    "bag": "M5 8.5h14l1 12.5H4z M8.5 11.5V7a3.5 3.5 0 0 1 7 0v4.5",
    "bell": "M3.5 17.5h17 M5.5 17.5V11a6.5 6.5 0 0 1 13 0v6.5 M10 21h4 M12 2.5v2",
    "camera": "M3 7.5h4.5L9 5h6l1.5 2.5H21V19H3z" + _ring(12, 13, 3.3),
    "chart": "M3 20.5h18 M6.5 17v-5 M12 17V4.5 M17.5 17V9",
    "check": "M4.5 12.5l5 5 10-11",
    "clock": _ring(12, 12, 9) + "M12 6.5V12l3.5 2.5",
    "close": "M6 6l12 12 M18 6 6 18",
    "down": "M4.5 8.5 12 16l7.5-7.5",
    "erase": "M8.5 5H22v14H8.5L2 12z M12 9l6 6 M18 9l-6 6",
    "exit": "M13 4H4v16h9 M10 12h11 M17 8l4 4-4 4",
    "file": "M5.5 3H14l5 5v13H5.5z M14 3v5h5 M9 13h6.5 M9 17h6.5",
    "folder": "M3 5.5h6.5l2 2.5H21v11.5H3z",
    "globe": _ring(12, 12, 9) + "M3 12h18 M12 3c-5 5-5 13 0 18 5-5 5-13 0-18",
    "grid": "M4 4h6.5v6.5H4z M13.5 4H20v6.5h-6.5z M4 13.5h6.5V20H4z M13.5 13.5H20V20h-6.5z",
    "jar": "M7 3h10v3.5H7z M8 6.5C6 8 5 9 5 11v8.5Q5 21 6.5 21h11q1.5 0 1.5-1.5V11c0-2-1-3-3-4.5 M5 14h14",
    "keypad": "".join(_ring(x, y, 0.9) for x in (6, 12, 18) for y in (4, 9.5, 15)) + _ring(12, 20.5, 0.9),
    "label": "M3 5h18v14H3z M6.5 12.5V16 M9 12.5V16 M12 12.5V16 M6.5 8.7h11 M15.5 14.5h2",
    "leaf": "M5 19C3 10 9 4 20 4c0 11-6 17-15 15z M3 21 14 10",
    "lock": "M5.5 11h13v9.5h-13z M8.5 11V7.5a3.5 3.5 0 0 1 7 0V11",
    "moon": "M20 14.5A8.5 8.5 0 1 1 9.5 4 7 7 0 0 0 20 14.5z",
    "next": "M9 4.5l7.5 7.5L9 19.5",
    "people": _ring(9, 8, 3.5) + "M2.5 20a6.5 6.5 0 0 1 13 0 M16 4.7a3.5 3.5 0 0 1 0 6.6 M18 14.5q3.5 2 3.5 5.5",
    "plus": "M12 5v14 M5 12h14",
    "reach": _ring(10, 3.7, 1.2) + "M10 8v6.5h6.5L19 20l2.2-.8 M10 10.7h5 M6.7 10.8a5.5 5.5 0 1 0 8.1 6.7",
    "scale": "M3 11h18 M12 11v3 M5.5 14h13l1.5 6.5H4z M10 17.3h4" + _ring(12, 6.7, 3.3),
    "search": _ring(10.5, 10.5, 6.5) + "M15.5 15.5 21 21",
    "shift": "M12 4l8 9h-4.5v7h-7v-7H4z",
    "sliders": "M3 7h9 M18 7h3 M3 17h3 M12 17h9" + _ring(15, 7, 2.7) + _ring(9, 17, 2.7),
    "space": "M4 11v5h16v-5",
    "tag": "M3.5 3.5H12l9 9-8.5 8.5-9-9z" + _ring(8, 8, 0.8),
    "tap": "M10 14V7.5a1.5 1.5 0 0 1 3 0V12l5 1q1.5.5 1.3 2.2L18.5 21h-8L6.5 16q-.5-2.5 3.5-.5M6.7 8.5a5 5 0 1 1 9.6 0",
    "undo": "M8 4 3.5 8.5 8 13 M3.5 8.5H14a5.75 5.75 0 0 1 0 11.5H9",
    "up": "M4.5 15.5 12 8l7.5 7.5",
    "warning": "M12 3.5 22 20.5H2z M12 10v4.5 M12 17.5v.1",
}


def draw_icon(painter: QPainter, box: QRect, name: str, colour: str) -> None:
    side = min(box.width(), box.height())
    painter.drawImage(centred(box, side, side), _icon(name, colour, round(side * painter.device().devicePixelRatioF())))


@lru_cache(maxsize=256)
def _icon(name: str, colour: str, side: int) -> QImage:
    pen = f'fill="none" stroke="{colour}" stroke-width="1.9" stroke-linecap="round" stroke-linejoin="round"'
    return render_svg(QSvgRenderer(f'<svg viewBox="0 0 24 24"><path {pen} d="{_PATHS[name]}"/></svg>'.encode()), side)
