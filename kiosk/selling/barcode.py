"""The digits that the till reads: an EAN-13 or UPC-A with item and amount inside."""

import re
from dataclasses import dataclass

_LAYOUT = re.compile(r"\d+I+\d*(?:V(?:P{4,5}|W{4,5})|P+|W+)\d*C")

# GS1's weighting tables for the value check digit.
_TWO_MINUS = (0, 2, 4, 6, 8, 9, 1, 3, 5, 7)
_THREE = (0, 3, 6, 9, 2, 5, 8, 1, 4, 7)
_FIVE_PLUS = (0, 5, 1, 6, 2, 7, 3, 8, 4, 9)
_FIVE_MINUS = (0, 5, 9, 4, 8, 3, 7, 2, 6, 1)


@dataclass(frozen=True)
class BarcodePattern:
    """Digits are literal; I is the item, P the price, W the weight, V and C the check digits."""

    text: str

    def __post_init__(self) -> None:
        if len(self.text) not in (12, 13) or not self.text.isascii() or not _LAYOUT.fullmatch(self.text):
            raise ValueError(
                f'"{self.text}" is not a barcode pattern such as 23IIIIIPPPPPC: it needs 13 places '
                "(12 for UPC-A), holding a prefix, I for the item, P for the price or W for the weight, "
                "and C last. V may stand before four or five P or W"
            )

    @property
    def holds_weight(self) -> bool:
        return "W" in self.text

    @property
    def item_digits(self) -> int:
        return self.text.count("I")

    def fits_item(self, code: str) -> bool:
        return code.isascii() and code.isdecimal() and len(code.lstrip("0")) <= self.item_digits

    def fill(self, code: str, value: int) -> str | None:
        """None if the item or the value does not fit: nothing is ever cut or wrapped."""
        letter = "W" if self.holds_weight else "P"
        width = self.text.count(letter)
        if not self.fits_item(code) or not 0 <= value < 10**width:
            return None
        field = f"{value:0{width}}"
        digits = self.text[:-1].replace("I" * self.item_digits, f"{int(code):0{self.item_digits}}")
        digits = digits.replace(letter * width, field)
        if "V" in digits:
            digits = digits.replace("V", str(_value_check_digit(field)))
        return digits + str(_check_digit(digits))


def _check_digit(digits: str) -> int:
    return -sum(int(digit) * (1 if place % 2 else 3) for place, digit in enumerate(reversed(digits))) % 10


def _value_check_digit(value: str) -> int:
    def weigh(*tables: tuple[int, ...]) -> int:
        return sum(table[int(digit)] for table, digit in zip(tables, value, strict=True))

    if len(value) == 4:
        return 3 * weigh(_TWO_MINUS, _TWO_MINUS, _THREE, _FIVE_MINUS) % 10
    return _FIVE_MINUS.index(-weigh(_FIVE_PLUS, _TWO_MINUS, _FIVE_MINUS, _FIVE_PLUS, _TWO_MINUS) % 10)
