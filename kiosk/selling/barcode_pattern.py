"""The digits that a till reads: an EAN-13, a UPC-A or China's 18 digits, with item and amount inside."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from kiosk.selling.check_digits import check_digit, value_check_digit

# By letter: the amount, and its decimals unless the pattern has a point.
Amounts = Mapping[str, tuple[Decimal, int]]

_FIELD = re.compile(
    r"[0-9]+|I+|(?P<checked>V)?(?P<whole>(?P<letter>[PWN])(?P=letter)*)(?:\.(?P<decimals>(?P=letter)*))?"
)


@dataclass(frozen=True)
class BarcodePattern:
    """Digits are literal; I is the item, P the price, W the weight, N the count, V and C the check digits."""

    text: str

    def __post_init__(self) -> None:
        places = len(self.text.replace(".", ""))
        letters = [field["letter"] or field[0][0] for field in self._fields if not field[0].isdecimal()]
        sound = (
            "".join(field[0] for field in self._fields) == self.text[:-1]
            and self.text[-1:] in ({"C", "O"} if places == 18 else {"C"})
            and "".join(sorted(letters)) in ({"IPW", "INP"} if places == 18 else {"I", "IP", "IW", "IN"})
            and all(len(field[0].replace(".", "")) in (5, 6) for field in self._fields if field["checked"])
        )
        if not (sound and places in (12, 13, 18)):
            raise ValueError(
                f'"{self.text}" is not a barcode pattern such as 23IIIIIPPPPPC: it needs 13 places '
                "(12 for UPC-A), holding a prefix, I for the item, P for the price or W for the weight or N for the "
                "count, and C last. V may stand before four or five P, W or N. With 18 places it holds the price too"
            )

    def holds(self, letter: str) -> bool:
        return letter in self.text

    def claims(self, ean: str) -> bool:
        """Whether a till that knows this pattern would read an amount out of these 13 digits."""
        places = self.text.replace(".", "").zfill(13)
        literal = all(place == digit for place, digit in zip(places, ean, strict=False) if place.isdecimal())
        return literal and len(places) == 13 and any(map(self.holds, "PWN"))

    def item(self, code: str) -> str | None:
        """The item field, or None if the code does not fit."""
        width = self.text.count("I")
        if not (code.isascii() and code.isdecimal()):
            return None
        return digits if len(digits := code.lstrip("0").zfill(width)) == width else None

    def item_in(self, digits: str, needs_empty_amount: bool) -> str | None:
        """Return the item in a barcode of this layout, as a till's article file holds one; else None.

        That is the whole barcode, perhaps with 0 as its check digit or without its leading zero, or only its prefix
        and item. With `needs_empty_amount`, a barcode that has an amount is a fixed one, and gives None.
        """
        places = self.text.replace(".", "")
        end = places.rindex("I") + 1
        if len(digits) == end and places.index("I") > 0:
            whole = digits.ljust(len(places), "0")
        elif len(places) - 1 <= len(digits) <= max(len(places), 13):
            whole = digits.lstrip("0").zfill(len(places))
        else:
            return None
        pairs = list(zip(places, whole, strict=False))
        if len(whole) != len(places) or any(place.isdecimal() and place != digit for place, digit in pairs):
            return None
        is_empty = all(digit == "0" for place, digit in pairs if place in "PWN")
        has_check_digit = whole[-1] == self._check_digit(whole[:-1])
        if (is_empty and (has_check_digit or whole[-1] == "0")) or (has_check_digit and not needs_empty_amount):
            return "".join(digit for place, digit in pairs if place == "I")
        return None

    def fill(self, code: str, amounts: Amounts) -> str | None:
        """None if the item or an amount does not fit: nothing is ever cut, wrapped or rounded."""
        digits = ""
        for field in self._fields:
            part = _amount(field, amounts) if field["letter"] else self.item(code) if "I" in field[0] else field[0]
            if part is None:
                return None
            digits += part
        return digits + self._check_digit(digits)

    def _check_digit(self, digits: str) -> str:
        return check_digit(digits, (3, 1) if self.text[-1] == "C" else (1, 3))

    @cached_property
    def _fields(self) -> list[re.Match[str]]:
        return list(_FIELD.finditer(self.text[:-1]))


def _amount(field: re.Match[str], amounts: Amounts) -> str | None:
    if field["letter"] not in amounts:
        return None
    amount, decimals = amounts[field["letter"]]
    width = field[0].count(field["letter"])
    value = amount.scaleb(decimals if field["decimals"] is None else len(field["decimals"]))
    if value % 1 or not 0 <= value < 10**width:
        return None
    digits = f"{int(value):0{width}}"
    return value_check_digit(digits) + digits if field["checked"] else digits
