"""Draws plain text so that it fits its box: on more lines, then smaller, and only then shortened."""

import re
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal

from PySide6.QtCore import QPointF, QRect, Qt
from PySide6.QtGui import QColor, QFont, QFontMetricsF, QPainter, QTextLayout, QTextOption

from kiosk.screens.widgets import theme

Align = Literal["left", "centre", "right"]
Lines = tuple[tuple[str, float], ...]  # each line with its width

LINE_HEIGHT = 1.2  # times the font's size; the Chinese font's own is 1.5
MIN_FONT_SIZE = 16
SHRINK_FACTOR = 0.93
BASELINE_OFFSET = 0.36  # from the middle of a line down to its baseline, times the font's size
HYPHEN_WIDTH = 0.4  # times the font's size
MIN_WIDTH_FOR_HYPHEN = 150  # pixels; narrower boxes keep no room for one

_LEFT_SHARE = {"left": 0, "centre": 0.5, "right": 1}  # of the room that a line leaves free
_TWO_LETTERS = re.compile("[A-Za-zÀ-ž]{2}")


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
    """Draw text, fitted to the box and centred in its height. Return the width that it took."""
    if not text:
        return 0
    size, lines = fit_text(text, box.width(), box.height(), round(size), min_size, bold)
    draw_lines(painter, box, lines, size, colour, bold, align)
    return round(max(width for _line, width in lines))


def draw_lines(painter: QPainter, box: QRect, lines: Lines, size: int, colour: str, bold: bool, align: Align) -> None:
    """Draw lines that `fit_text` has made."""
    painter.setFont(_font(size, bold))
    painter.setPen(QColor(colour))
    first_baseline = box.y() + (box.height() - (len(lines) - 1) * size * LINE_HEIGHT) / 2 + size * BASELINE_OFFSET
    for index, (line, width) in enumerate(lines):
        left = box.x() + (box.width() - width) * _LEFT_SHARE[align]
        painter.drawText(QPointF(left, round(first_baseline + index * size * LINE_HEIGHT)), line)


@lru_cache(maxsize=4096)
def text_width(text: str, size: int, bold: bool = False) -> float:
    return QFontMetricsF(_font(size, bold)).horizontalAdvance(text)


@lru_cache(maxsize=4096)
def fit_text(text: str, width: int, height: int, size: int, min_size: int, bold: bool) -> tuple[int, Lines]:
    """Return the largest font size up to `size` at which the text fits, and its lines.

    At `min_size`, words are broken and the last line is shortened if need be.
    """

    def fits(lines: list[str]) -> bool:
        return all(text_width(line, size, bold) <= width for line in lines)

    size = max(min_size, min(size, height))
    while True:
        max_lines = max(1, int((height + size * (LINE_HEIGHT - 1)) / (size * LINE_HEIGHT)))
        lines = _wrap(text, _font(size, bold), width, max_lines, breaks_words=size == min_size)
        if size == min_size or fits(lines):
            break
        size = max(min_size, int(size * SHRINK_FACTOR))
    sentences = text.replace(". ", ".\n", 1).split("\n")
    if len(lines) == len(sentences) == 2 and fits(sentences):  # two sentences read best on a line each
        lines = sentences
    if text_width(lines[-1], size, bold) > width:
        lines[-1] = _elide(lines[-1], width, size, bold)
    return size, tuple((line, text_width(line, size, bold)) for line in lines)


def _elide(line: str, width: int, size: int, bold: bool) -> str:
    """Shorten a line with "…". A short last word is kept, as it often tells one variety from another."""
    head, _space, last_word = line.rpartition(" ")
    ending = f" {last_word}" if head and text_width(last_word, size, bold) < width / 3 else ""
    room = width - round(text_width(ending, size, bold))
    return QFontMetricsF(_font(size, bold)).elidedText(line, Qt.TextElideMode.ElideRight, room) + ending


def _wrap(text: str, font: QFont, width: int, max_lines: int, breaks_words: bool) -> list[str]:
    """Break text into at most `max_lines` lines. The last one takes all that is left, however wide."""
    utf16 = text.encode("utf-16-le", "replace")  # Qt counts in units of two bytes
    offsets = [2 * start for start in _find_line_starts(text, font, width, max_lines, breaks_words)]
    pieces = [utf16[start:end].decode("utf-16-le") for start, end in pairwise([*offsets, len(utf16)])]
    lines = []
    for piece, next_piece in pairwise([*pieces, ""]):
        line = piece.strip().replace("\n", " ")
        if _TWO_LETTERS.fullmatch(piece[-1:] + next_piece[:1]):  # a word was broken
            line += "-"
        lines.append(line)
    return lines


def _find_line_starts(text: str, font: QFont, width: int, max_lines: int, breaks_words: bool) -> list[int]:
    option = QTextOption()
    modes = QTextOption.WrapMode
    option.setWrapMode(modes.WrapAtWordBoundaryOrAnywhere if breaks_words else modes.WordWrap)
    line_width = float(width)
    if breaks_words and width > MIN_WIDTH_FOR_HYPHEN:
        line_width -= font.pixelSize() * HYPHEN_WIDTH
    layout = QTextLayout(text.replace("\n", "\u2028"), font)  # Qt breaks a line only at that character
    layout.setTextOption(option)
    layout.beginLayout()
    starts: list[int] = []
    while len(starts) < max_lines:
        line = layout.createLine()
        if not line.isValid():
            break
        line.setLineWidth(line_width)
        starts.append(line.textStart())
    layout.endLayout()
    return starts


@cache
def _font(size: int, bold: bool) -> QFont:
    font = QFont(theme.FONTS)
    font.setPixelSize(size)
    font.setBold(bold)
    return font
