"""What would keep a product from being sold rightly with a store's settings."""

from collections.abc import Iterable
from datetime import date
from decimal import Decimal

from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings import Settings
from kiosk.wording import Wording

_WIDEST_DATE = date(2088, 12, 28)


def problem_with(settings: Settings, product: Product) -> str | None:
    rules = settings.rules
    if product.per.unit not in (None, rules.unit):
        return f"the price is per {product.per}, but this store weighs in {rules.unit}"
    if problem := rules.barcodes.problem(product):
        return problem
    if product.per is Per.EACH and price(rules, product, None, 1) is Notice.NO_BARCODE:
        return f"the price of one piece does not fit the barcode {rules.barcodes.pieces[0].text}"
    if product.tare_grams >= rules.capacity_grams:
        return "the tare is more than the scale can weigh"
    if (product.note or product.origin) and not _small_print_fits(settings, product):
        label = settings.label
        return f"the note and origin are too long for a {label.width_mm}×{label.height_mm} mm label"
    return None


def mistaken_at_till(settings: Settings, products: Iterable[Product]) -> dict[str, Product]:
    """By code, each product with another whose price the till would charge for it."""
    barcodes = settings.rules.barcodes
    mistaken: dict[str, Product] = {}
    first: dict[object, Product] = {}
    for product in products:
        if product.on_sale and not barcodes.carries_price(product):
            patterns = barcodes.patterns(product)
            known_as = (patterns, int(product.till_code or product.code)) if patterns else product.ean or product.code
            other = first.setdefault(known_as, product)
            if other.price / other.per.size != product.price / product.per.size:
                mistaken |= {product.code: other, other.code: product}
    return mistaken


def _small_print_fits(settings: Settings, product: Product) -> bool:
    """A note may name allergens, so it is never cut short unasked."""
    from kiosk.labels.layout import Label

    loads = (Load(Decimal(weight), is_net=True) for weight in ("1.00", "0.10"))
    quotes = (price(settings.rules, product, load, 1) for load in loads)
    quote = next((each for each in quotes if isinstance(each, Quote)), None)
    languages = settings.store.shopper_languages
    return not quote or all(Label(Wording(settings, each), product, quote, _WIDEST_DATE).is_whole for each in languages)
