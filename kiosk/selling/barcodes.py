"""The digits in a label's barcode. Whatever their layout, the till must come to the label's total.

A layout is written as a pattern such as `23IIIIIPPPPPC`, with one character for each digit:

    0-9   that digit           P   the price          V   a check digit for the amount after it
    I     the item's number    W   the net weight     C   the barcode's check digit
    .     a decimal point      N   the count          O   the same with its weights swapped (18 digits only)

The sections are: check digits; one pattern; a store's patterns; finding a till's pattern from a sample.
Drawing the bars is the job of `kiosk.labels`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Literal, NamedTuple

from kiosk.messages import _, join_messages
from kiosk.selling.product import Product
from kiosk.selling.units import Per

ITEM = "I"
PRICE = "P"
WEIGHT = "W"
COUNT = "N"
AMOUNT_LETTERS = (PRICE, WEIGHT, COUNT)

UPC_DIGITS = 12
EAN_DIGITS = 13
LONG_DIGITS = 18  # China's layout, which holds the price and also the weight or count


class Amount(NamedTuple):
    """A price, weight or count to put into a barcode."""

    value: Decimal
    decimals: int  # how many the till assumes, unless the pattern has a point


Amounts = Mapping[str, Amount]  # by letter


# --- Check digits ---

# GS1's weighting tables for the check digit of an amount.
_TWO_MINUS = (0, 2, 4, 6, 8, 9, 1, 3, 5, 7)
_THREE = (0, 3, 6, 9, 2, 5, 8, 1, 4, 7)
_FIVE_PLUS = (0, 5, 1, 6, 2, 7, 3, 8, 4, 9)
_FIVE_MINUS = (0, 5, 9, 4, 8, 3, 7, 2, 6, 1)


def check_digit(digits: str, weights: tuple[int, int] = (3, 1)) -> str:
    """Return GS1's check digit for these digits. The weights alternate from the right."""
    weighted_sum = sum(int(digit) * weights[place % 2] for place, digit in enumerate(reversed(digits)))
    return str(-weighted_sum % 10)


def ends_in_check_digit(number: str) -> bool:
    return number[-1] == check_digit(number[:-1])


def value_check_digit(value: str) -> str:
    """Return GS1's check digit for an amount of four or five digits."""

    def weighted_sum(*tables: tuple[int, ...]) -> int:
        return sum(table[int(digit)] for table, digit in zip(tables, value, strict=True))

    if len(value) == 4:
        return str(3 * weighted_sum(_TWO_MINUS, _TWO_MINUS, _THREE, _FIVE_MINUS) % 10)
    remainder = -weighted_sum(_FIVE_PLUS, _TWO_MINUS, _FIVE_MINUS, _FIVE_PLUS, _TWO_MINUS) % 10
    return str(_FIVE_MINUS.index(remainder))


# --- One pattern ---

# One field of a pattern: literal digits, the item, or an amount such as VPPPP or WW.WWW.
_FIELD = re.compile(
    r"[0-9]+|(?P<item>I+)|(?P<checked>V)?(?P<letter>[PWN])(?P=letter)*(?:\.(?P<decimals>(?P=letter)*))?"
)


