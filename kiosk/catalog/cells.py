"""Parse one cell of a price list, or one entry of a form. What is ambiguous raises ValueError; nothing is guessed."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

from kiosk.messages import _, join_messages, ngettext
from kiosk.selling.barcodes import ends_in_check_digit
from kiosk.selling.units import parse_grams

MAX_TEXT_LENGTH = 1000
HAN = "\u3400-\u9fff"  # the range of Chinese characters, for a regular expression
HAS_HAN = re.compile(f"[{HAN}]")
MAX_PIECE_WORD = 12
MAX_QUOTED_LENGTH = 40
MAX_LISTED = 30  # how many rows, products or columns one message lists
MIN_EAN_DIGITS = 8
PRICE_LIMIT = Decimal(10_000_000)
EMPTY_VALUES = ("", "-", "–", "—", "n/a", "na", "null", "none", "无")

# 块 is also the word for a piece, as in "元/块".
_CURRENCY_SIGNS = {
    "EUR": "€|euros?",
    "CNY": r"¥|元|(?<=\d)块钱?|^块钱?(?=/)|人民币|rmb|yuan",
    "USD": r"us\$|\$|dollars?",
    "GBP": "£",
    "CHF": r"s?fr\.?",
    "JPY": "¥|円|yen",
    "PLN": "zł",
    "CZK": "kč",
    "INR": r"₹|rs\.?",
    "BRL": r"r\$",
    **dict.fromkeys(("DKK", "NOK", "SEK"), r"kr\.?"),
}
# Notations that one currency has, each with the plain figure for it.
_LOCAL_NOTATIONS = {
    "EUR": (re.compile(r"(?<=\d)[€'’](\d\d)(?![\w.,'’])"), r",\1"),  # 2€49 in France, 2'49 in Spain
    "GBP": (re.compile(r"^(\d\d)p\b"), r"0.\1"),  # 85p
    **dict.fromkeys(("CAD", "USD"), (re.compile(r"^(\d\d) ?¢"), r"0.\1")),  # 99¢
}
# A figure, perhaps with the dash of "2,-", and the words after it. The currency has been taken out.
_PRICE = re.compile(r"(?P<number>[.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-*)? *(?P<unit>.*)")
# A figure with room for any currency before or after it, and perhaps "per" and a unit.
_ANY_PRICE = re.compile(r"\D{0,4}\d[\d.,'€ ]*-*[^\d/]{0,7}(?:(?:/|per |pro |je |le |la |al ).{1,12})?")
_NEGATIVE = re.compile(r"^[-−(]|\d-$")  # "2,-" is two euros
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e[-+]0?\d")  # 2.49e+00
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")  # 1,250,000 with any one separator
_CODE = re.compile(r"""(?:'|=")?([0-9]+)(?:[.,]00?)?"?""")  # spreadsheets write ="00101" or '00101, and scripts 4011.0
_FORMULA_ERROR = re.compile(r"#(?:N/A|NV|N/D|[A-ZÀ-Ý¡¿]{3,8}(?:/0)?[!?])|Err:\d{3}")
_WITHOUT_RAISED_DIGITS = re.compile("[^¹²³⁰-₉①-⓿]+")
_HIDDEN_CATEGORIES = ("Cc", "Cf", "Cs")
_NONCHARACTERS = "\ufffe\uffff"  # no spreadsheet's XML can hold these
_GARBLED = re.compile(
    r"[¡-ÿ]{4}|¨[¡-ÿ]|(?<![^\W\d])(?=[¡-ÿ]?[À-ÿ])[¡-ÿ]{2,3}(?![^\W\d])"  # Chinese or Cyrillic, read as Western text
    r"|Ã[¡-¿Ÿ„–œ‰]"  # UTF-8, read as Western text
    r"|[À-ʯ][Ͱ-֏]|[Ͱ-֏][À-ʯ]|^[¡-¿]+$"  # Chinese, read as UTF-8
)
# A Chinese character right before small letters, or at the end after one.
_HAN_IN_LATIN_WORD = re.compile(r"(?<![^A-Za-z ])[\u3400-\u9fff\ue000-\uf8ff](?=[a-z])|(?<=[a-z])[\u3400-\u9fff]$")


@lru_cache(maxsize=1024)  # units, categories and prices repeat
def clean_text(cell: str) -> str:
    """Return a cell as one line of visible text. Raise ValueError if it is too long, damaged or a formula's error."""
    line = _one_line(cell)
    if len(line) > MAX_TEXT_LENGTH:
        cause = _('"{line}…" is longer than {limit} characters', line=line[:20], limit=MAX_TEXT_LENGTH)
        raise error_with_remedy(cause, _("shorten it"))
    if "\ufffd" in line:
        raise ValueError(_('"{line}" has characters that were lost in saving; save the file as UTF-8', line=line))
    if line.startswith("'"):
        return re.sub(r"^'(?='*[=+@-])", "", line)  # the mark that keeps a spreadsheet from taking it for a formula
    if _FORMULA_ERROR.fullmatch(line):
        cause = _('"{line}" is the error of a formula', line=line)
        raise error_with_remedy(cause, _("correct the formula, or type the value"))
    return line


def shorten(cell: str) -> str:
    """Return enough of any cell to quote it in a message."""
    line = _one_line(cell[: 5 * MAX_QUOTED_LENGTH])  # with room for the blanks that are dropped
    return line if len(line) <= MAX_QUOTED_LENGTH else f"{line[: MAX_QUOTED_LENGTH - 1]}…"


def normalize(cell: str) -> str:
    """Return the text in lower case, with full-width letters and digits as ordinary ones."""
    return _casefold(clean_text(cell))


def fold(text: str) -> str:
    """Return only the letters and digits, without case, width or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def parse_name(cell: str) -> str:
    """Return a product's name. Raise ValueError if it is only a number, or was decoded with the wrong code page."""
    line = clean_text(cell)
    is_number = any(map(str.isdecimal, line)) and not any(map(str.isalpha, line))
    if is_number and not line.startswith("="):
        cause = _('the name "{line}" is only a number', line=line)
        raise error_with_remedy(cause, _("write the name in words"))
    if not line.isascii() and _is_garbled(line):
        raise ValueError(_('the name "{line}" is garbled; save the file as UTF-8', line=line))
    return line


def parse_piece_word(cell: str) -> str:
    """Return the word for one piece, such as "bunch"."""
    word = clean_text(cell)
    if len(word) > MAX_PIECE_WORD or any(map(str.isdecimal, word)):
        raise ValueError(
            _(
                '"{word}" must be a word for one piece, such as bunch, of at most {limit} letters',
                word=word,
                limit=MAX_PIECE_WORD,
            )
        )
    return word


def is_code(cell: str) -> bool:
    """Return whether a cell holds a code. Unlike `parse_code`, it never raises an error."""
    return (cell.isascii() and cell.isdecimal()) or bool(_CODE.fullmatch(_casefold(shorten(cell))))


def parse_code(cell: str) -> str:
    """Return the digits of a code, without the marks that spreadsheets put around them."""
    if cell.isascii() and cell.isdecimal() and len(cell) <= MAX_TEXT_LENGTH:
        return cell
    match = _CODE.fullmatch(normalize(cell))
    if not match:
        raise ValueError(_('the code "{cell}" must be digits, since it goes into the barcode', cell=clean_text(cell)))
    return match[1]


def parse_barcode_digits(cell: str) -> str:
    """Return a barcode's digits, however they are grouped."""
    normalized = normalize(cell)
    if normalized in EMPTY_VALUES:
        return ""
    if re.fullmatch(r"\d[.,]\d+e\+?\d+", normalized):
        raise ValueError(
            _(
                '"{cell}" has lost digits in a spreadsheet; format the column as text, and type it again',
                cell=clean_text(cell),
            )
        )
    separators = r"\D" if _GROUPED.fullmatch(normalized) else r"(?<=\d)[ -](?=\d)"
    return parse_code(re.sub(separators, "", normalized))


def is_in_store(digits: str) -> bool:
    """Return whether GS1 leaves a barcode of 12 to 14 digits to each shop's own use."""
    ean13 = digits.zfill(14)[1:]
    return len(digits) >= 12 and ean13.startswith(("2", "02", "04"))


def parse_ean(cell: str) -> str:
    """Return the EAN or UPC that a till scans, or "" if the cell holds none."""
    digits = parse_barcode_digits(cell)
    if len(digits) < MIN_EAN_DIGITS or not int(digits):
        return ""  # tills list their own short codes in this column
    number = _check_article_number(digits)
    if len(number) == 14 and number[0] != "0":
        raise ValueError(_("{number} is a carton's number, which a till does not scan", number=number))
    return number[-13:]  # a GTIN-14 that begins with 0 is an EAN-13


def parse_gtin(cell: str) -> str:
    """Return the GTIN for a GS1 barcode."""
    number = _check_article_number(parse_barcode_digits(cell))
    if is_in_store(number):
        raise ValueError(
            _(
                "{number} is a number for use inside a shop, which a GS1 barcode may not hold as its GTIN",
                number=number,
            )
        )
    return number


def _check_article_number(digits: str) -> str:
    """Return a GTIN with its leading zeros. Raise ValueError if its length or check digit is wrong."""
    number = digits.zfill(12) if len(digits) in (10, 11) else digits  # a spreadsheet drops a UPC's zeros
    if len(number) not in (8, 12, 13, 14):
        raise ValueError(
            ngettext(
                "the barcode {number} has {count} digit, not 8, 12, 13 or 14",
                "the barcode {number} has {count} digits, not 8, 12, 13 or 14",
                len(number),
                number=number,
            )
        )
    if not ends_in_check_digit(number):
        if len(number) == 8 and number[0] == "0":
            raise ValueError(
                _("the check digit of {number} is wrong; if it is a UPC-E, give all twelve digits", number=number)
            )
        raise ValueError(_("the check digit of {number} is wrong, so one of its digits is mistyped", number=number))
    return number


def is_amount(cell: str) -> bool:
    """Return whether the cell looks like a price in any currency, with or without a unit."""
    normalized = _casefold(shorten(cell))
    if re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}", normalized):  # a date
        return False
    return bool(_ANY_PRICE.fullmatch(normalized) or _SCIENTIFIC.fullmatch(normalized))


