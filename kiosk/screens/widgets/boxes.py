"""Cuts a rectangle into places. The screen decides every size, so a longer word never moves anything."""

from collections.abc import Iterable
from itertools import accumulate

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget


def split_columns(box: QRect, *sizes: float, gap: int = 0) -> list[QRect]:
    """An int is pixels, and a float is a share of the rest. A size of 0 takes no gap either."""
    return [QRect(box.x() + start, box.y(), size, box.height()) for start, size in _cut(box.width(), sizes, gap)]


def split_rows(box: QRect, *sizes: float, gap: int = 0) -> list[QRect]:
    return [QRect(box.x(), box.y() + start, box.width(), size) for start, size in _cut(box.height(), sizes, gap)]


def grid(box: QRect, rows: int, columns: int, gap: int) -> list[QRect]:
    return [
        cell
        for row in split_rows(box, *[1.0] * rows, gap=gap)
        for cell in split_columns(row, *[1.0] * columns, gap=gap)
    ]


def inset(box: QRect, sides: int, ends: int | None = None) -> QRect:
    ends = sides if ends is None else ends
    return box.adjusted(sides, ends, -sides, -ends)


def centred(box: QRect, width: int, height: int) -> QRect:
    """No larger than the box."""
    width, height = min(width, box.width()), min(height, box.height())
    return QRect(box.x() + (box.width() - width) // 2, box.y() + (box.height() - height) // 2, width, height)


def place(widgets: Iterable[QWidget | None], boxes: Iterable[QRect]) -> None:
    for widget, box in zip(widgets, boxes, strict=False):
        if widget:
            widget.setGeometry(box)


def _cut(length: int, sizes: tuple[float, ...], gap: int) -> list[tuple[int, int]]:
    shares = sum(size for size in sizes if isinstance(size, float))
    taken = sum(size for size in sizes if isinstance(size, int)) + gap * (sum(map(bool, sizes)) - 1)
    exact = [size if isinstance(size, int) else max(0, length - taken) * size / shares for size in sizes]
    starts = accumulate((size + gap * bool(size) for size in exact), initial=0.0)
    return [(round(start), round(start + size) - round(start)) for start, size in zip(starts, exact, strict=False)]
