"""Reads one cell of a price list. What is ambiguous raises ValueError; nothing is guessed."""

import re
import unicodedata
from decimal import Decimal

from kiosk.catalog.vocabulary import UNITS, fold
from kiosk.errors import say
from kiosk.selling.check_digits import ends_in_check_digit
from kiosk.selling.units import Per, parse_grams

LONGEST_TEXT = 1000
HIGHEST_PRICE = Decimal(10_000_000)
NOTHING = ("", "-", "–", "—", "n/a", "na", "null", "none", "无")

_SIGNS = {"EUR": "€|euros?", "CNY": "¥|元|块|rmb", "USD": r"us\$|\$", "GBP": "£", "CHF": r"s?fr\.?", "JPY": "¥|円"}
_PRICE = re.compile(r"(?P<number>[.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-*)? *(?P<unit>.*)")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")


def text(cell: str) -> str:
    """One line, as typed."""
    visible = cell
    if not cell.isprintable():
        visible = "".join(each for each in cell if each.isspace() or unicodedata.category(each) not in ("Cc", "Cf"))
    line = " ".join(unicodedata.normalize("NFC", visible).split())
    if len(line) > LONGEST_TEXT:
        raise ValueError(
            say('"{line}…" is longer than {longest_text} characters', line=line[:20], longest_text=LONGEST_TEXT)
        )
    if "\ufffd" in line:
        raise ValueError(say('"{line}" has characters that were lost in saving; save the file as UTF-8', line=line))
    return re.sub(r"^'(?='*[=+@-])", "", line)  # the mark that keeps a spreadsheet from taking it for a formula


def code(cell: str) -> str:
    # Spreadsheets write ="00101" or '00101 to keep the zeros, and scripts 4011.0.
    match = re.fullmatch(r"""(?:'|=")?([0-9]+)(?:[.,]00?)?"?""", _plain(cell))
    if not match:
        raise ValueError(say('the code "{cell}" must be digits, since it goes into the barcode', cell=text(cell)))
    return match[1]


def ean(cell: str) -> str:
    if re.fullmatch(r"\d{1,7}|0+", _plain(cell)):
        return ""  # tills list their own short codes in this column
    number = _article_number(cell)
    if len(number) == 14 and number[0] != "0":
        raise ValueError(say("{number} is a carton's number, which a till does not scan", number=number))
    return number[-13:]


def gtin(cell: str) -> str:
    number = _article_number(cell)
    if re.match(r"\d(?:2|02|04)", number.zfill(14)):
        raise ValueError(
            say(
                "{number} is a number for use inside a shop, which a GS1 barcode may not hold as its GTIN",
                number=number,
            )
        )
    return number


def _article_number(cell: str) -> str:
    if re.fullmatch(r"\d[.,]\d+e\+?\d+", _plain(cell)):
        raise ValueError(
            say(
                '"{cell}" has lost digits in a spreadsheet; format the column as text, and type it again',
                cell=text(cell),
            )
        )
    separators = r"\D" if _GROUPED.fullmatch(_plain(cell)) else r"(?<=\d)[ -](?=\d)"  # a spreadsheet may group it
    number = code(re.sub(separators, "", _plain(cell)))
    number = number.zfill(12) if len(number) in (10, 11) else number  # a spreadsheet drops a UPC's zeros
    if len(number) not in (8, 12, 13, 14):
        raise ValueError(
            say("the barcode {number} has {count} digits, not 8, 12, 13 or 14", number=number, count=len(number))
        )
    if not ends_in_check_digit(number):
        if len(number) == 8 and number[0] == "0":
            raise ValueError(
                say("the check digit of {number} is wrong; if it is a UPC-E, give all twelve digits", number=number)
            )
        raise ValueError(say("the check digit of {number} is wrong, so one of its digits is mistyped", number=number))
    return number


