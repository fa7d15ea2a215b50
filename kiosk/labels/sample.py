"""Prices a typed weight or count as the kiosk would, for the sample labels of `label` and `doctor`."""

from dataclasses import replace

from kiosk.errors import UserError
from kiosk.i18n import Localizer
from kiosk.selling.barcodes import COUNT, PRICE, WEIGHT, Barcodes, parse_patterns
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import MAX_PIECES, Load, Quote, Rules, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per, parse_grams, parse_weight, to_display_weight
from kiosk.settings.schema import Settings

_PATTERN_FIELDS = {PRICE: "total", WEIGHT: "weight", COUNT: "count"}


def sample_quote(
    settings: Settings,
    product: Product,
    weight: str | None = None,
    count: int | None = None,
    tare: str | None = None,
    barcode: str | None = None,
) -> Quote:
    """Return the quote for a sample, or raise UserError with the reason why it could have no label.

    `weight` and `tare` are texts such as "1.236kg". `barcode` is a pattern or preset to use in place of the store's.
    """
    rules = settings.rules
    try:
        if barcode:
            rules = replace(rules, barcodes=_parse_barcodes(barcode, settings.label.width_mm))
            product = replace(product, ean="")
        if problem := rules.barcodes.problem(product):
            raise ValueError(problem[0].upper() + problem[1:])
        load = _parse_load(rules, product, weight, count, tare)
    except ValueError as error:
        raise UserError(f"{error}.") from None

    result = price(rules, product, load, 1 if count is None else count)
    if isinstance(result, Notice):
        raise UserError(_explain_refusal(settings, rules, product, result))
    return result


def _parse_barcodes(text: str, label_width_mm: int) -> Barcodes:
    barcodes = Barcodes(parse_patterns(text), parse_patterns(text, for_pieces=True))
    if label_width_mm < barcodes.min_width_mm:
        raise ValueError(f"This barcode needs a label at least {barcodes.min_width_mm} mm wide")
    return barcodes


def _parse_load(rules: Rules, product: Product, weight: str | None, count: int | None, tare: str | None) -> Load | None:
    """Return the load on the platter, or None for a product that is sold by the piece."""
    if product.per is Per.EACH:
        if weight and count is None:
            raise ValueError(f"{product.name} is sold by the piece: give --count, not --weight")
        return None
    if not weight or count is not None:
        raise ValueError(f"{product.name} is sold by weight: give --weight, and no --count")
    shown = to_display_weight(*parse_weight(weight), rules.unit)
    if shown is None:
        raise ValueError(f'this store weighs in {rules.unit}, so "{weight}" cannot be priced')
    return Load(shown, shopper_tare_grams=parse_grams(tare or "0 g"))


def _explain_refusal(settings: Settings, rules: Rules, product: Product, notice: Notice) -> str:
    """Return the reason for someone at the command line, which for most notices is what a shopper would read."""
    if notice is Notice.NO_COUNT:
        return f"--count is from 1 to {MAX_PIECES}."
    if notice is Notice.ONE_A_LABEL:
        return "Its barcode holds neither count nor price, so each piece needs its own label."
    if notice is Notice.NO_BARCODE:
        layout = " ".join(pattern.text for pattern in rules.barcodes.patterns(product))
        fields = [field for letter, field in _PATTERN_FIELDS.items() if letter in layout]
        return f"The {' or the '.join(fields) or 'weight'} does not fit the barcode {layout or 'of GS1'}."
    return Localizer(settings, "en").notice(notice).replace("\N{NO-BREAK SPACE}", " ")
