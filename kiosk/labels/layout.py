"""Draws the price label, once, as a 1-bit image.

From the top: shop and date, the name, the small print, then figures and barcode. These two stand side by side where
the label is wide enough. When room is short the name and the bars give way, then the small print.
"""

from datetime import date, timedelta

from PIL import Image

from kiosk.labels.sheet import SMALLEST_TEXT, WHITE, Sheet
from kiosk.labels.symbols import symbols_of
from kiosk.selling.pricing import Quote, TareSource
from kiosk.selling.product import Product
from kiosk.wording import Wording

TABLE_WIDTH, TABLE_HEIGHT = 196, 124  # the least for the figures beside the barcode
STRIP_HEIGHT, FULL_STRIP_HEIGHT = 44, 80  # of the figures above the barcode
TARE_HEIGHT = 7  # more, for a third line
NAME_HEIGHTS = (26, 34)  # the least for one line, and for two
CAPTION_HEIGHT = 16  # under the bars


def draw_label(wording: Wording, product: Product, quote: Quote, day: date, is_pack: bool = False) -> Image.Image:
    """In the store's language where the shopper's would leave out a part of the small print."""
    if not (label := Label(wording, product, quote, day)).is_whole:
        label = Label(Wording(wording.settings, wording.settings.store.language), product, quote, day)
    return label.draw(is_pack)


