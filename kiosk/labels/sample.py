"""Prices a load that someone typed, just as the kiosk would price it."""

from dataclasses import replace

from kiosk.errors import UserError
from kiosk.selling.barcode import BarcodePattern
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
            pattern = BarcodePattern(barcode.upper())
            rules = replace(rules, barcode=pattern, piece_barcode=pattern)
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
    pattern = rules.pattern(product.per)
    culprit = (
        f"The code {product.code}"
        if not pattern.fits_item(product.code)
        else "The weight"
        if pattern.holds_weight
        else "The total"
    )
    causes = {
        Notice.NO_COUNT: f"--count is from 1 to {MOST_PIECES}.",
        Notice.NO_BARCODE: f"{culprit} does not fit the barcode {pattern.text}.",
    }
    raise UserError(causes.get(quote) or Wording(settings, "en").notice(quote))
