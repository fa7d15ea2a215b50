"""Prices and tares. `price` is the one function that computes a total: tile, label and ledger all show its `Quote`."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal
from enum import StrEnum

from kiosk.selling.barcodes import COUNT, PRICE, WEIGHT, Amount, Barcodes, check_digit, ends_in_check_digit
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product
from kiosk.selling.units import DISPLAY_DECIMALS, GRAMS_PER_UNIT, Per, WeightUnit

MAX_PIECES = 99
HEAVY_CONTAINER_GRAMS = 500
STICKER_DIGITS = 5  # with the check digit


@dataclass(frozen=True)
class Rules:
    """The store's settings that weighing and pricing depend on."""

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
        """Return the amount with the currency's decimals. It must be a whole number of coins already."""
        return amount.quantize(Decimal(1).scaleb(-self.currency_decimals))

    def grams(self, weight: Decimal) -> Decimal:
        """Convert a weight in the store's unit to grams."""
        return weight * GRAMS_PER_UNIT[self.unit]


class TareSource(StrEnum):
    """Where a sale's tare comes from. The values are stored in the ledger."""

    SCALE = "scale"
    SHOPPER = "shopper"
    PRODUCT = "product"
    RESIDUE = "residue"  # only if there is no other tare


@dataclass(frozen=True)
class Load:
    """The weight on the platter, and what must be taken off it."""

    weight: Decimal  # as the scale shows it, in the store's unit
    is_net: bool = False  # the scale has taken off a tare of its own
    shopper_tare_grams: Decimal = Decimal(0)  # a bag or a container
    scale_tare: Decimal | None = None  # the size of the scale's own tare, which few scales report
    residue: Decimal = Decimal(0)  # what lay on the platter before the goods, in the store's unit


@dataclass(frozen=True, kw_only=True)
class Quote:
    """The figures of one label. The field names are the JSON keys of the `label` command."""

    total: Decimal
    barcode: str
    count: int | None = None
    net: Decimal | None = None
    tare: Decimal | None = None  # None also for the scale's own, if it does not report its size
    tare_source: TareSource | None = None
    gs1: str = ""  # what a DataBar or DataMatrix holds
    residue: Decimal | None = None  # the part of the tare that lay on the platter before the goods


def price(rules: Rules, product: Product, load: Load | None, count: int | None = None) -> Quote | Notice:
    """Return what the goods cost, or why they cannot have a label.

    The total is the net weight as shown, or the count, times the unit price, rounded half up to the price step.
    """
    if product.per is Per.EACH:
        return _price_by_count(rules, product, count)
    if load is None:
        return Notice.NO_GOODS
    return _price_by_weight(rules, product, load)


def _price_by_count(rules: Rules, product: Product, count: int | None) -> Quote | Notice:
    if count is None or not 1 <= count <= MAX_PIECES:
        return Notice.NO_COUNT
    if count > 1 and not rules.barcodes.can_count(product):
        return Notice.ONE_A_LABEL
    total = _round_total(rules, count * product.price)
    if not total:  # under half a price step, which is refused like a load too light to cost anything
        return Notice.TOO_LIGHT
    amounts = {PRICE: Amount(total, rules.currency_decimals), COUNT: Amount(Decimal(count), 0)}
    codes = rules.barcodes.encode(product, amounts)
    if codes is None:
        return Notice.NO_BARCODE
    return Quote(total=total, barcode=codes.barcode, gs1=codes.gs1, count=count)


def _price_by_weight(rules: Rules, product: Product, load: Load) -> Quote | Notice:
    tare, tare_source = tare_for(rules, load, product.tare_grams)
    net = load.weight - (tare or 0)
    if refusal := _check_weight(rules, product.per, load.weight, net):
        return refusal
    total = _round_total(rules, net / product.per.size * product.price)
    if not total:
        return Notice.TOO_LIGHT
    amounts = {PRICE: Amount(total, rules.currency_decimals), WEIGHT: Amount(net, DISPLAY_DECIMALS[rules.unit])}
    codes = rules.barcodes.encode(product, amounts)
    if codes is None:
        return Notice.NO_BARCODE
    return Quote(
        total=total,
        barcode=codes.barcode,
        gs1=codes.gs1,
        net=net,
        tare=load.scale_tare if load.is_net else tare,
        tare_source=tare_source,
        residue=load.residue or None,
    )


def _round_total(rules: Rules, exact: Decimal) -> Decimal:
    steps = (exact / rules.price_step).to_integral_value(ROUND_HALF_UP)
    return rules.as_money(steps * rules.price_step)


def _check_weight(rules: Rules, per: Per, gross: Decimal, net: Decimal) -> Notice | None:
    """Return why this weight cannot be sold, or None if it can."""
    if per.unit != rules.unit:
        return Notice.WRONG_UNIT
    if rules.grams(gross) > rules.capacity_grams:
        return Notice.TOO_HEAVY
    if net <= 0 < gross:
        return Notice.TARE_TOO_HIGH
    if rules.grams(net) < rules.minimum_grams:
        return Notice.TOO_LIGHT
    return None


def tare_for(rules: Rules, load: Load, product_grams: Decimal) -> tuple[Decimal | None, TareSource | None]:
    """Return the tare to take off the shown weight, and where it comes from.

    One packaging counts: the scale's own tare, else the shopper's, else the product's. Any residue is added to it.
    """
    if load.is_net:
        return None, TareSource.SCALE
    if load.shopper_tare_grams:
        return _round_packaging(rules, load, load.shopper_tare_grams) + load.residue, TareSource.SHOPPER
    if product_grams:
        return _round_packaging(rules, load, product_grams) + load.residue, TareSource.PRODUCT
    if load.residue:
        return load.residue, TareSource.RESIDUE
    return None, None


def _round_packaging(rules: Rules, load: Load, grams: Decimal) -> Decimal:
    """Convert to the store's unit, rounding up to the scale's interval or last digit, in the shopper's favour."""
    if interval := rules.interval_grams:
        grams = (grams / interval).to_integral_value(ROUND_CEILING) * interval
    # `quantize` takes only the number of decimals from the shown weight.
    return (grams / GRAMS_PER_UNIT[rules.unit]).quantize(load.weight, ROUND_CEILING)


def is_container_heavy(rules: Rules, quote: Quote) -> bool:
    """Return whether a shopper's own tare is heavy and outweighs the goods, as a made-up one would."""
    if quote.tare_source is not TareSource.SHOPPER or not (quote.tare and quote.net):
        return False
    return rules.grams(quote.tare) > HEAVY_CONTAINER_GRAMS and quote.tare > quote.net


def sticker_number(rules: Rules, grams: Decimal) -> str:
    """Return the number on a container's tare sticker.

    It is the tare in grams or hundredths of a pound, and a check digit, so that a typing slip gives no wrong price.
    """
    weight = grams / GRAMS_PER_UNIT[rules.unit]
    steps = weight.scaleb(DISPLAY_DECIMALS[rules.unit]).to_integral_value(ROUND_CEILING)
    digits = f"{int(steps):0{STICKER_DIGITS - 1}}"
    return digits + check_digit(digits)


def sticker_weight(rules: Rules, number: str) -> Decimal | None:
    """Return the tare that a sticker's number stands for, in the store's unit, or None if the number is invalid."""
    if len(number) != STICKER_DIGITS or not ends_in_check_digit(number):
        return None
    weight = Decimal(number[:-1]).scaleb(-DISPLAY_DECIMALS[rules.unit])
    return weight if 0 < rules.grams(weight) <= rules.heaviest_container_grams else None
