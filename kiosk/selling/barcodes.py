"""Which barcode a sale gets. Whichever it is, the till must come to the label's total."""

import re
from dataclasses import dataclass
from typing import Literal

from kiosk.errors import joined, say
from kiosk.selling.barcode_pattern import Amounts, BarcodePattern
from kiosk.selling.check_digits import ends_in_check_digit
from kiosk.selling.product import Product
from kiosk.selling.units import Per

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
    def least_width_mm(self) -> int:
        """Of a label that holds them at their smallest, with their quiet zones."""
        bars = (
            40
            if any(
                each.holds("P") and (each.holds("W") or each.holds("N"))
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
        return self._is_gs1_only(product) or any(each.holds("P") or each.holds("N") for each in patterns)

    def carries_price(self, product: Product) -> bool:
        patterns = self.patterns(product)
        return self._is_gs1_only(product) or (bool(patterns) and all(each.holds("P") for each in patterns))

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
        usable = (each for each in self.patterns(product) if one_piece or any(map(each.holds, amounts)))
        digits = next(filter(None, (each.fill(product.till_code or product.code, amounts) for each in usable)), None)
        return (digits, gs1) if digits else None

    def problem(self, product: Product) -> str | None:
        """Why no amount at all of this product could have a barcode."""
        if not (patterns := self.patterns(product)):
            return None
        pattern, code = patterns[0], product.till_code or product.code
        if pattern.item(code) is None:
            what = say("till code") if product.till_code else say("code")
            misprint = len(code) == 13 and not ends_in_check_digit(code)
            unfit = say(
                "the {what} {code} does not fit the {digits} item digits of {pattern}",
                what=what,
                code=code,
                digits=pattern.text.count("I"),
                pattern=pattern.text,
            )
            return joined(", ", [unfit, say("and as an EAN its check digit is wrong") if misprint else ""])
        if product.per is Per.EACH and pattern.holds("W"):
            return say(
                "the barcode holds a weight, so goods sold by the piece need their own: "
                "see Set-up, or label.piece_barcode"
            )
        if product.per is not Per.EACH and (pattern.holds("N") or not (pattern.holds("P") or pattern.holds("W"))):
            return say("the barcode {pattern} has no place for what weighed goods cost or weigh", pattern=pattern.text)
        return None

    def misread_as(self, product: Product) -> BarcodePattern | None:
        """The pattern that the till would apply to a product's fixed EAN."""
        ean = product.per is Per.EACH and product.ean and product.ean.zfill(13)
        return next((each for each in self.weighed + self.pieces + self.marked_down if ean and each.claims(ean)), None)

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