@lru_cache(maxsize=1024)
def parse_amount(cell: str, currency: str, decimals: int) -> tuple[Decimal, str]:
    """Return the figure of a price, and the words after it, as in 15.80元/斤."""
    line = clean_text(cell)
    if decimals and currency in _LOCAL_NOTATIONS:
        pattern, figure = _LOCAL_NOTATIONS[currency]
        line = pattern.sub(figure, line)
    normalized = strip_currency(line, currency)
    if _SCIENTIFIC.fullmatch(normalized):
        return Decimal(normalized.replace(",", ".")), ""
    match = _PRICE.fullmatch(normalized)
    if _NEGATIVE.search(normalized):
        cause = _('the price "{shown}" is negative', shown=clean_text(cell))
        raise error_with_remedy(cause, _("write it without a minus or brackets"))
    number = _parse_number(match["number"], decimals) if match else None
    if match is None or number is None:
        raise not_a_price_error(cell, currency)
    return number, match["unit"]


def not_a_price_error(cell: str, currency: str) -> ValueError:
    cause = _('"{shown}" is not a price in {currency}', shown=clean_text(cell), currency=currency)
    return error_with_remedy(cause, _("write one amount in that currency, in figures"))


def error_with_remedy(cause: str, remedy: str) -> ValueError:
    return ValueError(join_messages("; ", [cause, remedy]))


