"""The one function that prices. Tile, label, barcode and ledger all show its Quote."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_HALF_UP, Decimal
from enum import StrEnum

from kiosk.selling.barcode import BarcodePattern
from kiosk.selling.notices import Notice
from kiosk.selling.product import Product
from kiosk.selling.units import DISPLAY_DECIMALS, GRAMS, Per, WeightUnit

MOST_PIECES = 99


@dataclass(frozen=True)
class Rules:
    unit: WeightUnit
    capacity_grams: Decimal
    minimum_grams: Decimal
    bag_grams: Decimal
    currency_decimals: int
    price_step: Decimal
    barcode: BarcodePattern
    piece_barcode: BarcodePattern

    def as_money(self, amount: Decimal) -> Decimal:
        """With the currency's decimals. The amount must be whole coins already."""
        return amount.quantize(Decimal(1).scaleb(-self.currency_decimals))

    def pattern(self, per: Per) -> BarcodePattern:
        return self.piece_barcode if per is Per.EACH else self.barcode

    def grams(self, weight: Decimal) -> Decimal:
        return weight * GRAMS[self.unit]


class TareSource(StrEnum):
    SCALE = "scale"
    SHOPPER = "shopper"
    PRODUCT = "product"


@dataclass(frozen=True)
class Load:
    weight: Decimal  # as the scale shows it, in the store's unit
    is_net: bool = False  # the scale has taken off a tare of its own
    shopper_tare_grams: Decimal = Decimal(0)


@dataclass(frozen=True)
class Quote:
    total: Decimal
    barcode: str
    count: int | None = None
    net: Decimal | None = None
    tare: Decimal | None = None  # None also for the scale's own, whose size it does not tell
    tare_source: TareSource | None = None


def price(rules: Rules, product: Product, load: Load | None, count: int | None = None) -> Quote | Notice:
    """What the goods cost, or why they cannot have a label."""
    pattern = rules.pattern(product.per)
    net = tare = source = None
    if product.per is Per.EACH:
        if count is None or not 1 <= count <= MOST_PIECES:
            return Notice.NO_COUNT
        quantity = Decimal(count)
    else:
        if load is None:
            return Notice.NO_GOODS
        count = None
        tare, source = tare_for(rules, load, product.tare_grams)
        net = load.weight - (tare or 0)
        if refusal := _refuse_weight(rules, product.per, load.weight, net):
            return refusal
        quantity = net / product.per.size

    steps = (quantity * product.price / rules.price_step).to_integral_value(ROUND_HALF_UP)
    total = rules.as_money(steps * rules.price_step)
    if not total:
        return Notice.TOO_LIGHT
    if not pattern.holds_weight:
        value = total.scaleb(rules.currency_decimals)
    elif net is not None:
        value = net.scaleb(DISPLAY_DECIMALS[rules.unit])
    else:
        return Notice.NO_BARCODE
    barcode = pattern.fill(product.code, int(value)) if value == int(value) else None
    return Quote(total, barcode, count, net, tare, source) if barcode else Notice.NO_BARCODE


def tare_for(rules: Rules, load: Load, product_grams: Decimal) -> tuple[Decimal | None, TareSource | None]:
    """Only one tare applies. It is rounded up to the last digit shown, in the shopper's favour."""
    if load.is_net:
        return None, TareSource.SCALE
    for grams, source in (load.shopper_tare_grams, TareSource.SHOPPER), (product_grams, TareSource.PRODUCT):
        if grams:
            return (grams / GRAMS[rules.unit]).quantize(load.weight, ROUND_CEILING), source
    return None, None


def _refuse_weight(rules: Rules, per: Per, gross: Decimal, net: Decimal) -> Notice | None:
    if per.unit != rules.unit:
        return Notice.WRONG_UNIT
    if rules.grams(gross) > rules.capacity_grams:
        return Notice.TOO_HEAVY
    if net <= 0 < gross:
        return Notice.TARE_TOO_HIGH
    return Notice.TOO_LIGHT if rules.grams(net) < rules.minimum_grams else None