@dataclass(frozen=True)
class BarcodePattern:
    """One layout of an EAN-13, a UPC-A or China's 18 digits. An invalid text raises ValueError."""

    text: str

    def __post_init__(self) -> None:
        if not self._is_valid():
            raise ValueError(
                _(
                    '"{text}" is not a barcode pattern such as 23IIIIIPPPPPC. It needs 13 places (12 for UPC-A): '
                    "a prefix, I for the item, P for the price or W for the weight or N for the count, and C last. "
                    "V may stand before four or five P, W or N. With 18 places, it holds P and also W or N",
                    text=self.text,
                )
            )

    def has_field(self, letter: str) -> bool:
        return letter in self.text

    def matches_ean(self, ean: str) -> bool:
        """Return whether a till that knows this pattern would read an amount out of these 13 digits."""
        places = self._places.zfill(EAN_DIGITS)
        has_amount = any(self.has_field(letter) for letter in AMOUNT_LETTERS)
        return has_amount and len(places) == EAN_DIGITS and _has_literals(places, ean)

    def item_digits(self, code: str) -> str | None:
        """Return the item field for a product's code, or None if the code does not fit."""
        if not (code.isascii() and code.isdecimal()):
            return None
        width = self.text.count(ITEM)
        digits = code.lstrip("0").zfill(width)
        return digits if len(digits) == width else None

    def item_in(self, digits: str, needs_empty_amount: bool) -> str | None:
        """Return the item in a barcode of this layout, as a till's article file holds one; else None.

        That is the whole barcode, perhaps with 0 as its check digit or without its leading zero, or only its prefix
        and item. With `needs_empty_amount`, a barcode that has an amount is a fixed one, and gives None.
        """
        whole = self._pad(digits)
        if whole is None or not _has_literals(self._places, whole):
            return None
        pairs = list(zip(self._places, whole, strict=True))
        has_empty_amount = all(digit == "0" for place, digit in pairs if place in AMOUNT_LETTERS)
        has_check_digit = whole[-1] == self._check_digit(whole[:-1])
        if has_empty_amount:
            is_accepted = has_check_digit or whole[-1] == "0"
        else:
            is_accepted = has_check_digit and not needs_empty_amount
        if not is_accepted:
            return None
        return "".join(digit for place, digit in pairs if place == ITEM)

    def fill(self, code: str, amounts: Amounts) -> str | None:
        """Return the barcode's digits, or None if the item or an amount does not fit. Nothing is cut or rounded."""
        digits = ""
        for field in self._fields:
            if field["letter"]:
                part = _amount_digits(field, amounts)
            elif field["item"]:
                part = self.item_digits(code)
            else:
                part = field[0]
            if part is None:
                return None
            digits += part
        return digits + self._check_digit(digits)

    @property
    def _places(self) -> str:
        """The text with one character for each digit."""
        return self.text.replace(".", "")

    @cached_property
    def _fields(self) -> list[re.Match[str]]:
        """The fields before the check digit."""
        return list(_FIELD.finditer(self.text[:-1]))

    def _is_valid(self) -> bool:
        if len(self._places) == LONG_DIGITS:
            check_letters = {"C", "O"}
            field_sets = {"IPW", "INP"}
        elif len(self._places) in (UPC_DIGITS, EAN_DIGITS):
            check_letters = {"C"}
            field_sets = {"I", "IP", "IW", "IN"}
        else:
            return False
        is_all_fields = "".join(field[0] for field in self._fields) == self.text[:-1]
        letters = sorted(field["letter"] or ITEM for field in self._fields if not field[0].isdecimal())
        checked_widths = {field[0].count(field["letter"]) for field in self._fields if field["checked"]}
        return (
            is_all_fields
            and self.text[-1] in check_letters
            and "".join(letters) in field_sets
            and checked_widths <= {4, 5}
        )

    def _pad(self, digits: str) -> str | None:
        """Return a shortened or zero-padded barcode at this pattern's length, or None if it cannot be one."""
        places = self._places
        is_prefix_and_item = len(digits) == places.rindex(ITEM) + 1 and places.index(ITEM) > 0
        if is_prefix_and_item:
            return digits.ljust(len(places), "0")
        if not len(places) - 1 <= len(digits) <= max(len(places), EAN_DIGITS):
            return None
        whole = digits.lstrip("0").zfill(len(places))
        return whole if len(whole) == len(places) else None

    def _check_digit(self, digits: str) -> str:
        return check_digit(digits, (3, 1) if self.text.endswith("C") else (1, 3))


def _has_literals(places: str, digits: str) -> bool:
    """Return whether the digits agree with each literal digit of a pattern."""
    return all(place == digit for place, digit in zip(places, digits, strict=False) if place.isdecimal())


def _amount_digits(field: re.Match[str], amounts: Amounts) -> str | None:
    """Return the digits of an amount field, or None if that amount is missing or does not fit exactly."""
    letter = field["letter"]
    if letter not in amounts:
        return None
    value, decimals = amounts[letter]
    if field["decimals"] is not None:
        decimals = len(field["decimals"])
    width = field[0].count(letter)
    scaled = value.scaleb(decimals)
    if scaled % 1 or not 0 <= scaled < 10**width:
        return None
    digits = f"{int(scaled):0{width}}"
    return value_check_digit(digits) + digits if field["checked"] else digits


