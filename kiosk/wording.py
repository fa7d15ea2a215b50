"""Words, money, weights and dates as a shopper reads them, on the screen and on the label."""

import re
from dataclasses import dataclass
from datetime import date
from decimal import ROUND_CEILING, Decimal
from functools import cache
from importlib.resources import files
from typing import TYPE_CHECKING

from babel import Locale
from babel.dates import format_date
from babel.numbers import format_currency, get_decimal_symbol

from kiosk.selling.notices import Notice
from kiosk.selling.pricing import Quote
from kiosk.selling.product import Product
from kiosk.selling.units import GRAMS, Per

if TYPE_CHECKING:
    from kiosk.settings import Settings

_TRANSLATIONS = files("kiosk") / "translations"
LANGUAGES = ("en", *sorted(file.name.removesuffix(".po") for file in _TRANSLATIONS.iterdir()))


@cache
def _translations(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    from babel.messages.pofile import read_po

    with (_TRANSLATIONS / f"{language}.po").open("rb") as file:
        return {str(message.id): str(message.string) for message in read_po(file) if message.string}


@dataclass(frozen=True)
class Wording:
    settings: "Settings"
    language: str

    def tr(self, english: str, **values: object) -> str:
        return _translations(self.language).get(english, english).format(**values)

    def names(self, product: Product) -> tuple[str, str]:
        """The name in this language, then the other one."""
        if product.second_name and self.language != self.settings.store.language:
            return product.second_name, product.name
        return product.name, product.second_name

    def money(self, amount: Decimal) -> str:
        return format_currency(amount, self.settings.store.currency, locale=self.settings.store.locale)

    def number(self, amount: Decimal) -> str:
        return f"{amount:f}".replace(".", get_decimal_symbol(self.settings.store.locale))

    def weight(self, amount: Decimal) -> str:
        return f"{self.number(amount)} {self.settings.scale.unit}"

    def unit_price(self, product: Product) -> str:
        if product.per is Per.EACH:
            return self.tr("{price} each", price=self.money(product.price))
        return f"{self.money(product.price)}/{product.per}"

    def working(self, product: Product, quote: Quote) -> str:
        """What the total is made of."""
        amount = quote.count if quote.net is None else self.weight(quote.net)
        return f"{amount} × {self.unit_price(product)}"

    def date(self, day: date) -> str:
        store = self.settings.store
        # Figures only, as month names would be in the locale's language and not the shopper's.
        pattern = Locale.parse(store.locale).date_formats["short"].pattern
        return format_date(day, re.sub("y+", "y", pattern), store.locale)

    def notice(self, notice: Notice) -> str:
        tr, rules = self.tr, self.settings.rules
        return {
            Notice.SCALE_UNAVAILABLE: tr("Scale unavailable. Please ask our staff."),
            Notice.WRONG_UNIT: tr("The scale is set to the wrong unit. Please ask our staff."),
            Notice.CLEAR_PLATTER: tr("Please take everything off the scale first."),
            Notice.WIPE_PLATTER: tr("Please wipe the platter."),
            Notice.BELOW_ZERO: tr("The scale needs zeroing. Please tell our staff."),
            Notice.TARE_LEFT: tr("A tare is left on the scale. Please clear it, or ask our staff."),
            Notice.NO_GOODS: tr("Put your goods on the scale first."),
            Notice.TOO_LIGHT: tr("Too light. The minimum is {weight}.", weight=self._limit(rules.minimum_grams)),
            Notice.TOO_HEAVY: tr("Too heavy. The maximum is {weight}.", weight=self._limit(rules.capacity_grams)),
            Notice.TARE_TOO_HIGH: tr("The goods weigh no more than their packaging."),
            Notice.NOT_SETTLED: tr("Let the weight settle, then tap again."),
            Notice.LOAD_CHANGED: tr("The weight changed. Please tap again."),
            Notice.ALREADY_LABELLED: tr("These goods have a label. Please take them off the scale."),
            Notice.NO_COUNT: tr("Please enter how many."),
            Notice.ONE_A_LABEL: tr("Each piece needs its own label."),
            Notice.NO_BARCODE: tr("This does not fit on a barcode. Weigh less, or ask our staff."),
            Notice.PAPER_OUT: tr("The printer is out of labels. Please ask our staff."),
            Notice.HEAD_OPEN: tr("The printer is open. Please ask our staff."),
            Notice.PRINTER_UNAVAILABLE: tr("Printer unavailable. Please ask our staff."),
            Notice.NOT_RECORDED: tr("The sale could not be saved. Please ask our staff."),
            Notice.PRINT_FAILED: tr("The label did not print. Please tap again."),
            Notice.PRINT_UNKNOWN: tr("If no label came out, please ask our staff."),
            Notice.VOIDED: tr("That label is cancelled. Please throw it away."),
            Notice.NOT_VOIDED: tr("The label could not be cancelled. Please ask our staff."),
        }[notice]

    def _limit(self, grams: Decimal) -> str:
        unit = self.settings.scale.unit
        if unit == "kg" and grams < 1000:
            return f"{self.number(grams.normalize())} g"
        return self.weight((grams / GRAMS[unit]).quantize(Decimal("0.01"), ROUND_CEILING).normalize())
