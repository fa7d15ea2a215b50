"""What would keep a product from being sold rightly with a store's settings."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache

from kiosk.i18n import Localizer
from kiosk.messages import _
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.schema import Settings

MOST_NAMED = 5
LEAP_FACTOR = 4  # the factor from which a change of price is held for staff
_ANY_GTIN = "99521234500011"
_WIDEST_DATE = date(2088, 12, 28)


def find_sale_problem(settings: Settings, product: Product) -> str | None:
    rules = settings.rules
    if product.per.unit not in (None, rules.unit):
        return _("the price is per {per}, but this store weighs in {unit}", per=product.per, unit=rules.unit)
    if problem := rules.barcodes.problem(product):
        return problem
    if product.per is Per.EACH and price(rules, product, None, 1) is Notice.NO_BARCODE:
        return _("the price of one piece does not fit the barcode {pieces}", pieces=rules.barcodes.pieces[0].text)
    if product.tare_grams >= rules.capacity_grams:
        return _("the tare is more than the scale can weigh")
    return find_label_problem(settings, product)


def is_leap(old: Product, new_price: Decimal, per: Per) -> bool:
    """Whether a price moves so far that it has most likely lost or gained a digit."""
    before = old.price / old.per.size
    after = new_price / per.size
    return after >= before * LEAP_FACTOR or before >= after * LEAP_FACTOR


def describe_leap(old: Product, new: Product) -> str:
    return _(
        "the price of {name} would leap from {old} to {new}",
        name=f"{new.code} {new.name}",
        old=f"{old.price}/{old.per}",
        new=f"{new.price}/{new.per}",
    )


def find_label_problem(settings: Settings, product: Product) -> str | None:
    """What would not stop a sale, but make its label wrong."""
    if pattern := settings.rules.barcodes.misread_as(product):
        return _(
            "the till would read an item and an amount out of the EAN {ean}, as it begins like {pattern}",
            ean=product.ean,
            pattern=pattern.text,
        )
    if (product.note or product.origin) and not _small_print_fits(settings, product):
        label = settings.label
        return _(
            "the note and origin are too long for a {width_mm}×{height_mm} mm label",
            width_mm=label.width_mm,
            height_mm=label.height_mm,
        )
    return None


def describe_problems(
    settings: Settings, products: Sequence[Product], check: Callable[[Settings, Product], str | None]
) -> str:
    problems = [f"{each.code}: {cause}" for each in products if (cause := check(settings, each))]
    mistaken = find_till_conflicts(settings, products)
    problems += [f"{code}: the till would take it for {other.code}" for code, other in mistaken.items()]
    more = f"; and {len(problems) - MOST_NAMED} more" * (len(problems) > MOST_NAMED)
    return "; ".join(problems[:MOST_NAMED]) + f"{more}." * bool(problems)


def filter_sellable(settings: Settings, products: Sequence[Product]) -> list[Product]:
    """A hub brings products that were checked against another scale's settings."""
    mistaken = find_till_conflicts(settings, products)
    return [each for each in products if each.code not in mistaken and not find_label_problem(settings, each)]


def describe_till_conflict(other: Product) -> str:
    return _("the till would take this for {code} {name}, which has another price", code=other.code, name=other.name)


def find_till_conflicts(settings: Settings, products: Iterable[Product]) -> dict[str, Product]:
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
    # If the widest letters fit under the longest name, the real ones do; and that answer serves many products.
    note, origin = ("国" * -(-len(text) * 9 // 32) * 4 for text in (product.note, product.origin))
    days = product.shelf_life_days and 1
    hardest = Product(
        "1",
        "W" * 99,
        Decimal(1),
        product.per,
        shelf_life_days=days,
        origin=origin,
        note=note,
        gtin=product.gtin and _ANY_GTIN,
    )
    return _fits(settings, hardest) or _fits(settings, product)


@lru_cache(maxsize=1024)
def _fits(settings: Settings, product: Product) -> bool:
    from kiosk.labels.layout import LabelLayout

    loads = (Load(Decimal(weight), is_net=True) for weight in ("1.00", "0.10"))
    quotes = (price(settings.rules, product, load, 1) for load in loads)
    quote = next((each for each in quotes if isinstance(each, Quote)), None)
    return (
        not quote
        or LabelLayout(Localizer(settings, settings.store.language), product, quote, _WIDEST_DATE).small_print_fits
    )