def unit(cell: str, currency: str) -> Per:
    words = re.sub(r"^\W*(?:(?:per|pro|je|le|la|au|par|por)\b|l'|每)?", "", _without_currency(cell, currency))
    # A sign left over is another currency's, and a point would turn 1.00 g into 100 g.
    if re.search(r"[$€£¥]|\d[.,]\d", words) or fold(words) not in UNITS:
        raise ValueError(
            say('"{cell}" is not a unit that this store knows: kg, 500g, 100g, lb or each', cell=text(cell))
        )
    return UNITS[fold(words)]


def price(cell: str, currency: str, decimals: int) -> tuple[Decimal, Per | None]:
    """The amount, and its unit if the cell names one, as in 15.80元/斤."""
    bare, shown = _without_currency(cell, currency), text(cell)
    if re.match(r"[-−(]|.*\d-$", bare):
        raise ValueError(say('the price "{shown}" is negative', shown=shown))
    not_a_price = ValueError(say('"{shown}" is not a price in {currency}', shown=shown, currency=currency))
    if not (match := _PRICE.fullmatch(bare)) or (amount := _number(match["number"], decimals)) is None:
        raise not_a_price
    if not amount:
        raise ValueError(say("the price is zero"))
    if amount >= HIGHEST_PRICE:
        raise ValueError(say('the price "{shown}" is too high', shown=shown))
    if amount.scaleb(decimals) % 1:
        raise ValueError(say('the price "{shown}" has more than {decimals} decimals', shown=shown, decimals=decimals))
    try:
        per = unit(match["unit"], currency) if match["unit"] else None
    except ValueError:
        raise not_a_price from None
    return amount.quantize(Decimal(1).scaleb(-decimals)), per


def tare_grams(cell: str, header_unit: str | None, store_unit: str) -> Decimal:
    bare = _plain(cell).replace("克", "g")
    if re.fullmatch(r"[0.,]+", bare):
        return Decimal(0)
    if re.fullmatch(r"[\d.,]+", bare):
        # No tray weighs whole kilograms, so in a metric store a whole number is grams.
        assumed = header_unit or ("g" if store_unit == "kg" and re.fullmatch(r"[1-9]\d*([.,]00?)?", bare) else None)
        if not assumed:
            raise ValueError(
                say('the tare "{bare}" needs a unit, in the cell or the header, as in "tare (g)"', bare=bare)
            )
        bare += assumed
    return parse_grams(bare)


def days(cell: str) -> int:
    match = re.fullmatch(r"(\d{1,4})(?:[.,]00?)? *(?:d|days?|tage?|j|jours?|d[ií]as?|天|日)?", _plain(cell))
    if not match:
        raise ValueError(say('the shelf life "{cell}" is not a number of days', cell=text(cell)))
    return int(match[1])


def _plain(cell: str) -> str:
    return unicodedata.normalize("NFKC", text(cell)).casefold().replace("’", "'")


def _without_currency(cell: str, currency: str) -> str:
    sign = _SIGNS.get(currency, r"\$" if currency.endswith("D") else currency.lower())
    return re.sub(f"{sign}|{currency.lower()}", " ", _plain(cell)).strip()


def _number(digits: str, decimals: int) -> Decimal | None:
    if decimals and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and decimals != 3:
        whole, fraction = re.split("[.,]", digits)
        raise ValueError(
            say(
                'the price "{digits}" could be {whole}{fraction} or about {whole}; write it with {decimals} decimals',
                digits=digits,
                whole=whole,
                fraction=fraction,
                decimals=decimals,
            )
        )
    if decimals != 3 and _GROUPED.fullmatch(digits):
        return Decimal(re.sub(r"\D", "", digits))
    if not (parts := re.fullmatch(r"(.*?)(?:([.,])(\d+))?", digits)):
        return None
    whole, point, fraction = parts.groups("")
    grouped = _GROUPED.fullmatch(whole)
    if not re.fullmatch(r"\d*", whole) and not (grouped and grouped[1] != point):
        return None
    return Decimal(re.sub(r"\D", "", f"0{whole}") + f".{fraction}")
