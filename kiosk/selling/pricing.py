"""The one function that prices. Tile, label, barcode and ledger all show its Quote."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal
from enum import StrEnum

from kiosk.selling.barcodes import Barcodes, check_digit, ends_in_check_digit
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product
from kiosk.selling.units import DISPLAY_DECIMALS, GRAMS_PER_UNIT, Per, WeightUnit

MAX_PIECES = 99
STICKER_DIGITS = 5
HEAVY_CONTAINER_GRAMS = 500


@dataclass(frozen=True)
class Rules:
    unit: WeightUnit
    capacity_grams: Decimal
    minimum_grams: Decimal
    bag_grams: Decimal
    currency_decimals: int
    price_step: Decimal
    barcodes: Barcodes
    heaviest_container_grams: Decimal = Decimal(0)
    interval_grams: Decimal | None = None

    def as_money(self, amount: Decimal) -> Decimal:
        """With the currency's decimals. The amount must be whole coins already."""
        return amount.quantize(Decimal(1).scaleb(-self.currency_decimals))

    def grams(self, weight: Decimal) -> Decimal:
        return weight * GRAMS_PER_UNIT[self.unit]


class TareSource(StrEnum):
    SCALE = "scale"
    SHOPPER = "shopper"
    PRODUCT = "product"
    RESIDUE = "residue"  # and no other tare


@dataclass(frozen=True)
class Load:
    weight: Decimal  # as the scale shows it, in the store's unit
    is_net: bool = False  # the scale has taken off a tare of its own
    shopper_tare_grams: Decimal = Decimal(0)
    scale_tare: Decimal | None = None  # its size, which few scales tell
    residue: Decimal = Decimal(0)  # what lay on the platter before the goods, in the store's unit


@dataclass(frozen=True)
class Quote:
    total: Decimal
    barcode: str
    count: int | None = None
    net: Decimal | None = None
    tare: Decimal | None = None  # None also for the scale's own, if it does not tell its size
    tare_source: TareSource | None = None
    gs1: str = ""  # what a DataBar or DataMatrix holds
    residue: Decimal | None = None  # the part of the tare that lay on the platter before the goods


def price(rules: Rules, product: Product, load: Load | None, count: int | None = None) -> Quote | Notice:
    """What the goods cost, or why they cannot have a label."""
    net = tare = source = residue = None
    if product.per is Per.EACH:
        if count is None or not 1 <= count <= MAX_PIECES:
            return Notice.NO_COUNT
        if count > 1 and not rules.barcodes.can_count(product):
            return Notice.ONE_A_LABEL
        quantity = Decimal(count)
    else:
        if load is None:
            return Notice.NO_GOODS
        count = None
        tare, source = tare_for(rules, load, product.tare_grams)
        net = load.weight - (tare or 0)
        residue = load.residue or None
        if refusal := _refuse_weight(rules, product.per, load.weight, net):
            return refusal
        quantity, tare = net / product.per.size, load.scale_tare if load.is_net else tare

    steps = (quantity * product.price / rules.price_step).to_integral_value(ROUND_HALF_UP)
    total = rules.as_money(steps * rules.price_step)
    if not total:
        return Notice.TOO_LIGHT
    measure = {"N": (quantity, 0)} if net is None else {"W": (net, DISPLAY_DECIMALS[rules.unit])}
    codes = rules.barcodes.for_sale(product, {"P": (total, rules.currency_decimals)} | measure)
    return Quote(total, codes[0], count, net, tare, source, codes[1], residue) if codes else Notice.NO_BARCODE


def tare_for(rules: Rules, load: Load, product_grams: Decimal) -> tuple[Decimal | None, TareSource | None]:
    """Return the tare and where it comes from: one packaging, and any residue.

    The packaging is rounded up to the scale's interval or last digit, in the shopper's favour.
    """
    if load.is_net:
        return None, TareSource.SCALE
    for grams, source in (load.shopper_tare_grams, TareSource.SHOPPER), (product_grams, TareSource.PRODUCT):
        if grams:
            if interval := rules.interval_grams:
                grams = (grams / interval).to_integral_value(ROUND_CEILING) * interval
            packaging = (grams / GRAMS_PER_UNIT[rules.unit]).quantize(load.weight, ROUND_CEILING)
            return packaging + load.residue, source
    if load.residue:
        return load.residue, TareSource.RESIDUE
    return None, None


def is_container_heavy(rules: Rules, quote: Quote) -> bool:
    """Whether a shopper's own tare is heavy, and outweighs the goods, as a made-up one would."""
    if quote.tare_source is not TareSource.SHOPPER or not (quote.tare and quote.net):
        return False
    return rules.grams(quote.tare) > HEAVY_CONTAINER_GRAMS and quote.tare > quote.net


def _refuse_weight(rules: Rules, per: Per, gross: Decimal, net: Decimal) -> Notice | None:
    if per.unit != rules.unit:
        return Notice.WRONG_UNIT
    if rules.grams(gross) > rules.capacity_grams:
        return Notice.TOO_HEAVY
    if net <= 0 < gross:
        return Notice.TARE_TOO_HIGH
    return Notice.TOO_LIGHT if rules.grams(net) < rules.minimum_grams else None


def sticker_number(rules: Rules, grams: Decimal) -> str:
    """The tare in grams or hundredths of a pound, and a check digit, so that a slip of the finger is no price."""
    steps = (grams / GRAMS_PER_UNIT[rules.unit]).scaleb(DISPLAY_DECIMALS[rules.unit]).to_integral_value(ROUND_CEILING)
    return (digits := f"{int(steps):0{STICKER_DIGITS - 1}}") + check_digit(digits)


def sticker_weight(rules: Rules, number: str) -> Decimal | None:
    if len(number) != STICKER_DIGITS or not ends_in_check_digit(number):
        return None
    weight = Decimal(number[:-1]).scaleb(-DISPLAY_DECIMALS[rules.unit])
    return weight if 0 < rules.grams(weight) <= rules.heaviest_container_grams else None