# --- A store's patterns ---

GtinBarcode = Literal["", "databar", "datamatrix", "datamatrix-only"]  # the values of a setting
Patterns = tuple[BarcodePattern, ...]  # the first that fits is used

_NORDIC_PRICE = "20IIIIIIPP.PPC 21IIIIIIPPP.PC 22IIIIIIPPPP.C"

# The patterns for weighed goods, and those for pieces.
PRESETS = {
    "gs1": ("20IIIIIPPPPPC", "20IIIIIPPPPPC"),
    "odoo": ("23IIIIIPPPPPC", "23IIIIIPPPPPC"),
    "odoo-weight": ("21IIIIIWWWWWC", "23IIIIIPPPPPC"),
    "cn": ("20IIIIIPPPPPC", "20IIIIIPPPPPC"),
    "cn-weight": ("20IIIIIWWWWWC", "20IIIIINNNNNC"),
    "cn-18": ("20IIIIIWWWWWPPPPPC", "20IIIIINNNNNPPPPPC"),
    "cn-18-price-first": ("20IIIIIPPPPPWWWWWC", "20IIIIIPPPPPNNNNNC"),
    "de": ("22IIIIVPPPPPC", "22IIIIVPPPPPC"),
    "de-weight": ("28IIIIVWWWWWC", "25IIIIVNNNNNC"),
    "dk": ("21IIIIPPPPPPC", "21IIIIPPPPPPC"),
    "no": (_NORDIC_PRICE, _NORDIC_PRICE),
    "se": (_NORDIC_PRICE, _NORDIC_PRICE),
    "se-weight": ("23IIIIIIW.WWWC 24IIIIIIWW.WWC 25IIIIIIWWW.WC", _NORDIC_PRICE),
    "uk": ("20IIIIIVPPPPC", "20IIIIIVPPPPC"),
    "us": ("2IIIIIVPPPPC", "2IIIIIVPPPPC"),
    "us-5": ("2IIIIIPPPPPC", "2IIIIIPPPPPC"),
}


def parse_patterns(text: str, for_pieces: bool = False) -> Patterns:
    """Parse a preset's name, or patterns with blanks or commas between them. Raise ValueError if it is neither."""
    name = text.strip().lower()
    if name in PRESETS:
        weighed, pieces = PRESETS[name]
        text = pieces if for_pieces else weighed
    elif not any(letter.isdecimal() for letter in text) and "II" not in text.upper():
        presets = ", ".join(PRESETS)
        raise ValueError(
            _(
                '"{text}" is not a barcode pattern such as 23IIIIIPPPPPC, nor one of {presets}',
                text=text,
                presets=presets,
            )
        )
    # Blanks may also stand within a pattern, so it is the check digit that ends each.
    compact = re.sub(r"[\s,]", "", text.upper())
    parts = re.findall(r"[^CO]*[CO]|.+", compact) or [text]
    return tuple(BarcodePattern(part) for part in parts)


class SaleCodes(NamedTuple):
    """What a label's symbols hold. The two may be the same."""

    barcode: str  # what the till reads
    gs1: str  # empty unless a DataBar or DataMatrix is printed


