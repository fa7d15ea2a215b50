"""Lays out and draws the price label and the tare sticker, as 1-bit images.

A price label has the figures (weight or count, tare, unit price and total) in a table beside the barcode if it is wide
enough, and otherwise in a strip above it:

    +---------------------------+      +-----------------+
    | shop                 date |      | shop       date |    header
    | NAME                      |      | NAME            |
    | small print               |      | small print     |
    | ||||||||||   Net    0.500 |      | Net   0.5 TOTAL |    lower part
    | ||||||||||   Price   5.32 |      | Price 5.3       |
    | ||||||||||          TOTAL |      |   ||||||||||    |
    +---------------------------+      +-----------------+

When room is short, the name and the bars shrink first, and then the small print. All lengths are in the canvas's
layout units. The small numbers in the drawing code are paddings and type sizes that were chosen by eye.
"""

from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal

from PIL import Image

from kiosk.i18n import Localizer
from kiosk.labels.canvas import BLACK, MIN_TEXT_SIZE, WHITE, LabelCanvas, TextAnchor
from kiosk.labels.symbols import make_symbols
from kiosk.selling.pricing import Quote, TareSource, sticker_number, sticker_weight
from kiosk.selling.product import Product

LINE_SPACING = 2
CAPTION_HEIGHT = 16  # of the digits under the bars
MIN_TABLE_WIDTH = 196
MIN_TABLE_HEIGHT = 124
FULL_TABLE_HEIGHT = 150
MIN_STRIP_HEIGHT = 44
FULL_STRIP_HEIGHT = 80
STRIP_TARE_HEIGHT = 7  # added for a third line
MIN_NAME_HEIGHT = 26
MIN_TWO_LINE_NAME_HEIGHT = 34
MAX_NAME_SIZE = 44
MAX_WRAPPED_NAME_SIZE = 28  # a larger name must fit on one line


@dataclass(frozen=True, kw_only=True)
class _Metrics:
    """The sizes that differ between a small label and a usual one."""

    margin: int
    header_height: int
    header_size: int
    name_height: int  # reserved for the name before the lower part may grow
    small_print_size: int  # the largest


_SMALL = _Metrics(margin=8, header_height=23, header_size=15, name_height=34, small_print_size=16)
_USUAL = _Metrics(margin=12, header_height=37, header_size=18, name_height=52, small_print_size=18)


@dataclass(frozen=True)
class _SmallPrint:
    """The lines under the name: the second name, the usual price, the best-before date, the origin and the note."""

    lines: list[str]
    size: int
    fits: bool  # False if the last line will be cut short

    @property
    def height(self) -> int:
        return len(self.lines) * (self.size + LINE_SPACING)


def draw_label(localizer: Localizer, product: Product, quote: Quote, day: date, is_pack: bool = False) -> Image.Image:
    """Return a sale's label. It is in the store's language if the small print would not fit in the shopper's."""
    layout = LabelLayout(localizer, product, quote, day)
    if not layout.small_print_fits:
        settings = localizer.settings
        layout = LabelLayout(Localizer(settings, settings.store.language), product, quote, day)
    return layout.draw(is_pack)


