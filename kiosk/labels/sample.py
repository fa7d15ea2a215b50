"""Prices a load that someone typed, just as the kiosk would price it."""

from dataclasses import replace

from kiosk.errors import UserError
from kiosk.selling.barcodes import Barcodes, parse_patterns
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import MOST_PIECES, Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, as_shown, parse_grams, parse_weight
from kiosk.settings import Settings
from kiosk.wording import Wording


def sample_quote(
    settings: Settings, product: Product, weight: str | None, count: int | None, tare: str | None, barcode: str | None
) -> Quote:
    rules, load = settings.rules, None
    try:
        if barcode:
            rules = replace(rules, barcodes=Barcodes(parse_patterns(barcode), parse_patterns(barcode, True)))
            product = replace(product, ean="")
            if settings.label.width_mm < rules.barcodes.least_width_mm:
                raise ValueError(f"This barcode needs a label at least {rules.barcodes.least_width_mm} mm wide")
        if problem := rules.barcodes.problem(product):
            raise ValueError(problem[0].upper() + problem[1:])
        if product.per is Per.EACH and weight and count is None:
            raise ValueError(f"{product.name} is sold by the piece: give --count, not --weight")
        if product.per is not Per.EACH:
            if not weight or count is not None:
                raise ValueError(f"{product.name} is sold by weight: give --weight, and no --count")
            if (shown := as_shown(*parse_weight(weight), rules.unit)) is None:
                raise ValueError(f'this store weighs in {rules.unit}, so "{weight}" cannot be priced')
            load = Load(shown, shopper_tare_grams=parse_grams(tare or "0 g"))
    except ValueError as error:
        raise UserError(f"{error}.") from None

    quote = price(rules, product, load, 1 if count is None else count)
    if isinstance(quote, Quote):
        return quote
    layout = " ".join(each.text for each in rules.barcodes.patterns(product)) or "of GS1"
    held = [word for letter, word in (("P", "total"), ("W", "weight"), ("N", "count")) if letter in layout]
    causes = {
        Notice.NO_COUNT: f"--count is from 1 to {MOST_PIECES}.",
        Notice.NO_BARCODE: f"The {' or the '.join(held) or 'weight'} does not fit the barcode {layout}.",
        Notice.ONE_A_LABEL: "Its barcode holds neither count nor price, so each piece needs its own label.",
    }
    raise UserError(causes.get(quote) or Wording(settings, "en").notice(quote).replace("\u00a0", " "))
