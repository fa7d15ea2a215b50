"""GS1's check digits."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal

from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from kiosk.selling.units import Per

# The weighting tables for the value check digit.
_TWO_MINUS = (0, 2, 4, 6, 8, 9, 1, 3, 5, 7)
_THREE = (0, 3, 6, 9, 2, 5, 8, 1, 4, 7)
_FIVE_PLUS = (0, 5, 1, 6, 2, 7, 3, 8, 4, 9)
_FIVE_MINUS = (0, 5, 9, 4, 8, 3, 7, 2, 6, 1)


def check_digit(digits: str, weights: tuple[int, int] = (3, 1)) -> str:
    """`weights` alternate from the right."""
    return str(-sum(int(digit) * weights[place % 2] for place, digit in enumerate(reversed(digits))) % 10)


def value_check_digit(value: str) -> str:
    def weigh(*tables: tuple[int, ...]) -> int:
        return sum(table[int(digit)] for table, digit in zip(tables, value, strict=True))

    if len(value) == 4:
        return str(3 * weigh(_TWO_MINUS, _TWO_MINUS, _THREE, _FIVE_MINUS) % 10)
    return str(_FIVE_MINUS.index(-weigh(_FIVE_PLUS, _TWO_MINUS, _FIVE_MINUS, _FIVE_PLUS, _TWO_MINUS) % 10))


def ends_in_check_digit(number: str) -> bool:
    return number[-1] == check_digit(number[:-1])


# JOINED from kiosk/selling/barcode_pattern.py:
# The digits that a till reads: an EAN-13, a UPC-A or China's 18 digits, with item and amount inside.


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

    def has_field(self, letter: str) -> bool:
        return letter in self.text

    def matches_ean(self, ean: str) -> bool:
        """Whether a till that knows this pattern would read an amount out of these 13 digits."""
        places = self.text.replace(".", "").zfill(13)
        literal = all(place == digit for place, digit in zip(places, ean, strict=False) if place.isdecimal())
        return literal and len(places) == 13 and any(map(self.has_field, "PWN"))

    def item_digits(self, code: str) -> str | None:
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
            part = (
                _amount(field, amounts) if field["letter"] else self.item_digits(code) if "I" in field[0] else field[0]
            )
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


# JOINED from kiosk/selling/barcodes.py:
# Which barcode a sale gets. Whichever it is, the till must come to the label's total.


GtinBarcode = Literal["", "databar", "datamatrix", "datamatrix-only"]
Patterns = tuple[BarcodePattern, ...]  # the first that fits is used

# For weighed goods, and for pieces.
PRESETS = {
    "gs1": ("20IIIIIPPPPPC",) * 2,
    "odoo": ("23IIIIIPPPPPC",) * 2,
    "odoo-weight": ("21IIIIIWWWWWC", "23IIIIIPPPPPC"),
    "cn": ("20IIIIIPPPPPC",) * 2,
    "cn-weight": ("20IIIIIWWWWWC", "20IIIIINNNNNC"),
    "cn-18": ("20IIIIIWWWWWPPPPPC", "20IIIIINNNNNPPPPPC"),
    "cn-18-price-first": ("20IIIIIPPPPPWWWWWC", "20IIIIIPPPPPNNNNNC"),
    "de": ("22IIIIVPPPPPC",) * 2,
    "de-weight": ("28IIIIVWWWWWC", "25IIIIVNNNNNC"),
    "dk": ("21IIIIPPPPPPC",) * 2,
    "no": ("20IIIIIIPP.PPC 21IIIIIIPPP.PC 22IIIIIIPPPP.C",) * 2,
    "se": ("20IIIIIIPP.PPC 21IIIIIIPPP.PC 22IIIIIIPPPP.C",) * 2,
    "se-weight": ("23IIIIIIW.WWWC 24IIIIIIWW.WWC 25IIIIIIWWW.WC", "20IIIIIIPP.PPC 21IIIIIIPPP.PC 22IIIIIIPPPP.C"),
    "uk": ("20IIIIIVPPPPC",) * 2,
    "us": ("2IIIIIVPPPPC",) * 2,
    "us-5": ("2IIIIIPPPPPC",) * 2,
}


def parse_patterns(text: str, for_pieces: bool = False) -> Patterns:
    """A preset's name, or patterns with blanks or commas between them."""
    if (name := text.strip().lower()) in PRESETS:
        text = PRESETS[name][for_pieces]
    elif not any(letter.isdecimal() for letter in text) and "II" not in text.upper():
        raise ValueError(f'"{text}" is not a barcode pattern such as 23IIIIIPPPPPC, nor one of {", ".join(PRESETS)}')
    return tuple(map(BarcodePattern, re.findall(r"[^CO]*[CO]|.+", re.sub(r"[\s,]", "", text.upper())) or [text]))