class LabelLayout:
    """One price label. Making it shares out the room, and `draw` then draws it."""

    def __init__(self, localizer: Localizer, product: Product, quote: Quote, day: date) -> None:
        self._localizer = localizer
        self._product = product
        self._quote = quote
        self._day = day
        self._name, self._second_name = localizer.names(product)
        self._figures = self._list_figures()
        self._bars, self._matrix = make_symbols(quote, localizer.settings.label.gtin_barcode)

        self._canvas = canvas = LabelCanvas(localizer.settings.label)
        self._metrics = _SMALL if canvas.width < 400 or canvas.height < 280 else _USUAL
        margin = self._metrics.margin
        self._left = margin
        self._right = canvas.width - margin
        self._bottom = canvas.height - margin + 2
        self._width = self._right - self._left

        self._bars_width = canvas.to_units(self._bars.width * canvas.bar_dots) if self._bars else 0
        self._matrix_side = 0 if self._matrix is None else canvas.to_units(len(self._matrix) * canvas.cell_dots)
        self._symbols_width = self._matrix_side + (self._bars_width if self._bars else 2 * margin)
        self._has_table = self._right - 6 - self._symbols_width >= MIN_TABLE_WIDTH
        self._strip_height = MIN_STRIP_HEIGHT + STRIP_TARE_HEIGHT * (len(self._figures) - 2)

        # The small print may take all that the name and the lower part leave when they are at their smallest.
        min_lower, full_lower = self._lower_part_heights()
        free_height = self._bottom - self._metrics.header_height - 3
        self._small_print = self._fit_small_print(free_height - min_lower)
        self.small_print_fits = self._small_print.fits

        # Of the rest, the lower part takes up to its full height, and the name all that remains.
        free_height -= self._small_print.height + self._metrics.name_height
        if not self._has_table:
            growth = max(0, min(FULL_STRIP_HEIGHT - self._strip_height, free_height - full_lower))
            self._strip_height += growth
            full_lower += growth
        self._lower_top = self._bottom - max(min_lower, min(full_lower, free_height))

    def draw(self, is_pack: bool) -> Image.Image:
        """Return the label's image. A pre-pack's date is marked as its pack date."""
        small_print_top = self._lower_top - 3 - self._small_print.height
        self._draw_header(is_pack)
        self._draw_name(self._metrics.header_height, small_print_top)
        self._draw_small_print(small_print_top)
        if self._has_table:
            self._draw_symbols(left=4, top=self._lower_top + 2)
            self._draw_table(left=6 + self._symbols_width, top=self._lower_top)
        else:
            self._draw_strip(self._lower_top)
            centred = (self._canvas.width - self._symbols_width - 6) // 2
            self._draw_symbols(left=centred, top=self._lower_top + self._strip_height + 2)
        return self._canvas.image

    def _list_figures(self) -> list[tuple[str, str]]:
        """Return the caption and the value of each figure above the total."""
        localizer = self._localizer
        quote = self._quote
        if quote.net is None:
            figures = [(localizer.tr("Quantity"), f"× {quote.count}")]
        else:
            figures = [(localizer.tr("Net"), localizer.weight(quote.net))]
        if quote.tare:
            figures.append((localizer.tr("Tare"), localizer.weight(quote.tare)))
        elif quote.tare_source is TareSource.SCALE:
            figures.append((localizer.tr("Tare"), localizer.tr("on scale")))
        figures.append((localizer.tr("Price"), localizer.unit_price(self._product)))
        return figures

    def _lower_part_heights(self) -> tuple[int, int]:
        """Return the minimum and the full height of the figures and the symbols together."""
        min_symbols = self._symbols_height(self._bars.min_height if self._bars else 0)
        full_symbols = self._symbols_height(self._bars.full_height if self._bars else 0)
        if self._has_table:
            return max(min_symbols, MIN_TABLE_HEIGHT), max(full_symbols + 8, FULL_TABLE_HEIGHT)
        return min_symbols + self._strip_height, full_symbols + self._strip_height

    def _symbols_height(self, bar_modules: int) -> int:
        bars_height = self._canvas.to_units(bar_modules * self._canvas.bar_dots)
        return max(bars_height, self._matrix_side) + CAPTION_HEIGHT

    def _fit_small_print(self, height_with_name: int) -> _SmallPrint:
        """Return the largest small print that fits. The second name is left out first, and then the usual price."""
        is_name_long = self._canvas.measure(self._name, MIN_TEXT_SIZE + 4) > self._width
        height = height_with_name - (MIN_TWO_LINE_NAME_HEIGHT if is_name_long else MIN_NAME_HEIGHT)
        max_size = MIN_TEXT_SIZE if is_name_long and self._metrics is _SMALL else self._metrics.small_print_size

        required = self._list_required_facts()
        usual_price = ""
        if self._product.usual_price:
            usual_price = self._localizer.tr("Was {price}", price=self._localizer.usual_price(self._product))
        for parts in [self._second_name, usual_price, *required], [usual_price, *required], required:
            for size in range(max_size, MIN_TEXT_SIZE - 1, -1):
                max_lines = _count_lines(height, size)
                lines = self._fill_lines(parts, size, max(1, max_lines))
                if len(lines) <= max_lines and self._all_fit(lines, size):
                    return _SmallPrint(lines, size, fits=True)

        # As a last resort the facts run on from line to line.
        max_lines = max(1, _count_lines(height, MIN_TEXT_SIZE))
        lines = self._canvas.wrap(" · ".join(required), MIN_TEXT_SIZE, self._width, max_lines)
        return _SmallPrint(lines, MIN_TEXT_SIZE, fits=self._all_fit(lines, MIN_TEXT_SIZE))

    def _list_required_facts(self) -> list[str]:
        """Return the parts of the small print that are never left out."""
        localizer = self._localizer
        product = self._product
        facts = []
        if product.shelf_life_days is not None:
            last_day = localizer.date(self._day + timedelta(product.shelf_life_days))
            facts.append(localizer.tr("Best before {date}", date=last_day))
        if product.origin:
            facts.append(localizer.tr("Origin: {origin}", origin=product.origin))
        if product.note:
            facts.append(product.note)
        return facts

    def _fill_lines(self, parts: list[str], size: int, max_lines: int) -> list[str]:
        """Set the parts in lines. A part shares a line with the one before only if all of it fits there."""
        lines: list[str] = []
        for part in filter(None, parts):
            if lines and self._canvas.measure(f"{lines[-1]} · {part}", size) <= self._width:
                lines[-1] += f" · {part}"
            else:
                lines += self._canvas.wrap(part, size, self._width, max_lines)
        return lines

    def _all_fit(self, lines: list[str], size: int) -> bool:
        return all(self._canvas.measure(line, size) <= self._width for line in lines)

    def _draw_header(self, is_pack: bool) -> None:
        canvas = self._canvas
        size = self._metrics.header_size
        bottom = self._metrics.header_height
        baseline = bottom - size // 2 + 1
        day = self._localizer.date(self._day)
        if is_pack:
            day = self._localizer.tr("Packed {date}", date=day)
        date_width = canvas.text(
            day, x=self._right, baseline=baseline, size=size, max_width=canvas.width * 4 // 5, anchor=TextAnchor.RIGHT
        )
        shop_width = max(20, self._width - date_width - self._metrics.margin)
        canvas.text(
            self._localizer.settings.store.name, x=self._left, baseline=baseline, size=size, max_width=shop_width
        )
        canvas.box(self._left, bottom - 2, self._right, bottom)

    def _draw_name(self, top: int, bottom: int) -> None:
        size, lines = self._fit_name(bottom - top - 2)
        pitch = size + LINE_SPACING
        baseline = (top + bottom - (len(lines) - 1) * pitch) // 2 + size * 3 // 8  # centred between top and bottom
        for line in lines:
            self._canvas.text(line, x=self._left, baseline=baseline, size=size, max_width=self._width)
            baseline += pitch

    def _fit_name(self, height: int) -> tuple[int, list[str]]:
        """Return the largest size at which the name fits, else the smallest size, and the name's lines at that size."""

        def wrap(size: int) -> list[str]:
            max_lines = 1 if size > MAX_WRAPPED_NAME_SIZE else max(1, _count_lines(height, size))
            return self._canvas.wrap(self._name, size, self._width, max_lines)

        for size in range(min(MAX_NAME_SIZE, height - 4), MIN_TEXT_SIZE, -1):
            lines = wrap(size)
            if not lines or self._canvas.measure(lines[-1], size) <= self._width:
                return size, lines
        return MIN_TEXT_SIZE, wrap(MIN_TEXT_SIZE)

    def _draw_small_print(self, top: int) -> None:
        size = self._small_print.size
        baseline = top - 4
        for line in self._small_print.lines:
            baseline += size + LINE_SPACING
            self._canvas.text(line, x=self._left, baseline=baseline, size=size, max_width=self._width)

    def _draw_table(self, left: int, top: int) -> None:
        """Draw the figures in rows, with the total below them."""
        total_top = self._bottom - min(76, (self._bottom - top) * 44 // 100)
        pitch = min(38, (total_top - top - 6) // len(self._figures))
        size = min(25, pitch - 3)
        width = self._right - left
        baseline = top - 5 - max(0, pitch - 30) // 2
        for caption, value in self._figures:
            baseline += pitch
            used = self._canvas.text(caption, x=left, baseline=baseline, size=min(17, size), max_width=width // 2)
            self._draw_value(value, right=self._right, baseline=baseline, size=size, max_width=width - used - 6)
        self._draw_total(left, total_top, self._bottom)

    def _draw_strip(self, top: int) -> None:
        """Draw the figures in rows, with the total to their right."""
        total_left = self._left + self._width * 57 // 100
        right = total_left - 6
        width = right - self._left
        pitch = (self._strip_height - 2) // len(self._figures)
        size = max(MIN_TEXT_SIZE, min(24, pitch - 2))
        caption_size = max(MIN_TEXT_SIZE, size - 6)
        baseline = top - pitch // 5
        for caption, value in self._figures:
            baseline += pitch
            used = self._canvas.text(caption, x=self._left, baseline=baseline, size=caption_size, max_width=width // 2)
            self._draw_value(value, right=right, baseline=baseline, size=size, max_width=width - used - 4)
        self._draw_total(total_left, top, top + self._strip_height - 3)

    def _draw_value(self, value: str, *, right: int, baseline: int, size: int, max_width: int) -> None:
        self._canvas.text(
            value, x=right, baseline=baseline, size=size, max_width=max_width, anchor=TextAnchor.RIGHT, may_cut=False
        )

    def _draw_total(self, left: int, top: int, bottom: int) -> None:
        """Draw the total in white on a black box, with a caption if the box is high enough."""
        canvas = self._canvas
        width = self._right - left
        height = bottom - top
        canvas.box(left, top, self._right, bottom, radius=8 if height > 50 else 5)
        if height > 60:
            caption = self._localizer.tr("Total")
            canvas.text(caption, x=left + 8, baseline=top + 19, size=16, max_width=width - 16, ink=WHITE)
            height -= 16
        size = min(48, height - 6)
        canvas.text(
            self._localizer.money(self._quote.total),
            x=self._right - 7,
            baseline=bottom - (height - _digit_height(size)) // 2,
            size=size,
            max_width=width - 14,
            anchor=TextAnchor.RIGHT,
            ink=WHITE,
            may_cut=False,
        )

    def _draw_symbols(self, left: int, top: int) -> None:
        """Draw the bars with their digits, and the DataMatrix to their right."""
        canvas = self._canvas
        if bars := self._bars:
            max_height = canvas.to_dots(self._bottom - top - CAPTION_HEIGHT + 2) // canvas.bar_dots
            modules = bars.fit_to_height(min(max_height, bars.full_height))
            canvas.symbol(modules, module_dots=canvas.bar_dots, left=left, top=top, quiet_zone=bars.quiet_left)
            bars_bottom = top + canvas.to_units(len(modules) * canvas.bar_dots)
            size = min(21, (self._bottom - bars_bottom) * 5 // 4 - 3)
            canvas.text(
                bars.caption,
                x=left + self._bars_width // 2,
                baseline=bars_bottom + _digit_height(size) + 3,
                size=size,
                max_width=self._bars_width - 30,
                anchor=TextAnchor.CENTRE,
                may_cut=False,
            )
        if self._matrix is not None:
            matrix_left = left + (self._bars_width or self._metrics.margin)
            matrix_top = top + max(6, (self._bottom - top - self._matrix_side) // 2)
            canvas.symbol(self._matrix, module_dots=canvas.cell_dots, left=matrix_left, top=matrix_top)


def _count_lines(height: int, size: int) -> int:
    """Return how many lines of a type size fit in a height."""
    return height // (size + LINE_SPACING)


def _digit_height(size: int) -> int:
    return size * 3 // 4


def draw_sticker(localizer: Localizer, grams: Decimal) -> Image.Image:
    """Return the tare sticker for a shopper's container. It has no barcode, so that no till takes it for a price."""
    settings = localizer.settings
    canvas = LabelCanvas(settings.label)
    number = sticker_number(settings.rules, grams)
    weight = localizer.weight(sticker_weight(settings.rules, number) or Decimal(0))

    # Everything is placed on a grid of 20 rows, in the middle of the label.
    row_height = min(canvas.height, 320) // 20
    top = (canvas.height - 20 * row_height) // 2
    margin = 12

    def y_of(row: float) -> int:
        return top + int(row * row_height)

    def draw_line(text: str, row: float, rows_high: float, ink: int = BLACK, may_cut: bool = True) -> None:
        padding = 10 if ink == WHITE else 0
        canvas.text(
            text,
            x=canvas.width // 2,
            baseline=y_of(row),
            size=int(rows_high * row_height),
            max_width=canvas.width - 2 * (margin + padding),
            anchor=TextAnchor.CENTRE,
            ink=ink,
            may_cut=may_cut,
        )

    draw_line(settings.store.name, row=2.5, rows_high=1.5)
    draw_line(localizer.tr("Tare {weight}", weight=weight), row=6, rows_high=2.5, may_cut=False)
    canvas.box(margin, y_of(7.5), canvas.width - margin, y_of(15.5), radius=12)
    draw_line(number, row=14, rows_high=7, ink=WHITE, may_cut=False)
    draw_line(localizer.tr("Key in this number at the scale"), row=18.5, rows_high=1.5)
    return canvas.image