@dataclass(frozen=True)
class Barcodes:
    """A store's barcode settings, which decide the barcode of each sale."""

    weighed: Patterns
    pieces: Patterns
    gtin: GtinBarcode = ""  # the symbol for products that have a GTIN
    marked_down: Patterns = ()  # for markdowns, where the other patterns carry no price

    @property
    def min_width_mm(self) -> int:
        """The width of a label that holds the symbols at their smallest, with their quiet zones."""
        has_long_pattern = any(
            pattern.has_field(PRICE) and (pattern.has_field(WEIGHT) or pattern.has_field(COUNT))
            for pattern in self._all_patterns
        )
        width = 40 if has_long_pattern or self.gtin == "databar" else 30
        if self.gtin == "datamatrix":  # it stands beside the bars
            width += 10
        return width

    def patterns(self, product: Product) -> Patterns:
        """Return the patterns that apply to a product. One with a barcode of its own has none."""
        if self._is_gs1_only(product):
            return ()
        if product.usual_price and self.marked_down:
            return self.marked_down
        if _fixed_ean(product):
            return ()
        return self.pieces if product.per is Per.EACH else self.weighed

    def can_count(self, product: Product) -> bool:
        """Return whether one label can be for several pieces. Without a count or a price, the till charges one."""
        if self._is_gs1_only(product):
            return True
        return any(pattern.has_field(PRICE) or pattern.has_field(COUNT) for pattern in self.patterns(product))

    def carries_price(self, product: Product) -> bool:
        """Return whether every barcode of this product tells the till its total."""
        if self._is_gs1_only(product):
            return True
        patterns = self.patterns(product)
        return bool(patterns) and all(pattern.has_field(PRICE) for pattern in patterns)

    def encode(self, product: Product, amounts: Amounts) -> SaleCodes | None:
        """Return the codes for a sale, or None if its amounts fit into none of the patterns."""
        gs1 = _gs1_string(product, amounts) if self.gtin and product.gtin else ""
        if gs1 is None:
            return None
        if self._is_gs1_only(product):
            return SaleCodes(gs1, gs1)
        is_one_piece = product.per is Per.EACH and amounts[COUNT].value == 1
        patterns = self.patterns(product)
        if not patterns:
            ean = _fixed_ean(product)
            return SaleCodes(ean, gs1) if ean and is_one_piece else None
        for pattern in patterns:
            if is_one_piece or any(pattern.has_field(letter) for letter in amounts):
                digits = pattern.fill(product.till_code or product.code, amounts)
                if digits:
                    return SaleCodes(digits, gs1)
        return None

    def problem(self, product: Product) -> str | None:
        """Return why no amount at all of this product could have a barcode, or None if some could."""
        patterns = self.patterns(product)
        if not patterns:
            return None
        pattern = patterns[0]
        if pattern.item_digits(product.till_code or product.code) is None:
            return _describe_unfit_code(product, pattern)
        if product.per is Per.EACH:
            if pattern.has_field(WEIGHT):
                return _(
                    "the barcode holds a weight, so goods sold by the piece need their own: "
                    "see Set-up, or label.piece_barcode"
                )
        elif pattern.has_field(COUNT) or not (pattern.has_field(PRICE) or pattern.has_field(WEIGHT)):
            return _("the barcode {pattern} has no place for what weighed goods cost or weigh", pattern=pattern.text)
        return None

    def misread_as(self, product: Product) -> BarcodePattern | None:
        """Return the pattern that the till would wrongly apply to a product's fixed EAN, if there is one."""
        if product.per is not Per.EACH or not product.ean:
            return None
        ean = product.ean.zfill(EAN_DIGITS)
        return next((pattern for pattern in self._all_patterns if pattern.matches_ean(ean)), None)

    @property
    def _all_patterns(self) -> Patterns:
        return self.weighed + self.pieces + self.marked_down

    def _is_gs1_only(self, product: Product) -> bool:
        return bool(product.gtin) and self.gtin in ("databar", "datamatrix-only")


def _describe_unfit_code(product: Product, pattern: BarcodePattern) -> str:
    code = product.till_code or product.code
    problem = _(
        "the {what} {code} does not fit the {digits} item digits of {pattern}",
        what=_("till code") if product.till_code else _("code"),
        code=code,
        digits=pattern.text.count(ITEM),
        pattern=pattern.text,
    )
    if len(code) == EAN_DIGITS and not ends_in_check_digit(code):
        return join_messages(", ", [problem, _("and as an EAN its check digit is wrong")])
    return problem


def _fixed_ean(product: Product) -> str:
    """Return a product's own EAN, or an empty text. Weighed goods have none, as it could not hold their weight."""
    if product.per is not Per.EACH:
        return ""
    if product.ean:
        return product.ean
    is_code_an_ean = len(product.code) == EAN_DIGITS and not product.till_code and ends_in_check_digit(product.code)
    return product.code if is_code_an_ean else ""


