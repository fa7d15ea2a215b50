"""Draws the tare sticker."""

from decimal import Decimal

from PIL import Image

from kiosk.labels.sheet import BLACK, WHITE, Sheet, TextAnchor
from kiosk.selling.containers import sticker_number, sticker_weight
from kiosk.wording import Wording


def draw_sticker(wording: Wording, grams: Decimal) -> Image.Image:
    """Return the tare sticker for a shopper's container. It has no barcode, so that no till takes it for a price."""
    settings = wording.settings
    canvas = Sheet(settings.label)
    number = sticker_number(settings.rules, grams)
    weight = wording.weight(sticker_weight(settings.rules, number) or Decimal(0))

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
    draw_line(wording.tr("Tare {weight}", weight=weight), row=6, rows_high=2.5, may_cut=False)
    canvas.box(margin, y_of(7.5), canvas.width - margin, y_of(15.5), radius=12)
    draw_line(number, row=14, rows_high=7, ink=WHITE, may_cut=False)
    draw_line(wording.tr("Key in this number at the scale"), row=18.5, rows_high=1.5)
    return canvas.image
