"""A product's fields as text, the same in a price list and in the staff's form."""

import re
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.catalog.lists.words import meaning_of
from kiosk.catalog.vocabulary import FIELD_NAMES
from kiosk.errors import say
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS, parse_grams
from kiosk.settings import Settings

MAX_SHELF_LIFE = 9999  # days
# Each column that may be empty, with its attribute.
OPTIONAL = {name: name for name in list(FIELD_NAMES)[4:]} | {"tare": "tare_grams", "shelf_life": "shelf_life_days"}
_READERS: dict[str, Callable[[str], object]] = {
    "piece": cells.piece_word,
    "till_code": cells.code,
    "ean": cells.ean,
    "gtin": cells.gtin,
}


def read_optional(field: str, cell: str, settings: Settings, measure: str | None = None) -> object:
    """Read a field's cell. `measure` is the unit that the header gives for a tare, or the hours for a shelf life."""
    if (text := cells.text(cell)).casefold() in cells.NOTHING:
        return getattr(Product, OPTIONAL[field])  # its default
    if field == "tare":
        return cells.tare_grams(text, measure, settings.scale.unit)
    if field == "shelf_life":
        return _days(text, int(measure or 24))
    return _READERS.get(field, str)(text)


def _days(cell: str, hours_each: int) -> int:
    if found := re.fullmatch(r"(\d{1,4})(?:[.,]00?)? *(\D*)", cells.plain(cell)):
        unit = meaning_of("hours", found[2]) if found[2] else hours_each
        days, rest = divmod(int(found[1]) * int(unit or 0), 24)
        if unit and not rest and days <= MAX_SHELF_LIFE:
            return days
    raise ValueError(say('the shelf life "{cell}" is not a number of days', cell=cell))


def field_text(product: Product, field: str) -> str:
    """It reads back as the same value."""
    value = getattr(product, OPTIONAL.get(field, field))
    if field == "tare":
        return weight_text(value) if value else ""
    return "" if value is None else str(value)


def weight_text(grams: Decimal) -> str:
    for unit in "g", "lb", "oz":
        amount = (grams / GRAMS[unit]).normalize()
        for text in f"{amount:f} {unit}", f"{amount:.4f} {unit}":
            with suppress(ValueError):
                if parse_grams(text) == grams:
                    return text
    return f"{grams:.4f} g"


def differences(old: Product, new: Product) -> list[tuple[str, str, str]]:
    """Each field's name, and its old and new text."""
    texts = ((FIELD_NAMES[field], field_text(old, field), field_text(new, field)) for field in list(FIELD_NAMES)[1:])
    return [each for each in texts if each[1] != each[2]]
