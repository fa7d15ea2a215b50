"""Reads one cell of a price list. What is ambiguous raises ValueError; nothing is guessed."""

import re
import unicodedata
from decimal import Decimal
from functools import cache, lru_cache

from kiosk.messages import _
from kiosk.selling.barcodes import ends_in_check_digit
from kiosk.selling.units import parse_grams

MAX_TEXT_LENGTH = 1000
HAN = "\u3400-\u9fff"  # the range of Chinese characters, for a regular expression
HAS_HAN = re.compile(f"[{HAN}]")
MAX_PIECE_WORD = 12
PRICE_LIMIT = Decimal(10_000_000)
EMPTY_VALUES = ("", "-", "–", "—", "n/a", "na", "null", "none", "无")

# 块 is also the word for a piece, as in "元/块".
_SIGNS = {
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
_PRICE = re.compile(r"(?P<number>[.,]?\d(?:[\d.,' ]*\d)?)(?:[.,]-*)? *(?P<unit>.*)")
_ANY_PRICE = re.compile(r"\D{0,4}\d[\d.,' ]*-*[^\d/]{0,7}(?:(?:/|per |pro |je ).{1,12})?")
_SCIENTIFIC = re.compile(r"\d(?:[.,]\d+)?e[-+]0?\d")
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*")
_CODE = re.compile(r"""(?:'|=")?([0-9]+)(?:[.,]00?)?"?""")  # spreadsheets write ="00101" or '00101, and scripts 4011.0
_FORMULA_ERROR = re.compile(r"#(?:N/A|NV|N/D|[A-ZÀ-Ý¡¿]{3,8}(?:/0)?[!?])|Err:\d{3}")
_HIDDEN = ("Cc", "Cf", "Cs")
_NONCHARACTERS = "\ufffe\uffff"  # no spreadsheet's XML can hold these
_GARBLED = re.compile(
    r"[¡-ÿ]{4}|¨[¡-ÿ]|(?<![^\W\d])(?=[¡-ÿ]?[À-ÿ])[¡-ÿ]{2,3}(?![^\W\d])"  # Chinese or Cyrillic, read as Western text
    r"|Ã[¡-¿Ÿ„–œ‰]"  # UTF-8, read as Western text
    r"|[À-ʯ][Ͱ-֏]|[Ͱ-֏][À-ʯ]"  # Chinese, read as UTF-8
)
_HAN_IN_LATIN_WORD = re.compile(r"(?<![^A-Za-z ])[\u3400-\u9fff\ue000-\uf8ff](?=[a-z])|(?<=[a-z])[\u3400-\u9fff]$")


@lru_cache(maxsize=1024)  # units, categories and prices repeat
def clean_text(cell: str) -> str:
    """One line, as typed."""
    line = _one_line(cell)
    if len(line) > MAX_TEXT_LENGTH:
        raise ValueError(
            _('"{line}…" is longer than {longest_text} characters', line=line[:20], longest_text=MAX_TEXT_LENGTH)
        )
    if "\ufffd" in line:
        raise ValueError(_('"{line}" has characters that were lost in saving; save the file as UTF-8', line=line))
    if line.startswith("'"):
        return re.sub(r"^'(?='*[=+@-])", "", line)  # the mark that keeps a spreadsheet from taking it for a formula
    if _FORMULA_ERROR.fullmatch(line):
        raise ValueError(_('"{line}" is the error of a formula', line=line))
    return line


def shorten(cell: str) -> str:
    """Return enough of any cell to quote it in a message."""
    line = _one_line(cell[:200])
    return line if len(line) <= 40 else f"{line[:39]}…"


def normalize(cell: str) -> str:
    """Return the text in lower case, with full-width letters and digits as ordinary ones."""
    return _plain(clean_text(cell))


def fold(text: str) -> str:
    """Return only the letters and digits, without case, width or accents."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", text).casefold())


def parse_name(cell: str) -> str:
    line = clean_text(cell)
    if not any(map(str.isalpha, line)) and any(map(str.isdecimal, line)) and line[0] != "=":
        raise ValueError(_('the name "{line}" is only a number', line=line))
    if not line.isascii() and _is_garbled(line):
        raise ValueError(_('the name "{line}" is garbled; save the file as UTF-8', line=line))
    return line


def parse_piece_word(cell: str) -> str:
    if len(word := clean_text(cell)) > MAX_PIECE_WORD or any(map(str.isdecimal, word)):
        raise ValueError(
            _('"{word}" is not a word for one piece, of at most {most} letters', word=word, most=MAX_PIECE_WORD)
        )
    return word


def is_code(cell: str) -> bool:
    return (cell.isascii() and cell.isdecimal()) or bool(_CODE.fullmatch(_plain(shorten(cell))))


def parse_code(cell: str) -> str:
    if cell.isascii() and cell.isdecimal() and len(cell) <= MAX_TEXT_LENGTH:
        return cell
    match = _CODE.fullmatch(normalize(cell))
    if not match:
        raise ValueError(_('the code "{cell}" must be digits, since it goes into the barcode', cell=clean_text(cell)))
    return match[1]


def parse_barcode_digits(cell: str) -> str:
    """Return a barcode's digits, however they are grouped."""
    bare = normalize(cell)
    if bare in EMPTY_VALUES:
        return ""
    if re.fullmatch(r"\d[.,]\d+e\+?\d+", bare):
        raise ValueError(
            _(
                '"{cell}" has lost digits in a spreadsheet; format the column as text, and type it again',
                cell=clean_text(cell),
            )
        )
    separators = r"\D" if _GROUPED.fullmatch(bare) else r"(?<=\d)[ -](?=\d)"
    return parse_code(re.sub(separators, "", bare))


def is_in_store(digits: str) -> bool:
    """Whether GS1 leaves a barcode of 12 to 14 digits to each shop's own use."""
    return len(digits) >= 12 and bool(re.match(r"\d(?:2|02|04)", digits.zfill(14)))


def parse_ean(cell: str) -> str:
    digits = parse_barcode_digits(cell)
    if len(digits) < 8 or not int(digits):
        return ""  # tills list their own short codes in this column
    number = _article_number(digits)
    if len(number) == 14 and number[0] != "0":
        raise ValueError(_("{number} is a carton's number, which a till does not scan", number=number))
    return number[-13:]


def parse_gtin(cell: str) -> str:
    number = _article_number(parse_barcode_digits(cell))
    if is_in_store(number):
        raise ValueError(
            _(
                "{number} is a number for use inside a shop, which a GS1 barcode may not hold as its GTIN",
                number=number,
            )
        )
    return number


def _article_number(digits: str) -> str:
    number = digits.zfill(12) if len(digits) in (10, 11) else digits  # a spreadsheet drops a UPC's zeros
    if len(number) not in (8, 12, 13, 14):
        raise ValueError(
            _("the barcode {number} has {count} digits, not 8, 12, 13 or 14", number=number, count=len(number))
        )
    if not ends_in_check_digit(number):
        if len(number) == 8 and number[0] == "0":
            raise ValueError(
                _("the check digit of {number} is wrong; if it is a UPC-E, give all twelve digits", number=number)
            )
        raise ValueError(_("the check digit of {number} is wrong, so one of its digits is mistyped", number=number))
    return number


def is_amount(cell: str) -> bool:
    """Whether the cell looks like a price in any currency, with or without a unit."""
    bare = _plain(shorten(cell))
    if re.fullmatch(r"\d\d?\.\d\d?\.\d{2,4}", bare):  # a date
        return False
    return bool(_ANY_PRICE.fullmatch(bare) or _SCIENTIFIC.fullmatch(bare))


@lru_cache(maxsize=1024)
def parse_amount(cell: str, currency: str, decimals: int) -> tuple[Decimal, str]:
    """Return the figure of a price, and the words after it, as in 15.80元/斤."""
    bare = normalize_without_currency(cell, currency)
    if _SCIENTIFIC.fullmatch(bare):
        return Decimal(bare.replace(",", ".")), ""
    match = _PRICE.fullmatch(bare)
    if (bare.endswith("-") and bare[-2:-1].isdecimal()) or bare.startswith(("-", "−", "(")):
        raise ValueError(_('the price "{shown}" is negative', shown=clean_text(cell)))
    number = _number(match["number"], decimals) if match else None
    if match is None or number is None:
        raise not_a_price_error(cell, currency)
    return number, match["unit"]


def not_a_price_error(cell: str, currency: str) -> ValueError:
    return ValueError(_('"{shown}" is not a price in {currency}', shown=clean_text(cell), currency=currency))


def check_price(price: Decimal, shown: str, decimals: int) -> Decimal:
    """Return the price with the currency's decimals, if it is one that shoppers can pay."""
    if not price:
        raise ValueError(_("the price is zero"))
    if price >= PRICE_LIMIT:
        raise ValueError(_('the price "{shown}" is too high', shown=shown))
    if price.scaleb(decimals) % 1:
        raise ValueError(_('the price "{shown}" has more than {decimals} decimals', shown=shown, decimals=decimals))
    return price.quantize(Decimal(1).scaleb(-decimals))


def normalize_without_currency(cell: str, currency: str) -> str:
    """Return `plain(cell)` without the store's own currency. Another one's sign stays."""
    return strip_currency(clean_text(cell), currency)


def strip_currency(line: str, currency: str) -> str:
    """Do as `without_currency` for any text, such as a title, without checking it as a cell."""
    return _currency_pattern(currency).sub(" ", _plain(line)).strip()


def names_currency(line: str, currency: str) -> bool:
    """Whether a text has the currency's sign or name."""
    return bool(_currency_pattern(currency).search(_plain(line)))


def parse_tare(cell: str, header_unit: str | None, store_unit: str) -> Decimal:
    bare = normalize(cell).replace("克", "g")
    if re.fullmatch(r"[0.,]+", bare):
        return Decimal(0)
    if re.fullmatch(r"[\d.,]+", bare):
        # No tray weighs whole kilograms, so in a metric store a whole number is grams.
        assumed = header_unit or ("g" if store_unit == "kg" and re.fullmatch(r"[1-9]\d*([.,]00?)?", bare) else None)
        if not assumed:
            raise ValueError(
                _('the tare "{bare}" needs a unit, in the cell or the header, as in "tare (g)"', bare=bare)
            )
        bare += assumed
    return parse_grams(bare)


def _one_line(cell: str) -> str:
    if not cell.isprintable():
        cell = "".join(filter(_is_visible, cell))
    return " ".join(unicodedata.normalize("NFC", cell).split())


def _is_visible(character: str) -> bool:
    is_hidden = unicodedata.category(character) in _HIDDEN or character in _NONCHARACTERS
    return character.isspace() or not is_hidden


def _plain(line: str) -> str:
    return unicodedata.normalize("NFKC", line).casefold().replace("’", "'")


def _is_garbled(line: str) -> bool:
    # An accented letter and the one after it, read as GBK, give a character that Chinese names do not use.
    is_rare = (not han.encode("gb2312", errors="ignore") for han in _HAN_IN_LATIN_WORD.findall(line))
    return bool(_GARBLED.search(line)) or any(is_rare)


@cache
def _currency_pattern(currency: str) -> re.Pattern[str]:
    signs = _SIGNS.get(currency, r"\$" if currency.endswith("D") else currency.lower())
    # Letters count only as a word of their own: "eur" is no currency in "valeur".
    whole = (
        f"(?<![a-z]){sign}(?![a-z])" if sign[0].isascii() and sign[0].isalpha() else sign for sign in signs.split("|")
    )
    return re.compile("|".join([*whole, f"(?<![a-z]){currency.lower()}(?![a-z])"]))


def _number(digits: str, decimals: int) -> Decimal | None:
    if re.fullmatch(r"[0-9]+(?:\.[0-9][0-9]?)?", digits):
        return Decimal(digits)
    if decimals and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and decimals != 3:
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
    if not (parts := re.fullmatch(r"(.*?)(?:([.,])(\d+))?", digits)):
        return None
    whole, point, fraction = parts.groups("")
    grouped = _GROUPED.fullmatch(whole)
    if not re.fullmatch(r"\d*", whole) and not (grouped and grouped[1] != point):
        return None
    return Decimal(re.sub(r"\D", "", f"0{whole}") + f".{fraction}")