@lru_cache(maxsize=1024)
def check_price(price: Decimal, shown: str, decimals: int) -> Decimal:
    """Return the price with the currency's decimals, if shoppers can pay it. `shown` is its cell, for messages."""
    if not price:
        raise error_with_remedy(_("the price is zero"), _("give a price, or take the product off sale"))
    if price >= PRICE_LIMIT:
        cause = _('the price "{shown}" is too high', shown=shown)
        raise error_with_remedy(cause, _("check its digits"))
    if price.scaleb(decimals) % 1:
        cause = _('the price "{shown}" has more than {decimals} decimals', shown=shown, decimals=decimals)
        raise error_with_remedy(cause, _("round it"))
    return price.quantize(Decimal(1).scaleb(-decimals))


def normalize_without_currency(cell: str, currency: str) -> str:
    """Return `normalize(cell)` without the store's own currency. Another currency's sign stays."""
    return strip_currency(clean_text(cell), currency)


def strip_currency(line: str, currency: str) -> str:
    """Return any text, such as a title, in lower case and without the currency. It is not checked as a cell."""
    return _currency_pattern(currency).sub(" ", _casefold(line)).strip()


def names_currency(line: str, currency: str) -> bool:
    """Return whether a text has the currency's sign or name."""
    return bool(_currency_pattern(currency).search(_casefold(line)))