class Label:
    def __init__(self, wording: Wording, product: Product, quote: Quote, day: date) -> None:
        self._wording, self._product, self._quote, self._day = wording, product, quote, day
        self._sheet = sheet = Sheet(wording.settings.label)
        self._bars, self._matrix = bars, matrix = symbols_of(quote, wording.settings.label.gtin_barcode)
        small = sheet.width < 400 or sheet.height < 280
        self._margin = margin = 8 if small else 12
        self._left, self._right, self._bottom = margin, sheet.width - margin, sheet.height - margin + 2
        self._header = 23 if small else 37

        self._bars_width = sheet.units(bars.width * sheet.bar_dots) if bars else 0
        self._matrix_side = 0 if matrix is None else sheet.units(len(matrix) * sheet.cell_dots)
        self._symbols_width = self._bars_width + self._matrix_side + (0 if bars else 2 * margin)
        self._beside = self._right - 6 - self._symbols_width >= TABLE_WIDTH
        heights = (bars.least_height, bars.full_height) if bars else (0, 0)
        least, full = (max(sheet.units(each * sheet.bar_dots), self._matrix_side) + CAPTION_HEIGHT for each in heights)
        strip = STRIP_HEIGHT + TARE_HEIGHT * (len(self._figures()) - 2)
        if self._beside:
            least, full = max(least, TABLE_HEIGHT), max(full + 8, 150)
        else:
            least, full = least + strip, full + strip

        room = self._bottom - self._header - 3
        is_long = sheet.measure(wording.names(product)[0], SMALLEST_TEXT + 4) > self._right - self._left
        sizes = range(SMALLEST_TEXT if small and is_long else 16 if small else 18, SMALLEST_TEXT - 1, -1)
        self._small_size, self._small_print, self.is_whole = self._fit_small_print(
            room - least - NAME_HEIGHTS[is_long], sizes
        )
        room -= len(self._small_print) * (self._small_size + 2)
        room -= 34 if small else 52  # for the name
        growth = 0 if self._beside else max(0, min(FULL_STRIP_HEIGHT - strip, room - full))
        self._strip_height = strip + growth
        self._lower_top = self._bottom - max(least, min(full + growth, room))

    def draw(self, is_pack: bool) -> Image.Image:
        sheet, wording, left, right = self._sheet, self._wording, self._left, self._right
        size = 15 if self._header < 30 else 18
        baseline = self._header - size // 2 + 1
        day = wording.date(self._day)
        day = wording.tr("Packed {date}", date=day) if is_pack else day
        dated = sheet.text(day, right, baseline, size, sheet.width * 4 // 5, "rs")
        sheet.text(wording.settings.store.name, left, baseline, size, max(20, right - left - dated - self._margin))
        sheet.box(left, self._header - 2, right, self._header)

        top = self._lower_top - 3 - len(self._small_print) * (self._small_size + 2)
        self._draw_name(self._header, top)
        for number, line in enumerate(self._small_print, 1):
            sheet.text(line, left, top + number * (self._small_size + 2) - 4, self._small_size, right - left)

        if self._beside:
            self._draw_symbols(4, self._lower_top + 2)
            self._draw_table(6 + self._symbols_width, self._lower_top)
        else:
            self._draw_strip(self._lower_top)
            self._draw_symbols((sheet.width - self._symbols_width - 6) // 2, self._lower_top + self._strip_height + 2)
        return sheet.image

    def _fit_small_print(self, height: int, sizes: range) -> tuple[int, list[str], bool]:
        """Its size, its lines, and whether they hold all of it. Second name and usual price are left out first."""
        wording, product, width = self._wording, self._product, self._right - self._left
        facts = []
        if product.shelf_life_days is not None:
            last_day = wording.date(self._day + timedelta(product.shelf_life_days))
            facts.append(wording.tr("Best before {date}", date=last_day))
        if product.origin:
            facts.append(wording.tr("Origin: {origin}", origin=product.origin))
        second_name = wording.names(product)[1]
        usual = wording.tr("Was {price}", price=wording.usual_price(product)) if product.usual_price else ""
        for parts in [second_name, usual, *facts], [usual, *facts], facts:
            for size in sizes:
                most = max(1, height // (size + 2))
                lines = self._fill_lines([*parts, product.note], size, most)
                if len(lines) <= height // (size + 2) and all(
                    self._sheet.measure(each, size) <= width for each in lines
                ):
                    return size, lines, True
        lines = self._sheet.wrap(" · ".join(filter(None, [*facts, product.note])), size, width, most)
        return size, lines, all(self._sheet.measure(each, size) <= width for each in lines)

    def _fill_lines(self, parts: list[str], size: int, most: int) -> list[str]:
        """A part shares a line only if all of it fits there."""
        lines: list[str] = []
        width = self._right - self._left
        for part in filter(None, parts):
            if lines and self._sheet.measure(joined := f"{lines[-1]} · {part}", size) <= width:
                lines[-1] = joined
            else:
                lines += self._sheet.wrap(part, size, width, most)
        return lines

    def _draw_name(self, top: int, bottom: int) -> None:
        """As large as the room allows, on as many lines as that takes."""
        sheet, name, width = self._sheet, self._wording.names(self._product)[0], self._right - self._left
        height = bottom - top - 2
        for size in range(min(44, height - 4), SMALLEST_TEXT - 1, -1):
            lines = sheet.wrap(name, size, width, max(1, height // (size + 2)) if size <= 28 else 1)
            if not lines or sheet.measure(lines[-1], size) <= width:
                break
        else:
            size = SMALLEST_TEXT
            lines = sheet.wrap(name, size, width, max(1, height // (size + 2)))
        first = (top + bottom - (len(lines) - 1) * (size + 2)) // 2 + size * 3 // 8
        for number, line in enumerate(lines):
            sheet.text(line, self._left, first + number * (size + 2), size, width)

    def _figures(self) -> list[tuple[str, str]]:
        wording, quote, tr = self._wording, self._quote, self._wording.tr
        rows = [(tr("Quantity"), f"× {quote.count}")] if quote.net is None else [(tr("Net"), wording.weight(quote.net))]
        if quote.tare:
            rows.append((tr("Tare"), wording.weight(quote.tare)))
        elif quote.tare_source is TareSource.SCALE:
            rows.append((tr("Tare"), tr("on scale")))
        return [*rows, (tr("Price"), wording.unit_price(self._product))]

    def _draw_table(self, left: int, top: int) -> None:
        sheet, right, rows = self._sheet, self._right, self._figures()
        box_top = self._bottom - min(76, (self._bottom - top) * 44 // 100)
        pitch = min(38, (box_top - top - 6) // len(rows))
        for number, (caption, value) in enumerate(rows, 1):
            baseline, size = top + number * pitch - 5 - max(0, pitch - 30) // 2, min(25, pitch - 3)
            used = sheet.text(caption, left, baseline, min(17, size), (right - left) // 2)
            sheet.text(value, right, baseline, size, right - left - used - 6, "rs", may_cut=False)
        self._draw_total(left, box_top, self._bottom)

    def _draw_strip(self, top: int) -> None:
        sheet, (amount, *tare, unit_price) = self._sheet, self._figures()
        middle = self._left + (self._right - self._left) * 57 // 100
        width = middle - self._left - 6
        pitch = (self._strip_height - 2) // (2 + len(tare))
        size = max(SMALLEST_TEXT, min(24, pitch - 2))
        for number, (caption, value) in enumerate([amount, *tare, unit_price], 1):
            baseline = top + number * pitch - pitch // 5
            used = sheet.text(caption, self._left, baseline, max(SMALLEST_TEXT, size - 6), width // 2)
            sheet.text(value, middle - 6, baseline, size, width - used - 4, "rs", may_cut=False)
        self._draw_total(middle, top, top + self._strip_height - 3)

    def _draw_total(self, left: int, top: int, bottom: int) -> None:
        sheet, right, height = self._sheet, self._right, bottom - top
        sheet.box(left, top, right, bottom, radius=8 if height > 50 else 5)
        if height > 60:
            sheet.text(self._wording.tr("Total"), left + 8, top + 19, 16, right - left - 16, ink=WHITE)
            height -= 16
        total = self._wording.money(self._quote.total)
        size = min(48, height - 6)
        sheet.text(
            total, right - 7, bottom - (height - size * 3 // 4) // 2, size, right - left - 14, "rs", WHITE, False
        )

    def _draw_symbols(self, left: int, top: int) -> None:
        sheet, bars, matrix = self._sheet, self._bars, self._matrix
        if bars:
            room = sheet.dots(self._bottom - top - CAPTION_HEIGHT + 2) // sheet.bar_dots
            rows = bars.rows(min(room, bars.full_height))
            sheet.symbol(rows, sheet.bar_dots, left, top, bars.quiet[0])
            end = top + sheet.units(len(rows) * sheet.bar_dots)
            size = min(21, (self._bottom - end) * 5 // 4 - 3)
            middle = left + self._bars_width // 2
            sheet.text(bars.caption, middle, end + size * 3 // 4 + 3, size, self._bars_width - 30, "ms", may_cut=False)
        if matrix is not None:
            down = max(6, (self._bottom - top - self._matrix_side) // 2)
            sheet.symbol(matrix, sheet.cell_dots, left + (self._bars_width or self._margin), top + down)
