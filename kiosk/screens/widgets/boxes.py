"""Lays out widgets by cutting rectangles. The screen decides every size, so a longer word never moves anything."""

from collections.abc import Iterable

from PySide6.QtCore import QRect
from PySide6.QtWidgets import QWidget


def split_columns(box: QRect, *sizes: float, gap: int = 0) -> list[QRect]:
    """Cut a box into columns, from left to right.

    An int is a width in pixels, and a float is a share of what is left. A size of 0 takes no gap either.
    """
    return [QRect(box.x() + start, box.y(), size, box.height()) for start, size in _cut(box.width(), sizes, gap)]


def split_rows(box: QRect, *sizes: float, gap: int = 0) -> list[QRect]:
    """Cut a box into rows, from top to bottom. The sizes are as for `split_columns`."""
    return [QRect(box.x(), box.y() + start, box.width(), size) for start, size in _cut(box.height(), sizes, gap)]


def grid(box: QRect, rows: int, columns: int, gap: int) -> list[QRect]:
    """Cut a box into equal cells, in reading order."""
    cells = []
    for row in split_rows(box, *[1.0] * rows, gap=gap):
        cells += split_columns(row, *[1.0] * columns, gap=gap)
    return cells


def inset(box: QRect, horizontal: int, vertical: int | None = None) -> QRect:
    """Return the box less a margin. Without `vertical`, the margin is the same all round."""
    if vertical is None:
        vertical = horizontal
    return box.adjusted(horizontal, vertical, -horizontal, -vertical)


def centred(box: QRect, width: int, height: int) -> QRect:
    """Return a box of this size in the middle of another, and no larger than that."""
    width = min(width, box.width())
    height = min(height, box.height())
    return QRect(box.x() + (box.width() - width) // 2, box.y() + (box.height() - height) // 2, width, height)


def place(widgets: Iterable[QWidget | None], boxes: Iterable[QRect]) -> None:
    """Put each widget in its box. None leaves a box empty."""
    for widget, box in zip(widgets, boxes, strict=False):
        if widget:
            widget.setGeometry(box)


def _cut(length: int, sizes: tuple[float, ...], gap: int) -> list[tuple[int, int]]:
    """Return the start and the length of each part."""
    gap_count = sum(1 for size in sizes if size) - 1
    fixed_length = sum(size for size in sizes if isinstance(size, int)) + gap * gap_count
    free_length = max(0, length - fixed_length)
    total_shares = sum(size for size in sizes if isinstance(size, float))
    parts = []
    start = 0.0
    for size in sizes:
        exact = size if isinstance(size, int) else free_length * size / total_shares
        parts.append((round(start), round(start + exact) - round(start)))
        if exact:
            start += exact + gap
    return parts
