"""Check that a product can be labelled and scanned with a store's settings, and that its price does not leap."""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import date
from decimal import Decimal
from functools import lru_cache

from kiosk.i18n import Localizer
from kiosk.messages import _, join_messages
from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Load, Quote, price
from kiosk.selling.product import Product
from kiosk.selling.units import Per
from kiosk.settings.schema import Settings

MAX_PRODUCTS_IN_SENTENCE = 5
LEAP_FACTOR = 4  # a price that changes by this factor or more is held for staff
_ANY_GTIN = "99521234500011"
_LONGEST_NAME = "W" * 99
_WIDEST_DATE = date(2088, 12, 28)


def find_sale_problem(settings: Settings, product: Product) -> str | None:
    """Return why a product cannot be sold rightly with these settings, or None if it can."""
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
    """Return whether a price moves so far that it has most likely lost or gained a digit."""
    before = old.price / old.per.size
    after = new_price / per.size
    return after >= before * LEAP_FACTOR or before >= after * LEAP_FACTOR


def describe_leap(old: Product, new: Product) -> str:
    name = f"{new.code} {new.name}"
    old_price = f"{old.price}/{old.per}"
    new_price = f"{new.price}/{new.per}"
    return _("the price of {name} would leap from {old} to {new}", name=name, old=old_price, new=new_price)


def find_label_problem(settings: Settings, product: Product) -> str | None:
    """Return what would make a product's label wrong without stopping its sale, or None."""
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
    """Return a sentence that names the products which fail a check or conflict at the till, or "" if none does."""
    problems: list[str] = []
    for product in products:
        if cause := check(settings, product):
            problems.append(_("{code}: {cause}", code=product.code, cause=cause))
    for code, other in find_till_conflicts(settings, products).items():
        problems.append(_("{code}: the till would take it for {other}", code=code, other=other.code))
    if not problems:
        return ""
    named = problems[:MAX_PRODUCTS_IN_SENTENCE]
    if len(problems) > len(named):
        named.append(_("and {count} more", count=len(problems) - len(named)))
    return join_messages("", [join_messages("; ", named), "."])


def filter_sellable(settings: Settings, products: Sequence[Product]) -> list[Product]:
    """Return the products whose labels would be right here. A hub's were checked against another scale's settings."""
    conflicts = find_till_conflicts(settings, products)
    return [product for product in products if not (product.code in conflicts or find_label_problem(settings, product))]


def describe_till_conflict(other: Product) -> str:
    return _("the till would take this for {code} {name}, which has another price", code=other.code, name=other.name)


def find_till_conflicts(settings: Settings, products: Iterable[Product]) -> dict[str, Product]:
    """Return, by code, each product that the till would take for another with a different price, and that other."""
    barcodes = settings.rules.barcodes
    conflicts: dict[str, Product] = {}
    by_till_key: dict[Hashable, Product] = {}
    for product in products:
        if not product.on_sale or barcodes.carries_price(product):
            continue
        till_key: Hashable = product.ean or product.code
        if patterns := barcodes.patterns(product):
            till_key = (patterns, int(product.till_code or product.code))
        other = by_till_key.setdefault(till_key, product)
        if other.price / other.per.size != product.price / product.per.size:
            conflicts[product.code] = other
            conflicts[other.code] = product
    return conflicts


def _small_print_fits(settings: Settings, product: Product) -> bool:
    """Return whether the note and origin fit on the label. A note may name allergens, so it is never cut short."""
    # Laying out a label is slow. If the widest letters fit under the longest name, the real ones do too, and that
    # cached answer serves many products.
    worst_case = Product(
        code="1",
        name=_LONGEST_NAME,
        price=Decimal(1),
        per=product.per,
        shelf_life_days=product.shelf_life_days and 1,
        origin=_widest_text_like(product.origin),
        note=_widest_text_like(product.note),
        gtin=product.gtin and _ANY_GTIN,
    )
    return _label_fits(settings, worst_case) or _label_fits(settings, product)


def _widest_text_like(text: str) -> str:
    """Return wide letters for a text: an eighth more of them, rounded up to a multiple of four."""
    return "国" * 4 * math.ceil(len(text) * 1.125 / 4)


@lru_cache(maxsize=1024)
def _label_fits(settings: Settings, product: Product) -> bool:
    from kiosk.labels.layout import LabelLayout

    for weight in Decimal("1.00"), Decimal("0.10"):  # the price of the heavier load may not fit the barcode
        quote = price(settings.rules, product, Load(weight, is_net=True), 1)
        if isinstance(quote, Quote):
            return LabelLayout(
                Localizer(settings, settings.store.language), product, quote, _WIDEST_DATE
            ).small_print_fits
    return True
