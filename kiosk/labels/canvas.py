"""A blank label to draw on.

Positions and sizes are in layout units, so that one layout serves every resolution. A unit is an eighth of a
millimetre, and up to twice that on a label larger than 58×40 mm.
"""

import re
from bisect import bisect_right
from enum import StrEnum
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hardware.printers.printer import dots_per_mm
from kiosk.labels.fonts import load_font, make_printable
from kiosk.settings.schema import LabelSettings

BLACK = 0
WHITE = 1
MIN_TEXT_SIZE = 14

_UNITS_PER_MM = 8
_USUAL_WIDTH_MM = 58
_USUAL_HEIGHT_MM = 40
_MAX_MAGNIFICATION = 2
# A module must be whole dots, and at least 0.25 mm for bars and 0.4 mm for a DataMatrix.
_BAR_DOTS_BY_DPI = {203: 2, 300: 3}
_CELL_DOTS_BY_DPI = {203: 4, 300: 5}

_CHINESE_PUNCTUATION = "，。、；：！？）"
# A line that ends inside a word. The group is the line up to its last blank, hyphen, slash or Chinese character.
_ENDS_INSIDE_WORD = re.compile(r"(.*[ \-/\u2e80-\uffef])[^ \u2e80-\uffef]+")


class TextAnchor(StrEnum):
    """Which point of a text's baseline is placed. The values are Pillow's."""

    LEFT = "ls"
    CENTRE = "ms"
    RIGHT = "rs"


class LabelCanvas:
    """A white 1-bit image of a label's size, with ways to draw text, boxes and barcodes on it."""

    def __init__(self, label: LabelSettings) -> None:
        resolution = dots_per_mm(label.dpi)
        relative_size = min(label.width_mm / _USUAL_WIDTH_MM, label.height_mm / _USUAL_HEIGHT_MM)
        magnification = min(_MAX_MAGNIFICATION, max(1, relative_size))
        self.width = int(label.width_mm * _UNITS_PER_MM / magnification)
        self.height = int(label.height_mm * _UNITS_PER_MM / magnification)
        self.bar_dots = int(_BAR_DOTS_BY_DPI[label.dpi] * magnification)  # the width of a barcode's module
        self.cell_dots = int(_CELL_DOTS_BY_DPI[label.dpi] * magnification)  # the side of a DataMatrix's
        self.image = Image.new("1", (round(label.width_mm * resolution), round(label.height_mm * resolution)), WHITE)
        self._font_setting = label.font
        self._dots_per_unit = magnification * resolution / _UNITS_PER_MM
        self._draw = ImageDraw.Draw(self.image)

    def to_units(self, dots: float) -> int:
        """Convert a length in dots, rounding up."""
        return -int(-dots // self._dots_per_unit)

    def to_dots(self, units: float) -> int:
        return round(units * self._dots_per_unit)

    def box(self, left: int, top: int, right: int, bottom: int, radius: int = 0) -> None:
        """Draw a black rectangle."""
        corners = [self.to_dots(left), self.to_dots(top), self.to_dots(right) - 1, self.to_dots(bottom) - 1]
        self._draw.rounded_rectangle(corners, self.to_dots(radius), BLACK)

    def symbol(self, modules: NDArray[np.bool_], *, module_dots: int, left: int, top: int, quiet_zone: int = 0) -> None:
        """Draw a barcode, after `quiet_zone` white modules. Each module is whole dots, so nothing is resampled."""
        dots = modules.repeat(module_dots, axis=0).repeat(module_dots, axis=1)
        self.image.paste(Image.fromarray(dots), (self.to_dots(left) + quiet_zone * module_dots, self.to_dots(top)))

    def text(
        self,
        text: str,
        *,
        x: int,
        baseline: int,
        size: int,
        max_width: int,
        anchor: TextAnchor = TextAnchor.LEFT,
        ink: int = BLACK,
        may_cut: bool = True,
    ) -> int:
        """Draw one line, made smaller until it fits, and return its width.

        Words shrink to MIN_TEXT_SIZE, and are then cut short. Pass `may_cut=False` for figures, which shrink further.
        """
        text = make_printable(self._font_setting, text)
        min_size = MIN_TEXT_SIZE if may_cut else 1
        while size > min_size and self.measure(text, size) > max_width:
            size -= 1
        if self.measure(text, size) > max_width:
            text = self._fitting_prefix(text, size, max_width - self.measure("…", size)) + "…"
        if text:
            mask, (x_offset, y_offset) = _render_text(self._font_setting, self.to_dots(size), text, anchor)
            self.image.paste(ink, (self.to_dots(x) + x_offset, self.to_dots(baseline) + y_offset), mask)
        return self.measure(text, size)

    def wrap(self, text: str, size: int, max_width: int, max_lines: int) -> list[str]:
        """Break a text into lines. The last line has all that is left, and may be too wide."""
        lines: list[str] = []
        text = make_printable(self._font_setting, text)
        while text and len(lines) < max_lines - 1 and self.measure(text, size) > max_width:
            line = self._fitting_prefix(text, size, max_width) or text[0]
            # A word moves down whole. Chinese may break anywhere, but not before its punctuation.
            if len(line) > 1 and text[len(line)] in _CHINESE_PUNCTUATION:
                line = line[:-1]
            if broken := _ENDS_INSIDE_WORD.fullmatch(line + text[len(line)]):
                line = broken[1]
            lines.append(line.strip())
            text = text[len(line) :].strip()
        if text:
            lines.append(text)
        return lines

    def measure(self, text: str, size: int) -> int:
        """Return the width of one line."""
        return round(_text_length(self._font_setting, self.to_dots(size), text) / self._dots_per_unit)

    def _fitting_prefix(self, text: str, size: int, max_width: int) -> str:
        longest = min(len(text), max_width // 2)  # no letter is narrower than two units
        length = bisect_right(range(1, longest + 1), max_width, key=lambda end: self.measure(text[:end], size))
        return text[:length]


# These two are cached, since most of a label's words were on the one before, and drawing them is most of its time.
@lru_cache(maxsize=4096)
def _text_length(font_setting: str, size: int, text: str) -> float:
    return load_font(font_setting, size, text).getlength(text, "1")


@lru_cache(maxsize=512)
def _render_text(font_setting: str, size: int, text: str, anchor: TextAnchor) -> tuple[Image.Image, tuple[int, int]]:
    """Return a text as a mask, and the offset of the mask's corner from the anchor."""
    face = load_font(font_setting, size, text)
    left, top, right, bottom = map(int, face.getbbox(text, "1", anchor=anchor.value))
    mask = Image.new("1", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, fill=1, font=face, anchor=anchor.value)
    return mask, (left, top)
