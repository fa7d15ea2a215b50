"""Units of weight and of price, with exact conversions."""

import re
import unicodedata
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from kiosk.messages import _

WeightUnit = Literal["kg", "lb"]  # what a store weighs in

GRAMS_PER_UNIT = {"g": Decimal(1), "kg": Decimal(1000), "lb": Decimal("453.59237"), "oz": Decimal("28.349523125")}
DISPLAY_DECIMALS: dict[WeightUnit, int] = {"kg": 3, "lb": 2}

_WEIGHT = re.compile(r"(?P<amount>\d{1,6}(?:[.,]\d{1,4})?) *(?P<unit>kg|g|lb|oz)s?")
_AMBIGUOUS_GRAMS = re.compile(r"[1-9]\d*[.,]\d{3} *g")  # 1,236 g may be a thousand times 1.236 g


class Per(StrEnum):
    """The quantity that a unit price is for."""

    KG = "kg"
    JIN = "500g"
    HECTOGRAM = "100g"
    LB = "lb"
    EACH = "each"

    @property
    def unit(self) -> WeightUnit | None:
        """The unit that the scale must weigh in, or None for goods sold by the piece."""
        if self is Per.EACH:
            return None
        return "lb" if self is Per.LB else "kg"

    @property
    def size(self) -> Decimal:
        """How much of that unit the price is for."""
        return Decimal({Per.JIN: "0.5", Per.HECTOGRAM: "0.1"}.get(self, "1"))


def to_display_weight(amount: Decimal, unit: str, shown_in: WeightUnit) -> Decimal | None:
    """Return a weight in the store's unit with every digit kept, so that 500 g is 0.500 kg.

    Metric weights and pounds are never converted into each other: that gives None.
    """
    if unit == "g":
        amount = amount.scaleb(-3)
        unit = "kg"
    if unit != shown_in:
        return None
    # Adding a zero with decimals pads to them, and turns -0 into 0.
    return amount + Decimal(0).scaleb(-DISPLAY_DECIMALS[shown_in])


def parse_weight(text: str) -> tuple[Decimal, str]:
    """Return the amount and the unit of a text such as "1.236kg". Raise ValueError if it is none, or ambiguous."""
    normalised = unicodedata.normalize("NFKC", text).strip().lower()
    match = _WEIGHT.fullmatch(normalised)
    if not match or _AMBIGUOUS_GRAMS.fullmatch(normalised):
        raise ValueError(_('"{text}" is not a weight such as 1.236kg, 500g or 2.75lb', text=text))
    return Decimal(match["amount"].replace(",", ".")), match["unit"]


def parse_grams(text: str) -> Decimal:
    """Return the grams in a text such as "1.236kg"."""
    amount, unit = parse_weight(text)
    return amount * GRAMS_PER_UNIT[unit]