def _gs1_string(product: Product, amounts: Amounts) -> str | None:
    """Return the GS1 element string of GTIN, count or weight, and price; None if the weight does not fit."""
    if COUNT in amounts:
        measure = f"(30){amounts[COUNT].value}"
    else:
        net = amounts[WEIGHT].value
        places = -int(net.as_tuple().exponent)
        if places > 5 or net.scaleb(places) >= 10**6:
            return None
        identifier = 320 if product.per is Per.LB else 310
        measure = f"({identifier}{places}){int(net.scaleb(places)):06}"
    total, decimals = amounts[PRICE]
    # The price goes last, as it has no fixed length.
    return f"(01){product.gtin:0>14}{measure}(392{decimals}){int(total.scaleb(decimals))}"


# --- Finding a till's pattern from one barcode that it accepts ---

_LONG_ITEM_END = 7  # in 18 digits, prefix and item take this many
_LONG_AMOUNT_DIGITS = 5
# An amount's check letter and width, the commonest first.
_SHORT_AMOUNT_FIELDS = (("", 5), ("V", 5), ("V", 4), ("", 4), ("", 6), ("", 7), ("", 3))


def validate_barcode(digits: str) -> str:
    """Return the digits if they are a whole barcode. Raise ValueError if not."""
    if len(digits) not in (UPC_DIGITS, EAN_DIGITS, LONG_DIGITS):
        raise ValueError(_("That has {count} digits, not 12, 13 or 18.", count=len(digits)))
    if len(digits) != LONG_DIGITS and not ends_in_check_digit(digits):
        raise ValueError(_("The barcode's check digit is wrong, so one of its digits is mistyped."))
    return digits


def find_patterns(digits: str, item: str, letter: str, amount: Decimal, decimals: int) -> list[BarcodePattern]:
    """Return the patterns that give these digits for this item and amount, the likeliest first.

    `letter` says whether the amount is the PRICE, the WEIGHT or the COUNT. Raise ValueError if no pattern does.
    """
    validate_barcode(digits)
    if len(digits) == LONG_DIGITS:
        candidates = _long_candidates(digits, letter)
    else:
        candidates = _short_candidates(digits, letter, decimals)
    found = []
    for text in candidates:
        try:
            pattern = BarcodePattern(text)
            amounts = {letter: Amount(amount, decimals), **_read_other_amounts(digits, text, letter)}
            if pattern.fill(item, amounts) == digits:
                found.append(pattern)
        except ValueError:  # not every combination is a valid pattern
            continue
    if not found:
        raise ValueError(_("No layout gives this barcode for that item and amount. Please check all three."))
    return found


def _read_other_amounts(digits: str, text: str, given_letter: str) -> Amounts:
    """Return the second amount of an 18-digit barcode, which is taken to be whatever stands in its place."""
    amounts = {}
    for letter in AMOUNT_LETTERS:
        if letter != given_letter and letter in text:
            start = text.index(letter)
            amounts[letter] = Amount(Decimal(digits[start : start + _LONG_AMOUNT_DIGITS]), 0)
    return amounts


def _long_candidates(digits: str, letter: str) -> Iterator[str]:
    price_field = PRICE * _LONG_AMOUNT_DIGITS
    for measure in (WEIGHT, COUNT) if letter == PRICE else (letter,):
        measure_field = measure * _LONG_AMOUNT_DIGITS
        for prefix_length in 2, 1:
            start = digits[:prefix_length].ljust(_LONG_ITEM_END, ITEM)
            for fields in measure_field + price_field, price_field + measure_field:
                yield f"{start}{fields}C"
                yield f"{start}{fields}O"


def _short_candidates(digits: str, letter: str, decimals: int) -> Iterator[str]:
    prefix_lengths = (1, 2, 3) if len(digits) == UPC_DIGITS else (2, 1, 3, 4)
    for places in None, *reversed(range(decimals)):  # None for a pattern without a point
        for prefix_length in prefix_lengths:
            for check, width in _SHORT_AMOUNT_FIELDS:
                field = letter * width if places is None else f"{letter * (width - places)}.{letter * places}"
                item_end = len(digits) - len(check) - width - 1
                yield f"{digits[:prefix_length].ljust(item_end, ITEM)}{check}{field}C"
