"""A blank label to draw on. Positions are in units of about an eighth of a millimetre, larger on large labels."""

import re
from bisect import bisect_right
from functools import lru_cache
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw

from hardware.printers import printer
from kiosk.labels.fonts import font, printable

if TYPE_CHECKING:
    from kiosk.settings import LabelSettings

BLACK, WHITE = 0, 1
SMALLEST_TEXT = 14
_USUAL_MM = (58, 40)


class Sheet:
    def __init__(self, label: "LabelSettings") -> None:
        dots_per_mm = printer.dots_per_mm(label.dpi)
        growth = min(2, max(1, min(label.width_mm / _USUAL_MM[0], label.height_mm / _USUAL_MM[1])))
        self._font = label.font
        self._zoom = growth * dots_per_mm / 8
        self.width, self.height = int(label.width_mm * 8 / growth), int(label.height_mm * 8 / growth)
        # Whole dots a module: 0.25 mm for bars and 0.4 mm for a DataMatrix, or more.
        self.bar_dots, self.cell_dots = (int(dots * growth) for dots in ((2, 4) if label.dpi == 203 else (3, 5)))
        size = round(label.width_mm * dots_per_mm), round(label.height_mm * dots_per_mm)
        self.image = Image.new("1", size, WHITE)
        self._draw = ImageDraw.Draw(self.image)

    def units(self, dots: float) -> int:
        """Rounded up."""
        return -int(-dots // self._zoom)

    def dots(self, units: float) -> int:
        return round(units * self._zoom)

    def box(self, left: int, top: int, right: int, bottom: int, radius: int = 0) -> None:
        corners = [self.dots(left), self.dots(top), self.dots(right) - 1, self.dots(bottom) - 1]
        self._draw.rounded_rectangle(corners, self.dots(radius), BLACK)

    def symbol(self, modules: NDArray[np.bool_], module_dots: int, left: int, top: int, skip: int = 0) -> None:
        """`skip` modules of quiet zone come first. Nothing is ever rescaled."""
        dots = modules.repeat(module_dots, axis=0).repeat(module_dots, axis=1)
        self.image.paste(Image.fromarray(dots), (self.dots(left) + skip * module_dots, self.dots(top)))

    def text(
        self,
        text: str,
        x: int,
        baseline: int,
        size: int,
        room: int,
        anchor: str = "ls",
        ink: int = BLACK,
        may_cut: bool = True,
    ) -> int:
        """One line, made smaller until it fits; words may then be cut, figures never. Returns its width."""
        text = printable(self._font, text)
        while size > (SMALLEST_TEXT if may_cut else 1) and self.measure(text, size) > room:
            size -= 1
        if self.measure(text, size) > room:
            text = self._fitting(text, size, room - self.measure("…", size)) + "…"
        if text:
            mask, (across, down) = _lettering(self._font, self.dots(size), text, anchor)
            self.image.paste(ink, (self.dots(x) + across, self.dots(baseline) + down), mask)
        return self.measure(text, size)

    def wrap(self, text: str, size: int, room: int, most_lines: int) -> list[str]:
        """The last line has all that is left, and may be too long."""
        lines: list[str] = []
        text = printable(self._font, text)
        while text and len(lines) < most_lines - 1 and self.measure(text, size) > room:
            line = self._fitting(text, size, room) or text[0]
            # A word moves down whole. Chinese may break anywhere, but not before its punctuation.
            if len(line) > 1 and text[len(line)] in "，。、；：！？）":
                line = line[:-1]
            if (cut := re.fullmatch(r"(.*[ \-/\u2e80-\uffef])[^ \u2e80-\uffef]+", line + text[len(line)])) is not None:
                line = cut[1]
            lines.append(line.strip())
            text = text[len(line) :].strip()
        return [*lines, text] if text else lines

    def measure(self, text: str, size: int) -> int:
        return round(_length(self._font, self.dots(size), text) / self._zoom)

    def _fitting(self, text: str, size: int, room: int) -> str:
        """As much of the start as fits."""
        ends = range(1, min(len(text), room // 2) + 1)
        return text[: bisect_right(ends, room, key=lambda end: self.measure(text[:end], size))]


# Most of a label's words are the same as on the one before, and drawing them is most of its time.
@lru_cache(maxsize=4096)
def _length(face: str, size: int, text: str) -> float:
    return font(face, size, text).getlength(text, "1")


@lru_cache(maxsize=512)
def _lettering(face: str, size: int, text: str, anchor: str) -> tuple[Image.Image, tuple[int, int]]:
    left, top, right, bottom = map(int, font(face, size, text).getbbox(text, "1", anchor=anchor))
    mask = Image.new("1", (right - left, bottom - top))
    ImageDraw.Draw(mask).text((-left, -top), text, 1, font(face, size, text), anchor)
    return mask, (left, top)