def parse_tare(cell: str, header_unit: str | None, store_unit: str) -> Decimal:
    """Return a tare in grams. A figure without a unit takes `header_unit`, if the column's title names one."""
    normalized = normalize(cell).replace("克", "g")
    if re.fullmatch(r"[0.,]+", normalized):
        return Decimal(0)
    if re.fullmatch(r"[\d.,]+", normalized):
        # No tray weighs whole kilograms, so in a metric store a whole number is grams.
        is_grams = store_unit == "kg" and re.fullmatch(r"[1-9]\d*([.,]00?)?", normalized)
        assumed = header_unit or ("g" if is_grams else None)
        if not assumed:
            raise ValueError(
                _('the tare "{tare}" needs a unit, in the cell or the header, as in "tare (g)"', tare=normalized)
            )
        normalized += assumed
    return parse_grams(normalized)


def _one_line(cell: str) -> str:
    if not cell.isprintable():
        cell = "".join(filter(_is_visible, cell))
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _is_visible(character: str) -> bool:
    is_hidden = unicodedata.category(character) in _HIDDEN_CATEGORIES or character in _NONCHARACTERS
    return character.isspace() or not is_hidden


def _casefold(line: str) -> str:
    """Return text in lower case and ordinary width. Raised and circled digits stay, or 2⁹⁹ would be 299."""
    if line.isascii():
        return line.lower()
    normalized = _WITHOUT_RAISED_DIGITS.sub(lambda part: unicodedata.normalize("NFKC", part[0]), line)
    return normalized.casefold().replace("’", "'")


def _is_garbled(line: str) -> bool:
    """Return whether a text shows signs of having been decoded with the wrong code page."""
    # An accented letter and the one after it, read as GBK, give a character that Chinese names do not use.
    has_rare_han = any(not han.encode("gb2312", errors="ignore") for han in _HAN_IN_LATIN_WORD.findall(line))
    return has_rare_han or bool(_GARBLED.search(line))


@cache
def _currency_pattern(currency: str) -> re.Pattern[str]:
    """Return the pattern of a currency's signs and names, in normalised text."""
    default_signs = r"\$" if currency.endswith("D") else currency.lower()  # AUD, CAD, NZD and the like are dollars
    patterns = []
    for sign in [*_CURRENCY_SIGNS.get(currency, default_signs).split("|"), currency.lower()]:
        # Letters count only as a word of their own: "eur" is no currency in "valeur".
        is_word = sign[0].isascii() and sign[0].isalpha()
        patterns.append(f"(?<![a-z]){sign}(?![a-z])" if is_word else sign)
    return re.compile("|".join(patterns))


def _parse_number(digits: str, decimals: int) -> Decimal | None:
    """Return the value of a figure with any separators, or None if it is malformed. Raise if it is ambiguous."""
    if re.fullmatch(r"[0-9]+(?:\.[0-9][0-9]?)?", digits):
        return Decimal(digits)
    if decimals not in (0, 3) and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
        whole, fraction = re.split("[.,]", digits)
        raise ValueError(
            _(
                'the price "{digits}" could be {whole}{fraction} or about {whole}; write it with {decimals} decimals',
                digits=digits,
                whole=whole,
                fraction=fraction,
                decimals=decimals,
            )
        )
    if decimals != 3 and _GROUPED.fullmatch(digits):
        return Decimal(re.sub(r"\D", "", digits))
    parts = re.fullmatch(r"(.*?)(?:([.,])(\d+))?", digits)
    if not parts:
        return None
    whole, point, fraction = parts.groups("")
    grouped = _GROUPED.fullmatch(whole)
    if not re.fullmatch(r"\d*", whole) and not (grouped and grouped[1] != point):
        return None
    return Decimal(re.sub(r"\D", "", f"0{whole}") + f".{fraction}")
