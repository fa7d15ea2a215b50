"""Draws the price label, once, as a 1-bit image.

Positions are in eighths of a millimetre, which are dots at 203 dpi.
"""

from bisect import bisect_right
from datetime import date, timedelta

import numpy as np
import zxingcpp
from PIL import Image, ImageDraw

from kiosk.labels.fonts import font
from kiosk.selling.pricing import Quote, TareSource
from kiosk.selling.product import Product
from kiosk.wording import Wording

MARGIN = 12
SMALLEST_TEXT = 14
MODULE = 2  # 0.25 mm, which GS1 allows on thermal printers if the bars are 18.3 mm high
BAR_HEIGHT = 148
QUIET_LEFT, SYMBOL, QUIET_RIGHT = 11, 95, 9  # in modules; enough for both EAN-13 and UPC-A
BLACK, WHITE = 0, 1


def draw_label(wording: Wording, product: Product, quote: Quote, day: date) -> Image.Image:
    sheet = _Sheet(wording)
    left, right = MARGIN, sheet.width - MARGIN
    table_top = sheet.height - 186

    dated = sheet.text(wording.date(day), right, 28, 18, sheet.width // 2, "rs")
    sheet.text(wording.settings.store.name, left, 28, 18, right - left - dated - MARGIN)
    sheet.box(left, 35, right, 37)

    name, second_name = wording.names(product)
    best_before = ""
    if product.shelf_life_days is not None:
        best_before = wording.tr("Best before {date}", date=wording.date(day + timedelta(product.shelf_life_days)))
    under_name = table_top - 12
    dated = sheet.text(best_before, right, under_name, 16, sheet.width // 2, "rs")
    sheet.text(second_name, left, under_name, 20, right - left - dated - MARGIN)
    sheet.headline(name, left, 40, right, under_name - (22 if second_name or best_before else 0))

    barcode_right = sheet.barcode(quote.barcode, 6, table_top + 4)
    _draw_figures(sheet, wording, product, quote, barcode_right, table_top, right)
    return sheet.image


def _draw_figures(
    sheet: "_Sheet", wording: Wording, product: Product, quote: Quote, left: int, top: int, right: int
) -> None:
    tr = wording.tr
    if quote.net is None:
        rows = [(tr("Quantity"), f"× {quote.count}")]
    else:
        tare = wording.weight(quote.tare or quote.net * 0)
        rows = [
            (tr("Net"), wording.weight(quote.net)),
            (tr("Tare"), tr("on scale") if quote.tare_source is TareSource.SCALE else tare),
        ]
    rows.append((tr("Price"), wording.unit_price(product)))
    for index, (caption, value) in enumerate(rows):
        baseline = top + 24 + 30 * index
        used = sheet.text(caption, left, baseline, 17, (right - left) // 2)
        sheet.text(value, right, baseline, 23, right - left - used - 6, "rs", may_cut=False)

    sheet.box(left, top + 98, right, top + 174, radius=8)
    sheet.text(tr("Total"), left + 8, top + 118, 17, right - left, ink=WHITE)
    sheet.text(wording.money(quote.total), right - 8, top + 163, 48, right - left - 16, "rs", WHITE, False)


class _Sheet:
    def __init__(self, wording: Wording) -> None:
        label = wording.settings.label
        self.width, self.height = label.width_mm * 8, label.height_mm * 8
        self._font = label.font
        self._zoom = 1 if label.dpi == 203 else label.dpi / 25.4 / 8
        self.image = Image.new("1", (self._dots(self.width), self._dots(self.height)), WHITE)
        self._draw = ImageDraw.Draw(self.image)

    def box(self, left: int, top: int, right: int, bottom: int, radius: int = 0) -> None:
        corners = [self._dots(left), self._dots(top), self._dots(right) - 1, self._dots(bottom) - 1]
        self._draw.rounded_rectangle(corners, self._dots(radius), BLACK)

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
        text = " ".join(text.split())
        while size > (SMALLEST_TEXT if may_cut else 1) and self._measure(text, size) > room:
            size -= 1
        if self._measure(text, size) > room:
            text = self._fitting(text, size, room - self._measure("…", size)) + "…"
        face = font(self._font, self._dots(size))
        self._draw.text((self._dots(x), self._dots(baseline)), text, ink, face, anchor)
        return self._measure(text, size)

    def headline(self, text: str, left: int, top: int, right: int, bottom: int) -> None:
        """As large as the box allows, on two lines if one would be small."""
        room, middle = right - left, (top + bottom) // 2
        size = min(44, 44 * room // max(1, self._measure(text, 44)))
        if size >= 26:
            self.text(text, left, middle + size * 3 // 8, size, room)
            return
        longest = len(self._fitting(text, SMALLEST_TEXT, room))
        half = min(len(text) // 2, longest)
        spaces = [
            index for index, letter in enumerate(text[:longest]) if letter == " " and half / 2 < index < 1.5 * half
        ]
        split = min(spaces, key=lambda index: abs(index - half), default=half)
        lines = text[:split], text[split:]
        size = max(SMALLEST_TEXT, min(25, *(25 * room // self._measure(line, 25) for line in lines)))
        self.text(lines[0], left, middle - 5, size, room)
        self.text(lines[1], left, middle + size - 1, size, room)

    def barcode(self, digits: str, left: int, top: int) -> int:
        """Returns where its right quiet zone ends. Bars are whole dots wide and never rescaled."""
        kind = zxingcpp.BarcodeFormat.EAN13 if len(digits) == 13 else zxingcpp.BarcodeFormat.UPCA
        symbol = zxingcpp.write_barcode_to_image(zxingcpp.create_barcode(digits, kind), add_quiet_zones=False)
        module = self._dots(MODULE)
        bars = np.tile(np.asarray(symbol)[0].repeat(module) > 0, (self._dots(BAR_HEIGHT), 1))
        self.image.paste(Image.fromarray(bars), (self._dots(left) + QUIET_LEFT * module, self._dots(top)))
        middle = left + (QUIET_LEFT + SYMBOL // 2) * MODULE
        self.text(digits, middle, top + BAR_HEIGHT + 22, 22, SYMBOL * MODULE, "ms", may_cut=False)
        return left + round((QUIET_LEFT + SYMBOL + QUIET_RIGHT) * module / self._zoom) + 2

    def _fitting(self, text: str, size: int, room: int) -> str:
        """As much of the start as fits."""
        return text[: bisect_right(range(1, len(text) + 1), room, key=lambda end: self._measure(text[:end], size))]

    def _measure(self, text: str, size: int) -> int:
        return round(font(self._font, self._dots(size)).getlength(text, "1") / self._zoom)

    def _dots(self, eighths: int) -> int:
        return round(eighths * self._zoom)
