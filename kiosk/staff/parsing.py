"""Parses what staff type into a field. Anything unclear raises ValueError or UserError with advice."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, time
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.errors import UserError
from kiosk.messages import _
from kiosk.settings.schema import Settings

MAX_PERCENT_OFF = 90
MIN_PIN_DIGITS = 4
MAX_PIN_DIGITS = 12

_TIME = re.compile(r"(?P<hour>[01]?\d|2[0-4])(?:[:.,h]?(?P<minute>[0-5]\d))?")
_DATES = (re.compile(r"(2\d{3})[-./](\d\d?)[-./](\d\d?)"), re.compile(r"(2\d{3})(\d\d)(\d\d)"))
_PERCENT_OFF = re.compile(r"-?(?P<percent>\d\d?)%")
_CHINESE_DISCOUNT = re.compile(r"(?P<tens>[1-9])\.?(?P<ones>\d)?折")


def parse_name(typed: str) -> str:
    name = cells.clean_text(typed)
    if not name:
        raise ValueError(_("This cannot be empty."))
    return name


def parse_price(typed: str, settings: Settings) -> Decimal:
    """Parse a price by the rules of a price list's cell, but without a unit after it."""
    decimals = settings.rules.currency_decimals
    amount, rest = cells.parse_amount(typed, settings.store.currency, decimals)
    if rest:
        raise ValueError(_("Type only the amount."))
    return cells.check_price(amount, cells.clean_text(typed), decimals)


def parse_time(typed: str) -> time:
    """Parse a time of day such as 7, 7:30, 19.30 or 1930. Midnight may be 24:00."""
    match = _TIME.fullmatch(_normalize(typed))
    if match:
        hour = int(match["hour"])
        minute = int(match["minute"] or 0)
        if hour < 24 or minute == 0:
            return time(hour % 24, minute)
    raise ValueError(_("Type a time such as 19:30."))


def parse_date(typed: str) -> date:
    """Parse a date that begins with its year, such as 2030-1-31 or 20300131."""
    for pattern in _DATES:
        if match := pattern.fullmatch(_normalize(typed)):
            year, month, day = map(int, match.groups())
            with suppress(ValueError):
                return date(year, month, day)
    raise ValueError(_("Type a date such as 2030-01-31."))


def parse_reduction(typed: str, settings: Settings) -> int | Decimal:
    """Parse a markdown: an int is a percentage off, and a Decimal is a new price.

    The Chinese form says what is left to pay: 7折 leaves 70%, and 85折 or 8.5折 leave 85%.
    """
    text = _normalize(typed).replace(" ", "").replace(",", ".")
    if "%" not in text and "折" not in text:
        return parse_price(typed, settings)
    percent = None
    if match := _PERCENT_OFF.fullmatch(text):
        percent = int(match["percent"])
    elif match := _CHINESE_DISCOUNT.fullmatch(text):
        percent = 100 - 10 * int(match["tens"]) - int(match["ones"] or 0)
    if not percent or percent > MAX_PERCENT_OFF:
        raise ValueError(_("Take off a whole percentage from 1% to {deepest}%.", deepest=MAX_PERCENT_OFF))
    return percent


def parse_amount(typed: str) -> Decimal:
    """Parse a plain number, with a decimal point or comma."""
    if not re.fullmatch(r"\d{1,7}([.,]\d{1,4})?", typed):
        raise ValueError(_("Type a number such as 2.65."))
    return Decimal(typed.replace(",", "."))


def tare_unit(settings: Settings) -> str:
    """Return the unit in which staff type a tare."""
    return "g" if settings.scale.unit == "kg" else "lb"


def parse_tare(typed: str, settings: Settings) -> Decimal:
    """Parse a tare that is typed in `tare_unit`, and return it in grams."""
    return cells.parse_tare(typed or "0", tare_unit(settings), settings.scale.unit)


def parse_pin(typed: str) -> str:
    pin = _normalize(typed)
    if not (pin.isascii() and pin.isdecimal() and MIN_PIN_DIGITS <= len(pin) <= MAX_PIN_DIGITS):
        raise UserError(_("A PIN is 4 to 12 digits."))
    return pin


def _normalize(typed: str) -> str:
    """Turn the full-width digits and signs of a Chinese keyboard into ASCII."""
    return unicodedata.normalize("NFKC", typed).strip()
