"""Name a product's fields, and convert them from and to text, the same way in a price list and in the staff's form.

To add a field, follow "A product field" in docs/architecture.md.
"""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.catalog.vocabulary import meaning_of
from kiosk.messages import _
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS_PER_UNIT, parse_grams
from kiosk.settings.schema import Settings

MAX_SHELF_LIFE = 9999  # days
HOURS_PER_DAY = 24
IGNORE = "ignore"  # the answer for a column that is not to be read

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
COLUMN_LABELS = FIELD_NAMES | {
    "variation": _("variation"),
    "by_weight": _("sold by weight"),
    "status": _("status"),
}
# Every other field is text. A bare number there is suspect, as it may be the cents of a price that a comma has split.
_FIGURE_FIELDS = ("code", "price", "tare", "shelf_life", "till_code", "ean", "gtin")
TEXT_FIELDS = tuple(field for field in FIELD_NAMES if field not in _FIGURE_FIELDS)

# Each field that may be empty, with its attribute of Product.
OPTIONAL_ATTRIBUTES = {
    "second_name": "second_name",
    "category": "category",
    "tare": "tare_grams",
    "shelf_life": "shelf_life_days",
    "origin": "origin",
    "note": "note",
    "till_code": "till_code",
    "ean": "ean",
    "gtin": "gtin",
    "recipe": "recipe",
    "piece": "piece",
}
_PARSERS: dict[str, Callable[[str], object]] = {
    "piece": cells.parse_piece_word,
    "till_code": cells.parse_code,
    "ean": cells.parse_ean,
    "gtin": cells.parse_gtin,
}


def parse_optional_field(field: str, cell: str, settings: Settings, measure: str | None = None) -> object:
    """Return the value of a field that may be empty, or raise ValueError.

    `measure` is what the column's title gives: the unit of a tare, or the hours in one unit of a shelf life.
    """
    text = cells.clean_text(cell)
    if text.casefold() in cells.EMPTY_VALUES:
        return getattr(Product, OPTIONAL_ATTRIBUTES[field])  # its default
    if field == "tare":
        return cells.parse_tare(text, measure, settings.scale.unit)
    if field == "shelf_life":
        return _parse_shelf_life(text, int(measure or HOURS_PER_DAY))
    return _PARSERS.get(field, str)(text)


def _parse_shelf_life(cell: str, default_hours: int) -> int:
    """Return a shelf life in days. A figure without a unit counts `default_hours` each."""
    if found := re.fullmatch(r"(\d{1,4})(?:[.,]00?)? *(\D*)", cells.normalize(cell)):
        count, unit_word = found.groups()
        unit_hours = int(meaning_of("hours", unit_word) or 0) if unit_word else default_hours
        days, spare_hours = divmod(int(count) * unit_hours, HOURS_PER_DAY)
        if unit_hours and not spare_hours and days <= MAX_SHELF_LIFE:
            return days
    raise ValueError(_('the shelf life "{cell}" is not a number of days', cell=cell))


def format_field(product: Product, field: str) -> str:
    """Return a field of a product as text that parses back to the same value."""
    value = getattr(product, OPTIONAL_ATTRIBUTES.get(field, field))
    if field == "tare":
        return format_weight(value) if value else ""
    return "" if value is None else str(value)


def format_weight(grams: Decimal) -> str:
    """Return a weight as text, in the first of g, lb and oz in which it is exact."""
    for unit in "g", "lb", "oz":
        amount = (grams / GRAMS_PER_UNIT[unit]).normalize()
        for text in f"{amount:f} {unit}", f"{amount:.4f} {unit}":
            with suppress(ValueError):
                if parse_grams(text) == grams:
                    return text
    return f"{grams:.4f} g"


def list_differences(old: Product, new: Product) -> list[tuple[str, str, str]]:
    """Return the name, the old text and the new text of each field that differs, other than the code."""
    differences: list[tuple[str, str, str]] = []
    for field, name in FIELD_NAMES.items():
        old_text = format_field(old, field)
        new_text = format_field(new, field)
        if field != "code" and old_text != new_text:
            differences.append((name, old_text, new_text))
    return differences
