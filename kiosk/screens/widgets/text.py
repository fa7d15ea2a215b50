"""Draws plain text so that it fits: on more lines, then smaller, and only then shortened."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QTextLayout, QTextOption

from kiosk.screens.widgets import theme

Align = Literal["left", "centre", "right"]

LINE_HEIGHT = 1.2  # the Chinese font's own is half as much again
MIN_FONT_SIZE = 16
_MID_WORD = re.compile("[A-Za-zÀ-ž]{2}")


def draw_text(
    painter: QPainter,
    box: QRect,
    text: str,
    size: float,
    colour: str,
    bold: bool = False,
    align: Align = "left",
    min_size: int = MIN_FONT_SIZE,
) -> int:
    """In the middle of the box's height. Returns the width that it took."""
    if not text:
        return 0
    size, lines = fit_text(text, box.width(), box.height(), round(size), min_size, bold)
    draw_lines(painter, box, lines, size, colour, bold, align)
    return round(max(width for _, width in lines))


def draw_lines(
    painter: QPainter,
    box: QRect,
    lines: tuple[tuple[str, float], ...],
    size: int,
    colour: str,
    bold: bool,
    align: Align,
) -> None:
    painter.setFont(_font(size, bold))
    painter.setPen(QColor(colour))
    first = box.y() + (box.height() - (len(lines) - 1) * size * LINE_HEIGHT) / 2 + size * 0.36
    for number, (line, width) in enumerate(lines):
        left = box.x() + (box.width() - width) * {"left": 0, "centre": 0.5, "right": 1}[align]
        painter.drawText(QPointF(left, round(first + number * size * LINE_HEIGHT)), line)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return QFontMetricsF(_font(size, bold)).horizontalAdvance(text)


@lru_cache(maxsize=4096)
def fit_text(
    text: str, width: int, height: int, size: int, least: int, bold: bool
) -> tuple[int, tuple[tuple[str, float], ...]]:
    """The size, and each line with its width."""
    size = max(least, min(size, height))
    while True:
        most = max(1, int((height + size * (LINE_HEIGHT - 1)) / (size * LINE_HEIGHT)))
        lines = _wrap(text, _font(size, bold), width, most, breaks_words=size == least)
        if size == least or all(text_width(line, size, bold) <= width for line in lines):
            break
        size = max(least, int(size * 0.93))
    by_sentence = text.replace(". ", ".\n", 1).split("\n")
    if len(lines) == len(by_sentence) == 2 and all(text_width(each, size, bold) <= width for each in by_sentence):
        lines = by_sentence
    if text_width(lines[-1], size, bold) > width:
        lines[-1] = _shortened(lines[-1], width, size, bold)
    return size, tuple((line, text_width(line, size, bold)) for line in lines)


def _shortened(line: str, width: int, size: int, bold: bool) -> str:
    """A short last word stays, as it often tells a name from its neighbour's."""
    start, _, last = line.rpartition(" ")
    end = f" {last}" if start and text_width(last, size, bold) < width / 3 else ""
    room = width - round(text_width(end, size, bold))
    return QFontMetricsF(_font(size, bold)).elidedText(line, Qt.TextElideMode.ElideRight, room) + end


def _wrap(text: str, font: QFont, width: int, most: int, breaks_words: bool) -> list[str]:
    """The last line has all that is left."""
    layout, option, modes = QTextLayout(text.replace("\n", "\u2028"), font), QTextOption(), QTextOption.WrapMode
    option.setWrapMode(modes.WrapAtWordBoundaryOrAnywhere if breaks_words else modes.WordWrap)
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < most and (line := layout.createLine()).isValid():
        line.setLineWidth(width - font.pixelSize() * 0.4 * breaks_words * (width > 150))  # room for a hyphen
        starts.append(2 * line.textStart())
    layout.endLayout()
    units = text.encode("utf-16-le", "replace")  # as Qt counts them
    lines = (units[start:end].decode("utf-16-le") for start, end in zip(starts, [*starts[1:], None], strict=True))
    return [
        line.strip().replace("\n", " ") + "-" * bool(_MID_WORD.fullmatch(line[-1:] + following[:1]))
        for line, following in pairwise([*lines, ""])
    ]


@cache
def _font(size: int, bold: bool) -> QFont:
    font = QFont(theme.FONTS)
    font.setPixelSize(size)
    font.setBold(bold)
    return font
