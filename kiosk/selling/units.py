"""Units of weight and of price, with exact conversions."""

import re
import unicodedata
from decimal import Decimal
from enum import StrEnum
from typing import Literal

from kiosk.messages import _

WeightUnit = Literal["kg", "lb"]

GRAMS_PER_UNIT = {"g": Decimal(1), "kg": Decimal(1000), "lb": Decimal("453.59237"), "oz": Decimal("28.349523125")}
DISPLAY_DECIMALS: dict[WeightUnit, int] = {"kg": 3, "lb": 2}


class Per(StrEnum):
    KG = "kg"
    JIN = "500g"
    HECTOGRAM = "100g"
    LB = "lb"
    EACH = "each"

    @property
    def unit(self) -> WeightUnit | None:
        """What the scale must weigh in."""
        return None if self is Per.EACH else "lb" if self is Per.LB else "kg"

    @property
    def size(self) -> Decimal:
        """How much of that unit the price is for."""
        return Decimal({Per.JIN: "0.5", Per.HECTOGRAM: "0.1"}.get(self, "1"))


def to_display_weight(amount: Decimal, unit: str, shown_in: WeightUnit) -> Decimal | None:
    """The same weight, with every digit kept: 500 g is 0.500 kg. None between metric and pounds."""
    if unit == "g":
        amount, unit = amount.scaleb(-3), "kg"
    # Adding a zero with decimals pads to them, and turns -0 into 0.
    return amount + Decimal(0).scaleb(-DISPLAY_DECIMALS[shown_in]) if unit == shown_in else None


def parse_weight(text: str) -> tuple[Decimal, str]:
    match = re.fullmatch(
        r"(\d{1,6}(?:[.,]\d{1,4})?) *(kg|g|lb|oz)s?", unicodedata.normalize("NFKC", text).strip().lower()
    )
    # 1,236 g may be a thousand times 1.236 g.
    if not match or re.fullmatch(r"[1-9]\d*[.,]\d{3} *g", match[0]):
        raise ValueError(_('"{text}" is not a weight such as 1.236kg, 500g or 2.75lb', text=text))
    return Decimal(match[1].replace(",", ".")), match[2]


def parse_grams(text: str) -> Decimal:
    amount, unit = parse_weight(text)
    return amount * GRAMS_PER_UNIT[unit]