@dataclass(frozen=True)
class Barcodes:
    weighed: Patterns
    pieces: Patterns
    gtin: GtinBarcode = ""  # for products that have one
    marked_down: Patterns = ()  # where the others carry no price

    @property
    def min_width_mm(self) -> int:
        """Of a label that holds them at their smallest, with their quiet zones."""
        bars = (
            40
            if any(
                each.has_field("P") and (each.has_field("W") or each.has_field("N"))
                for each in self.weighed + self.pieces + self.marked_down
            )
            else 30
        )
        return max(bars + 10 * (self.gtin == "datamatrix"), 40 * (self.gtin == "databar"))

    def patterns(self, product: Product) -> Patterns:
        """None for a product that has its own barcode."""
        if product.usual_price and self.marked_down and not self._is_gs1_only(product):
            return self.marked_down
        if self._is_gs1_only(product) or _fixed_ean(product):
            return ()
        return self.pieces if product.per is Per.EACH else self.weighed

    def can_count(self, product: Product) -> bool:
        """If the barcode carries neither count nor price, the till charges for one piece."""
        patterns = self.patterns(product)
        return self._is_gs1_only(product) or any(each.has_field("P") or each.has_field("N") for each in patterns)

    def carries_price(self, product: Product) -> bool:
        patterns = self.patterns(product)
        return self._is_gs1_only(product) or (bool(patterns) and all(each.has_field("P") for each in patterns))

    def for_sale(self, product: Product, amounts: Amounts) -> tuple[str, str] | None:
        """What the till reads, and the GS1 string if one is printed; the two may be one. None if they do not fit."""
        gs1 = _gs1_string(product, amounts) if self.gtin and product.gtin else ""
        if gs1 is None:
            return None
        if self._is_gs1_only(product):
            return gs1, gs1
        one_piece = product.per is Per.EACH and amounts["N"][0] == 1
        if not self.patterns(product) and (ean := _fixed_ean(product)):
            return (ean, gs1) if one_piece else None
        usable = (each for each in self.patterns(product) if one_piece or any(map(each.has_field, amounts)))
        digits = next(filter(None, (each.fill(product.till_code or product.code, amounts) for each in usable)), None)
        return (digits, gs1) if digits else None

    def problem(self, product: Product) -> str | None:
        """Why no amount at all of this product could have a barcode."""
        if not (patterns := self.patterns(product)):
            return None
        pattern, code = patterns[0], product.till_code or product.code
        if pattern.item_digits(code) is None:
            what = _("till code") if product.till_code else _("code")
            misprint = len(code) == 13 and not ends_in_check_digit(code)
            unfit = _(
                "the {what} {code} does not fit the {digits} item digits of {pattern}",
                what=what,
                code=code,
                digits=pattern.text.count("I"),
                pattern=pattern.text,
            )
            return join_messages(", ", [unfit, _("and as an EAN its check digit is wrong") if misprint else ""])
        if product.per is Per.EACH and pattern.has_field("W"):
            return _(
                "the barcode holds a weight, so goods sold by the piece need their own: "
                "see Set-up, or label.piece_barcode"
            )
        if product.per is not Per.EACH and (
            pattern.has_field("N") or not (pattern.has_field("P") or pattern.has_field("W"))
        ):
            return _("the barcode {pattern} has no place for what weighed goods cost or weigh", pattern=pattern.text)
        return None

    def misread_as(self, product: Product) -> BarcodePattern | None:
        """The pattern that the till would apply to a product's fixed EAN."""
        ean = product.per is Per.EACH and product.ean and product.ean.zfill(13)
        return next(
            (each for each in self.weighed + self.pieces + self.marked_down if ean and each.matches_ean(ean)), None
        )

    def _is_gs1_only(self, product: Product) -> bool:
        return bool(product.gtin) and self.gtin in ("databar", "datamatrix-only")


