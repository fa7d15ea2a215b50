"""The names of a product's fields, and how words are compared."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.catalog.cells import fold as fold
from kiosk.catalog.lists.vocabulary import meaning_of
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS_PER_UNIT, parse_grams
from kiosk.settings.schema import Settings

IGNORE = "ignore"

FIELD_NAMES = {
    "code": _("code"),
    "name": _("name"),
    "price": _("price"),
    "per": _("unit"),
    "second_name": _("second name"),
    "category": _("category"),
    "tare": _("tare"),
    "shelf_life": _("shelf life"),
    "origin": _("origin"),
    "note": _("label note"),
    "till_code": _("till code"),
    "ean": _("EAN"),
    "gtin": _("GTIN"),
    "recipe": _("recipe"),
    "piece": _("piece word"),
}
# What staff can say that a column of a price list is.
COLUMN_NAMES = FIELD_NAMES | {
    "variation": _("variation"),
    "by_weight": _("sold by weight"),
    "status": _("status"),
}


# JOINED from kiosk/catalog/fields.py:
# A product's fields as text, the same in a price list and in the staff's form.


MAX_SHELF_LIFE = 9999  # days
# Each column that may be empty, with its attribute.
OPTIONAL_ATTRIBUTES = {name: name for name in list(FIELD_NAMES)[4:]} | {
    "tare": "tare_grams",
    "shelf_life": "shelf_life_days",
}
_READERS: dict[str, Callable[[str], object]] = {
    "piece": cells.parse_piece_word,
    "till_code": cells.parse_code,
    "ean": cells.parse_ean,
    "gtin": cells.parse_gtin,
}


def parse_optional_field(field: str, cell: str, settings: Settings, measure: str | None = None) -> object:
    """Read a field's cell. `measure` is the unit that the header gives for a tare, or the hours for a shelf life."""
    if (text := cells.clean_text(cell)).casefold() in cells.EMPTY_VALUES:
        return getattr(Product, OPTIONAL_ATTRIBUTES[field])  # its default
    if field == "tare":
        return cells.parse_tare(text, measure, settings.scale.unit)
    if field == "shelf_life":
        return _days(text, int(measure or 24))
    return _READERS.get(field, str)(text)


def _days(cell: str, hours_each: int) -> int:
    if found := re.fullmatch(r"(\d{1,4})(?:[.,]00?)? *(\D*)", cells.normalize(cell)):
        unit = meaning_of("hours", found[2]) if found[2] else hours_each
        days, rest = divmod(int(found[1]) * int(unit or 0), 24)
        if unit and not rest and days <= MAX_SHELF_LIFE:
            return days
    raise ValueError(_('the shelf life "{cell}" is not a number of days', cell=cell))


def format_field(product: Product, field: str) -> str:
    """It reads back as the same value."""
    value = getattr(product, OPTIONAL_ATTRIBUTES.get(field, field))
    if field == "tare":
        return format_weight(value) if value else ""
    return "" if value is None else str(value)


def format_weight(grams: Decimal) -> str:
    for unit in "g", "lb", "oz":
        amount = (grams / GRAMS_PER_UNIT[unit]).normalize()
        for text in f"{amount:f} {unit}", f"{amount:.4f} {unit}":
            with suppress(ValueError):
                if parse_grams(text) == grams:
                    return text
    return f"{grams:.4f} g"


def list_differences(old: Product, new: Product) -> list[tuple[str, str, str]]:
    """Each field's name, and its old and new text."""
    texts = (
        (FIELD_NAMES[field], format_field(old, field), format_field(new, field)) for field in list(FIELD_NAMES)[1:]
    )
    return [each for each in texts if each[1] != each[2]]
