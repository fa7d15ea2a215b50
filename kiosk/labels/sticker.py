"""Draws the tare sticker for a shopper's own container. It has no barcode, so that no till takes it for a price."""

from decimal import Decimal

from PIL import Image

from kiosk.labels.sheet import WHITE, Sheet
from kiosk.selling.containers import sticker_number, sticker_weight
from kiosk.wording import Wording


def draw_sticker(wording: Wording, grams: Decimal) -> Image.Image:
    sheet, rules, tr = Sheet(wording.settings.label), wording.settings.rules, wording.tr
    number = sticker_number(rules, grams)
    middle, room, step = sheet.width // 2, sheet.width - 24, min(sheet.height, 320) // 20
    top = (sheet.height - 20 * step) // 2
    tare = tr("Tare {weight}", weight=wording.weight(sticker_weight(rules, number) or Decimal(0)))
    sheet.text(wording.settings.store.name, middle, top + 5 * step // 2, 3 * step // 2, room, "ms")
    sheet.text(tare, middle, top + 6 * step, 5 * step // 2, room, "ms", may_cut=False)
    sheet.box(12, top + 15 * step // 2, sheet.width - 12, top + 31 * step // 2, radius=12)
    sheet.text(number, middle, top + 14 * step, 7 * step, room - 20, "ms", WHITE, may_cut=False)
    sheet.text(tr("Key in this number at the scale"), middle, top + 37 * step // 2, 3 * step // 2, room, "ms")
    return sheet.image