def _fixed_ean(product: Product) -> str:
    """Only for pieces: it could not tell the till a weight."""
    if product.per is not Per.EACH:
        return ""
    code_is_ean = len(product.code) == 13 and not product.till_code and ends_in_check_digit(product.code)
    return product.ean or (product.code if code_is_ean else "")


def _gs1_string(product: Product, amounts: Amounts) -> str | None:
    """The price goes last, as it is of no fixed length."""
    total, decimals = amounts["P"]
    if "N" in amounts:
        measure = f"(30){amounts['N'][0]}"
    else:
        net = amounts["W"][0]
        places = -int(net.as_tuple().exponent)
        if places > 5 or net.scaleb(places) >= 10**6:
            return None
        measure = f"({320 if product.per is Per.LB else 310}{places}){int(net.scaleb(places)):06}"
    return f"(01){product.gtin:0>14}{measure}(392{decimals}){int(total.scaleb(decimals))}"


# JOINED from kiosk/selling/barcode_finder.py:
# Works out a till's layout from one barcode that it accepts.


def validate_barcode(digits: str) -> str:
    if len(digits) not in (12, 13, 18):
        raise ValueError(_("That has {count} digits, not 12, 13 or 18.", count=len(digits)))
    if len(digits) < 18 and not ends_in_check_digit(digits):
        raise ValueError(_("The barcode's check digit is wrong, so one of its digits is mistyped."))
    return digits


def find_patterns(digits: str, item: str, letter: str, amount: Decimal, decimals: int) -> list[BarcodePattern]:
    """Those that give these digits for this item and amount, the likeliest first. `letter` is P, W or N."""
    found = []
    for text in _layouts(validate_barcode(digits), letter, decimals):
        with suppress(ValueError):
            pattern = BarcodePattern(text)
            # With 18 digits, the amount that was not given is whatever stands in its place.
            others = {
                each: (Decimal(digits[text.index(each) :][:5]), 0) for each in "PWN" if each in text.replace(letter, "")
            }
            if pattern.fill(item, others | {letter: (amount, decimals)}) == digits:
                found.append(pattern)
    if not found:
        raise ValueError(_("No layout gives this barcode for that item and amount. Please check all three."))
    return found


def _layouts(digits: str, letter: str, decimals: int) -> Iterator[str]:
    if len(digits) == 18:
        for measure in "WN" if letter == "P" else letter:
            for prefix in 2, 1:
                for values in measure * 5 + "P" * 5, "P" * 5 + measure * 5:
                    yield from (digits[:prefix].ljust(7, "I") + values + check for check in "CO")
        return
    for places in None, *range(decimals - 1, -1, -1):
        for prefix in (1, 2, 3) if len(digits) == 12 else (2, 1, 3, 4):
            for check, width in ("", 5), ("V", 5), ("V", 4), ("", 4), ("", 6), ("", 7), ("", 3):
                value = letter * width if places is None else f"{letter * (width - places)}.{letter * places}"
                yield digits[:prefix].ljust(len(digits) - 1 - width - len(check), "I") + check + value + "C"
