"""Reads what staff type into a field. What is unclear raises ValueError or UserError."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, time
from decimal import Decimal

from kiosk.catalog import cells
from kiosk.errors import UserError, say
from kiosk.settings import Settings

DEEPEST = 90  # percent off


def read_name(typed: str) -> str:
    if not (name := cells.text(typed)):
        raise ValueError(say("This cannot be empty."))
    return name


def read_price(typed: str, settings: Settings) -> Decimal:
    decimals = settings.rules.currency_decimals
    amount, rest = cells.amount(typed, settings.store.currency, decimals)
    if rest:
        raise ValueError(say("Type the amount alone."))
    return cells.payable(amount, cells.text(typed), decimals)


def read_clock(typed: str) -> time:
    """Such as 7, 7:30, 19.30 or 1930."""
    found = re.fullmatch(r"([01]?\d|2[0-4])(?:[:.,h]?([0-5]\d))?", unicodedata.normalize("NFKC", typed).strip())
    if not found or (found[1] == "24" and int(found[2] or 0)):
        raise ValueError(say("Type a time such as 19:30."))
    return time(int(found[1]) % 24, int(found[2] or 0))


def read_date(typed: str) -> date:
    """Read a date that begins with its year, such as 2030-1-31 or 20300131."""
    text = unicodedata.normalize("NFKC", typed).strip()
    found = re.fullmatch(r"(2\d{3})[-./](\d\d?)[-./](\d\d?)", text) or re.fullmatch(r"(2\d{3})(\d\d)(\d\d)", text)
    if found:
        with suppress(ValueError):
            return date(*map(int, found.groups()))
    raise ValueError(say("Type a date such as 2030-01-31."))


def read_reduction(typed: str, settings: Settings) -> int | Decimal:
    """A percentage off, or else a price. 7折 leaves seven tenths, and 85折 or 8.5折 leave 85%."""
    text = unicodedata.normalize("NFKC", typed).replace(" ", "").replace(",", ".")
    if found := re.fullmatch(r"-?(\d\d?)%", text):
        percent = int(found[1])
    elif found := re.fullmatch(r"([1-9])\.?(\d)?折", text):
        percent = 100 - int(found[1] + (found[2] or "0"))
    elif "%" in text or "折" in text:
        percent = 0
    else:
        return read_price(typed, settings)
    if not 0 < percent <= DEEPEST:
        raise ValueError(say("Take off a whole percentage from 1% to {deepest}%.", deepest=DEEPEST))
    return percent


def read_amount(typed: str) -> Decimal:
    if not re.fullmatch(r"\d{1,7}([.,]\d{1,4})?", typed):
        raise ValueError(say("Type a number such as 2.65."))
    return Decimal(typed.replace(",", "."))


def read_tare(typed: str, settings: Settings) -> Decimal:
    return cells.tare_grams(typed or "0", "g" if settings.scale.unit == "kg" else "lb", settings.scale.unit)


def read_pin(typed: str) -> str:
    pin = unicodedata.normalize("NFKC", typed).strip()
    if not (pin.isascii() and pin.isdecimal() and 4 <= len(pin) <= 12):
        raise UserError(say("A PIN is 4 to 12 digits."))
    return pin
